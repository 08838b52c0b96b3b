"""Puts together the page on a change: what it does to a table's rows, to all inputs, and to the text."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Literal, NamedTuple

from kb.analysis.diff.result import Diff, Effect, Flip, Heading
from kb.engine.reply import version_of
from kb.language.highlight import shown_lines
from kb.model import Value
from kb.report.document import Page, file_title, filled
from kb.report.sources import MOST_LINES
from kb.rulebase import RuleBase
from kb.views.palette import Palette
from kb.views.phrases import result_words

_MOST_SHOWN = 200  # flips or regions of one result
_CONTEXT = 2  # lines around an edit


class Move(NamedTuple):
    """The rows that go from one value to another, by whichever rules."""

    old: str
    new: str
    rows: int


class Changed(NamedTuple):
    """One decision or other output."""

    name: str
    colours: dict[Value, str]
    effect: Effect | None
    moves: list[Move]
    leading: list[Heading]  # the regions that hold rows; without a table, those of ordinary inputs
    folded: list[Heading]
    scope: str | None
    cut_short: bool
    undecided: str | None


class Line(NamedTuple):
    kind: Literal["same", "removed", "added"]
    number: int  # in the old file if it is removed, and else in the new
    text: str


def change_page(found: Diff, old: RuleBase, new: RuleBase, table: str | None) -> Page:
    flipping = (name for name, effect in found.effects.items() if effect.flips)
    names = {*flipping, *(change.decision for change in found.changes), *found.undecided}
    in_order = dict.fromkeys([*new.file.outputs, *new.file.decisions])
    before, after = ({"": base.text, **base.file.used} for base in (old, new))
    edits = {path: list(_hunks(before.get(path, ""), after.get(path, ""))) for path in after | before}
    return filled(
        "change.html",
        found=found,
        versions=[(file_title(base), version_of(base.file, base.text)) for base in (old, new)],
        table=table,
        rows=next((effect.rows for effect in found.effects.values()), None),
        changed=[_changed(found, new, name) for name in in_order if name in names],
        unchanged=[name for name in found.effects if name not in names],
        edits={path or file_title(new): hunks for path, hunks in edits.items() if hunks},
        spelled_apart=_spelled_apart,
        most_shown=_MOST_SHOWN,
        most_lines=MOST_LINES,
    )


def _changed(found: Diff, new: RuleBase, name: str) -> Changed:
    effect, decision = found.effects.get(name), new.file.decisions.get(name)
    headings = sorted(
        (heading for heading in found.headings if heading.first.decision == name),
        key=lambda each: (-(each.rows or 0), each.first.needs is not None, len(each.region or "")),
    )

    def leads(heading: Heading) -> bool:
        return heading.first.needs is None if heading.rows is None else heading.rows > 0

    return Changed(
        name,
        Palette(decision).class_colours if decision else {},
        effect,
        _moves(effect.flips) if effect else [],
        leading=[heading for heading in headings if leads(heading)],
        folded=[heading for heading in headings if not leads(heading)],
        scope=found.scopes.get(name),
        cut_short=any(each == name for each, _ in found.unlisted),
        undecided=found.undecided.get(name),
    )


def _moves(flips: tuple[Flip, ...]) -> list[Move]:
    """The largest first. Values that vary from row to row cannot be summed up so."""
    if any(flip.varies for flip in flips):
        return []
    rows = Counter[tuple[str, str]]()
    for flip in flips:
        rows[result_words(flip.old), result_words(flip.new)] += len(flip.rows)
    return [Move(*pair, count) for pair, count in rows.most_common()]


def _spelled_apart(pair: tuple[float, float], style: Literal["%", "f"]) -> list[str]:
    """With two decimals, or as many more as it takes to show that they differ."""
    spellings = [[f"{number:,.{decimals}{style}}" for number in pair] for decimals in range(2, 9)]
    return next((each for each in spellings if each[0] != each[1]), spellings[0])


def _hunks(old: str, new: str) -> Iterator[list[Line]]:
    before, after = shown_lines(old.rstrip()), shown_lines(new.rstrip())
    for group in SequenceMatcher(None, before, after, autojunk=False).get_grouped_opcodes(_CONTEXT):
        lines = []
        for action, start, stop, new_start, new_stop in group:
            if action != "equal":
                lines += [Line("removed", at + 1, before[at]) for at in range(start, stop)]
            kind: Literal["same", "added"] = "same" if action == "equal" else "added"
            lines += [Line(kind, at + 1, after[at]) for at in range(new_start, new_stop)]
        yield lines
