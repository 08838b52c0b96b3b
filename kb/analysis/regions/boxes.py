"""Cheap tests on masks and bitsets, which settle most questions before the solver is asked.

A box gives a mask for some names, and holds the inputs that lie in all of them. A point gives one cell for
each name.
"""

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import accumulate
from operator import or_
from typing import NamedTuple

from kb.analysis.regions.examples import accepted
from kb.engine.bitsets import (
    Bitset,
    Mask,
    MaskKey,
    bit_range,
    bits_of,
    bitset,
    highest_bit,
    key_of,
    lowest_bit,
    run_edges,
)
from kb.engine.index import Index, Lookup
from kb.engine.policies import Judge
from kb.engine.spans import inhabited
from kb.engine.terms import Sense, Space, Term, conjoin
from kb.model import Block, Body, Condition, Decision, Role, Rule, branches

Box = Mapping[str, Mask]  # a name that is left out may be anything
Point = Mapping[str, int]

EVERY_CELL: Mask = -1  # the mask of a name that a box leaves out
_FEW = 6  # cells or runs, few enough to try one by one
_GREEDY_PASSES = 2


class Inhabited(dict[str, Mask]):
    """For each name, the cells that hold a value of its declared domain, or else one that `run` accepts."""

    def __init__(self, space: Space, declared: bool = True) -> None:
        self.declared = declared
        self.space = space

    def __missing__(self, name: str) -> Mask:
        cells = self.space.cells[name]
        mask = self[name] = inhabited(cells, cells.domain if self.declared else accepted(cells.domain))
        return mask


class Leaf(NamedTuple):
    """A rule in its place among the blocks."""

    rule: Rule  # as written
    term: Term  # of its whole path
    path: tuple[Block, ...]
    editable: bool  # it can be removed or changed without changing an ELSE or emptying a block

    @property
    def block_id(self) -> int | None:
        """The same for rules of one block; None outside all blocks."""
        return id(self.path[-1]) if self.path else None


class Boxes:
    """A decision's rules as terms, by position, with its overrides after them. Bitsets count the same way.

    A term's box holds all of the term's inputs. If the term has no choices, it holds no others.
    With the decision's `judge`, the two share an index where they can, since a large one is slow to make.
    """

    def __init__(
        self, decision: Decision, space: Space, possible: Inhabited, judge: Judge | None = None
    ) -> None:
        self._judge = judge
        self.decision = decision
        self.space = space
        self.possible = possible
        self.leaves: list[Leaf] = []
        # True is a proof, and False proves nothing.
        self.disjoint = True  # at every level, the branches test one name and share no value of it
        self.covering = True  # at every level, they leave out no value that can arrive
        self._walk(decision.body, Term({}), ())
        self.leaf_bits = bit_range(0, len(self.leaves))
        self.override_bits = bit_range(len(self.leaves), len(self.leaves) + len(decision.overrides))
        self._options: dict[tuple[str, MaskKey], list[Bitset]] = {}
        self._touching: dict[tuple[str, MaskKey], Bitset] = {}
        self._running_unions: dict[str, tuple[list[Bitset], list[Bitset]]] = {}

    def _walk(self, body: Body, above: Term, path: tuple[Block, ...]) -> None:
        siblings = list(branches(body))
        if not siblings:
            self.covering = False
            return
        terms = [self.space.term(condition) for condition, _ in siblings]
        self._compare_siblings(terms, above, first_condition=siblings[0][0])
        has_else = siblings[-1][1].role is Role.ELSE
        alone_in_block = bool(path) and len(siblings) == 1
        editable = not (has_else or alone_in_block)
        for own, (_, item) in zip(terms, siblings, strict=True):
            term = conjoin([above, own]) if path else own
            if isinstance(item, Block):
                self._walk(item.body, term, (*path, item))
            else:
                self.leaves.append(Leaf(item, term, path, editable))

    def _compare_siblings(self, terms: Sequence[Term], above: Term, first_condition: Condition) -> None:
        """Updates `disjoint` and `covering` for the branches of one level."""
        name = next(iter(terms[0].box), "")
        taken: Mask = 0
        for term in terms:
            if term.choices or len(term.box) != 1 or name not in term.box:
                self.disjoint &= len(terms) == 1
                self.covering = False
                return
            self.disjoint &= not taken & term.box[name]
            taken |= term.box[name]
        arriving, blank = above.box.get(name, EVERY_CELL), self.space.cells[name].blank
        if self.decision.traits.shares_rows and self.possible[name] & blank:
            # A blank is shared out above, so it gets to every level.
            arriving |= blank
            taken |= blank & self.space.term(first_condition, Sense.SHARED).box[name]
        self.covering &= not arriving & self.possible[name] & ~taken

    @cached_property
    def rules(self) -> list[Rule]:
        """The rules, and then the overrides."""
        return [*(leaf.rule for leaf in self.leaves), *self.decision.overrides]

    @cached_property
    def terms(self) -> list[Term]:
        """Where each of `rules` takes a row. An override does so even while it is unknown."""
        overrides = [self.space.term(rule.condition, Sense.POSSIBLE) for rule in self.decision.overrides]
        return [*(leaf.term for leaf in self.leaves), *overrides]

    @cached_property
    def choice_bits(self) -> Bitset:
        """The rules that do not fill their boxes."""
        return bitset(position for position, term in enumerate(self.terms) if term.choices)

    @cached_property
    def index(self) -> Index:
        judge = self._judge
        if judge and not self.choice_bits and list(judge.ranked) == list(range(len(self.terms))):
            return judge.index
        return Index([Term(term.box) for term in self.terms])

    @cached_property
    def _lookups(self) -> dict[str, Lookup]:
        return {lookup.name: lookup for lookup in self.index.lookups}

    def empty(self, box: Box) -> bool:
        """Whether a box holds no possible input."""
        possible = self.possible
        return not all(mask & possible[name] for name, mask in box.items())

    def inner(self, term: Term) -> Box | None:
        """A box that lies wholly inside a term, if the first alternatives that fit give one."""
        while term.choices:
            rest = Term(term.box, term.choices[1:])
            for alternative in term.choices[0]:
                term = conjoin([rest, alternative])
                if not self.empty(term.box):
                    break
            else:
                return None
        return None if self.empty(term.box) else term.box

    def holding(self, point: Point, among: Bitset) -> Bitset:
        """Those of some rules that take a point."""
        in_box = self.index.match(point) & among
        doubtful = bits_of(in_box & self.choice_bits)
        return in_box ^ bitset(position for position in doubtful if not self.terms[position].holds(point))

    def sticking_out(self, inner: Term, outer: Term) -> int:
        """In how many names and choices one term may reach outside another."""
        possible, box = self.possible, inner.box
        names = [
            name for name, mask in outer.box.items() if box.get(name, EVERY_CELL) & possible[name] & ~mask
        ]
        return len(names) + len(outer.choices)

    def escapes(self, box: Box, avoid: Bitset) -> bool:
        """Whether a greedy search finds a point of the box outside the boxes of some rules.

        Name by name, it takes the cell that shuts out most of those rules. False proves nothing.
        """
        lookups = self._lookups
        names = [*(name for name in box if name in lookups), *(name for name in lookups if name not in box)]
        by_name = [self.cell_options(name, box.get(name, EVERY_CELL)) for name in names]
        for _ in range(_GREEDY_PASSES):
            left = avoid
            for options in by_name:
                if not left:
                    return True
                best = min(options, key=lambda accepting: (accepting & left).bit_count())
                left &= best
            if not left:
                return True
            # The names that could have shut out a rule that is left go first in the next pass.
            by_name.sort(key=lambda options: all(accepting & left == left for accepting in options))
        return False

    def cell_options(self, name: str, mask: Mask) -> list[Bitset]:
        """For the cells of a mask, the boxes that accept each. Of many, only the ends and the blank count."""
        options = self._options.get(key := (name, key_of(mask)))
        if options is None:
            lookup, tried = self._lookups[name], mask & self.possible[name]
            present = tried & self.space.cells[name].present
            if present.bit_count() > _FEW:
                ends = (1 << lowest_bit(present)) | (1 << highest_bit(present))
                tried = (tried & ~present) | ends
            options = [lookup.accepted[bisect_right(lookup.edges, cell)] for cell in bits_of(tried)]
            self._options[key] = options
        return options

    def meeting(self, box: Box, among: Bitset) -> Iterator[int]:
        """Those of some rules whose boxes share a point with this one."""
        for name, mask in box.items():
            if name in self._lookups:
                among &= self._may_touch(name, mask)
        possible = self.possible
        for position in bits_of(among):
            other = self.terms[position].box
            if all(mask & other.get(name, EVERY_CELL) & possible[name] for name, mask in box.items()):
                yield position

    def _may_touch(self, name: str, mask: Mask) -> Bitset:
        """The boxes that accept a cell of the mask, and perhaps a few more."""
        found = self._touching.get(key := (name, key_of(mask)))
        if found is None:
            lookup, edges = self._lookups[name], list(run_edges(mask))
            found = 0
            for start, stop in zip(edges[::2], edges[1::2], strict=True):
                first, last = bisect_right(lookup.edges, start), bisect_right(lookup.edges, stop - 1)
                if last - first < _FEW:
                    for accepting in lookup.accepted[first : last + 1]:
                        found |= accepting
                else:
                    found |= self._spanning(lookup, first, last)
            self._touching[key] = found
        return found

    def _spanning(self, lookup: Lookup, first: int, last: int) -> Bitset:
        """The boxes that neither end before one run of a lookup nor start after another."""
        if lookup.name not in self._running_unions:
            forward, backward = accumulate(lookup.accepted, or_), accumulate(lookup.accepted[::-1], or_)
            self._running_unions[lookup.name] = list(forward), list(backward)[::-1]
        up_to, from_on = self._running_unions[lookup.name]
        return up_to[last] & from_on[first]
