"""`12%` is 0.12. Rules that compare such a value with 40 were written for another scale, and must not run."""

from kb.model import Call, Definition, Function, Let, RuleFile, constants, is_number, tests
from kb.model.definition import expressions_in
from kb.model.expression import numbers_in
from kb.model.number import Written

PERCENTAGES = "percentages"  # in `DataFrame.attrs`: the columns whose cells had percent signs
_SAME_SCALE = (Function.MIN, Function.MAX, Function.COALESCE, Function.ABS, Function.ROUND)


def plain_threshold(file: RuleFile, name: str) -> float | None:
    """A constant beyond 1, written without a percent sign, with which the rules compare an input."""
    alike = {name}  # it, and the LETs that pass it on
    for let in (step for step in file.order if isinstance(step, Let)):
        if _passes_on(let.definition, alike):
            alike.add(let.name)
    used = (test for condition in file.conditions for test in tests(condition) if test.name in alike)
    numbers = (value for test in used for value in constants(test) if is_number(value))
    return next((each for each in numbers if abs(each) > 1 and not _in_percent(each, file)), None)


def _passes_on(definition: Definition, names: set[str]) -> bool:
    if isinstance(definition, Call) and definition.function in _SAME_SCALE:
        return any(_passes_on(argument, names) for argument in definition.arguments)
    return isinstance(definition, str) and definition in names


def _in_percent(number: float, file: RuleFile) -> bool:
    """Whether it has a percent sign, or a constant that it names has."""
    waiting, seen = [number], set[str]()
    while waiting:
        if isinstance(each := waiting.pop(), Written):
            if "%" in each.text:
                return True
            formulas = [
                f for name in set(each.names) - seen for f in expressions_in(file.lets[name].definition)
            ]
            waiting += [constant for formula in formulas for constant in numbers_in(formula)]
            seen.update(each.names)
    return False
