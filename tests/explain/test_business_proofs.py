"""Reasons, changes and consultations through formulas, dates and patterns, against the plain interpreter."""

import json
import random

import pytest

import kb
from kb.explain.consultation import Question, next_step
from tests.reference.business import VALUES, business_records, business_text
from tests.reference.interpreter import Interpreter

SEEDS = range(8, 18)


def case(seed):
    """A file with one input FIXED, a record, and something of the file's to explain."""
    rng = random.Random(seed)
    lines = business_text(seed).splitlines()
    lines[rng.choice([n for n, line in enumerate(lines) if line.startswith("INPUT")])] += " FIXED"
    base = kb.parse("\n".join(lines) + "\n")
    others = [name for name in base.file.outputs if not name.endswith(".reasons")]
    [row] = business_records(base.file, seed, 1, blanks=seed % 4 == 0)
    return base, row, rng.choice(others) if seed % 2 else "y"


def neighbours(base, row, seed):
    """Records that keep some of the row's values, and take others from the declared domains."""
    rng = random.Random(seed)
    for other in business_records(base.file, seed, 150, blanks=False):
        share = rng.random()
        yield {name: other[name] if rng.random() < share else row[name] for name in row}


def result(base, row, name):
    return Interpreter(base.file, row).value(base.file.derived[name].name)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_reason_holds_and_a_change_is_real(seed):
    base, row, goal = case(seed)
    why, value = base.explain(row, decision=goal), result(base, row, goal)
    assert str(why).startswith(goal)
    json.dumps(why.to_json(), allow_nan=False)

    when = f" WHEN {why.sufficient_condition}" if why.sufficient else ""
    claim = kb.parse(f"{base.text}EXPECT y IS MISSING{when}").file
    inside = [
        other
        for other in [row, *neighbours(base, row, seed)]
        if Interpreter(claim, other).truth(claim.expectations[0].when)
    ]
    assert inside[0] is row
    assert [other for other in inside if result(base, other, goal) != value] == []

    free = [name for name in row if not base.file.inputs[name].fixed]
    one_change_does = any(
        result(base, row | {name: new}, goal) not in (value, None) for name in free for new in VALUES[name]
    )
    if why.counterfactual is not None:
        assert set(why.counterfactual) <= set(free)
        assert result(base, row | why.counterfactual, goal) not in (value, None)
        assert not base.engine.notes(base.engine.read(row | why.counterfactual), why.counterfactual)
    if why.change.proved and one_change_does:
        assert len(why.counterfactual) == 1


@pytest.mark.parametrize("seed", SEEDS[::3])
def test_what_a_consultation_leaves_unasked_changes_no_output(seed):
    base, _, _ = case(seed)
    [row] = business_records(base.file, seed, 1, blanks=False)
    known, facts = {}, base.engine.read(row)
    for goal in reversed(base.file.outputs):
        while isinstance(step := next_step(base.engine, goal, known), Question):
            known[step.name] = facts[step.name]
        assert step.value == base.engine.trace(facts).facts[goal]
        for other in business_records(base.file, seed, 20, blanks=False):
            answered = other | {name: row[name] for name in known}
            assert result(base, answered, goal) == result(base, row, goal)
