"""The working is the learner's own, adds up by hand, and changes nothing."""

import json
import math
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from scipy.stats import power_divergence

import kb
from kb.api.steps import WITH_STEPS
from kb.learners.steps.layout import as_html
from kb.learners.trees import levels
from kb.methods import METHODS
from tests.reference.c45 import C45, Node, charge
from tests.reference.tree_tables import mixed_table

POCITAC = Path(__file__).resolve().parents[2] / "examples" / "pocitac.csv"
BUYS = "kúpi počítač"
ALL = 10_000


def working(table, method, target="y", **options):
    return kb.learn(table, target, method, steps=True, **options)


def steps_of(steps, kind):
    sections = steps.to_json()["sections"]
    return [step for section in sections for step in section["steps"] if step["kind"] == kind]


def tables_in(step, name):
    return [part["lines"] for part in step["parts"] if part.get("table") == name]


def meeting(condition, table):
    """The rows of which a printed condition is true, by the engine."""
    base = kb.parse(f"IF {condition} THEN met = yes\nDEFAULT met = no")
    return table[base.predict(table).astype(str) == "yes"]


def test_the_textbook_figures():
    root = steps_of(working(POCITAC, "c45", BUYS), "node")[0]
    [lines] = tables_in(root, "candidates")
    assert (root["counts"], round(root["entropy"], 3), root["chosen"]) == ({"nie": 5, "áno": 9}, 0.94, "vek")
    assert [round(line["gain"], 3) for line in lines] == [0.247, 0.029, 0.152, 0.048]
    assert [round(line["split_info"], 3) for line in lines] == [1.577, 1.557, 1.0, 0.985]
    assert [round(line["gain_ratio"], 3) for line in lines] == [0.156, 0.019, 0.152, 0.049]
    gini = working(POCITAC, "cart", BUYS).tables("candidates")[0].groupby("input", sort=False)["after"]
    assert gini.first().round(3).tolist() == [0.357, 0.443, 0.367, 0.429]


SETTINGS = [
    *((method, {}) for method in WITH_STEPS),
    ("id3", {"prune": "mdl", "categories": "one", "criterion": "error"}),
    ("c45", {"prune": "reduced-error", "max_rules": 4, "categories": "groups"}),
    ("c45", {"confidence_factor": 0.6, "max_conditions": 30, "few_values": 6, "flat": True}),
    ("cart", {"alpha": 0.01, "bins": 4, "min_confidence": 0.8, "max_depth": 3}),
    ("c45rules", {"max_rule_conditions": 1}),
    ("ripper", {"max_rules": 2, "max_rule_conditions": 1}),
    ("cn2", {"criterion": "wracc", "alpha": 1, "max_rules": 3}),
    ("cn2-unordered", {"criterion": "entropy", "max_rules": 3}),
    ("aq", {"min_cover": 3, "max_rule_conditions": 2}),
]


@pytest.mark.parametrize(("method", "options"), SETTINGS)
def test_asking_changes_nothing(method, options):
    weighting = [{}, {"weights": np.arange(120) % 7 + 0.5}, {"costs": {"k0": {"k1": 4}}, "balanced": True}]
    for seed, shared in enumerate(weighting):
        table = mixed_table(seed, rows=120, blanks=0.06 * seed)
        steps = working(table, method, max_steps=[ALL, None, 1][seed], **options, **shared)
        assert str(steps.learned) == str(kb.learn(table, "y", method, **options, **shared))
        assert json.loads(json.dumps(steps.to_json(), allow_nan=False))["sections"]
        assert not re.search(r"\b(nan|inf|None|np)\b", str(steps))


@pytest.mark.parametrize("method", WITH_STEPS)
def test_tables_that_leave_little_to_learn(method):
    for columns in ({"x": [1, 2, 3], "y": list("aaa")}, {"x": list("uuu"), "y": list("aab")}):
        table = pd.DataFrame(columns)
        steps = working(table, method)
        assert str(steps) and str(steps.learned) == str(kb.learn(table, "y", method))


@pytest.mark.parametrize(
    ("method", "target", "measure", "options"),
    [
        ("id3", "y", "entropy", {}),
        ("c45", "y", "entropy", {"categories": "one"}),
        ("cart", "y", "gini", {"prune": "none"}),
        ("cart", "y", "error", {"prune": "none", "criterion": "error"}),
        ("cart", "a", "variance", {"prune": "none"}),
    ],
)
def test_each_gain_follows_from_the_branches_beside_it(method, target, measure, options):
    table = mixed_table(1, rows=200, blanks=0.05).dropna(subset=target)
    for node in steps_of(working(table, method, target, max_steps=20, **options), "node"):
        [lines] = tables_in(node, "candidates")
        start = node["searched"] or node
        rows = start.get("rows") or sum(start["counts"].values())
        for line in lines:
            sizes = [branch.get("rows") or sum(branch["counts"].values()) for branch in line["branches"]]
            after = np.average([branch[measure] for branch in line["branches"]], weights=sizes)
            before = start[measure] if line["known"] is None else line["before"]
            fall = (line["known"] or 1) * (before - after) - (line["charge"] or 0)
            assert line["gain"] == pytest.approx(fall, abs=1e-4 if measure == "error" else 1e-9)
            if line["charge"]:  # it is the bits that name one of a whole number of tests
                assert method == "c45"
                assert 2 ** (line["charge"] * rows) == pytest.approx(round(2 ** (line["charge"] * rows)))
        score = "gain_ratio" if method == "c45" else "gain"
        best = next(line for line in lines if line["input"] == node["chosen"])
        assert best[score] == pytest.approx(max(n[score] for n in lines if n["remark"] != "passed over"))


@pytest.mark.parametrize("method", ["id3", "cart"])
def test_a_nodes_title_gives_its_rows(method, monkeypatch):
    monkeypatch.setattr(levels, "_BATCH_TESTS", 12)  # two nodes at a time, as on a large table
    table = mixed_table(2)
    for node in steps_of(working(table, method, max_steps=15), "node")[1:]:
        counts = meeting(node["title"].partition(": ")[2], table).y.value_counts().to_dict()
        assert {name: count for name, count in node["counts"].items() if count} == counts


class NotingC45(C45):
    """The textbook version, which notes the estimates of each subtree that it has pruned the branches of."""

    def prune(self, node, cases):
        pruned = super().prune(node, cases)
        if node.children:
            sizes = [round(sum(w for *_, w in part), 9) for part in self.outcomes(node, cases)]
            largest = node.children[max(range(len(sizes)), key=lambda branch: (sizes[branch], branch))]
            self.notes.append([sum(map(charge, self.leaves(n, cases))) for n in (Node(), node, largest)])
        return pruned


def test_pruning_estimates_are_those_of_the_textbook_version():
    verdicts = set()
    for seed in range(8):
        table = mixed_table(seed, blanks=seed % 2 * 0.08, classes=2)
        inputs = table.iloc[:, :-1]
        values = inputs.astype(object).where(inputs.notna(), None).to_numpy().tolist()
        cases = [(row, label, 1.0) for row, label in zip(values, table.y, strict=True)]
        book = NotingC45(cases, [sorted(set(inputs[c].dropna())) if c in "cde" else None for c in inputs])
        book.notes = []
        book.prune(book.grow(cases), cases)
        [lines] = tables_in(steps_of(working(table, "c45", max_steps=ALL), "pruning")[-1], "pruning")
        for line in lines:
            shown = [line["as_leaf"], line["as_subtree"], line["largest_branch"] or line["as_leaf"]]
            assert np.isclose(book.notes, shown, atol=1e-3).all(axis=1).any()
            verdicts.add(line["decision"])
    assert len(verdicts) == 3


@pytest.mark.parametrize("prune", ["reduced-error", "mdl", "cost-complexity"])
def test_other_pruning_takes_the_lower_figure(prune):
    steps = working(mixed_table(3), "cart", prune=prune, max_steps=ALL)
    [table] = steps.tables("pruning")
    assert ((table["as leaf"] <= table["as subtree"] + 1e-9) == (table.decision != "keep")).all()
    assert table.set_index("node").test.to_dict() == {n["node"]: n["chosen"] for n in steps_of(steps, "node")}
    assert f"it keeps {steps.learned.size.rules}." in str(steps)


def test_cn2_counts_its_beam_on_the_rows_left():
    table = left = mixed_table(4)
    for search in steps_of(working(table, "cn2", max_steps=3), "rule"):
        for line in (line for lines in tables_in(search, "beam") for line in lines):
            classes = meeting(line["if"], left).y
            assert (line["right"], line["rows"]) == ((classes == line["then"]).sum(), len(classes))
            assert line["quality"] == pytest.approx((line["right"] + 1) / (line["rows"] + 3))
            shares = [rows.y.value_counts(normalize=True) for rows in (table, left)]
            seen = [classes.value_counts().reindex(each.index, fill_value=0) for each in shares]
            tests = [
                power_divergence(s, e * len(classes), lambda_=0) for s, e in zip(seen, shares, strict=True)
            ]
            assert line["ratio"] == pytest.approx(min(test.statistic for test in tests))
        left = left.drop(meeting(re.fullmatch("IF (.*) THEN .*", search["rule"])[1], left).index)
        assert search["left"] == left.y.value_counts().to_dict()


def test_aq_counts_its_star_and_keeps_the_seed():
    table = mixed_table(5, rows=60)
    search = steps_of(working(table, "aq"), "rule")[0]
    seed = dict(re.findall(r"(\w) = ([-\w.]*\w)", search["parts"][1]["text"]))
    for line in (line for lines in tables_in(search, "star") for line in lines):
        inside = meeting(line["rule"], table)
        assert (line["p"], line["n"]) == ((inside.y == "k0").sum(), (inside.y != "k0").sum())
        assert (inside.a == float(seed["a"])).any()


def test_ripper_shows_foil_gains_in_bits_and_prunes_to_the_best_value():
    table = mixed_table(6, classes=2)
    rule = steps_of(working(table, "ripper", folds=1000, max_steps=ALL), "rule")[0]  # every row grows it
    rows, positive = table, "k0"
    for lines in tables_in(rule, "candidates"):
        before = math.log2(((rows.y == positive).sum() + 1) / (len(rows) + 1))
        for line in lines:
            p, n = (is_positive := meeting(line["condition"], rows).y == positive).sum(), (~is_positive).sum()
            assert (line["p"], line["n"]) == (p, n)
            assert line["gain"] == pytest.approx(p * (math.log2((p + 1) / (p + n + 1)) - before))
        rows = meeting(lines[0]["condition"], rows)
    assert set(rows.y) == {positive}
    for pruning in working(table, "ripper").tables("pruning"):
        assert pruning.value.tolist() == pytest.approx((pruning.p + 1) / (pruning.p + pruning.n + 2))
        assert pruning.remark[pruning.value.idxmax()] == "best"


def test_c45rules_counts_each_rule_without_each_condition():
    table, dropped = mixed_table(7), 0
    for path in steps_of(working(table, "c45rules"), "path"):
        label = path["title"].split()[-1]
        for whole, *lines in tables_in(path, "conditions"):
            conditions = [line["dropping"] for line in lines]
            for line in (whole, *lines):
                right = (
                    meeting(" AND ".join(c for c in conditions if c != line["dropping"]), table).y == label
                )
                assert (line["right"], line["wrong"]) == (right.sum(), (~right).sum())
        dropped += sum(part.get("text", "").startswith("Drop") for part in path["parts"])
    assert dropped


def test_many_classes_do_not_make_a_table_wide():
    table = mixed_table(0, classes=20)
    for method in ("id3", "bayes"):
        assert max(map(len, str(working(table, method, max_steps=5)).splitlines())) <= 110
    assert working(table, "id3").tables("candidates")[0].columns.str.startswith("k").sum() == 20


def test_bayes_counts():
    steps = working(POCITAC, "bayes", BUYS, smoothing=0)
    table = pd.read_csv(POCITAC)
    for column, shown in zip(table, steps.tables("likelihoods"), strict=False):
        expected = pd.crosstab(table[column], table[BUYS], normalize="columns")
        assert np.allclose(shown.set_index("value").loc[expected.index, expected.columns], expected)


@pytest.mark.parametrize("method", ["id3", "c45rules", "ripper", "cn2", "aq"])
def test_a_large_table_is_cut_short_and_says_so(method):
    text = str(working(mixed_table(8, rows=1500), method))
    assert text.count("\n") < 1000 and "--max-steps" in text


def test_the_nodes_left_out_are_counted():
    table = mixed_table(8)
    growth = working(table, "id3", max_steps=4).to_json()["sections"][0]
    assert len(growth["steps"]) == 4
    assert 4 + growth["left_out"]["node"] == len(steps_of(working(table, "id3", max_steps=ALL), "node"))


@pytest.mark.parametrize("method", ["c45", "ripper", "aq", "bayes"])
def test_users_text_stays_text(method):
    table = pd.DataFrame({"<b>\x1b[31m": ["<i>&", "\x1b[0m"] * 6, "y": ["<u>\x07", "remark"] * 6})
    steps = working(table, method)
    assert not re.search("[\x1b\x07]", str(steps) + steps._repr_html_())
    tags = {element.tag for element in ElementTree.fromstring(as_html(steps.sections)).iter()}
    assert "table" in tags and not tags & {"b", "i", "u"}


def test_keep_and_mimic_show_the_one_run_that_gives_the_rules():
    table = mixed_table(9)
    teacher = kb.learn(table, "y", "bayes")
    steps = kb.learn(table, mimic=teacher, method="id3", steps=True)
    assert len(steps.sections) == 1 and steps.learned.text == kb.learn(table, None, "id3", mimic=teacher).text
    steps = working(table, "id3", keep=kb.parse("IF a > 0 THEN y = k2"))
    assert sum(steps_of(steps, "node")[0]["counts"].values()) == (table.a <= 0).sum()
    assert "no steps" in str(working(table, "id3", keep=kb.parse("IF a > -99 THEN y = k2")))


def test_wrong_requests():
    for method in set(METHODS) - set(WITH_STEPS):
        with pytest.raises(kb.OptionError, match=f"{method} has no steps to show; id3, c45"):
            working(POCITAC, method, BUYS)
    for options in ({"max_steps": 3}, {"steps": True, "max_steps": 0}, {"steps": 5}):
        with pytest.raises(kb.OptionError, match="max_steps"):
            kb.learn(POCITAC, BUYS, **options)
    with pytest.raises(kb.OptionError, match="candidates"):
        working(POCITAC, "id3", BUYS).tables("candidate")


def test_the_command(cli, tmp_path):
    learn = ("learn", POCITAC, "-t", BUYS, "-m", "id3")
    rules = cli(*learn).out
    assert cli(*learn, "--steps").out.endswith(f"\nResult\n======\n\n{rules}")
    assert json.loads(cli(*learn, "--steps", "--json").out)["rules"] == rules
    shown = cli(*learn, "--steps", "--max-steps", "1", "-o", tmp_path / "a.rules").out
    assert "2 more nodes" in shown and "DECIDE" not in shown
    assert (tmp_path / "a.rules").read_text(encoding="utf-8") == rules
    assert "--json needs --steps" in cli(*learn, "--json").err
