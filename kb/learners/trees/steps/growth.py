"""Growing a tree: at each node the candidates, the choice, and what becomes of each branch."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from kb.arrays import Codes, Flags, Floats
from kb.learners.options import TreeOptions
from kb.learners.steps.parts import Amount, Line, Table
from kb.learners.steps.recorder import Recorder
from kb.learners.steps.words import MOST_TERMS, more, rows, rows_by_class, written
from kb.learners.trees import leaves
from kb.learners.trees.conditions import Branches
from kb.learners.trees.splits import NEARLY_ALL, NO_TEST
from kb.learners.trees.steps.candidates import Candidates, NodeSearch
from kb.learners.trees.tree import Tree
from kb.model import TRUE, Condition, merge_bounds
from kb.model.spelling import listed

_MEASURES = {
    "entropy": "Entropy is -sum(p log2 p), over the shares p of the classes.",
    "gini": "The Gini index is 1 - sum(p^2), over the shares p of the classes.",
    "error": "The error is the share of the rows outside the commonest class. The Gini index breaks ties.",
    "variance": "The variance is the mean squared distance from the mean.",
}
_GAIN = (
    '"After" is the average over a test\'s branches, weighted by their rows, and the gain is the fall from '
    "the node's own figure. Each input is shown with its best test."
)
_RATIO = (
    "Split info is the entropy of the branches' sizes, and the gain ratio is gain / split info. A test with "
    "less than the average gain is passed over."
)
_SMALL_SHARES = "Without the tiny shares of rows, which the search leaves out"
_EXTRA_COLUMNS = {
    "known": '"Known" is the share of rows with no blank in the input. The gain is then known x '
    "(before - after), both on those rows. A row with a blank is shared among the branches.",
    "charge": "The best of n two-way tests is charged log2(n) / rows, which is taken off its gain.",
}


class _Node(NamedTuple):
    figures: dict[str, Any]
    searched: dict[str, Any] | None  # the same of the cases that the search took, if it left some out
    candidates: list[Line]
    allowed: int  # how many candidates there were
    refused: list[str]  # inputs that vary here and yet have no test
    average_gain: float


class Growth:
    """Holds the first nodes' searches until the tree is grown, and their branches are known."""

    def __init__(self, recorder: Recorder, options: TreeOptions) -> None:
        self.recorder, self.data = recorder, recorder.data
        self.candidates = Candidates(recorder, options.criterion)
        self.shown: dict[int, _Node] = {}  # by index in the tree
        self.numbers: dict[int, int] = {}  # of all nodes with a test, likewise
        self.remarks: list[str] = []

    @property
    def room(self) -> int:
        return self.recorder.most - len(self.shown)

    @np.errstate(all="ignore")  # the squares of a numeric target may overflow
    def searched(self, index: int, cases: tuple[Codes, Floats], search: NodeSearch) -> None:
        allowed = search.gains > NO_TEST
        refused = [self.data.inputs[column].name for column in np.flatnonzero(search.varies & ~allowed)]
        took_all = search.weights.sum() >= cases[1].sum() * NEARLY_ALL
        self.shown[index] = _Node(
            self.candidates.describe(*cases),
            None if took_all else self.candidates.describe(search.rows, search.weights),
            self.candidates.lines(search),
            int(allowed.sum()),
            refused,
            search.average_gain,
        )

    def grown(self, tree: Tree, stops: Mapping[str, Flags]) -> None:
        """`stops` has each reason not to split, and the nodes of which it is true."""
        tests = np.flatnonzero(tree.nodes["child_count"]).tolist()
        self.numbers = {index: n for n, index in enumerate(dict.fromkeys([*self.shown, *tests]), 1)}
        self.recorder.section("Growing the tree", *self._introduction())
        branches, paths = Branches(self.data, tree), dict[int, Condition]({0: TRUE})
        if not tests:
            self.recorder.add("node", "Node 1: all rows", f"It is a {self._fate(tree, 0, stops)}.")
        for index, node in self.shown.items():
            children, outcomes = branches.children(index), []
            for child in children:
                paths[child] = merge_bounds((paths[index], branches.in_path(index, child)))
            for child in children[: self.recorder.most]:
                branch = self.recorder.condition(branches.in_path(index, child))
                outcomes.append({"branch": branch, "leads_to": self._fate(tree, child, stops)})
            path = self.recorder.condition(paths[index]) if index else "all rows"
            chosen = self.data.inputs[branches.column[index]].name
            self.recorder.add(
                "node",
                f"Node {self.numbers[index]}: {path}",
                self._figures(node.figures),
                f"{_SMALL_SHARES}: {self._figures(node.searched)}" if node.searched else "",
                Table("candidates", node.candidates),
                more(node.allowed - len(node.candidates), "input"),
                f"No test on {listed(node.refused, joint='or')} is allowed here." if node.refused else "",
                *(self._arithmetic(node, chosen) if index == 0 else ()),
                self._choice(node, chosen),
                Table("branches", outcomes),
                more(len(children) - len(outcomes), "value"),
                node=self.numbers[index],
                **node.figures,
                searched=node.searched,
                chosen=chosen,
            )
        self.recorder.leave_out("node", len(tests) - len(self.shown))

    def _introduction(self) -> list[str]:
        sentences = [_MEASURES[self.candidates.measure], _GAIN, *[_RATIO] * self.candidates.by_ratio]
        lines = [line for node in self.shown.values() for line in node.candidates]
        extra = [text for key, text in _EXTRA_COLUMNS.items() if any(line[key] is not None for line in lines)]
        if any(node.refused for node in self.shown.values()):
            extra.append(
                "A test is not allowed if its branches are too small or too many, or it cannot gain."
            )
        if self.data.costs is not None:
            extra.append("At the end, each leaf is given the class whose mistakes cost the least.")
        return [" ".join(sentences), *([" ".join(extra)] if extra else []), *self.remarks]

    def _figures(self, figures: Mapping[str, Any]) -> str:
        measure = self.candidates.measure
        if self.data.domain.numeric:
            cases = f"{rows(figures['rows'])}, mean {written(figures['mean'])}"
        else:
            cases = rows_by_class(figures["counts"])
        return f"{cases}, {measure} {written(figures[measure])}"

    def _arithmetic(self, node: _Node, chosen: str) -> list[str]:
        """One candidate's sums written out as an example, if they are short and plain."""
        line, measure = (
            next(line for line in node.candidates if line["input"] == chosen),
            self.candidates.measure,
        )
        if self.data.domain.numeric or line["known"] is not None or line["charge"] is not None:
            return []
        counts = [count for count in node.figures["counts"].values() if count]
        sizes = [sum(branch.get("counts", {}).values()) for branch in line["branches"]]
        if max(len(counts), len(sizes)) > MOST_TERMS or not all(sizes):
            return []
        total, before, after = Amount(sum(counts)), written(node.figures[measure]), written(line["after"])
        shares = [f"{count}/{total}" for count in counts]
        impurity = {
            "entropy": "-" + " - ".join(f"{share} log2({share})" for share in shares),
            "gini": "1 - " + " - ".join(f"({share})^2" for share in shares),
            "error": f"1 - {max(counts)}/{total}",
        }[measure]
        branches = zip(sizes, line["branches"], strict=True)
        terms = " + ".join(
            f"{Amount(size)}/{total} x {written(branch[measure])}" for size, branch in branches
        )
        return [
            f"{measure} = {impurity} = {before}",
            f"after {chosen} = {terms} = {after}",
            f"gain of {chosen} = {measure} - after = {written(line['gain'])}",
        ]

    def _choice(self, node: _Node, chosen: str) -> str:
        key = "gain_ratio" if self.candidates.by_ratio else "gain"
        scores = {line["input"]: line[key] for line in node.candidates if line["remark"] != "passed over"}
        average = f"The average gain is {written(node.average_gain)}. " if self.candidates.by_ratio else ""
        best = scores.pop(chosen)
        tie = " Of equals, the first wins." if any(math.isclose(best, n) for n in scores.values()) else ""
        return (
            f"{average}Split on {chosen}: its {key.replace('_', ' ')}, {written(best)}, is the highest.{tie}"
        )

    def _fate(self, tree: Tree, index: int, stops: Mapping[str, Flags]) -> str:
        if index in self.numbers:
            return f"node {self.numbers[index]}"
        reason = next((reason for reason, nodes in stops.items() if nodes[index]), "no test is allowed")
        return f"leaf {leaves.conclusions(self.data, tree, np.array([index]))[index]} ({reason})"
