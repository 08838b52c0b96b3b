"""A RuleSetModel as a decision."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from enum import StrEnum
from typing import NamedTuple, assert_never

from kb.engine.terms import Sense, Space
from kb.exchange.building import RuleNames, writable_rule
from kb.exchange.markup import Node
from kb.exchange.overlaps import Overlaps
from kb.exchange.plain import both
from kb.exchange.pmml.read.fields import Fields, treats_fields
from kb.exchange.pmml.read.predicates import Predicates
from kb.exchange.pmml.read.target import Target
from kb.model import (
    FALSE,
    TRUE,
    Condition,
    Decision,
    Missing,
    OptionError,
    Policy,
    Role,
    Rule,
    all_of,
    conjuncts,
)

_SHARE = "The confidence is the winner's share of the votes; PMML divides by the number of rules that fire."
_POINTS = "The confidence is that of BY POINTS, which PMML does not have."


class _Criterion(StrEnum):
    FIRST_HIT = "firstHit"
    WEIGHTED_MAX = "weightedMax"
    WEIGHTED_SUM = "weightedSum"


class _SimpleRule(NamedTuple):
    node: Node
    rule: Rule
    weight: float


def lone_segment(model: Node, tag: str) -> Node | None:
    """The Segment of a MiningModel that does nothing but give some rows to one model, which has that tag."""
    segmentation = model.child("Segmentation")
    if segmentation is None or segmentation.get("multipleModelMethod") != "selectFirst":
        return None
    segments = segmentation.children("Segment")
    return segments[0] if len(segments) == 1 and segments[0].child(tag) is not None else None


def guarded_rule_set(model: Node) -> Node | None:
    """The `lone_segment` of a rule set that has nothing of its own but rules."""
    segment = lone_segment(model, "RuleSetModel")
    inner = None if segment is None else segment.child("RuleSetModel")
    if inner is None or [part.tag for part in inner] != ["MiningSchema", "RuleSet"]:
        return None
    is_treated = treats_fields(inner.iter("MiningField"))
    return None if is_treated or "defaultScore" in inner.required_child("RuleSet").attrib else segment


def read_rule_set(model: Node, predicates: Predicates, target: Target, wanted: str | None) -> Decision:
    """Without a `wanted` criterion, the first that the model lists applies, as in PMML."""
    guard: Condition = TRUE
    if (segment := guarded_rule_set(model)) is not None:
        model, guard = segment.required_child("RuleSetModel"), predicates.condition(segment)
    rule_set, fields = model.required_child("RuleSet"), predicates.fields
    criterion = _criterion(rule_set, wanted, target)
    simple_rules = list(_simple_rules(rule_set, criterion, predicates, target))
    if guard != TRUE:
        simple_rules = list(_guarded(simple_rules, guard, predicates))
    match criterion:
        case _Criterion.FIRST_HIT:
            rules, policy = _ordered(simple_rules), Policy.ORDER
        case _Criterion.WEIGHTED_MAX:
            rules, policy = _ordered(sorted(simple_rules, key=lambda simple: -simple.weight)), Policy.ORDER
        case _Criterion.WEIGHTED_SUM:
            rules, policy = _voting(simple_rules, target, fields)
        case _:
            assert_never(criterion)
    if "defaultScore" in rule_set.attrib:
        default = target.value(rule_set, "defaultScore")
        if all(rule.role is Role.IF for rule in rules):  # or no row gets that far
            rules.append(Rule(TRUE, default, target.counts(rule_set, default), Role.DEFAULT))
    return target.decision(tuple(writable_rule(rule, fields.any_input()) for rule in rules), policy)


def _criterion(rule_set: Node, wanted: str | None, target: Target) -> _Criterion:
    offered = [method.choice("criterion", *_Criterion) for method in rule_set.children("RuleSelectionMethod")]
    offered = offered or [_Criterion.FIRST_HIT]
    if wanted is not None and wanted not in offered:
        raise OptionError(f"this rule set offers {', '.join(offered)}, not {wanted!r}")
    criterion = _Criterion(wanted or offered[0])
    if len(set(offered)) > 1:
        target.notes.append(f"Read by {criterion}, of {', '.join(offered)}; --criterion chooses.")
    return criterion


def _simple_rules(
    rule_set: Node, criterion: _Criterion, predicates: Predicates, target: Target
) -> Iterator[_SimpleRule]:
    names = RuleNames("r")
    for node, condition in _flattened(rule_set, TRUE, predicates):
        score = target.value(node, "score")
        if criterion is _Criterion.WEIGHTED_SUM:  # it takes no confidence from its rules, so none is scaled
            counts = tuple(target.distribution(node).items()) or None
        else:
            counts = target.counts(node, score)
        rule = Rule(condition, score, counts, name=names.take(node.get("id")))
        yield _SimpleRule(node, rule, node.number("weight", 1.0))


def _guarded(
    simple_rules: Sequence[_SimpleRule], guard: Condition, predicates: Predicates
) -> Iterator[_SimpleRule]:
    """The guard is added only to the rules that do not imply it."""
    space = Space(predicates.fields.domains, [guard, *(simple.rule.condition for simple in simple_rules)])
    overlaps, barred = Overlaps(space), space.term(guard, Sense.POSSIBLE, negated=True)
    for simple in simple_rules:
        condition = simple.rule.condition
        if overlaps.possible(space.term(condition), barred):
            condition = predicates.budget.spend(both([guard, condition]))
        yield simple._replace(rule=replace(simple.rule, condition=condition))


def _flattened(holder: Node, path: Condition, predicates: Predicates) -> Iterator[tuple[Node, Condition]]:
    """Each SimpleRule that can fire, with the predicates of the CompoundRules around it."""
    for node in holder.children("SimpleRule", "CompoundRule"):
        condition = predicates.budget.spend(both([path, predicates.condition(node)]))
        if node.tag == "CompoundRule":
            yield from _flattened(node, condition, predicates)
        elif condition != FALSE:
            yield node, condition


def _ordered(simple_rules: Iterable[_SimpleRule]) -> list[Rule]:
    rules = [simple.rule for simple in simple_rules]
    if rules and rules[-1].condition == TRUE:
        rules[-1] = replace(rules[-1], role=Role.DEFAULT)
    return rules


def _voting(simple_rules: Sequence[_SimpleRule], target: Target, fields: Fields) -> tuple[list[Rule], Policy]:
    """When a rule for each class always fires, the sum is a scorecard, and weights may have either sign.

    A scorecard all of whose rules ask that some inputs be filled is one that requires those inputs.
    """
    if target.numeric and simple_rules:
        raise simple_rules[0].node.error("weightedSum needs classes, and this model predicts a number")
    rules = [replace(rule, weight=Decimal(repr(weight)).normalize()) for _, rule, weight in simple_rules]
    filled = _filled_in_all(rules)
    card = [
        replace(rule, condition=all_of(part for part in conjuncts(rule.condition) if part not in filled))
        for rule in rules
    ]
    always = [str(rule.value) for rule in card if rule.condition == TRUE]
    if card and sorted(always) == sorted(target.classes):
        fields.required.update(test.name for test in filled)
        target.notes.append(_POINTS)
        return [
            replace(rule, role=Role.ALWAYS) if rule.condition == TRUE else rule for rule in card
        ], Policy.POINTS
    for node, _, weight in simple_rules:
        if weight <= 0:
            raise node.error(f"a vote must be positive, and its weight is {node.get('weight')}")
    target.notes.append(_SHARE)
    return rules, Policy.VOTE


def _filled_in_all(rules: Sequence[Rule]) -> set[Missing]:
    """The tests IS NOT MISSING that every rule makes."""
    by_rule = [
        {part for part in conjuncts(rule.condition) if isinstance(part, Missing) and part.negated}
        for rule in rules
    ]
    return set.intersection(*by_rule) if by_rule else set()
