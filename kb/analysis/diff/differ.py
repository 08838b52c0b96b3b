"""Proves two rule files equivalent, or finds the regions where their decisions differ."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from kb.analysis.diff.axes import NEW, OLD
from kb.analysis.diff.contrasts import contrast_of
from kb.analysis.diff.headings import grouped
from kb.analysis.diff.listing import Found, Listing, spell_region
from kb.analysis.diff.pair import Comparison
from kb.analysis.diff.result import Change, Diff, Effect, Heading
from kb.analysis.prover.budget import WORK_LIMIT, Work
from kb.model import OptionError, RuleFile

if TYPE_CHECKING:
    import pandas as pd

    from kb.analysis.diff.rows import Rows


def diff(
    old: RuleFile,
    new: RuleFile,
    *,
    data: pd.DataFrame | None = None,
    costs: Mapping[str, Mapping[str, float]] | None = None,
    work_limit: int = WORK_LIMIT,
) -> Diff:
    """Compares the decisions and other outputs, but not confidences, over every row that `run` accepts.

    With `data` it also says which rows flip and, if they are labelled, what accuracy and `costs` come to.
    """
    if costs and data is None:
        raise OptionError("costs are counted on the rows of a table; give one with data (--data)")
    comparison = Comparison(old, new, Work(work_limit))
    listings = [Listing(contrast_of(comparison, *pair)) for pair in comparison.pairs]
    # Every decision gets its answer before any spends work on regions.
    differing = [listing for listing in listings if listing.differs()]
    for listing in differing:
        listing.list_regions()

    rows: Rows | None = None
    effects: dict[str, Effect] = {}
    if data is not None:
        from kb.analysis.diff.rows import Rows  # it loads pandas

        rows = Rows(comparison, data)
        last_decision = next((each.name for each in reversed(listings) if each.name in new.decisions), None)
        for listing in listings:
            effects[listing.name] = rows.effect(
                listing.contrast, costs if listing.name == last_decision else None
            )

    def count(listing: Listing, found: Sequence[Found]) -> int | None:
        return rows.count(listing.contrast, [member.region for member in found]) if rows else None

    changes: list[Change] = []
    headings: list[Heading] = []
    scopes: dict[str, str] = {}
    for listing in listings:
        changes += [replace(found.change, rows=count(listing, [found])) for found in listing.found]
        scope, groups = grouped(listing)
        if scope_text := spell_region(scope):
            scopes[listing.name] = scope_text
        for region, members in groups:
            own = tuple(member.change for member in members)
            headings.append(Heading(own, spell_region(region), count(listing, members)))
        if misread := listing.change_by_spelling():
            changes.append(misread)
            headings.append(Heading((misread,), misread.region))

    removed, added = comparison.unmatched(OLD), comparison.unmatched(NEW)
    undecided = {listing.name: listing.undecided for listing in listings if listing.undecided}
    equivalent = None if undecided else True
    if changes or added or removed or any(effect.flips for effect in effects.values()):
        equivalent = False
    return Diff(
        equivalent=equivalent,
        changes=tuple(changes),
        headings=tuple(headings),
        unlisted=tuple((listing.name, needs) for listing in listings for needs in listing.unlisted),
        undecided=undecided,
        scopes=scopes,
        added=added,
        removed=removed,
        renamed={before: after for before, after in comparison.pairs if before != after},
        effects=effects,
    )
