"""That two variables differ, or stand in an order. They may belong to two files, or to two records."""

from collections.abc import Callable, Sequence
from fractions import Fraction

from kb.analysis.prover.circuit import NO, YES, Circuit, Literal
from kb.analysis.prover.pool import Pool
from kb.analysis.prover.steps import Choice, Curve
from kb.analysis.prover.variables import Category, Listing, Number, Variable, exact, same_items
from kb.engine.outcome import Listed
from kb.model import Value, is_number
from kb.model.spelling import spell_label


def differ(pool: Pool, first: Variable, second: Variable) -> Literal:
    """That two decisions or LETs differ. Missing is a value, and the class `3` is the number 3."""
    circuit = pool.circuit
    if first is second:
        return NO
    if isinstance(first, Listing) and isinstance(second, Listing):
        same = _same_list(circuit, first, second)
    elif isinstance(first, Listing) or isinstance(second, Listing):
        same = NO
    elif isinstance(first, Number) and isinstance(second, Number):
        same = NO if _both_constants(pool, first, second) else pool.arithmetic.order(first, second).equal
        same = circuit.any([same, *_same_constants(pool, first, second)])
    else:
        named, other = (first, second) if isinstance(first, Category) else (second, first)
        assert isinstance(named, Category)
        assert named.closed
        same = circuit.any(
            [circuit.all([each, other.equals(value)]) for value, each in named.literals.items()]
        )
    different = -circuit.any([same, circuit.all([first.missing, second.missing])])
    return _watched(pool, different, first, second, facts_differ)


def facts_differ(first: Value | None, second: Value | None) -> bool:
    """What `differ` means, for the facts of two traces."""
    if first is None or second is None:
        return first is not second
    if isinstance(first, Listed) or isinstance(second, Listed):
        return getattr(first, "items", None) != getattr(second, "items", None)
    if is_number(first) and is_number(second):
        return first != second or exact(first) != exact(second)
    return spell_label(first) != spell_label(second)


def less(pool: Pool, first: Variable, second: Variable, order: Sequence[str] = ()) -> Literal:
    """That both have values, and the first is the lower. Categories need their `order`."""
    circuit = pool.circuit
    if first is second:
        return NO
    if isinstance(first, Category) or isinstance(second, Category):
        none_before = circuit.none_before([first.equals(value) for value in order])
        pairs = zip(order, none_before, strict=False)
        return circuit.any([circuit.all([second.equals(value), -none]) for value, none in pairs])
    lower = pool.arithmetic.order(first, second).less
    one, other = pool.arithmetic.steps.get(first), pool.arithmetic.steps.get(second)
    if isinstance(one, Curve) and isinstance(other, Curve) and one.shape == other.shape:
        circuit.imply([-lower, pool.arithmetic.order(one.argument, other.argument).less])
    return _watched(
        pool, lower, first, second, lambda a, b: is_number(a) and is_number(b) and exact(a) < exact(b)
    )


def link(pool: Pool, first: Number, second: Number) -> None:
    """Tells the SAT solver that of two numbers on either side of a bound, the one above is the greater."""
    order, theirs = pool.arithmetic.order(first, second), second.bounds
    for cut, bound in first.bounds.items():
        if cut in theirs and first.threshold(cut) == second.threshold(cut):
            pool.circuit.imply([-bound, theirs[cut], second.missing, order.greater])
            pool.circuit.imply([bound, -theirs[cut], first.missing, order.less])


def _watched(
    pool: Pool, literal: Literal, first: Variable, second: Variable, meaning: Callable[..., bool]
) -> Literal:
    pool.comparisons[literal, first, second] = meaning
    return literal


def _constants(pool: Pool, number: Number) -> dict[Fraction, list[Literal]] | None:
    """The cases of a number that is one of some constants."""
    step, cases = pool.arithmetic.steps.get(number), dict[Fraction, list[Literal]]()
    if not isinstance(step, Choice):
        return None
    for literal, value in step.cases:
        if not isinstance(value, Fraction):
            return None
        cases.setdefault(value, []).append(literal)
    return cases


def _both_constants(pool: Pool, first: Number, second: Number) -> bool:
    return _constants(pool, first) is not None and _constants(pool, second) is not None


def _same_constants(pool: Pool, first: Number, second: Number) -> list[Literal]:
    """The ways in which two numbers are the same constant, which gates alone can tell."""
    circuit, ours, theirs = pool.circuit, _constants(pool, first) or {}, _constants(pool, second) or {}
    return [
        circuit.all([-first.missing, -second.missing, circuit.any(ours[value]), circuit.any(theirs[value])])
        for value in ours
        if value in theirs
    ]


def _same_list(circuit: Circuit, first: Listing, second: Listing) -> Literal:
    same = same_items(circuit, first.items, second.items)
    if first.opaque or second.opaque:  # equal items are enough, but the lists may be equal without them
        alike = [item[1] for item in first.items] == [item[1] for item in second.items]
        pairs = zip(first.items, second.items, strict=False)
        same = circuit.all([-circuit.differ(a, b) for (a, _), (b, _) in pairs]) if alike else NO
        same = YES if same == YES else circuit.any([same, circuit.fresh()])
    return circuit.all([-first.missing, -second.missing, same])
