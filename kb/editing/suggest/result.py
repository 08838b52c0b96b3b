"""Suggestions as a person reads them: as text, as JSON and in a notebook."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from difflib import SequenceMatcher
from html import escape
from typing import TYPE_CHECKING, Any, Literal

from kb.display import Readable, decimal, figure, percent
from kb.language.scanner import split_lines
from kb.model import OptionError
from kb.model.spelling import plural, printable
from kb.rulebase import RuleBase

if TYPE_CHECKING:
    from kb.arrays import Floats
    from kb.editing.suggest.proposal import EditKind

Measure = Literal["accuracy", "log loss", "root mean square error"]
_SHADES = {"-": "rgba(213, 94, 0, 0.18)", "+": "rgba(26, 138, 90, 0.18)"}  # for light pages and dark


@dataclass(frozen=True)
class Effect:
    """What an edit does to the held-out rows."""

    measure: Measure
    before: float
    after: float
    better: float  # the rows that turn right, or whose number comes nearer
    worse: float
    clear: bool  # the gain is more than chance would give

    def __str__(self) -> str:
        spell = {"accuracy": percent, "log loss": decimal, "root mean square error": figure}[self.measure]
        if self.before == self.after and not (self.better or self.worse):
            return f"{self.measure} stays {spell(self.before)}"
        rows = f"{plural(round(self.better), 'row')} better, {round(self.worse):,} worse"
        if not (self.better or self.worse):
            rows = "no decision changes"
        doubt = "" if self.clear else "; may be chance"
        return f"{self.measure} {spell(self.before)} → {spell(self.after)} ({rows}{doubt})"


@dataclass(frozen=True, repr=False)
class Suggestion(Readable):
    """One suggested edit.

    Attributes:
        kind: split, add-condition, drop-condition, move-threshold, change-conclusion, remove-rule or
            add-rule.
        rule: The name or line of the rule that it changes. It is None for a new rule.
        summary: The edit in words.
        effect: What it does to the rows kept for measuring. It has the name of the `measure`, its value
            `before` and `after`, the number of rows that get `better` and `worse`, and `clear`, which says
            whether the gain is more than chance would give.
        base: The rule base with the edit made.
        original: The rule base without it.
    """

    kind: EditKind
    rule: str | None
    summary: str
    effect: Effect
    base: RuleBase
    original: RuleBase = field(compare=False)

    @property
    def patch(self) -> list[tuple[str, int, str]]:
        """Each line that goes or comes, as "-" or "+", its number and its text. Realigning is left out."""
        old, new = split_lines(self.original.text), split_lines(self.base.text)
        matcher = SequenceMatcher(None, _squeezed(old), _squeezed(new), autojunk=False)
        lines = []
        for action, start, stop, new_start, new_stop in matcher.get_opcodes():
            if action != "equal":
                lines += [("-", at + 1, old[at]) for at in range(start, stop)]
                lines += [("+", at + 1, new[at]) for at in range(new_start, new_stop)]
        return lines

    def _patch_lines(self) -> Iterator[tuple[str, str]]:
        patch = self.patch
        width = len(str(max(number for _, number, _ in patch)))
        for sign, number, text in patch:
            yield sign, printable(f"{number:>{width}} {sign} {text.expandtabs()}".rstrip())

    def __str__(self) -> str:
        return "\n".join(
            [printable(self.summary), str(self.effect), *(line for _, line in self._patch_lines())]
        )

    def _repr_html_(self) -> str:
        lines = "".join(
            f'<div style="background: {_SHADES[sign]}">{escape(line)}</div>'
            for sign, line in self._patch_lines()
        )
        return (
            f'<div class="tex2jax_ignore mathjax_ignore">'
            f"<b>{escape(printable(self.summary))}</b><br>{self.effect}"
            f'<pre style="white-space: pre; overflow: auto; margin: 0.3em 0 0.8em">{lines}</pre></div>'
        )

    def to_json(self) -> dict[str, Any]:
        """The edit as plain Python values."""
        return {
            "kind": self.kind,
            "rule": self.rule,
            "summary": self.summary,
            "effect": asdict(self.effect),
            "patch": [{"sign": sign, "line": line, "text": text} for sign, line, text in self.patch],
            "text": self.base.text,
        }


def _squeezed(lines: list[str]) -> list[str]:
    return [" ".join(line.split()) for line in lines]


@dataclass(frozen=True, repr=False, eq=False)
class Suggestions(Readable):
    """What `kb.suggest` returns. Iterating or indexing gives each `Suggestion`, the best first.

    Attributes:
        decision: The name of the decision that the edits improve.
        edits: The suggestions. Each is measured by itself, without the others.
        notes: Sentences on how to read them.
        held_out: For each row of the table, its weight in the measurement. That is mostly 0 or 1.
    """

    decision: str
    edits: tuple[Suggestion, ...]
    notes: tuple[str, ...]
    held_out: Floats

    def __len__(self) -> int:
        return len(self.edits)

    def __iter__(self) -> Iterator[Suggestion]:
        return iter(self.edits)

    def __getitem__(self, index: int) -> Suggestion:
        return self.edits[index]

    def apply(self, number: int = 1) -> RuleBase:
        """The rule base with one edit made. They are numbered from 1, as they are shown."""
        if not self.edits:
            raise OptionError(" ".join(["there is no suggestion to apply.", *self.notes]))
        if number not in range(1, len(self) + 1):
            offered = "only 1" if len(self) == 1 else f"1 to {len(self)}"
            raise OptionError(f"there is no suggestion {number!r}; choose {offered}")
        return self.edits[number - 1].base

    def __str__(self) -> str:
        numbered = (f"{at}. {edit}".replace("\n", "\n   ") for at, edit in enumerate(self, 1))
        return "\n\n".join([*numbered, "\n".join(map(printable, self.notes))])

    def _repr_html_(self) -> str:
        items = "".join(f"<li>{edit._repr_html_()}</li>" for edit in self)
        notes = "<br>".join(escape(printable(note)) for note in self.notes)
        return f'<div class="tex2jax_ignore mathjax_ignore"><ol>{items}</ol><p>{notes}</p></div>'

    def to_json(self) -> dict[str, Any]:
        """What `kb suggest --json` prints."""
        return {
            "decision": self.decision,
            "suggestions": [{"number": at, **edit.to_json()} for at, edit in enumerate(self, 1)],
            "notes": list(self.notes),
        }
