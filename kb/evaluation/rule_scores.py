"""Each rule's coverage, precision and lift on a labelled table."""

from dataclasses import replace

import numpy as np
import pandas as pd

from kb.arrays import Floats
from kb.engine.columns import Integers
from kb.engine.table import Decided, matches
from kb.evaluation.attribution import GROUPS, NO_DECISION, answering_places
from kb.evaluation.evaluation import RuleScore
from kb.evaluation.statistics import ratio
from kb.language.printer import print_conclusion
from kb.model import Computed, Decision, FromModel, Role, Rule, RuleFile, Value


def rule_scores(
    file: RuleFile, table: pd.DataFrame, decided: Decided, actual: Integers, weights: Floats, results: Floats
) -> tuple[RuleScore, ...]:
    """One for each written rule, and then for each of `GROUPS` that has decided rows.

    Rows that do not count have weight 0. `results` is 1 where the class is right, or a number's error.
    """
    decision = decided.decision
    numeric, rules = decision.domain.numeric, decision.written_out
    total = float(weights.sum())
    class_shares = np.bincount(np.maximum(actual, 0), weights, len(decision.classes)) / total
    concluded = np.array([0 if numeric else decision.rank.get(str(rule.conclusion), -1) for rule in rules])

    answering, size = answering_places(file, table, decided), len(rules) + len(GROUPS)
    decides = np.bincount(answering, weights, size)
    result_sums = np.bincount(answering, weights * results, size)
    wrong = np.bincount(answering, weights * (1 - results), size)

    covers, hits = decides.copy(), result_sums.copy()  # DEFAULT and the groups cover what they decide
    if tested := _places_with_conditions(decision):
        conditions = [rules[place].condition for place in tested]
        covers[tested] = hits[tested] = 0
        for chunk, truths in matches(file, table, conditions):
            rows, columns = np.divmod(np.flatnonzero(truths), len(tested))
            row_weights = weights[chunk][rows]
            has_its_class = actual[chunk][rows] == concluded[tested][columns]
            covers[tested] += np.bincount(columns, row_weights, len(tested))
            hits[tested] += np.bincount(columns, row_weights * has_its_class, len(tested))

    def score(place: int, name: str, line: int, then: Value) -> RuleScore:
        mean_result = ratio(result_sums[place], decides[place])
        return RuleScore(
            name,
            line,
            then,
            covers=float(covers[place]),
            coverage=float(covers[place]) / total,
            precision=None,
            lift=None,
            decides=float(decides[place]),
            accuracy=None if numeric else mean_result,
            mae=mean_result if numeric else None,
            wrong=None if numeric else float(wrong[place]),
        )

    scores = []
    for place, rule in enumerate(rules):
        name = rule.title
        if rule.role is Role.ALWAYS:
            covers[place], hits[place] = total, total * class_shares[concluded[place]]
            name = "ALWAYS" if rule.name is None else rule.name
        precision = None if numeric else ratio(hits[place], covers[place])
        lift = None
        if precision is not None and not rule.from_model:
            lift = ratio(precision, class_shares[concluded[place]])
        own = score(place, name, rule.source.line, _conclusion(rule, decision))
        adds_points = decision.traits.scorecard and rule.role not in (Role.OVERRIDE, Role.DEFAULT)
        points = float(rule.vote) if adds_points else None
        scores.append(
            replace(own, precision=precision, lift=lift, file=rule.source.file or None, points=points)
        )
    for place, name in enumerate(GROUPS, len(rules)):
        if name != NO_DECISION and decides[place]:
            scores.append(score(place, name, line=0, then=""))
    return tuple(scores)


def _conclusion(rule: Rule, decision: Decision) -> Value:
    """A class or a number; anything else as the file writes it."""
    conclusion = rule.conclusion
    if isinstance(conclusion, FromModel):
        return f"FROM {conclusion.model}"
    if isinstance(conclusion, Computed) or not (decision.classes or decision.domain.quantity):
        return str(print_conclusion(conclusion, decision.domain))
    return str(conclusion) if isinstance(conclusion, str) else conclusion + 0  # without its spelling


def _places_with_conditions(decision: Decision) -> list[int]:
    unconditional = (Role.DEFAULT, Role.ALWAYS)
    return [place for place, rule in enumerate(decision.written_out) if rule.role not in unconditional]
