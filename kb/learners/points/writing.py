"""From a fitted card to a decision that reads well."""

from itertools import groupby
from typing import NamedTuple

import numpy as np

from kb.arrays import Flags
from kb.learners.dataset import Dataset
from kb.learners.points.binning import BLANK, BinnedTable, BinTest
from kb.learners.points.card import Card, CardRule
from kb.learners.points.layout import card_decision, card_rule, points_at_even_odds, points_per_nat
from kb.model import Compare, Condition, Decision, Missing, PointScale, Rule, merge_bounds, one_of


class RoundedCard(NamedTuple):
    """A card in the whole points of a rule file."""

    intercepts: list[int]  # the least is 0
    rules: list[CardRule]


def round_card(card: Card, data: Dataset, scale: PointScale) -> RoundedCard:
    """Negative points are turned into positive ones wherever a rule can say the same that way."""
    intercepts, rules = card.intercepts * points_per_nat(scale), []
    intercepts[0] += points_at_even_odds(scale)
    for rule in _without_twins(card.rules):
        exact = rule.points * points_per_nat(scale)
        label, tests, points = rule.label, rule.tests, round(exact)
        # What rounding takes from the covered rows goes back to the class, spread over all rows.
        intercepts[label] += (exact - points) * len(rule.cover) / card.rows
        if points < 0 and card.classes == 2:
            label, points = 1 - label, -points
        elif points < 0 and len(tests) == 1 and (opposite := _opposite(tests[0], data)):
            intercepts[label] += points
            tests, points = (opposite,), -points
        if points:
            rules.append(CardRule(label, tests, card.objective.table.cover(tests), points))
    return RoundedCard([round(points) for points in (intercepts - intercepts.min()).tolist()], rules)


def _without_twins(rules: list[CardRule]) -> list[CardRule]:
    """Shrinkage can make it pay to say a thing twice. Such rules become one, with their points added."""
    merged: dict[object, CardRule] = {}
    for rule in rules:
        key = rule.label, rule.cover.tobytes(), frozenset((test.column, test.cut) for test in rule.tests)
        merged[key] = rule._replace(points=rule.points + merged[key].points) if key in merged else rule
    return list(merged.values())


def _opposite(test: BinTest, data: Dataset) -> BinTest | None:
    """The test that fires on just the other rows. There is none if blanks fail both."""
    accepts = ~test.accepts
    tests_for_blanks = test.accepts[BLANK] or test.accepts[1:].all()
    if not tests_for_blanks:
        if data.inputs[test.column].domain.optional:
            return None
        accepts[BLANK] = False
    return test._replace(accepts=accepts)


def to_decision(card: Card, data: Dataset, scale: PointScale) -> Decision:
    intercepts, rules = round_card(card, data, scale)
    table = card.objective.table
    groups = [[_to_rule(rule, table, data) for rule in group] for group in _in_groups(rules)]
    return card_decision(intercepts, groups, data, scale)


def _in_groups(rules: list[CardRule]) -> list[list[CardRule]]:
    """Rules on one input alone, by input, the weightiest first; then the others, by class and strength."""
    by_input: dict[int, list[CardRule]] = {}
    joint = []
    for rule in sorted(rules, key=lambda rule: (rule.label, -rule.points, -len(rule.cover))):
        column, *others = {test.column for test in rule.tests}
        if others:
            joint.append(rule)
        else:
            by_input.setdefault(column, []).append(rule)
    groups = sorted(by_input.values(), key=lambda group: -sum(abs(rule.points) for rule in group))
    for group in groups:
        group.sort(key=lambda rule: (rule.tests[0].cut == BLANK, min(test.cut for test in rule.tests)))
    return groups + [list(group) for _, group in groupby(joint, key=lambda rule: rule.label)]


def _to_rule(rule: CardRule, table: BinnedTable, data: Dataset) -> Rule:
    condition = merge_bounds(_to_condition(test, table, data) for test in rule.tests)
    return card_rule(condition, rule.label, int(rule.points), rule.cover[rule.cover < data.rows], data)


def _to_condition(test: BinTest, table: BinnedTable, data: Dataset) -> Condition:
    bin_of_code = table.bin_of[test.column][:-1]
    accepted = test.accepts[bin_of_code]
    if test.accepts[BLANK] or accepted.all():
        return Missing(data.inputs[test.column].name, negated=not test.accepts[BLANK])
    if not table.ordered[test.column]:
        return listing(data, test.column, accepted)
    return bound_between(
        data, test.column, int(bin_of_code.searchsorted(test.cut + 1)) - 1, test.is_upper_bound
    )


def listing(data: Dataset, column: int, accepted: Flags) -> Condition:
    """A test for the accepted categories, which lists them or the others, whichever are fewer."""
    name, values = data.inputs[column].name, data.inputs[column].domain.values
    negated = 2 * int(accepted.sum()) > len(values)
    return one_of(name, (values[code] for code in np.flatnonzero(accepted != negated)), negated)


def bound_between(data: Dataset, column: int, below: int, upper: bool) -> Compare:
    """A bound on an ordered input, between the code `below` and the next."""
    name, domain = data.inputs[column].name, data.inputs[column].domain
    if domain.numeric:
        return data.bound(column, below, below + 1, upper)
    return (
        Compare(name, "<=", domain.values[below]) if upper else Compare(name, ">=", domain.values[below + 1])
    )
