"""`# kb: ignore CODE`, which silences findings.

A comment at the end of a line covers that statement and all inside it. One on a line of its own covers the
statements below, up to the next empty line. In the opening comment, it covers the whole file.
"""

from collections.abc import Iterable
from itertools import groupby, takewhile

from kb.analysis.check.codes import ABOUT_TWO_RULES
from kb.analysis.check.notes import Note
from kb.language.scanner import split_lines
from kb.model import Block, Decision, Rule, RuleFile, Source, Statement

_EVERY_CODE = "*"


def not_silenced(file: RuleFile, notes: list[Note]) -> list[Note]:
    silenced = _silenced_by_line(file) if notes else {}

    def is_silenced(note: Note) -> bool:
        sources = [note.source]
        if note.code in ABOUT_TWO_RULES:
            sources += [rule.source for rule in note.rules]
        return any(
            not {note.code, _EVERY_CODE}.isdisjoint(silenced.get((source.file, source.line), ()))
            for source in sources
        )

    return [note for note in notes if not is_silenced(note)]


def _silenced_by_line(file: RuleFile) -> dict[tuple[str, int], frozenset[str]]:
    by_line: dict[tuple[str, int], frozenset[str]] = {}

    def walk(items: Iterable[Statement | Rule | Block], inherited: frozenset[str]) -> None:
        in_force = inherited
        for item in items:
            for line in item.source.above:
                in_force = in_force | _codes_in(line) if line else inherited
            codes = in_force | _codes_in(item.source.comment) if item.source.comment else in_force
            if codes:
                by_line[item.source.file, item.source.line] = codes
            if isinstance(item, Decision | Block):
                walk(item.body, codes)

    everywhere = frozenset[str]().union(*map(_codes_in, file.head))
    for name, statements in groupby(file.statements, key=lambda statement: statement.source.file):
        walk(statements, everywhere.union(*map(_codes_in, _opening_comment(file.used.get(name, "")))))
    return by_line


def _opening_comment(text: str) -> list[str]:
    lines = [line.strip() for line in split_lines(text.lstrip())]
    comments = list(takewhile(lambda line: line.startswith("#"), lines))
    return [] if any(lines[len(comments) : len(comments) + 1]) else comments


def _codes_in(comment: str) -> frozenset[str]:
    words = Source(comment=comment).directive("ignore")
    if words is None:
        return frozenset()
    return frozenset(words or [_EVERY_CODE])
