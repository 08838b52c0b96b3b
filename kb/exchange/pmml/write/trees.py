"""A lowered decision as a TreeModel.

PMML's own way to share a row, weightedConfidence, knows nothing of new categories, and evaluators stop it
at the first blank. So the model works the blend out in derived fields, which they all run alike.
"""

from collections.abc import Mapping, Sequence
from typing import assert_never
from xml.etree.ElementTree import Element

from kb.exchange.lowering.clauses import Clause
from kb.exchange.lowering.folding import TreeFormulas
from kb.exchange.lowering.form import Blend, FirstHit, Lowered, Mean, OnlyHit, Split, Tree
from kb.exchange.lowering.formulas import Choice, Formula, Named, Product, Quotient, Sum
from kb.exchange.markup import element
from kb.exchange.plain import both
from kb.exchange.pmml.write.expressions import apply, double, field_ref, spelled, truth
from kb.exchange.pmml.write.fields import DOUBLE, STRING, Fields, mining_schema
from kb.exchange.pmml.write.hits import Hit, gate, hits, score_distribution
from kb.model import FALSE, TRUE, Compare, Condition, Missing, all_of
from kb.model.spelling import spell_number

_NESTING = 8  # the levels of a tree in one expression; readers limit the depth of XML


def flat_tree_model(selection: FirstHit | OnlyHit, lowered: Lowered, fields: Fields) -> Element:
    """A tree of one level, for a list of rules that conclude numbers."""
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
            return nodes.model(children(winners), confidence)
        case Mean():
            mean = unfired.mean(tree.sharing)
            return _model_with_mean(nodes.root(children()), mean, fields)
        case _:
            assert_never(tree.sharing)


class _Nodes:
    def __init__(self, lowered: Lowered, fields: Fields) -> None:
        self.decision = lowered.decision
        self.fields = fields
        self.gate = gate(lowered)

    def leaf(self, hit: Hit) -> Element:
        clause, rule = hit.clause, hit.clause.rule
        parts = [self.fields.predicate(hit.when), *score_distribution(clause)]
        count = None if rule.counts is None else spell_number(rule.support)
        return element("Node", parts, id=clause.title, score=spelled(clause.value), recordCount=count)

    def inner(self, when: Condition, children: list[Element]) -> Element:
        if not children:  # a row that meets no child gets no prediction, but a node needs a child for that
            any_score = self.decision.classes[0] if self.decision.classes else 0
            children = [element("Node", [self.fields.predicate(FALSE)], score=any_score)]
        return element("Node", [self.fields.predicate(when), *children])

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

    def model(self, children: list[Element], shared_confidence: Named | None = None) -> Element:
        root = self.root(children)
        outputs = [self.fields.output("rule", "entityId", **STRING)]
        if not self.decision.domain.numeric:
            outputs += self._confidence_outputs(shared_confidence)
        return self.fields.model("TreeModel", root, outputs)

    def _confidence_outputs(self, shared: Named | None) -> list[Element]:
        fields = self.fields
        if shared is None:
            return [fields.output("confidence", "confidence", **DOUBLE)]
        of_leaf = fields.output("leaf_confidence", "confidence", isFinalResult="false", **DOUBLE)
        not_shared = truth(Missing(shared.name), fields.field_of)
        chosen = apply("if", not_shared, field_ref(of_leaf.attrib["name"]), fields.expression(shared))
        return [of_leaf, fields.output("confidence", "transformedValue", chosen, **DOUBLE)]


class _Unfired:
    """Derived fields for the rows that fire no leaf. `passed` holds for those that get as far as the tree."""

    def __init__(self, tree: Tree, passed: Condition, fields: Fields) -> None:
        self.passed = passed
        self.fields = fields
        self.formulas = TreeFormulas(tree, fields.define, _NESTING)
        self.none_fires = Compare(fields.define(self.formulas.count_fired() or 0.0).name, "=", 0.0)

    def blend(self, blend: Blend) -> tuple[list[Element], Named]:
        """A node for each class, of which the first that holds has won, and a field with the confidence."""
        fields = self.fields
        totals = {name: self._weighted_sum(shares) for name, shares in blend.shares.items()}
        whole = fields.define(Sum(tuple(totals.values())))
        best = Named(fields.derive(apply("max", double(0), *map(fields.expression, totals.values()))))
        winners = []
        for name, total in totals.items():
            behind = apply("-", fields.expression(best), fields.expression(total))
            slack = fields.derive(apply("-", fields.expression(Product(blend.tie_margin, whole)), behind))
            leads = all_of([_is_positive(whole), Compare(slack, ">=", 0.0)])
            winners.append(element("Node", [fields.predicate(leads)], score=name))
        counted = whole if blend.counted is None else self._weighted_sum(dict.fromkeys(blend.counted, 1.0))
        return winners, self._where_reached(counted, Quotient(best, whole))

    def mean(self, mean: Mean) -> Named:
        values = {place: float(value) for place, value in mean.values.items()}
        whole = self._weighted_sum(dict.fromkeys(mean.values, 1.0))
        return self._where_reached(whole, Quotient(self._weighted_sum(values), whole))

    def _weighted_sum(self, values: Mapping[int, float]) -> Named:
        total = self.formulas.over_reached(values, Sum) or 0.0
        return self.fields.define(Choice(((self.none_fires, total),), 0.0))

    def _where_reached(self, part: Named, value: Formula) -> Named:
        """A field with the value for a shared row whose `part` is not zero, and missing for any other."""
        return self.fields.define(Choice(((both([self.passed, _is_positive(part)]), value),), None))


def _is_positive(number: Named) -> Condition:
    return Compare(number.name, ">", 0.0)


def _model_with_mean(root: Element, mean: Named, fields: Fields) -> Element:
    """A node's score is a constant, so a shared row takes its mean from a model of its own."""
    target = fields.decision.name
    table = element(
        "RegressionTable", [element("NumericPredictor", name=mean.name, coefficient=1)], intercept=0
    )
    regression = element(
        "RegressionModel", [mining_schema([mean.name], target), table], functionName="regression"
    )
    tested = dict.fromkeys(field for node in root.iter() if (field := node.get("field")))
    tree = element("TreeModel", [mining_schema(tested, target), root], functionName="regression")
    segments = [
        element("Segment", [fields.predicate(Missing(mean.name, negated=True)), regression]),
        element("Segment", [fields.predicate(TRUE), tree]),
    ]
    return fields.model("MiningModel", element("Segmentation", segments, multipleModelMethod="selectFirst"))
