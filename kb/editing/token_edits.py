"""Changes to a rule file's text that leave all else as it was: spacing, comments and line ends."""

import re
from collections import defaultdict
from typing import NamedTuple

from kb.language.scanner import Sentence

_LINE_AND_ENDING = re.compile(r"([^\r\n]*)(\r\n|\r|\n|$)")
_BYTE_ORDER_MARK = "\ufeff"


class _Splice(NamedTuple):
    start: int  # within a line, from 0
    stop: int
    text: str


class TokenEdits:
    """Collects edits, all by the lines and tokens of the original text."""

    def __init__(self, text: str) -> None:
        self._mark = _BYTE_ORDER_MARK if text.startswith(_BYTE_ORDER_MARK) else ""
        self._lines: list[tuple[str, str]] = _LINE_AND_ENDING.findall(text.removeprefix(self._mark))
        self._splices: defaultdict[int, list[_Splice]] = defaultdict(list)  # by line
        self._added: defaultdict[int, list[str]] = defaultdict(list)  # by the line that they follow
        self._run_on: set[int] = set()  # the lines that lose their ending

    def insert_lines(self, after: int, lines: list[str]) -> None:
        self._added[after] += lines

    def remove(self, sentence: Sentence) -> None:
        """Takes out the lines of a statement. Comments on lines of their own stay."""
        for line, text in sentence.lines:
            self._splices[line].append(_Splice(0, len(text), ""))
            self._run_on.add(line)

    def replace(self, sentence: Sentence, first: int, stop: int, text: str, with_gap: bool = False) -> None:
        """Puts text in place of the tokens `first` up to `stop`, and if asked, of the space before them."""
        starts: dict[int, int] = {}  # the tokens may be on several lines
        stops: dict[int, int] = {}
        if with_gap:
            line, end = _end_of(sentence, first - 1)
            starts[line] = stops[line] = end
        for line, column, length in map(sentence.place, range(first, stop)):
            starts.setdefault(line, column - 1)
            stops[line] = column - 1 + length
        for line, start in starts.items():
            self._splices[line].append(_Splice(start, stops[line], text))
            text = ""

    def replace_joining(self, sentence: Sentence, first: int, stop: int, text: str) -> None:
        """As `replace` with the gap, but the lines become one, so that no line starts or ends in mid-phrase.

        The comments that were at their ends go above the statement.
        """
        (line, start), (last, end) = _end_of(sentence, first - 1), _end_of(sentence, stop - 1)
        ends = dict(_end_of(sentence, at) for at in range(stop))  # of the last token on each line
        for number in range(line, last):
            whole, _ = self._lines[number - 1]
            if comment := whole[ends.get(number, 0) :].strip():
                self.insert_lines(sentence.line - 1, [sentence.margin + comment])
            self._splices[number].append(_Splice(start, len(whole), ""))
            self._run_on.add(number)
            start = 0
        self._splices[last].append(_Splice(start, end, text))

    def replace_constant(self, sentence: Sentence, at: int, text: str) -> None:
        """A plus sign is a token of its own, and goes with its number."""
        first = at - 1 if sentence.kinds[at - 1] == "+" else at
        self.replace(sentence, first, at + 1, text)

    def applied(self) -> str:
        _, first_ending = self._lines[0]
        newline = first_ending or "\n"
        pieces = [self._mark, *(line + newline for line in self._added[0])]
        for number, (line, ending) in enumerate(self._lines, 1):
            for start, stop, text in sorted(self._splices[number], reverse=True):
                line = line[:start] + text + line[stop:]
            if number in self._run_on:
                pieces += [line, *(added + newline for added in self._added[number])]
            else:
                pieces.append(newline.join([line, *self._added[number]]) + ending)
        return "".join(pieces)


def _end_of(sentence: Sentence, at: int) -> tuple[int, int]:
    """A token's line, and the offset just after it."""
    line, column, length = sentence.place(at)
    return line, column - 1 + length
