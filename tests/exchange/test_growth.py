"""An export's size is in proportion to that of its rule file."""

import pytest

import kb
from tests.exchange.growth_cases import WITH_CLASSES, WITH_COLUMNS, crowded, many_classes, many_columns

EXPORTS = ["to_sql", "to_pmml", "to_dmn", "to_javascript"]


def assert_in_proportion(small, large, exports):
    bases = kb.parse(small), kb.parse(large)
    for export in exports:
        before, after = (len(getattr(base, export)()) / len(base.text) for base in bases)
        assert after < min(1.2 * before, 100), export


@pytest.mark.parametrize("shape", WITH_CLASSES)
def test_with_the_classes(shape):
    assert_in_proportion(many_classes(shape, 64).text, many_classes(shape, 256).text, EXPORTS)


@pytest.mark.parametrize("policy", WITH_COLUMNS)
def test_with_the_columns(policy):
    assert_in_proportion(many_columns(policy, 110).text, many_columns(policy, 330).text, EXPORTS)


def test_with_rules_that_disagree():
    assert_in_proportion(crowded("UNIQUE", 60).text, crowded("UNIQUE", 180).text, EXPORTS)


@pytest.mark.parametrize("shape", ["ORDER", "VOTE", "POINTS"])
def test_with_the_probability_of_every_class(shape):
    small, large = (
        many_classes(shape, count).text + "\nOUTPUT " + ", ".join(f"y.c{n}" for n in range(count))
        for count in (40, 120)
    )
    assert_in_proportion(small, large, ["to_sql", "to_javascript"])


@pytest.mark.parametrize("dialect", ["sqlite", "postgres", "mysql", "oracle"])
def test_a_card_may_have_more_classes_than_a_query_has_columns(dialect):
    base = kb.parse(many_classes("POINTS", 1000).text)
    assert len(base.to_sql(dialect=dialect)) < 30 * len(base.text)
