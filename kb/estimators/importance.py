"""How much a model owes to each input."""

import math
from collections import defaultdict

import numpy as np
import pandas as pd

from kb.model import Decision, Rule, tests
from kb.model.spelling import spell_label
from kb.scoring.base import ScoringModel


def in_rules(decision: Decision) -> dict[str, float]:
    """A rule's rows, times how far it departs from the whole, shared evenly by the inputs that it tests."""
    counted = [*decision.rules, *filter(None, [decision.default])]
    rows = sum(rule.support for rule in counted) or 1.0
    totals: defaultdict[str, float] = defaultdict(float)
    for rule in counted:
        for label, count in rule.counts or ():
            totals[label] += count
    mean = sum(r.support * r.conclusion for r in counted if isinstance(r.conclusion, float)) / rows

    def worth(rule: Rule) -> float:
        if rule.weight is not None:
            return rule.support * abs(float(rule.weight))
        if isinstance(rule.conclusion, float):
            return rule.support * (rule.conclusion - mean) ** 2
        return sum(
            n * math.log(n / rule.support * rows / totals[label]) for label, n in rule.counts or () if n
        )

    found: defaultdict[str, float] = defaultdict(float)
    for rule in decision.rules:
        names, share = {test.name for test in tests(rule.condition)}, max(worth(rule), 0.0)
        for name in names:
            found[name] += share / len(names)
    return found


def in_scores(model: ScoringModel, table: pd.DataFrame) -> dict[str, float]:
    """How far the scores of a sample of the rows move when one input takes the values of other rows."""
    names = [each.name for each in model.inputs]
    size = min(len(table), max(32, min(256, 4096 // (len(names) + 1))))
    sample = np.random.default_rng(0).choice(len(table), size, replace=False)
    # One table holds the sample as it is, and then a copy of it for each input.
    copies, table = {}, table.rename(columns=spell_label)
    for place, name in enumerate(names, 1):
        rows = np.tile(sample, (len(names) + 1, 1))
        rows[place] = np.roll(sample, 1)
        copies[name] = table[name].array.take(rows.ravel())
    if not copies:
        return {}
    scores = model.scored(pd.DataFrame(copies)).scores.reshape(len(names) + 1, -1)
    return dict(zip(names, np.abs(scores[1:] - scores[0]).mean(axis=1).tolist(), strict=True))
