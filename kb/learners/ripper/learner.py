"""RIPPER's outer loop: the classes in turn, each on the rows that the earlier ones leave."""

from random import Random

import numpy as np

from kb.learners.covering.rows import Rows, all_rows, class_totals, covered, without
from kb.learners.covering.selectors import CodedRule, Complex
from kb.learners.covering.writing import ordered_list
from kb.learners.dataset import Dataset
from kb.learners.jit import as_limit
from kb.learners.options import RipperOptions
from kb.learners.ripper.one_class import SLACK, ClassLearner, Run
from kb.learners.ripper.steps import RipperSteps
from kb.learners.sampling import as_frequencies, written_out
from kb.learners.steps.recorder import claim_recorder
from kb.model import Decision
from kb.progress import progress


def learn(data: Dataset, options: RipperOptions) -> Decision:
    """A short ordered list of rules for the rarer classes; the commonest class is the default."""
    data, _ = written_out(as_frequencies(data))  # the repeats of a row must reach both growing and pruning
    rows = all_rows(data)
    totals = class_totals(data, rows, data.weights)
    classes = _rarest_first(data)
    commonest = classes[-1]
    rules: list[CodedRule] = []
    recorder = claim_recorder(data)
    steps = RipperSteps(recorder) if recorder else None
    with progress("Learning rules", unit="rules") as advance:
        run = Run(data, options, Random(options.seed), advance, steps)
        for place, label in enumerate(classes):
            # The commonest class has no later one to share errors with, so they split evenly.
            share = 0.5 if label == commonest else float(totals[label] / totals[classes[place:]].sum())
            if steps:
                steps.begin_class(label)
            learner = ClassLearner(run, label, rows, false_positive_share=share)
            found = _rules_for_commonest(learner) if label == commonest else learner.learn()
            if steps and label == commonest and not found:
                steps.left_to_default()
            rules += [CodedRule(selectors, label) for selectors in found]
            rows = _uncovered(data, found, rows)
    return ordered_list(data, rules, as_limit(options.max_rules), fallback=commonest, steps=steps)


def _rarest_first(data: Dataset) -> list[int]:
    """The classes that have rows, by weight. Balanced classes, which all weigh the same, go by their rows."""
    weights = class_totals(data, all_rows(data), data.weights)
    counts = class_totals(data, all_rows(data), data.row_weights)
    shares = (weights / weights.sum()).round(12)  # so that rounding does not reorder equals
    return sorted(np.flatnonzero(counts).tolist(), key=lambda label: (shares[label], counts[label]))


def _rules_for_commonest(learner: ClassLearner) -> list[Complex]:
    """Rules for the commonest class, but only if another default then saves enough errors to pay for them.

    Where several other classes mix, none is right half the time, so none gets a rule. Those rows would all go
    to the commonest class, even if it never occurs among them. An error is taken to cost one bit.
    """
    data, label = learner.data, learner.label
    others = np.delete(class_totals(data, learner.rows, data.weights), label)
    if np.count_nonzero(others) < 2 or others.max() <= SLACK:
        return []
    rules = learner.learn()
    left = class_totals(data, _uncovered(data, rules, learner.rows), data.weights)
    errors_saved = left.max() - left[label]
    bits = sum(learner.description.rule_bits(rule) for rule in rules)
    return rules if errors_saved > SLACK + bits else []


def _uncovered(data: Dataset, rules: list[Complex], rows: Rows) -> Rows:
    for rule in rules:
        rows = without(rows, covered(data, rule, rows))
    return rows
