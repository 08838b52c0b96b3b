"""The working of naive Bayes: its priors, and a table for each input."""

from __future__ import annotations

from typing import TYPE_CHECKING

from kb.learners.steps.parts import Amount, Line, Quantity, Table
from kb.learners.steps.recorder import Recorder
from kb.learners.steps.words import more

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
        lines: list[Line]
        if variable.domain.numeric:
            title, name = f"{variable.name}: a Gaussian for each class", "gaussian"
            lines = [
                {"figure": figure, "classes": dict(zip(model.classes, map(Quantity, row), strict=True))}
                for figure, row in zip(("mean", "deviation"), model.tables[column], strict=True)
            ]
        else:
            title, name = f"P({variable.name} | class)", "likelihoods"
            lines = [
                {
                    "value": value,
                    "classes": dict(zip(model.classes, model.fractions(column, code), strict=True)),
                }
                for code, value in enumerate(values[: recorder.most])
            ]
        left_out = more(len(values) - recorder.most, "value")
        recorder.add("input", title, Table(name, lines), left_out, input=variable.name)
    recorder.section(
        "Deciding",
        "For each class, multiply the prior by the factor of each of a record's values. The class's "
        "probability is its share of these products. `kb explain` shows this for a record.",
    )
