"""Sets of one name's cells: those that can occur, and the condition that picks some of them out."""

from collections.abc import Iterator
from dataclasses import replace

from kb.analysis.values import inhabited
from kb.engine.cells import Cells, bits_of
from kb.engine.record import Engine
from kb.model import (
    Arithmetic,
    Compare,
    Condition,
    Expression,
    Let,
    Missing,
    Policy,
    RuleFile,
    all_of,
    any_of,
    one_of,
)


def reachable_cells(engine: Engine, name: str) -> int:
    """The cells of a name's declared domain, without a blank that a LET or a decision cannot come to."""
    cells = engine.space.cells[name]
    return inhabited(cells, replace(cells.domain, optional=_may_be_blank(engine.file, name)))


def _may_be_blank(file: RuleFile, name: str) -> bool:
    if name in file.decisions:
        decision = file.decisions[name]
        if decision.policy in (Policy.UNIQUE, Policy.TREE):
            return True
        tested = file.uses[name] if decision.overrides else ()
        undecided = decision.default is None and decision.policy is not Policy.POINTS
        return undecided or any(each in file.derived or file.domains[each].optional for each in tested)
    derived = file.derived.get(name)
    if isinstance(derived, Let):
        return _divides(derived.expression) or any(file.domains[each].optional for each in file.uses[name])
    return file.domains[name].optional


def _divides(expression: Expression) -> bool:
    if not isinstance(expression, Arithmetic):
        return False
    by_constant = isinstance(expression.right, float) and expression.right != 0
    return (
        (expression.op == "/" and not by_constant) or _divides(expression.left) or _divides(expression.right)
    )


def spans(mask: int) -> Iterator[tuple[int, int]]:
    """The first and last cell of each unbroken run."""
    edges = bits_of(mask ^ mask << 1)
    return ((first, after - 1) for first, after in zip(edges, edges, strict=True))


def condition_for(name: str, cells: Cells, mask: int, within: int) -> Condition:
    """A short condition that tells the cells of `mask` from the other cells of `within`."""
    inside, outside = mask & cells.present, within & cells.present & ~mask
    if not inside or not outside:
        return Missing(name, negated=bool(inside))
    if cells.domain.numeric:
        parts = _ranges(name, cells, inside, outside)
    else:
        negated = bool(inside >> cells.other) or (
            not outside >> cells.other and inside.bit_count() > outside.bit_count() + 1
        )
        parts = [
            one_of(name, [cells.values[each] for each in bits_of(outside if negated else inside)], negated)
        ]
    return any_of([*parts, Missing(name)] if mask >> cells.missing else parts)


def _ranges(name: str, cells: Cells, inside: int, outside: int) -> list[Condition]:
    def point(cell: int) -> float | None:
        bounds = [cells.bounds[cut] for cut in cells.cuts[max(0, cell - 1) : cell + 1]]
        return bounds[0][1] if len(bounds) == 2 and bounds[0][1] == bounds[1][1] else None

    for side, negated in ((inside, False), (outside, True)):
        points = [point(cell) for cell in bits_of(side)] if side.bit_count() <= 20 else [None]
        if None not in points:
            return [one_of(name, [each for each in points if each is not None], negated)]
    ranges = []
    for start, end in spans(cells.present & ~outside):
        if held := inside & (2 << end) - (1 << start):
            bounds = []
            if start:
                op, value = cells.bounds[cells.cuts[(held & -held).bit_length() - 2]]
                bounds.append(Compare(name, ">" if op == ">" else ">=", value))
            if end < len(cells.cuts):
                op, value = cells.bounds[cells.cuts[held.bit_length() - 1]]
                bounds.append(Compare(name, "<=" if op == ">" else "<", value))
            ranges.append(all_of(bounds))
    return ranges
