"""The catalogue of what `check` finds. The errors of a file that cannot be read belong to `kb.language`."""

from enum import StrEnum
from typing import Self

from kb.model import Severity


class Code(StrEnum):
    """Each with its severity and its meaning. A lint may lower the severity where less is at stake."""

    severity: Severity
    meaning: str

    def __new__(cls, code: str, severity: Severity, meaning: str) -> Self:
        member = str.__new__(cls, code)
        member._value_, member.severity, member.meaning = code, severity, meaning
        return member

    CONFLICT = "conflict", "error", "Under `UNIQUE` or `TREE`, two rules fire together and disagree"
    OVERLAP = "overlap", "error", "Two rules fire together; under `UNIQUE` or `TREE`, two that agree"
    GAP = (
        "gap",
        "error",
        "No rule fires and there is no `DEFAULT`, or a rule concludes a formula that has no value",
    )
    EXPECTATION = (
        "expectation",
        "error",
        "An input breaks an `EXPECT`, none meets its `WHEN`, "
        "or it names a word such as `NA` that is read as a blank",
    )
    PROTECTED = "protected", "error", "A decision or an output depends on a `PROTECTED` input"
    IMPOSSIBLE = "impossible", "warning", "No input meets the rule's condition"
    UNREACHABLE = (
        "unreachable",
        "warning",
        "Earlier rules or overrides, alone or together, take all its inputs",
    )
    UNUSED_CLASS = "unused-class", "warning", "No input gets this class"
    TEXT_FOR_NAME = (
        "text-for-name",
        "warning",
        "A test compares with text that looks like the name of an input",
    )
    UNDECIDED = "undecided", "warning", "A question was left open; the message says why"
    REDUNDANT = "redundant", "info", "Every input gets the same decision without this rule"
    REDUNDANT_CONDITION = "redundant-condition", "info", "The rule's other tests imply this one"
    MERGEABLE = "mergeable", "info", "Two rules can be one; the message gives it"
    TIE = "tie", "info", "A vote can end in a tie, which the first class wins"
    OVERRIDE_UNKNOWN = (
        "override-unknown",
        "info",
        "A blank can leave an `OVERRIDE` unknown, so that the row gets no decision",
    )
    UNUSED_DEFAULT = "unused-default", "info", "Every case that the INPUT lines allow fits a rule"
    UNUSED_INPUT = "unused-input", "info", "No rule, `LET` or `EXPECT` reads the input"
    UNUSED_VALUE = (
        "unused-value",
        "info",
        "Nothing reads this `LET`, `MODEL` or decision, and it is no output",
    )
    UNLISTED = "unlisted", "info", "There are more overlaps or gaps than are listed"

    # These need a table.
    STALE_COUNTS = (
        "stale-counts",
        "warning",
        "A rule's `[counts]` are not what the table gives; `kb refit` recounts",
    )
    NEAR_MATCH = (
        "near-match",
        "warning",
        "No row holds a value that a rule tests, such as `suny`, but rows hold one like it",
    )
    NO_ROWS = "no-rows", "info", "The rule covers no row"


OVERLAPS = frozenset({Code.CONFLICT, Code.OVERLAP})
ABOUT_TWO_RULES = OVERLAPS | {Code.MERGEABLE}  # these can be silenced on either rule
ABOUT_ROWS = frozenset({Code.NO_ROWS, Code.STALE_COUNTS})  # their messages give the rows already
