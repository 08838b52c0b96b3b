"""`protected`: a decision or an output depends on a PROTECTED input."""

from kb.analysis.check.codes import Code
from kb.analysis.check.context import Inspection
from kb.analysis.check.notes import Note
from kb.analysis.check.wording import spell_both
from kb.analysis.prover.solver import Example
from kb.analysis.prover.twins import Twins
from kb.engine.record import Engine
from kb.language.printer import print_name
from kb.model import Input, Share
from kb.model.definition import PROBABILITY, formula


def protection_objection(inspection: Inspection, protected: Input) -> Note | None:
    """None if it is proved that nothing depends on the input."""
    file, doubt = inspection.file, None
    names = [
        name for name in dict.fromkeys([*file.decisions, *file.outputs]) if protected.name in file.needs(name)
    ]
    # `run` returns a confidence too, which can betray what the class does not.
    shares = [
        formula(f"{name}.{each}", Share(name, each), PROBABILITY)
        for name in names
        if name in file.decisions and not file.decisions[name].traits.gives_list
        for each in file.decisions[name].classes[1:]
        if f"{name}.{each}" not in file.inputs
    ]
    engine = Engine(file.with_outputs([*file.outputs, *shares])) if shares else inspection.engine
    for name in dict.fromkeys([*names, *shares]):
        twins = Twins(engine, protected.name, inspection.work)
        answer = twins.find(twins.solver.differ(name))
        if answer.example:
            return _refutation(engine, protected, name, answer.example)
        if answer.possible is None and doubt is None:
            question = f"{print_name(name)} depends on {print_name(protected.name)}"
            doubt = Note(Code.UNDECIDED, f"undecided whether {question}: {answer.reason}", protected.source)
    return doubt


def _refutation(engine: Engine, protected: Input, name: str, example: Example) -> Note:
    given = print_name(protected.name)
    results, causes = (spell_both(engine, each, example.traces) for each in (name, protected.name))
    one, other = (f"{result} for {cause}" for result, cause in zip(results, causes, strict=True))
    return Note(
        Code.PROTECTED,
        f"{print_name(name)} depends on {given}, which is PROTECTED: all else equal, it is {one} and {other}",
        protected.source,
        decision=name if name in engine.file.decisions else None,
        example=example,
    )
