"""`12%` is 0.12. Rules that compare such a value with 40 were written for another scale, and must not run."""

from kb.model import RuleFile, constants, is_number, tests
from kb.model.definition import expressions_in
from kb.model.expression import numbers_in
from kb.model.number import Written

PERCENTAGES = "percentages"  # in `DataFrame.attrs`: the columns whose cells had percent signs


def plain_threshold(file: RuleFile, name: str) -> float | None:
    """A constant above 1, written without a percent sign, with which the rules compare an input."""
    values = (
        value
        for condition in file.conditions
        for test in tests(condition)
        if test.name == name
        for value in constants(test)
    )
    return next(
        (each for each in values if is_number(each) and each > 1 and not _in_percent(each, file)), None
    )


def _in_percent(number: float, file: RuleFile) -> bool:
    if not isinstance(number, Written):
        return False
    formulas = (each for name in number.names for each in expressions_in(file.lets[name].definition))
    return "%" in number.text or any(_in_percent(n, file) for each in formulas for n in numbers_in(each))
