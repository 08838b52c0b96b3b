import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import kb
from kb.language.printer import print_file
from kb.model import Policy
from tests.reference.interpreter import decide

RULES = sorted((Path(__file__).parents[2] / "rules").glob("*.rules"))
EDGE = """\
DECIDE level BY UNIQUE
  IF load < 10 THEN level = low
  IF 10 < load <= 50 THEN level = mid
  IF load >= 45 THEN level = high
"""


def findings(text, code=None, **options):
    return [each for each in kb.parse(text).check(**options).findings if code in (None, each.code)]


def codes(text, **options):
    return [each.code for each in findings(text, **options)]


def test_a_gap_and_a_conflict_at_an_edge():
    gap, conflict = findings(EDGE)
    assert (gap.code, gap.region, gap.example) == ("gap", "load = 10", {"load": 10})
    assert (conflict.code, conflict.severity, conflict.region) == ("conflict", "error", "45 <= load <= 50")
    assert (conflict.line, conflict.column, conflict.rules) == (4, 3, ("line 3", "line 4"))


@pytest.mark.parametrize(
    ("kind", "regions"), [("INTEGER", []), ("NUMBER", ["3 < n < 4"]), ("INTEGER OPTIONAL", ["n IS MISSING"])]
)
def test_the_domain_matters(kind, regions):
    report = kb.parse(f"INPUT n: {kind}\nIF n <= 3 THEN y = a\nIF n >= 4 THEN y = b\n").check()
    assert [each.region for each in report.findings] == regions
    assert report.complete is (not regions)


def test_an_overlap_that_the_order_settles_is_no_alarm():
    assert not findings("IF x > 5 THEN y = a\nIF x > 0 THEN y = b\nDEFAULT y = c\n")
    [dead] = findings("IF x > 0 THEN y = b\nIF x > 5 THEN y = a\nDEFAULT y = a\n")
    assert (dead.code, dead.severity, dead.rules) == ("unreachable", "warning", ("line 2", "line 1"))


def test_everything_lists_the_overlaps_that_the_order_settles():
    [overlap] = findings("IF x > 5 THEN y = a\nIF x < 9 THEN y = b\n", everything=True)
    assert (overlap.code, overlap.severity, overlap.region) == ("overlap", "info", "5 < x < 9")


def test_a_rule_hidden_by_several_names_just_those():
    text = "IF z = 1 THEN y = c\nIF x < 5 THEN y = a\nIF x >= 3 THEN y = b\nIF 1 < x < 9 THEN y = c\n"
    [dead] = findings(text, "unreachable")
    assert dead.rules == ("line 4", "line 2", "line 3")


def test_of_two_equal_rules_only_the_second_is_reported():
    assert codes("IF x > 5 THEN y = a\nIF x > 5 THEN y = a\nDEFAULT y = b\n") == ["unreachable"]


def test_an_idle_condition_is_underlined():
    [idle] = findings("IF x > 1 AND z = 2 AND x > 5 THEN y = a\nDEFAULT y = b\n")
    assert (idle.code, idle.column, idle.length) == ("redundant-condition", 4, 5)


def test_a_guard_against_blanks_in_an_override_is_not_idle():
    assert not findings("OVERRIDE IF x IS NOT MISSING AND x > 5 THEN y = a\nDEFAULT y = b\n")


def test_rules_merge_only_if_no_rule_between_them_would_lose_rows():
    first, last = "IF c = red AND x > 1 THEN y = a\n", "IF c = blue AND x > 1 THEN y = a\nDEFAULT y = c\n"
    [merge] = findings(first + "IF x < 0 THEN y = b\n" + last)
    assert (merge.code, merge.region) == ("mergeable", "c IN {red, blue} AND x > 1")
    assert not findings(first + "IF x > 7 THEN y = b\n" + last)


def test_a_mistake_in_a_tree_is_placed_at_the_branch():
    text = """DECIDE y BY TREE
  IF x <= 7:
    IF z < 1 THEN y = a
    IF z > 1 THEN y = b
  IF x > 5:
    IF z < 1 THEN y = b
    ELSE y = b
"""
    assert {(each.code, each.line) for each in findings(text)} == {
        ("gap", 2),
        ("conflict", 5),
        ("overlap", 5),
    }


def test_unused_names():
    text = "INPUT a: NUMBER\nINPUT b: NUMBER\nLET c = a * 2\nIF a > 1 THEN y = p\nDEFAULT y = q\n"
    assert [(each.code, each.line) for each in findings(text)] == [("unused-input", 2), ("unused-value", 3)]


@pytest.mark.parametrize(
    ("old", "new", "left"),
    [
        ("high\n", "high  # kb: ignore conflict\n", ["gap"]),
        ("mid\n", "mid  # kb: ignore conflict\n", ["gap"]),
        ("low\n", "low  # kb: ignore conflict\n", ["gap", "conflict"]),
        ("UNIQUE\n", "UNIQUE  # kb: ignore gap, conflict\n", []),
        ("  IF load < 10", "  # kb: ignore conflict\n  IF load < 10", ["gap"]),
        ("  IF 10 <", "  # kb: ignore tie\n  IF 10 <", ["gap", "conflict"]),
        ("DECIDE", "# kb: ignore gap\n\nDECIDE", ["conflict"]),
    ],
)
def test_silencing(old, new, left):
    assert codes(EDGE.replace(old, new)) == left


def test_thousands_of_overlaps_come_as_a_short_summary():
    rules = "".join(f"IF x{n} > 0 THEN y = c{n % 2}\n" for n in range(70))
    report = kb.parse(f"DECIDE y BY UNIQUE\n{rules}DEFAULT y = z\n").check()
    assert len(report.errors) == 2000 and "unlisted" in {each.code for each in report.findings}
    assert len(str(report).splitlines()) < 100
    assert report.graph.number_of_edges() == 70 * 69 // 2


def pigeons(holes):
    """Complete, because two of holes + 1 pigeons share a hole. Solvers find that hard to see."""
    values = ", ".join(f"h{n}" for n in range(holes))
    lines = [f"INPUT p{n}: {{{values}}}" for n in range(holes + 1)]
    for hole in range(holes):
        pairs = [f"p{a} = h{hole} AND p{b} = h{hole}" for a in range(holes + 1) for b in range(a)]
        lines.append(f"IF {' OR '.join(pairs)} THEN y = h{hole}")
    return "\n".join([*lines, "EXPECT y IS NOT MISSING\n"])


def test_the_work_limit_gives_undecided_and_never_a_guess():
    assert kb.parse(pigeons(4)).check().complete is True
    report = kb.parse(pigeons(12)).check(work_limit=500_000)
    assert (report.complete, report.proved) == (None, 0)
    assert {each.code for each in report.findings} == {"undecided"}
    assert all("work limit" in each.message for each in report.findings)


def test_a_mean_of_a_numeric_tree_stays_among_its_leaves():
    text = """INPUT x: NUMBER OPTIONAL
DECIDE price: NUMBER BY TREE
  IF x <= 1 THEN price = 10  [rows: 3]
  ELSE price = 30  [rows: 1]
LET double = price * 2
EXPECT 10 <= price <= 30
EXPECT double = 30 WHEN x IS MISSING
EXPECT price IN {10, 30}
"""
    report = kb.parse(text).check()
    assert report.proved == 2
    assert [(each.line, each.example) for each in report.errors] == [(8, {"x": None})]


def test_a_models_score_is_never_guessed(tmp_path):
    table = pd.DataFrame({"x": range(40), "y": ["a"] * 20 + ["b"] * 20})
    kb.learn(table, target="y", method="bayes").save(tmp_path / "m.model.json")
    text = """MODEL m FROM "m.model.json"
DECIDE y: {a, b} BY UNIQUE
  IF m.a > 0.8 THEN y = a
  IF m.b > 0.8 THEN y = b
  DEFAULT y FROM m
EXPECT y = b WHEN m.b > 0.8
EXPECT y = a
EXPECT y = a WHEN x = 3
"""
    base = kb.parse(text, folder=tmp_path)
    report = base.check()
    assert report.exclusive and report.proved == 1
    refuted, open_ = [each for each in report.findings if each.line > 5]
    assert base.decide(refuted.example).value == "b"
    assert open_.code == "undecided" and "score" in open_.message
    assert kb.diff(base, kb.parse(text, folder=tmp_path)).equivalent
    [change] = kb.diff(base, kb.parse(text.replace("THEN y = a", "THEN y = b"), folder=tmp_path)).changes
    assert change.region.startswith("m.a > 0.8")


def test_findings_count_their_rows():
    table = pd.DataFrame({"load": [10, 10, 46, 47, 48, 70, None]})
    text = EDGE + "EXPECT level = high WHEN load > 46\n"
    rows = {each.code: each.rows for each in findings(text, data=table)}
    assert rows == {"gap": 2, "conflict": 3, "no-rows": 0, "expectation": 2}


def test_stale_counts():
    table = pd.DataFrame({"x": range(20), "y": ["a"] * 10 + ["b"] * 10})
    text = "IF x <= 9.5 THEN y = a  [a: 10]\nDEFAULT y = b  [b: 10]\n"
    assert not findings(text, data=table)
    first, second = findings(text.replace("9.5", "7.5"), data=table)
    assert (first.code, first.column) == ("stale-counts", 25) and "[a: 2, b: 10]" in second.message


def test_a_near_match_in_the_rows():
    table = pd.DataFrame({"outlook": ["sunny", "rainy"]})
    [typo] = findings("IF outlook = suny THEN play = no\nDEFAULT play = yes\n", "near-match", data=table)
    assert typo.column == 14 and "'sunny'" in typo.message


@pytest.mark.parametrize("path", RULES, ids=lambda path: path.stem)
def test_the_knowledge_bases_are_formatted_proved_and_run(path):
    base = kb.load(path)
    report = base.check()
    assert print_file(base.file) == base.text
    assert not report.findings and report.proved == len([*base.file.expectations, *base.file.trends]) >= 2
    examples = [each.example for each in base.check(everything=True).findings if each.example]
    expected = [decide(base.file, each)[0] for each in examples]
    assert examples and [None if pd.isna(v) else v for v in base.predict(pd.DataFrame(examples))] == expected


def test_the_knowledge_bases_use_every_policy():
    used = {each.policy for path in RULES for each in kb.load(path).file.decisions.values()}
    assert used >= set(Policy) - {Policy.MIN}


def test_a_small_check_loads_no_heavy_library():
    code = f"import sys, kb; kb.load({str(RULES[0].with_stem('irrigation'))!r}).check(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert {"numpy", "pandas", "networkx", "z3"}.isdisjoint(loaded.split())


@pytest.mark.parametrize("method", ["c45", "ripper"])
def test_a_learned_file_gives_no_noise(shared, method):
    for name in ("labor", "soybean", "glass"):
        table = kb.read_table(shared / "accuracy" / f"{name}.parquet")
        assert not kb.learn(table, target=table.columns[-1], method=method).check(data=table).findings


@pytest.mark.parametrize(
    "text", ["DEFAULT y = a\n", "DECIDE y: {a, b} BY TREE\n", "DECIDE y: {a} BY POINTS\n"]
)
def test_a_decision_without_rules(text):
    base = kb.parse(text)
    report = base.check(data=pd.DataFrame({"y": ["a"]}))
    assert (report.exclusive, report.complete) == (True, False) and "y:" in str(report)
    assert kb.diff(base, base.simplify()).equivalent


@pytest.mark.parametrize(
    ("right", "advice"),
    [
        ('"home country"', '("home country")'),
        ("ship_contry", "ship_country"),
        ('"ship_country"', None),
        ("SK", None),
    ],
)
def test_text_that_looks_like_an_input(right, advice):
    inputs = 'INPUT card: TEXT\nINPUT "home country": TEXT\nINPUT ship_country: TEXT'
    report = kb.parse(f"{inputs}\nIF card != {right} THEN y = a\nDEFAULT y = b").check()
    found = [each.message.partition("write ")[2] for each in report.findings if each.code == "text-for-name"]
    assert found == ([advice] if advice else [])
