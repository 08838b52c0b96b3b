"""Findings about a rule file, and the errors that the package raises."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

Severity = Literal["error", "warning", "info"]


@dataclass(frozen=True, slots=True)
class Finding:
    """One thing that `check` has to tell the author of a file.

    Attributes:
        code: What kind of finding it is, such as "conflict".
        severity: "error", "warning" or "info".
        message: What is wrong, in words.
        line, column, length: The characters that it is about. Lines and columns count from 1.
        rules: The names of the rules concerned.
        example: A record that shows the fault, or None.
        replacement: Text that mends the fault when put in place of those characters, or None.
        decision: The name of the decision concerned, or None.
        region: The inputs concerned, as a condition in the rule language, or None.
        rows: How many rows it affects, if `check` was given a table.
        file: The file that `line` is in, if USE brought it in. Otherwise it is empty.
        other_example: A second record, where it takes two to show the fault.
    """

    code: str
    severity: Severity
    message: str
    line: int = 1
    column: int = 1
    length: int = 1
    rules: tuple[str, ...] = ()
    example: Mapping[str, object] | None = None
    replacement: str | None = None
    decision: str | None = None
    region: str | None = None
    rows: int | None = None
    file: str = ""
    other_example: Mapping[str, object] | None = None


class KbError(ValueError):
    """The base of every error about a call or a file. It is a ValueError, with a message meant for the user.

    If a file cannot be read or written, the error is also an OSError, such as FileNotFoundError.
    """


class OptionError(KbError):
    """An option is unknown, out of range, or cannot be honoured.

    For an unknown or missing argument, it is also a TypeError.
    """


class DataError(KbError):
    """A table or a record cannot be used, such as one with a word in a column of numbers."""


class RuleError(KbError):
    """A rule file has errors.

    Attributes:
        findings: Every error, as a `Finding`.
    """

    def __init__(self, message: str, findings: Sequence[Finding] = ()) -> None:
        super().__init__(message)
        self.findings = tuple(findings)
