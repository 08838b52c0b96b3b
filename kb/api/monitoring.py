"""Watching a rule base in use."""

from kb.calls import public
from kb.files import StrPath
from kb.loading import as_rules
from kb.monitoring.measuring import measure_drift
from kb.monitoring.result import Drift
from kb.rulebase import RuleBase
from kb.tables.frames import Table, as_pandas

THRESHOLD = 0.25


@public
def drift(
    rules: RuleBase | StrPath,
    data: Table,
    baseline: Table | None = None,
    *,
    by_group: str | None = None,
    threshold: float = THRESHOLD,
) -> Drift:
    """Finds out whether new rows differ from old ones, by the population stability index (PSI).

    >>> old = kb.read_table("examples/loans.csv")
    >>> new = old.assign(income=old.income * 100)
    >>> worst = kb.drift(kb.learn(old, "loan"), new, old).shifts[0]
    >>> worst.name, worst.drifted
    ('income', True)

    Args:
        rules: A rule base, or the path of a rule file.
        data: The new rows, as a table or its path. If it has the right answers, accuracy is measured too.
        baseline: The old rows. By default, the counts in the rule file stand for them.
        by_group: A column. Each of its values is measured too.
        threshold: The PSI past which something has drifted.

    Returns:
        A `Drift`.
    """
    file = as_rules(rules).file
    old = None if baseline is None else as_pandas(baseline, file.domains)
    return measure_drift(file, as_pandas(data, file.domains), old, by_group, threshold)
