"""Generated cases against the reference interpreter and against edits, and `kb test` as a user meets it."""

import json
import random
import re
from pathlib import Path

import pytest

import kb
from tests.reference.business import business_records, business_text
from tests.reference.generate import random_text
from tests.reference.interpreter import Interpreter

RULES = Path(__file__).parents[2] / "rules"
FARES = """\
INPUT age: INTEGER FROM 0
INPUT km: NUMBER FROM 0
LET fee = km * 0.15
child:  IF age < 18 THEN fare = half
senior: IF age >= 65 THEN fare = free
never:  IF age > 70 THEN fare = half
DEFAULT fare = full
OUTPUT fare, fee
"""
SWAPPED = {"<": "<=", "<=": "<", ">": ">=", ">=": ">"}


@pytest.fixture
def fares(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("fares.rules").write_text(FARES)
    return "fares.rules"


def edits_of(text):
    """Each comparison of a rule with its edge on the other side, and each whole threshold moved by one."""
    for found in re.finditer(r" (<=|>=|<|>) (\d+(?=\s))?", text):
        line = text[text.rfind("\n", 0, found.start()) + 1 : found.start()]
        if "IF " in line and not line.startswith("#"):
            yield text[: found.start(1)] + SWAPPED[found[1]] + text[found.end(1) :]
            for step in (-1, 1) if found[2] else ():
                yield text[: found.start(2)] + str(int(found[2]) + step) + text[found.end(2) :]


def ordered_rules(seed):
    rng = random.Random(seed)
    lines = [f"INPUT {name}: INTEGER FROM 0 TO 20" for name in "abcd"]
    for _ in range(6):
        tests = [f"{name} {rng.choice(list(SWAPPED))} {rng.randint(2, 18)}" for name in rng.sample("abcd", 3)]
        lines.append(f"IF {tests[0]} AND ({tests[1]} OR {tests[2]}) THEN y = {rng.choice('pqr')}")
    return "\n".join([*lines, "DEFAULT y = s"])


@pytest.mark.parametrize(
    "text", [(RULES / "loans.rules").read_text(), *map(ordered_rules, range(2))], ids=range(3)
)
def test_an_edit_of_a_threshold_fails_a_case_unless_it_changes_nothing(text):
    base = kb.parse(text)
    cases, edits = kb.make_cases(base), list(map(kb.parse, edits_of(text)))
    survivors = [e for e in edits if all(e.decide(each.record).outputs == each.expected for each in cases)]
    assert len(survivors) < len(edits) / 2
    assert [each.text for each in survivors if not kb.diff(base, each).equivalent] == []


@pytest.mark.parametrize("seed", range(8))
def test_cases_of_random_files_are_right_and_survive_a_csv_file(seed, tmp_path):
    base = kb.parse(business_text(seed) if seed % 2 else random_text(seed))
    cases = kb.make_cases(base, work_limit=20_000_000)
    for case in cases:
        reference = Interpreter(base.file, case.record)
        for name, decision in base.file.decisions.items():
            if decision.classes and not decision.traits.gives_list:
                labels = dict(zip(decision.classes, decision.labels, strict=True))
                assert case.expected[name] == labels.get(reference.value(name))
    cases.save(tmp_path / "cases.csv")
    result = kb.test(base, tmp_path / "cases.csv")
    assert result.passed and not result.ignored
    if seed % 2:
        for record in business_records(base.file, seed, 50, blanks=False):
            answer = base.decide(record)
            assert answer.value is None or not {f"y, {rule}" for rule in answer.rules} & {*cases.unreachable}


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
def test_lists_dates_and_times_survive_each_format(suffix, tmp_path):
    cases = kb.make_cases(RULES / "fraud.rules")
    cases.save(tmp_path / f"cases.{suffix}")
    result = kb.test(RULES / "fraud.rules", tmp_path / f"cases.{suffix}")
    assert (result.passed, result.unreached, result.checked) == (
        True,
        (),
        ("action", "action.reasons", "flags"),
    )
    assert {"00:59:59", "01:00", "05:29:59", "05:30"} <= {case.record["local_time"] for case in cases}


def test_a_word_that_a_spreadsheet_would_run_is_escaped_and_read_back(tmp_path):
    base = kb.parse('IF code = "=a" THEN y = "@home"\nDEFAULT y = away')
    kb.make_cases(base).save(tmp_path / "cases.csv")
    assert "'=a,'@home" in (tmp_path / "cases.csv").read_text()
    result = kb.test(base, tmp_path / "cases.csv")
    assert result.passed and not result.unreached


def test_write_then_edit(cli, fares):
    written = cli("test", fares, "cases.csv", "--write")
    assert (written.code, "No input reaches (fare, never)" in written.err) == (0, True)
    assert cli("test", fares, "cases.csv", "--write").code == 2  # it may hold edits
    assert [cli("test", fares, "cases.csv", *more).code for more in ([], ["--strict"])] == [0, 1]
    Path(fares).write_text(FARES.replace("< 18", "<= 18"))
    result = cli("test", fares, "cases.csv")
    assert result.code == 1
    assert "(fare, child: age >= 18)\n  fare is half, and should be full\n    " in result.out
    assert "No case reaches 1 rule:\n  fare, never" in result.out


def test_a_table_by_hand(cli, fares):
    Path("cases.csv").write_text("Age,km,fare,fee,fair\n9,10,HALF,1.50,x\n70,1,full,0.2,x\n,2,,0.3,x\n")
    result = json.loads(cli("test", fares, "cases.csv", "--json").out)
    failures = [(each["row"], each["name"], each["expected"], each["found"]) for each in result["failures"]]
    assert failures == [(2, "fare", "full", "free"), (2, "fee", 0.2, 0.15)]
    assert (result["ignored"], result["unreached"]) == (["fair"], ["fare, never", "fare, DEFAULT"])


def test_ways_to_write_a_list(tmp_path):
    base = kb.parse("INPUT x: NUMBER\nDECIDE y: {a, b} BY ALL\nIF x > 1 THEN y = a\nIF x > 2 THEN y = b")
    (tmp_path / "cases.csv").write_text('x,y\n3, a;B\n3,"[""a"", ""b""]"\n0,[]\n0,\n?, \n?,[]\n3,b; a\n2,\n')
    assert [failure.row for failure in kb.test(base, tmp_path / "cases.csv").failures] == [6, 7, 8]


def test_the_output_of_run_is_a_table_of_cases(cli, fares):
    Path("rows.csv").write_text("age,km\n9,10\n40,3\n")
    cli("run", fares, "rows.csv", "-o", "cases.csv")
    assert kb.test(fares, "cases.csv").checked == ("fare", "fee")


def test_a_prediction_that_a_column_of_labels_displaces_is_named(fares):
    Path("cases.csv").write_text("age,km,fare,predicted_fare,rule_fare\n9,10,half,full,child\n")
    result = kb.test(fares, "cases.csv")
    assert (result.passed, result.ignored) == (True, ("predicted_fare",))


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("age,km,fair\n1,2,half\n", "no column says what is expected; add one named fare or fee"),
        ("km,fare\n2,half\n", "no column 'age'; it has 'km' and 'fare' (if an edit reads a new input"),
        ("age,km,faer\n1,2,half\n", "add one named fare or fee, or rename 'faer'"),
        ("age,km,fee\n1,2,dear\n", "row 1, column 'fee'"),
        ("age,km,fare\n", "no "),
    ],
)
def test_a_table_that_checks_nothing_is_refused(cli, fares, table, message):
    Path("cases.csv").write_text(table)
    result = cli("test", fares, "cases.csv")
    assert (result.code, message in result.err) == (2, True), result.err
