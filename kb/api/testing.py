"""Making test cases for a rule base, and running them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from kb.analysis.prover.budget import WORK_LIMIT
from kb.calls import public
from kb.cases import generating
from kb.cases.result import TestResult
from kb.cases.suite import Cases
from kb.files import StrPath
from kb.loading import as_rules
from kb.rulebase import RuleBase

if TYPE_CHECKING:
    from kb.tables.frames import Table


@public
def make_cases(rules: RuleBase | StrPath, *, work_limit: int = WORK_LIMIT) -> Cases:
    """Makes test cases: one for every rule that can decide, both sides of every threshold, and blanks.

    Each case expects what the rules give today. Use them to test a later edit, or an export.

    >>> base = kb.parse("INPUT age: INTEGER\\nIF age < 18 THEN fare = half\\nDEFAULT fare = full")
    >>> cases = kb.make_cases(base)
    >>> fares = {case.record["age"]: case.expected["fare"] for case in cases}
    >>> fares[17], fares[18], fares[None]
    ('half', 'full', None)
    >>> cases.save("fares.csv")

    Args:
        rules: A rule base, or the path of a rule file.
        work_limit: The number of solver steps after which no more cases are sought.

    Returns:
        A `Cases`.
    """
    return generating.make_cases(as_rules(rules).engine, work_limit)


@public
def test(rules: RuleBase | StrPath, cases: Table | Cases) -> TestResult:
    """Checks that the rules give the answers that a table of cases expects.

    >>> old = kb.load("rules/loans.rules")
    >>> new = kb.parse(str(old).replace("IF age < 18", "IF age <= 18"))
    >>> [failure.record["age"] for failure in kb.test(new, kb.make_cases(old)).failures]
    [18]

    Args:
        rules: A rule base, or the path of a rule file.
        cases: A table or its path, with the inputs, and a column for each result to check.

    Returns:
        A `TestResult`, with the cases that fail and the rules that no case reaches.
    """
    from kb.cases.columns import case_domains
    from kb.cases.running import run_cases
    from kb.tables.frames import as_pandas

    file = as_rules(rules).file
    return run_cases(
        file, cases.to_frame() if isinstance(cases, Cases) else as_pandas(cases, case_domains(file))
    )


setattr(test, "__test__", False)  # noqa: B010  # or pytest would collect it wherever it is imported
