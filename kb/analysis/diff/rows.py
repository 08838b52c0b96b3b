"""What the differences between two files do to the rows of a table."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kb.analysis.diff.axes import Origin
from kb.analysis.diff.listing import Found
from kb.analysis.diff.pair import BaseContrast, Comparison, outcome_in
from kb.analysis.diff.result import Effect, Flip
from kb.analysis.prover.comparisons import facts_differ
from kb.analysis.prover.generalise import Axis, Region
from kb.arrays import Flags
from kb.engine.bitsets import bits_of, bitset
from kb.engine.columns import Column, Integers
from kb.engine.counting import UNLABELLED, actual_classes, actual_numbers
from kb.engine.facts import bind
from kb.engine.grouping import group_rows
from kb.engine.outcome import Outcome
from kb.engine.table import Batch, Decided
from kb.model import Domain, Kind, OptionError
from kb.tables.costs import cost_matrix, with_undecided

Costs = Mapping[str, Mapping[str, float]]  # by actual class, then by predicted class
# The rank of a class that neither file has, and of no decision: a cost matrix's last row and column.
_NO_CLASS = -1


class Rows:
    """A table, run through both files."""

    def __init__(self, comparison: Comparison, table: pd.DataFrame) -> None:
        self.table = table
        self._batches = [
            Batch(engine, table, *_wanted(comparison, side), rules=False)
            for side, engine in enumerate(comparison.solver.engines)
        ]
        self._cells: dict[Axis, Integers] = {}

    def count(self, contrast: BaseContrast, regions: Sequence[Region]) -> int | None:
        """The rows in any of the regions. None if one names a model's choice, which a batch does not keep."""
        origins = contrast.axes.origins
        if any(origins[axis].by_model for region in regions for axis in region):
            return None
        in_any = self._inside(contrast, regions)
        return int((in_any & self._changed(contrast.names)).sum() if contrast.varies else in_any.sum())

    def outside(
        self, contrast: BaseContrast, flips: Sequence[Flip], found: Sequence[Found], ordinary: bool = False
    ) -> Iterator[Region]:
        """The cells of each changed row that is in none of some regions. `found` may grow meanwhile.

        An `ordinary` row has a declared value for every input.
        """
        left, seen = _rows_of(flips), 0
        if ordinary:
            declared = {axis: axis.filled & ~axis.cells.undeclared for axis in contrast.axes.origins}
            left = self._within(contrast, declared, left)
        while len(left):
            yield self._cells_of(contrast, left[:1])
            left = left[1:]
            for each in found[seen:]:
                left = left[~np.isin(left, self._within(contrast, each.region, left))]
            seen = len(found)

    def cells_taken(self, contrast: BaseContrast, flips: Sequence[Flip]) -> Region:
        """On each axis, the cells that changed rows are in."""
        return self._cells_of(contrast, _rows_of(flips))

    def _cells_of(self, contrast: BaseContrast, rows: Integers) -> Region:
        return {
            axis: bitset(np.unique(self._cells_on(axis, origin)[rows]).tolist())
            for axis, origin in contrast.axes.origins.items()
            if not origin.by_model
        }

    def _inside(self, contrast: BaseContrast, regions: Sequence[Region]) -> Flags:
        """The rows in any of the regions, whatever a model would choose for them."""
        in_any = np.zeros(len(self.table), np.bool_)
        for region in regions:
            in_any[self._within(contrast, region, np.arange(len(self.table)))] = True
        return in_any

    def _within(self, contrast: BaseContrast, region: Region, rows: Integers) -> Integers:
        for axis, mask in region.items():
            if not (origin := contrast.axes.origins[axis]).by_model:
                in_mask = np.zeros(axis.cells.missing + 1, np.bool_)
                in_mask[list(bits_of(mask))] = True
                rows = rows[in_mask[self._cells_on(axis, origin)[rows]]]
        return rows

    def _rules(self, batch: Batch, name: str, rows: Integers) -> Any:
        if batch.decided[name].decision.traits.voting:
            return self._with_voters(batch, name, rows).rules()
        return batch.decided[name].rules()[rows]

    def _with_voters(self, batch: Batch, name: str, rows: Integers) -> Decided:
        """A vote on these rows alone, since naming its rules for every row would take far longer."""
        return Batch(batch.engine, self.table.iloc[rows], name).decided[name]

    def _flips(self, names: tuple[str, str]) -> tuple[Flip, ...]:
        """The largest first."""
        versions = list(zip(self._batches, names, strict=True))
        rows = _differing(*(batch.decided[name] for batch, name in versions))
        if not len(rows):
            return ()
        old, new = (
            self._with_voters(batch, name, rows)
            if (whole := batch.decided[name]).decision.traits.voting
            else Decided(whole.decision, whole.numbers[rows], whole.outcomes)
            for batch, name in versions
        )
        group_of_row, samples = group_rows([old.numbers, new.numbers])
        flip_numbers: dict[Flip, int] = {}  # as yet without their rows
        flip_of_group = np.empty(len(samples), np.intp)
        for group, row in enumerate(samples.tolist()):
            before, after = old.outcomes[old.numbers[row]], new.outcomes[new.numbers[row]]
            flip = Flip(before.value, after.value, before.rules, after.rules, rows=())
            flip_of_group[group] = flip_numbers.setdefault(flip, len(flip_numbers))
        flip_of_row = flip_of_group[group_of_row]
        in_flip_order = rows[np.argsort(flip_of_row, kind="stable")] + 1  # users count rows from 1
        rows_by_flip = np.split(in_flip_order, np.cumsum(np.bincount(flip_of_row))[:-1])
        pairs = zip(flip_numbers, rows_by_flip, strict=True)
        flips = [replace(flip, rows=tuple(own.tolist())) for flip, own in pairs]
        return tuple(sorted(flips, key=lambda flip: (-len(flip.rows), flip.rows[0])))

    def _changed(self, names: tuple[str, str]) -> Flags:
        """Where `run` gives two versions of a value that is worked out differently."""
        old, new = (batch.columns[name] for batch, name in zip(self._batches, names, strict=True))
        if all(domain.numeric for domain in self._domains(names)):
            return np.asarray((old.floats() != new.floats()) & ~(old.missing() & new.missing()))
        return np.array(list(map(facts_differ, old.facts(), new.facts())), np.bool_)

    def _domains(self, names: tuple[str, str]) -> list[Domain]:
        return [batch.engine.file.domains[name] for batch, name in zip(self._batches, names, strict=True)]

    def _varying_effect(self, names: tuple[str, str]) -> Effect:
        """The rows are grouped by their rules alone."""
        versions = list(zip(self._batches, names, strict=True))
        rows = np.flatnonzero(self._changed(names))
        keys = [
            pd.factorize(self._rules(batch, name, rows))[0] + 1
            for batch, name in versions
            if name in batch.decided and len(rows)
        ]
        groups = group_rows(keys)[0] if keys else np.zeros(len(rows), np.intp)
        flips = []
        for _, members in pd.Series(rows).groupby(groups):
            old, new = (_outcome(batch, name, members.iloc[0]) for batch, name in versions)
            flips.append(
                Flip(
                    old.value,
                    new.value,
                    old.rules,
                    new.rules,
                    tuple((members + 1).tolist()),
                    varies=any(_varies(batch.columns[name], members.to_numpy()) for batch, name in versions),
                )
            )
        effect = Effect(len(self.table), tuple(sorted(flips, key=lambda flip: -len(flip.rows))))
        if not all(domain.quantity for domain in self._domains(names)):
            return effect
        before, after = (batch.columns[name].floats() for batch, name in versions)
        both = ~np.isnan(before + after)
        return replace(effect, mean=(_mean(before[both]), _mean(after[both]))) if both.any() else effect

    def _cells_on(self, axis: Axis, origin: Origin) -> Integers:
        if axis not in self._cells:
            self._cells[axis] = self._batches[origin.side].columns[origin.name].cells(axis.cells)
        return self._cells[axis]

    def effect(self, contrast: BaseContrast, costs: Costs | None) -> Effect:
        old, new = (
            batch.decided.get(name) for batch, name in zip(self._batches, contrast.names, strict=True)
        )
        if old is None or new is None:
            return self._varying_effect(contrast.names)
        effect = (
            self._varying_effect(contrast.names)
            if contrast.varies
            else Effect(len(self.table), self._flips(contrast.names))
        )
        # The labels may be under either name of the decision; the new one is preferred.
        labelled = bind(dict.fromkeys(reversed(contrast.names)), list(self.table.columns), required=False)
        target, numeric = next(iter(labelled), None), new.decision.domain.numeric
        if costs and (target is None or numeric):
            raise OptionError(f"costs need a column {new.decision.name!r} that holds each row's class")
        measurable = all(
            not each.traits.gives_list and (each.domain.quantity if numeric else not each.domain.numeric)
            for each in (old.decision, new.decision)
        )
        if target is None or not measurable:
            return effect
        if numeric:
            return replace(effect, mean_error=self._mean_errors(old, new, target))
        return self._with_accuracy(effect, old, new, target, costs)

    def _with_accuracy(
        self, effect: Effect, old: Decided, new: Decided, target: str, costs: Costs | None
    ) -> Effect:
        classes = tuple(dict.fromkeys([*old.decision.classes, *new.decision.classes]))
        actual = actual_classes(replace(new.decision, domain=Domain(Kind.SET, classes)), self.table, target)
        labelled = actual != UNLABELLED
        if not labelled.any():
            return effect
        actual = np.maximum(actual[labelled], _NO_CLASS)
        before, after = _ranks_among(classes, old)[labelled], _ranks_among(classes, new)[labelled]
        known = actual != _NO_CLASS
        effect = replace(
            effect, accuracy=(_mean((before == actual) & known), _mean((after == actual) & known))
        )
        if not costs:
            return effect
        matrix = with_undecided(np.vstack([cost_matrix(costs, classes), np.ones(len(classes))]))
        return replace(effect, cost=(float(matrix[actual, before].sum()), float(matrix[actual, after].sum())))

    def _mean_errors(self, old: Decided, new: Decided, target: str) -> tuple[float, float] | None:
        """Over the rows that are labelled and that both versions decide."""
        actual = actual_numbers(new.decision, self.table, target)
        before, after = (np.abs(np.asarray(decided.labels(), np.float64) - actual) for decided in (old, new))
        both = ~np.isnan(before + after)
        return (_mean(before[both]), _mean(after[both])) if both.any() else None


def _outcome(batch: Batch, name: str, row: int) -> Outcome:
    """What one row comes to. A LET has only its value."""
    engine, plan = batch.engine, batch.engine.plan(name)
    trace = engine.trace(
        {each: batch.columns[each].take(np.array([row])).facts()[0] for each in plan.inputs}, plan
    )
    return outcome_in(trace, name, engine.file)


def _ranks_among(classes: tuple[str, ...], decided: Decided) -> Integers:
    """Each row's decision, by its rank among the classes of both files."""
    ranks = np.array([*map(classes.index, decided.decision.classes), _NO_CLASS])
    return ranks[decided.classes()]


def _wanted(comparison: Comparison, side: int) -> list[str]:
    file = comparison.solver.engines[side].file
    return [*file.decisions, *(pair[side] for pair in comparison.pairs)]


def _differing(old: Decided, new: Decided) -> Integers:
    """The rows that get two values. Each pair of outcomes is compared once."""
    if not len(old.numbers):
        return old.numbers
    group_of_row, samples = group_rows([old.numbers, new.numbers])
    pairs = zip(old.numbers[samples].tolist(), new.numbers[samples].tolist(), strict=True)
    differs = [facts_differ(old.outcomes[before].fact, new.outcomes[after].fact) for before, after in pairs]
    return np.flatnonzero(np.array(differs, np.bool_)[group_of_row])


def _varies(column: Column, rows: Integers) -> bool:
    first, *others = column.take(rows).facts()
    return any(facts_differ(first, other) for other in others)


def _rows_of(flips: Sequence[Flip]) -> Integers:
    """Counted from 0."""
    return np.array([row for flip in flips for row in flip.rows], np.intp) - 1


def _mean(values: NDArray[np.generic]) -> float:
    return float(np.asarray(values, np.float64).mean())
