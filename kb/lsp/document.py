"""One version of an open file: what reading it found, and its places in the editor's units."""

from bisect import bisect_right
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from lsprotocol import types
from pygls.workspace import PositionCodec

from kb.language.outline import Entry
from kb.language.parser import Reading, read_text
from kb.language.scanner import Place, newline_of, split_lines
from kb.language.scope import Mention
from kb.loading import models_beside
from kb.model import Decision, Finding


class Document:
    """Each part is worked out when first needed, so a version that is typed over at once costs nothing."""

    def __init__(self, uri: str, text: str, version: int, folder: Path, codec: PositionCodec) -> None:
        self.uri = uri
        self.text = text
        self.version = version
        self.folder = folder
        self.codec = codec
        self.findings: list[Finding] = []  # of the proofs; until `proved`, those of the version before
        self.overlaps: dict[int, str] = {}  # by a rule's line
        self.proved = False

    def read(self, text: str, mentions: bool = False) -> Reading:
        return read_text(text, models_beside(self.folder), mentions)

    @cached_property
    def lines(self) -> list[str]:
        return split_lines(self.text)

    @cached_property
    def newline(self) -> str:
        return newline_of(self.text)

    @cached_property
    def reading(self) -> Reading:
        return self.read(self.text)

    @cached_property
    def mentions(self) -> list[Mention]:
        found = {(id(each.sentence), each.at): each for each in self.read(self.text, mentions=True).mentions}
        return sorted(found.values(), key=lambda each: (each.sentence.line, each.at))

    @cached_property
    def entries(self) -> list[Entry]:
        """Every statement, in file order."""
        found = [each for top in self.reading.entries for each in top.walk() if each.kind != "headless"]
        return sorted(found, key=lambda each: each.sentence.line)

    def entry_at(self, line: int) -> Entry | None:
        number = bisect_right(self.entries, line, key=lambda each: each.sentence.line) - 1
        return (
            self.entries[number] if number >= 0 and line <= self.entries[number].sentence.end_line else None
        )

    def decision_at(self, line: int) -> Decision | None:
        """The decision whose rules may stand on this line."""
        above = [each for each in self.reading.file.decisions.values() if each.source.line <= line]
        return above[-1] if above else None

    def mention_at(self, position: types.Position) -> Mention | None:
        line, column = self.cursor(position)
        for mention in self.mentions:
            if mention.sentence.line <= line <= mention.sentence.end_line:
                place = mention.sentence.place(mention.at)
                if place.line == line and place.column <= column <= place.column + place.length:
                    return mention
        return None

    def carry_over(self, older: "Document") -> None:
        """Keeps the findings on lines that did not change, so that they do not flicker while one types."""
        if not older.findings:
            return
        old, new = older.lines, self.lines
        same = min(len(old), len(new))
        head = next((n for n in range(same) if old[n] != new[n]), same)
        tail = next((n for n in range(same - head) if old[-1 - n] != new[-1 - n]), same - head)
        for finding in older.findings:
            if finding.line <= head:
                self.findings.append(finding)
            elif finding.line > len(old) - tail:
                self.findings.append(replace(finding, line=finding.line + len(new) - len(old)))

    # The language counts lines and characters from 1; editors count from 0, and mostly in UTF-16 units.

    def cursor(self, position: types.Position) -> tuple[int, int]:
        line = min(position.line, len(self.lines) - 1)
        units = position.character - self._mark(line)
        inside = types.Position(0, max(0, min(units, self.codec.client_num_units(self.lines[line]))))
        return line + 1, self.codec.position_from_client_units([self.lines[line]], inside).character + 1

    def position(self, line: int, column: int | None = None) -> types.Position:
        """Without a column, the end of the line."""
        line = min(max(line, 1), len(self.lines)) - 1
        before = self.lines[line][: None if column is None else max(0, column - 1)]
        return types.Position(line, self.codec.client_num_units(before) + self._mark(line))

    def range(self, place: Place | Finding) -> types.Range:
        line, column = place.line, place.column
        return types.Range(self.position(line, column), self.position(line, column + place.length))

    def whole_lines(self, first: int, last: int) -> types.Range:
        end = types.Position(last, 0) if last < len(self.lines) else self.position(last)
        return types.Range(self.position(first, 1), end)

    def _mark(self, line: int) -> int:
        """The width of a byte order mark, which `lines` leaves out."""
        return self.codec.client_num_units("\ufeff") if line == 0 and self.text[:1] == "\ufeff" else 0
