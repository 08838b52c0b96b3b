"""What the prover learns from one row that a tree shares, held to every other row."""

import itertools
import random

import pytest

import kb
from kb.analysis.prover.solver import Solver
from tests.reference.interpreter import decide

NAMES = "pqrs"


def tree_lines(rng, names, classes, margin="  "):
    """Some forks lack a branch, and some leaves are empty, tied or overruled."""
    name, *rest = rng.sample(names, len(names))
    for value in rng.sample("uv", 1 if rng.random() < 0.1 else 2):
        if rest and rng.random() < 0.8:
            yield f"{margin}IF {name} = {value}:"
            yield from tree_lines(rng, rest, classes, margin + "  ")
        else:
            counts = {each: rng.choice([0, 0, 1, 1, 3, 40]) for each in classes}
            says = max(counts, key=counts.get) if rng.random() < 0.9 else rng.choice(classes)
            listed = ", ".join(f"{each}: {count}" for each, count in counts.items())
            yield f"{margin}IF {name} = {value} THEN y = {says} [{listed}]"


@pytest.mark.parametrize("classes", ["ab", "abc"])
def test_a_lemma_rules_out_no_real_decision(classes):
    rows = [dict(zip(NAMES, each, strict=True)) for each in itertools.product(["u", "v", None], repeat=4)]
    for seed in range(25):
        lines = [f"INPUT {name}: {{u, v}} OPTIONAL" for name in NAMES]
        lines += [f"DECIDE y: {{{', '.join(classes)}}} BY TREE"]
        base = kb.parse("\n".join([*lines, *tree_lines(random.Random(seed), NAMES, classes)]))
        solver = Solver(base.engine)
        decision = solver.encoding.variable("y")
        for row in rows:
            solver.learn_blends(solver.example(row))
        for row in rows:
            fixed = [solver.encoding.equals(name, value) for name, value in row.items()]
            right = decision.equals(decide(base.file, row)[0])
            answers = [solver.circuit.solve([*fixed, each], solver.work.limit) for each in (right, -right)]
            assert answers == [True, False], (seed, row)
