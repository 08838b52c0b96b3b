"""Unfolds any decision into an equivalent tree.

The inputs are split until the decision is settled in every region. Branches that decide alike are then
merged, and what is left is described as `Node`s.
"""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from kb.analysis.regions.examples import accepted
from kb.analysis.regions.to_condition import mask_condition
from kb.engine.bitsets import Mask, has_bit, lowest_bit
from kb.engine.record import Engine
from kb.engine.spans import inhabited
from kb.engine.terms import Term
from kb.model import FromModel
from kb.model.spelling import plural
from kb.views.branching import Node, joined, summed_counts
from kb.views.region_judge import Possibilities, Region, RegionJudge
from kb.views.splitting import Split, best_split

MAX_DEPTH = 200  # the tree is walked by recursion
_MOST_STEPS = 4_000_000  # what is still unsplit after these is shown as left out


def equivalent_tree(
    engine: Engine,
    name: str,
    max_depth: int | None,
    most_leaves: int,
    record: Mapping[str, int] | None = None,
) -> Node:
    """The tree of a decision, grown level by level to about `most_leaves`.

    The path of `record`, which is given as cells, is marked, and goes on past that limit. A LET, a model's
    score and another decision are tested like inputs. Under TREE, blanks are left out.
    """
    return _Unfolder(engine, name, record).tree(min(max_depth or MAX_DEPTH, MAX_DEPTH), most_leaves)


@dataclass
class _Branch:
    mask: Mask  # its cells of the name that its parent tests
    known: Possibilities
    tested: str | None = None  # the name by which it is split; None for a leaf
    children: list[_Branch] = field(default_factory=list)
    signature: Hashable = None  # once merged, equal for branches that decide alike

    def leaves(self) -> Iterator[_Branch]:
        if not self.children:
            yield self
        for child in self.children:
            yield from child.leaves()

    def absorb(self, other: _Branch) -> None:
        """Takes over the cells of a sibling with the same signature."""
        self.mask |= other.mask
        for own, others in zip(self.leaves(), other.leaves(), strict=True):
            own.known.outcomes.extend(others.known.outcomes)


class _Unsplit(NamedTuple):
    branch: _Branch
    region: Region
    depth: int
    parent_tested: str | None


class _Unfolder:
    def __init__(self, engine: Engine, decision: str, record: Mapping[str, int] | None) -> None:
        self.record = record
        self.judge = RegionJudge(engine.judges[decision])
        self.written = engine.judges[decision].written
        self.whole: dict[str, Mask] = {}
        for name in self.judge.lookups:
            self.whole[name] = _reachable_cells(engine, name)
            if engine.file.decisions[decision].traits.shares_rows:
                self.whole[name] &= engine.space.cells[name].present
            if record:  # it may lie outside the declared domain
                self.whole[name] |= 1 << record[name]

    def tree(self, max_depth: int, most_leaves: int) -> Node:
        root = self._merged(self._grown(max_depth, most_leaves))
        places = (self.judge.deciding_places(leaf.known.outcomes) for leaf in root.leaves())
        return self._node(root, self.whole, Counter(place for of_leaf in places for place in of_leaf))

    def _holds_record(self, region: Region) -> bool:
        record = self.record
        return record is not None and all(has_bit(mask, record[name]) for name, mask in region.items())

    def _grown(self, max_depth: int, most_leaves: int) -> _Branch:
        root = _Branch(0, self.judge.possibilities(self.whole))
        waiting = deque([_Unsplit(root, self.whole, 0, None)])
        leaves = 1
        while waiting:
            branch, region, depth, parent_tested = waiting.popleft()
            over_limit = leaves > most_leaves or self.judge.steps > _MOST_STEPS
            if not branch.known.in_play or (over_limit and not self._holds_record(region)):
                continue
            split = best_split(self.judge, region, branch.known)
            if split.name != parent_tested:  # a second cut of one name only adds branches to the first
                depth += 1
            elif over_limit and self.record:  # go straight to the record's own cell
                own_cell = 1 << self.record[split.name]
                split = Split(split.name, [own_cell, region[split.name] & ~own_cell])
            if depth > max_depth:
                continue
            branch.tested = split.name
            leaves += len(split.masks) - 1
            for mask in split.masks:
                inner = {**region, split.name: mask}
                child = _Branch(mask, self.judge.possibilities(inner))
                branch.children.append(child)
                waiting.append(_Unsplit(child, inner, depth, split.name))
        return root

    def _merged(self, branch: _Branch) -> _Branch:
        """Joins the children that decide alike, and drops a split that is left with one."""
        if not branch.children:
            if branch.known.in_play:  # it is unfinished, and so like no other
                branch.signature = id(branch)
            else:
                branch.signature = (self.judge.conclusion(branch.known.outcomes[0]),)
            return branch
        distinct: dict[Hashable, _Branch] = {}
        waiting = branch.children
        while waiting:
            child = waiting.pop()
            if child.tested != branch.tested and child.signature is None:
                child = self._merged(child)
            if child.tested == branch.tested:  # further cuts of the same name move up a level
                waiting += child.children
            elif child.signature in distinct:
                distinct[child.signature].absorb(child)
            else:
                distinct[child.signature] = child
        branch.children = sorted(distinct.values(), key=lambda child: lowest_bit(child.mask))
        if len(branch.children) == 1:
            [child] = branch.children
            child.mask = branch.mask
            return child
        branch.signature = (branch.tested, *((child.mask, child.signature) for child in branch.children))
        return branch

    def _node(self, branch: _Branch, region: Region, leaves_by_place: Counter[int]) -> Node:
        name = branch.tested
        if name is None:
            node = self._leaf(branch.known, region, leaves_by_place)
        else:
            cells, children = self.judge.cells[name], []
            for child in branch.children:
                below = self._node(child, {**region, name: child.mask}, leaves_by_place)
                below.condition = mask_condition(
                    name, cells, child.mask, accepted(cells.domain), region[name]
                )
                children.append(below)
            node = joined(None, children)
        if branch.known.in_play:
            node.summary = f"{plural(branch.known.in_play.bit_count(), 'rule')} in play"
        return node

    def _leaf(self, known: Possibilities, region: Region, leaves_by_place: Counter[int]) -> Node:
        conclusions = dict.fromkeys(map(self.judge.conclusion, known.outcomes))
        values = tuple(value for value in conclusions if not isinstance(value, FromModel))
        by_model = len(values) < len(conclusions)
        leaf = Node(outcomes=values, by_model=by_model, share=float(self._holds_record(region)))
        if known.in_play:
            return replace(leaf, folded=True)
        leaf.places = self.judge.deciding_places(known.outcomes)
        # A rule's counts describe a leaf only if all of its rows end there.
        if values != (None,) and all(leaves_by_place[place] == 1 for place in leaf.places):
            leaf.counts = summed_counts([self.written[place].counts or () for place in leaf.places])
        return leaf


def _reachable_cells(engine: Engine, name: str) -> Mask:
    """The cells of a name's declared domain, less the blank if a LET or a decision is proved to have none."""
    cells = engine.space.cells[name]
    mask = inhabited(cells, cells.domain)
    if name in engine.file.inputs or not mask & cells.blank:
        return mask
    from kb.analysis.prover.budget import Work
    from kb.analysis.prover.solver import Solver

    solver = Solver(engine, work=Work(_MOST_STEPS))
    never_blank = solver.possible(solver.encoding.holds(Term({name: cells.blank}))).possible is False
    return mask & cells.present if never_blank else mask
