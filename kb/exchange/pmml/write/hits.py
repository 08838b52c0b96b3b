"""Clauses as lists in which the first that holds decides, which is how rule sets and trees both choose."""

from collections.abc import Sequence
from typing import NamedTuple
from xml.etree.ElementTree import Element

from kb.engine.bitsets import has_bit
from kb.exchange.lowering.clauses import Clause
from kb.exchange.lowering.form import FirstHit, Lowered, OnlyHit
from kb.exchange.markup import element
from kb.exchange.plain import both, either
from kb.model import TRUE, Condition, Missing
from kb.model.spelling import spell_number


class Hit(NamedTuple):
    when: Condition
    clause: Clause


class Gate(NamedTuple):
    """What comes before the selection. PMML cannot say "no decision": such a row must miss every rule."""

    overrides: list[Hit]  # no two hold together
    passed: Condition  # the rows that go on to the selection


def gate(lowered: Lowered) -> Gate:
    overrides = []
    passed = both(Missing(name, negated=True) for name in lowered.withheld.inputs)
    for override in lowered.overrides:
        overrides.append(Hit(both([passed, override.fires]), override))
        passed = both([passed, override.passes])
    if lowered.only_hit and lowered.only_hit.conflicts() is None:
        passed = both([passed, _all_agree(lowered.only_hit.clauses)])
    return Gate(overrides, passed)


def _all_agree(clauses: Sequence[Clause]) -> Condition:
    """Conclusions are numbered. Two that differ do so in some bit, so no bit may have both values fire."""
    numbers = {each: number for number, each in enumerate(dict.fromkeys(each.conclusion for each in clauses))}

    def none_fires(bit: int, value: bool) -> Condition:
        return both(each.does_not_fire for each in clauses if has_bit(numbers[each.conclusion], bit) == value)

    bits = range((len(numbers) - 1).bit_length())
    return both(either([none_fires(bit, False), none_fires(bit, True)]) for bit in bits)


def hits(selection: FirstHit | OnlyHit, default: Clause | None) -> list[Hit]:
    # A row whose clauses disagree must miss them all, and the default too. The gate stops it, if this cannot.
    conflicts = (selection.conflicts() if isinstance(selection, OnlyHit) else None) or {}
    listed = [
        Hit(both([clause.fires, *(other.does_not_fire for other in conflicts.get(clause, ()))]), clause)
        for clause in selection.clauses
    ]
    to_default = both(clause.does_not_fire for clause, others in conflicts.items() if others)
    return listed if default is None else [*listed, Hit(to_default, default)]


def always_decides(selection: FirstHit | OnlyHit, lowered: Lowered) -> bool:
    return gate(lowered).passed == TRUE and any(hit.when == TRUE for hit in hits(selection, lowered.default))


def score_distribution(clause: Clause) -> list[Element]:
    support = clause.rule.support
    if not support or not isinstance(clause.value, str):
        return []
    counts = {clause.value: 0.0} | dict(clause.rule.counts or ())
    return [
        element("ScoreDistribution", value=name, recordCount=spell_number(count), confidence=count / support)
        for name, count in counts.items()
    ]
