"""The two sides of a test, and the values that lie nearest to its edge."""

import math
from collections.abc import Callable, Iterator, Mapping
from decimal import Decimal
from types import MappingProxyType
from typing import NamedTuple

from kb.analysis.prover.circuit import Literal
from kb.analysis.prover.encoding import Encoding
from kb.analysis.prover.solver import Example
from kb.analysis.prover.variables import Number
from kb.engine.lets import worker_for
from kb.language.printer import print_condition
from kb.model import Compare, Comparison, Member, Not, Test, Value, is_number
from kb.model.condition import negate
from kb.model.expression import numbers_in
from kb.model.number import above, below, nearest_number
from kb.model.spelling import spell_number

_MOST_MEMBERS = 10  # of a list, that get a case each


class Side(NamedTuple):
    words: str
    holds: Literal
    closer: tuple[Literal, ...] = ()  # each brings a value nearer to the edge than the one before
    near: Mapping[str, Value] = MappingProxyType({})
    factor: float = 1.0  # a constant of the test: a formula is likelier to hit its edge on multiples of it
    accept: Callable[[Example], bool] | None = None


def sides_of(test: Test, encoding: Encoding) -> Iterator[Side]:
    file = encoding.file

    def plain(condition: Test | Not) -> Side:
        return Side(print_condition(condition, file.domains), encoding.true(condition))

    opposite = negate(test)
    assert isinstance(opposite, Test | Not)
    if isinstance(test, Compare) and test.is_bound and is_number(test.value):
        assert isinstance(opposite, Compare)
        yield from (_at_edge(bound, plain(bound), encoding) for bound in (test, opposite))
    elif isinstance(test, Compare) and test.is_bound:
        values = file.domains[test.name].values
        edge = values.index(str(test.value)) + (test.op in ("<=", ">"))
        yield from (plain(Compare(test.name, "=", value)) for value in values[max(edge - 1, 0) : edge + 1])
    elif isinstance(test, Member):
        yield from (plain(Compare(test.name, "=", value)) for value in test.values[:_MOST_MEMBERS])
        yield plain(Member(test.name, test.values, negated=True))
    else:
        let = file.lets.get(test.name)
        if let is not None and isinstance(let.definition, Comparison):
            yield _level(let.definition, plain(test).words, encoding)
        yield from (plain(test), plain(opposite))


def _level(comparison: Comparison, words: str, encoding: Encoding) -> Side:
    """Where two formulas are equal, which tells `<` from `<=`."""
    engine, arithmetic, formulas = (
        encoding.engine,
        encoding.pool.arithmetic,
        (comparison.left, comparison.right),
    )
    left, right = (arithmetic.variable(each, encoding.variable) for each in formulas)
    are_equal = worker_for(Comparison(comparison.left, "=", comparison.right), engine.space, engine.judges)
    return Side(
        f"{words}, with both sides equal",
        arithmetic.order(left, right).equal,
        factor=math.prod(number for each in formulas for number in numbers_in(each) if number),
        accept=lambda example: are_equal(example.trace) == "true",
    )


def _at_edge(bound: Compare, side: Side, encoding: Encoding) -> Side:
    """The threshold itself if the bound takes it in, and else a value just past it."""
    variable, threshold = encoding.variable(bound.name), bound.value
    assert isinstance(variable, Number) and is_number(threshold)
    written, sign = Decimal(spell_number(threshold)), 1 if bound.is_lower_bound else -1
    fine = Decimal(1).scaleb(min(-2, int(written.as_tuple().exponent) - 1))
    # A LET may have whole values only, though its domain does not say so.
    steps = [Decimal(1)] if variable.whole else [Decimal(1), fine]
    limits = [nearest_number(written + sign * step) for step in steps]
    if limits[-1] == threshold:  # the step is too fine for a float
        limits[-1] = above(threshold) if sign > 0 else below(threshold)
    if bound.op in ("<=", ">="):
        limits.append(threshold + 0)
    closer = tuple(map(variable.at_most if sign > 0 else variable.at_least, limits))
    if bound.name in encoding.file.inputs:
        return side._replace(closer=closer, near={bound.name: limits[-1]})
    return side._replace(closer=closer, factor=threshold or 1.0)
