"""Exports and imports in JPMML, the reference evaluator. It is under the AGPL, and only tests use it."""

import random
from collections import defaultdict
from datetime import date

import pytest

import kb
from kb.model import KbError
from tests.exchange.business_cases import BUSINESS, business_case
from tests.exchange.engine_cases import (
    EXAMPLES,
    LEARNERS,
    RULES,
    as_spelled,
    assert_agrees,
    learned,
    telling_rows,
)
from tests.exchange.growth_cases import WITH_CLASSES, crowded, many_classes
from tests.exchange.pmml_files import CARD, CARD_ENDINGS, CARD_OUTPUT, CUT_OFF, PIPELINES, foreign_card
from tests.exchange.pmml_reference import RECORDS, random_rule_set, random_tree
from tests.exchange.sql_cases import FIXED, random_case

pytestmark = pytest.mark.external
# PMML forgives no spellings, and adds weights as floats.
NOT_PMML = {
    "forgiven spellings",
    "text",
    "text for a number",
    "floats for a set",
    "dates as text",
    "ends of a day",
    "decimal ties",
    "codes",
    "numbers for codes",
    "long numbers",
    "long numbers as text",
}


@pytest.fixture(scope="module")
def score():
    from jpmml_evaluator import make_evaluator

    def run(text, rows):
        evaluator = make_evaluator(text.encode())
        rows = [{name: str(v) if isinstance(v, date) else v for name, v in row.items()} for row in rows]
        return [defaultdict(lambda: None, evaluator.evaluate(row)) for row in rows]

    return run


def assert_scores_alike(score, base, rows):
    base = kb.parse(base) if isinstance(base, str) else base
    for record, scored in zip(rows, score(base.to_pmml(), rows), strict=True):
        given = {}
        for name in base.file.outputs:
            if name in base.file.decisions:
                given[name], outcome = scored[f"predicted_{name}"], base.decide(record, name)
                if (
                    given[name] is not None
                    and outcome.confidence is not None
                    and not base.file.decisions[name].traits.voting
                ):
                    assert scored[f"confidence_{name}"] == pytest.approx(outcome.confidence)
            elif name.endswith(".reasons"):
                decision = name.removesuffix(".reasons")
                reasons = list(filter(None, (scored[f"reason{rank}_{decision}"] for rank in range(1, 5))))
                given[name] = None if scored[f"predicted_{decision}"] is None else reasons
            else:
                given[name] = scored[name]
        assert_agrees(base, record, given)


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_is_refused_or_scores_the_same(score, name):
    base = kb.load(RULES / f"{name}.rules")
    if name in ("fraud", "motor"):
        with pytest.raises(KbError, match=r"cannot export INPUT '\w+'.* DATETIME"):
            base.to_pmml()
    else:
        assert_scores_alike(score, base, telling_rows(base))


@pytest.mark.parametrize("method", LEARNERS)
def test_what_is_learned_scores_the_same(score, method):
    base = learned(method)
    assert_scores_alike(score, base, telling_rows(base))


@pytest.mark.parametrize("later", ["", CUT_OFF], ids=["alone", "chained"])
@pytest.mark.parametrize("more", CARD_ENDINGS)
def test_a_card_has_its_points_and_reasons(score, more, later):
    base = kb.parse(CARD + CARD_ENDINGS[more] + later + CARD_OUTPUT + (", action" if later else ""))
    assert "<Scorecard" in base.to_pmml()
    assert_scores_alike(score, base, telling_rows(base, 100))


@pytest.mark.parametrize("algorithm", ["pointsBelow", "pointsAbove"])
def test_another_tools_card_scores_the_same(score, imported, algorithm):
    text = foreign_card(algorithm)
    base = imported(text)
    rows = [{"age": age, "home": home} for age in (20, 30, 50, None) for home in ("own", "rent", None)]
    for record, scored in zip(rows, score(text, rows), strict=True):
        points, reasons = base.decide(record).outputs.values()
        assert (points, reasons) == (
            scored["total"],
            [scored[key] for key in ("first", "second")][: len(reasons)],
        )


@pytest.mark.parametrize("text", PIPELINES.values(), ids=PIPELINES)
def test_a_pipeline_scores_the_same(score, imported, text):
    near = [46 + (step + 0.5) * 2.0**-23 for step in range(-9, 10)]
    rows = [{"x": x, "home": home} for x in [*near, 0, 99, None] for home in ("own", "rent", "free", None)]
    base = imported(text)
    assert [base.decide(row).value for row in rows] == [each["y"] for each in score(text, rows)]


@pytest.mark.parametrize(
    "case", [case for case in FIXED if case.name not in NOT_PMML], ids=lambda case: case.name
)
def test_an_export_scores_the_same(score, case):
    assert_scores_alike(score, case.text, case.rows)


@pytest.mark.parametrize("shape", WITH_CLASSES)
def test_many_classes_score_the_same(score, shape):
    case = many_classes(shape, 30)
    assert_scores_alike(score, case.text, case.rows)


@pytest.mark.parametrize("policy", ["UNIQUE", "TREE"])
def test_rules_that_disagree_in_many_ways_score_the_same(score, policy):
    case = crowded(policy, 60)
    assert_scores_alike(score, case.text, case.rows)


def test_the_time_after_a_date_may_move_it(score):
    times = ["T24:00", "T24:00:00Z", "T23:59:59Z", "T23:30:00,5-05:00", " 23:30 -0030", "T10:00", ""]
    rows = [{"x": f"2020-01-30{time}"} for time in times]
    assert_scores_alike(score, "IF x > 2020-01-30 THEN y = later\nDEFAULT y = same", rows)


@pytest.mark.parametrize("policy", ["VOTE", "POINTS", "TREE"])
def test_truths_are_read_in_every_kind_of_model(score, policy):
    text = f"INPUT x: {{true, false}}\nDECIDE y BY {policy}\n  IF x THEN y = a\n  IF x = false THEN y = b"
    assert_scores_alike(score, text, [{"x": x} for x in ("yes", "no", "maybe", True, 0, None)])


def test_random_exports_score_the_same(score):
    for case in map(random_case, range(28)):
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
    for seed in range(200):
        case = business_case(seed, policy=["ORDER", "TREE", "VOTE", "UNIQUE"][seed % 4])
        text = case.text.split("OUTPUT")[0] + "OUTPUT y"
        try:
            kb.parse(text).to_pmml()
        except KbError as error:
            assert "cannot export" in str(error)
            continue
        assert_scores_alike(score, text, as_spelled(case.rows))
        exported += 1
    assert exported > 10


def test_equal_losses_of_whole_points_rank_in_file_order(score):
    text = (
        "DECIDE y: {good, bad} BY POINTS\n  IF a < 1 THEN y = good WEIGHT 20\n"
        "  IF a > 2 THEN y = good WEIGHT 10\n  IF b > 1 THEN y = bad WEIGHT 10\nOUTPUT y, y.reasons"
    )
    assert_scores_alike(score, text, [{"a": 3, "b": 2}])


def test_a_scale_moves_the_winner(score):
    text = "DECIDE y: {good, bad} BY POINTS SCALE 600 AT 50 DOUBLING 20\n  ALWAYS y = good WEIGHT 487\n"
    assert_scores_alike(score, text + "  IF x > 0 THEN y = good WEIGHT 1", [{"x": 0}, {"x": 1}])


@pytest.mark.parametrize("later", ["", "DECIDE z\nIF y = same THEN z = stop\nDEFAULT z = go"])
def test_a_long_number_in_a_let_is_invalid(score, later):
    base = kb.parse(
        f"LET gap = payer - payee\nDECIDE y\nIF gap = 0 THEN y = same\nDEFAULT y = other\n{later}"
    )
    rows = [{"payer": 2**53 + 1, "payee": 2**53}, {"payer": 3, "payee": 3}, {"payer": 1e20, "payee": 3}]
    assert_scores_alike(score, base, rows[1:])
    with pytest.raises(Exception, match="cannot accept"):
        score(base.to_pmml(), rows[:1])


def test_days_are_counted_across_leap_years(score):
    days = [date.fromordinal(random.Random(seed).randint(690_000, 770_000)) for seed in range(40)]
    days += [date(2000, 2, 29), date(2000, 3, 1), date(1900, 3, 1)]
    text = "".join(f"IF x = {day} THEN y = c{number}\n" for number, day in enumerate(days))
    assert_scores_alike(score, text, [{"x": day} for day in days])


def test_imports_score_the_same(score, imported):
    rows = [record for record in RECORDS if record["colour"] != "pink"]
    texts = [random_tree(seed, "none") for seed in range(20)] + [
        random_rule_set(seed, "firstHit") for seed in range(20)
    ]
    for text in (each for each in texts if "RuleSet" not in each or "defaultScore" in each):
        base = imported(text)
        assert [base.decide(row).value for row in rows] == [each["y"] for each in score(text, rows)]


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
    rows = [row | {base.target: base.file.goal.classes[0]} for row in rows]  # SAS's outputs have a residual
    column = "I_species" if name.startswith("sas") else base.target
    assert [base.decide(row).value for row in rows] == [
        each[column] for each in score(path.read_text().replace("https://www.dmg", "http://www.dmg"), rows)
    ]
