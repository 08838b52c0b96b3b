"""What the working is made of: sections of steps, and in a step, sentences and tables of figures."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

_LARGEST_EXACT = 1e15


class Amount(float):
    """A number of rows. Weights and blanks can make it a fraction."""

    def __str__(self) -> str:
        if 0 < self < 0.005 or self >= _LARGEST_EXACT:
            return f"{self:.2g}"
        return f"{self:z,.2f}".rstrip("0").rstrip(".")


class Quantity(float):
    """A figure in the user's units, which may be of any size."""


class Worked(float):
    """A figure with the sum that gives it, such as 2/9."""

    working: str

    def __new__(cls, value: float, working: str = "") -> Self:
        figure = super().__new__(cls, value)
        figure.working = working
        return figure


class ClassCounts(dict[str, Amount]):
    """The rows of each class."""

    @classmethod
    def of(cls, classes: Sequence[str], totals: Any) -> Self:
        return cls(zip(classes, map(Amount, totals), strict=True))


# A line's keys are the headings. Its values are text, figures, None, a mapping with a figure for each class,
# or a list of lines that stand under it. A plain float is a measure, which is shown to three decimals.
Line = Mapping[str, Any]


class Table(NamedTuple):
    name: str
    lines: Sequence[Line]


Part = str | Table


class Step(NamedTuple):
    kind: str
    title: str
    parts: Sequence[Part]
    facts: Mapping[str, Any]  # the figures that its sentences give

    def to_json(self) -> dict[str, Any]:
        parts = [
            {"text": part} if isinstance(part, str) else {"table": part.name, "lines": plain(part.lines)}
            for part in self.parts
        ]
        return {"kind": self.kind, "title": self.title, **plain(self.facts), "parts": parts}


@dataclass
class Section:
    title: str
    introduction: Sequence[str]
    steps: list[Step] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)  # by kind of step

    def to_json(self) -> dict[str, Any]:
        return {
            "title": self.title,
            "introduction": list(self.introduction),
            "steps": [step.to_json() for step in self.steps],
            "left_out": dict(self.left_out),
        }


def plain(value: Any) -> Any:
    """The value in JSON's types. A figure that has overflowed is None."""
    if isinstance(value, Mapping):
        return {key: plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    return value
