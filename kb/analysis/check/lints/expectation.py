"""`expectation`: an EXPECT is proved for every input that meets its WHEN, or refuted with an example."""

from typing import assert_never

from kb.analysis.check.codes import Code
from kb.analysis.check.context import Inspection
from kb.analysis.check.notes import Note
from kb.analysis.check.wording import describe, telling_names
from kb.analysis.prover.solver import Answer, Example
from kb.analysis.regions.vocabulary import as_read, blank_words
from kb.language.printer import print_word
from kb.model import And, Compare, Condition, Expect, Member, Missing, Not, Or, Source, all_of, any_of, tests
from kb.model.spelling import listed


def expectation_objection(inspection: Inspection, expect: Expect) -> Note | None:
    """None if it is proved."""
    solver, readers = inspection.solver, inspection.engine.readers
    if objection := blank_word_objection(inspection, all_of([expect.conclusion, expect.when]), expect.source):
        return objection
    expect = Expect(as_read(expect.conclusion, readers), as_read(expect.when, readers), expect.source)
    when, holds = solver.encoding.true(expect.when), solver.encoding.true(expect.conclusion)
    broken = solver.find(when, -holds, prefer=solver.no_blanks())
    if broken.example:
        return _refutation(inspection, expect, broken.example)
    return verdict_note(broken, solver.possible(when), expect.source)


def blank_word_objection(inspection: Inspection, condition: Condition, source: Source) -> Note | None:
    for name, word in blank_words(condition, inspection.engine.readers):
        message = (
            f"no rule names {word!r}, so a cell of {print_word(name)} that holds it is a blank; "
            "test IS MISSING here, or declare the input's values"
        )
        return Note(Code.EXPECTATION, message, source)
    return None


def verdict_note(broken: Answer, met: Answer, source: Source) -> Note | None:
    """For an EXPECT that no example refutes: whether an input can break it, and can meet its WHEN."""
    if met.possible is False:
        return Note(Code.EXPECTATION, "no input meets this WHEN, so the expectation tests nothing", source)
    if broken.possible is None:
        return Note(Code.UNDECIDED, f"undecided whether this holds: {broken.reason}", source)
    if met.possible is None:
        return Note(Code.UNDECIDED, f"undecided whether any input meets this WHEN: {met.reason}", source)
    return None


def _refutation(inspection: Inspection, expect: Expect, example: Example) -> Note:
    names = telling_names(inspection.file, (test.name for test in tests(expect.conclusion)))
    decisions = [name for name in names if name in inspection.file.decisions]
    outcomes, judges = example.trace.outcomes, inspection.engine.judges
    found = listed([describe(inspection.engine, name, example.trace) for name in names])
    return Note(
        Code.EXPECTATION,
        f"expected {inspection.spell(expect.conclusion)}, but an input gets {found}",
        expect.source,
        decision=decisions[0] if decisions else None,
        rules=[judges[name].written[place] for name in decisions for place, _ in outcomes[name].parts],
        example=example,
        touches=all_of([expect.when, _not_true(expect.conclusion)]),
    )


def _not_true(condition: Condition, negated: bool = False) -> Condition:
    """A condition that is true where this one, or its negation, is false or unknown."""
    opposite = condition if negated else Not(condition)
    match condition:
        case Not(part):
            return _not_true(part, not negated)
        case And(parts) | Or(parts):
            failures = [_not_true(part, negated) for part in parts]
            needs_all = isinstance(condition, Or if negated else And)  # De Morgan's laws
            return any_of(failures) if needs_all else all_of(failures)
        case Compare(name) | Member(name):
            return any_of([opposite, Missing(name)])
        case Missing():  # which is never unknown
            return opposite
        case _:
            assert_never(condition)
