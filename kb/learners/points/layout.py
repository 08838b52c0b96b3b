"""The lines of a card in its file: points on a scale, and rules in groups."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from decimal import Decimal

import numpy as np

from kb.arrays import Codes
from kb.learners.dataset import Dataset
from kb.model import TRUE, Condition, Decision, PointScale, Policy, Role, Rule, Source

_AFTER_GAP = Source(above=("",))


def points_per_nat(scale: PointScale) -> float:
    return float(scale.doubling) / math.log(2)


def points_at_even_odds(scale: PointScale) -> float:
    return float(scale.points) - points_per_nat(scale) * math.log(scale.odds)


def card_rule(condition: Condition, label: int, points: int, rows: Codes, data: Dataset) -> Rule:
    """`rows` are those that it covers."""
    totals = np.bincount(data.y[rows], data.row_weights[rows], len(data.classes)).astype(float)
    return Rule(condition, data.classes[label], data.counts(totals), weight=Decimal(points))


def card_decision(
    intercepts: Sequence[int], groups: Iterable[Sequence[Rule]], data: Dataset, scale: PointScale
) -> Decision:
    """The ALWAYS lines, then each group of rules after an empty line. The rules are numbered."""
    always = {name: points for name, points in zip(data.classes, intercepts, strict=True) if points}
    rules = [
        rule if place else replace(rule, source=_AFTER_GAP)
        for group in groups
        for place, rule in enumerate(group)
    ]
    if not always:
        if rules:
            rules[0] = replace(rules[0], source=Source())
        else:  # a decision needs a line
            always = {data.classes[0]: 0}
    body = (
        *(Rule(TRUE, name, role=Role.ALWAYS, weight=Decimal(points)) for name, points in always.items()),
        *(replace(rule, name=f"r{number}") for number, rule in enumerate(rules, start=1)),
    )
    return replace(data.decision(body, Policy.POINTS), scale=scale)
