"""The text of a file and of those that it uses, with a place on the page for each line."""

from typing import NamedTuple

from markupsafe import Markup

from kb.language.highlight import shown_lines
from kb.report.document import file_title
from kb.rulebase import RuleBase
from kb.views.notebook import coloured_lines

MOST_LINES = 5_000  # of each file


class Text(NamedTuple):
    title: str
    anchor: str  # that of a line is this and its number
    lines: list[str]
    coloured: list[Markup]  # the first lines


class Sources:
    def __init__(self, base: RuleBase) -> None:
        self.texts: dict[str, Text] = {}  # by `Source.file`
        for number, (path, text) in enumerate({"": base.text, **base.file.used}.items()):
            lines = shown_lines(text.rstrip())
            coloured = list(map(Markup, coloured_lines(lines[:MOST_LINES])))
            anchor = f"used-{number}-line-" if path else "line-"
            self.texts[path] = Text(path or file_title(base), anchor, lines, coloured)

    def anchor(self, file: str, line: int) -> str | None:
        text = self.texts[file]
        return f"{text.anchor}{line}" if 0 < line <= len(text.coloured) else None

    def line(self, file: str, line: int) -> str:
        lines = self.texts[file].lines
        return " ".join(lines[line - 1].split("\t")).strip() if 0 < line <= len(lines) else ""
