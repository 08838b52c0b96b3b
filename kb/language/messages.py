"""Findings as text for a terminal: place, code, message, and the source line with a caret."""

import os
from collections.abc import Mapping, Sequence

from kb.display import text_width
from kb.language.printer import print_word
from kb.language.scanner import split_lines
from kb.model import Finding
from kb.model.spelling import printable

_WIDTH = 140


def format_findings(
    findings: Sequence[Finding],
    text: str,
    name: str,
    most: int | None = None,
    used: Mapping[str, str] | None = None,
) -> str:
    """`used` is as in `RuleFile`."""
    lines = {file: split_lines(each) for file, each in {"": text, **(used or {})}.items()}
    parts = [format_finding(finding, lines[finding.file], name) for finding in findings[:most]]
    if len(parts) < len(findings):
        parts.append(f"... and {len(findings) - len(parts):,} more")
    return "\n".join(parts)


def format_finding(finding: Finding, lines: Sequence[str], name: str) -> str:
    """`name` is that of the file that was opened, and `lines` are those of the finding's own file."""
    if finding.file:
        name = os.path.join(os.path.dirname(name), finding.file)
    place = f"{name}:{finding.line}:{finding.column}"
    parts = [printable(f"{place}: {finding.severity}[{finding.code}]: {finding.message}")]
    if 0 < finding.line <= len(lines) and lines[finding.line - 1].strip():
        parts += _excerpt(lines[finding.line - 1].replace("\t", " "), finding)
    if finding.example is not None:
        parts.append(f"  example: {format_record(finding.example)}")
    return "\n".join(parts)


def format_record(record: Mapping[str, object]) -> str:
    """A record as NAME=VALUE pairs, with `?` for a blank."""
    return " ".join(
        f"{print_word(name)}={'?' if value is None else print_word(str(value))}"
        for name, value in record.items()
    )


def _excerpt(line: str, finding: Finding) -> list[str]:
    column = finding.column - 1
    start = max(0, column - _WIDTH // 2) if len(line) > _WIDTH and column > _WIDTH - 20 else 0
    before = ("..." if start else "") + printable(line[start:column])
    after = printable(line[column : start + _WIDTH]) + ("..." if len(line) > start + _WIDTH else "")
    carets = "^" * max(1, text_width(after[: finding.length]))
    gutter = f"  {finding.line} | "
    return [f"{gutter}{before}{after}".rstrip(), f"{'| ':>{len(gutter)}}{' ' * text_width(before)}{carets}"]
