"""A lowered decision as the rows of a table, each of which tests every name at most once."""

from collections.abc import Iterable
from typing import NamedTuple, assert_never

from kb.engine.terms import Term, conjoin
from kb.exchange import limits
from kb.exchange.dmn.enumeration import Box, enumerate_regions
from kb.exchange.dmn.tables import HitPolicy
from kb.exchange.lowering.clauses import Clause
from kb.exchange.lowering.form import Evaluate, FirstHit, Listing, Lowered, OnlyHit, Tally, Total, Tree
from kb.exchange.overlaps import Overlaps
from kb.exchange.plain import Plain
from kb.exchange.refusals import refusal
from kb.model import Value

_NO_VOTES = "DMN has no sum of votes, and there are too many cases to list them all"
_NO_SHARING = (
    "DMN has no way to share a row among branches, and there are too many cases to list them all; "
    "BY UNIQUE exports, and leaves a shared row undecided"
)


class Row(NamedTuple):
    box: Box
    value: Value | None  # None ends in no decision
    title: str | None = None


def table_rows(lowered: Lowered, plain: Plain) -> tuple[HitPolicy, list[Row]]:
    table, required = _Table(lowered, plain), lowered.withheld.inputs
    for override in lowered.overrides:
        table.add(override.fires_term, override, override.value)
        table.add(override.stops_term, override, None)
    # A row that meets no other gets the default, so with one, a required blank must be caught first.
    needs_order = bool(lowered.overrides or (required and lowered.default))
    policy = table.add_selection(needs_order)
    if policy is HitPolicy.FIRST:
        return policy, [*(Row(plain.space.missing(name).box, None) for name in required), *table.rows]
    filled = Term({name: plain.space.cells[name].present for name in required})
    rows = [row._replace(box=conjoin([Term(row.box), filled]).box) for row in table.rows]
    return policy, [row for row in rows if all(row.box.values())]


class _Table:
    def __init__(self, lowered: Lowered, plain: Plain) -> None:
        self.lowered = lowered
        self.plain = plain
        self.rows: list[Row] = []
        self._steps = 0

    def add_selection(self, needs_order: bool) -> HitPolicy:
        """Adds its rows, and gives the hit policy under which they decide as it does."""
        match selection := self.lowered.selection:
            case FirstHit():
                if selection.by_class and not needs_order:
                    self._add_clauses(sorted(selection.clauses, key=lambda clause: clause.place))
                    return HitPolicy.PRIORITY
                self._add_clauses(selection.clauses)
                return HitPolicy.FIRST
            case OnlyHit():
                return self._add_only_hit(selection, needs_order)
            case Tally():
                self._add_enumerated(selection.evaluate, _NO_VOTES)
                return HitPolicy.FIRST
            case Tree():
                if selection.sharing is None:
                    return self._add_only_hit(selection.leaves, needs_order)
                self._add_only_hit(selection.leaves, needs_order=True)
                self._add_enumerated(selection.evaluate, _NO_SHARING)
                return HitPolicy.FIRST
            case Listing() | Total():
                raise AssertionError("policies that collect were refused")
            case _:
                assert_never(selection)

    def add(self, term: Term, clause: Clause, value: Value | None) -> None:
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
                self.rows.append(Row(box, value, clause.title))

    def _add_clauses(self, clauses: Iterable[Clause]) -> None:
        for clause in clauses:
            self.add(clause.fires_term, clause, clause.value)

    def _add_only_hit(self, selection: OnlyHit, needs_order: bool) -> HitPolicy:
        if needs_order:  # so rows for which clauses disagree must be caught first
            for clause, others in selection.conflicts().items():
                for earlier in (other for other in others if other.place < clause.place):
                    self.add(conjoin([clause.fires_term, earlier.fires_term]), clause, None)
            self._add_clauses(selection.clauses)
            return HitPolicy.FIRST
        self._add_clauses(selection.clauses)
        conditions = [self.plain.term(Term(row.box)) for row in self.rows]
        return HitPolicy.UNIQUE if Overlaps(self.plain.space).exclusive(conditions) else HitPolicy.ANY

    def _add_enumerated(self, evaluate: Evaluate, if_too_many: str) -> None:
        regions = enumerate_regions(self.lowered.decision, self.plain.space, evaluate)
        if regions is None:
            raise refusal(self.lowered.decision, if_too_many)
        self.rows += [Row(dict(region.masks), region.value) for region in regions]
