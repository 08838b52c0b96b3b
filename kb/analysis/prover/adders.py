"""Exact sums of weights, as binary adders."""

import math
from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from fractions import Fraction
from itertools import zip_longest

from kb.analysis.prover.circuit import NO, YES, Circuit, Literal
from kb.analysis.prover.variables import Threshold
from kb.engine.bitsets import bits_of

Binary = list[Literal]  # a whole number, lowest bit first


def total(circuit: Circuit, weighted: Iterable[tuple[Literal, int]]) -> Binary:
    """The sum of the weights whose literals hold. No weight may be negative."""
    columns: defaultdict[int, deque[Literal]] = defaultdict(deque)  # what is to be added at each bit
    for literal, weight in sorted(weighted):  # so that the order of the rules does not change the gates
        if literal != NO:
            for bit in bits_of(weight):
                columns[bit].append(literal)
    result: Binary = []
    while (bit := len(result)) <= max(columns, default=-1):
        column = columns[bit]
        while len(column) > 1:  # a full adder turns three bits into one, and a carry
            first, second = column.popleft(), column.popleft()
            third = column.popleft() if column else NO
            odd = circuit.differ(first, second)
            column.append(circuit.differ(odd, third))
            columns[bit + 1].append(circuit.choose(odd, third, first))
        result.append(column[0] if column else NO)
    return result


def plus(circuit: Circuit, number: Binary, amount: int) -> Binary:
    return total(circuit, [(YES, amount), *((literal, 1 << bit) for bit, literal in enumerate(number))])


def at_least(circuit: Circuit, first: Binary, second: Binary) -> Literal:
    """That first >= second. The highest bit in which they differ decides."""
    holds = YES
    for first_bit, second_bit in zip_longest(first, second, fillvalue=NO):
        holds = circuit.choose(circuit.differ(first_bit, second_bit), first_bit, holds)
    return holds


def reaches(circuit: Circuit, weighted: Sequence[tuple[Literal, Fraction]], threshold: Threshold) -> Literal:
    """That the weights whose literals hold add up to a threshold."""
    # A penalty is paid in advance, and paid back when its literal does not hold.
    lacking = threshold.value - sum(weight for literal, weight in weighted if literal == YES or weight < 0)
    gains = [(each if weight > 0 else -each, abs(weight)) for each, weight in weighted if each != YES]
    sizes = [weight for _, weight in gains] or [Fraction(1)]
    unit = Fraction(math.gcd(*(s.numerator for s in sizes)), math.lcm(*(s.denominator for s in sizes)))
    needed = lacking // unit + 1 if threshold.strict else -(-lacking // unit)
    if needed <= 0:
        return YES
    units = total(circuit, [(literal, weight // unit) for literal, weight in gains])
    return at_least(circuit, units, total(circuit, [(YES, needed)]))
