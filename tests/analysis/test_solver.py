import pytest

import kb
from kb.analysis.prover.budget import Work
from kb.analysis.prover.solver import Solver
from kb.analysis.regions.examples import round_value
from kb.model import Domain, Kind
from kb.model.number import LARGEST, above, below
from tests.reference.generate import CLASSES, POLICIES, random_text, records
from tests.reference.interpreter import Interpreter, decide


@pytest.mark.parametrize("declared", [True, False])
@pytest.mark.parametrize("policy", POLICIES)
def test_the_circuit_decides_every_record_as_the_interpreter_does(policy, declared):
    for seed in range(20):
        base = kb.parse(random_text(seed, policy, inputs=2, chain=seed % 3 == 0, awkward=seed >= 12))
        solver = Solver(base.engine, declared=declared)
        verdict = solver.encoding.verdict("y")
        for record in records(base.file, outside=not declared):
            facts = base.engine.read(record)
            fixed = [solver.encoding.equals(name, value) for name, value in facts.items()]
            value = decide(base.file, record)[0]
            assert solver.possible(*fixed, -verdict.value(value)).possible is False, (seed, record)


@pytest.mark.parametrize("policy", POLICIES)
def test_examples_exist_exactly_for_the_outcomes_that_occur(policy):
    for seed in range(25):
        base = kb.parse(random_text(seed, policy, chain=seed % 2 == 0))
        solver = Solver(base.engine)
        seen = {decide(base.file, record)[0] for record in records(base.file)}
        for value in [*CLASSES, None]:
            answer = solver.find(solver.encoding.verdict("y").value(value))
            assert answer.possible is (value in seen), (seed, value)
            if answer.possible:
                assert Interpreter(base.file, answer.example.record).value("y") == value
                assert not base.engine.notes(answer.example.trace.facts, base.file.inputs)


def ask(lets, condition, kind="NUMBER"):
    inputs = "".join(f"INPUT {name}: {kind}\n" for name in "abc")
    base = kb.parse(f"{inputs}{lets}\nIF {condition} THEN y = yes\n")
    solver = Solver(base.engine)
    answer = solver.find(solver.encoding.verdict("y").value("yes"))
    assert not answer.possible or decide(base.file, answer.example.record)[0] == "yes"
    return answer


@pytest.mark.parametrize(
    ("lets", "condition", "possible"),
    [
        ("LET d = a - b", "d > 0 AND a <= 5 AND b >= 5", False),
        ("LET d = a - b\nLET e = b - a", "d >= 5 AND e > -5", False),
        ("LET d = a - b\nLET e = b - c\nLET f = c - a", "d > 0 AND e > 0 AND f > 0", False),
        ("LET d = a - b\nLET e = a + b", "d = 3 AND e = 8", True),
        ("LET t = a + b + c", "t > 30 AND a <= 10 AND b <= 10 AND c <= 10", False),
        ("LET r = a / b", "r > 0.4 AND 0 <= a <= 400 AND b >= 1000", False),
        ("LET r = a / b", "0.4 < r < 0.41 AND b >= 30000 AND a > 100", True),
        ("LET r = a / b", "r IS MISSING", True),
        ("LET r = a / b", "r <= 0 AND a > 0 AND b > 0", False),
        ("LET r = a / b\nLET d = a - b", "r > 1 AND d < 0 AND b > 0", False),
        ("LET k = a * 2 - 1", "1 < k <= 3 AND 1 <= a < 2", True),
        ("LET s = a * a", "s < 0", False),
        ("LET m = a / (b * b)", "25 <= m < 30 AND 1.5 <= b <= 2 AND a > 80", True),
        ("LET d = a - b", "a = 0.3 AND b = 0.1 AND d < 0.2", False),
    ],
)
def test_arithmetic_is_settled(lets, condition, possible):
    answer = ask(lets, condition)
    assert answer.possible is possible
    assert not possible or all(len(str(value)) <= 6 for value in answer.example.record.values())


def test_whole_numbers_stay_whole():
    assert ask("LET d = a + a", "d = 3", "INTEGER").possible is False
    assert ask("LET d = a + a", "d = 3").example.record["a"] == 1.5


def test_a_spent_work_limit_gives_undecided_with_the_reason():
    solver = Solver(kb.parse("IF x > 1 THEN y = a").engine, work=Work(0))
    answer = solver.find(solver.encoding.verdict("y").value("a"))
    assert answer.possible is None
    assert "work limit" in answer.reason


@pytest.mark.parametrize(
    ("span", "near", "value"),
    [
        ((above(75), LARGEST), None, 80),
        ((-LARGEST, below(10)), None, 0),
        ((above(3), below(4)), None, 3.1),
        ((above(0), 0.05), None, 0.01),
        ((10, 10), None, 10),
        ((above(75), LARGEST), 3.0, 76),
        ((-LARGEST, below(2.45)), 7.0, 2.44),
        ((1.0000000000000002, 1.0000000000000002), None, 1.0000000000000002),
    ],
)
def test_round_values(span, near, value):
    assert round_value(tuple(map(float, span)), Domain(Kind.NUMBER), near) == value
