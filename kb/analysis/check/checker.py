"""Runs the lints, and gathers what they find into a report."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from kb.analysis.check.claims import claims_of, objection
from kb.analysis.check.codes import Code
from kb.analysis.check.context import Inspection, Subject
from kb.analysis.check.lints.dead_rules import check_dead_rules
from kb.analysis.check.lints.formula_gap import check_formula_gaps
from kb.analysis.check.lints.gap import check_gaps
from kb.analysis.check.lints.mergeable import check_mergeable
from kb.analysis.check.lints.overlap import check_overlaps
from kb.analysis.check.lints.overrides import check_overrides
from kb.analysis.check.lints.redundant import check_redundant
from kb.analysis.check.lints.redundant_condition import check_redundant_conditions
from kb.analysis.check.lints.text_for_name import check_texts_for_names
from kb.analysis.check.lints.tie import check_ties
from kb.analysis.check.lints.unused_class import check_unused_classes
from kb.analysis.check.lints.unused_default import check_unused_default
from kb.analysis.check.lints.unused_names import check_unused_names
from kb.analysis.check.notes import Note
from kb.analysis.check.overlaps import overlap_graph
from kb.analysis.check.report import Properties, Report
from kb.analysis.check.suppressions import not_silenced
from kb.analysis.prover.budget import WORK_LIMIT, Work
from kb.language.scanner import split_lines
from kb.model import Input, RuleFile
from kb.progress import progress

if TYPE_CHECKING:
    import pandas as pd


def check(
    file: RuleFile,
    *,
    data: pd.DataFrame | None = None,
    text: str = "",
    name: str = "<text>",
    work_limit: int = WORK_LIMIT,
    everything: bool = False,
) -> Report:
    """Proves what is wrong with a rule file, over every input in its declared domains.

    `text` and `name` are the file's, for messages. With `data`, findings count the rows that they touch.
    `everything` adds the overlaps and gaps that the policy allows, and advice on rules that have counts.
    """
    inspection = Inspection(file, Work(work_limit), everything)
    # The lints that can find errors come first, so that advice cannot use up the work that they need.
    proved = []
    for claim in claims_of(file).values():
        if note := objection(inspection, claim):
            inspection.add(note)
        else:
            proved.append(claim)
    subjects = [Subject(inspection, decision) for decision in file.decisions.values()]
    properties = {
        subject.decision.name: Properties(exclusive=check_overlaps(subject), complete=check_gaps(subject))
        for subject in subjects
    }
    for subject in subjects:
        check_formula_gaps(subject)
    for subject in subjects:
        _check_rules(subject)
        _check_outcomes(subject, properties[subject.decision.name])
        check_redundant_conditions(subject)
        check_mergeable(subject)
    check_texts_for_names(inspection)
    if file.decisions:  # a file of declarations is there for others to use
        check_unused_names(inspection)
    if data is not None:
        _check_table(inspection, subjects, data)
    notes = not_silenced(file, inspection.notes)
    lines = {name: split_lines(each) for name, each in {"": text, **file.used}.items()} if notes else {}
    findings = [note.finding(file, lines.get(note.source.file, ())) for note in notes]
    return Report(
        file=file,
        decisions=properties,
        findings=tuple(sorted(findings, key=lambda finding: (finding.file, finding.line, finding.column))),
        proved=sum(not isinstance(claim, Input) for claim in proved),
        blind_to=tuple(claim.name for claim in proved if isinstance(claim, Input)),
        silenced=_count_notable(inspection.notes) - _count_notable(notes),
        text=text,
        name=name,
        overlaps=partial(overlap_graph, file, work_limit=work_limit),
    )


def _check_rules(subject: Subject) -> None:
    """Fills `subject.dead`, which the later lints read."""
    check_overrides(subject)
    with progress(f"Checking {subject.decision.name}", len(subject.leaves), "rules") as advance:
        suspects = check_dead_rules(subject, advance)
        check_redundant(subject, suspects)
    subject.report_undecided("info")


def _check_outcomes(subject: Subject, properties: Properties) -> None:
    check_unused_default(subject, properties.complete)
    check_unused_classes(subject, properties.exclusive)
    check_ties(subject)
    if subject.wants_advice(*subject.judge.written):
        subject.report_undecided("info")
    else:  # a learned vote may be too large for these questions, and nothing hangs on them
        subject.forget_undecided()


def _check_table(inspection: Inspection, subjects: Sequence[Subject], table: pd.DataFrame) -> None:
    # These load pandas, which a check without a table must not.
    from kb.analysis.check.lints.near_match import check_near_matches
    from kb.analysis.check.lints.no_rows import check_no_rows
    from kb.analysis.check.lints.stale_counts import check_stale_counts
    from kb.analysis.check.rows import with_row_counts
    from kb.engine.table import Batch

    decided = Batch(inspection.engine, table).decided
    inspection.notes = with_row_counts(inspection.notes, inspection.file, table, decided)
    check_near_matches(inspection, table)
    for subject in subjects:
        check_no_rows(subject, table, decided[subject.decision.name])
        check_stale_counts(subject, table, decided[subject.decision.name])


def _count_notable(notes: Sequence[Note]) -> int:
    """A learner silences the inputs that it lists for later use, and those are not worth a mention."""
    return sum(note.code is not Code.UNUSED_INPUT for note in notes)
