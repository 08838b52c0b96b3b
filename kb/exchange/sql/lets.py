"""A LET as a column."""

from collections.abc import Mapping
from typing import assert_never

from kb.exchange.lowering.lets import let_formula
from kb.exchange.plain import Plain
from kb.exchange.sql.columns import Columns
from kb.exchange.sql.facets import Facets
from kb.exchange.sql.syntax import any_of, case, truth
from kb.model import (
    Count,
    Has,
    Items,
    Let,
    Pattern,
    Points,
    Position,
    Reasons,
    SameText,
    Share,
)

_ESCAPE = "!"  # in LIKE; a backslash is spelled in too many ways


class Lets:
    def __init__(self, columns: Columns, plain: Plain, facets: Mapping[str, Facets]) -> None:
        self.columns = columns
        self.sql = columns.sql
        self.plain = plain
        self.facets = facets
        self._folded: dict[str, str] = {}

    def add(self, let: Let) -> None:
        columns = self.columns
        match definition := let.definition:
            case Items():  # the tests that name it hold its members
                return
            case Pattern():
                value = self._pattern(definition)
            case SameText(left, right):
                first, second = (_one_sigma(self._fold(name)) for name in (left, right))
                value = case([(f"{first} = {second}", "'true'"), (f"{first} <> {second}", "'false'")])
            case Has() | Count() | Share() | Points() | Reasons():
                value = self.facets[definition.decision].value(definition)
            case _:
                value = columns.formula(let_formula(let, definition, columns.calculator, self.plain))
        columns.hold(let.name, value, let.domain.kind)

    def _pattern(self, pattern: Pattern) -> str:
        folded, texts = self._fold(pattern.name), [text.lower() for text in pattern.texts]
        if any(sigma in text for text in texts for sigma in "σς"):
            folded, texts = _one_sigma(folded), [text.replace("ς", "σ") for text in texts]
        fits = any_of([self._like(folded, pattern.position, text) for text in texts])
        return case([(f"{folded} IS NOT NULL", truth(fits))])

    def _like(self, folded: str, position: Position, text: str) -> str:
        escape = ""
        if set(text) & set("%_\\"):
            text = "".join(_ESCAPE + each if each in f"%_{_ESCAPE}" else each for each in text)
            escape = f" ESCAPE '{_ESCAPE}'"
        return f"{folded} LIKE {self.sql.text(_with_wildcards(text, position))}{escape}"

    def _fold(self, name: str) -> str:
        """A column with the name's text, in lower case and without outer spaces."""
        if name not in self._folded:
            stripped = self.sql.strip.format(x=self.columns.of[name].name)
            # Python keeps the dot of a Turkish İ as a mark, and some databases drop it.
            stripped = f"REPLACE({stripped}, {self.sql.text('İ')}, {self.sql.text('İ'.lower())})"
            self._folded[name] = self.columns.steps.define(
                name, self.columns.filled(self.sql.lower, stripped)
            )
        return self._folded[name]


def _with_wildcards(text: str, position: Position) -> str:
    match position:
        case Position.START:
            return f"{text}%"
        case Position.END:
            return f"%{text}"
        case Position.ANYWHERE:
            return f"%{text}%"
        case _:
            assert_never(position)


def _one_sigma(text: str) -> str:
    """Not every database lowers a Greek sigma by its place in the word."""
    return f"REPLACE({text}, 'ς', 'σ')"
