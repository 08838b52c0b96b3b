"""What a lint reports, and how that becomes a `Finding` with a place in the text."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from kb.analysis.check.codes import Code
from kb.analysis.prover.solver import Example
from kb.engine.outcome import Outcome
from kb.language.printer import print_condition
from kb.model import FALSE, TRUE, Condition, Finding, Rule, RuleFile, Severity, Source


class Note(NamedTuple):
    code: Code
    message: str
    source: Source  # of the statement to point at
    severity: Severity | None = None  # if it is lower than the code's
    marked: str = ""  # the text to underline, if not the statement's whole line
    decision: str | None = None
    rules: Sequence[Rule] = ()
    example: Example | None = None
    region: Condition | None = None  # the inputs concerned
    # Which rows of a table it touches, if not those of `region`: by a condition, or by their outcome.
    touches: Condition | None = None
    touches_outcome: Callable[[Outcome], bool] | None = None
    rows: int | None = None

    def finding(self, file: RuleFile, lines: Sequence[str] = ()) -> Finding:
        """`lines` are the text of the file that it points into."""
        region = None if self.region in (TRUE, FALSE) else self.region
        return Finding(
            self.code.value,
            self.severity or self.code.severity,
            self.message,
            *_locate(self.source, self.marked, lines),
            rules=tuple([rule.title for rule in self.rules]),
            example=self.example.record if self.example else None,
            decision=self.decision,
            region=None if region is None else print_condition(region, file.domains),
            rows=self.rows,
            file=self.source.file,
            other_example={**self.example.record, **self.example.varied}
            if self.example and self.example.varied
            else None,
        )


def _locate(source: Source, marked: str, lines: Sequence[str]) -> tuple[int, int, int]:
    """The line, column and length to underline."""
    if not 0 < source.line <= len(lines):
        return max(source.line, 1), max(source.column, 1), 1
    if marked:
        for number in range(source.line, source.end_line + 1):
            space_before = f"{lines[number - 1]} ".find(f" {marked} ")
            if space_before >= 0:
                return number, space_before + 2, len(marked)  # past the space, and counted from 1
    statement = lines[source.line - 1].rstrip().removesuffix(source.comment).rstrip()
    return source.line, source.column, max(1, len(statement) - source.column + 1)
