"""The result of a diff, for Python, JSON and the terminal."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from datetime import date, time
from functools import cached_property
from typing import Any, Literal, NamedTuple

from kb.display import Readable, percent
from kb.engine.outcome import Result
from kb.language.messages import format_record
from kb.language.printer import print_word
from kb.model.spelling import listed, plural, printable, spell_label

# What an input needs for a change to reach it: nothing unusual, a value that no file declares, or a blank.
Needs = Literal["undeclared", "blank"] | None


class _Section(NamedTuple):
    qualifier: str  # it follows "changes in 3 regions"
    regions_shown: int


# How much the terminal shows before it sums up the rest.
_SECTIONS: dict[Needs, _Section] = {
    None: _Section("", 12),
    "undeclared": _Section(" for values outside the declared types", 5),
    "blank": _Section(" for rows with a blank", 5),
}
_FLIPS_SHOWN, _VALUES_NAMED, _RULES_NAMED = 10, 4, 3


@dataclass(frozen=True)
class Change:
    """A set of inputs that all get one value from the old file, and another from the new.

    Attributes:
        decision: The decision's name in the new file.
        old: What the old file decides; None for no decision.
        new: What the new file decides; None for no decision.
        region: The inputs, as a condition in the rule language; None for every input.
        example: A record from the region, with None for a blank. Both files have run it.
        needs: "blank" if it takes a blank to get into the region, "undeclared" if it takes a value that
            neither file declares, and otherwise None.
        old_rules: The rules that decide the example in the old file.
        new_rules: The rules that decide it in the new file.
        blanks: The required inputs that are blank in the example, if that leaves it undecided.
        rows: How many rows of the table lie in the region, if a table was given.
        varies: The value is worked out by formulas, or is a total or a list. Then `old` and `new` are the
            example's, some inputs in the region may not change, and `rows` counts only those that do.
    """

    decision: str
    old: Result | None
    new: Result | None
    region: str | None
    example: Mapping[str, object]
    needs: Needs
    old_rules: tuple[str, ...]
    new_rules: tuple[str, ...]
    blanks: tuple[str, ...] = ()
    rows: int | None = None
    varies: bool = False


@dataclass(frozen=True)
class Heading:
    """Changes to one new value, which the terminal shows as one.

    Attributes:
        changes: One or more.
        region: A condition under which every input now gets that value. It leaves out the decision's scope.
        rows: How many rows of the table change so, if a table was given.
    """

    changes: tuple[Change, ...]
    region: str | None
    rows: int | None = None

    @property
    def first(self) -> Change:
        """The change whose example is shown."""
        return self.changes[0]


@dataclass(frozen=True)
class Flip:
    """The rows of a table that change in the same way, by the same rules.

    Attributes:
        old, new, old_rules, new_rules: As for a `Change`.
        rows: Their numbers, counted from 1.
        varies: They have other values too; `old` and `new` are those of the first.
    """

    old: Result | None
    new: Result | None
    old_rules: tuple[str, ...]
    new_rules: tuple[str, ...]
    rows: tuple[int, ...]
    varies: bool = False


@dataclass(frozen=True)
class Effect:
    """What the changes to one decision do to a table. Each measure is a pair, old then new, and needs labels.

    Attributes:
        rows: How many rows the table has.
        flips: A `Flip` for each group of rows that change, the largest group first.
        accuracy: The share of the labelled rows that get their class.
        cost: The total over the labelled rows, if costs were given.
        mean_error: For a decision that gives a number, the mean absolute error.
        mean: For a number that is worked out, its mean where both give one. It needs no labels.
    """

    rows: int
    flips: tuple[Flip, ...]
    accuracy: tuple[float, float] | None = None
    cost: tuple[float, float] | None = None
    mean_error: tuple[float, float] | None = None
    mean: tuple[float, float] | None = None

    @property
    def flipped(self) -> int:
        """How many rows change."""
        return sum(len(flip.rows) for flip in self.flips)


class Regions(NamedTuple):
    """What one search of the inputs found. `Diff` describes the first five."""

    changes: tuple[Change, ...]
    headings: tuple[Heading, ...]
    unlisted: tuple[tuple[str, Needs], ...]
    undecided: Mapping[str, str]
    scopes: Mapping[str, str]
    # After a search around a table's rows, the decisions that change in regions which it has not listed.
    folded: tuple[str, ...] = ()


@dataclass(frozen=True, repr=False, eq=False)
class Diff(Readable):
    """Where two rule files decide differently. It prints as `kb diff` does.

    With a table, the full list of regions is made only when it is first asked for.

    Attributes:
        added: The decisions that only the new file makes.
        removed: The decisions that only the old file makes.
        renamed: The new name of a decision, by the old.
        effects: If a table was given, an `Effect` for each decision, by name.
    """

    added: tuple[str, ...]
    removed: tuple[str, ...]
    renamed: Mapping[str, str]
    effects: Mapping[str, Effect]
    # Each remembers its result. Without a table they are the same.
    _everywhere: Callable[[], Regions]
    _around_rows: Callable[[], Regions]

    @cached_property
    def equivalent(self) -> bool | None:
        """Whether every row gets the same decisions from both; None if that is undecided."""
        if self.added or self.removed or any(effect.flips for effect in self.effects.values()):
            return False
        regions = self._around_rows()
        if regions.changes or regions.folded:
            return False
        return None if regions.undecided else True

    @property
    def changes(self) -> tuple[Change, ...]:
        """A `Change` for each set of inputs that is decided differently. Two of them may overlap."""
        return self._everywhere().changes

    @property
    def headings(self) -> tuple[Heading, ...]:
        """The same changes, grouped for a reader."""
        return self._everywhere().headings

    @property
    def unlisted(self) -> tuple[tuple[str, Needs], ...]:
        """Where `changes` may be incomplete, as pairs of a decision and a `Change.needs`."""
        return self._everywhere().unlisted

    @property
    def undecided(self) -> Mapping[str, str]:
        """For each decision with a question left open, the reason."""
        return self._everywhere().undecided

    @property
    def scopes(self) -> Mapping[str, str]:
        """For a decision with many changes, a condition outside which no row with declared values changes."""
        return self._everywhere().scopes

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Diff) and self.to_json() == other.to_json()

    def to_json(self) -> dict[str, Any]:
        """What `kb diff --json` prints, as plain Python values."""
        return {
            "equivalent": self.equivalent,
            "changes": tuple(asdict(change, dict_factory=_with_dates_as_text) for change in self.changes),
            "unlisted": [{"decision": name, "needs": needs} for name, needs in self.unlisted],
            "undecided": dict(self.undecided),
            "scopes": dict(self.scopes),
            "added": self.added,
            "removed": self.removed,
            "renamed": dict(self.renamed),
            "effects": {
                name: asdict(effect, dict_factory=_with_dates_as_text) | {"flipped": effect.flipped}
                for name, effect in self.effects.items()
            },
        }

    def __str__(self) -> str:
        return "\n\n".join(self.paragraphs())

    def paragraphs(self, *, everything: bool = False) -> Iterator[str]:
        """The printed form, each part as soon as it is known.

        Args:
            everything: Also lists the regions that no row of the table is in.
        """
        return ("\n".join(map(printable, lines)) for lines in self._paragraphs(everything))

    def _paragraphs(self, everything: bool) -> Iterator[list[str]]:
        for name in self.removed:
            yield [f"{print_word(name)} is decided only by the old file."]
        for name in self.added:
            yield [f"{print_word(name)} is decided only by the new file."]
        for old, new in self.renamed.items():
            yield [f"{print_word(old)} is now named {print_word(new)}."]
        for name, effect in self.effects.items():
            if effect.flips:
                yield list(_effect_lines(name, effect))
        regions = self._everywhere() if everything else self._around_rows()
        changed = dict.fromkeys([*(change.decision for change in regions.changes), *regions.folded])
        for name in changed | dict.fromkeys(regions.undecided):
            if name in self.effects and not self.effects[name].flips:
                yield list(_effect_lines(name, self.effects[name]))
            if name in changed:
                yield from _sections(regions, name)
            if name in regions.folded:
                yield list(_folded_lines(regions, name, self.effects[name]))
            if reason := regions.undecided.get(name):
                where = "anywhere else" if name in changed else "at all"
                yield [f"Undecided whether {print_word(name)} changes {where}: {reason}."]
        if self.equivalent:
            yield ["Equivalent: every row gets the same decisions, blanks and new categories included."]


def _sections(regions: Regions, name: str) -> Iterator[list[str]]:
    """One decision's changes. Beside others, those for want of a required input get one sentence."""
    headings = [heading for heading in regions.headings if heading.first.decision == name]
    withheld: list[Heading] = []
    if others := [heading for heading in headings if not heading.first.blanks]:
        headings, withheld = others, [heading for heading in headings if heading.first.blanks]
    for needs, section in _SECTIONS.items():
        cut_short = (name, needs) in regions.unlisted
        if in_section := [heading for heading in headings if heading.first.needs == needs]:
            yield list(_section_lines(in_section, cut_short, None if needs else regions.scopes.get(name)))
        elif cut_short and name not in regions.undecided and not (withheld and needs == "blank"):
            yield [f"{print_word(name)} may also change in other ways{section.qualifier}."]
    if withheld:
        blanks = (blank for heading in withheld for change in heading.changes for blank in change.blanks)
        names = listed(list(map(print_word, dict.fromkeys(blanks))), joint="or")
        yield [f"Some rows with a blank in {names} get a decision from only one file; --json lists them."]


def _folded_lines(regions: Regions, name: str, effect: Effect) -> Iterator[str]:
    word = print_word(name)
    if any(change.decision == name for change in regions.changes):
        yield f"{word} may also change in regions that no row is in; --all lists them."
        return
    if effect.flips:
        yield f"--all lists the regions in which {word} changes."
    else:
        yield f"{word} does change in regions that no row is in; --all lists them."
    if scope := regions.scopes.get(name):
        yield f"Blanks and undeclared values aside, it changes only where {scope}."


def _with_dates_as_text(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    return {name: value.isoformat() if isinstance(value, date | time) else value for name, value in fields}


def _section_lines(headings: Sequence[Heading], cut_short: bool, scope: str | None) -> Iterator[str]:
    first = headings[0].first
    qualifier, shown = _SECTIONS[first.needs]
    regions = ("at least " if cut_short else "") + plural(len(headings), "region")
    within = f", all where {scope}" if scope else ""
    yield f"{print_word(first.decision)} changes in {regions}{qualifier}{within}:"
    everywhere = "throughout" if scope else "for every input"
    ranked = sorted(headings, key=lambda heading: (-(heading.rows or 0), len(heading.region or "")))
    for heading in ranked[:shown]:
        change = heading.first
        where = f"when {heading.region}" if heading.region else everywhere
        rows = "" if heading.rows is None else f"  [{plural(heading.rows, 'row')}]"
        if change.varies:
            where = f" where {heading.region}" if heading.region else ""
            yield f"  for some or all inputs{where}{rows}"
            yield f"    example: {_arrow(change)} for {format_record(change.example)}"
            continue
        if len(heading.changes) == 1:
            yield f"  {_arrow(change)} {where}{rows}"
        else:
            old_values = list(dict.fromkeys(spell_result(member.old) for member in heading.changes))
            before = listed(old_values, _VALUES_NAMED)
            yield f"  now {spell_result(change.new)} {where}, in place of {before}{rows}"
        yield f"    example: {format_record(change.example)}  ({_by_rules(change)})"
    if len(headings) > shown:
        yield f"  ... and {len(headings) - shown:,} more; --json lists them"


def _effect_lines(name: str, effect: Effect) -> Iterator[str]:
    ending = f" ({percent(effect.flipped / effect.rows)}):" if effect.flipped else "."
    yield f"{print_word(name)} changes on {effect.flipped:,} of {plural(effect.rows, 'row')}{ending}"
    for flip in effect.flips[:_FLIPS_SHOWN]:
        rows = f"{'row' if len(flip.rows) == 1 else 'rows'} {listed(list(map(str, flip.rows)))}"
        rules = f"  ({_by_rules(flip)})" if flip.old_rules or flip.new_rules or not flip.varies else ""
        yield f"  {len(flip.rows):>6,}  {'such as ' if flip.varies else ''}{_arrow(flip)}{rules}: {rows}"
    if rest := effect.flips[_FLIPS_SHOWN:]:
        yield f"  {sum(len(flip.rows) for flip in rest):>6,}  by other rules; --json lists them"
    if effect.accuracy:
        old, new = effect.accuracy
        yield f"  accuracy: {old:.2%} -> {new:.2%} ({100 * (new - old):+z.2f} points)"
    for title, measure in (
        ("cost", effect.cost),
        ("mean", effect.mean),
        ("mean absolute error", effect.mean_error),
    ):
        if measure:
            old, new = measure
            yield f"  {title}: {old:,.6g} -> {new:,.6g} ({new - old:+,.6g})"


def spell_result(value: Result | None) -> str:
    if isinstance(value, list):
        return "{" + ", ".join(map(spell_result, value)) + "}"
    if isinstance(value, date | time):
        return value.isoformat()
    return "no decision" if value is None else print_word(spell_label(value))


def _arrow(change: Change | Flip) -> str:
    return f"{spell_result(change.old)} -> {spell_result(change.new)}"


def _by_rules(change: Change | Flip) -> str:
    old, new = (listed(rules, _RULES_NAMED) or "no rule" for rules in (change.old_rules, change.new_rules))
    return f"by {old}" if change.old_rules == change.new_rules else f"was {old}, now {new}"
