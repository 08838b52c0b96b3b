"""Clauses as lists in which the first that holds decides, which is how rule sets and trees both choose."""

from typing import NamedTuple, assert_never
from xml.etree.ElementTree import Element

from kb.exchange.lowering.clauses import Clause
from kb.exchange.lowering.form import FirstHit, Lowered, OnlyHit
from kb.exchange.markup import element
from kb.exchange.plain import both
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
    return Gate(overrides, passed)


def hits(selection: FirstHit | OnlyHit, default: Clause | None) -> list[Hit]:
    to_default: Condition
    match selection:
        case FirstHit():
            listed = [Hit(clause.fires, clause) for clause in selection.clauses]
            to_default = TRUE
        case OnlyHit():  # a row whose clauses disagree must miss them all, and the default too
            conflicts = selection.conflicts()
            listed = [
                Hit(both([clause.fires, *(other.does_not_fire for other in conflicts[clause])]), clause)
                for clause in selection.clauses
            ]
            to_default = both(clause.does_not_fire for clause in selection.clauses if conflicts[clause])
        case _:
            assert_never(selection)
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
