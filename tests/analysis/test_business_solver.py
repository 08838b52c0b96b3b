"""The solver against the record engine, on files with every construct."""

import re

import pytest

import kb
from kb.analysis.prover.comparisons import facts_differ
from kb.analysis.prover.solver import Solver
from tests.reference.business import business_records, business_text


def variant(seed):
    """Some files also get a tree of formulas, or the probabilities of their last decision."""
    policy = ["TREE", "VOTE", "UNIQUE", None][seed % 4]
    text = business_text(seed, policy)
    if policy is None:
        return re.sub(r"(amount: NUMBER BY) \w+", r"\1 TREE", text.replace("ALWAYS amount", "DEFAULT amount"))
    return text.replace("OUTPUT ", "OUTPUT y.a, y.c, ")


@pytest.mark.parametrize("seed", range(20))
def test_a_record_has_its_values_and_no_others(seed):
    base = kb.parse(variant(seed))
    names = [name for name in base.file.derived if name != "risk.reasons"]  # which is opaque
    declared = seed % 3 == 0
    solver = Solver(base.engine, declared=declared)
    for record in business_records(base.file, seed, 3, blanks=not declared):
        example = solver.example(base.engine.read(record))
        facts = example.trace.facts
        fixed = [solver.encoding.equals(name, facts[name]) for name in base.file.inputs]
        right = solver.circuit.all([solver.encoding.equals(name, facts[name]) for name in names])
        assert solver.possible(*fixed, right).possible is True, record
        averaged = example.trace.outcomes.get("amount") and len(example.trace.outcomes["amount"].parts) > 1
        wrong = solver.possible(*fixed, -right).possible
        assert wrong is False or (wrong is None and averaged), record


@pytest.mark.parametrize("seed", range(5))
def test_two_records_differ_where_the_engine_says_so(seed):
    base = kb.parse(business_text(seed))
    solver = Solver(base.engine, base.engine, varied=list(base.file.inputs))
    records = [base.engine.read(each) for each in business_records(base.file, seed, 2, blanks=False)]
    fixed = [
        encoding.equals(name, value)
        for encoding, record in zip(solver.encodings, records, strict=True)
        for name, value in record.items()
    ]
    first, second = (base.engine.trace(record).facts for record in records)
    for name in base.file.outputs:
        truth = solver.differ(name) * (1 if facts_differ(first[name], second[name]) else -1)
        assert solver.possible(*fixed, truth).possible is True, name
        assert not solver.possible(*fixed, -truth).possible, name
