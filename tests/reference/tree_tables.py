"""Synthetic tables for the tests of the tree learners, and ways to look at what they learn."""

import numpy as np
import pandas as pd

import kb
from kb.model import written_rules


def mixed_table(seed, rows=150, blanks=0.0, classes=3):
    """Numbers and categories, with a noisy class `y` that depends on both."""
    rng = np.random.default_rng(seed)
    a, b, c, d = rng.normal(size=rows).round(2), *(rng.integers(size, size=rows) for size in (6, 5, 2))
    e = rng.choice(7, size=rows, p=np.arange(1, 8) / 28)
    score = a + (b > 2) * (c % 2) * 2 - d + e % 3 / 2 + rng.normal(size=rows) * 0.7
    table = pd.DataFrame({"a": a, "b": b * 1.0})
    for name, codes in {"c": c, "d": d, "e": e}.items():
        table[name] = pd.Categorical([f"{name}{code}" for code in codes])
    table = table.mask(rng.random(table.shape) < blanks)
    table["y"] = pd.qcut(score, classes, labels=[f"k{label}" for label in range(classes)]).astype(str)
    return table


def saved(table, method, **options):
    """What is learned for `y`, read back from its text."""
    return kb.parse(str(kb.learn(table, "y", method, **options)))


def leaves(base):
    """The counts of each rule that has rows, in file order."""
    return [dict(rule.counts) for rule in written_rules(base.file.goal.body) if rule.support]


def wrong(base, table):
    return int((base.predict(table).astype(str) != table.iloc[:, -1].astype(str)).sum())
