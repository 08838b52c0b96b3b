"""What a decision comes to for one row."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import date, time
from typing import NamedTuple

from kb.model import Decision, Label, Rule, Value

Parts = tuple[tuple[int, float], ...]  # rules by their place, each with its part of the row

# How notes start.
NO_DECISION = "no decision: "
TIE = "tie between "


# A value as Python gets it. A condition is a bool, and a decision BY ALL or `.reasons` a list.
Result = Label | date | time | list[Label]


class Listed(str):
    """The fact of a list. As text it is `a; b`, which is how a CSV file has it."""

    items: tuple[str, ...]


def listed_fact(items: Iterable[str]) -> Listed:
    members = tuple(items)
    fact = Listed("; ".join(members))
    fact.items = members
    return fact


class Outcome(NamedTuple):
    """The result of one decision for one record.

    Attributes:
        value: The class, number, date or list. It is None if there is no decision.
        confidence: The value's share of the counts or votes behind it, or None if there are none.
        rules: The name of the rule that decided. In a vote, all that applied. In a tree, every leaf that the
            record reached.
        notes: Sentences on why there is no decision, on ties, and on values outside their declared types.
        shares: The probability of each class, in the order of the classes.
        blanks: The required inputs that were blank, if that is why there is no decision.
        points: For a scorecard with two classes, the first class's total less the second's.
    """

    value: Result | None = None
    confidence: float | None = None
    rules: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    shares: tuple[float, ...] | None = None
    fact: Value | None = None  # the value as other rules test it
    parts: Parts = ()  # for each of `rules`
    blanks: tuple[str, ...] = ()
    points: float | None = None
    pending: bool = False  # its rules conclude formulas, and the judge's `valued` has yet to work them out

    @property
    def made(self) -> bool:
        return self.fact is not None or self.pending

    @property
    def flag(self) -> Value | None:
        """The value of the decision's `withheld_flag`."""
        return None if self.blanks else ""

    def __repr__(self) -> str:
        shown = (f"{field}={getattr(self, field)!r}" for field in self._fields[:4])
        return f"Outcome({', '.join(shown)})"


def tie_note(classes: Iterable[str]) -> str:
    return TIE + " and ".join(classes)


def class_shares(rule: Rule, decision: Decision) -> tuple[float, ...]:
    """A rule's counts as shares. Without counts, its class gets all."""
    counts, total = dict(rule.counts or ()), rule.support
    if total:
        return tuple([counts.get(name, 0.0) / total for name in decision.classes])
    return tuple([float(name == rule.conclusion) for name in decision.classes])


def leaf_shares(rule: Rule, decision: Decision) -> tuple[float, ...]:
    """What a leaf gives to a blend: all to THEN if that is not its largest count, so an edit takes effect."""
    counts = dict(rule.counts or ())
    overruled = counts.get(str(rule.value), 0.0) < max(counts.values(), default=0.0)
    return class_shares(replace(rule, counts=None) if overruled else rule, decision)


def own_confidence(rule: Rule) -> float | None:
    """The share of a rule's counts that its class holds."""
    total = rule.support
    if not total or not isinstance(rule.conclusion, str):
        return None
    return dict(rule.counts or ()).get(rule.conclusion, 0.0) / total
