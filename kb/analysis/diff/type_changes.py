"""An input that one file reads as numbers and the other as categories.

The regions of a diff take each number in its plain spelling. But the cell `01` is the number 1 and not the
category `1`, and `NA` may be a category and a blank. So equivalence needs one more proof.
"""

from typing import NamedTuple, assert_never

from kb.analysis.diff.contrasts import contrast_of
from kb.analysis.diff.pair import Comparison
from kb.analysis.prover.budget import Work
from kb.analysis.prover.circuit import NO, Assignment
from kb.analysis.prover.solver import Answer, Solver
from kb.analysis.prover.variables import Category
from kb.analysis.regions.examples import accepted
from kb.engine.facts import Reader
from kb.model import DataError, Domain, Kind, RuleFile, Value


class _AsCategory(NamedTuple):
    """An input as the file that takes it for categories sees it."""

    variable: Category
    reader: Reader

    def cell(self, assignment: Assignment, number: Value, domain: Domain) -> Value | None:
        """The category that an assignment names, or else a spelling of the number that is none of those."""
        for value, literal in self.variable.literals.items():
            if literal in assignment:
                return value
        text = domain.spell(number)
        while self.reader.read(text) in self.variable.literals:
            text = _longer_spelling(text, domain.kind)
        return text


def read_two_ways(old: RuleFile, new: RuleFile) -> list[str]:
    shared = (name for name in old.inputs if name in new.inputs)
    return [name for name in shared if old.domains[name].numeric != new.domains[name].numeric]


def find_misread_row(old: RuleFile, new: RuleFile, pair: tuple[str, str], work: Work) -> Answer:
    """A row that a decision's two versions decide differently, however its cells are spelled."""
    comparison = Comparison(old, new, work)
    solver = comparison.solver
    split = {name: _split_input(solver, name) for name in read_two_ways(old, new)}
    contrast = contrast_of(comparison, *pair)
    found = solver.circuit.solve([contrast.changed], work.deadline())
    if not found:
        return solver.answer(found)
    assignment = solver.circuit.assignment()
    facts = solver.facts_in(assignment, near={})
    for name, as_category in split.items():
        facts[name] = as_category.cell(assignment, facts[name] or 0.0, solver.pool.domains[name])
    example = solver.example(facts)
    if contrast.differs(example):
        return Answer(True, example)
    return Answer(None, reason=f"{next(iter(split))!r} is a number in one file and a category in the other")


def _split_input(solver: Solver, name: str) -> _AsCategory:
    """Gives the file that reads categories its own variable, tied to the number by each word it knows."""
    circuit, number = solver.circuit, solver.input(name)
    numeric, textual = solver.encodings
    if not numeric.file.domains[name].numeric:
        numeric, textual = textual, numeric
    category = textual.own_inputs[name] = Category(circuit, accepted(textual.file.domains[name]))
    blank_as_number = [category.missing]
    for word in textual.engine.space.cells[name].values:
        is_word = category.equals(word)
        try:
            read = numeric.engine.readers[name].read(word)
        except DataError:  # no such row runs through both files
            circuit.require([-is_word])
            continue
        circuit.require([-is_word, number.equals(read)])
        blank_as_number.append(is_word if read is None else NO)
    circuit.require([-category.missing, number.missing])
    circuit.require([-number.missing, *blank_as_number])
    return _AsCategory(category, textual.engine.readers[name])


def _longer_spelling(text: str, kind: Kind) -> str:
    """Other text for the same value."""
    match kind:
        case Kind.NUMBER | Kind.INTEGER:
            return f"-0{text[1:]}" if text.startswith("-") else f"0{text}"
        case Kind.DATE:
            return f"{text}0" if "T" in text else f"{text}T00:00"
        case Kind.DATETIME | Kind.TIME:
            return f"{text}0" if "." in text else f"{text}.0" if text.count(":") == 2 else f"{text}:00"
        case Kind.TEXT | Kind.SET:
            raise ValueError(f"{kind} has one spelling for each value")
        case _:
            assert_never(kind)
