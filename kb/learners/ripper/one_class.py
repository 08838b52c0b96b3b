"""RIPPER for one class, the positives, against the rest of the rows that earlier classes leave."""

import math
from random import Random
from typing import NamedTuple

import numpy as np

from kb.learners.covering.loop import Advance
from kb.learners.covering.rows import Rows, covered, weigh, without
from kb.learners.covering.selectors import Complex, tightened
from kb.learners.dataset import Dataset
from kb.learners.jit import as_limit
from kb.learners.options import RipperOptions
from kb.learners.ripper.description import NO_STATS, Description, RuleStats, StatsTable
from kb.learners.ripper.foil import best_candidate
from kb.learners.ripper.later_rules import LaterRules
from kb.learners.ripper.splitting import stratified_split
from kb.learners.ripper.steps import RipperSteps, RuleSteps

SLACK = 64  # the paper's d: bits by which the description may pass its shortest before rules stop being added

# These keep rounding from picking the winner.
_ROUNDING = 1e-9  # in a sum of weights or of bits
_TIE = 1e-12  # between the pruning values of two rules

# These change only the speed, and were chosen on the benchmark tables.
_CACHED_CELLS = 1 << 21  # a smaller table stays in the processor's cache
_SCATTERED = 1 / 4  # rows lie far apart if they are at most this share of the table


class Run(NamedTuple):
    """What all the classes share."""

    data: Dataset
    options: RipperOptions
    random: Random
    advance: Advance
    steps: RipperSteps | None


class _Variant(NamedTuple):
    rule: Complex
    decided: Rows
    stats: RuleStats


class _RuleSet(NamedTuple):
    rules: list[Complex]
    stats: StatsTable
    uncovered: Rows


class ClassLearner:
    def __init__(self, run: Run, label: int, rows: Rows, false_positive_share: float) -> None:
        self.data, options, self.random, self.advance, self.steps = run
        self.label, self.rows = label, rows
        self.optimisations = options.optimisations
        self.folds, self.min_cover = as_limit(options.folds), as_limit(options.min_cover)
        self.max_rules, self.max_conditions = (
            as_limit(options.max_rules),
            as_limit(options.max_rule_conditions),
        )
        possible_selectors = int(self.data.sizes @ (1 + self.data.ordered))  # a bound can face either way
        positives, negatives = weigh(self.data, rows, label)
        self.description = Description(possible_selectors, positives, negatives, false_positive_share)

    def learn(self) -> list[Complex]:
        rules = self.add_rules(_RuleSet([], NO_STATS, self.rows)).rules
        for number in range(1, self.optimisations + 1):
            if self.steps:
                self.steps.begin_pass(number)
            rules, stats, _ = self.add_rules(self.optimise(rules))
            bits, kept = self.description.after_deletion(stats)
            if self.steps:
                self.steps.deleted(rules, kept, bits)
            rules = [rule for rule, keep in zip(rules, kept, strict=True) if keep]
        return rules

    def add_rules(self, start: _RuleSet) -> _RuleSet:
        """More rules for the uncovered rows, while the description stays near its shortest."""
        rules, stats, uncovered = list(start.rules), start.stats, start.uncovered
        true_positives, false_positives, rule_bits = (sum(column, 0.0) for column in stats.T.tolist())
        shortest = self.description.exception_bits(0.0, 0.0)
        while len(uncovered) and len(rules) < self.max_rules:
            growing, pruning = self._split(uncovered)
            steps = self.steps.new_rule(len(rules) + 1, growing, pruning) if self.steps else None
            rule = self.prune_rule(self.grow_rule((), growing, steps), pruning, steps=steps)
            if not rule:
                if steps:
                    steps.came_to_nothing()
                break
            decided = covered(self.data, rule, uncovered)
            new = self._stats(rule, decided)
            true_positives += new.positives
            false_positives += new.negatives
            rule_bits += new.bits
            length = rule_bits + self.description.exception_bits(true_positives, false_positives)
            shortest = min(shortest, length)
            fault = None
            if new.negatives >= new.positives:
                fault = "it gets at least half of its rows wrong"
            elif length > shortest + SLACK:
                fault = f"that is over {SLACK} bits more than the fewest so far"
            if steps:
                steps.judged(
                    rule, decided, length, fault, uncovered if fault else without(uncovered, decided)
                )
            if fault:
                break
            rules.append(rule)
            stats = np.concatenate((stats, [new]))
            uncovered = without(uncovered, decided)
            self.advance(1)
        return _RuleSet(rules, stats, uncovered)

    def optimise(self, originals: list[Complex]) -> _RuleSet:
        """Each rule, its revision or its replacement: whichever gives the shortest description."""
        rules: list[Complex] = []
        stats, uncovered = np.empty((len(originals), len(RuleStats._fields))), self.rows
        later = LaterRules(self.data, self.label, originals, self.rows, self.description)
        for original in originals:
            later.drop_first()
            variants = self._variants(original, uncovered, later)
            if not variants:
                if self.steps:
                    self.steps.emptied(original)
                continue
            best = self._shortest(variants, stats[: len(rules)], later, uncovered)
            stats[len(rules)] = best.stats
            rules.append(best.rule)
            uncovered = without(uncovered, best.decided)
            self.advance(1)
        return _RuleSet(rules, stats[: len(rules)], uncovered)

    def _variants(self, original: Complex, rows: Rows, later: LaterRules) -> list[_Variant]:
        """The rule, its revision and its replacement, if they differ. Empty if it covers no row."""
        original_rows = covered(self.data, original, rows)
        if not len(original_rows):
            return []
        growing, pruning = self._split(rows)
        pruning = later.uncovered(pruning)  # the others get this class whatever the rule does
        revision = self.prune_rule(self.grow_rule(original, growing), pruning, for_rule_set=True)
        replacement = self.prune_rule(self.grow_rule((), growing), pruning, for_rule_set=True)
        variants = []
        for rule in dict.fromkeys((original, revision, replacement)):
            if not rule:
                continue
            if rule[: len(original)] == original:  # it can cover only rows that the original does
                decided = covered(self.data, rule[len(original) :], original_rows)
            else:
                decided = covered(self.data, rule, rows)
            variants.append(_Variant(rule, decided, self._stats(rule, decided)))
        return variants

    def _shortest(
        self, variants: list[_Variant], earlier: StatsTable, later: LaterRules, rows: Rows
    ) -> _Variant:
        """The first variant with the shortest description, once later rules that do not pay are deleted."""
        best, shortest = variants[0], math.inf
        lengths = []
        if len(variants) > 1:
            later_stats = later.stats_on(rows)
            for variant in variants:
                following = later.stats_less(later_stats, variant.decided)
                stats = np.concatenate((earlier, [variant.stats], following))
                length, _ = self.description.after_deletion(stats, start=len(earlier) + 1)
                lengths.append(length)
                if length < shortest - _ROUNDING:
                    best, shortest = variant, length
        if self.steps:
            self.steps.optimised([variant.rule for variant in variants], lengths, best.rule)
        return best

    def grow_rule(self, rule: Complex, growing: Rows, steps: RuleSteps | None = None) -> Complex:
        """Adds the selector of largest FOIL gain until the rule covers no negative, or none has a gain."""
        data, rows = _packed(self.data, covered(self.data, rule, growing))
        reason = "no condition has a gain"
        while best := best_candidate(data, self.data.ordered, rows, self.label):
            selector = best.selector
            longer = (*rule, selector)
            if best.positives < self.min_cover - _ROUNDING:
                reason = "the best condition would leave fewer rows of the class than min_cover"
                break
            if self._is_too_long(longer):
                reason = "the rule has max_rule_conditions"
                break
            if steps:
                steps.added(rule, data, self.data.ordered, rows, best)
            rule = longer
            if best.positives == best.total:
                reason = "no row of another class is left"
                break
            data, rows = _packed(data, covered(data, (selector,), rows))
        if steps:
            steps.grown(rule, reason)
        return rule

    def prune_rule(
        self, rule: Complex, pruning: Rows, for_rule_set: bool = False, steps: RuleSteps | None = None
    ) -> Complex:
        """The shortest start of the rule that does best on the rows; empty if none beats the empty rule.

        A rule's value is Laplace's estimate of its precision or, `for_rule_set`, its accuracy on all rows.
        """
        all_positives, all_negatives = weigh(self.data, pruning, self.label)
        total = all_positives + all_negatives
        best_length, best_value = 0, (all_positives + 1) / (total + 2)
        if steps:
            steps.valued(0, all_positives, all_negatives, best_value)
        rows = pruning
        for length, selector in enumerate(rule, 1):
            rows = covered(self.data, (selector,), rows)
            positives, negatives = weigh(self.data, rows, self.label)
            if for_rule_set and total:
                value = (positives + all_negatives - negatives) / total
            else:
                value = (positives + 1) / (positives + negatives + 2)
            if steps:
                steps.valued(length, positives, negatives, value)
            if value > best_value + _TIE:
                best_length, best_value = length, value
            if not negatives:  # more selectors could only lose positives
                break
        return rule[:best_length]

    def _is_too_long(self, rule: Complex) -> bool:
        return (
            len(rule) > self.max_conditions and len(tightened(rule, self.data.ordered)) > self.max_conditions
        )

    def _split(self, rows: Rows) -> tuple[Rows, Rows]:
        return stratified_split(self.data.y, rows, self.label, self.folds, self.random.getrandbits(63))

    def _stats(self, rule: Complex, decided: Rows) -> RuleStats:
        return RuleStats(*weigh(self.data, decided, self.label), self.description.rule_bits(rule))


def _packed(data: Dataset, rows: Rows) -> tuple[Dataset, Rows]:
    """The rows as a table of their own, if they lie so far apart that reading each would wait for memory."""
    if data.codes.size < _CACHED_CELLS or len(rows) > _SCATTERED * data.rows:
        return data, rows
    return data.take(rows), np.arange(len(rows))
