"""Findings about a rule file, and the errors that the package raises."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

Severity = Literal["error", "warning", "info"]


@dataclass(frozen=True, slots=True)
class Finding:
    """Something to tell the author of a file. Lines and columns count from 1."""

    code: str
    severity: Severity
    message: str
    line: int = 1
    column: int = 1
    length: int = 1
    rules: tuple[str, ...] = ()
    example: Mapping[str, object] | None = None
    replacement: str | None = None  # text to put in place of the marked characters
    decision: str | None = None
    region: str | None = None  # the inputs concerned, as a condition in the language
    rows: int | None = None  # how many rows of a given table it touches
    file: str = ""  # as in `Source`; the line and column are that file's
    other_example: Mapping[str, object] | None = None  # where it takes two inputs to show the fault


class KbError(ValueError):
    """The call or a file is unusable. The message is complete and meant for the user."""


class OptionError(KbError):
    """An option is unknown, out of range, or cannot be honoured."""


class DataError(KbError):
    """A table or record cannot be read as the job needs it."""


class RuleError(KbError):
    """A rule file has errors; `findings` holds all of them."""

    def __init__(self, message: str, findings: Sequence[Finding] = ()) -> None:
        super().__init__(message)
        self.findings = tuple(findings)
