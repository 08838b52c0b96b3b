"""A few rules whose boxes together cover another box, found by cutting it into pieces."""

from collections.abc import Iterator, Sequence
from functools import cache, reduce
from operator import and_

from kb.analysis.regions.boxes import EVERY_CELL, Box, Boxes
from kb.engine.bitsets import Bitset, Mask, bits_of, lowest_bit
from kb.engine.terms import Term

_MOST_PIECES = 5_000


class Covering:
    """For rules without choices."""

    def __init__(self, boxes: Boxes) -> None:
        self.boxes = boxes
        self._names = [lookup.name for lookup in boxes.index.lookups]
        self._accepting = cache(self._accepting_uncached)

    def small_cover(self, term: Term, among: Bitset, most: int) -> list[int]:
        """Of rules that together cover a term, some with none to spare; empty if it finds no `most` that do.

        For each piece that is still uncovered, it takes the rule that cuts least into the piece.
        """
        boxes = self.boxes
        _, *by_fit = self._fits(term.box, among)
        for position in bits_of(by_fit[0]):
            if not boxes.sticking_out(term, boxes.terms[position]):
                return [position]
        chosen: list[int] = []
        covers: list[Box] = []
        for piece in self._uncovered(term.box, covers):
            if piece is None or len(chosen) == most:
                return []
            best, *by_fit_to_piece = self._fits(piece, among)
            for fitting in (*by_fit_to_piece, *by_fit):
                best = best & fitting or best
            chosen.append(lowest_bit(best))
            covers.append(boxes.terms[chosen[-1]].box)
        for spare in chosen[:-1]:  # the last one is needed, for the piece that brought it in
            others = [boxes.terms[position].box for position in chosen if position != spare]
            if not any(True for _ in self._uncovered(term.box, others)):
                chosen.remove(spare)
        return chosen

    def _fits(self, box: Box, among: Bitset) -> tuple[Bitset, Bitset, Bitset, Bitset]:
        """The rules that hold a corner of a box, and those that cut into it in at most 0, 1 and 2 names."""
        corner = none = one = two = among
        for name in self._names:
            at_end, throughout = self._accepting(name, box.get(name, EVERY_CELL))
            corner &= at_end
            two = two & throughout | one
            one = one & throughout | none
            none &= throughout
        return corner, none, one, two

    def _accepting_uncached(self, name: str, mask: Mask) -> tuple[Bitset, Bitset]:
        """The boxes that accept a mask's outermost cell, and those that seem to accept all of it."""
        options, possible = self.boxes.cell_options(name, mask), self.boxes.possible[name]
        return options[0 if mask & possible & -possible else -1], reduce(and_, options)

    def _uncovered(self, box: Box, covers: Sequence[Box]) -> Iterator[Box | None]:
        """Pieces of a box outside some others, and None if they are too many. `covers` may grow meanwhile."""
        possible = self.boxes.possible
        waiting = [({name: mask & possible[name] for name, mask in box.items()}, 0)]
        for _ in range(_MOST_PIECES):
            if not waiting:
                return
            piece, done = waiting.pop()
            if done == len(covers):
                yield piece
            for cover in covers[done:]:
                done += 1
                for name, mask in cover.items():
                    if not mask & (piece.get(name) or possible[name]):
                        break
                else:
                    for name, mask in cover.items():
                        own = piece.get(name) or possible[name]
                        if own & ~mask:
                            waiting.append((piece | {name: own & ~mask}, done))
                            piece[name] = own & mask
                    break
            else:
                waiting.append((piece, done))
        yield None
