"""The gains curve of a score, and the rules for a cut-off on it."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from kb.editing.patching import patched
from kb.engine.policies.base import TIE_MARGIN
from kb.evaluation import cutoff as cutoffs
from kb.evaluation.gains import Levels
from kb.learners.thresholds import short_threshold
from kb.model import Compare, KbError, Rule, RuleFile, map_rules
from kb.model.number import as_written
from kb.workbench.jobs.measuring import Measure, trials
from kb.workbench.ranking import Ranking
from kb.workbench.session import Session
from kb.workbench.trial import cuts_off

_MOST_STOPS = 300


class Cut(Measure):
    probability: float = 0.5


def score(session: Session, ask: Measure) -> dict[str, Any]:
    now, before = trials(session, ask)
    ranking = Ranking.of(now, ask.positive)
    if ranking is None or not ranking.graded:
        raise KbError("A gains curve needs two classes, their true values, and rules with points or counts.")
    earlier = before and before is not now and Ranking.of(before, ranking.events.name)
    return {
        "positive": ranking.events.name,
        "classes": now.decision.classes,
        "stops": _stops(ranking),
        "saved": _stops(earlier) if earlier else None,
    }


def _stops(ranking: Ranking) -> list[dict[str, float | None]]:
    """The cut-offs that can be chosen, from the strictest to the one that takes every row."""
    levels = Levels.of(ranking.events, ranking.probabilities)
    upper, lower = levels.probabilities, np.append(levels.probabilities[1:], -1.0)
    possible = np.flatnonzero(upper - lower > 4 * TIE_MARGIN)  # none parts what only rounding does
    if len(possible) > _MOST_STOPS:
        evenly = np.linspace(0, levels.rows[-1], _MOST_STOPS)
        possible = possible[np.unique(np.searchsorted(levels.rows[1:][possible], evenly))]
    return [
        {
            "probability": short_threshold(float(lower[at]), float(upper[at])) if lower[at] >= 0 else 0,
            "points": ranking.points.get(float(upper[at])),
            "rows": levels.rows[at + 1],
            "positives": levels.positives[at + 1],
        }
        for at in possible
    ]


def cutoff(session: Session, ask: Cut) -> dict[str, str]:
    """The text with a further decision, which applies the cut-off, or with the one that it has moved."""
    now, _ = trials(session, ask)
    file, decision = now.base.file, now.decision
    if ask.positive not in decision.classes or not decision.headed:
        raise KbError(f"First put the line DECIDE {decision.name} above the rules.")
    if moved := _moved(ask, file, f"{decision.name}.{ask.positive}"):
        return {"text": moved}
    home = cutoffs.Home.of(file)
    rules = cutoffs.cutoff_rules(decision, decision.rank[ask.positive], ask.probability, True, home)
    return {"text": f"{ask.text.rstrip()}\n\n{rules}"}


def _moved(ask: Cut, file: RuleFile, score: str) -> str | None:
    """For a file with a decision that only holds the score to one threshold."""
    for decision in file.decisions.values():
        if cuts_off(decision, score) and not decision.source.file:
            threshold = as_written(ask.probability, cutoffs.as_percentage(ask.probability))
            body = map_rules(decision.body, partial(_at, threshold=threshold))
            return patched(ask.text, file, file.with_decision(replace(decision, body=body)))
    return None


def _at(rule: Rule, threshold: float) -> Rule:
    test = rule.condition
    return replace(rule, condition=replace(test, value=threshold)) if isinstance(test, Compare) else rule
