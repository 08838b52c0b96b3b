"""A lowered decision as a TreeModel.

PMML's own way to share a row, weightedConfidence, knows nothing of new categories, and evaluators stop it
at the first blank. So the model works the blend out in derived fields, which they all run alike.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import count
from typing import assert_never
from xml.etree.ElementTree import Element

from kb.exchange.lowering.clauses import Clause
from kb.exchange.lowering.folding import TreeFormulas
from kb.exchange.lowering.form import Blend, FirstHit, Lowered, Mean, OnlyHit, Split, Tree
from kb.exchange.lowering.formulas import Choice, Formula, Named, Product, Quotient, Sum
from kb.exchange.markup import element
from kb.exchange.plain import both
from kb.exchange.pmml.write.expressions import apply, double, field_ref, spelled, truth
from kb.exchange.pmml.write.fields import DOUBLE, STRING, Fields, target_type
from kb.exchange.pmml.write.hits import Hit, gate, hits, score_distribution
from kb.model import FALSE, TRUE, Compare, Condition, Missing, Value, all_of
from kb.model.spelling import spell_number

_NESTING = 8  # the levels of a tree in one expression; readers limit the depth of XML
OWN_NODE = "#"  # how the id of a node that is no rule starts


def flat_tree_model(selection: FirstHit | OnlyHit, lowered: Lowered, fields: Fields) -> Element:
    """A tree of one level, for a list of rules."""
    nodes = _Nodes(lowered, fields)
    return nodes.model(list(map(nodes.leaf, hits(selection, lowered.default))))


def tree_model(tree: Tree, lowered: Lowered, fields: Fields) -> Element:
    for name, formula in tree.definitions.items():
        fields.define_as(name, formula)
    nodes = _Nodes(lowered, fields)
    fired = nodes.branches(tree.root) if tree.exclusive else list(map(nodes.leaf, hits(tree.leaves, None)))
    if tree.sharing is None and lowered.default is None:
        return nodes.model(fired)
    unfired = _Unfired(tree, nodes.gate.passed, fields)

    def children(winners: Sequence[Element] = ()) -> list[Element]:
        """An evaluator never turns back, so rows that fire no leaf are taken out first."""
        default = [nodes.leaf(Hit(TRUE, lowered.default))] if lowered.default else []
        return [nodes.inner(unfired.none_fires, [*winners, *default]), *fired]

    match tree.sharing:
        case None:
            return nodes.model(children())
        case Blend():
            winners, confidence = unfired.blend(tree.sharing)
            return nodes.model(
                children([nodes.winner(*each) for each in winners]), shared_confidence=confidence
            )
        case Mean():
            return nodes.model(children(), mean=unfired.mean(tree.sharing))
        case _:
            assert_never(tree.sharing)


class _Nodes:
    def __init__(self, lowered: Lowered, fields: Fields) -> None:
        self.decision = lowered.decision
        self.fields = fields
        self.gate = gate(lowered)
        self.any_score: Value = self.decision.classes[0] if self.decision.classes else 0.0
        self.has_confidence = bool(self.decision.classes) and any(
            each.rule.counts for each in lowered.clauses
        )
        self.marker = OWN_NODE
        while any(clause.title.startswith(self.marker) for clause in lowered.clauses):
            self.marker += OWN_NODE
        self._numbers = count(1)

    def leaf(self, hit: Hit) -> Element:
        clause, rule = hit.clause, hit.clause.rule
        parts = [
            self.fields.predicate(hit.when),
            *(score_distribution(clause) or self._certain(clause.value)),
        ]
        rows = None if rule.counts is None else spell_number(rule.support)
        return element("Node", parts, id=clause.title, score=spelled(clause.value), recordCount=rows)

    def winner(self, when: Condition, name: str) -> Element:
        """For a class that wins a shared row."""
        parts = [self.fields.predicate(when), *self._certain(name)]
        return element("Node", parts, id=f"{self.marker}shared{next(self._numbers)}", score=name)

    def inner(self, when: Condition, children: list[Element]) -> Element:
        predicate = self.fields.predicate(when)
        if self.fields.chained:  # a row that meets no child ends here, and the id says it has no decision
            parts = [predicate, *self._certain(self.any_score), *children]
            return element(
                "Node", parts, id=f"{self.marker}none{next(self._numbers)}", score=spelled(self.any_score)
            )
        if not children:  # a row that meets no child gets no prediction, but a node needs a child for that
            children = [element("Node", [self.fields.predicate(FALSE)], score=spelled(self.any_score))]
        return element("Node", [predicate, *children])

    def _certain(self, score: Value) -> list[Element]:
        """JPMML stops when it is asked for the confidence of a node that states none."""
        if not self.has_confidence:
            return []
        return [element("ScoreDistribution", value=score, recordCount=0, confidence=1, probability=1)]

    def branches(self, split: Split) -> list[Element]:
        return [
            self.leaf(Hit(true, target))
            if isinstance(target, Clause)
            else self.inner(true, self.branches(target))
            for target, true, _ in split.branches
        ]

    def root(self, children: list[Element]) -> Element:
        overrides, passed = self.gate
        if overrides or passed != TRUE:
            children = [*map(self.leaf, overrides), self.inner(passed, children)]
        return self.inner(TRUE, children)

    def model(
        self, children: list[Element], shared_confidence: Named | None = None, mean: Named | None = None
    ) -> Element:
        fields, name, root = self.fields, self.decision.name, self.root(children)
        if not fields.chained:
            fields.read_prediction()
            fields.read_result(f"rule_{name}", "entityId", STRING, None)
            if self.has_confidence:
                fields.read_result(f"confidence_{name}", "confidence", DOUBLE, None)
            return fields.model("TreeModel", root)
        node = field_ref(fields.hidden_output(f"node_{name}", "entityId", STRING))

        def id_lacks(start: str) -> Element:
            return apply("not", apply("matches", node, fields.expression(f"^{start}.*$")))

        def give(prefix: str, feature: str, data_type: Mapping[str, str], if_shared: Named | None) -> None:
            own = field_ref(fields.hidden_output(f"own_{prefix}_{name}", feature, data_type))
            value = apply("if", id_lacks(f"{self.marker}none"), own)
            if if_shared is not None:
                not_shared = truth(Missing(if_shared.name), fields.field_of)
                value = apply("if", not_shared, value, fields.expression(if_shared))
            fields.give_result(f"{prefix}_{name}", data_type, value, None)

        give("predicted", "predictedValue", target_type(self.decision), mean)
        if self.has_confidence:
            give("confidence", "confidence", DOUBLE, shared_confidence)
        is_rule = id_lacks(self.marker)
        if mean is not None:
            is_rule = apply("and", is_rule, truth(Missing(mean.name), fields.field_of))
        fields.give_result(f"rule_{name}", STRING, node, is_rule)
        return fields.model("TreeModel", root, noTrueChildStrategy="returnLastPrediction")


class _Unfired:
    """Derived fields for the rows that fire no leaf. `passed` holds for those that get as far as the tree."""

    def __init__(self, tree: Tree, passed: Condition, fields: Fields) -> None:
        self.passed = passed
        self.fields = fields
        self.root = tree.root
        fired = TreeFormulas(tree, fields.define, _NESTING).count_fired()
        self.none_fires = Compare(fields.define(fired or 0.0).name, "=", 0.0)

    @cached_property
    def parts(self) -> dict[int, Named]:
        """By place, each leaf's part of the row. As fields, so that no class repeats the tree."""
        return dict(self._parts(self.root, Choice(((self.none_fires, 1.0),), 0.0)))

    def _parts(self, split: Split, whole: Formula) -> Iterator[tuple[int, Named]]:
        # Every branch takes a part of a new category, and the test for one names all the others.
        uses = Counter(share.when for branch in split.branches for share in branch.shares)
        flags: dict[Condition, Condition] = {
            when: Compare(self.fields.define(Choice(((when, 1.0),), 0.0)).name, "=", 1.0)
            for when, times in uses.items()
            if times > 1 and not isinstance(when, Missing)
        }
        for target, _, shares in split.branches:
            cases = tuple((flags.get(when, when), share) for when, share in shares)
            part = self.fields.define(Product(whole, Choice(cases, 0.0)))
            if isinstance(target, Clause):
                yield target.place, part
            else:
                yield from self._parts(target, part)

    def blend(self, blend: Blend) -> tuple[list[tuple[Condition, str]], Named]:
        """The classes, of which the first whose condition holds has won, and a field with the confidence."""
        fields = self.fields
        totals = {name: self._weighted_sum(shares) for name, shares in blend.shares.items()}
        whole = fields.define(Sum(tuple(totals.values())))
        best = Named(fields.derive(apply("max", double(0), *map(fields.expression, totals.values()))))
        winners = []
        for name, total in totals.items():
            behind = apply("-", fields.expression(best), fields.expression(total))
            slack = fields.derive(apply("-", fields.expression(Product(blend.tie_margin, whole)), behind))
            leads = all_of([_is_positive(whole), Compare(slack, ">=", 0.0)])
            winners.append((leads, name))
        counted = whole if blend.counted is None else self._weighted_sum(dict.fromkeys(blend.counted, 1.0))
        return winners, self._where_reached(counted, Quotient(best, whole))

    def mean(self, mean: Mean) -> Named:
        values = {place: float(value) for place, value in mean.values.items()}
        whole = self._weighted_sum(dict.fromkeys(mean.values, 1.0))
        return self._where_reached(whole, Quotient(self._weighted_sum(values), whole))

    def _weighted_sum(self, values: Mapping[int, float]) -> Named:
        addends = (Product(value, self.parts[place]) for place, value in values.items())
        return self.fields.define(Sum((0.0, *addends)))

    def _where_reached(self, part: Named, value: Formula) -> Named:
        """A field with the value for a shared row whose `part` is not zero, and missing for any other."""
        return self.fields.define(Choice(((both([self.passed, _is_positive(part)]), value),), None))


def _is_positive(number: Named) -> Condition:
    return Compare(number.name, ">", 0.0)
