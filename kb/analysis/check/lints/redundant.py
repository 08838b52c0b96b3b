"""`redundant`: a rule decides some inputs, but they would all get the same decision without it."""

from collections.abc import Sequence
from typing import assert_never

from kb.analysis.check.codes import Code
from kb.analysis.check.context import RULE_SHARE, Subject
from kb.analysis.check.notes import Note
from kb.analysis.prover.policies import FlatVerdict, TreeVerdict
from kb.analysis.prover.solver import Answer
from kb.model import Function, Points, Reasons, Share

_SHARE = RULE_SHARE / 4  # less than for a dead rule, since this is only advice


def check_redundant(subject: Subject, suspects: Sequence[int]) -> None:
    for position in suspects:
        rule = subject.leaves[position].rule
        if subject.inspection.changes_reading(rule.condition) or _shows_elsewhere(subject, position):
            continue
        if subject.track(f"{rule.title} changes any decision", _matters(subject, position)) is False:
            _report(subject, position)


def _shows_elsewhere(subject: Subject, position: int) -> bool:
    """Whether the rule may count in points, probabilities or reasons that the file reads."""
    decision = subject.decision
    rule, traits = decision.rules[position], decision.traits
    for let in subject.inspection.file.lets.values():
        match let.definition:
            case Share(name) | Points(name) if name == decision.name:
                if traits.voting or any(each.counts for each in decision.written_out):
                    return True
            case Reasons(name) if name == decision.name:
                speakers = [rule] if traits.collects else decision.written_out
                if traits.scorecard or any(each.because for each in speakers):
                    return True
    return False


def _why(subject: Subject) -> str:
    function = subject.decision.traits.combines
    if function in (Function.MIN, Function.MAX):
        return f"wherever it fires, another gives as {'little' if function is Function.MIN else 'much'}"
    return "every input gets the same without it"


def _matters(subject: Subject, position: int) -> Answer:
    solver = subject.solver
    match verdict := subject.verdict:
        case FlatVerdict():
            if solver.work.exhausted:  # do not even build the gates
                return solver.answer(None)
            return solver.possible(*verdict.matters(position), share=_SHARE)
        case TreeVerdict():  # a leaf weighs in blends, even on rows that it does not take
            return Answer(True)
        case _:
            assert_never(verdict)


def _report(subject: Subject, position: int) -> None:
    solver, verdict, rule = subject.solver, subject.verdict, subject.leaves[position].rule
    # If only dead rules would take its place, then they should go and it should stay.
    no_dead_rule = [-verdict.fires[dead] for dead in sorted(subject.dead) if dead < len(subject.leaves)]
    answer = solver.find(
        verdict.decides(position), *no_dead_rule, prefer=solver.no_blanks(), share=RULE_SHARE
    )
    if answer.example:
        note = Note(
            Code.REDUNDANT,
            f"{rule.title} changes no decision: {_why(subject)}",
            rule.source,
            rules=[rule],
            example=answer.example,
            touches=subject.whole_condition(position),
        )
        subject.add(note)
