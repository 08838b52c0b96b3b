"""The record's values behind a test or a LET, with the numbers put into each formula."""

from collections.abc import Iterable, Iterator, Sequence
from typing import assert_never

from kb.display import grid, percent
from kb.engine.record import Engine, Facts
from kb.explain.firing import Firing
from kb.explain.phrases import value_phrase
from kb.explain.working import Step, working
from kb.language.printer import print_definition, print_word
from kb.model import (
    CalendarCall,
    Call,
    Comparison,
    Condition,
    Count,
    Expression,
    Formula,
    Has,
    Holds,
    Items,
    Let,
    Pattern,
    Points,
    Reasons,
    SameText,
    Share,
    Text,
    is_number,
)
from kb.model.definition import names_read
from kb.model.expression import names_in

_LINE_WIDTH = 100  # characters; a longer working gets a line for each step


def facts_behind(firing: Firing, clauses: Iterable[Condition]) -> str:
    """The facts that make these clauses true, false or unknown."""
    names = (name for clause in clauses for name in firing.names(clause))
    return facts_phrase(firing.engine, firing.trace.facts, names)


def facts_phrase(engine: Engine, facts: Facts, names: Iterable[str]) -> str:
    """As in `age is 22, 1.3 * worth is 1.3 * 100 = 130`."""
    return ", ".join(dict.fromkeys(fact for name in names for fact in _facts(engine, facts, name)))


def _facts(engine: Engine, facts: Facts, name: str) -> Iterator[str]:
    plainly = f"{print_word(name)} is {value_phrase(engine, name, facts[name])}"
    if not isinstance(name, Formula):
        yield plainly
        return
    match definition := name.definition:
        case Call() | CalendarCall():
            yield from _formula_facts(engine, facts, definition, value_phrase(engine, name, facts[name]))
        case Comparison(left, _, right):
            yield from _formula_facts(engine, facts, left)
            yield from _formula_facts(engine, facts, right)
        case Holds() | SameText() | Pattern() | Has():  # the test has been shown beside it
            for read in names_read(definition):
                yield from _facts(engine, facts, read)
        case Share() if is_number(share := facts[name]):
            yield f"{print_word(name)} is {_share_phrase(engine, name, share)}"
        case float() | int() | str() | Text() | Items() | Count() | Share() | Points() | Reasons():
            yield plainly
        case _:
            assert_never(definition)


def _formula_facts(
    engine: Engine, facts: Facts, formula: Expression, result: str | None = None
) -> Iterator[str]:
    if isinstance(formula, str):
        yield from _facts(engine, facts, formula)
        return
    written, *steps = working(engine, facts, formula, result)
    blanks = [name for name in names_in(formula) if facts[name] is None]
    if blanks and steps[-1].text == "blank":
        yield facts_phrase(engine, facts, blanks)
    elif steps:
        yield f"{written.text} is {' = '.join(dict.fromkeys([steps[0].text, steps[-1].text]))}"


def _share_phrase(engine: Engine, name: str, share: float) -> str:
    """A percentage, unless rounding to one would carry it over a threshold."""
    cells = engine.space.cells[name]
    keeps_its_side = cells.cell(round(share, 3)) == cells.cell(share)
    return percent(share) if keeps_its_side else value_phrase(engine, name, share)


def let_working(engine: Engine, facts: Facts, let: Let) -> list[Step]:
    """From a LET's definition to its value."""
    value = value_phrase(engine, let.name, facts[let.name])
    if isinstance(let.definition, Call | CalendarCall | str):
        return working(engine, facts, let.definition, value)
    definition = print_definition(let, engine.file.domains)
    grounds = facts_phrase(engine, facts, engine.file.uses[let.name])
    return [Step(definition)] if definition == value else [Step(definition), Step(value, grounds)]


def let_paragraph(engine: Engine, facts: Facts, let: Let) -> str:
    name, steps = print_word(let.name), let_working(engine, facts, let)
    if isinstance(let.definition, Holds) and len(steps) > 1:
        return f"{name} is {steps[1].text}: {steps[0].text} ({steps[1].remark})."
    return working_paragraph(name, steps)


def working_paragraph(subject: str, steps: Sequence[Step]) -> str:
    line = " = ".join([subject, *(step.text for step in steps)])
    if len(line) <= _LINE_WIDTH and not any(step.remark for step in steps):
        return line
    rows = [
        [subject if number == 0 else "", f"= {text}  ({remark})" if remark else f"= {text}"]
        for number, (text, remark) in enumerate(steps)
    ]
    return "\n".join(row.replace("  = ", " = ", 1)[2:] for row in grid(rows, left=(0, 1)).split("\n"))
