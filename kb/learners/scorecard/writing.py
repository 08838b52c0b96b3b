"""From a fitted card to a decision that reads well."""

import math
from decimal import Decimal

import numpy as np

from kb.learners.dataset import Dataset
from kb.learners.scorecard.card import Card, Entry
from kb.learners.scorecard.grid import Grid, Test, cut_of
from kb.model import TRUE, Compare, Condition, Decision, Missing, Policy, Role, Rule, merge_bounds, one_of

POINTS_A_NAT = 10 / math.log(2)


def whole_points(card: Card, data: Dataset) -> tuple[list[int], list[Entry]]:
    """Each class's starting points and the rules, in whole points: by class, the strongest first."""
    starts, rules = card.starts * POINTS_A_NAT, []
    for rule in card.rules:
        label, tests, points = rule.label, rule.tests, round(rule.points * POINTS_A_NAT)
        # What rounding takes from the covered rows goes back to the class, spread over all rows.
        starts[label] += (rule.points * POINTS_A_NAT - points) * len(rule.cover) / len(card.totals)
        if points < 0 and len(starts) == 2:
            label, points = 1 - label, -points
        elif points < 0 and len(tests) == 1 and (other := _opposite(tests[0], data)):
            starts[label] += points
            tests, points = (other,), -points
        if points:
            rules.append(Entry(label, tests, card.lesson.grid.cover(tests), points))
    rules.sort(key=lambda rule: (rule.label, -rule.points, -len(rule.cover)))
    return [round(points) for points in (starts - starts.min()).tolist()], rules


def _opposite(test: Test, data: Dataset) -> Test | None:
    """The test that fires on just the other rows. There is none if blanks fail both."""
    accepts = ~test.accepts
    if test.accepts[0] or test.accepts[1:].all():
        return test._replace(accepts=accepts)
    accepts[0] = False
    return None if data.inputs[test.column].domain.optional else test._replace(accepts=accepts)


def written(card: Card, data: Dataset) -> Decision:
    starts, entries = whole_points(card, data)
    body, number = [], 0
    for label, name in enumerate(data.classes):
        if starts[label] or (label == 0 and not any(starts) and not entries):
            body.append(Rule(TRUE, name, role=Role.ALWAYS, weight=Decimal(starts[label])))
        for entry in entries:
            if entry.label == label:
                number += 1
                rows = entry.cover[entry.cover < data.rows]
                counts = data.counts(
                    np.bincount(data.y[rows], data.row_weights[rows], len(data.classes)).astype(float)
                )
                parts = (_condition(test, card.lesson.grid, data) for test in entry.tests)
                body.append(
                    Rule(merge_bounds(parts), name, counts, name=f"r{number}", weight=Decimal(entry.points))
                )
    return data.decision(tuple(body), Policy.POINTS)


def _condition(test: Test, grid: Grid, data: Dataset) -> Condition:
    each = data.inputs[test.column]
    passes = test.accepts[grid.bin_of[test.column][:-1]]
    if test.accepts[0] or passes.all():
        return Missing(each.name, negated=not test.accepts[0])
    values = each.domain.values
    if grid.ordered[test.column]:
        above = int(grid.bin_of[test.column][:-1].searchsorted(cut_of(test) + 1))
        if each.domain.numeric:
            return data.bound(test.column, above - 1, above, upper=bool(passes[0]))
        return (
            Compare(each.name, "<=", values[above - 1])
            if passes[0]
            else Compare(each.name, ">=", values[above])
        )
    negated = 2 * int(passes.sum()) > len(values)
    return one_of(each.name, (values[code] for code in np.flatnonzero(passes != negated)), negated)
