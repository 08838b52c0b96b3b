"""Figures as they are written in the working."""

import math
from collections.abc import Mapping

from kb.display import figure
from kb.learners.steps.parts import Amount, ClassCounts, Quantity, Worked
from kb.model.spelling import listed, plural

MOST_CLASSES = 6  # of more, only the largest counts are written
MOST_TERMS = 4  # in a sum that is written out


def written(value: object) -> str:
    match value:
        case None:
            return ""
        case Amount():
            return str(value)
        case Quantity():
            return figure(value)
        case Worked() if value.working:
            return f"{value.working} = {written(float(value))}"
        case float():
            return f"{value:z,.3f}" if math.isfinite(value) else "-"
        case _:
            return str(value)


def rows(amount: float) -> str:
    text = str(Amount(amount))
    return f"{text} row" if text == "1" else f"{text} rows"


def rows_by_class(counts: ClassCounts) -> str:
    total = sum(counts.values())
    return f"{rows(total)} [{_counts(counts)}]" if total else "no rows"


def more(count: int, noun: str) -> str:
    """The sentence for what a limit has cut, or none."""
    return not_shown({noun: count}) if count > 0 else ""


def not_shown(counts: Mapping[str, int]) -> str:
    return f"Not shown: {listed([plural(count, f'more {noun}') for noun, count in counts.items()])}."


def fraction(value: float, above: float, below: float) -> Worked:
    """The value as above/below, if those can be written exactly. It is not reduced: both are counts."""
    exact = below > 0 and all(abs(part - round(part, 2)) < 1e-9 and part < 1e12 for part in (above, below))
    return Worked(value, f"{Amount(above)}/{Amount(below)}" if exact else "")


def _counts(counts: ClassCounts) -> str:
    present = [name for name, amount in counts.items() if amount > 0]
    shown = present
    if len(present) > MOST_CLASSES:
        shown = sorted(present, key=lambda name: -counts[name])[: MOST_CLASSES // 2]
    text = ", ".join(f"{name}: {counts[name]}" for name in shown)
    return text if shown is present else f"{text}, and {len(present) - len(shown)} more"
