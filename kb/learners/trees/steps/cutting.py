"""Cutting a tree back: each decision with the figures on both sides of it."""

from collections import defaultdict
from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from kb.arrays import Flags, Floats
from kb.learners.options import TreeOptions
from kb.learners.steps.parts import Amount, Line, Quantity, Table, Worked
from kb.learners.steps.recorder import Recorder
from kb.learners.steps.words import MOST_TERMS, more, rows, written
from kb.learners.trees import routing
from kb.learners.trees.steps.growth import Growth
from kb.learners.trees.tree import NO_NODE, Records, Tree, target_unit

Way = Literal["collapse", "reduced-error", "mdl", "cost-complexity"]

_KEEP, _CUT = "keep", "make it a leaf"
_VERDICTS = {routing.KEPT: _KEEP, routing.MADE_LEAF: _CUT, routing.RAISED: "raise its largest branch"}
_BOTTOM_UP = "From the bottom up, a node becomes a leaf if that is no worse than its subtree."
_WAYS: dict[Way, tuple[str, str]] = {
    "collapse": ("Dropping idle subtrees", "A subtree that corrects no training error becomes a leaf."),
    "reduced-error": (
        "Pruning by reduced error",
        f"A leaf and a subtree are judged by their errors on the rows held out. {_BOTTOM_UP}",
    ),
    "mdl": (
        "Pruning by description length",
        "A leaf takes bits to name its class and its errors. A subtree takes bits to name its test, and then "
        f"those of its branches. {_BOTTOM_UP}",
    ),
    "cost-complexity": (
        "Pruning by cost and complexity",
        f"A leaf costs its errors plus a price: alpha times the rows of the whole table. {_BOTTOM_UP}",
    ),
}


class _Decision(NamedTuple):
    node: int  # its index in the tree as it was grown
    column: int
    weight: float
    errors: float
    as_leaf: float
    as_subtree: float
    terms: list[float]  # that add up to `as_subtree`
    verdict: str
    as_largest: float | None = None


class TreeSteps:
    """The working of one tree. Trees that are grown only to cross-validate it get none."""

    def __init__(self, recorder: Recorder, options: TreeOptions) -> None:
        self.recorder, self.data = recorder, recorder.data
        self.growth = Growth(recorder, options)
        self._unit = target_unit(self.data)
        self._decisions: list[_Decision] = []
        self._branch_estimates = defaultdict[int, list[float]](list)

    def held_out(self, held: Floats) -> None:
        amount = rows(float(self.data.weights @ held))
        self.growth.remarks.append(f"Held out for pruning, and not counted here: {amount}.")

    def cheapest_chosen(
        self, way: Way, tree: Tree, as_leaf: Floats, as_test: Floats, costs: Floats, leaves: Flags
    ) -> None:
        """`costs` are those of each node's cheapest subtree, and `leaves` the nodes that are best alone."""
        nodes, decisions = tree.nodes, []
        for index in tree.reachable()[::-1].tolist():
            node = nodes[index]
            if not node["child_count"] or (way == "collapse" and not leaves[index]):
                continue
            terms = costs[node["first_child"] : node["first_child"] + node["child_count"]].tolist()
            if way == "mdl":
                terms.insert(0, as_test[index])
            origin = int(node["origin"]) if way == "reduced-error" else index  # that tree is a copy
            figures = node["column"], node["weight"], node["errors"], as_leaf[index], sum(terms)
            decisions.append(_Decision(origin, *figures, terms, _CUT if leaves[index] else _KEEP))
        if decisions:
            title, introduction = _WAYS[way]
            if way == "cost-complexity":
                introduction += (
                    f" Here a leaf's price is {written(self._cost(as_leaf[0] - nodes['errors'][0]))}."
                )
            self.recorder.section(title, introduction)
            counted = way in ("collapse", "reduced-error")
            self._add(decisions, tree, tree.pruned_at(leaves), self._errors if counted else self._cost)

    def estimated(self, notes: Records) -> None:
        """Takes the notes from one call of `routing.prune_by_errors`, and clears them for the next."""
        for note in notes[notes["event"] != routing.NO_EVENT]:
            index = int(note["node"])
            if note["event"] == routing.BRANCH_DONE:
                self._branch_estimates[index].append(float(note["estimate"]))
                continue
            figures = note["column"], note["weight"], note["errors"], note["as_leaf"], note["as_subtree"]
            terms, verdict = self._branch_estimates.pop(index), _VERDICTS[note["event"]]
            as_largest = None if note["largest"] == NO_NODE else float(note["estimate"])
            self._decisions.append(_Decision(index, *figures, terms, verdict, as_largest))
        notes["event"] = routing.NO_EVENT

    def pruned_by_errors(self, before: Tree, after: Tree, confidence: float) -> None:
        if not self._decisions:
            return
        self.recorder.section(
            "Pruning by estimated errors",
            "A leaf's estimate is its rows times the upper confidence limit of its error rate (confidence "
            f"factor {confidence:g}). A subtree's is the sum over its branches. From the bottom up, a node "
            "becomes a leaf, or its largest branch takes all its rows and its place, unless that is worse by "
            f"more than {routing.SIMPLER_MARGIN}. A raised branch is pruned again.",
        )
        self._add(self._decisions, before, after, float)

    def cross_validated(self, alphas: Floats, losses: Floats, chosen: int, folds: int) -> None:
        """Neighbouring alphas with the same errors share a line."""
        starts = np.flatnonzero(np.diff(losses, prepend=np.inf)).tolist()
        nearest = sorted(sorted(starts, key=lambda start: abs(start - chosen))[: self.recorder.most])
        lines = [
            {
                "alpha": self._in_units(alphas[start]),
                "errors": self._errors(losses[start]),
                "remark": "best" if start == chosen else None,
            }
            for start in nearest
        ]
        self.recorder.section(
            "Choosing alpha",
            f"Alpha sets the price of a leaf. For each of {folds} folds, a tree is grown without the fold, "
            "pruned at each alpha, and tried on the fold. An alpha is listed where the errors change.",
        )
        alpha = self._in_units(alphas[chosen])
        self.recorder.add(
            "alpha",
            "",
            Table("alphas", lines),
            more(len(starts) - len(lines), "alpha"),
            f"Take alpha = {written(alpha)}, the highest with the fewest errors.",
            alpha=alpha,
        )

    def limited(self, option: str, limit: int, before: Tree, after: Tree) -> None:
        if after is not before:
            self.recorder.section(
                f"Keeping to {option} = {limit}",
                "Of the subtrees that fit, that with the least error is kept.",
            )
            self.recorder.add("limit", "", self._change(before, after))

    def _add(
        self, decisions: list[_Decision], before: Tree, after: Tree, figure: Callable[[float], float]
    ) -> None:
        """Shows the decisions at the nodes that were shown growing, and the highest few other cuts."""
        shown = self.growth.shown.keys()
        other_cuts = sorted({each.node for each in decisions if each.verdict != _KEEP} - shown)
        wanted = shown | other_cuts[: self.recorder.few]
        lines = [self._line(each, figure) for each in decisions if each.node in wanted]
        lines = lines[-2 * self.recorder.most :]  # raising may prune a node many times
        self.recorder.add(
            "pruning",
            "",
            Table("pruning", lines),
            more(len(decisions) - len(lines), "decision"),
            self._change(before, after),
        )

    def _line(self, decision: _Decision, figure: Callable[[float], float]) -> Line:
        as_subtree = figure(decision.as_subtree)
        if type(as_subtree) is float and len(decision.terms) <= MOST_TERMS:
            as_subtree = Worked(as_subtree, " + ".join(map(written, decision.terms)))
        return {
            "node": self.growth.numbers[decision.node],
            "test": self.data.inputs[decision.column].name,
            "rows": Amount(decision.weight),
            "errors": self._errors(decision.errors),
            "as_leaf": figure(decision.as_leaf),
            "as_subtree": as_subtree,
            "largest_branch": decision.as_largest,
            "decision": decision.verdict,
        }

    def _change(self, before: Tree, after: Tree) -> str:
        old, new = (int((tree.nodes["child_count"][tree.reachable()] == 0).sum()) for tree in (before, after))
        return (
            f"The tree keeps its {old:,} leaves." if old == new else f"Of {old:,} leaves, it keeps {new:,}."
        )

    def _in_units(self, squared: float) -> Quantity:
        return Quantity(float(squared) * self._unit * self._unit)

    def _errors(self, errors: float) -> float:
        """Rows that are wrong, or a sum of squares."""
        return self._in_units(errors) if self.data.domain.numeric else Amount(errors)

    def _cost(self, cost: float) -> float:
        return self._in_units(cost) if self.data.domain.numeric else float(cost)
