"""From the rules that a search found to a Decision: readable, counted, and with nothing idle in it."""

from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

import numpy as np

from kb.learners.covering.rows import (
    Complex,
    Flags,
    Found,
    Rows,
    Selector,
    all_rows,
    class_totals,
    covered,
    ordered_inputs,
    tightened,
    weigh,
    without,
)
from kb.learners.covering.trimming import trim
from kb.learners.dataset import MISSING, Dataset
from kb.model import (
    TRUE,
    Compare,
    Condition,
    Decision,
    Member,
    Missing,
    Policy,
    Role,
    Rule,
    Test,
    all_of,
    conjuncts,
    merge_bounds,
    one_of,
)


class Draft(NamedTuple):
    """A rule both ways: on codes, and as it will be written. They cover the same training rows."""

    selectors: Complex
    label: int
    condition: Condition


def ordered_list(data: Dataset, rules: Sequence[Found], limit: int, fallback: int) -> Decision:
    """The first rule that fires decides. `fallback` is the default if the rules leave no row."""
    drafts, rows, ordered = [], all_rows(data), ordered_inputs(data)
    for rule in rules:
        draft, decided = settle(data, ordered, rule, rows)
        if draft.selectors:
            drafts.append(draft)
            rows = without(rows, decided)
    default = best_class(data, rows, fallback)
    written, rows = in_order(data, [drafts[i] for i in trim(data, drafts, default, limit)])
    return data.decision((*written, _default(data, rows, fallback=default)), Policy.ORDER)


def in_order(data: Dataset, drafts: Sequence[Draft]) -> tuple[list[Rule], Rows]:
    """The rules, each with the counts of the rows that it decides, and the rows that are left."""
    written, rows = [], all_rows(data)
    for number, draft in enumerate(drafts, 1):
        decided = covered(data, draft.selectors, rows)
        written.append(_rule(data, number, draft, decided))
        rows = without(rows, decided)
    return written, rows


def voting_set(data: Dataset, rules: Sequence[Found], limit: int) -> Decision:
    """The rules that fire add up their counts.

    Counts know nothing of costs or balancing. Under those, each rule votes with the weight of its positives.
    """
    rows, ordered = all_rows(data), ordered_inputs(data)
    commonest = best_class(data, rows, 0)
    settled = (settle(data, ordered, rule, rows)[0] for rule in rules)
    drafts = list({frozenset(each.selectors): each for each in settled if each.selectors}.values())
    if len(drafts) > limit:
        ranked = by_laplace(data, drafts)
        chosen = {ranked[i] for i in trim(data, ranked, commonest, limit)}
        drafts = [draft for draft in drafts if draft in chosen]
    factors = data.weights / data.row_weights
    plain = bool(np.allclose(factors, factors[0]))
    written, left = [], np.ones(data.rows, dtype=np.bool_)
    for number, draft in enumerate(drafts, 1):
        inside = covered(data, draft.selectors, rows)
        weight = None if plain else Decimal(f"{weigh(data, inside, draft.label)[0]:.3g}")
        written.append(_rule(data, number, draft, inside, weight))
        left[inside] = False
    default = _default(data, rows[left], fallback=commonest)
    return data.decision((*written, default), Policy.COUNTS if plain else Policy.VOTE)


def by_laplace(data: Dataset, drafts: Sequence[Draft]) -> list[Draft]:
    """The most accurate first, by Laplace's estimate on the rows that each covers."""
    rows = all_rows(data)

    def accuracy(draft: Draft) -> float:
        p, n = weigh(data, covered(data, draft.selectors, rows), draft.label)
        return round((p + 1) / (p + n + len(data.classes)), 12)

    return sorted(drafts, key=accuracy, reverse=True)


def best_class(data: Dataset, rows: Rows, fallback: int) -> int:
    """The class of most weight among the rows, or of least cost; `fallback` wins a tie."""
    worth = class_totals(data, rows, data.weights)
    if data.costs is not None:  # the weights hold the sum of each class's costs, but not how it is spread
        worth = -worth @ (data.costs / np.maximum(data.costs.sum(axis=1, keepdims=True), 5e-324))
    best = int(worth.argmax())
    return fallback if worth[fallback] >= worth[best] - 1e-9 * abs(worth[best]) else best


def settle(data: Dataset, ordered: Flags, rule: Found, rows: Rows) -> tuple[Draft, Rows]:
    """The rule as it is best written for these rows, and those of them that it covers, which stay the same.

    A selector goes if the others already exclude all that it does. A bound moves to a short number
    midway between the rows that it lets in and those that it alone keeps out. Under costs, the rule
    concludes the cheapest class.
    """
    selectors = tightened(rule.selectors, ordered)
    kept, tests = [], []
    for place, selector in enumerate(selectors):
        near = covered(data, selectors[place + 1 :], rows)
        inside = covered(data, (selector,), near)
        if not len(inside):
            return Draft((), rule.label, TRUE), inside
        if len(inside) < len(near):
            selector, test = _centred(data, selector, inside, near)
            kept.append(selector)
            tests.append(test)
            rows = covered(data, (selector,), rows)
    label = rule.label if data.costs is None else best_class(data, rows, rule.label)
    condition = tests[0] if len(tests) == 1 else merge_bounds(tests)
    if any(selector.negated for selector in kept):
        condition = all_of(_affirmed(data, part) for part in conjuncts(condition))
    return Draft(tuple(kept), label, condition), rows


def _affirmed(data: Dataset, test: Condition) -> Condition:
    """A test that excludes half of a category's values or more reads better by those that it leaves."""
    match test:
        case Compare(name, "!=", value):
            excluded = {value}
        case Member(name, values, True):
            excluded = set(values)
        case _:
            return test
    declared = next(each.domain.values for each in data.inputs if each.name == name)
    negated = 2 * len(excluded) < len(declared)
    return one_of(name, (value for value in declared if (value in excluded) == negated), negated)


def _centred(data: Dataset, selector: Selector, inside: Rows, near: Rows) -> tuple[Selector, Test]:
    column, upper = selector.column, selector.low == 0
    if not data.numeric[column] or selector.low == MISSING:
        return selector, plain_test(data, selector)
    codes = data.codes[column]
    if upper:
        outside = codes[covered(data, (Selector(column, 0, selector.high, True),), near)]
    else:
        outside = codes[covered(data, (Selector(column, 0, selector.low - 1),), near)]
    if not len(outside):
        return Selector.missing(column, negated=True), Missing(data.inputs[column].name, negated=True)
    lower, higher = (codes[inside], outside) if upper else (outside, codes[inside])
    test = data.bound(column, lower[lower.argmax()], higher[higher.argmin()], upper)
    above = int(data.levels[column].searchsorted(test.value, "right"))
    return Selector(column, 0, above - 1) if upper else Selector(column, above, selector.high), test


def plain_test(data: Dataset, selector: Selector) -> Test:
    """A selector as a test that covers the same rows of the whole training table."""
    column, low, high, negated = selector
    name, domain = data.inputs[column].name, data.inputs[column].domain
    if low == MISSING or (low == 0 and high == data.sizes[column] - 1 and (domain.numeric or high > 0)):
        return Missing(name, negated or low == 0)
    if domain.numeric:
        return data.bound(column, high, high + 1) if low == 0 else data.bound(column, low - 1, low, False)
    if low == high:
        return Compare(name, "!=" if negated else "=", domain.values[low])
    return Compare(name, "<=", domain.values[high]) if low == 0 else Compare(name, ">=", domain.values[low])


def _rule(data: Dataset, number: int, draft: Draft, rows: Rows, weight: Decimal | None = None) -> Rule:
    counts = data.counts(class_totals(data, rows, data.row_weights))
    return Rule(draft.condition, data.classes[draft.label], counts, Role.IF, f"r{number}", weight)


def _default(data: Dataset, rows: Rows, fallback: int) -> Rule:
    label = data.classes[best_class(data, rows, fallback)]
    return Rule(TRUE, label, data.counts(class_totals(data, rows, data.row_weights), label), Role.DEFAULT)
