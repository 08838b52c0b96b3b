"""CN2's two outer loops."""

from collections.abc import Callable

import numpy as np

from kb.learners.cn2.beam import ANY_CLASS
from kb.learners.cn2.search import RuleSearch
from kb.learners.cn2.steps import CN2Steps
from kb.learners.covering.drafts import best_class
from kb.learners.covering.loop import cover, warn_if_slow
from kb.learners.covering.rows import Rows, all_rows, class_totals
from kb.learners.covering.selectors import CodedRule
from kb.learners.covering.writing import ordered_list, voting_set
from kb.learners.dataset import Dataset
from kb.learners.jit import as_limit
from kb.learners.options import CN2Options
from kb.learners.sampling import as_frequencies
from kb.learners.steps.recorder import claim_recorder
from kb.model import Decision
from kb.progress import progress

MANY_ROWS = 50_000  # past this, it warns that it may be slow
_ADVICE = "use ripper, or set max_rules"


def learn(data: Dataset, options: CN2Options) -> Decision:
    """An ordered list in which the classes mix: the best rule first, then the best for the rows left."""
    warn_if_slow("cn2", data.rows, MANY_ROWS, _ADVICE)
    data, limit = as_frequencies(data), as_limit(options.max_rules)
    rows, steps = all_rows(data), _steps(data, options)
    if steps:
        steps.begin_list()
    search = RuleSearch(data, options, data.y, class_totals(data, rows, data.weights), ANY_CLASS, steps)

    def find_rule(uncovered: Rows) -> CodedRule | None:
        return search.best_rule(uncovered, class_totals(data, uncovered, data.weights))

    with progress("Learning rules", data.rows, "rows") as advance:
        rules = cover(data, rows, find_rule, limit, advance, steps)
    return ordered_list(data, rules, limit, fallback=best_class(data, rows, fallback=0), steps=steps)


def learn_unordered(data: Dataset, options: CN2Options) -> Decision:
    """Rules for every class, each true on its own; those that fire add up their counts."""
    warn_if_slow("cn2", data.rows, MANY_ROWS, _ADVICE)
    data, limit = as_frequencies(data), as_limit(options.max_rules)
    rules: list[CodedRule] = []
    steps = _steps(data, options)
    with progress("Learning rules", data.rows, "rows") as advance:
        for label in range(len(data.classes)):
            if steps:
                steps.begin_class(label)
            positives = np.flatnonzero(data.y == label)
            rules += cover(
                data, positives, _finder_for_class(data, options, label, steps), limit, advance, steps
            )
    return voting_set(data, rules, limit, steps)


def _steps(data: Dataset, options: CN2Options) -> CN2Steps | None:
    recorder = claim_recorder(data)
    return CN2Steps(recorder, options) if recorder else None


def _finder_for_class(
    data: Dataset, options: CN2Options, label: int, steps: CN2Steps | None
) -> Callable[[Rows], CodedRule | None]:
    """Finds the best rule for a class's uncovered rows, which stand against all the rows of the others.

    The search sees two classes: 0 for the negatives, and 1 for the positives.
    """
    is_positive = data.y == label
    totals = class_totals(data, all_rows(data), data.weights)
    negatives = np.delete(totals, label).sum()
    search = RuleSearch(
        data,
        options,
        is_positive.astype(np.int32),
        np.array([negatives, totals[label]]),
        target=1,
        steps=steps,
    )

    def find_rule(uncovered: Rows) -> CodedRule | None:
        in_search = ~is_positive
        in_search[uncovered] = True
        rule = search.best_rule(
            np.flatnonzero(in_search), np.array([negatives, data.weights[uncovered].sum()])
        )
        return None if rule is None else CodedRule(rule.selectors, label)

    return find_rule
