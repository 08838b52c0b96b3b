"""`redundant`: a rule decides some inputs, but they would all get the same decision without it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import assert_never

from kb.analysis.check.codes import Code
from kb.analysis.check.context import RULE_SHARE, Subject
from kb.analysis.check.notes import Note
from kb.analysis.check.sweep import Sweep
from kb.analysis.prover.policies import FlatVerdict, TreeVerdict
from kb.analysis.prover.solver import Answer, Example
from kb.engine.bitsets import bitset
from kb.model import Function, Points, Reasons, Share

_SHARE = RULE_SHARE / 4  # less than for a dead rule, since this is only advice


def check_redundant(subject: Subject, suspects: Mapping[int, bool | None]) -> None:
    """`suspects` says of each rule whether it matters, if that is known."""
    idle = []
    for position, matters in suspects.items():
        rule = subject.leaves[position].rule
        if subject.inspection.changes_reading(rule.condition) or _shows_elsewhere(subject, position):
            continue
        if matters is None:
            matters = subject.track(f"{rule.title} changes any decision", _matters(subject, position))
        if matters is False:
            idle.append(position)
    for position, example in zip(idle, _examples(subject, idle), strict=True):
        if example:
            _report(subject, position, example)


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


def _examples(subject: Subject, positions: Sequence[int]) -> Iterator[Example | None]:
    """For each rule, an input that it decides and that fires no dead rule.

    If only dead rules would take its place, then they should go and it should stay.
    """
    dead = [position for position in sorted(subject.dead) if position < len(subject.leaves)]
    sweep = None
    for position in positions:
        point = subject.walk_to([position], subject.precedence.before[position] | bitset(dead))
        if (
            point
            and None
            not in (
                example := subject.example_in({name: 1 << cell for name, cell in point.items()})
            ).record.values()
        ):
            yield example
            continue
        if subject.sweeps:
            if sweep is None:
                sweep = Sweep(subject)
                for other in dead:
                    subject.exclude(sweep.solver, other)
            solver, claims = sweep.solver, sweep.fires(position)
        else:
            solver, verdict = subject.solver, subject.verdict
            claims = [verdict.decides(position), *(-verdict.fires[other] for other in dead)]
        yield solver.find(*claims, prefer=solver.no_blanks(), share=RULE_SHARE).example


def _report(subject: Subject, position: int, example: Example) -> None:
    rule = subject.leaves[position].rule
    message = f"{rule.title} changes no decision: {_why(subject)}"
    touches = subject.whole_condition(position)
    subject.add(Note(Code.REDUNDANT, message, rule.source, rules=[rule], example=example, touches=touches))
