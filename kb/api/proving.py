"""Proving where two rule bases differ. What concerns one alone is a method of RuleBase."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from kb.analysis.diff import differ
from kb.analysis.diff.result import Diff
from kb.analysis.diff.type_changes import read_two_ways
from kb.analysis.prover.budget import WORK_LIMIT
from kb.calls import public
from kb.files import StrPath
from kb.loading import as_rules
from kb.model import Domain
from kb.rulebase import RuleBase

if TYPE_CHECKING:
    from kb.api.keywords import Costs
    from kb.report.document import Page
    from kb.tables.frames import Table


@dataclass(frozen=True, repr=False, eq=False)
class FileDiff(Diff):
    """The result of `diff`: a `Diff` that knows its two files.

    Attributes:
        old: The old rule base.
        new: The new one.
        table: The name of the table's file, if it came from one.
    """

    old: RuleBase
    new: RuleBase
    table: str | None

    def report(self) -> Page:
        """One offline page for signing off the change. `.save(path)` writes it."""
        from kb.report.change import change_page

        return change_page(self, self.old, self.new, self.table)


@public
def diff(
    old: RuleBase | StrPath,
    new: RuleBase | StrPath,
    data: Table | None = None,
    *,
    costs: Costs | None = None,
    work_limit: int = WORK_LIMIT,
) -> FileDiff:
    """Finds the inputs that two rule bases decide differently, or proves that there are none.

    >>> old = kb.load("rules/loans.rules")
    >>> kb.diff(old, old.simplify()).equivalent
    True
    >>> new = kb.parse(str(old).replace("IF age < 18", "IF age < 21"))
    >>> {change.new for change in kb.diff(old, new).changes}
    {'refuse'}

    Args:
        old: The rules before the change: a rule base, or the path of a rule file.
        new: The rules after it.
        data: A table, or the path of one. The result then says which rows change, and how accuracy does.
        costs: What each mistake on that table costs, as `{actual: {predicted: cost}}`.
        work_limit: The number of solver steps after which a proof is left undecided.

    Returns:
        A `Diff`. Its `report()` gives a `Page` for signing off the change.
    """
    old, new = as_rules(old), as_rules(new)
    frame = table = None
    if data is not None:
        from kb.tables.frames import as_pandas
        from kb.tables.names import FILE_NAME

        frame = as_pandas(data, joint_domains(old, new))
        table = frame.attrs.get(FILE_NAME)
    found = differ.diff(old.file, new.file, data=frame, costs=costs, work_limit=work_limit)
    return FileDiff(**vars(found), old=old, new=new, table=table)


def joint_domains(old: RuleBase, new: RuleBase) -> dict[str, Domain]:
    """The domains by which to read a table file. A column that either reads as text keeps its spelling."""
    domains = old.file.domains | new.file.domains
    for name in read_two_ways(old.file, new.file):
        if domains[name].numeric:
            domains[name] = old.file.domains[name]
    for name, earlier in old.file.domains.items():
        if earlier.blank_codes:
            domains[name] = replace(
                domains[name], blank_codes=(*earlier.blank_codes, *domains[name].blank_codes)
            )
    return domains
