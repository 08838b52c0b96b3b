"""Exports and imports beside an independent evaluator."""

import json
import random
from datetime import date

import pytest

import kb
from kb.model import KbError
from tests.exchange.business_cases import BUSINESS, business_case
from tests.exchange.pmml_reference import RECORDS, random_rule_set, random_tree
from tests.exchange.sql_cases import FIXED, close_to, lacks_required, random_case

pytestmark = pytest.mark.external
# PMML forgives no spellings, and adds weights as floats.
NOT_PMML = {
    "forgiven spellings",
    "text",
    "text for a number",
    "floats for a set",
    "dates as text",
    "decimal ties",
    "codes",
    "numbers for codes",
    "long numbers",
    "long numbers as text",
}


@pytest.fixture(scope="module")
def score():
    from pypmml import Model

    def run(text, rows):
        rows = [
            {name: str(v) if isinstance(v, date) else v for name, v in row.items() if v == v} for row in rows
        ]
        model = Model.fromString(text)
        if any(value == float("inf") for row in rows for value in row.values()):  # JSON has no word for it
            return [dict(model.predict(row)) for row in rows]
        return json.loads(model.predict(json.dumps(rows)))

    yield run
    Model.close()


def assert_scores_alike(score, text, rows):
    base = kb.parse(text)
    for record, scored in zip(rows, score(base.to_pmml(), rows), strict=True):
        outcome = base.decide(record)
        if scored[f"predicted_{base.target}"] is None and lacks_required(base, record):
            continue
        assert [scored[f"predicted_{base.target}"]] == close_to([outcome.value]), f"{record}\n{text[:2000]}"
        if outcome.confidence is not None and not base.file.goal.traits.voting:
            assert scored[f"confidence_{base.target}"] == pytest.approx(outcome.confidence)


@pytest.mark.parametrize(
    "case", [case for case in FIXED if case.name not in NOT_PMML], ids=lambda case: case.name
)
def test_an_export_scores_the_same(score, case):
    assert_scores_alike(score, case.text, case.rows)


def test_random_exports_score_the_same(score):
    for case in map(random_case, range(56)):
        assert_scores_alike(score, case.text, case.rows)


@pytest.mark.parametrize(
    "test",
    ["left = 0", "cents = 1.01", "cents = -1.01", "same", "back >= 100.3", "steps = 5020", "halved = 0.01"],
)
def test_arithmetic_is_as_on_paper(score, test):
    money = BUSINESS[0]
    text = money.text.split("DECIDE")[0] + f"IF {test} THEN y = yes\nDEFAULT y = no"
    assert_scores_alike(score, text, money.rows)


def test_a_business_file_is_refused_or_scores_the_same(score):
    exported = 0
    for seed in range(400):
        case = business_case(seed, policy=["ORDER", "TREE", "VOTE", "UNIQUE"][seed % 4])
        text = case.text.split("OUTPUT")[0] + "OUTPUT y"
        try:
            kb.parse(text).to_pmml()
        except KbError as error:
            assert "cannot export" in str(error)
            continue
        assert_scores_alike(score, text, case.rows)
        exported += 1
    assert exported > 20


def test_a_scale_moves_the_winner(score):
    text = "DECIDE y: {good, bad} BY POINTS SCALE 600 AT 50 DOUBLING 20\n  ALWAYS y = good WEIGHT 487\n"
    assert_scores_alike(score, text + "  IF x > 0 THEN y = good WEIGHT 1", [{"x": 0}, {"x": 1}])


@pytest.mark.parametrize("later", ["", "DECIDE z\nIF y = same THEN z = stop\nDEFAULT z = go"])
def test_a_long_number_in_a_let_gets_no_decision(score, later):
    base = kb.parse(
        f"LET gap = payer - payee\nDECIDE y\nIF gap = 0 THEN y = same\nDEFAULT y = other\n{later}"
    )
    rows = [{"payer": 2**53 + 1, "payee": 2**53}, {"payer": 3, "payee": 3}, {"payer": 1e20, "payee": 3}]
    scored = [row[f"predicted_{base.target}"] for row in score(base.to_pmml(), rows)]
    assert scored == [None, *(base.decide(row).value for row in rows[1:])]


def test_days_are_counted_across_leap_years(score):
    days = [date.fromordinal(random.Random(seed).randint(690_000, 770_000)) for seed in range(40)]
    days += [date(2000, 2, 29), date(2000, 3, 1), date(1900, 3, 1)]
    text = "".join(f"IF x = {day} THEN y = c{number}\n" for number, day in enumerate(days))
    assert_scores_alike(score, text, [{"x": day} for day in days])


def test_imports_score_the_same(score, imported):
    # pypmml takes a new category for a blank, whatever the model says, and gets xor wrong.
    rows = [record for record in RECORDS if record["colour"] != "pink"]
    texts = [random_tree(seed, "none") for seed in range(20)] + [
        random_rule_set(seed, "firstHit") for seed in range(20)
    ]
    for text in (each for each in texts if "xor" not in each):
        base = imported(text)
        assert [base.decide(row).value for row in rows] == [each["predicted_y"] for each in score(text, rows)]


def telling_values(cells):
    """The categories of an input, or the numbers at which its tests change."""
    if not cells.domain.numeric:
        return cells.values
    numbers = [*cells.cuts, 0.3]
    return list(map(round, numbers)) if cells.domain.whole else numbers


@pytest.mark.parametrize("name", ["single_audit_dectree", "single_iris_dectree", "sas_3.1_iris_tree"])
def test_other_tools_trees_score_the_same(score, shared, name):
    path, rng = shared / "pmml" / f"{name}.pmml", random.Random(0)
    base = kb.import_rules(path)
    cells = base.engine.space.cells
    choices = {name: telling_values(cells[name]) for name in base.file.inputs}
    rows = [
        {name: None if rng.random() < 0.2 else rng.choice(values) for name, values in choices.items()}
        for _ in range(400)
    ]
    column = "I_species" if name.startswith("sas") else f"predicted_{base.target}"
    assert [base.decide(row).value for row in rows] == [
        each[column] for each in score(path.read_text(), rows)
    ]
