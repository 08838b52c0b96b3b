"""From the rules that a search found to a Decision: readable, counted, and with no idle rule."""

from collections.abc import Sequence
from decimal import Decimal

import numpy as np

from kb.learners.covering.drafts import Draft, best_class, by_accuracy, draft_for
from kb.learners.covering.rows import Rows, all_rows, class_totals, covered, weigh, without
from kb.learners.covering.selectors import CodedRule
from kb.learners.covering.steps import CoveringSteps
from kb.learners.covering.trimming import trim
from kb.learners.dataset import Dataset
from kb.model import TRUE, Decision, Policy, Role, Rule


def ordered_list(
    data: Dataset, rules: Sequence[CodedRule], limit: int, fallback: int, steps: CoveringSteps | None = None
) -> Decision:
    """The first rule that fires decides. `fallback` is the default if the rules leave no row."""
    uncovered = all_rows(data)
    drafts = []
    for rule in rules:
        draft, decided = draft_for(data, rule, uncovered)
        drafts.append(draft)
        if draft.selectors:
            uncovered = without(uncovered, decided)
    default = best_class(data, uncovered, fallback)
    kept = trim(data, [draft for draft in drafts if draft.selectors], default, limit)
    written, uncovered = counted_in_order(data, kept)
    if steps:
        steps.tidied(rules, drafts, kept, best_class(data, uncovered, default))
    return data.decision((*written, _default(data, uncovered, fallback=default)), Policy.ORDER)


def counted_in_order(data: Dataset, drafts: Sequence[Draft]) -> tuple[list[Rule], Rows]:
    """The rules, each with the counts of the rows that it decides, and the rows that none covers."""
    written, uncovered = [], all_rows(data)
    for number, draft in enumerate(drafts, 1):
        decided = covered(data, draft.selectors, uncovered)
        written.append(_rule(data, number, draft, decided))
        uncovered = without(uncovered, decided)
    return written, uncovered


def voting_set(
    data: Dataset, rules: Sequence[CodedRule], limit: int, steps: CoveringSteps | None = None
) -> Decision:
    """The rules that fire add up their counts.

    Counts know nothing of costs or balancing. Under those, each rule votes with the weight of its positives.
    """
    rows = all_rows(data)
    commonest = best_class(data, rows, fallback=0)
    drafted = [draft_for(data, rule, rows)[0] for rule in rules]
    distinct = {frozenset(draft.selectors): draft for draft in drafted if draft.selectors}
    drafts = list(distinct.values())
    if len(drafts) > limit:  # they are chosen as if they were a list, the most accurate first
        chosen = set(trim(data, by_accuracy(data, drafts), commonest, limit))
        drafts = [draft for draft in drafts if draft in chosen]

    factors = data.weights / data.row_weights
    by_counts = bool(np.allclose(factors, factors[0]))
    written = []
    uncovered = np.ones(data.rows, dtype=np.bool_)
    for number, draft in enumerate(drafts, 1):
        inside = covered(data, draft.selectors, rows)
        vote = None if by_counts else _vote(data, inside, draft.label)
        written.append(_rule(data, number, draft, inside, vote))
        uncovered[inside] = False
    if steps:
        steps.tidied(rules, drafted, drafts, best_class(data, rows[uncovered], commonest))
    default = _default(data, rows[uncovered], fallback=commonest)
    return data.decision((*written, default), Policy.COUNTS if by_counts else Policy.VOTE)


def _vote(data: Dataset, rows: Rows, label: int) -> Decimal:
    positives, _ = weigh(data, rows, label)
    return Decimal(f"{positives:.3g}")


def _rule(data: Dataset, number: int, draft: Draft, rows: Rows, weight: Decimal | None = None) -> Rule:
    counts = data.counts(class_totals(data, rows, data.row_weights))
    return Rule(draft.condition, data.classes[draft.label], counts, name=f"r{number}", weight=weight)


def _default(data: Dataset, rows: Rows, fallback: int) -> Rule:
    label = data.classes[best_class(data, rows, fallback)]
    return Rule(TRUE, label, data.counts(class_totals(data, rows, data.row_weights), label), Role.DEFAULT)
