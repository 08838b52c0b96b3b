"""A Scorecard as a decision BY POINTS, whose `points` are the score."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import NamedTuple

from kb.engine.terms import Sense, Space, Term, conjoin
from kb.exchange.building import rule_file, writable_rule
from kb.exchange.markup import Node
from kb.exchange.overlaps import Overlaps
from kb.exchange.plain import Plain
from kb.exchange.pmml.read.fields import listed_values
from kb.exchange.pmml.read.predicates import Predicates
from kb.exchange.pmml.read.target import Target
from kb.exchange.pmml.vocabulary import EXTENDER
from kb.model import (
    FALSE,
    TRUE,
    Call,
    Condition,
    Decision,
    Domain,
    Function,
    Kind,
    Let,
    Missing,
    Output,
    Policy,
    Role,
    Rule,
    RuleFile,
    conjuncts,
    tests,
)
from kb.model.decision import PointScale
from kb.model.spelling import read_number, spell_label

_NO_CLASSES = "The model has no classes or scale. Add its SCALE before you use the class or a probability."
_TURNED = "The model's reasons are its high scores, so the card counts them as points lost."
_OTHER_REASONS = (
    "Reasons rank the inputs by the points lost against their best, not by the model's baselines."
)
_NEAR_THE_BEST = 0.05  # points; a baseline this near a characteristic's best score stands for it


class _Attribute(NamedTuple):
    condition: Condition
    points: Decimal
    code: str | None


def read_scorecard(model: Node, predicates: Predicates, target: Target) -> RuleFile:
    fields = predicates.fields
    has_codes = model.choice("useReasonCodes", "true", "1", "false", "0") in ("true", "1")
    turned = model.choice("reasonCodeAlgorithm", "pointsBelow", "pointsAbove") == "pointsAbove" and has_codes
    sign = -1 if turned else 1
    nodes = model.required_child("Characteristics").children("Characteristic")
    characteristics = [list(_attributes(node, predicates, sign, has_codes)) for node in nodes]
    space = Space(fields.domains, [each.condition for attributes in characteristics for each in attributes])
    card = _empty_card(model, predicates, target, f"{target.name}_card" if turned else target.name)
    best, start = card.classes[0], sign * _decimal(model, "initialScore", 0.0) + 0  # never -0
    rules = [Rule(TRUE, best, role=Role.ALWAYS, weight=start)]
    for attributes in characteristics:
        for condition, points, code in _made_exclusive(attributes, space, predicates):
            if points or code:
                rules.append(
                    writable_rule(Rule(condition, best, weight=points, because=code), fields.any_input())
                )
    if has_codes and not _ranks_alike(model, nodes, characteristics, sign):
        target.notes.append(_OTHER_REASONS)

    steps = [*fields.lets.values(), replace(card, body=tuple(rules))]
    outputs = [f"{card.name}.points", *([f"{card.name}.reasons"] if has_codes else [])]
    if turned:
        target.notes.append(_TURNED)
        steps.append(Let(target.name, Call(Function.SUBTRACT, (0.0, outputs[0]))))
        outputs[0] = target.name
    if _NO_CLASSES not in target.notes:
        outputs.insert(0, card.name)
    unscored = [name for attributes in characteristics for name in _unscored_blanks(attributes, space)]
    fields.required |= rule_file(fields.inputs, steps).needs(*unscored)
    file = rule_file(fields.inputs, steps, target.notes, fields.required)
    file = file.with_optional_inputs(file.inputs.keys() - fields.required)
    return replace(file, statements=(*file.statements, Output(tuple(outputs))))


def _empty_card(model: Node, predicates: Predicates, target: Target, name: str) -> Decision:
    """PMML has no place for classes or a scale, so only our own exports state them."""
    extension = next((each for each in model.children("Extension") if each.get("extender") == EXTENDER), None)
    decided = predicates.fields.data.get(model.get("modelName", ""))
    if extension is None or decided is None:
        target.notes.append(_NO_CLASSES)
        return Decision(name, Domain(Kind.SET, ("high", "low")), (), Policy.POINTS)
    numbers, classes = extension.required("value").split(), listed_values(decided)
    if len(numbers) != len(PointScale._fields) or None in map(read_number, numbers) or len(classes) != 2:
        raise extension.error("a scale is three numbers, for a decision between two classes")
    return Decision(
        spell_label(decided.required("name")),
        Domain(Kind.SET, classes),
        (),
        Policy.POINTS,
        quoted=decided.get("dataType") == "string",
        scale=PointScale(*map(Decimal, numbers)),
    )


def _decimal(node: Node, attribute: str, default: float | None = None) -> Decimal:
    return Decimal(repr(node.number(attribute, default))).normalize()


def _attributes(characteristic: Node, predicates: Predicates, sign: int, coded: bool) -> Iterator[_Attribute]:
    for node in characteristic.children("Attribute"):
        if (formula := node.child("ComplexPartialScore")) is not None:
            raise formula.error("a card's points are constants")
        code = node.get("reasonCode", characteristic.get("reasonCode")) if coded else None
        yield _Attribute(predicates.condition(node), sign * _decimal(node, "partialScore") + 0, code)


def require_filled(segment: Node, predicates: Predicates) -> None:
    """For the Segment that gives a card its rows."""
    for part in conjuncts(predicates.condition(segment)):
        if not (isinstance(part, Missing) and part.negated):
            raise segment.error("a card decides every row, unless a required input is blank")
        predicates.fields.required.add(part.name)


def _made_exclusive(
    attributes: Sequence[_Attribute], space: Space, predicates: Predicates
) -> Iterator[_Attribute]:
    """Only the first attribute that holds counts, while every rule that fires does."""
    plain, reached = Plain(space), Term({})
    for attribute in attributes:
        condition = predicates.budget.spend(plain.term(conjoin([space.term(attribute.condition), reached])))
        if condition != FALSE:
            yield attribute._replace(condition=condition)
        reached = conjoin([reached, space.term(attribute.condition, Sense.POSSIBLE, negated=True)])


def _names(attributes: Sequence[_Attribute]) -> set[str]:
    return {test.name for each in attributes for test in tests(each.condition)}


def _unscored_blanks(attributes: Sequence[_Attribute], space: Space) -> Iterator[str]:
    """The names whose blank meets no attribute, which makes a row invalid."""
    overlaps = Overlaps(space)
    for name in _names(attributes):
        if not any(overlaps.possible(space.term(each.condition), space.missing(name)) for each in attributes):
            yield name


def _ranks_alike(
    model: Node, nodes: Sequence[Node], characteristics: Sequence[Sequence[_Attribute]], sign: int
) -> bool:
    """Whether each input has one characteristic, with codes of its own and its best score as the baseline."""
    names = [name for attributes in characteristics for name in _names(attributes)]
    codes = [code for attributes in characteristics for code in {each.code for each in attributes}]
    if not len(names) == len(set(names)) == len(nodes) or len(codes) > len(set(codes)):
        return False
    baselines = [sign * node.number("baselineScore", model.number("baselineScore", 0.0)) for node in nodes]
    bests = [max((each.points for each in attributes), default=0) for attributes in characteristics]
    return all(
        abs(baseline - float(best)) < _NEAR_THE_BEST for baseline, best in zip(baselines, bests, strict=True)
    )
