"""The working of naive Bayes: its priors, and a table for each input."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from kb.learners.steps.parts import Amount, Line, Quantity, Table
from kb.learners.steps.recorder import Recorder
from kb.learners.steps.words import MOST_CLASSES, more

if TYPE_CHECKING:
    from kb.scoring.bayes import NaiveBayes


def show_counting(recorder: Recorder, model: NaiveBayes) -> None:
    smoothing = Amount(model.parameters.smoothing)
    smoothed = f" Smoothing adds {smoothing} to the count of each value, and the total is the sum of those."
    recorder.section(
        "Counting",
        "A class's prior is its share of the rows. P(value | class) is the share of the class's rows that "
        "have the value. Blanks are not counted." + (smoothed if smoothing else ""),
    )
    priors = zip(model.classes, model.prior_fractions(), strict=True)
    recorder.add(
        "priors", "Priors", Table("priors", [{"class": name, "prior": prior} for name, prior in priors])
    )
    for column, variable in enumerate(model.inputs):
        if not recorder.has_room("input"):
            continue
        values = variable.domain.values
        if variable.domain.numeric:
            title, name = f"{variable.name}: a Gaussian for each class", "gaussian"
            means, deviations = (list(map(Quantity, row)) for row in model.tables[column])
            lines = _lines("figure", {"mean": means, "deviation": deviations}, model.classes)
        else:
            title, name = f"P({variable.name} | class)", "likelihoods"
            shown = {
                value: model.fractions(column, code) for code, value in enumerate(values[: recorder.most])
            }
            lines = _lines("value", shown, model.classes)
        left_out = more(len(values) - recorder.most, "value")
        recorder.add("input", title, Table(name, lines), left_out, input=variable.name)
    recorder.section(
        "Deciding",
        "For each class, multiply the prior by the factor of each of a record's values. The class's "
        "probability is its share of these products. `kb explain` shows this for a record.",
    )


def _lines(heading: str, figures: Mapping[str, Sequence[float]], classes: Sequence[str]) -> list[Line]:
    """A column for each class, or, if they are many, a line for each."""
    if len(classes) > max(MOST_CLASSES, len(figures)):
        return [
            {"class": name, "figures": {key: row[place] for key, row in figures.items()}}
            for place, name in enumerate(classes)
        ]
    return [{heading: key, "figures": dict(zip(classes, row, strict=True))} for key, row in figures.items()]
