"""A model to imitate, as `mimic` needs to see it: one of this package's, or one like scikit-learn's."""

from collections.abc import Collection, Hashable
from typing import Any, Protocol

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from kb.evaluation.answers import Model
from kb.model import DataError, OptionError
from kb.model.spelling import plural, spell_label
from kb.rulebase import RuleBase
from kb.scoring.base import ScoringModel


class Predictor(Protocol):
    def predict(self, table: Any, /) -> ArrayLike: ...


class OwnTeacher:
    def __init__(self, model: Model) -> None:
        self.decision = model.file.goal if isinstance(model, RuleBase) else model.decision
        if self.decision.traits.gives_list or not (self.decision.classes or self.decision.domain.quantity):
            raise OptionError(f"only a class or a number can be imitated, and {model.target!r} is neither")
        self.model = model
        self.target = model.target
        self.title = f"a {model.title}" if isinstance(model, ScoringModel) else _class_title(model)
        self.categories = {each.name for each in model.inputs if not each.domain.numeric}

    def inputs(self, table: pd.DataFrame, not_inputs: Collection[str | None]) -> list[str]:
        return [each.name for each in self.model.inputs]

    def predictions(self, table: pd.DataFrame, columns: list[Hashable]) -> pd.Series:
        return pd.Series(self.model.predict(table))

    def predicts_numbers(self, predictions: pd.Series) -> bool:
        return self.decision.domain.numeric


class ForeignTeacher:
    """What it tells of itself is read from scikit-learn's fitted attributes, where it has them."""

    def __init__(self, model: Predictor) -> None:
        self.model = model
        self.target = "prediction"
        self.title = _class_title(model)
        self.categories: set[str] = set()

    def inputs(self, table: pd.DataFrame, not_inputs: Collection[str | None]) -> list[str]:
        """The columns that it reads, in its order. If it does not say, all but `not_inputs`."""
        model = self.model
        if not callable(getattr(model, "predict", None)):
            raise OptionError(f"mimic needs a fitted model with a predict method, not {type(model).__name__}")
        if hasattr(model, "feature_names_in_"):
            return list(map(str, model.feature_names_in_))
        names = [str(column) for column in table.columns if spell_label(column) not in not_inputs]
        expected = getattr(model, "n_features_in_", len(names))
        if expected != len(names):
            reads = plural(expected, "column")
            raise DataError(
                f"the model reads {reads}, and the table has {len(names)}; name its target, if any"
            )
        return names

    def predictions(self, table: pd.DataFrame, columns: list[Hashable]) -> pd.Series:
        fitted_on_array = hasattr(self.model, "n_features_in_") and not hasattr(
            self.model, "feature_names_in_"
        )
        inputs = table[columns]
        try:
            predicted = np.asarray(self.model.predict(inputs.to_numpy() if fitted_on_array else inputs))
        except ValueError as error:
            raise OptionError(f"the model cannot predict for this table: {error}") from error
        if predicted.shape not in ((len(table),), (len(table), 1)):
            raise OptionError("mimic needs a model that predicts one label for each row")
        return pd.Series(predicted.ravel())

    def predicts_numbers(self, predictions: pd.Series) -> bool:
        """It does if it is no classifier, and some prediction has a fraction."""
        if hasattr(self.model, "classes_") or predictions.dtype.kind != "f":
            return False
        return bool((predictions % 1 > 0).any())


def teacher_for(model: "Model | Predictor") -> OwnTeacher | ForeignTeacher:
    return OwnTeacher(model) if isinstance(model, ScoringModel | RuleBase) else ForeignTeacher(model)


def _class_title(model: object) -> str:
    return f"a model ({type(model).__name__})"
