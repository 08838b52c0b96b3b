"""The tests that were weighed at one node. Their scores are the search's; the rest shows how those arise."""

from collections.abc import Callable
from typing import Any, NamedTuple, assert_never

import numpy as np

from kb.arrays import Codes, Flags, Floats
from kb.language.printer import print_value
from kb.learners.dataset import MISSING
from kb.learners.options import Criterion
from kb.learners.steps.parts import Amount, Line, Quantity
from kb.learners.steps.recorder import Recorder
from kb.learners.trees.splits import NO_TEST
from kb.learners.trees.tree import Indices, Split
from kb.model.spelling import listed

_LEAST_CHARGE = 1e-9  # less is rounding


class NodeSearch(NamedTuple):
    """What the grower found at a node. All but the cases are by column."""

    rows: Codes
    weights: Floats
    chosen: int
    splits: Codes
    varies: Flags
    gains: Floats
    split_infos: Floats
    scores: Floats  # NO_TEST for a test that may not compete
    cuts: Codes
    members: Callable[[int], Codes]  # finds a column's best set
    average_gain: float
    gain_unit: float  # turns a gain into the target's units


class Candidates:
    def __init__(self, recorder: Recorder, criterion: Criterion) -> None:
        self.recorder, self.data, self.criterion = recorder, recorder.data, criterion
        self.by_ratio = criterion == "gain-ratio"
        self.numeric = self.data.domain.numeric
        self.measure = "variance" if self.numeric else _measure(criterion)
        self.figure: Callable[[float], float] = Quantity if self.numeric else float

    def lines(self, search: NodeSearch) -> list[Line]:
        """The best few, in the table's order."""
        best_first = np.lexsort(
            (-search.gains, -search.scores, np.arange(len(search.gains)) != search.chosen)
        )
        allowed = best_first[search.gains[best_first] > NO_TEST]
        return [self._line(search, column) for column in sorted(allowed[: self.recorder.most].tolist())]

    def describe(self, rows: Codes, weights: Floats) -> dict[str, Any]:
        """Some cases' classes or mean, and their impurity."""
        impurity = {self.measure: self.figure(self._impurity(rows, weights))}
        if self.numeric:
            mean = np.average(self.data.numbers[rows], weights=weights)
            return {"rows": Amount(weights.sum()), "mean": Quantity(mean), **impurity}
        return {"counts": self.recorder.counts(self._totals(rows, weights)), **impurity}

    def _line(self, search: NodeSearch, column: int) -> Line:
        codes = self.data.codes[column][search.rows]
        known = codes != MISSING
        rows, weights = search.rows[known], search.weights[known]
        branch_of, name_of = self._branches(search, column, codes[known])
        order = np.argsort(branch_of, kind="stable")
        groups = np.split(order, np.flatnonzero(np.diff(branch_of[order])) + 1)
        groups = [group for group in groups if weights[group].any()]
        after = sum(weights[group].sum() * self._impurity(rows[group], weights[group]) for group in groups)
        after /= weights.sum()
        branches = [
            {"branch": name_of(int(branch_of[group[0]])), **self.describe(rows[group], weights[group])}
            for group in groups[: self.recorder.few + 1]
        ]
        if len(groups) > len(branches):
            branches.append({"branch": f"and {len(groups) - len(branches):,} more"})

        gain, known_share = search.gains[column] * search.gain_unit, weights.sum() / search.weights.sum()
        before = self._impurity(rows, weights)
        charge = known_share * (before - after) - gain
        split_info, competes = float(search.split_infos[column]), search.scores[column] > NO_TEST
        line = {
            "input": self.data.inputs[column].name,
            "branches": branches,
            "after": self.figure(after),
            "known": None if known.all() else float(known_share),
            "before": None if known.all() else self.figure(before),
            "charge": float(charge) if self.measure == "entropy" and charge > _LEAST_CHARGE else None,
            "gain": self.figure(gain),
        }
        if self.by_ratio:
            line |= {"split_info": split_info, "gain_ratio": float(gain / split_info)}
        return line | {"remark": "best" if column == search.chosen else None if competes else "passed over"}

    def _branches(
        self, search: NodeSearch, column: int, codes: Codes
    ) -> tuple[Indices, Callable[[int], str]]:
        """Each case's branch, and a way to name a branch."""
        value, domain = self.recorder.value, self.data.inputs[column].domain
        match split := Split(search.splits[column]):
            case Split.EACH:
                return codes.astype(np.int64), lambda code: value(column, code)
            case Split.CUT:
                second = codes > search.cuts[column]
                below, above = int(codes[~second].max()), int(codes[second].min())
                if domain.numeric:
                    threshold = print_value(self.data.bound(column, below, above).value, domain)
                else:
                    threshold = value(column, (below + above - 1) // 2)
                names = [f"<= {threshold}", f"> {threshold}"]
            case Split.GROUP | Split.ONE:
                second = ~np.isin(codes, search.members(column))
                sides = (np.unique(codes[side]).tolist() for side in (~second, second))
                names = [listed([value(column, code) for code in side], 3, "or") for side in sides]
            case _:
                assert_never(split)
        return second.astype(np.int64), names.__getitem__

    def _totals(self, rows: Codes, weights: Floats) -> Floats:
        return np.bincount(self.data.y[rows], weights, len(self.data.classes)).astype(np.float64)

    def _impurity(self, rows: Codes, weights: Floats) -> float:
        if self.numeric:
            numbers = (
                self.data.numbers[rows] - self.data.numbers[rows[0]]
            )  # equal numbers then give exactly 0
            return float(np.average((numbers - np.average(numbers, weights=weights)) ** 2, weights=weights))
        totals = self._totals(rows, weights)
        shares = totals[totals > 0] / totals.sum()
        match self.criterion:
            case "gain" | "gain-ratio":
                return float(shares @ np.log2(1 / shares))
            case "gini":
                return float(1 - shares @ shares)
            case "error":
                return float(1 - shares.max())
            case _:
                assert_never(self.criterion)


def _measure(criterion: Criterion) -> str:
    match criterion:
        case "gain" | "gain-ratio":
            return "entropy"
        case "gini" | "error":
            return criterion
        case _:
            assert_never(criterion)
