"""Local search for a point outside many boxes, for rules so crowded that a greedy search fails.

It is probSAT (Balint and Schöning, SAT 2012) on intervals: take a rule that holds the point, and step just
outside it, most likely where few others then hold it. This module loads Numba, so only large files import it.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from kb.analysis.regions.boxes import Boxes, Point
from kb.engine.bitsets import Bitset, bitset
from kb.engine.index import Lookup
from kb.learners.jit import lean_kernel

Words = NDArray[np.uint64]  # a bitset, or one in each row
Integers = NDArray[np.int64]

_AVERSION = 0.3  # a step is so much less likely for each further rule that then holds the point
_WORDS_PER_STEP = 100  # of the work limit
_FEWEST_STEPS, _FIRST_STEPS, _MOST_STEPS = 100, 3_000, 200_000  # for one search


class Walk:
    """A point that moves on from one question to the next, since their answers tend to lie close together.

    A *run* is some neighbouring cells of one name that the same boxes accept. A box's *exits* are the runs
    just outside it. Runs are numbered through all the names.
    """

    def __init__(self, boxes: Boxes, start: Point) -> None:
        self._boxes = boxes
        self._start = start  # for the names that no box has
        self.patience = _FIRST_STEPS
        self._width = len(boxes.terms) // 64 + 1
        lookups = boxes.index.lookups
        self._names = [lookup.name for lookup in lookups]
        cells = [self._first_cells(lookup) for lookup in lookups]
        sizes = list(map(len, cells))
        firsts = np.cumsum([0, *sizes[:-1]])
        self._cells = np.concatenate(cells)
        self._name_of = np.repeat(np.arange(len(lookups)), sizes)
        self._accepted = np.empty((len(self._cells), self._width), np.uint64)
        found = []
        for lookup, own, first in zip(lookups, cells, firsts, strict=True):
            accepted = self._accepted[first : first + len(own)]
            for run, at in enumerate(np.searchsorted(lookup.edges, own, "right").tolist()):
                accepted[run] = self._words(lookup.accepted[at], self._width)
            found.append(_exits(accepted, first))
        rules, exits = np.concatenate(found, axis=1)
        self._exits = exits[np.argsort(rules, kind="stable")]
        self._first_exit = np.append(0, np.bincount(rules, minlength=len(boxes.terms)).cumsum())
        self._point = firsts + np.array(sizes) // 2
        self._scratch = np.empty((2, self._width), np.uint64)
        self._random = np.ones(1, np.uint64)  # seeded alike every time, so that findings do not vary

    def _first_cells(self, lookup: Lookup) -> Integers:
        """A cell for each run that holds a value."""
        possible = self._boxes.possible[lookup.name]
        as_bytes = self._words(possible, possible.bit_length() // 64 + 1).view(np.uint8)
        cells = np.flatnonzero(np.unpackbits(as_bytes, bitorder="little"))
        return cells[np.unique(np.searchsorted(lookup.edges, cells, "right"), return_index=True)[1]]

    @staticmethod
    def _words(bits: Bitset, width: int) -> Words:
        return np.frombuffer(bits.to_bytes(8 * width, "little"), np.uint64)

    def learn(self, missed_a_point: bool | None) -> None:
        """What a solver found after a search had failed. So searches come to last as long as pays."""
        patience = self.patience // 2 if missed_a_point is False else self.patience * 4
        self.patience = min(max(patience, _FEWEST_STEPS), _MOST_STEPS)

    def search(self, inside: Sequence[int], avoid: Bitset, hurry: bool) -> tuple[Point | None, int]:
        """A point in some rules and outside others, if it finds one; and the work that it took.

        It steers by the boxes of rules without choices, and then tests its point as the engine would.
        """
        boxes, most_steps = self._boxes, _FEWEST_STEPS if hurry else self.patience
        width = avoid.bit_length() // 64 + 1
        left = _walk(
            self._accepted,
            self._name_of,
            self._first_exit,
            self._exits,
            np.array(inside, np.int64),
            self._words(avoid & ~boxes.choice_bits, width),
            self._point,
            self._scratch,
            self._random,
            most_steps,
        )
        work = (most_steps - abs(left) + 1) * (2 + width * len(self._names) // _WORDS_PER_STEP)
        if left <= 0:
            return None, work
        point = {**self._start, **dict(zip(self._names, self._cells[self._point].tolist(), strict=True))}
        wanted = bitset(inside)
        return point if boxes.holding(point, avoid | wanted) == wanted else None, work


def _exits(accepted: Words, first_run: int) -> Integers:
    """A row of rules and a row of their exits, from the runs of one name."""
    beside = np.zeros_like(accepted)
    beside[1:] = accepted[:-1]
    beside[:-1] |= accepted[1:]
    beside &= ~accepted
    runs, words = np.nonzero(beside)
    at, bits = np.nonzero(np.unpackbits(beside[runs, words, None].view(np.uint8), axis=1, bitorder="little"))
    return np.array([64 * words[at] + bits, first_run + runs[at]])


@lean_kernel
def _walk(
    accepted: Words,
    name_of: Integers,
    first_exit: Integers,
    exits: Integers,
    inside: Integers,
    avoid: Words,
    point: Integers,
    scratch: Words,
    random: Words,
    most_steps: int,
) -> int:
    """Moves the point, and returns the steps that it has left; as a negative number if it got nowhere."""
    one, width = np.uint64(1), len(avoid)
    holding, near = scratch[0], scratch[1]  # the boxes that the point misses in no name, and in one at most

    def allowed(run: int) -> bool:
        bits = one
        for rule in inside:
            bits &= accepted[run, rule >> 6] >> np.uint64(rule & 63)
        return bool(bits)

    def uniform() -> float:  # Knuth's linear congruential generator
        random[0] = random[0] * np.uint64(6364136223846793005) + one
        return float(random[0] >> np.uint64(11)) / 2.0**53

    # Into the boxes by the shortest way, which ends beside one of their exits.
    for name in range(len(point)):
        if not allowed(point[name]):
            start, shortest = point[name], len(name_of)
            for rule in inside:
                for at in range(2 * first_exit[rule], 2 * first_exit[rule + 1]):
                    run = exits[at >> 1] + 2 * (at & 1) - 1
                    distance = run - start if run > start else start - run
                    if (
                        0 <= run < len(name_of)
                        and name_of[run] == name
                        and distance < shortest
                        and allowed(run)
                    ):
                        point[name], shortest = run, distance
            if point[name] == start:
                return -most_steps

    for left in range(most_steps, 0, -1):
        for word in range(width):
            holding[word] = near[word] = avoid[word]
        for run in point:
            row = accepted[run]
            for word in range(width):
                near[word] = near[word] & row[word] | holding[word]
                holding[word] &= row[word]

        rule, count = -1, 0  # one of those that hold the point, at random
        for word in range(width):
            bits = holding[word]
            while bits:
                count += 1
                lowest = bits & (~bits + one)
                bits ^= lowest
                if uniform() * count < 1:
                    rule = 64 * word - 1
                    while lowest:
                        rule += 1
                        lowest >>= one
        if not count:
            return left

        chosen, total = -1, 0.0
        for at in range(first_exit[rule], first_exit[rule + 1]):
            if allowed(exits[at]):
                here, there, weight = accepted[point[name_of[exits[at]]]], accepted[exits[at]], 1.0
                for word in range(width):
                    bits = near[word] & there[word] & ~here[word]
                    while bits:
                        weight *= _AVERSION
                        bits &= bits - one
                total += weight
                if uniform() * total <= weight:
                    chosen = exits[at]
        if chosen < 0:  # this box takes in all that is allowed
            return -left
        point[name_of[chosen]] = chosen
    return 0
