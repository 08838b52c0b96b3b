"""The nodes of a TreeModel, and what every missingValueStrategy needs to know of them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum

from kb.engine.bitsets import Mask, bit_range
from kb.engine.terms import Space, Term, conjoin, disjoin
from kb.exchange import limits
from kb.exchange.building import RuleNames, writable
from kb.exchange.markup import Node
from kb.exchange.overlaps import Overlaps
from kb.exchange.plain import Plain, both, either
from kb.exchange.pmml.read.predicates import Predicates
from kb.exchange.pmml.read.target import Target
from kb.language.limits import MAX_BLOCKS
from kb.model import FALSE, Condition, Rule, Value

_MOST_COMPARED = 20  # earlier options, in looking for a repeated one; so the search is not quadratic


class Strategy(StrEnum):
    """What a tree does at a predicate that is unknown. The first is PMML's default."""

    NONE = "none"
    LAST_PREDICTION = "lastPrediction"
    NULL_PREDICTION = "nullPrediction"
    DEFAULT_CHILD = "defaultChild"
    WEIGHTED_CONFIDENCE = "weightedConfidence"
    AGGREGATE_NODES = "aggregateNodes"


@dataclass(eq=False)
class TreeNode:
    """A node, with the rows for which its predicate gives each answer."""

    element: Node
    true: Condition
    false: Condition
    unknown: Condition
    by_surrogate: Condition
    children: list["TreeNode"]

    @property
    def not_true(self) -> Condition:
        return either([self.false, self.unknown])

    @property
    def not_false(self) -> Condition:
        return either([self.true, self.unknown])


class TreeModel:
    def __init__(self, model: Node, predicates: Predicates, target: Target) -> None:
        self.predicates = predicates
        self.fields = predicates.fields
        self.budget = predicates.budget
        self.target = target
        self.strategy = Strategy(model.choice("missingValueStrategy", *Strategy))
        if_no_true_child = model.choice("noTrueChildStrategy", "returnNullPrediction", "returnLastPrediction")
        self.returns_last = if_no_true_child == "returnLastPrediction"
        self.penalty = 1.0 if target.numeric else model.number("missingValuePenalty", 1.0)
        if not 0 <= self.penalty <= 1:
            raise model.error("missingValuePenalty lies between 0 and 1")
        self.fields.sharing = self.strategy is Strategy.WEIGHTED_CONFIDENCE
        self._names = RuleNames("node")
        self._conditions: list[Condition] = []
        self.root = self._read(model.required_child("Node"), 0)
        self.space = Space(self.fields.domains, self._conditions)
        self.plain = Plain(self.space)
        self.overlaps = Overlaps(self.space)

    def _read(self, element: Node, depth: int) -> TreeNode:
        if depth >= MAX_BLOCKS:
            raise element.error(f"a tree may be at most {MAX_BLOCKS - 1} deep")
        children = element.children("Node")
        if len(children) > limits.MAX_CHILDREN:
            raise element.error(f"a node may have at most {limits.MAX_CHILDREN:,} children")
        if (inner := element.child("Regression", "DecisionTree")) is not None:
            raise inner.error("rules cannot keep a model inside a node")
        true = self.predicates.condition(element, "true")
        false = self.predicates.condition(element, "false")
        unknown = self.predicates.condition(element, "unknown")
        by_surrogate = self.predicates.by_surrogate(element)
        self._conditions += [true, false, unknown, by_surrogate]
        below = [self._read(child, depth + 1) for child in children]
        return TreeNode(element, true, false, unknown, by_surrogate, below)

    def leaf(self, node: TreeNode, score: Value, condition: Condition, penalty: float = 1.0) -> Rule:
        counts = self.target.counts(node.element, score, penalty)
        return Rule(condition, score, counts, name=self._names.take(node.element.get("id")))

    def writable(self, condition: Condition) -> Condition:
        return writable(condition, self.fields.any_input())

    def possible(self, condition: Condition) -> bool:
        return self.overlaps.possible(self.space.term(condition))

    def simplified(self, condition: Condition, known: Mapping[str, Mask] | None = None) -> Condition:
        """The same rows among those in the box `known`, said shortly; FALSE if there are none."""
        term = _within(self.space.term(self.budget.spend(condition)), known or {})
        return self.plain.term(term) if term is not None and self.overlaps.possible(term) else FALSE

    def in_the_way(self, enters: Sequence[Condition], stops: Sequence[Condition]) -> Iterator[list[int]]:
        """For each child, the earlier ones that may stop a row which would enter it."""
        boxes = self.overlaps.boxes(stops)
        for child, condition in enumerate(enters):
            term = self.space.term(condition)
            near = list(boxes.meeting(term.box, bit_range(0, child))) if child else []
            for earlier in near:
                self.budget.spend(stops[earlier])
            yield [earlier for earlier in near if self.overlaps.possible(term, boxes.terms[earlier])]

    def meets_unknown(self, children: Sequence[TreeNode]) -> Condition:
        """The rows that meet an unknown predicate before a true one."""
        in_the_way = self.in_the_way(
            [child.unknown for child in children], [child.true for child in children]
        )
        return either(
            both([child.unknown, *(children[number].not_true for number in earlier)])
            for child, earlier in zip(children, in_the_way, strict=True)
        )


def _within(term: Term, known: Mapping[str, Mask]) -> Term | None:
    """A shorter term that is the same for rows inside the box `known`; None if none of them meets it."""
    inside = conjoin([Term(dict(known)), Term(term.box)]).box
    if not all(inside.values()):
        return None
    kept = [Term({name: mask for name, mask in term.box.items() if inside[name] != known.get(name)})]
    for choice in term.choices:
        options: list[Term] = []
        for option in choice:
            shorter = _within(option, inside)
            if shorter is not None and shorter not in options[-_MOST_COMPARED:]:
                options.append(shorter)
        if not options:
            return None
        always_holds = Term({}) in options
        if not always_holds:
            kept.append(disjoin(options))
    return conjoin(kept)
