"""One version of an open file: what reading it found, and its places in the editor's units."""

from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from itertools import takewhile
from pathlib import Path, PurePath

from lsprotocol import types
from pygls.workspace import PositionCodec

from kb.language.outline import Entry
from kb.language.parser import Reading, read_text
from kb.language.scanner import Place, newline_of, split_lines
from kb.language.scope import Mention
from kb.loading import models_beside, texts_under
from kb.model import Decision, Finding

_BYTE_ORDER_MARK = "\ufeff"


class Document:
    """Each part is worked out when first needed, so a version that is typed over at once costs nothing."""

    def __init__(self, uri: str, text: str, version: int, folder: Path, codec: PositionCodec) -> None:
        self.uri = uri
        self.text = text
        self.version = version
        self.folder = folder
        self.codec = codec
        self.findings: list[Finding] = []  # of the proofs; until `proved`, those of the version before
        self.overlaps: dict[int, str] = {}  # by a rule's line, a sentence on the rules that it overlaps
        self.conclusions: list[str] = []  # what is proved of the whole file, in sentences
        self.proved = False

    def read(self, text: str, mentions: bool = False) -> Reading:
        return read_text(text, models_beside(self.folder), mentions, texts_under(self.folder))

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
        """One for each token that is a name or a category, in file order."""
        found = self.read(self.text, mentions=True).mentions
        by_token = {(mention.sentence.line, mention.at): mention for mention in found}
        return [by_token[token] for token in sorted(by_token)]

    @cached_property
    def entries(self) -> list[Entry]:
        """Every statement, in file order."""
        found = [entry for top in self.reading.entries for entry in top.walk() if entry.kind != "headless"]
        return sorted(found, key=lambda entry: entry.sentence.line)

    def entry_at(self, line: int) -> Entry | None:
        started = bisect_right(self.entries, line, key=lambda entry: entry.sentence.line)
        if started and line <= self.entries[started - 1].sentence.end_line:
            return self.entries[started - 1]
        return None

    def decision_at(self, line: int) -> Decision | None:
        """The decision whose rules may stand on this line."""
        decisions = reversed(self.reading.file.decisions.values())
        return next((each for each in decisions if each.source.line <= line and not each.source.file), None)

    def shown_here(self, finding: Finding) -> Finding:
        """A finding in another file stands on the USE line of that file, or else on the first."""
        if not finding.file:
            return finding
        uses = [entry.sentence for entry in self.entries if entry.tree[0] == "use"]
        sentence = next((each for each in uses if PurePath(each.word(1)) == PurePath(finding.file)), uses[0])
        message = f"{finding.file} line {finding.line}: {finding.message}"
        return replace(finding, message=message, replacement=None, **sentence.place(1)._asdict())

    def mentions_like(self, mention: Mention) -> list[Mention]:
        """Those of the same name or category, this one included."""
        return [
            other for other in self.mentions if (other.name, other.value) == (mention.name, mention.value)
        ]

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
        same_at_start = _common_prefix(old, new)
        same_at_end = _common_prefix(reversed(old[same_at_start:]), reversed(new[same_at_start:]))
        for finding in (each for each in older.findings if not each.file):
            if finding.line <= same_at_start:
                self.findings.append(finding)
            elif finding.line > len(old) - same_at_end:
                self.findings.append(replace(finding, line=finding.line + len(new) - len(old)))

    # The language counts lines and characters from 1; editors count from 0, and mostly in UTF-16 units.

    def cursor(self, position: types.Position) -> tuple[int, int]:
        """The line and column of the nearest place in the text."""
        index = min(position.line, len(self.lines) - 1)
        text = self.lines[index]
        units = max(0, min(position.character - self._mark_width(index), self.codec.client_num_units(text)))
        characters = self.codec.position_from_client_units([text], types.Position(0, units)).character
        return index + 1, characters + 1

    def position(self, line: int, column: int | None = None) -> types.Position:
        """Without a column, the end of the line."""
        index = min(max(line, 1), len(self.lines)) - 1
        text = self.lines[index]
        before = text if column is None else text[: max(0, column - 1)]
        return types.Position(index, self.codec.client_num_units(before) + self._mark_width(index))

    def range(self, place: Place | Finding) -> types.Range:
        line, column = place.line, place.column
        return types.Range(self.position(line, column), self.position(line, column + place.length))

    def whole_lines(self, first: int, last: int) -> types.Range:
        end = types.Position(last, 0) if last < len(self.lines) else self.position(last)
        return types.Range(self.position(first, 1), end)

    def _mark_width(self, index: int) -> int:
        """That of a byte order mark before `lines[index]`, which leaves it out."""
        if index == 0 and self.text.startswith(_BYTE_ORDER_MARK):
            return int(self.codec.client_num_units(_BYTE_ORDER_MARK))
        return 0


def last_line(entry: Entry) -> int:
    """Of a statement and all that is under it."""
    return max(inner.sentence.end_line for inner in entry.walk())


def _common_prefix(first: Iterable[str], second: Iterable[str]) -> int:
    """How many lines are the same before the first that differs."""
    return len(list(takewhile(lambda pair: pair[0] == pair[1], zip(first, second, strict=False))))
