"""Fresh counts for the rules of a decision."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kb.arrays import Floats
from kb.editing.labels import Labelled
from kb.engine.counting import rule_totals
from kb.model import Counts, Decision, Role, Rule, RuleFile, map_rules, written_rules
from kb.model.decision import shown_counts

_MOST_ROUNDS = 200
_SETTLED = 1e-3  # rows; counts are written to two decimals
_ROUNDING_DRIFT = 0.05  # rows; how far a recount may stray because the written counts are rounded


def recounted(file: RuleFile, rows: Labelled) -> RuleFile:
    decision = file.decisions[rows.decision_name]
    decided = rows.decide(file)
    totals = rule_totals(decided, rows.classes, rows.weights)
    if decision.traits.shares_rows and any(len(outcome.parts) > 1 for outcome in decided.outcomes):
        if _already_written(decision, totals):
            return file
        totals = _settled(file, rows, totals)
    by_rule = zip(written_rules(decision.body), totals.tolist(), strict=True)
    counts = [shown_counts(_count_names(decision), own, rule.conclusion) for rule, own in by_rule]
    return file.with_decision(_with_counts(decision, counts))


def _count_names(decision: Decision) -> Sequence[str]:
    return decision.classes or ("rows",)


def _already_written(decision: Decision, totals: Floats) -> bool:
    rules, names = list(written_rules(decision.body)), _count_names(decision)
    if any(rule.counts is None and not rule.from_model for rule in rules):
        return False
    written = [[dict(rule.counts or ()).get(name, 0.0) for name in names] for rule in rules]
    return bool(np.allclose(written, totals, rtol=0, atol=_ROUNDING_DRIFT))


def _settled(file: RuleFile, rows: Labelled, totals: Floats) -> Floats:
    """A tree shares a row with blanks by the very counts being made, so this counts until they settle."""
    decision = file.decisions[rows.decision_name]
    for _ in range(_MOST_ROUNDS):
        unrounded = [tuple(zip(_count_names(decision), own, strict=True)) for own in totals.tolist()]
        decided = rows.decide(file.with_decision(_with_counts(decision, unrounded)))
        before, totals = totals, rule_totals(decided, rows.classes, rows.weights)
        if np.abs(totals - before).max() < _SETTLED:
            break
    return totals


def _with_counts(decision: Decision, counts: list[Counts]) -> Decision:
    """`counts` has an entry for each written rule."""
    waiting = iter(counts)

    def counted(rule: Rule) -> Rule:
        fresh = next(waiting)
        if rule.role is Role.ALWAYS or rule.from_model:
            return rule
        counts_are_votes = decision.traits.votes_with_counts and rule.counts
        if counts_are_votes and (rule.source.kept or decision.source.kept):
            return rule
        if rule.counts is not None and dict(fresh) == dict(rule.counts):  # perhaps in another order
            return rule
        return replace(rule, counts=fresh)

    return replace(decision, body=map_rules(decision.body, counted))
