"""Groups the regions of a diff for a reader, and leaves out of each what goes without saying.

A new OVERRIDE cuts through all the old rules and so gives many regions, but it is still one thing to say.
"""

from collections.abc import Iterator
from typing import NamedTuple

from kb.analysis.diff.listing import FEW_REGIONS, Found, Listing, hull
from kb.analysis.diff.result import Needs
from kb.analysis.prover.generalise import Axis, Region, widen
from kb.analysis.regions.boxes import EVERY_CELL
from kb.engine.bitsets import Mask

_SHARE = 0.015  # of the work limit, for one pass over the regions
_MOST_ALONE = 3  # in a list that was cut short, after so many in a row that no other joins, few would


class Group(NamedTuple):
    """Some changes, and one region around them that now gets their new value throughout."""

    region: Region
    members: list[Found]

    @property
    def needs(self) -> Needs:
        return self.members[0].change.needs


def grouped(listing: Listing) -> tuple[Region, list[Group]]:
    """The scope to state above the groups, and the groups. With few groups there is no need for a scope."""
    scope: Region = {}
    groups = list(_groups(listing, scope))
    if listing.scope and sum(group.needs is None for group in groups) > FEW_REGIONS:
        scope = listing.scope
        groups = list(_groups(listing, scope))
    return scope, [group._replace(region=_worth_saying(listing, group, scope)) for group in groups]


def _groups(listing: Listing, scope: Region) -> Iterator[Group]:
    circuit, deadline = listing.solver.circuit, listing.solver.work.deadline(_SHARE)
    waiting, alone = listing.found, 0
    while waiting:
        first = waiting[0]
        group = Group(first.region, [first])
        alike = [other for other in waiting if _may_join(first, other, scope)]
        hopeless = alone >= _MOST_ALONE and None in listing.unlisted
        if len(alike) > 1 and not first.change.varies and not hopeless:
            wide = widen(
                circuit,
                first.region,
                first.new_value,
                deadline,
                stay_unusual=True,
                grouping=listing.contrast.grouping,
            )
            if wide is not None:
                members = [other for other in alike if _inside(other.region, wide)]
                if len(members) > 1:
                    # Unless regions may be missing from the list, go no wider than the members do.
                    tight = {} if group.needs in listing.unlisted else hull(members)
                    group = Group({axis: tight.get(axis, mask) for axis, mask in wide.items()}, members)
            alone = alone + 1 if len(group.members) == 1 else 0
        yield group
        taken = set(map(id, group.members))
        waiting = [other for other in waiting if id(other) not in taken]


def _may_join(first: Found, other: Found, scope: Region) -> bool:
    """Whether two changes could be told as one. An unusual change may join an ordinary one in its scope."""
    if other.new_value != first.new_value or bool(other.change.blanks) != bool(first.change.blanks):
        return False
    needs = first.change.needs
    return other.change.needs == needs or (needs is None and _inside(other.region, scope))


def _inside(inner: Region, outer: Region) -> bool:
    return not any(inner.get(axis, axis.possible) & ~mask for axis, mask in outer.items())


def _worth_saying(listing: Listing, group: Group, scope: Region) -> Region:
    """A group's region without what the scope says, and without saying that a required input is filled."""
    region = {}
    for axis, mask in group.region.items():
        known = EVERY_CELL if group.needs else scope.get(axis, EVERY_CELL)
        narrows = known & ~mask
        if narrows and (group.needs == "blank" or not _only_says_filled(listing, axis, mask & known)):
            region[axis] = mask & known
    return region


def _only_says_filled(listing: Listing, axis: Axis, mask: Mask) -> bool:
    side, name, _ = listing.contrast.axes.origins[axis]
    file = listing.solver.engines[side].file
    return name in file.inputs and name in file.blank_sources and mask == axis.filled
