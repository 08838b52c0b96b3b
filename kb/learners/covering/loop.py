"""Separate and conquer: find a rule, set aside the rows that it covers, and go on with the rest."""

from collections.abc import Callable

from kb.learners.covering.rows import Rows, covered, without
from kb.learners.covering.searches import SearchSteps
from kb.learners.covering.selectors import CodedRule
from kb.learners.dataset import Dataset
from kb.progress import log

Advance = Callable[[float], object]  # moves a progress bar on by this much


def cover(
    data: Dataset,
    rows: Rows,
    find_rule: Callable[[Rows], CodedRule | None],
    limit: int,
    advance: Advance,
    steps: SearchSteps | None,
) -> list[CodedRule]:
    """Rules for the rows, until none is left, none is found or the limit is reached."""
    rules: list[CodedRule] = []
    while len(rows) and len(rules) < limit:
        if steps:
            steps.begin_search(rows)
        rule = find_rule(rows)
        done = covered(data, rule.selectors, rows) if rule else rows[:0]
        rows = without(rows, done)
        if steps:
            steps.end_search(rule, done, rows)
        if rule is None:
            break
        rules.append(rule)
        advance(len(done))
    return rules


def warn_if_slow(method: str, rows: int, many_rows: int, advice: str) -> None:
    if rows > many_rows:
        message = "%s can take time that grows with the square of the rows, and here are %s; for speed, %s"
        log.warning(message, method, f"{rows:,}", advice)
