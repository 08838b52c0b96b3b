"""`unused-default`: the rules and overrides leave no input to DEFAULT."""

from kb.analysis.check.codes import Code
from kb.analysis.check.context import SMALL_SHARE, Subject
from kb.analysis.check.notes import Note


def check_unused_default(subject: Subject, complete: bool | None) -> None:
    default = subject.decision.default
    if default is None or not subject.wants_advice(default) or complete is None:
        return
    if complete or _overrides_fill_gaps(subject):
        note = Note(
            Code.UNUSED_DEFAULT,
            "DEFAULT is never used: every case that the INPUT lines allow fits a rule",
            default.source,
            rules=[default],
            touches_outcome=lambda outcome: outcome.rules == (default.title,) and outcome.fact is not None,
        )
        subject.add(note)


def _overrides_fill_gaps(subject: Subject) -> bool:
    if not subject.decision.overrides:
        return False
    answer = subject.solver.possible(subject.verdict.uses_default, share=SMALL_SHARE)
    return subject.track("DEFAULT is ever used", answer) is False
