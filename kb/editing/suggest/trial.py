"""Writes proposals into the text, runs that on the held-out rows, and keeps those that hold up."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from kb.analysis.check.claims import Claims
from kb.editing.joining import with_new_inputs
from kb.editing.labels import Labelled
from kb.editing.patching import spliced
from kb.editing.suggest.evidence import beyond, chance_of_difference, chance_of_gain
from kb.editing.suggest.forecast import TotalForecast
from kb.editing.suggest.proposal import Proposal, Search
from kb.editing.suggest.result import Effect, Measure, Suggestion
from kb.engine.columns import Flags
from kb.engine.counting import Floats
from kb.engine.table import matches
from kb.engine.terms import Sense
from kb.language.printer import print_file
from kb.language.scanner import split_lines
from kb.model import And, Decision, Not, Or, RuleError, RuleFile
from kb.rulebase import RuleBase

_CHANCE_IF_CLEAR = 0.05  # that luck gives such a gain
_CHANCE_IF_SHOWN = 0.35  # between the two, an edit is shown with a warning
_CHANCE_OF_DIFFERENCE = 0.04  # for all new tests together. The kth to be tried may spend 1/(k(k + 1)) of it
_SPARE_TRIALS = 3
_MANY = 500  # outcomes


class _Run(NamedTuple):
    answers: Floats
    losses: Floats
    outcomes: int  # how many different ones there were


class _Passed(NamedTuple):
    edit: Suggestion
    gains: Floats  # for each held-out row
    needs_no_gain: bool


class Trial:
    def __init__(self, base: RuleBase, search: Search) -> None:
        self._base, self._inputs, self._holdout = base, search.cutter.data.inputs, search.holdout
        self._chosen = search.on is not None
        self._held = self._holdout.held
        self._kept = search.kept_rows()[self._holdout.measuring > 0]
        self._labels = self._holdout
        if isinstance(search.forecast, TotalForecast):
            self._labels = beyond(search.forecast.totals, self._holdout)
        self._before = _run(base.file, self._held)
        self._new_tests = 0
        self.claims_in_the_way: dict[str, None] = {}  # the first line of each, in order

    @cached_property
    def _claims(self) -> Claims:
        return Claims(self._base.file)

    @cached_property
    def _tidy(self) -> bool:
        return self._base.text == print_file(self._base.file)

    def best(self, proposals: Iterable[Proposal], most: int) -> list[Suggestion]:
        """Those that gain most, of the most promising."""
        promising = [each for each in proposals if each.promise > 0 or self._is_wanted(each)]
        promising.sort(key=lambda each: -each.promise)
        passed: dict[object, _Passed] = {}
        tried: list[Decision] = []
        for proposal in promising:
            if len(passed) == most or len(tried) == most + _SPARE_TRIALS:
                break
            if proposal.decision in tried:
                continue
            tried.append(proposal.decision)
            if (self._is_wanted(proposal) or self._tells_apart(proposal)) and (new := self._tried(proposal)):
                # Of edits that decide alike, the most promising stands for all.
                passed.setdefault(new.gains.tobytes() if new.gains.any() else len(tried), new)
        any_clear = any(each.edit.effect.clear for each in passed.values())
        ranked = sorted(passed.values(), key=lambda each: -each.gains.sum())
        return [each.edit for each in ranked if each.edit.effect.clear or each.needs_no_gain or not any_clear]

    def _is_wanted(self, proposal: Proposal) -> bool:
        """Whether to show it whatever it gains. A few rows prove nothing, but a tree can be grown on them."""
        chosen_split = self._chosen and proposal.kind == "split"
        return chosen_split or (proposal.grows_a_tree and not self._holdout.divided)

    def _tells_apart(self, proposal: Proposal) -> bool:
        if not proposal.groups:
            return True
        self._new_tests += 1
        allowed = _CHANCE_OF_DIFFERENCE / (self._new_tests * (self._new_tests + 1))
        return chance_of_difference(proposal.groups, self._labels) <= allowed

    def _tried(self, proposal: Proposal) -> _Passed | None:
        base = self._base
        try:
            edited = base.with_text(
                spliced(base.text, base.file, with_new_inputs(base.file, proposal.decision, self._inputs))
            )
        except RuleError:  # as when it removes the only mention of a class that a later decision tests
            return None
        after = self._after(edited.file)
        gains = self._before.losses - after.losses
        chance = chance_of_gain(gains, self._held.weights)
        needs_no_gain = self._is_wanted(proposal) or (proposal.grows_a_tree and gains.sum() >= 0)
        if chance > _CHANCE_IF_SHOWN and not needs_no_gain:
            return None
        if not np.array_equal(after.answers[self._kept], self._before.answers[self._kept], equal_nan=True):
            return None
        if breach := self._claims.breach(edited.file):
            lines = split_lines(edited.file.used.get(breach.file, edited.text))
            self.claims_in_the_way[lines[breach.line - 1].strip()] = None
            less = proposal.restrained and proposal.restrained(lambda file: not self._claims.breach(file))
            return self._tried(less._replace(restrained=None)) if less else None
        if self._tidy:  # and it stays so
            edited = RuleBase(edited.file, name=base.name)
        effect = self._effect(after, clear=chance <= _CHANCE_IF_CLEAR and self._holdout.divided)
        edit = Suggestion(proposal.kind, proposal.rule, proposal.summary, effect, edited, base)
        return _Passed(edit, gains, needs_no_gain)

    def _after(self, edited: RuleFile) -> _Run:
        """The engine spends time on each outcome, so where those are many it gets only the touched rows."""
        touched = _touched(self._base.file, edited, self._held) if self._before.outcomes > _MANY else None
        if touched is None:
            return _run(edited, self._held)
        answers, losses = self._before.answers.copy(), self._before.losses.copy()
        if touched.any():
            answers[touched], losses[touched], _ = _run(edited, self._held.take(touched))
        return _Run(answers, losses, self._before.outcomes)

    def _effect(self, after: _Run, clear: bool) -> Effect:
        held, before = self._held, self._before
        measure: Measure
        scores = [float(run.losses.sum() / held.weights.sum()) for run in (before, after)]
        if held.decision.domain.numeric:
            measure, scores = "root mean square error", list(map(math.sqrt, scores))
        elif held.decision.traits.scorecard:
            measure = "log loss"
        else:
            measure, scores = "accuracy", [1 - score for score in scores]
        change = held.errors(before.answers) - held.errors(after.answers)
        better, worse = float(held.weights[change > 0].sum()), float(held.weights[change < 0].sum())
        return Effect(measure, scores[0], scores[1], better, worse, clear)


def _run(file: RuleFile, rows: Labelled) -> _Run:
    decided = rows.decide(file, voters=False)
    return _Run(rows.answers(decided), rows.losses_of(decided), len(decided.outcomes))


def _touched(old: RuleFile, new: RuleFile, rows: Labelled) -> Flags | None:
    """The rows for which some rule that differs is not plainly false. None if any row may have changed."""
    before, after = old.decisions[rows.decision_name], new.decisions[rows.decision_name]
    read_alike = all(
        name in new.inputs and new.domains[name].words == old.domains[name].words for name in old.inputs
    )
    if (
        before.traits.shares_rows
        or before.default != after.default
        or before.domain != after.domain
        or not read_alike
    ):
        return None
    gone, come = Counter(before.rules) - Counter(after.rules), Counter(after.rules) - Counter(before.rules)
    conditions = [rule.condition for rule in (*gone, *come)]
    if len(gone) == len(come) and all(
        replace(a, condition=b.condition) == b for a, b in zip(gone, come, strict=True)
    ):
        # Only conditions changed, so a row is safe too where the old and the new are both true.
        pairs = [(a.condition, b.condition) for a, b in zip(gone, come, strict=True)]
        conditions = [And((Or(pair), Not(And(pair)))) for pair in pairs]
    # Both files' rules are put in one, which thus knows every name that they test.
    both = new.with_decision(replace(after, body=(*after.body, *gone)))
    chunks = matches(both, rows.table, conditions, Sense.POSSIBLE)
    return np.concatenate([flags.any(axis=1) for _, flags in chunks]) if conditions else None
