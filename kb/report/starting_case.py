"""The case that a report's form starts with. It comes from the rule file alone, never from a table."""

from collections import defaultdict
from datetime import date
from statistics import median_low
from typing import assert_never

from kb.engine.record import Engine, Facts
from kb.model import Domain, Kind, RuleFile, Value, constants, is_number, tests
from kb.model.number import LARGEST
from kb.model.spelling import DAY, day_number

_MOST_TRIALS = 300
_MOST_CHOICES = 6  # for one input
_ANY_DAY = day_number(date(2026, 1, 15))
_NOON = DAY / 2


def starting_case(engine: Engine) -> Facts:
    """Middling values, changed one at a time while that makes the case more ordinary."""
    choices = _choices(engine.file, engine.plan().inputs)
    case: Facts = {name: values[0] for name, values in choices.items()}
    oddness = _oddness(engine, case)
    changes = [(name, value) for name, values in choices.items() for value in values[1:_MOST_CHOICES]]
    for name, value in (changes * 2)[:_MOST_TRIALS]:
        changed = {**case, name: value}
        if (found := _oddness(engine, changed)) < oddness:
            case, oddness = changed, found
    return case


def _oddness(engine: Engine, case: Facts) -> tuple[int, int]:
    """The decisions left unmade, and the rules that single the case out, as votes and points do not."""
    outcomes = engine.trace(dict(case), engine.plan()).outcomes
    unmade = singling = 0
    for name, decision in engine.file.decisions.items():
        unmade += outcomes[name].value is None
        if not decision.traits.voting:
            singling += sum(title != "DEFAULT" for title in outcomes[name].rules)
    return unmade, singling


def _choices(file: RuleFile, names: tuple[str, ...]) -> dict[str, list[Value | None]]:
    """For each input, values of its declared type, the likeliest first."""
    domains, tested = {name: file.domains[name] for name in names}, _tested_numbers(file)
    # An amount that only formulas read is probably of the size of another with the same bounds.
    alike = {domain: tested[name] for name, domain in domains.items() if tested[name] and _bounded(domain)}
    dated = [name for name in names if domains[name].kind is Kind.DATE]
    days = [day for name in dated for day in _numbers(domains[name], tested[name])[:1]] or [_ANY_DAY]
    # A date about which the file says nothing comes just before the last of the others, or amid them.
    free_days = [max(days) - 1, (min(days) + max(days)) // 2, max(days) + 1]
    return {
        name: _values(domain, tested[name] or alike.get(domain, []), free_days)
        for name, domain in domains.items()
    }


def _tested_numbers(file: RuleFile) -> dict[str, list[float]]:
    """An EXPECT shows the size of an amount, but its dates are edge cases."""
    expected = (test for each in file.expectations for test in tests(each.when))
    used = [test for condition in file.conditions for test in tests(condition)]
    used += [test for test in expected if test.name in file.inputs and file.domains[test.name].quantity]
    found = defaultdict[str, list[float]](list)
    for test in used:
        found[test.name] += filter(is_number, constants(test))
    return found


def _values(domain: Domain, tested: list[float], free_days: list[float]) -> list[Value | None]:
    match domain.kind:
        case Kind.SET:
            return ["false", "true"] if domain.boolean else [*domain.values] or [None]
        case Kind.TEXT:
            return [*sorted(domain.words)[: _MOST_CHOICES - 1], "example"]
        case Kind.NUMBER | Kind.INTEGER:
            guesses = [100.0, 10.0, 1.0]
        case Kind.DATE:
            guesses = free_days
        case Kind.DATETIME:
            guesses = [day * DAY + _NOON for day in free_days]
        case Kind.TIME:
            guesses, tested = [_NOON], []  # its thresholds tend to mark off the night
        case _:
            assert_never(domain.kind)
    guessed = [min(max(each, domain.low), domain.high) for each in guesses]
    return [*(_numbers(domain, tested) or guessed), *([None] if domain.optional and not tested else [])]


def _numbers(domain: Domain, tested: list[float]) -> list[float]:
    """Values at the thresholds and beyond them, and then the middle of the range."""
    numbers = [median_low(tested), max(tested), min(tested) // 1 - 1, max(tested) // 1 + 1] if tested else []
    if _bounded(domain):
        numbers.append(float(f"{domain.low / 2 + domain.high / 2:.12g}"))
    numbers = [each // 1 if domain.whole else each for each in numbers]
    return [each for each in numbers if domain.low <= each <= domain.high]


def _bounded(domain: Domain) -> bool:
    return domain.low > -LARGEST and domain.high < LARGEST
