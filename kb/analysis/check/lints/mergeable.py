"""`mergeable`: two rules of one block can be written as one."""

from collections.abc import Hashable

from kb.analysis.check.codes import Code
from kb.analysis.check.context import Subject
from kb.analysis.check.notes import Note
from kb.analysis.regions.merging import can_merge, joined, neighbours
from kb.collector import collector_paused


@collector_paused()
def check_mergeable(subject: Subject) -> None:
    inspection, leaves, traits = subject.inspection, subject.leaves, subject.decision.traits
    if traits.shares_rows or traits.votes_with_counts:  # pooling counts would change decisions
        return
    keys = [_merge_key(subject, position) for position in range(len(leaves))]
    paired: set[int] = set()
    for first, second, name in neighbours(keys, [leaf.term for leaf in leaves], inspection.space):
        if first in paired or second in paired or not can_merge(subject.boxes, first, second):
            continue
        one, other = leaves[first].rule, leaves[second].rule
        if merged := joined(one.condition, other.condition, name, inspection.space):
            paired |= {first, second}
            message = f"{one.title} and {other.title} can be one rule: IF {inspection.spell(merged)}"
            subject.add(Note(Code.MERGEABLE, message, other.source, rules=[one, other], region=merged))


def _merge_key(subject: Subject, position: int) -> Hashable | None:
    """Equal for rules of one block that say the same; None for a rule that is to be left alone."""
    leaf = subject.leaves[position]
    rule = leaf.rule
    if not leaf.editable or not subject.wants_advice(rule) or position in subject.dead:
        return None
    if subject.inspection.changes_reading(rule.condition):
        return None
    return rule.conclusion, rule.weight, rule.because, leaf.block_id
