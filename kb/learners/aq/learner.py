"""AQ's outer loop."""

from random import Random

import numpy as np

from kb.learners.aq.star import StarSearch
from kb.learners.aq.steps import AQSteps
from kb.learners.covering.loop import cover, warn_if_slow
from kb.learners.covering.rows import all_rows, class_totals, covered
from kb.learners.covering.selectors import CodedRule
from kb.learners.covering.writing import voting_set
from kb.learners.dataset import Dataset
from kb.learners.jit import NO_LIMIT, as_limit
from kb.learners.options import AQOptions
from kb.learners.sampling import as_frequencies, merged
from kb.learners.steps.recorder import claim_recorder
from kb.model import Decision
from kb.progress import progress

MANY_ROWS = 30_000  # past this, it warns that it may be slow
_NEARLY = 1 - 1e-9  # weights add up to a limit only roughly


def learn(data: Dataset, options: AQOptions) -> Decision:
    """Rules for every class that make no mistake on the training rows; for data without noise."""
    data, random = merged(as_frequencies(data)), Random(options.seed)
    warn_if_slow("aq", data.rows, MANY_ROWS, "use ripper or c45rules")
    rules: list[CodedRule] = []
    recorder = claim_recorder(data)
    steps = AQSteps(recorder) if recorder else None
    with progress("Learning rules", data.rows, "rows") as advance:
        for label in range(len(data.classes)):
            if steps:
                steps.begin_class(label)
            search = StarSearch(data, options, label, random, steps)
            rules += cover(data, np.flatnonzero(data.y == label), search.best_rule, NO_LIMIT, advance, steps)
    kept = [rule for rule in rules if _is_worth_keeping(data, rule, as_limit(options.min_cover))]
    if steps:
        steps.sifted(rules, kept)
    return voting_set(data, kept, as_limit(options.max_rules), steps)


def _is_worth_keeping(data: Dataset, rule: CodedRule, min_cover: int) -> bool:
    """Whether the rule covers enough of its class, and no more of another.

    Rows that nothing tells apart, or a limit on conditions, can leave a rule mostly wrong.
    """
    totals = class_totals(data, covered(data, rule.selectors, all_rows(data)), data.weights)
    return bool(totals[rule.label] >= max(totals.max(), min_cover) * _NEARLY)
