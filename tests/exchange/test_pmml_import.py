import math

import numpy as np
import pytest

import kb
from kb.model import KbError, OptionError
from tests.exchange.pmml_reference import (
    COMPARE,
    ONE_PATH,
    RECORDS,
    STRATEGIES,
    one_rule,
    pmml,
    random_rule_set,
    random_tree,
    scorer,
    simple,
)

DRUG = {"BP": "HIGH", "K": 0.0621, "Age": 36, "Na": 0.5023}


def assert_scores_alike(base, text):
    score = scorer(text)
    for record in RECORDS:
        outcome, (value, confidence) = base.decide(record), score(record)
        assert outcome.value == value, f"{record}\n{base}"
        assert outcome.confidence == (confidence and pytest.approx(confidence)), f"{record}\n{base}"


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_random_trees_score_as_the_specification_says(imported, strategy):
    kept = 0
    for seed in [*range(30), 85]:
        text = random_tree(seed, strategy)
        try:
            base = imported(text)
        except KbError as error:
            assert strategy not in ONE_PATH and strategy in str(error)
        else:
            assert_scores_alike(base, text)
            kept += 1
    assert kept >= 10


@pytest.mark.parametrize("criterion", ["firstHit", "weightedMax", "weightedSum"])
def test_random_rule_sets_score_as_the_specification_says(imported, criterion):
    for seed in range(25):
        text = random_rule_set(seed, criterion)
        assert_scores_alike(imported(text), text)


@pytest.mark.parametrize(
    ("name", "record", "value", "confidence"),
    [
        (
            "normal",
            {"temperature": 75, "humidity": 55, "windy": False, "outlook": "overcast"},
            "may play",
            None,
        ),
        ("missing_value_strategies", {"temperature": 45, "humidity": 60, "outlook": "sunny"}, "no play", 0.6),
        ("missing_value_strategies", {"outlook": "sunny"}, "will play", 0.8),
        ("missing_value_strategies", {}, "will play", 0.6),
        ("missing_defaultChild", {"temperature": 40, "humidity": 70}, "no play", 0.48),
        ("missing_lastPrediction", {"outlook": "sunny"}, "will play", 0.8),
        ("missing_nullPredictedValue", {"outlook": "sunny"}, None, None),
        ("missing_aggregateNodes", {"temperature": 45, "humidity": 90}, "may play", 28 / 60),
    ],
)
def test_the_specifications_trees(shared, name, record, value, confidence):
    outcome = kb.import_rules(shared / "pmml" / f"dmg_tree_{name}.pmml").decide(record)
    assert (outcome.value, outcome.confidence) == (value, confidence and pytest.approx(confidence))


@pytest.mark.parametrize("name", ["simple", "compound"])
def test_the_specifications_rule_sets(shared, name):
    path = shared / "pmml" / f"dmg_rule_{name}.pmml"
    assert kb.import_rules(path).decide(DRUG).value == "drugA"
    assert kb.import_rules(path, criterion="firstHit").decide(DRUG)[:2] == ("drugB", pytest.approx(0.9))
    with pytest.raises(OptionError, match="offers weightedSum, weightedMax, firstHit"):
        kb.import_rules(path, criterion="first")


@pytest.mark.parametrize("op", COMPARE)
def test_a_float_field_is_rounded_before_it_is_compared(imported, op):
    cast = '<DerivedField name="d" optype="continuous" dataType="double"><FieldRef field="x"/></DerivedField>'
    direct = imported(one_rule(simple("x", op, 0.1), x_type="float"))
    widened = imported(one_rule(simple("d", op, 0.1), x_type="float", derived=cast))
    near = [0.1 + step * 2.0**-30 for step in range(-16, 17)]
    edge = (float(np.float32(0.1)) + float(np.nextafter(np.float32(0.1), np.float32(1)))) / 2
    for x in [*near, edge, math.nextafter(edge, 0), math.nextafter(edge, 1)]:
        assert (direct.decide({"x": x}).value == "a") == COMPARE[op](np.float32(x), np.float32(0.1))
        assert (widened.decide({"x": x}).value == "a") == COMPARE[op](float(np.float32(x)), 0.1)


def test_arithmetic_becomes_a_let(imported):
    ratio = '<Apply function="/"><FieldRef field="x"/><FieldRef field="z"/></Apply>'
    derived = f'<DerivedField name="r" optype="continuous" dataType="double">{ratio}</DerivedField>'
    base = imported(one_rule(simple("r", "greaterThan", 2), derived=derived))
    assert "LET r = x / z" in base.text
    assert [base.decide({"x": 5, "z": z}).value for z in (2, 3, 0)] == ["a", "b", "b"]
    with pytest.raises(KbError, match=r"model.xml:8: Apply: the function 'pow' cannot be kept"):
        imported(one_rule(simple("r", "greaterThan", 2), derived=derived.replace('"/">', '"pow">')))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (pmml("NeuralNetwork", ""), "6: NeuralNetwork: only a TreeModel, a RuleSetModel or"),
        (
            one_rule(simple("colur", "equal", "red")),
            "10: SimplePredicate: there is no field 'colur'; did you",
        ),
        (one_rule(simple("x", "lessThan", "ten")), "10: SimplePredicate: 'x' is a double, and 'ten' is not"),
        (one_rule(simple("colour", "lessThan", "red")), "'colour' has no listed order"),
        (
            one_rule(simple("x", "lessThan", 1), x='outliers="asExtremeValues"'),
            "7: MiningField 'x': outliers=",
        ),
        (
            one_rule(simple("x", "lessThan", 1), x_type="timeSeconds"),
            "2: DataField 'x': dataType='timeSeconds'",
        ),
        ("<html/>", "1: html: this is neither PMML nor DMN"),
        ("<PMML>\n<Header></PMML>", "not well-formed XML .*line 2"),
    ],
    ids=lambda each: each[:30],
)
def test_what_cannot_be_kept_is_named_with_its_line(imported, text, message):
    with pytest.raises(KbError, match=message):
        imported(text)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "windows-1250"])
def test_any_declared_encoding_is_read(imported, encoding):
    declaration = f'<?xml version="1.0" encoding="{encoding.removesuffix("-sig")}"?>\r\n'
    text = declaration + one_rule(simple("colour", "equal", "žltá"))
    assert imported(text.encode(encoding), "txt").decide({"colour": "žltá"}).value == "a"
