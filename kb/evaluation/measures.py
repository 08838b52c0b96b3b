"""What methods can be ranked by."""

from typing import Literal

from kb.model import OptionError
from kb.model.spelling import unknown_choice

Measure = Literal["accuracy", "balanced_accuracy", "auc", "log_loss", "cost", "rmse"]
MEASURES: dict[Measure, str] = {  # each with its name in a sentence
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "auc": "AUC",
    "log_loss": "log loss",
    "cost": "cost",
    "rmse": "RMSE",
}


def measure_named(word: str) -> Measure:
    name = str(word).lower().replace("-", "_").replace(" ", "_")
    for measure in MEASURES:
        if measure == name:
            return measure
    raise OptionError(unknown_choice("measure", word, MEASURES))
