"""The prover's arithmetic against the plain interpreter, for every function, on numbers that round."""

import pytest

import kb
from kb.analysis.prover.relations import CALENDAR_SLACK, CALENDAR_SLOPE
from kb.analysis.prover.solver import Solver
from kb.analysis.prover.steps import calendar_at
from kb.analysis.prover.variables import exact
from tests.reference.generate import FUNCTIONS, decimal_records, random_formula_text
from tests.reference.interpreter import Interpreter

every_function = pytest.mark.parametrize("function", FUNCTIONS)


def cases(function):
    """A rule base, a record, and what its formula comes to."""
    for seed in range(5):
        base = kb.parse(random_formula_text(seed, function))
        for record in decimal_records(seed, 4):
            yield base, record, Interpreter(base.file, record).value("k")


@every_function
def test_a_formula_has_the_interpreters_value_and_no_other(function):
    for base, record, value in cases(function):
        solver = Solver(base.engine)
        fact = base.engine.trace(base.engine.read(record)).facts["k"]
        assert (fact if fact is None else exact(fact)) == value
        has_value = solver.encoding.equals("k", fact)
        fixed = [solver.encoding.equals(name, given) for name, given in record.items()]
        assert solver.find(*fixed, has_value).example.trace.facts["k"] == fact, (base.text, record)
        assert solver.possible(*fixed, -has_value).possible is False, (base.text, record)


def test_the_calendar_keeps_close_to_its_line():
    for day in range(146_097):  # after 400 years it repeats
        off = (calendar_at(day).numerator - calendar_at(0).numerator) - float(CALENDAR_SLOPE) * day
        assert abs(off) < CALENDAR_SLACK


@pytest.mark.parametrize(
    ("formula", "record"),
    [
        ("a + b - b - a", {"a": 0.1, "b": 0.2}),
        ("a * b / b - a", {"a": 0.1, "b": 3}),
        ("a / b * b - a", {"a": 0.7, "b": 0.3}),
    ],
)
def test_what_holds_on_paper_is_proved(formula, record):
    inputs = "INPUT a: NUMBER FROM 0.1 TO 9\nINPUT b: NUMBER FROM 0.1 TO 9\n"
    base = kb.parse(f"{inputs}LET d = {formula}\nIF d = 0 THEN y = zero\nDEFAULT y = off\nEXPECT y = zero\n")
    assert base.decide(record).value == "zero"
    assert base.check().proved == 1
