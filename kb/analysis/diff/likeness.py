"""What the rules' own tests say of a region: the cells that are alike, and those that no edit reaches.

This only saves questions when the region is widened. Whatever it takes in is proved.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, reduce
from operator import or_

from kb.analysis.diff.axes import Axes
from kb.analysis.diff.lemmas import unshared
from kb.analysis.prover.generalise import Axis, Region
from kb.analysis.prover.solver import Solver
from kb.analysis.regions.examples import new_category
from kb.engine.bitsets import Bitset, Mask, bits_of, bitset, run_edges
from kb.engine.cells import Cells
from kb.engine.index import Index
from kb.engine.record import Engine
from kb.model import Decision, Rule, Value
from kb.model.number import LARGEST


class Likeness:
    """For axes that are inputs, and that both files read in one way. See `applies`."""

    def __init__(self, solver: Solver, axes: Axes, decisions: tuple[str, str]) -> None:
        # For each cell, the rules of both files that accept it. Each alternative of an OR counts as a rule.
        self._accepting: dict[Axis, list[Bitset]] = {
            axis: [0] * (axis.cells.missing + 1) for axis in axes.origins
        }
        versions = [_decisions(engine, goal) for engine, goal in zip(solver.engines, decisions, strict=True)]
        rules = [
            [rule for each in version for rule in (*each.overrides, *each.rules)] for version in versions
        ]
        edited: Bitset = 0
        for engine, own, indices in zip(solver.engines, rules, unshared(*rules), strict=True):
            edited = edited << self._add_rules(engine, own) | bitset(indices)
        old, new = ([_frame(each) for each in version] for version in versions)
        self.around_edits = self._around(edited) if edited and old == new else {}
        self._touching = cache(self._touching_uncached)

    @staticmethod
    def applies(solver: Solver, axes: Axes) -> bool:
        files = [engine.file for engine in solver.engines]
        return all(
            axis.name in file.inputs and file.domains[axis.name].numeric == axis.domain.numeric
            for axis in axes.origins
            for file in files
            if axis.name in file.domains
        ) and all(axis.name == name and not by_model for axis, (_, name, by_model) in axes.origins.items())

    def _add_rules(self, engine: Engine, rules: Sequence[Rule]) -> int:
        """They take the lowest bits. Returns how many."""
        index = Index([engine.space.term(rule.condition) for rule in rules])
        lookups = {lookup.name: lookup for lookup in index.lookups}
        for axis, accepting in self._accepting.items():
            own = [index.all_bits] * len(accepting)
            if axis.name in lookups:
                cells = engine.space.cells[axis.name]
                by_cell = lookups[axis.name].by_cell(cells.missing + 1)
                own = [by_cell[cells.cell(value)] for value in _values(axis.cells, engine, axis.name)]
            accepting[:] = [so_far << index.width | bits for so_far, bits in zip(accepting, own, strict=True)]
        return index.width

    def _around(self, rules: Bitset) -> Region:
        """The cells where one of some rules may be true or unknown."""
        masks = {
            axis: bitset(cell for cell, bits in enumerate(accepting) if bits & rules) | axis.cells.undeclared
            for axis, accepting in self._accepting.items()
        }
        return {axis: mask for axis, mask in masks.items() if axis.filled & ~mask}

    def groups(self, region: Region, axis: Axis, cells: Mask) -> list[Mask]:
        """Some cells of an axis in groups, by their lowest cells. A group of numbers is one run."""
        within_reach: Bitset = -1
        for other, mask in region.items():
            if other is not axis:
                within_reach &= self._touching(other, mask)
        accepting, numeric, undeclared = self._accepting[axis], axis.domain.numeric, axis.cells.undeclared
        groups: dict[tuple[int, Bitset], Mask] = defaultdict(int)
        run, before = 0, None
        for cell in bits_of(cells):
            rules = accepting[cell] & within_reach
            run, before = run + (rules != before) if numeric else undeclared >> cell & 1, rules
            groups[run, rules] |= 1 << cell
        return list(groups.values())

    def _touching_uncached(self, axis: Axis, mask: Mask) -> Bitset:
        # A rule that is left unknown has its effect too.
        if mask & (axis.cells.blank | axis.cells.undeclared):
            return -1
        accepting, edges = self._accepting[axis], list(run_edges(mask))
        runs = zip(edges[::2], edges[1::2], strict=True)
        return reduce(or_, [reduce(or_, accepting[start:stop]) for start, stop in runs])


def _decisions(engine: Engine, goal: str) -> list[Decision]:
    needed = engine.file.needs(goal)
    return [each for name, each in engine.file.decisions.items() if name in needed]


def _frame(decision: Decision) -> object:
    """All that a decision says beside its conditional rules."""
    return replace(decision, body=()), decision.default, decision.always


def _values(cells: Cells, engine: Engine, name: str) -> list[Value | None]:
    """A value from each cell, as one file reads it."""
    if cells.domain.numeric:
        return [-LARGEST, *cells.cuts, None]
    return [*map(engine.readers[name].read, cells.values), new_category(cells.values), None]
