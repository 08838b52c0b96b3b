"""Ordered rules so many that `check` walks, against a grid of every input."""

import random
from functools import reduce

import numpy as np
import pytest

import kb
from kb.analysis.regions.walking import Walk

NAMES, VALUES = "pqrstuv", range(4)
GRID = dict(zip(NAMES, np.indices([len(VALUES)] * len(NAMES)).reshape(len(NAMES), -1), strict=True))
TESTS = {"<=": np.less_equal, ">": np.greater, "=": np.equal, "!=": np.not_equal}


def random_rule(rng, width, alternatives):
    """Its condition, and where on the grid that holds."""
    tests = [(name, rng.choice(list(TESTS)), rng.randrange(3)) for name in rng.sample(NAMES, width)]
    words, holds = [" ".join(map(str, each)) for each in tests], [TESTS[op](GRID[n], v) for n, op, v in tests]
    if rng.random() < alternatives:
        words[:2], holds[:2] = [f"({words[0]} OR {words[1]})"], [holds[0] | holds[1]]
    return " AND ".join(words), reduce(np.logical_and, holds)


@pytest.mark.parametrize(
    ("policy", "width", "alternatives"),
    [("ORDER", 4, 0), ("ORDER", 6, 0), ("ORDER", 6, 0.02), ("CLASS", 5, 0)],
)
def test_findings_agree_with_the_grid(monkeypatch, policy, width, alternatives):
    monkeypatch.setattr("kb.analysis.check.context._MANY_QUESTIONS", 100)
    searches, search = [], Walk.search
    monkeypatch.setattr(Walk, "search", lambda *args, **more: searches.append(1) or search(*args, **more))
    rng = random.Random(width)
    conditions, holds = zip(*(random_rule(rng, width, alternatives) for _ in range(600)), strict=True)
    holds, says = np.array(holds), np.array([rng.choice("abc") for _ in conditions])
    lines = [f"INPUT {name}: INTEGER FROM 0 TO 3" for name in NAMES] + [f"DECIDE y: {{a, b, c}} BY {policy}"]
    lines += [f"r{at}: IF {each} THEN y = {says[at]}" for at, each in enumerate(conditions)]
    report = kb.parse("\n".join([*lines, "DEFAULT y = a"])).check()

    def found(code):
        return {int(each.rules[0][1:]): each for each in report.findings if each.code == code}

    ranking = np.argsort(says, kind="stable") if policy == "CLASS" else np.arange(len(says))
    firing = np.vstack(
        [holds[ranking], np.ones((2, holds.shape[1]), bool)]
    )  # DEFAULT also stands in for itself
    counts, ranked_says = firing.cumsum(axis=0, dtype=np.int16), np.append(says[ranking], ["a", "a"])
    first, second = (counts == 1).argmax(axis=0), (counts == 2).argmax(axis=0)
    rule_at = np.append(ranking, [-1, -1])
    dead = set(ranking) - set(rule_at[first])
    idle = set(ranking) - set(rule_at[first[ranked_says[first] != ranked_says[second]]])
    shown = set(rule_at[first[~holds[sorted(dead)].any(axis=0)]])
    assert searches and not found("undecided")
    assert set(found("unreachable")) == dead and set(found("redundant")) == idle & shown
    assert report.complete == holds.any(axis=0).all()
    explained = {at: each for at, each in found("unreachable").items() if each.rules[1:]}
    assert explained
    for at, finding in explained.items():
        hiding = holds[[int(title[1:]) for title in finding.rules[1:]]][:, holds[at]]
        assert hiding.any(axis=0).all() and hiding[:, hiding.sum(axis=0) == 1].any(axis=1).all()
