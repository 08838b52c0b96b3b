"""A lowered decision as a RuleSetModel."""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import assert_never
from xml.etree.ElementTree import Element

from kb.exchange.lowering.form import Eligible, FirstHit, Lowered, OnlyHit, Tally
from kb.exchange.markup import element
from kb.exchange.plain import both, either
from kb.exchange.pmml.write.fields import DOUBLE, STRING, Fields, mining_schema
from kb.exchange.pmml.write.hits import Hit, gate, hits, score_distribution
from kb.exchange.refusals import refusal
from kb.model import TRUE, Condition


def first_hit_model(selection: FirstHit | OnlyHit, lowered: Lowered, fields: Fields) -> Element:
    rules = [_simple_rule(hit, fields) for hit in hits(selection, lowered.default)]
    fields.read_prediction()
    fields.read_result(f"confidence_{lowered.decision.name}", "confidence", DOUBLE, None)
    fields.read_result(f"rule_{lowered.decision.name}", "entityId", STRING, None)
    return fields.model("RuleSetModel", _rule_set("firstHit", rules, lowered, fields))


def weighted_sum_model(tally: Tally, lowered: Lowered, fields: Fields) -> Element:
    rules = list(_weighted_rules(tally, fields))
    if lowered.default:
        none_fires = both(clause.does_not_fire for clause in tally.clauses)
        rules.append(_simple_rule(Hit(none_fires, lowered.default), fields))
    rule_set, decided = _rule_set("weightedSum", rules, lowered, fields), _decided(tally, lowered)
    if fields.chained:
        rule_set.attrib |= {"defaultScore": tally.candidates[0].name, "defaultConfidence": "0"}
    fields.read_prediction(fields.where(decided) if fields.chained else None)
    if fields.chained or decided == TRUE:
        return fields.model("RuleSetModel", rule_set)
    # A rule set must name a class for every row, so it is given only those that it decides.
    tested = dict.fromkeys(field for node in rule_set.iter() if (field := node.get("field")))
    schema = mining_schema(tested, lowered.decision.name)
    inner = element("RuleSetModel", [schema, rule_set], functionName="classification")
    segment = element("Segment", [fields.predicate(decided), inner])
    return fields.model("MiningModel", element("Segmentation", [segment], multipleModelMethod="selectFirst"))


def _decided(tally: Tally, lowered: Lowered) -> Condition:
    overrides, passed = gate(lowered)
    if lowered.default is None and tally.eligible is not Eligible.ANY:
        passed = both([passed, either(clause.fires for clause in tally.clauses)])
    return either([*(hit.when for hit in overrides), passed])


def _rule_set(criterion: str, rules: Sequence[Element], lowered: Lowered, fields: Fields) -> Element:
    overrides, passed = gate(lowered)
    if passed != TRUE and rules:
        rules = [element("CompoundRule", [fields.predicate(passed), *rules])]
    method = element("RuleSelectionMethod", criterion=criterion)
    return element("RuleSet", [method, *(_simple_rule(hit, fields) for hit in overrides), *rules])


def _simple_rule(hit: Hit, fields: Fields) -> Element:
    clause = hit.clause
    parts = [fields.predicate(hit.when), *score_distribution(clause)]
    return element("SimpleRule", parts, id=clause.title, score=clause.value, confidence=clause.confidence)


def _weighted_rules(tally: Tally, fields: Fields) -> Iterator[Element]:
    """Evaluators add weights as floats and differ on ties.

    So each class gets a nudge, larger for one declared earlier, that outweighs rounding and is too small to
    overturn any true lead.
    """
    nudges_in_a_unit = 10 ** len(str(len(tally.candidates)))
    # A lifted total is under three times the bound, and each addition can round it by 2^-53 of that.
    additions = len(tally.clauses) + 1
    if 3 * tally.largest_total * nudges_in_a_unit * additions >= 2**52:
        raise refusal(fields.decision, "its weights have more digits than PMML adds exactly; round them")

    def weighted(when: Condition, score: str, units: Fraction | int, title: str | None = None) -> Element:
        weight = Decimal(units.numerator) / (units.denominator * tally.scale)
        return element("SimpleRule", [fields.predicate(when)], id=title, score=score, weight=f"{weight:f}")

    votes: dict[str, list[Element]] = {candidate.name: [] for candidate in tally.candidates}
    for clause, name, amount in tally.votes:
        if amount:
            title = clause.title if name == clause.value else None
            votes[name].append(weighted(clause.fires, name, amount, title))
    for rank, (name, start, backers) in enumerate(tally.candidates):
        nudged_start = start + Fraction(len(tally.candidates) - rank, nudges_in_a_unit)
        match tally.eligible:
            case Eligible.ANY:  # totals are lifted above zero, where evaluators start their search
                yield weighted(TRUE, name, nudged_start + tally.largest_total)
                yield from votes[name]
            case Eligible.BACKED | Eligible.POSITIVE:
                if backers:
                    is_backed = fields.predicate(either(clause.fires for clause in backers))
                    yield element(
                        "CompoundRule", [is_backed, weighted(TRUE, name, nudged_start), *votes[name]]
                    )
            case _:
                assert_never(tally.eligible)
