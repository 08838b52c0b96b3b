"""The errors for what another format cannot keep exactly."""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import assert_never

from kb.model import (
    Compare,
    Computed,
    Condition,
    Decision,
    Derived,
    Holds,
    Input,
    KbError,
    Kind,
    Let,
    NamedModel,
    Output,
    Rule,
    RuleFile,
    constants,
    is_number,
    tests,
    written_rules,
)
from kb.model.definition import expressions_in
from kb.model.expression import numbers_in
from kb.model.number import LONG, fits_float
from kb.model.spelling import spell_number


def refusal(statement: Input | Derived | Rule | Output, reason: str) -> KbError:
    """An error that names the statement and its line, with the file if USE brought it in."""
    line = f"{statement.source.place}: " if statement.source.line else ""
    return KbError(f"{line}cannot export {_described(statement)}: {reason}")


def not_written(statement: Input | Derived | Rule, construct: str, target: str) -> KbError:
    return refusal(statement, f"the {target} export cannot keep {construct}; the SQL export can")


def _described(statement: Input | Derived | Rule | Output) -> str:
    match statement:
        case Rule():
            return "this rule" if statement.name is None else f"rule {statement.name!r}"
        case Input():
            return f"INPUT {statement.name!r}"
        case Let():
            return f"`{statement.name}`" if statement.hidden else f"LET {statement.name!r}"
        case Output():
            return "OUTPUT"
        case NamedModel():
            return f"MODEL {statement.name!r}"
        case Decision():
            return f"DECIDE {statement.name!r}"
        case _:
            assert_never(statement)


def refuse_beyond_pmml(file: RuleFile) -> None:
    needed = file.needs(*file.outputs)
    declared: list[Input | Decision] = [*file.inputs.values(), *file.decisions.values()]
    for each in declared:
        if each.name in needed and each.domain.kind in (Kind.DATETIME, Kind.TIME):
            raise not_written(each, f"a {each.domain.kind}", "PMML")
    for decision in (each for each in file.decisions.values() if each.name in needed):
        if decision.traits.collects:
            raise not_written(decision, f"BY {decision.policy}", "PMML")
        for rule in written_rules(decision.body):
            if isinstance(rule.conclusion, Computed):
                raise not_written(rule, "a formula after THEN", "PMML")
    for let in (file.lets[name] for name in file.outputs if name in file.lets):
        if let.domain.numeric and not let.domain.quantity:
            raise not_written(let, "a date as an output", "PMML")


def exported_steps(file: RuleFile, target: str) -> list[Let | Decision]:
    """What the outputs of a PMML or DMN export need, in working order."""
    if file.models:
        reason = f"a scoring model does not run in {target}; `kb learn --mimic` turns one into rules"
        raise refusal(next(iter(file.models.values())), reason)
    for let in (file.lets[name] for name in file.outputs if name in file.blank_tolerant):
        # These formats withhold a decision more often than the file does, and it would fill that blank in.
        if any(name in file.decisions and name in file.blank_sources for name in file.needs(let.name)):
            raise not_written(let, "an output that has a value where a decision is withheld", target)
    needed = file.needs(*file.outputs)
    return [step for step in file.order if step.name in needed and not isinstance(step, NamedModel)]


def refuse_long_numbers(steps: Iterable[Derived], target: str, exact_below: Mapping[str, int]) -> None:
    """For a target that works in floats, but compares some names exactly with whole numbers up to a size."""
    for step in steps:
        for number in _inexact_numbers(step, exact_below):
            reason = f"{target} would take other numbers for {spell_number(number)}"
            raise refusal(step, f"{reason}; if it is a code, declare its input as TEXT")


def _inexact_numbers(step: Derived, exact_below: Mapping[str, int]) -> Iterator[float]:
    match step:
        case Let():
            numbers = (number for each in expressions_in(step.definition) for number in numbers_in(each))
            yield from (number for number in numbers if not fits_float(number))
            if isinstance(step.definition, Holds):
                yield from _inexact_constants([step.definition.condition], exact_below)
        case Decision():
            conclusions = (rule.conclusion for rule in written_rules(step.body))
            yield from (value for value in conclusions if is_number(value) and not fits_float(value))
            yield from _inexact_constants(step.conditions, exact_below)
        case NamedModel():
            return
        case _:
            assert_never(step)


def _inexact_constants(conditions: Iterable[Condition], exact_below: Mapping[str, int]) -> Iterator[float]:
    for test in (test for condition in conditions for test in tests(condition)):
        for number in filter(is_number, constants(test)):
            if abs(number) >= exact_below.get(test.name, LONG):
                # A round number such as 1e300 is a quantity. Where every digit is given, every digit counts.
                is_quantity = (isinstance(test, Compare) and test.is_bound) or "e" in spell_number(number)
                if not (is_quantity and fits_float(number)):
                    yield number


def in_file(name: object, error: KbError) -> KbError:
    """The same error, placed as FILE:LINE. A refusal may name a file that this one uses."""
    placed = re.fullmatch(r"(?:line|(.+?) line(?= \d+: cannot export)) (\d+.*)", str(error), re.DOTALL)
    if placed is None:
        return KbError(f"{name}: {error}")
    used, rest = placed.groups()
    return KbError(f"{Path(str(name)).parent / used if used else name}:{rest}")
