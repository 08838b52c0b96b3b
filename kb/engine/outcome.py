"""What a decision comes to for one row."""

from collections.abc import Iterable
from typing import NamedTuple

from kb.model import Decision, Label, Rule, Value

# How notes start.
NO_DECISION = "no decision: "
TIE = "tie between "


class Outcome(NamedTuple):
    value: Label | None = None  # None when there is no decision
    confidence: float | None = None
    rules: tuple[str, ...] = ()  # the rule that decided; all that fired in a vote; all leaves of a blend
    notes: tuple[str, ...] = ()
    shares: tuple[float, ...] | None = None  # by class; they sum to 1
    fact: Value | None = None  # the value as other rules test it
    parts: tuple[tuple[int, float], ...] = ()  # for each of `rules`: its place, and its part of the row

    def __repr__(self) -> str:
        shown = (f"{field}={getattr(self, field)!r}" for field in self._fields[:4])
        return f"Outcome({', '.join(shown)})"


def tie_note(classes: Iterable[str]) -> str:
    return TIE + " and ".join(classes)


def leaf_shares(rule: Rule, decision: Decision) -> tuple[float, ...]:
    """A rule's counts as shares. An edit must take effect: if THEN is not the largest count, it gets all."""
    counts = dict(rule.counts or ())
    total = rule.support
    if total and counts.get(str(rule.conclusion), 0.0) >= max(counts.values()):
        return tuple([counts.get(name, 0.0) / total for name in decision.classes])
    return tuple([float(name == rule.conclusion) for name in decision.classes])


def own_confidence(rule: Rule) -> float | None:
    """The share of a rule's counts that its class holds."""
    total = rule.support
    if not total or not isinstance(rule.conclusion, str):
        return None
    return dict(rule.counts or ()).get(rule.conclusion, 0.0) / total
