"""Proves two rule files equivalent, or finds the regions where their decisions differ."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import reduce
from operator import or_
from typing import TYPE_CHECKING

from kb.analysis.changes import Change, Diff, Effect, Needs
from kb.analysis.circuit import NO, YES
from kb.analysis.comparison import Comparison, Contrast
from kb.analysis.regions import Box, box_condition, box_literals, widen
from kb.analysis.solver import Example
from kb.analysis.work import WORK_LIMIT, Work
from kb.language.printer import print_condition
from kb.model import TRUE, OptionError, RuleFile

if TYPE_CHECKING:
    import pandas as pd

MOST_REGIONS = 1_000  # of each kind, for one decision
MOST_BLENDS = 20  # a tree's blend changes route by route, so these regions are small and countless
_LISTING = 0.03  # the share of the work limit for listing the regions of one kind


def diff(
    old: RuleFile,
    new: RuleFile,
    *,
    data: pd.DataFrame | None = None,
    costs: Mapping[str, Mapping[str, float]] | None = None,
    work_limit: int = WORK_LIMIT,
) -> Diff:
    """Compares the decisions, and not confidences, over every row that `run` accepts.

    With `data` it also says which rows flip and, if they are labelled, what accuracy and `costs` come to.
    """
    if costs and data is None:
        raise OptionError("costs are counted on the rows of a table; give one with data (--data)")
    comparison = Comparison(old, new, Work(work_limit))
    listings = [_Listing(Contrast(comparison, *pair)) for pair in comparison.pairs]
    # Every decision gets its answer before any spends work on regions.
    for listing in [each for each in listings if each.differs()]:
        listing.list_regions()
    changes = [change for each in listings for change, _ in each.found]
    effects: dict[str, Effect] = {}
    if data is not None:
        from kb.analysis.flips import Tables

        tables = Tables(comparison, data)
        effects = {each.name: tables.effect(each.contrast, costs) for each in listings}
        changes = [
            replace(c, rows=tables.count(each.contrast, box)) for each in listings for c, box in each.found
        ]
    removed, added = comparison.unmatched(0), comparison.unmatched(1)
    undecided = {each.name: each.doubt for each in listings if each.doubt}
    differs = changes or added or removed or any(each.flips for each in effects.values())
    return Diff(
        False if differs else None if undecided else True,
        tuple(changes),
        tuple((each.name, needs) for each in listings for needs in each.unlisted),
        undecided,
        {each.name: each.scope for each in listings if each.scope},
        tuple(added),
        tuple(removed),
        effects,
    )


class _Listing:
    """The regions in which one decision changes."""

    def __init__(self, contrast: Contrast) -> None:
        self.contrast = contrast
        self.solver = contrast.solver
        self.name = contrast.names[1]
        self.found: list[tuple[Change, Box]] = []
        self.unlisted: list[Needs] = []
        self.doubt = ""
        self.scope = ""
        self._first: Example | None = None
        self._elsewhere = self.solver.circuit.fresh()  # that the input is in no region found so far

    def differs(self) -> bool:
        answer = self.contrast.find(share=0.3)
        self.doubt, self._first = answer.reason, answer.example
        return answer.possible is True

    def list_regions(self) -> None:
        contrast, solver = self.contrast, self.solver
        ordinary, filled = solver.circuit.all(contrast.ordinary()), solver.circuit.all(solver.filled())
        self._list(None, ordinary, NO)
        if len(self.found) > 3:
            hull = self._hull(ordinary)
            self.scope = self._spell(hull) or ""
            for at, (change, box) in enumerate(self.found if hull else ()):
                detail = self._spell({axis: mask for axis, mask in box.items() if mask != hull.get(axis)})
                self.found[at] = replace(change, detail=detail), box
        self._list("undeclared", filled, ordinary)
        self._list("blank", YES, filled)
        if not self.found and self._first:  # the work ran out in between
            blank = None in self._first.record.values()
            self._add(self._first, "blank" if blank else None)

    def _list(self, needs: Needs, among: int, plainer: int) -> None:
        """The regions among some inputs, leaving aside the plainer ones."""
        work = self.solver.work
        most = MOST_BLENDS if needs and self.solver.blends else MOST_REGIONS
        soft, hard = work.deadline(_LISTING / 2), work.deadline(_LISTING * (1 if needs else 4))
        for count in range(most + 1):
            answer = self.contrast.find(self._elsewhere, among, -plainer, share=_LISTING)
            if answer.possible is False:
                return
            if (
                answer.example is None
                or count == most
                or (count and work.spent >= (hard if count < 100 else soft))
            ):
                self.doubt = self.doubt if count else self.doubt or answer.reason
                self.unlisted.append(needs)
                return
            self._add(answer.example, needs, plainer if self.unlisted else NO)

    def _hull(self, among: int) -> Box:
        """A box around the regions so far, with the sides that are proved to hold every change."""
        solver, boxes, hull = self.solver, [box for _, box in self.found], {}
        for axis in self.contrast.axes:
            if all(axis in box for box in boxes):
                mask = reduce(or_, [box[axis] for box in boxes])
                beyond = [self.contrast.changed, among, -solver.circuit.all(axis.bounds(mask))]
                if solver.circuit.solve(beyond, solver.work.deadline(_LISTING / 10)) is False:
                    hull[axis] = mask
        return {axis: mask for axis, mask in hull.items() if axis.possible & axis.cells.present & ~mask}

    def _spell(self, box: Box) -> str | None:
        region = box_condition(box)
        return (
            None
            if region == TRUE
            else print_condition(region, {axis.name: axis.cells.domain for axis in box})
        )

    def _add(self, example: Example, needs: Needs, unlisted: int = NO) -> None:
        contrast, solver = self.contrast, self.solver
        solver.learn(example)
        point = {axis: 1 << axis.cells.cell(contrast.value_on(axis, example)) for axis in contrast.axes}
        box = widen(solver, point, [-contrast.like(example)], solver.work.deadline(_LISTING), apart=True)
        box = point if box is None else box
        solver.circuit.require([-self._elsewhere, *(-each for each in box_literals(box))])
        if unlisted != NO and solver.circuit.solve([unlisted, *box_literals(box)], solver.work.deadline()):
            return  # it belongs to an earlier list, which was cut short
        old, new = (trace.outcomes[name] for trace, name in zip(example.traces, contrast.names, strict=True))
        needed = {name for engine in solver.engines for name in engine.plan().inputs}
        change = Change(
            self.name,
            old.value,
            new.value,
            self._spell(box),
            {name: value for name, value in example.record.items() if name in needed},
            needs,
            old.rules,
            new.rules,
        )
        self.found.append((change, box))
