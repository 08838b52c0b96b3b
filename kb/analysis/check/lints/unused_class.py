"""`unused-class`: no input gets one of a decision's classes."""

from typing import assert_never

from kb.analysis.check.codes import Code
from kb.analysis.check.context import SMALL_SHARE, Subject
from kb.analysis.check.notes import Note
from kb.analysis.prover.policies import ListVerdict
from kb.engine.policies import FirstJudge, ListJudge, TotalJudge, TreeJudge, UniqueJudge, VoteJudge
from kb.model import Conclusion


def check_unused_classes(subject: Subject, exclusive: bool | None) -> None:
    decision = subject.decision
    if decision.default_model is not None:  # which may give any class
        return
    wants_advice = subject.wants_advice(*subject.judge.written)
    concluded = {rule.conclusion for rule in subject.judge.written}
    alive = {rule.conclusion for at, rule in enumerate(subject.boxes.rules) if at not in subject.dead}
    surely_given = _surely_given(subject, exclusive)
    wins_without_a_rule = decision.traits.scorecard or decision.traits.shares_rows
    for name in decision.classes:
        if name in surely_given or not (name in concluded or wants_advice):
            continue
        if (name in concluded or wins_without_a_rule) and _can_be(subject, name) is not False:
            continue
        reason = "no input gives it enough points" if wins_without_a_rule else "no rule concludes it"
        if name in concluded:
            reason = "no input gets it, though a rule concludes it"
        never = "never has" if decision.traits.gives_list else "is never"
        message = f"{decision.name} {never} {subject.spell(name)}: {reason}"
        surprising = name in alive and wants_advice
        subject.add(Note(Code.UNUSED_CLASS, message, subject.source, "warning" if surprising else "info"))


def _surely_given(subject: Subject, exclusive: bool | None) -> set[Conclusion]:
    """The classes of the live rules, under a policy where a rule that has a say gets its way."""
    match subject.judge:
        case FirstJudge() | ListJudge():
            gets_its_way = True
        case UniqueJudge() | TreeJudge():
            gets_its_way = exclusive is True
        case VoteJudge() | TotalJudge():
            gets_its_way = False
        case _:
            assert_never(subject.judge)
    if not gets_its_way:
        return set()
    return {leaf.rule.conclusion for at, leaf in enumerate(subject.leaves) if at not in subject.dead}


def _can_be(subject: Subject, name: str) -> bool | None:
    verdict = subject.verdict
    gets_it = verdict.has(name) if isinstance(verdict, ListVerdict) else verdict.value(name)
    answer = subject.solver.possible(gets_it, share=SMALL_SHARE)
    return subject.track(f"{subject.decision.name} can be {subject.spell(name)}", answer)
