"""Whether a table is the one that a decision's `[counts]` were made from.

Other rows give other counts and nothing is wrong, so counts are stale only on their own table. A file does
not record that table, and a held-out one can have the same size and even the same class totals. So it takes
evidence that a second sample would hardly give.
"""

import math
import re
from bisect import bisect_left
from contextlib import suppress
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kb.arrays import Floats
from kb.engine.counting import actual_classes, rule_totals
from kb.engine.record import Engine
from kb.engine.table import Batch, Decided, decide_table
from kb.language.opening_comment import head_text, learned
from kb.model import Block, Compare, DataError, Decision, Role, Rule, RuleFile, Test, map_tests, tests
from kb.model.spelling import spell_label
from kb.tables.names import FILE_NAME
from kb.tables.weighting import Weighting

_WEIGHTINGS = ("weights", "counts")  # the options that name a column of them
_ROUNDING = 0.0101  # counts are shown to two decimals
_LEAST_CHANCE = 1e-300  # keeps a chance from underflowing to zero
_UNTOUCHED_SHARES = np.linspace(0.1, 0.99, 10)  # guesses at the share of the rules that an edit left alone

# These limits were set on 1,289 files, from every rule learner, each learned from half of a public table.
# The odds that agreeing counts must give for the same table. Having the right size is some evidence itself.
_ODDS, _ODDS_AT_THAT_SIZE = 1e5, 50
_DEVIATIONS = 4.5  # standard deviations, from which a difference is taken as no accident
_FEW_RULES = 12  # among more, some rule that fits its training rows too well differs that much anyway


class Recount:
    """A decision's counts as `written` and as `found` in a table, by [place, class]."""

    def __init__(self, file: RuleFile, decided: Decided, table: pd.DataFrame) -> None:
        self._file, self._table, self._decision = file, table, decided.decision
        self._learned = learned(file)
        rules, names = self._decision.written_out, self._decision.classes or ("rows",)
        self._actual = actual_classes(self._decision, table)
        labelled = self._actual >= 0
        self.weighting = self._weighting_learned_with()
        # What each row counts for. Counts divided by the typical amount vary as numbers of rows do.
        self._amounts, self._typical_amount = np.zeros(len(table)), 1.0
        if self.weighting.given[labelled].any():
            self._amounts = self.weighting.amounts(labelled)
            self._typical_amount = np.average(self._amounts, weights=self._amounts)
        class_totals = np.bincount(self._actual[labelled], self._amounts[labelled], minlength=len(names))
        self._class_totals = class_totals.astype(float)
        self._counted = np.array([rule.counts is not None and rule.role is not Role.ALWAYS for rule in rules])
        counts = [dict(rule.counts or ()) for rule in rules]
        self.written = np.array([[own.get(name, 0.0) for name in names] for own in counts])
        self.found = rule_totals(decided, self._actual, self._amounts)
        self.differs = self._differing(self.found)

    def is_own_table(self) -> bool:
        if not self._has_training_size() or self._has_another_name():
            return self._log_odds_from_agreement() > math.log(_ODDS)
        if self._log_odds_from_agreement() > math.log(_ODDS_AT_THAT_SIZE):
            return True
        # In a short file, or at the top of a list, one edit leaves no count as it was.
        return self._is_plainly_edited() or self._differs_beyond_chance() or self._has_a_moved_threshold()

    def _has_another_name(self) -> bool:
        """Than the table in the opening comment. Two halves of a table can be all but twins otherwise."""
        name = self._table.attrs.get(FILE_NAME)
        return bool(name and self._learned and self._learned.origin and name not in self._learned.origin)

    def _weighting_learned_with(self) -> Weighting:
        """A learned file's opening comment names the column of its weights or counts."""
        for column, option in product(map(spell_label, self._table.columns), _WEIGHTINGS):
            if self._learned and self._learned.sets(option, column):
                with suppress(DataError):  # so these are not the rows that it was learned from
                    return Weighting.of(self._table, **{option: column})
        return Weighting.of(self._table)

    def _differing(self, found: Floats) -> NDArray[np.bool_]:
        """For each rule, whether it has counts other than these."""
        return np.asarray(self._counted & (np.abs(found - self.written) > _ROUNDING).any(axis=1))

    @property
    def _rounded_counts(self) -> int:
        """How many of the written counts are not whole, and so may have been rounded."""
        return int(np.count_nonzero(self.written % 1))

    def _log_odds_from_agreement(self) -> float:
        """The log likelihood ratio of the same table and an edited file, against a second sample.

        An edit leaves the counts of other rules exactly as they were. A second sample seldom does.
        """
        # A rule that takes all that is left of a class agrees for certain, which shows nothing.
        taken_before = 0 if self._decision.traits.voting else self.found.cumsum(axis=0) - self.found
        shares = np.minimum(self.written / np.maximum(self._class_totals - taken_before, _ROUNDING), 1)
        # The difference of two binomial counts is about normal, which gives the chance that it is zero.
        variances = 2 * self.written / self._typical_amount * (1 - shares)
        chances = np.prod(1 / np.sqrt(1 + 2 * np.pi * variances), axis=1)
        chance_of_agreeing = np.maximum(chances[self._counted], _LEAST_CHANCE)
        agrees, untouched = ~self.differs[self._counted], _UNTOUCHED_SHARES[:, None]
        ratios = 1 - untouched + untouched * agrees / chance_of_agreeing
        return float(np.log(ratios).sum(axis=1).max())

    def _has_training_size(self) -> bool:
        """By the size of each class, where each row is counted once; or else by the opening comment."""
        if not self._decision.traits.voting and self._add_up(self.written.sum(axis=0), self._class_totals):
            return True
        if self._learned is None or (any(map(self._learned.sets, _WEIGHTINGS)) and not self.weighting.column):
            return False
        return self._learned.rows == np.count_nonzero(self._amounts)

    def _is_plainly_edited(self) -> bool:
        """A learner says that it was at work, numbers its rules, and counts each rule and every row."""
        rules = [rule for rule in self._decision.written_out if rule.role is not Role.ALWAYS]
        comments = [
            head_text(self._file),
            *(line for item in self._decision.body for line in item.source.above),
        ]
        numbers = [int(found[1]) for rule in rules if (found := re.fullmatch(r"r(\d{1,9})", rule.title))]
        says_learned = any("Learned by" in comment for comment in comments)
        skips_a_number = max(numbers, default=0) > len(numbers)
        lacks_counts = any(rule.counts is None and not rule.from_model for rule in rules)
        if not says_learned or skips_a_number or lacks_counts:
            return True
        rows_repeat = self.weighting.column and not self.weighting.relative  # as many can add up otherwise
        if rows_repeat or self._decision.traits.voting or any(rule.from_model for rule in rules):
            return False
        return not self._add_up(self.written.sum(), self._class_totals.sum())

    def _add_up(self, sums: Floats | float, totals: Floats | float) -> bool:
        return np.allclose(sums, totals, rtol=0, atol=_ROUNDING * (1 + self._rounded_counts))

    def _differs_beyond_chance(self) -> bool:
        if self._counted.sum() > _FEW_RULES:
            return False
        # Each class of each rule is compared, and then its sum. DEFAULT gains what tight rules lose.
        tested = self._counted & [rule.role is not Role.DEFAULT for rule in self._decision.written_out]
        written, found = (
            np.column_stack([counts[tested], counts[tested].sum(axis=1)]) / self._typical_amount
            for counts in (self.written, self.found)
        )
        variances = written + found  # of the difference of two Poisson counts
        # Both tables have as many rows, so a rule that takes most of them can vary only little.
        variances[:, -1] *= 1 - variances[:, -1] * self._typical_amount / (2 * self._class_totals.sum())
        return bool((np.square(written - found) > _DEVIATIONS**2 * np.maximum(variances, 1)).any())

    def _has_a_moved_threshold(self) -> bool:
        """Whether moving one threshold of the first rule that differs gives every written count."""
        rule = self._decision.written_out[int(self.differs.argmax())]
        bounds = [test for test in tests(rule.condition) if isinstance(test, Compare) and test.is_bound]
        return any(self._was_moved(bound) for bound in bounds if not isinstance(bound.value, str))

    def _was_moved(self, bound: Compare) -> bool:
        name = self._decision.name
        values = Batch(Engine(self._file), self._table, name, rules=False).columns[bound.name].floats()
        thresholds = np.unique(values[np.isfinite(values)]).tolist()
        if not thresholds:
            return False

        def counts_at(threshold: float) -> Floats:
            moved = _with_threshold(self._decision, bound, threshold)
            decided = decide_table(Engine(self._file.with_decision(moved)), self._table, name)
            return rule_totals(decided, self._actual, self._amounts)

        # As the threshold rises each count only grows or only shrinks. Their sum, with signs, then only
        # grows, so bisection finds the one threshold that can give the written counts.
        signs = np.sign(counts_at(thresholds[-1]) - counts_at(thresholds[0])) * self._counted[:, None]
        wanted = (signs * self.written).sum() - _ROUNDING * self._rounded_counts
        at = bisect_left(thresholds, wanted, key=lambda threshold: (signs * counts_at(threshold)).sum())
        return at < len(thresholds) and not self._differing(counts_at(thresholds[at])).any()


def _with_threshold(decision: Decision, bound: Compare, threshold: float) -> Decision:
    """The decision with a bound moved. Where rules are exclusive, the other side of the cut moves too."""

    def moved_test(test: Test) -> Test:
        if not isinstance(test, Compare) or (test.name, test.value) != (bound.name, bound.value):
            return test
        return replace(test, value=threshold) if test.op == bound.op or decision.traits.exclusive else test

    def moved(item: Rule | Block) -> Rule | Block:
        item = replace(item, condition=map_tests(item.condition, moved_test))
        return replace(item, body=tuple(map(moved, item.body))) if isinstance(item, Block) else item

    return replace(decision, body=tuple(map(moved, decision.body)))
