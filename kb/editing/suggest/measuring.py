"""Runs edited files on some rows, and compares them with the file as it is."""

import math
from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kb.arrays import Flags, Floats
from kb.editing.labels import Labelled
from kb.editing.suggest.result import Effect, Measure
from kb.editing.suggest.tally import tallied_answers
from kb.engine.table import matches
from kb.engine.terms import Sense
from kb.model import And, Not, Or, RuleFile

_MANY_OUTCOMES = 500


class Run(NamedTuple):
    answers: Floats
    losses: Floats


class Baseline:
    def __init__(self, file: RuleFile, rows: Labelled) -> None:
        self._file, self.rows = file, rows
        if rows.decision.traits.votes_with_counts and len(rows.table) > _MANY_OUTCOMES:
            answers = tallied_answers(file, rows)
            self.before, self._slow = Run(answers, rows.errors(answers)), True
        else:
            decided = rows.decide(file, voters=False)
            self.before = Run(rows.answers(decided), rows.losses_of(decided))
            self._slow = len(decided.outcomes) > _MANY_OUTCOMES

    def after(self, edited: RuleFile) -> Run:
        """The engine spends time on each outcome, so where those are many it gets only the touched rows."""
        touched = self._touched(edited) if self._slow else None
        if touched is None:
            return Baseline(edited, self.rows).before
        answers, losses = self.before.answers.copy(), self.before.losses.copy()
        if touched.any():
            answers[touched], losses[touched] = Baseline(edited, self.rows.take(touched)).before
        return Run(answers, losses)

    def decides_alike(self, edited: RuleFile) -> bool:
        return np.array_equal(self.after(edited).answers, self.before.answers, equal_nan=True)

    def effect(self, after: Run, clear: bool) -> Effect:
        rows, before = self.rows, self.before
        measure: Measure
        counted = np.ones(len(rows.weights), np.bool_)
        if rows.decision.domain.numeric or rows.decision.traits.scorecard:
            # The loss of a row without a decision is only a penalty, which would drown the others.
            decided = ~(np.isnan(before.answers) | np.isnan(after.answers))
            counted = decided if decided.any() else counted
        scores = [float(run.losses[counted].sum() / rows.weights[counted].sum()) for run in (before, after)]
        if rows.decision.domain.numeric:
            measure, scores = "root mean square error", list(map(math.sqrt, scores))
        elif rows.decision.traits.scorecard:
            measure = "log loss"
        else:
            measure, scores = "accuracy", [1 - score for score in scores]
        change = rows.errors(before.answers) - rows.errors(after.answers)
        better, worse = float(rows.weights[change > 0].sum()), float(rows.weights[change < 0].sum())
        return Effect(measure, scores[0], scores[1], better, worse, clear)

    def _touched(self, edited: RuleFile) -> Flags | None:
        """The rows for which some rule that differs is not plainly false. None if any may have changed."""
        old, new = (file.decisions[self.rows.decision_name] for file in (self._file, edited))
        words = [{name: file.domains[name].words for name in file.inputs} for file in (self._file, edited)]
        read_alike = words[0].items() <= words[1].items()
        if old.traits.shares_rows or (old.default, old.domain) != (new.default, new.domain) or not read_alike:
            return None
        gone, come = Counter(old.rules) - Counter(new.rules), Counter(new.rules) - Counter(old.rules)
        conditions = [rule.condition for rule in (*gone, *come)]
        pairs = list(zip(gone, come, strict=False))
        if len(gone) == len(come) and all(replace(was, condition=now.condition) == now for was, now in pairs):
            # Only conditions changed, so a row is safe too where the old and the new are both true.
            sides = [(was.condition, now.condition) for was, now in pairs]
            conditions = [And((Or(both), Not(And(both)))) for both in sides]
        # With the old rules too, the file knows every formula that they test.
        knowing = edited.with_decision(replace(new, body=(*new.body, *gone)))
        chunks = matches(knowing, self.rows.table, conditions, Sense.POSSIBLE)
        return np.concatenate([flags.any(axis=1) for _, flags in chunks]) if conditions else None
