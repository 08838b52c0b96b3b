"""Formulas over the leaves of a lowered tree."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import groupby
from typing import NamedTuple

from kb.exchange.lowering.clauses import Clause
from kb.exchange.lowering.form import Branch, Split, Tree
from kb.exchange.lowering.formulas import Choice, Coalesce, Combination, Formula, Named, Product, Sum
from kb.exchange.plain import either
from kb.model import Condition

_CASES_PER_LEVEL = 100  # writers group a long list of parts, so a very wide split counts as several levels


class _Leaf(NamedTuple):
    path: tuple[int, ...]  # the number of its branch at each split
    value: Formula


class _Folded(NamedTuple):
    formula: Formula
    depth: int


class TreeFormulas:
    """Formats limit how deep an expression goes, so `define` names any formula that is `nesting` splits deep.

    Each method gives None if no leaf has a value.
    """

    def __init__(self, tree: Tree, define: Callable[[Formula], Named], nesting: int) -> None:
        self._root = tree.root
        self._paths = dict(_paths(tree.root, ()))
        self._define = define
        self._nesting = nesting

    def first_fired(self) -> Formula | None:
        """The place of the first leaf that fires."""
        return self._over({place: place for place in self._paths}, Coalesce, fired=True)

    def count_fired(self) -> Formula | None:
        return self._over(dict.fromkeys(self._paths, 1.0), Sum, fired=True)

    def over_reached(self, values: Mapping[int, Formula], combine: Combination) -> Formula | None:
        """The values, by place, of the leaves that get a part of the row. A sum weighs each by its part."""
        return self._over(values, combine, fired=False)

    def _over(self, values: Mapping[int, Formula], combine: Combination, *, fired: bool) -> Formula | None:
        """Only the paths to these leaves are walked, since each of many classes has few."""
        leaves = [
            _Leaf(self._paths[place], values[place]) for place in sorted(values) if place in self._paths
        ]
        return self._fold(self._root, 0, leaves, combine, fired=fired).formula if leaves else None

    def _fold(
        self, node: Split | Clause, level: int, leaves: Iterable[_Leaf], combine: Combination, *, fired: bool
    ) -> _Folded:
        if isinstance(node, Clause):
            [leaf] = leaves
            return _Folded(leaf.value, 0)
        cases: list[tuple[Condition, Formula]] = []
        depth = 0
        for number, group in groupby(leaves, key=lambda leaf: leaf.path[level]):
            branch = node.branches[number]
            below, depth_below = self._fold(branch.target, level + 1, group, combine, fired=fired)
            depth = max(depth, depth_below)
            if fired:
                cases.append((branch.true, below))
            else:
                reached = either(share.when for share in branch.shares)
                cases.append((reached, _weighted(below, branch) if combine is Sum else below))
        formula: Formula
        first_case_settles = len(cases) == 1 or (fired and (node.exclusive or depth == 0))
        if first_case_settles:
            formula = Choice(tuple(cases), combine.neutral)
        else:
            formula = combine(tuple(Choice((case,), combine.neutral) for case in cases))
        depth += 1 + int(math.log(len(cases), _CASES_PER_LEVEL))
        return _Folded(self._define(formula), 0) if depth >= self._nesting else _Folded(formula, depth)


def _paths(split: Split, path: tuple[int, ...]) -> Iterator[tuple[int, tuple[int, ...]]]:
    """Each leaf's place and path."""
    for number, (target, _, _) in enumerate(split.branches):
        if isinstance(target, Clause):
            yield target.place, (*path, number)
        else:
            yield from _paths(target, (*path, number))


def _weighted(value: Formula, branch: Branch) -> Formula:
    """The value times the branch's part, for a row that is known to have one of its shares."""
    first, *others = branch.shares
    if not others:
        return _times(first.part, value)
    if isinstance(value, float):
        return Choice(tuple((when, _times(part, value)) for when, part in others), _times(first.part, value))
    return Product(Choice(tuple(others), first.part), value)


def _times(part: Formula, value: Formula) -> Formula:
    if isinstance(part, float) and isinstance(value, float):
        return part * value
    return value if part == 1.0 else Product(part, value)
