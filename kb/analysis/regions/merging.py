"""Tests that add nothing to a rule, and rules that could be one. For `check` and `simplify`."""

from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple, assert_never

from kb.analysis.regions.boxes import EVERY_CELL, Boxes
from kb.analysis.regions.examples import accepted
from kb.analysis.regions.to_condition import mask_condition, runs
from kb.engine.bitsets import bit_range
from kb.engine.terms import Sense, Space, Term, conjoin
from kb.model import TRUE, And, Condition, Or, Resolution, all_of, conjuncts, tests
from kb.model.policy import Ranking

_MOST_PARTNERS = 8  # the latest boxes that each is compared with, so that the search stays linear


class Neighbours(NamedTuple):
    """Two boxes that differ in one name only, where one test could take the place of their two."""

    first: int
    second: int
    name: str


def implied_parts(condition: Condition, space: Space) -> list[int]:
    """The indices of the conjuncts that the others imply on every row. All of them can go at once."""
    parts = conjuncts(condition)
    if len(parts) < 2:
        return []
    names = [{test.name for test in tests(part)} for part in parts]
    kept, implied = dict(enumerate(parts)), []
    for index in reversed(range(len(parts))):
        related = [
            part for at, part in kept.items() if at != index and not names[at].isdisjoint(names[index])
        ]
        if related and _implies_in_every_sense(And(tuple(related)), parts[index], space):
            implied.append(index)
            del kept[index]
    return implied[::-1]


def _implies_in_every_sense(first: Condition, second: Condition, space: Space) -> bool:
    """So the second also adds nothing where a blank leaves a test unknown."""
    return all(_implies(space.term(first, sense), space.term(second, sense)) for sense in Sense)


def _implies(first: Term, second: Term) -> bool:
    """Whether masks alone show that the second holds wherever the first does."""
    if any(first.box.get(name, EVERY_CELL) & ~mask for name, mask in second.box.items()):
        return False
    return all(
        choice in first.choices or any(_implies(first, alternative) for alternative in choice)
        for choice in second.choices
    )


def neighbours(keys: Sequence[Hashable | None], terms: Sequence[Term], space: Space) -> Iterator[Neighbours]:
    """The neighbours among boxes with equal keys. A key of None leaves its box out."""
    # Boxes are filed under a hash of their other names, so that most pairs are never compared.
    buckets: dict[tuple[Hashable, str, int], list[int]] = {}
    for index, (key, term) in enumerate(zip(keys, terms, strict=True)):
        if key is None or term.choices:
            continue
        hashes = list(map(hash, term.box.items()))
        whole_hash = sum(hashes)
        for name, own_hash in zip(term.box, hashes, strict=True):
            bucket = buckets.setdefault((key, name, whole_hash - own_hash), [])
            for earlier in reversed(bucket[-_MOST_PARTNERS:]) if bucket else ():
                if _joinable(terms[earlier], term, name, space):
                    yield Neighbours(earlier, index, name)
                    break
            bucket.append(index)


def _joinable(first: Term, second: Term, name: str, space: Space) -> bool:
    cells, one, other = space.cells[name], first.box[name], second.box[name]
    union = one | other
    same_elsewhere = first.box | {name: other} == second.box
    nested = union in (one, other)
    if not same_elsewhere or nested or union & cells.blank:
        return False
    return not cells.domain.numeric or len(runs(union, cells.present)) == 1


def can_merge(boxes: Boxes, first: int, second: int) -> bool:
    """Whether a rule can move up into an earlier one that says the same, and change no decision."""
    one, other, traits = boxes.leaves[first], boxes.leaves[second], boxes.decision.traits
    match traits.resolution:
        case Resolution.FIRST:
            match traits.ranking:
                case Ranking.BY_CLASS:
                    return True
                case Ranking.BY_LINE:
                    passed = boxes.meeting(other.term.box, bit_range(first + 1, second))
                    return all(boxes.leaves[at].rule.conclusion == other.rule.conclusion for at in passed)
                case _:
                    assert_never(traits.ranking)
        case Resolution.UNIQUE:
            return True
        case Resolution.TREE:  # a blend may weigh the two leaves differently
            return False
        case Resolution.LIST:  # a class would move in the list, or be there once for twice
            passed = boxes.meeting(other.term.box, bit_range(first, second))
            return next(passed, None) is None
        case Resolution.VOTE | Resolution.TOTAL:  # where both fire, one vote or amount would be lost
            return boxes.empty(conjoin([one.term, other.term]).box)
        case _:
            assert_never(traits.resolution)


def joined(first: Condition, second: Condition, name: str, space: Space) -> Condition | None:
    """The first condition, widened in one name to take in the second; None if that is no plain rule."""
    cells, box = space.cells[name], space.term(first).box
    mask = box[name] | space.term(second).box[name]
    widened = mask_condition(name, cells, mask, accepted(cells.domain))
    parts = list(conjuncts(first))
    about_name = [index for index, part in enumerate(parts) if any(test.name == name for test in tests(part))]
    parts[about_name[0]] = widened
    merged = all_of(part for index, part in enumerate(parts) if index not in about_name[1:])
    if merged == TRUE or isinstance(widened, Or) or space.term(merged) != Term(box | {name: mask}):
        return None
    return merged
