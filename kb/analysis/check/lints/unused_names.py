"""`unused-input` and `unused-value`: nothing reads an input, a LET, a model or a decision."""

from typing import assert_never

from kb.analysis.check.codes import Code
from kb.analysis.check.context import Inspection
from kb.analysis.check.notes import Note
from kb.language.printer import print_word
from kb.model import Decision, Derived, Input, Let, NamedModel, tests


def check_unused_names(inspection: Inspection) -> None:
    file = inspection.file
    used = {name for names in file.uses.values() for name in names}
    for expect in file.expectations:
        used.update(test.name for part in (expect.when, expect.conclusion) for test in tests(part))
    for trend in file.trends:
        used.update([trend.name, trend.input, *(test.name for test in tests(trend.when))])
    used.update(file.outputs)
    if file.lets:
        for each in (*file.statements, *file.lets.values()):
            used |= file.constants_named_by(each)
    for statement in (*file.inputs.values(), *file.derived.values()):
        # A file that others USE may well hold more than this one needs.
        is_written_here = statement.source.line > 0 and not statement.source.file
        if is_written_here and statement.name not in used and (code := _code(statement, used)):
            unlisted = ", and OUTPUT does not list it" if isinstance(statement, Decision) else ""
            inspection.add(
                Note(code, f"no rule uses {print_word(statement.name)}{unlisted}", statement.source)
            )


def _code(statement: Input | Derived, used: set[str]) -> Code | None:
    """What to report of a statement whose own name is not used."""
    match statement:
        case Input():
            return None if statement.protected else Code.UNUSED_INPUT
        case Let() | Decision():
            return Code.UNUSED_VALUE
        case NamedModel():
            return Code.UNUSED_VALUE if used.isdisjoint(statement.scores) else None
        case _:
            assert_never(statement)
