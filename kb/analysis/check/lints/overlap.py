"""`conflict` and `overlap`: two rules fire together. That is a fault only where the policy forbids it."""

from itertools import islice

from kb.analysis.check.codes import Code
from kb.analysis.check.context import Subject
from kb.analysis.check.notes import Note
from kb.analysis.check.overlaps import Overlap, overlapping
from kb.analysis.regions.boxes import Leaf
from kb.model import Source

MOST_OVERLAPS = 2_000  # findings for one decision


def check_overlaps(subject: Subject) -> bool | None:
    """Whether the rules are exclusive."""
    forbidden = subject.decision.traits.exclusive
    collects = subject.decision.traits.collects  # its rules are meant to fire together
    if forbidden or (subject.inspection.everything and not collects):
        overlaps = list(islice(overlapping(subject), MOST_OVERLAPS + 1))
        for overlap in overlaps[:MOST_OVERLAPS]:
            subject.add(_note(subject, overlap))
        if len(overlaps) > MOST_OVERLAPS:
            message = f"more rules overlap; only the first {MOST_OVERLAPS:,} pairs are listed"
            subject.add(Note(Code.UNLISTED, message, subject.source))
    elif overlaps := list(islice(overlapping(subject), 1)):  # one settles the question
        subject.forget_undecided()
    undecided = subject.in_doubt
    if collects:
        subject.forget_undecided()
    subject.report_undecided("warning" if forbidden else "info")
    if overlaps:
        return False
    return None if undecided else True


def _note(subject: Subject, overlap: Overlap) -> Note:
    decision, first, second = subject.decision, overlap.first.rule, overlap.second.rule
    forbidden = decision.traits.exclusive
    message = f"{first.title} and {second.title} both fire, and "
    if overlap.agree:
        message += f"both say {subject.spell(first.conclusion)}"
    else:
        message += f"say {subject.spell(first.conclusion)} and {subject.spell(second.conclusion)}"
    if forbidden:
        message += f"; BY {decision.policy} allows one" if overlap.agree else ", so there is no decision"
    return Note(
        Code.CONFLICT if forbidden and not overlap.agree else Code.OVERLAP,
        message,
        _where_paths_part(overlap.first, overlap.second),
        severity="error" if forbidden else "info",
        rules=(first, second),
        example=subject.find_example(overlap.term, past_overrides=True).example,
        region=subject.inspection.condition(overlap.term),
    )


def _where_paths_part(first: Leaf, second: Leaf) -> Source:
    """The branch at which the later rule's path leaves the other's: that is the line to mend."""
    shared = sum(ours is theirs for ours, theirs in zip(first.path, second.path, strict=False))
    return second.path[shared].source if shared < len(second.path) else second.rule.source
