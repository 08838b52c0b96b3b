"""Reasons, counterfactuals and consultations against enumeration with the plain interpreter."""

import math
import random

import pandas as pd
import pytest

import kb
from kb.explain.consultation import Question, next_step
from tests.reference.generate import INPUTS, POLICIES, random_text, records
from tests.reference.interpreter import Interpreter, decide


def cases(policy, seeds=14):
    """A rule base, some of its records, and the decision for every record in its domains."""
    for seed in range(seeds):
        base = kb.parse(random_text(seed, policy, chain=seed % 2, rules=5))
        table = [(row, decide(base.file, row)[0]) for row in records(base.file)]
        for row, value in random.Random(seed).sample(table, 4):
            yield base, row, value, table


def changed(row, other):
    return [name for name in row if row[name] != other[name]]


@pytest.mark.parametrize("policy", POLICIES)
def test_a_reason_is_sufficient_minimal_and_holds_over_its_ranges(policy):
    for base, row, value, table in cases(policy):
        why = base.explain(row)

        def forces(names, row=row, table=table, value=value):
            return all(result == value for other, result in table if not {*names} & {*changed(row, other)})

        assert why.reason.minimal
        assert forces(why.sufficient), (str(base), row)
        assert not any(forces(set(why.sufficient) - {name}) for name in why.sufficient), (str(base), row)
        if why.sufficient:
            claim = kb.parse(f"{base}EXPECT y IS MISSING WHEN {why.sufficient_condition}").file
            inside = [
                (other, r)
                for other, r in table
                if Interpreter(claim, other).truth(claim.expectations[0].when)
            ]
            assert (row, value) in inside
            assert {result for _, result in inside} == {value}, (str(base), row)


@pytest.mark.parametrize("policy", POLICIES)
def test_a_row_of_a_table_gets_the_reason_that_it_gets_alone(policy):
    for seed in range(4):
        base = kb.parse(random_text(seed, policy, chain=seed % 2, rules=5))
        rows = random.Random(seed).choices(records(base.file, outside=seed == 2), k=25)
        alone = [base.explain(row) for row in rows]
        together = base.explain_table(pd.DataFrame(rows, dtype=object))
        assert list(together.reason_y) == [why.sufficient_condition for why in alone], str(base)
        assert list(together.rule_y) == [", ".join(why.rules) for why in alone]


@pytest.mark.parametrize("policy", POLICIES)
def test_a_counterfactual_reproduces_and_changes_the_fewest_inputs(policy):
    for number, (base, row, value, table) in enumerate(cases(policy)):
        fixed = list(row)[: number % 2]
        wanted = "abc"[number % 3] if number % 4 > 1 else None
        options = [
            other
            for other, result in table
            if (result == wanted if wanted else result not in (value, None))
            and not {*fixed} & {*changed(row, other)}
        ]
        real = [other for other in options if all(other[name] is not None for name in changed(row, other))]
        why = base.explain(row, fixed=fixed, why_not=wanted)
        assert why.change.proved
        if not options:
            assert why.counterfactual is None, (str(base), row)
            continue
        assert len(why.counterfactual) == min(len(changed(row, other)) for other in real or options), (
            str(base),
            row,
        )
        outcome = base.decide(row | why.counterfactual)
        assert outcome.value == wanted if wanted else outcome.value not in (value, None)
        assert not {*fixed} & {*why.counterfactual}
        assert not base.engine.notes(base.engine.read(row | why.counterfactual), row)


def test_among_the_fewest_the_change_is_the_smallest():
    head = "".join(f"INPUT {name}: INTEGER FROM 0 TO 9\n" for name in "pqr")
    grid = [dict(zip("pqr", map(int, f"{number:03}"), strict=True)) for number in range(1000)]
    for seed in range(25):
        rng = random.Random(seed)
        tests = [
            [f"{n} {rng.choice('<>')} {rng.randint(1, 8)}" for n in rng.sample("pqr", rng.randint(2, 3))]
            for _ in range(5)
        ]
        base = kb.parse(
            head + "".join(f"IF {' AND '.join(each)} THEN y = a\n" for each in tests) + "DEFAULT y = b"
        )
        values = [base.decide(row).value for row in grid]
        for row in rng.sample(grid, 4):

            def cost(other, row=row):
                return len(changed(row, other)), sum(abs(row[name] - other[name]) for name in row)

            why = base.explain(row)
            assert cost(row | why.counterfactual) == min(
                cost(o) for o, v in zip(grid, values, strict=True) if v != why.value
            )


@pytest.mark.parametrize("policy", POLICIES)
def test_a_record_outside_the_domains_is_explained(policy):
    for seed in range(12):
        base = kb.parse(random_text(seed, policy, chain=seed % 2))
        inside = records(base.file)
        for row in random.Random(seed).sample(records(base.file, outside=True), 4):
            why = base.explain(row)
            kept = {name: row[name] for name in why.sufficient}
            assert {decide(base.file, other | kept)[0] for other in [*inside, row]} == {why.value}, (
                str(base),
                row,
            )
            if why.counterfactual:
                assert base.decide(row | why.counterfactual).value not in (why.value, None)
                assert not base.engine.notes(base.engine.read(row | why.counterfactual), why.counterfactual)
            assert str(why).startswith("y ")


@pytest.mark.parametrize("value", [-5, 15])
def test_a_number_out_of_range_is_changed_only_if_that_helps(value):
    head = "".join(f"INPUT {name}: NUMBER FROM 0 TO 10\n" for name in "pqrs")
    base = kb.parse(f"{head}IF p > 5 AND q > 5 THEN y = a\nIF r > 5 AND s > 5 THEN y = a\nDEFAULT y = b")
    assert len(base.explain(dict.fromkeys("pqrs", value)).counterfactual) == 2


@pytest.mark.parametrize("head", ["", "INPUT p: INTEGER FROM 0 TO 10\nINPUT q: NUMBER\n"])
def test_an_infinite_number_is_explained(head):
    base = kb.parse(f"{head}IF p > 5 AND q > 5 THEN y = a\nDEFAULT y = b")
    assert base.explain({"p": math.inf, "q": 1}).counterfactual == {"q": 6}
    assert base.explain({"p": -math.inf, "q": 9}).counterfactual == {"p": 6}


def test_an_infinite_number_in_a_formula_is_explained():
    base = kb.parse("LET k = p * 2\nIF k > 5 AND q > 5 THEN y = a\nDEFAULT y = b")
    record = {"p": math.inf, "q": 1}
    assert base.decide(record | base.explain(record).counterfactual).value == "a"


@pytest.mark.parametrize("policy", POLICIES)
def test_a_consultation_asks_only_what_can_change_the_outcome(policy):
    for base, row, value, table in cases(policy, 10):
        known, facts = {}, base.engine.read(row)
        while isinstance(step := next_step(base.engine, "y", known), Question):
            outcomes = {}
            for other, result in table:
                if not known.keys() & changed(row, other):
                    rest = tuple(other[name] for name in INPUTS if name in other and name != step.name)
                    outcomes.setdefault(rest, set()).add(result)
            assert any(len(each) > 1 for each in outcomes.values()), (str(base), known, step.name)
            known[step.name] = facts[step.name]
        assert step.value == value
