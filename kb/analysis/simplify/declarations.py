"""Types and classes can come from use, so dropping a rule can change them. Then they must be declared."""

from dataclasses import replace

from kb.language.parser import read_text
from kb.language.printer import print_file
from kb.model import Decision, Input, RuleFile, Statement


def with_types_of(original: RuleFile, smaller: RuleFile) -> RuleFile:
    """The smaller file, with what it takes for its text to be read with the original's types and classes."""
    reading = read_text(print_file(smaller), smaller.scorers.__getitem__, files=smaller.used.get)
    reread = reading.file
    # A word that only a dropped rule showed to be a name would now be text.
    same_kinds = reread.derived.keys() == smaller.derived.keys() and all(
        new.domain.kind is original.inputs[name].domain.kind for name, new in reread.inputs.items()
    )
    same_classes = all(
        _same_classes(decision, reread.decisions.get(name)) for name, decision in original.decisions.items()
    )

    def declared(statement: Statement) -> Statement:
        if statement.source.file:
            return statement
        if isinstance(statement, Input) and not statement.declared and (reading.errors or not same_kinds):
            # An undeclared input lets a blank through, and must go on doing so.
            return replace(statement, declared=True, domain=replace(statement.domain, optional=True))
        if isinstance(statement, Decision) and (reading.errors or not same_classes):
            return replace(statement, declared=True, headed=True)
        return statement

    return replace(smaller, statements=tuple(map(declared, smaller.statements)))


def _same_classes(old: Decision, new: Decision | None) -> bool:
    return new is not None and (new.domain, new.labels) == (old.domain, old.labels)
