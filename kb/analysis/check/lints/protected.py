"""`protected`: a decision or an output depends on a PROTECTED input."""

from kb.analysis.check.codes import Code
from kb.analysis.check.context import Inspection
from kb.analysis.check.notes import Note
from kb.analysis.check.wording import spell_both
from kb.analysis.prover.solver import Example
from kb.analysis.prover.twins import Twins
from kb.language.printer import print_name
from kb.model import Input


def protection_objection(inspection: Inspection, protected: Input) -> Note | None:
    """None if it is proved that nothing depends on the input."""
    file, doubt = inspection.file, None
    for name in dict.fromkeys([*file.decisions, *file.outputs]):
        if protected.name not in file.needs(name):
            continue
        twins = Twins(inspection.engine, protected.name, inspection.work)
        answer = twins.find(twins.solver.differ(name))
        if answer.example:
            return _refutation(inspection, protected, name, answer.example)
        if answer.possible is None and doubt is None:
            question = f"{print_name(name)} depends on {print_name(protected.name)}"
            doubt = Note(Code.UNDECIDED, f"undecided whether {question}: {answer.reason}", protected.source)
    return doubt


def _refutation(inspection: Inspection, protected: Input, name: str, example: Example) -> Note:
    engine, given = inspection.engine, print_name(protected.name)
    results, causes = (spell_both(engine, each, example.traces) for each in (name, protected.name))
    one, other = (f"{result} for {cause}" for result, cause in zip(results, causes, strict=True))
    return Note(
        Code.PROTECTED,
        f"{print_name(name)} depends on {given}, which is PROTECTED: all else equal, it is {one} and {other}",
        protected.source,
        decision=name if name in inspection.file.decisions else None,
        example=example,
    )
