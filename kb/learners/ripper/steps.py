"""RIPPER's working: how each rule is grown, pruned, judged, and later optimised."""

import math
from collections.abc import Sequence

from kb.arrays import Flags
from kb.learners.covering.rows import Rows, weigh
from kb.learners.covering.selectors import Complex
from kb.learners.covering.steps import CoveringSteps
from kb.learners.dataset import Dataset
from kb.learners.ripper.foil import Candidate, best_by_input
from kb.learners.steps.parts import Amount, Line, Part, Table
from kb.learners.steps.recorder import Recorder
from kb.learners.steps.words import fraction, more, written

_INTRODUCTION = (
    "The classes are taken from the rarest to the commonest. The rows are split at random into a growing set "
    "and a pruning set. A rule grows by the condition with the highest FOIL gain, p x (log2((p + 1) / "
    "(p + n + 1)) - the same before it), where p and n count the rows of its class and of the others. It is "
    "then cut back to the start that has the highest value on the pruning set, (p + 1) / (p + n + 2).",
)
_OPTIMISING = (
    "Each rule meets a revision, grown further from it, and a replacement, grown from nothing. That which "
    "describes the class and its errors in the fewest bits stays."
)


class RipperSteps(CoveringSteps):
    def __init__(self, recorder: Recorder) -> None:
        super().__init__(recorder)
        self.label = 0
        self._introduction: Sequence[str] = _INTRODUCTION
        self._optimising = _OPTIMISING
        self._pass = ""
        self._has_tried = False  # to find a rule for this class

    def begin_class(self, label: int) -> None:
        self.label, self._pass, self._has_tried = label, "", False
        self.recorder.section(f"Rules for {self.data.classes[label]}", *self._introduction)
        self._introduction = ()

    def begin_pass(self, number: int) -> None:
        self._pass = f"Optimisation {number}"

    def new_rule(self, number: int, growing: Rows, pruning: Rows) -> "RuleSteps | None":
        """None if it is not to be shown, as when no row of the class is left."""
        self._has_tried = True
        if not weigh(self.data, growing, self.label)[0] or not self.recorder.has_room("rule"):
            return None
        title = f"{self._pass}: a further rule" if self._pass else f"Rule {number}"
        return RuleSteps(self, title, growing, pruning)

    def optimised(self, variants: Sequence[Complex], lengths: Sequence[float], best: Complex) -> None:
        """The first variant is the original. `lengths` is empty if it has no rival."""
        if not self.recorder.has_room("optimisation"):
            return
        original, explanation, self._optimising = variants[0], self._optimising, ""
        lines = [
            {
                "variant": _variant(original, rule),
                "rule": self.complex(rule),
                "bits": float(length),
                "remark": "best" if rule == best else None,
            }
            for rule, length in zip(variants, lengths, strict=False)
        ]
        self.recorder.add(
            "optimisation",
            f"{self._pass}: {self.rule(original, self.label)}",
            explanation,
            Table("variants", lines) if lines else "Neither revision nor replacement gives another rule.",
            rule=self.rule(best, self.label),
        )

    def emptied(self, rule: Complex) -> None:
        if self.recorder.has_room("optimisation"):
            title = f"{self._pass}: {self.rule(rule, self.label)}"
            self.recorder.add(
                "optimisation", title, "Drop it: the rules above now take all its rows.", rule=None
            )

    def deleted(self, rules: Sequence[Complex], kept: Flags, bits: float) -> None:
        if not kept.all() and self.recorder.has_room("deletion", alone=False):
            gone = [rule for rule, keep in zip(rules, kept, strict=True) if not keep]
            lines = [{"deleted": self.rule(rule, self.label)} for rule in gone[: self.recorder.most]]
            self.recorder.add(
                "deletion",
                f"{self._pass}: deleting the rules that do not pay for their bits",
                Table("deleted", lines),
                more(len(gone) - len(lines), "rule"),
                f"Without them, the description takes {written(bits)} bits.",
                bits=bits,
            )

    def left_to_default(self) -> None:
        unpaid = "Rules for it would not save enough errors to pay for their bits." if self._has_tried else ""
        self.recorder.add("default", "", "This is the commonest class, so it is left to the default.", unpaid)


class RuleSteps:
    """One new rule, from its growth to the verdict on it."""

    def __init__(self, steps: RipperSteps, title: str, growing: Rows, pruning: Rows) -> None:
        self.steps, self.recorder, self.title = steps, steps.recorder, title
        self._sets = f"Growing set: {steps.rows(growing)}.", f"Pruning set: {steps.rows(pruning)}."
        self._growth: list[Part] = []
        self._pruning: list[Line] = []
        self._rounds = 0
        self._grown: Complex = ()
        self._stop = ""

    def added(self, rule: Complex, data: Dataset, ordered: Flags, rows: Rows, best: Candidate) -> None:
        """`rule` is as it was before, and covers the `rows` of `data`."""
        self._rounds += 1
        if self._rounds > self.recorder.few:
            return
        offers = best_by_input(data, ordered, rows, self.steps.label)
        offers.sort(key=lambda offer: (offer.column != best.column, -offer.gain))
        lines = [
            {
                "condition": self.steps.complex((offer.selector,)),
                "p": Amount(offer.positives),
                "n": Amount(offer.total - offer.positives),
                "gain": offer.gain / math.log(2),  # the search works in nats
                "remark": "best" if offer.column == best.column else None,
            }
            for offer in offers[: self.recorder.few]
        ]
        p, n = map(Amount, weigh(data, rows, self.steps.label))
        start = f"Add to {self.steps.complex(rule)}" if rule else "Start from no condition"
        self._growth += [
            f"{start} (p = {p}, n = {n}):",
            Table("candidates", lines),
            more(len(offers) - len(lines), "input"),
        ]

    def grown(self, rule: Complex, reason: str) -> None:
        self._grown, self._stop = rule, reason

    def valued(self, length: int, positives: float, negatives: float, value: float) -> None:
        last = self.steps.complex(self._grown[length - 1 : length]) if length else "(none)"
        self._pruning.append(
            {
                "conditions": f"... AND {last}" if length > 1 else last,
                "p": Amount(positives),
                "n": Amount(negatives),
                "value": fraction(value, positives + 1, positives + negatives + 2),
            }
        )

    def came_to_nothing(self) -> None:
        self._finish((), "The rule has no condition, so no more rules are added.", kept=False)

    def judged(self, rule: Complex, decided: Rows, bits: float, fault: str | None, left: Rows) -> None:
        steps = self.steps
        verdict = (
            f"Refuse it, since {fault}. No more are added."
            if fault
            else f"Keep it. Left: {steps.rows(left)}."
        )
        self._finish(
            rule,
            f"The pruned rule: {steps.rule(rule, steps.label)}",
            f"In the two sets together it covers {steps.rows(decided)}.",
            f"With it, the rules and their errors take {written(bits)} bits.",
            verdict,
            kept=not fault,
            bits=bits,
            left=steps.counts(left),
        )

    def _finish(self, rule: Complex, *ending: str, **facts: object) -> None:
        parts = [*self._sets, *self._growth]
        if self._rounds > self.recorder.few:
            parts.append(f"It grows on in this way, to {self.steps.complex(self._grown)}.")
        parts.append(f"Growth ends: {self._stop}.")
        if self._grown:
            lines = [
                {**line, "remark": "best" if length == len(rule) else None}
                for length, line in enumerate(self._pruning)
            ]
            parts += ["On the pruning set:", Table("pruning", lines)]
            if len(lines) <= len(self._grown):
                parts.append("With n = 0, further conditions could only lower the value.")
        text = self.steps.rule(rule, self.steps.label) if rule else None
        self.recorder.add("rule", self.title, *parts, *ending, rule=text, **facts)


def _variant(original: Complex, rule: Complex) -> str:
    """A revision is the original grown and cut back, so one of the two starts with the other."""
    if rule == original:
        return "original"
    return "revision" if rule[: len(original)] == original[: len(rule)] else "replacement"
