"""Which results a command gives, and writing them out."""

import argparse
import json
import os
import shlex
import sys
from pathlib import Path
from typing import Any, Protocol

from kb.language.scanner import split_lines
from kb.model import OptionError
from kb.model.spelling import printable
from kb.progress import log


class Result(Protocol):
    def to_json(self) -> dict[str, Any]: ...


class Plottable(Protocol):
    def plot(self, path: str, /) -> object: ...


def add_only_option(parser: argparse.ArgumentParser) -> None:
    text = "give only these results, such as a decision, a LET or risk.points (default: the file's OUTPUT)"
    parser.add_argument("--only", metavar="A,B", help=text)


def print_json(value: object) -> None:
    print(json.dumps(value, ensure_ascii=False, indent=2, allow_nan=False))


def print_result(result: Result, as_json: bool) -> None:
    if as_json:
        print_json(result.to_json())
    else:
        print(result)


def require_plot_name(path: str | None) -> None:
    """Refuses, before any long work, a plot that could not be written."""
    if path:
        from kb.evaluation.plot import require_writable

        require_writable(path)


def write_plot(result: Plottable, path: str | None) -> None:
    if path:
        result.plot(path)
        log.info(f"Wrote {path}.")


def require_page_name(path: str | None) -> None:
    if path is not None and Path(path).suffix.lower() not in (".html", ".htm"):
        raise OptionError(f"the report is a web page; end the name {path} with .html")


def require_destination(path: str | None, source: str, ending: str) -> None:
    """Markup is of use to another program, but would only flood a terminal."""
    if path is None and sys.stdout.isatty():
        name = "rules" if source == "-" else Path(source).stem
        raise OptionError(f"name a file to write, as in -o {shlex.quote(name + ending)}")


def print_diff(old: str, new: str, old_name: str, new_name: str) -> None:
    from difflib import unified_diff

    before, after = split_lines(old), split_lines(new)
    if before[-1] == after[-1] == "":  # what follows the last line's end is no line; `patch` would seek it
        before, after = before[:-1], after[:-1]
    for line in unified_diff(before, after, old_name, new_name, lineterm=""):
        print(printable(line.expandtabs()))
    sys.stdout.flush()


def print_rules(text: str) -> None:
    """Rule text, in colour on a terminal."""
    if sys.stdout.isatty() and not os.environ.get("NO_COLOR"):
        from kb.language.highlight import highlighted

        text = highlighted(text)
    sys.stdout.write(text)
