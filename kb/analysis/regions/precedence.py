"""Which rules come before which, as bitsets, and a quick way to see that a rule changes some decision."""

from collections import defaultdict
from itertools import islice, pairwise
from typing import assert_never

from kb.analysis.regions.boxes import Boxes, Point
from kb.engine.bitsets import Bitset, lowest_bit
from kb.engine.terms import Term, conjoin
from kb.model import Conclusion, Resolution, Traits

_MOST_RIVALS = 2  # to try, before the question is left to the solver


class Precedence:
    def __init__(self, boxes: Boxes) -> None:
        decision = boxes.decision
        self.boxes = boxes
        # For each rule, the overrides and rules that can take a row from it.
        self.before: list[Bitset] = [boxes.override_bits] * len(boxes.leaves)
        self._ordered = decision.traits.ordered
        self._lone_rule_decides = _lone_rule_decides(decision.traits) and not decision.computed
        self._default = decision.default.conclusion if decision.default else None
        self._concluding: dict[Conclusion, Bitset] = defaultdict(int)
        if self._ordered:
            for earlier, later in pairwise(decision.ranking):
                self.before[later] = self.before[earlier] | (1 << earlier)
            for position, leaf in enumerate(boxes.leaves):
                self._concluding[leaf.rule.conclusion] |= 1 << position

    def concluding_alike(self, position: int) -> Bitset:
        """Under an order, the other rules that say the same."""
        return self._concluding[self.boxes.leaves[position].rule.conclusion] ^ (1 << position)

    def first_holding(self, point: Point, among: Bitset) -> int | None:
        """Under an order, the first of some rules to take a point."""
        first, holding = None, self.boxes.holding(point, among)
        while holding:
            first = lowest_bit(holding)
            holding &= self.before[first]
        return first

    def shows_effect(self, position: int, where: Term) -> bool:
        """Whether a greedy search finds an input in a term for which it matters whether the rule fires.

        False proves nothing. The rules must test inputs only.
        """
        boxes, before = self.boxes, self.before[position]
        inside = boxes.inner(where) if self._lone_rule_decides else None
        if inside is None:
            return False
        conclusion, others = boxes.leaves[position].rule.conclusion, boxes.leaf_bits & ~(1 << position)
        # The rules that might give the same decision in its place. Without an order, any might.
        stand_ins = self.concluding_alike(position) if self._ordered else others
        if conclusion != self._default:
            return boxes.escapes(inside, before | stand_ins)
        # DEFAULT would say the same, so the rule matters only where it hides one that does not.
        for rival in islice(boxes.meeting(inside, others & ~stand_ins & ~before), _MOST_RIVALS):
            shared = boxes.inner(conjoin([Term(dict(inside)), boxes.leaves[rival].term]))
            if shared is not None and boxes.escapes(shared, before | (stand_ins & self.before[rival])):
                return True
        return False


def _lone_rule_decides(traits: Traits) -> bool:
    """Whether a rule that fires alone gives its conclusion, and the row would go to DEFAULT without it."""
    match traits.resolution:
        case Resolution.FIRST | Resolution.UNIQUE | Resolution.LIST:
            return True
        case Resolution.VOTE:
            return not traits.scorecard
        case Resolution.TREE | Resolution.TOTAL:
            return False
        case _:
            assert_never(traits.resolution)
