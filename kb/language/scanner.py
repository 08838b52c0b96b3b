"""Cuts a file into statements: joins continued lines, and keeps comments and positions."""

import json
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from kb.language.grammar import STATEMENT_KEYWORDS, kind_of, token_pattern
from kb.model import Finding, Source

_JOINING = frozenset({"AND", "OR", "THEN", "WHEN", "+", "*", "/"})
_LINE_BREAK = re.compile(r"\r\n|\r|\n")


class Place(NamedTuple):
    line: int
    column: int
    length: int


@dataclass(slots=True)
class Sentence:
    """The tokens of one statement."""

    tokens: list[str]
    kinds: list[str]  # of each token; see `kind_of`
    lines: list[tuple[int, str]]  # the number and text of each line that holds its tokens
    above: list[str]  # the comment lines before it; "" is an empty line
    comments: list[str]  # those at the ends of its lines
    file: str = ""  # as in `Source`
    _places: list[Place] | None = None

    @property
    def line(self) -> int:
        return self.lines[0][0]

    @property
    def end_line(self) -> int:
        return self.lines[-1][0]

    @property
    def margin(self) -> str:
        text = self.lines[0][1]
        return text[: len(text) - len(text.lstrip())]

    @property
    def source(self) -> Source:
        first, last = self.lines[0][0], self.lines[-1][0]
        return Source(
            first, len(self.margin) + 1, last, tuple(self.above), "  ".join(self.comments), self.file
        )

    def place(self, at: int) -> Place:
        """Where a token stands; past the last one, the end of the statement."""
        if self._places is None:
            self._places = [
                Place(number, found.start() + 1, len(found[0]))
                for number, text in self.lines
                for found in token_pattern().finditer(text)
                if found[0][0] != "#"
            ]
        if at < len(self._places):
            return self._places[at]
        line, column, length = self._places[-1]
        return Place(line, column + length, 1)

    def quoted(self, at: int) -> bool:
        return self.tokens[at][0] in '"“„'

    def word(self, at: int) -> str:
        """The text that a word or a quoted string stands for."""
        token = self.tokens[at]
        if token[0] in '"“„':
            token = self._unquote(at) if "\\" in token else token[1:-1]
        return token if token.isascii() else unicodedata.normalize("NFC", token)

    def error(self, at: int, code: str, message: str, replacement: str | None = None) -> "Mistake":
        return Mistake(
            Finding(code, "error", message, *self.place(at), replacement=replacement, file=self.file)
        )

    def _unquote(self, at: int) -> str:
        try:
            text: str = json.loads(f'"{self.tokens[at][1:-1]}"', strict=False)
            text.encode()
        except ValueError:
            raise self.error(at, "syntax", r"bad escape in quotes; write a backslash as \\") from None
        return text


class Mistake(Exception):
    """Stops the work on one statement or test, so that the rest of the file is still read."""

    def __init__(self, finding: Finding | None = None) -> None:
        self.finding = finding  # None when it only follows from a mistake already reported


class _Kinds(dict[str, str]):
    """`kind_of` with a cache that is as quick as a dict."""

    def __missing__(self, token: str) -> str:
        kind = self[token] = kind_of(token)
        return kind


def split_lines(text: str) -> list[str]:
    return _LINE_BREAK.split(text.removeprefix("\ufeff"))


def newline_of(text: str) -> str:
    """The line ending that an edit of this text should use."""
    return "\r\n" if "\r\n" in text else "\n"


def scan(text: str, file: str = "") -> tuple[list[Sentence], list[str]]:
    """The statements of a file, and the comment lines after the last one."""
    sentences: list[Sentence] = []
    waiting: list[str] = []  # the comments and empty lines since the last statement
    depth = 0  # of its open brackets
    for number, line, tokens, kinds, comment in _lines(text):
        if not tokens:
            if comment or waiting[-1:] != [""]:
                waiting.append(comment)
            continue
        last = sentences[-1] if sentences else None
        if last and (depth > 0 or _joins(last.kinds, kinds)) and not _starts(kinds):
            last.tokens += tokens
            last.kinds += kinds
            last.lines.append((number, line))
            last.above += filter(None, waiting)
        else:
            last, depth = Sentence(tokens, kinds, [(number, line)], waiting, [], file), 0
            sentences.append(last)
        if comment:
            last.comments.append(comment)
        waiting = []
        depth += sum(map(kinds.count, "({[")) - sum(map(kinds.count, ")}]"))
    return sentences, waiting


def _lines(text: str) -> Iterator[tuple[int, str, list[str], list[str], str]]:
    find, kind = token_pattern().findall, _Kinds().__getitem__
    for number, line in enumerate(split_lines(text), 1):
        tokens = find(line)
        comment = tokens.pop().rstrip() if tokens and tokens[-1][0] == "#" else ""
        yield number, line, tokens, list(map(kind, tokens)), comment


def _joins(before: list[str], after: list[str]) -> bool:
    """Whether a line break stands where no statement could end, or none could start."""
    if before[-1] in _JOINING or after[0] in _JOINING:
        return True
    if before[0] == "LET" and before[-1] in ("compare", "-"):
        return True
    return after[0] in ("BECAUSE", "-") and after[1:2] != [":"]


def _starts(kinds: list[str]) -> bool:
    """Whether a line can only be a new statement, so that a half-typed one above does not swallow it."""
    first, second, third = [*kinds[:3], "", ""][:3]
    if second == ":":
        return first in ("IF", "ELSE") or third in ("IF", "ELSE", "OVERRIDE", "DEFAULT", "ALWAYS")
    return first in ("IF", "ELSE") or (first in STATEMENT_KEYWORDS and second in ("word", "IF"))
