"""The message for a word that a command has no place for: most often, its option was left out."""

import argparse
import shlex
from pathlib import Path

from kb.loading import TABLE_SUFFIXES

_OUTPUT_SUFFIXES = (".svg", ".png", ".pdf", ".dot", ".html")


def stray_word(word: str, args: argparse.Namespace, command: str) -> str:
    advice = missing_option(word, args) or _about_columns(word, args) or f"see kb {command} --help"
    return f"{command} did not expect {word!r}; {advice}"


def missing_option(word: str, args: argparse.Namespace) -> str | None:
    """Advice for a file's name that stands alone, where the command takes such a file by an option."""
    suffix = Path(word).suffix.lower()
    if suffix in TABLE_SUFFIXES and _is_unset("data", args):
        return f"give the table as --data {shlex.quote(word)}"
    if suffix in _OUTPUT_SUFFIXES and (_is_unset("output", args) or _is_unset("plot", args)):
        return f"give the file to write as -o {shlex.quote(word)}"
    return None


def _about_columns(word: str, args: argparse.Namespace) -> str | None:
    if word.startswith("-") or Path(word).suffix or not hasattr(args, "target"):
        return None
    if args.target is None:
        return f"if it is the column to decide, write --target {shlex.quote(word)}"
    return "put a name that has spaces in quotes, and join several names with commas"


def _is_unset(option: str, args: argparse.Namespace) -> bool:
    """Whether the command has this option, and was not given it."""
    return getattr(args, option, "") is None
