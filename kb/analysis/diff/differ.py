"""Proves two rule files equivalent, or finds the regions where their decisions differ."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import TYPE_CHECKING

from kb.analysis.diff.axes import NEW, OLD
from kb.analysis.diff.contrasts import contrast_of
from kb.analysis.diff.headings import grouped
from kb.analysis.diff.listing import Found, Listing, spell_region
from kb.analysis.diff.pair import Comparison
from kb.analysis.diff.result import Change, Diff, Effect, Heading, Regions
from kb.analysis.prover.budget import WORK_LIMIT, Work
from kb.analysis.prover.generalise import Region
from kb.model import OptionError, RuleFile

if TYPE_CHECKING:
    import pandas as pd

    from kb.analysis.diff.rows import Rows

# Rows that change by more sets of rules than this lie in too many regions to wait for, or to read.
_FEW_FLIPS = 12


def diff(
    old: RuleFile,
    new: RuleFile,
    *,
    data: pd.DataFrame | None = None,
    costs: Mapping[str, Mapping[str, float]] | None = None,
    work_limit: int = WORK_LIMIT,
) -> Diff:
    """Compares the decisions and other outputs, but not confidences, over every row that `run` accepts.

    With `data` it says which rows flip and, if they are labelled, what accuracy and `costs` come to. Regions
    are then looked for only when the result is asked for them.
    """
    if costs and data is None:
        raise OptionError("costs are counted on the rows of a table; give one with data (--data)")
    comparison = Comparison(old, new, Work(work_limit))
    result = partial(
        Diff,
        comparison.unmatched(NEW),
        comparison.unmatched(OLD),
        {before: after for before, after in comparison.pairs if before != after},
    )
    listings = _listings(comparison)
    if data is None:
        regions = _everywhere(listings, None, {})
        return result({}, lambda: regions, lambda: regions)

    from kb.analysis.diff.rows import Rows  # it loads pandas

    rows = Rows(comparison, data)
    last_decision = next((each.name for each in reversed(listings) if each.name in new.decisions), None)
    effects = {
        listing.name: rows.effect(listing.contrast, costs if listing.name == last_decision else None)
        for listing in listings
    }
    # Each search has a solver of its own, so that neither depends on whether the other came first.
    unused = [listings]

    def fresh() -> list[Listing]:
        return unused.pop() if unused else _listings(Comparison(old, new, Work(work_limit)))

    return result(
        effects,
        cache(lambda: _everywhere(fresh(), rows, effects)),
        cache(lambda: _around_rows(fresh(), rows, effects)),
    )


def _listings(comparison: Comparison) -> list[Listing]:
    return [Listing(contrast_of(comparison, *pair)) for pair in comparison.pairs]


def _everywhere(listings: list[Listing], rows: Rows | None, effects: Mapping[str, Effect]) -> Regions:
    # Every decision gets its answer before any spends work on regions.
    for listing in [each for each in listings if each.differs()]:
        points: Iterable[Region] = ()
        if rows:  # unusual rows would spend the work that is meant for the ordinary regions
            points = rows.outside(listing.contrast, effects[listing.name].flips, listing.found, ordinary=True)
        listing.list_regions(points)
    return _regions(listings, rows)


def _around_rows(listings: list[Listing], rows: Rows, effects: Mapping[str, Effect]) -> Regions:
    """The regions that hold the rows which change, if they are few; or else only a scope."""
    folded = []
    for listing in [each for each in listings if effects[each.name].flips or each.differs()]:
        contrast, flips = listing.contrast, effects[listing.name].flips
        if 0 < len(flips) <= _FEW_FLIPS:
            listing.list_around(rows.outside(contrast, flips, listing.found))
        if not listing.found:
            listing.find_scope(rows.cells_taken(contrast, flips))
        if not listing.found or listing.changes_elsewhere():
            folded.append(listing.name)
    return _regions(listings, rows, tuple(folded))


def _regions(listings: list[Listing], rows: Rows | None, folded: tuple[str, ...] = ()) -> Regions:
    def count(listing: Listing, found: Sequence[Found]) -> int | None:
        return rows.count(listing.contrast, [member.region for member in found]) if rows else None

    changes: list[Change] = []
    headings: list[Heading] = []
    scopes: dict[str, str] = {}
    for listing in listings:
        changes += [replace(found.change, rows=count(listing, [found])) for found in listing.found]
        scope, groups = grouped(listing)
        if scope_text := spell_region(scope if groups else listing.scope):
            scopes[listing.name] = scope_text
        for region, members in groups:
            own = tuple(member.change for member in members)
            headings.append(Heading(own, spell_region(region), count(listing, members)))
        if listing.name not in folded and (misread := listing.change_by_spelling()):
            changes.append(misread)
            headings.append(Heading((misread,), misread.region))
    return Regions(
        changes=tuple(changes),
        headings=tuple(headings),
        unlisted=tuple((listing.name, needs) for listing in listings for needs in listing.unlisted),
        undecided={listing.name: listing.undecided for listing in listings if listing.undecided},
        scopes=scopes,
        folded=folded,
    )
