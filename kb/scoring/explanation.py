"""Why a scoring model gives one record its result."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from kb.display import Readable, decimal, figure, grid
from kb.engine.outcome import Outcome
from kb.model import Decision, Input
from kb.model.spelling import printable


@dataclass(frozen=True)
class Reasons:
    """A model's own account: the same facts as text, and as plain values for JSON."""

    text: str
    facts: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, repr=False)
class Explanation(Readable):
    """How a scoring model came to its result for one record. It prints as `kb explain` does."""

    model: str
    decision: Decision
    record: Mapping[str, Any]
    outcome: Outcome
    reasons: Reasons
    costs: Sequence[Sequence[float]] | None

    @property
    def value(self) -> object:
        """The class or the number."""
        return self.outcome.value

    @property
    def confidence(self) -> float | None:
        """The probability of that class. It is None for a number."""
        return self.outcome.confidence

    @property
    def probabilities(self) -> dict[str, float]:
        """The probability of each class, by name."""
        return dict(zip(self.decision.classes, self.outcome.shares or (), strict=True))

    @property
    def expected_costs(self) -> dict[str, float]:
        """What deciding each class costs on average; empty for a model without costs."""
        shares, costs = self.outcome.shares or (), self.costs or ()
        return {
            name: sum(share * row[number] for share, row in zip(shares, costs, strict=True))
            for number, name in enumerate(self.decision.classes if costs else ())
        }

    def to_json(self) -> dict[str, Any]:
        """What `kb explain --json` prints."""
        return {
            "decision": self.decision.name,
            "value": self.value,
            "confidence": self.confidence,
            "model": self.model,
            "record": dict(self.record),
            "probabilities": self.probabilities,
            **({"expected_costs": self.expected_costs} if self.costs else {}),
            "notes": list(self.outcome.notes),
            **self.reasons.facts,
        }

    def __str__(self) -> str:
        fact = self.outcome.fact
        result = (
            figure(fact) if isinstance(fact, float) else f"{fact}, probability {decimal(self.confidence)}"
        )
        parts = [printable(f"{self.decision.name} = {result}  ({self.model})"), self.reasons.text]
        if self.costs:
            rows = [
                [name, decimal(self.probabilities[name]), figure(n)]
                for name, n in self.expected_costs.items()
            ]
            table = grid([["class", "probability", "expected cost"], *rows])
            parts.append(f"The class with the least expected cost is chosen:\n{table}")
        if self.outcome.notes:
            parts.append(printable(f"Note: {'; '.join(self.outcome.notes)}"))
        return "\n\n".join(parts)


def plain(variable: Input, value: float) -> int | float | str | None:
    """One entry of `values`, as a user would put it in a record."""
    if math.isnan(value):
        return None
    return (
        variable.domain.plain(float(value)) if variable.domain.numeric else variable.domain.values[int(value)]
    )


def spelled(variable: Input, value: float) -> str:
    return "?" if math.isnan(value) else str(plain(variable, value))
