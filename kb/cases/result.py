"""What running a table of cases came to, for Python, JSON and the terminal."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, islice
from typing import Any

from kb.display import Readable
from kb.engine.outcome import Listed
from kb.engine.record import Engine
from kb.explain.evidence import let_paragraph
from kb.explain.explanation import Explanation
from kb.explain.grounds import grounds
from kb.explain.rivals import rival_sentences
from kb.language.printer import print_name, print_value, print_word
from kb.model import Value
from kb.model.spelling import listed, plural, printable

_ROWS_EXPLAINED = 20  # on the terminal; later ones get a line each


class Failure:
    """A result that is not the expected one.

    Attributes:
        row: Counting from 1 below the header.
        case: What its `case` column says, if anything.
        name: The decision or LET.
        expected: The value that the case expects, as JSON would hold it.
        found: The value that the rules give.
        record: The inputs that the result rests on.
    """

    def __init__(
        self,
        engine: Engine,
        row: int,
        case: str,
        name: str,
        expected: Value | None,
        found: Value | None,
        record: dict[str, Any],
    ) -> None:
        self.row, self.case, self.name, self.record = row, case, name, record
        self._engine, self._domain, self._facts = engine, engine.file.domains[name], (expected, found)
        self.expected, self.found = (
            list(fact.items) if isinstance(fact, Listed) else self._domain.plain(fact) for fact in self._facts
        )

    @cached_property
    def explanation(self) -> Explanation:
        """An `Explanation` of why the record gets that result, and what would change it."""
        wanted = self.expected if self.expected in self._domain.values else None
        return Explanation(self._engine, self.record, self.name, wanted)

    def __repr__(self) -> str:
        expected, found = map(self._spelled, self._facts)
        return f"{print_name(self.name)} is {found}, and should be {expected}"

    def _spelled(self, fact: Value | None) -> str:
        if isinstance(fact, Listed):
            return f"[{', '.join(map(print_word, fact.items))}]"
        return "blank" if fact is None else print_value(fact, self._domain)

    def why(self) -> list[str]:
        """The part of the explanation that needs no proof."""
        explanation = self.explanation
        if firing := explanation.firing:
            rivals = [] if explanation.why_not is None else rival_sentences(firing, explanation.why_not)
            paragraphs = [*grounds(firing), *rivals]
        else:
            let = self._engine.file.lets.get(self.name)
            paragraphs = [let_paragraph(self._engine, explanation.trace.facts, let)] if let else []
        return [line for paragraph in paragraphs for line in paragraph.split("\n")]


@dataclass(frozen=True, repr=False)
class TestResult(Readable):
    """What `kb.test` found. It prints as `kb test` does, and is true if every case passes.

    Attributes:
        cases: How many rows were run.
        checked: The results for which the table has a column.
        ignored: The columns that are neither inputs nor results.
        failures: A `Failure` for each wrong result, by row.
        unreached: The rules that no case reaches, each as "decision, rule".
    """

    __test__ = False  # or pytest would collect it

    cases: int
    checked: tuple[str, ...]
    ignored: tuple[str, ...]
    failures: tuple[Failure, ...]
    unreached: tuple[str, ...]

    @property
    def passed(self) -> bool:
        """Whether every case passes."""
        return not self.failures

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        return "\n".join(map(printable, self._lines()))

    def _lines(self) -> Iterator[str]:
        rows = [list(group) for _, group in groupby(self.failures, key=lambda failure: failure.row)]
        for failures in islice(rows, _ROWS_EXPLAINED):
            yield _heading(failures[0])
            for failure in failures:
                yield f"  {failure!r}"
                yield from (f"    {line}" for line in failure.why())
            yield ""
        if later := rows[_ROWS_EXPLAINED:]:
            yield from (f"{_heading(each[0])}: {'; '.join(map(repr, each))}" for each in later)
            yield ""
        if self.unreached:
            yield f"No case reaches {plural(len(self.unreached), 'rule')}:"
            yield from (f"  {rule}" for rule in self.unreached)
            yield ""
        checked = listed([print_word(name) for name in self.checked], most=12)
        yield f"{self.cases - len(rows):,} of {plural(self.cases, 'case')} passed. Checked: {checked}."
        if self.ignored:
            yield f"Columns that were not used: {listed([*map(print_word, self.ignored)])}."

    def to_json(self) -> dict[str, Any]:
        """What `kb test --json` prints, as plain Python values."""
        fields = ("row", "case", "name", "expected", "found", "record")
        return {
            "passed": self.passed,
            "cases": self.cases,
            "checked": list(self.checked),
            "ignored": list(self.ignored),
            "failures": [
                {f: getattr(each, f) for f in fields} | {"why": each.why()} for each in self.failures
            ],
            "unreached": list(self.unreached),
        }


def _heading(failure: Failure) -> str:
    return f"Row {failure.row:,} fails" + (f" ({failure.case})" if failure.case else "")
