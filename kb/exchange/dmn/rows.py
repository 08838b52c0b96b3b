"""A lowered decision as the rows of a table, each of which tests every name at most once."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, assert_never

from kb.engine.terms import Term, conjoin
from kb.exchange import limits
from kb.exchange.dmn.enumeration import Box, enumerate_regions
from kb.exchange.dmn.tables import HitPolicy
from kb.exchange.lowering.clauses import Clause
from kb.exchange.lowering.form import Evaluate, FirstHit, Listing, Lowered, OnlyHit, Tally, Total, Tree
from kb.exchange.overlaps import Overlaps
from kb.exchange.plain import Plain
from kb.exchange.refusals import not_written, refusal
from kb.model import Computed, Rule, Value


class Row(NamedTuple):
    box: Box
    value: Value | Computed | None  # None ends in no decision
    rule: Rule | None = None


def table_rows(
    lowered: Lowered, plain: Plain, *, is_read: bool = False
) -> tuple[HitPolicy, list[Row]] | None:
    """For a decision that picks one value. None if its votes, shared rows or conflicts are too many to list.

    An engine skips all that reads a table whose hit policy is broken, so with `is_read` no row may break it.
    It uses neither PRIORITY nor a default output, which Camunda 7 does not have.
    """
    table, required = _Table(lowered, plain), lowered.withheld.inputs
    for override in lowered.overrides:
        table.add(override.fires_term, override, override.conclusion)
        table.add(override.stops_term, override, None)
    # Two formulas with one value disagree in rules, but would agree under ANY.
    needs_order = bool(lowered.overrides or lowered.default or lowered.decision.computed)
    policy = table.add_selection(needs_order or (is_read and _may_disagree(lowered)))
    if policy is None:
        return None
    if policy is HitPolicy.FIRST:
        blanks = [Row(plain.space.missing(name).box, None) for name in required]
        default = [Row({}, lowered.default.conclusion, lowered.default.rule)] if lowered.default else []
        return policy, [*blanks, *table.rows, *default]
    filled = Term({name: plain.space.cells[name].present for name in required})
    rows = [row._replace(box=conjoin([Term(row.box), filled]).box) for row in table.rows]
    return policy, [row for row in rows if all(row.box.values())]


def _may_disagree(lowered: Lowered) -> bool:
    conflicts = lowered.only_hit.conflicts() if lowered.only_hit else {}
    return conflicts is None or any(conflicts.values())


def collected_rows(lowered: Lowered, clauses: Iterable[Clause], plain: Plain) -> list[Row]:
    """The rows of one clause never overlap, so that it counts once."""
    table = _Table(lowered, plain)
    for clause in clauses:
        start = len(table.rows)
        table.add(clause.fires_term, clause, clause.conclusion)
        ways = [row.box for row in table.rows[start:]]
        del table.rows[start:]
        for number, box in enumerate(ways):
            outside = (
                Term({}, (tuple(_outside(earlier, plain)),))
                for earlier in ways[:number]
                if all(conjoin([Term(box), Term(earlier)]).box.values())
            )
            table.add(conjoin([Term(box), *outside]), clause, clause.conclusion)
    return table.rows


def _outside(box: Box, plain: Plain) -> Iterator[Term]:
    """All that is not in a box, as boxes that do not overlap."""
    inside: Box = {}
    for name, mask in box.items():
        yield Term(inside | {name: plain.space.cells[name].everything & ~mask})
        inside[name] = mask


class _Table:
    def __init__(self, lowered: Lowered, plain: Plain) -> None:
        self.lowered = lowered
        self.plain = plain
        self.rows: list[Row] = []
        self._steps = 0

    def add_selection(self, needs_order: bool) -> HitPolicy | None:
        """Adds its rows, and gives the hit policy under which they decide as it does."""
        match selection := self.lowered.selection:
            case FirstHit():
                self._add_clauses(selection.clauses)
                return HitPolicy.FIRST
            case OnlyHit():
                return self._add_only_hit(selection, needs_order)
            case Tally():
                return self._add_enumerated(selection.evaluate)
            case Tree():
                if selection.sharing is None:
                    return self._add_only_hit(selection.leaves, needs_order)
                if self.lowered.decision.computed:
                    raise not_written(self.lowered.decision, "formulas in a tree that shares rows", "DMN")
                return self._add_enumerated(selection.evaluate, selection.leaves)
            case Listing() | Total():
                raise AssertionError("these have `collected_rows`")
            case _:
                assert_never(selection)

    def add(self, term: Term, clause: Clause, value: Value | Computed | None) -> None:
        """A row for each way to meet the term."""
        waiting = [term]
        while waiting:
            box, choices = waiting.pop()
            self._steps += 1
            if self._steps > limits.MAX_ROWS:
                reason = f"with each OR written out, the table passes {limits.MAX_ROWS:,} rows"
                raise refusal(clause.rule, reason)
            if not all(box.values()):
                continue
            if choices:
                rest = Term(box, choices[1:])
                waiting += [conjoin([option, rest]) for option in reversed(choices[0])]
            else:
                self.rows.append(Row(box, value, clause.rule))

    def _add_clauses(self, clauses: Iterable[Clause]) -> None:
        for clause in clauses:
            self.add(clause.fires_term, clause, clause.conclusion)

    def _add_only_hit(self, selection: OnlyHit, needs_order: bool) -> HitPolicy | None:
        if needs_order:  # so rows for which clauses disagree must be caught first
            if (conflicts := selection.conflicts()) is None:
                return None
            for clause, others in conflicts.items():
                for earlier in (other for other in others if other.place < clause.place):
                    self.add(conjoin([clause.fires_term, earlier.fires_term]), clause, None)
            self._add_clauses(selection.clauses)
            return HitPolicy.FIRST
        self._add_clauses(selection.clauses)
        conditions = [self.plain.term(Term(row.box)) for row in self.rows]
        return HitPolicy.UNIQUE if Overlaps(self.plain.space).exclusive(conditions) else HitPolicy.ANY

    def _add_enumerated(self, evaluate: Evaluate, leaves: OnlyHit | None = None) -> HitPolicy | None:
        regions = enumerate_regions(self.lowered.decision, self.plain.space, evaluate)
        if regions is None or (leaves is not None and self._add_only_hit(leaves, needs_order=True) is None):
            return None
        self.rows += [Row(dict(region.masks), region.value) for region in regions]
        return HitPolicy.FIRST
