"""`tie`: a vote can end in a tie."""

from typing import assert_never

from kb.analysis.check.codes import Code
from kb.analysis.check.context import SMALL_SHARE, Subject
from kb.analysis.check.notes import Note
from kb.analysis.prover.policies import (
    FirstVerdict,
    ListVerdict,
    TotalVerdict,
    TreeVerdict,
    UniqueVerdict,
    VoteVerdict,
)
from kb.analysis.prover.solver import Example


def check_ties(subject: Subject) -> None:
    solver = subject.solver
    match verdict := subject.verdict:
        case VoteVerdict():
            solver.encoding.variable(subject.decision.name)  # so that the engine confirms the winner
            answer = solver.find(verdict.tie, prefer=solver.no_blanks(), share=SMALL_SHARE)
            subject.track("a tie can happen", answer)
            if answer.example:
                subject.add(_note(subject, answer.example))
        case FirstVerdict() | UniqueVerdict() | TreeVerdict() | ListVerdict() | TotalVerdict():
            pass
        case _:
            assert_never(verdict)


def _note(subject: Subject, example: Example) -> Note:
    tied = example.trace.outcomes[subject.decision.name]
    assert tied.fact is not None  # a tie has a winner, and a note that names the classes
    return Note(
        Code.TIE,
        f"there can be a {tied.notes[0]}; {subject.spell(tied.fact)} wins it, as the first class",
        subject.source,
        rules=[subject.judge.written[place] for place, _ in tied.parts],
        example=example,
        touches_outcome=lambda outcome: outcome.fact is not None and bool(outcome.notes),
    )
