"""From a rule on codes to the condition that a person will read, and the class that it concludes."""

from collections.abc import Sequence
from typing import NamedTuple, assert_never

from kb.learners.covering.rows import Rows, all_rows, class_totals, covered, weigh
from kb.learners.covering.selectors import CodedRule, Complex, Selector, tightened
from kb.learners.dataset import MISSING, Dataset
from kb.model import TRUE, Compare, Condition, Member, Missing, Test, map_tests, merge_bounds, one_of

_TIE = 1e-9  # classes whose scores differ by this share are equal, so that rounding never picks the winner


class Draft(NamedTuple):
    """A rule both ways: on codes, and as it will be written. They cover the same training rows."""

    selectors: Complex
    label: int
    condition: Condition


def draft_for(data: Dataset, rule: CodedRule, rows: Rows) -> tuple[Draft, Rows]:
    """The rule as it is best written for these rows, and those of them that it covers, which stay the same.

    A selector goes if the others already exclude all that it does. Under costs, the rule concludes the
    cheapest class. A rule that covers all of the rows, or none, comes back with no selectors.
    """
    selectors = tightened(rule.selectors, data.ordered)
    kept, tests = [], []
    for place, selector in enumerate(selectors):
        pass_others = covered(data, selectors[place + 1 :], rows)
        pass_all = covered(data, (selector,), pass_others)
        if not len(pass_all):
            return Draft((), rule.label, TRUE), pass_all
        if len(pass_all) == len(pass_others):
            continue
        if data.numeric[selector.column] and selector.low != MISSING:
            selector, test = _centred_bound(data, selector, pass_all, pass_others)
        else:
            test = as_test(data, selector)
        kept.append(selector)
        tests.append(test)
        rows = covered(data, (selector,), rows)
    label = rule.label if data.costs is None else best_class(data, rows, rule.label)
    condition = tests[0] if len(tests) == 1 else merge_bounds(tests)
    if any(selector.negated for selector in kept):
        condition = map_tests(condition, lambda test: _with_fewer_values(data, test))
    return Draft(tuple(kept), label, condition), rows


def as_test(data: Dataset, selector: Selector) -> Test:
    """A selector as a test that covers the same rows of the whole training table."""
    column, low, high, negated = selector
    name, domain = data.inputs[column].name, data.inputs[column].domain
    if low == MISSING:
        return Missing(name, negated)
    if low == high and not domain.numeric:
        return Compare(name, "!=" if negated else "=", domain.values[low])
    if low == 0 and high == data.sizes[column] - 1:
        return Missing(name, negated=True)
    if domain.numeric:
        if low == 0:
            return data.bound(column, high, high + 1)
        return data.bound(column, low - 1, low, upper=False)
    if low == 0:
        return Compare(name, "<=", domain.values[high])
    return Compare(name, ">=", domain.values[low])


def best_class(data: Dataset, rows: Rows, fallback: int) -> int:
    """The class of most weight among the rows, or of least cost; `fallback` wins a tie."""
    scores = class_totals(data, rows, data.weights)
    if data.costs is not None:
        # The weights hold the sum of each class's costs, but not how it is spread over the mistakes.
        scores = -scores @ data.cost_shares
    best = int(scores.argmax())
    return fallback if scores[fallback] >= scores[best] - _TIE * abs(scores[best]) else best


def by_accuracy(data: Dataset, drafts: Sequence[Draft]) -> list[Draft]:
    """The most accurate first, by Laplace's estimate on the rows that each covers."""
    rows = all_rows(data)

    def accuracy(draft: Draft) -> float:
        positives, negatives = weigh(data, covered(data, draft.selectors, rows), draft.label)
        laplace = (positives + 1) / (positives + negatives + len(data.classes))
        return round(laplace, 12)  # so that rounding in the sums does not reorder equals

    return sorted(drafts, key=accuracy, reverse=True)


def _centred_bound(data: Dataset, bound: Selector, passing: Rows, rows: Rows) -> tuple[Selector, Test]:
    """The bound moved to a short number midway between the rows that pass it and the rest of `rows`."""
    column, is_upper = bound.column, bound.low == 0
    failing = covered(data, (Selector(column, bound.low, bound.high, negated=True),), rows)
    if not len(failing):  # it keeps out only blanks
        return Selector.missing(column, negated=True), Missing(data.inputs[column].name, negated=True)
    below, above = (passing, failing) if is_upper else (failing, passing)
    codes_below, codes_above = data.codes[column].take(below), data.codes[column].take(above)
    # On short arrays, argmax is quicker than max.
    test = data.bound(column, codes_below[codes_below.argmax()], codes_above[codes_above.argmin()], is_upper)
    first_above = int(data.levels[column].searchsorted(test.value, "right"))
    if is_upper:
        return Selector(column, 0, first_above - 1), test
    return Selector(column, first_above, bound.high), test


def _with_fewer_values(data: Dataset, test: Test) -> Test:
    """A test that excludes half of a category's values or more reads better by those that it leaves."""
    match test:
        case Compare():
            excluded = {test.value} if test.op == "!=" else set()
        case Member():
            excluded = set(test.values) if test.negated else set()
        case Missing():
            excluded = set()
        case _:
            assert_never(test)
    if not excluded:
        return test
    declared = next(each.domain.values for each in data.inputs if each.name == test.name)
    if 2 * len(excluded) < len(declared):
        return one_of(test.name, (value for value in declared if value in excluded), negated=True)
    return one_of(test.name, (value for value in declared if value not in excluded))
