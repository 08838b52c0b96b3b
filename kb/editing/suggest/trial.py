"""Writes proposals into the text, runs that on the held-out rows, and keeps those that hold up."""

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from kb.analysis.check.claims import Claims
from kb.arrays import Floats
from kb.editing.joining import with_new_inputs
from kb.editing.patching import spliced
from kb.editing.suggest.evidence import beyond, chance_of_difference, chance_of_gain
from kb.editing.suggest.forecast import TotalForecast
from kb.editing.suggest.measuring import Baseline
from kb.editing.suggest.proposal import Proposal, Search
from kb.editing.suggest.result import Suggestion
from kb.language.printer import print_file
from kb.language.scanner import split_lines
from kb.model import Decision, RuleError
from kb.rulebase import RuleBase

_CHANCE_IF_CLEAR = 0.05  # that luck gives such a gain
_CHANCE_IF_SHOWN = 0.35  # between the two, an edit is shown with a warning
_CHANCE_OF_DIFFERENCE = 0.04  # for all new tests together. The kth to be tried may spend 1/(k(k + 1)) of it
_SPARE_TRIALS = 3
_MOST_BREACHES = 20  # trials that break a claim are not counted, up to this many


class _Passed(NamedTuple):
    edit: Suggestion
    gains: Floats  # for each held-out row
    needs_no_gain: bool


class Trial:
    def __init__(self, base: RuleBase, search: Search) -> None:
        self._base, self._inputs, self._holdout = base, search.cutter.data.inputs, search.holdout
        self._chosen = search.on is not None
        self._held = Baseline(base.file, self._holdout.held)
        kept = search.kept_rows()
        self._kept = Baseline(base.file, self._holdout.rows.take(kept)) if kept.any() else None
        self._labels = self._holdout
        if isinstance(search.forecast, TotalForecast):
            self._labels = beyond(search.forecast.totals, self._holdout)
        self._new_tests = self._breaches = 0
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
            most_tried = most + _SPARE_TRIALS + min(self._breaches, _MOST_BREACHES)
            if len(passed) == most or len(tried) >= most_tried:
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
        after = self._held.after(edited.file)
        gains = self._held.before.losses - after.losses
        chance = chance_of_gain(gains, self._held.rows.weights)
        needs_no_gain = self._is_wanted(proposal) or (proposal.grows_a_tree and gains.sum() >= 0)
        if chance > _CHANCE_IF_SHOWN and not needs_no_gain:
            return None
        if self._kept and not self._kept.decides_alike(edited.file):
            return None
        if breach := self._claims.breach(edited.file):
            lines = split_lines(edited.file.used.get(breach.file, edited.text))
            self.claims_in_the_way[lines[breach.line - 1].strip()] = None
            self._breaches += 1
            less = proposal.restrained and proposal.restrained(lambda file: not self._claims.breach(file))
            return self._tried(less._replace(restrained=None)) if less else None
        if self._tidy:  # and it stays so
            edited = RuleBase(edited.file, name=base.name)
        effect = self._held.effect(after, clear=chance <= _CHANCE_IF_CLEAR and self._holdout.divided)
        edit = Suggestion(proposal.kind, proposal.rule, proposal.summary, effect, edited, base)
        return _Passed(edit, gains, needs_no_gain)
