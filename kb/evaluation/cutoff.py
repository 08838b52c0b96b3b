"""The probability at which deciding the positive class costs least, as rules that leave the model alone."""

import itertools
from collections.abc import Collection
from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple

import numpy as np

from kb.arrays import Floats
from kb.display import Readable, figure, percent
from kb.engine.policies.base import TIE_MARGIN
from kb.evaluation.events import Events
from kb.evaluation.gains import Levels
from kb.evaluation.wording import class_words, count
from kb.language.printer import print_domain, print_name, print_quoted, print_word
from kb.learners.thresholds import short_threshold
from kb.model import Decision, RuleFile

_EQUAL_COSTS = 1e-12  # of the dearest cut-off's cost; sums of weights differ by rounding


@dataclass(frozen=True, repr=False)
class CutOff(Readable):
    """The cut-off that costs least on the measured rows.

    Attributes:
        positive: The class that is decided from this probability up.
        probability: The cut-off.
        selected: The share of the decided rows that reach it.
        cost: That of all the rows with it.
        mean_cost: That of one row.
        break_even: The cut-off that costs least if the probabilities are true. It owes nothing to the rows.
        break_even_cost: The cost of all the rows with that.
        rules: A decision that applies the cut-off, to paste at the end of the file.
    """

    positive: str
    probability: float
    selected: float
    cost: float
    mean_cost: float
    break_even: float
    break_even_cost: float
    rules: str

    def __str__(self) -> str:
        lines = [
            f"The cheapest cut-off decides {class_words(self.positive)} for {percent(self.selected)} "
            f"of the decided rows, and costs {count(self.cost)} ({figure(self.mean_cost)} a row)."
        ]
        if self.break_even_cost > self.cost:
            lines.append(
                f"It is fitted to these rows. If the probabilities are true, {percent(self.break_even)} is "
                f"best; here that costs {count(self.break_even_cost)}."
            )
        return "\n".join([*lines, "To apply it, add this to a rule file:", "", self.rules.rstrip()])


class Home(NamedTuple):
    """The file that the rules are to be pasted into."""

    names: Collection[str]  # that it uses already
    lists_outputs: bool  # it has an OUTPUT line, so a decision that is not listed would not be returned
    model_path: str | None  # of the scoring model that gives the probabilities, if one does

    @classmethod
    def of(cls, file: RuleFile) -> "Home":
        return cls({*file.inputs, *file.derived}, file.lists_outputs, model_path=None)


def best_cutoff(
    events: Events, probabilities: Floats, costs: Floats, decision: Decision, home: Home
) -> CutOff | None:
    """For two classes; `costs` is [actual, predicted]. None if no mistake costs anything."""
    number = decision.rank[events.name]
    miss, false_alarm = float(costs[number, 1 - number]), float(costs[1 - number, number])
    if not miss + false_alarm:
        return None
    levels = Levels.of(events, probabilities)
    undecided = float(
        (events.weights * np.where(events.positive, miss, false_alarm))[np.isnan(probabilities)].sum()
    )
    # Entry i is for the cut-off that takes the i highest probabilities: above `lower[i]`, up to `upper[i]`.
    totals = undecided + miss * (levels.positives[-1] - levels.positives) + false_alarm * levels.negatives
    upper, lower = np.append(1.0, levels.probabilities), np.append(levels.probabilities, 0.0)

    def taking(cutoff: float) -> int:
        return int((levels.probabilities >= cutoff).sum())

    break_even = false_alarm / (false_alarm + miss)
    possible = upper - lower > TIE_MARGIN  # a cut-off must not part probabilities that only rounding does
    possible[[0, -1]] = True
    cheapest = np.flatnonzero(possible & (totals <= totals[possible].min() + _EQUAL_COSTS * totals.max()))
    best = int(cheapest[np.abs(cheapest - taking(break_even)).argmin()])
    cutoff = round(break_even, 3)
    if not lower[best] + TIE_MARGIN < cutoff < upper[best] - TIE_MARGIN:
        cutoff = short_threshold(float(lower[best]), float(upper[best]))
    return CutOff(
        events.name,
        probability=cutoff,
        selected=float(levels.rows[best] / levels.rows[-1]),
        cost=float(totals[best]),
        mean_cost=float(totals[best] / events.weights.sum()),
        break_even=break_even,
        break_even_cost=float(totals[taking(break_even)]),
        rules=cutoff_rules(decision, number, cutoff, best > 0 or cutoff > lower[0], home),
    )


def as_percentage(cutoff: float) -> str:
    return f"{Decimal(repr(cutoff)).scaleb(2).normalize():f}%"


def cutoff_rules(decision: Decision, positive: int, cutoff: float, inclusive: bool, home: Home) -> str:
    """There is no DEFAULT, so that a row without a probability stays undecided."""
    names = itertools.chain(["action"], (f"action_{number}" for number in itertools.count(2)))
    name = next(name for name in names if name not in home.names)
    score = print_name(f"{decision.name}.{decision.classes[positive]}")
    threshold = as_percentage(cutoff)
    signs = (">=", "<") if inclusive else (">", "<=")
    tests = [f"{score} {sign} {threshold}" for sign in signs]
    width = max(map(len, tests))
    lines = [f"DECIDE {name}: {print_domain(decision.domain, decision.quoted)}"]
    for test, number in zip(tests, (positive, 1 - positive), strict=True):
        lines.append(f"  IF {test:{width}} THEN {name} = {print_word(decision.classes[number])}")
    if not decision.headed:
        lines.insert(0, f"# First put this line above the other rules: DECIDE {print_name(decision.name)}")
    if home.lists_outputs:
        lines += ["", f"OUTPUT {name}"]
    if home.model_path is not None:
        lines[:0] = [f"MODEL {print_name(decision.name)} FROM {print_quoted(home.model_path)}", ""]
    return "\n".join(lines) + "\n"
