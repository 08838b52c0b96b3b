"""What the estimators share. Each of them inherits its parameters from the options of its method."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self, TypeVar, dataclass_transform

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from kb.arrays import Floats
from kb.calls import public, public_methods
from kb.engine.table import Decided, decide_table
from kb.engine.written import with_spelling
from kb.estimators.importance import in_rules, in_scores
from kb.estimators.typed_sklearn import BaseEstimator, ClassifierMixin, RegressorMixin
from kb.loading import input_domains
from kb.methods import method_named
from kb.model import DataError
from kb.model.spelling import spell_label
from kb.options import Options, describe_options
from kb.progress import log
from kb.rulebase import RuleBase
from kb.scoring.base import Scored, ScoringModel
from kb.tables.frames import as_pandas, column_as_pandas, is_polars_or_arrow
from kb.training import learn

T = TypeVar("T")
_SURVEY_SIZED = 10  # a mean weight that is more likely a share of a population than a number of repeats


@dataclass_transform(kw_only_default=True, eq_default=False)
def parameters(cls: type[T]) -> type[T]:
    """Writes the `__init__` that scikit-learn wants: a keyword for each field, stored as given."""
    cls = dataclass(frozen=True, kw_only=True, eq=False, repr=False)(cls)
    cls.__init__ = public(cls.__init__)  # type: ignore[method-assign]
    # A dataclass may extend the frozen options only if it is frozen too, but `set_params` and `fit` assign.
    cls.__setattr__ = object.__setattr__  # type: ignore[method-assign]
    cls.__delattr__ = object.__delattr__  # type: ignore[method-assign]
    if issubclass(cls, Options):
        describe_options(cls, [method_named(cls.method).options])
    return cls


@parameters
class Estimator(BaseEstimator):
    method: ClassVar[str]
    types: Mapping[str, str] | None = None
    protected: Sequence[str] | None = None
    fixed: Sequence[str] | None = None

    def __post_init__(self) -> None:
        """scikit-learn wants parameters checked by `fit`, not here."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    @property
    def feature_importances_(self) -> Floats:
        """How much each column of X matters. The shares sum to 1, unless the model uses no column."""
        check_is_fitted(self)
        by_name = self._score_importances
        if by_name is None:
            by_name = in_rules(self.rule_base_.file.goal)
        importances = np.array([by_name.get(spell_label(name), 0.0) for name in self._names()])
        return np.asarray(importances / (importances.sum() or 1))

    @property
    def _learned(self) -> RuleBase | ScoringModel:
        return self.rule_base_ if hasattr(self, "rule_base_") else self.model_

    def _names(self) -> list[str]:
        return list(getattr(self, "feature_names_in_", [f"x{n}" for n in range(self.n_features_in_)]))

    def _table(self, X: Any, *, reset: bool) -> pd.DataFrame:
        """X under the names that the rules use. `reset` is for fitting, which notes X's columns."""
        if isinstance(X, str | os.PathLike):
            X = as_pandas(X, types=self.types) if reset else as_pandas(X, input_domains(self._learned))
        elif is_polars_or_arrow(X):
            X = column_as_pandas(X)
        elif hasattr(X, "to_pandas") and not isinstance(X, pd.DataFrame):
            X = X.to_pandas()
        if not isinstance(X, pd.DataFrame):
            # A list that mixes words and numbers must not become all words.
            given = np.array(X, dtype=object) if isinstance(X, list | tuple) else X
            X = check_array(given, dtype=None, ensure_all_finite=False, estimator=self)
            if X.dtype == object and any(isinstance(cell, dict | list | set) for cell in X.flat):
                raise TypeError("each cell of the X argument must be a string, a date or a number")
        validate_data(self, X, reset=reset, skip_check_array=True)
        return pd.DataFrame(X, copy=False).set_axis(self._names(), axis=1)

    def _target(self, y: Any) -> NDArray[Any]:
        if y is None:
            raise DataError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        if isinstance(y, pd.Series) and y.hasnans:
            raise DataError("y has blanks; leave those rows out")
        return np.asarray(
            column_or_1d(check_array(y, dtype=None, ensure_2d=False, input_name="y"), warn=True)
        )

    def _fit(self, table: pd.DataFrame, y: Any, name: object, weights: Any, *, numeric: bool) -> Self:
        """`name` is that of the labels as the user gave them, if they had one."""
        check_consistent_length(table, y)
        target = name if isinstance(name, str) and name else "y"
        while target in table.columns:
            target += "_"
        types = {**(self.types or {}), target: "number" if numeric else "category"}
        options = self.get_params() | {"types": types, "numeric_target": numeric}
        learned = learn(table.assign(**{target: y}), target, self.method, counts=weights, **options)
        counts = np.ones(len(table)) if weights is None else np.asarray(weights)
        if counts.min() > 1 and counts.mean() > _SURVEY_SIZED:
            log.warning("a sample_weight counts as that many rows; divide survey weights by their mean")
        model: object
        if isinstance(learned, RuleBase):
            self.rule_base_: RuleBase = learned
            model = next(iter(learned.models.values()), None)
        else:
            self.model_: ScoringModel = learned
            model = learned
        # A scoring model is measured now, so that the estimator need not keep training rows.
        self._score_importances: dict[str, float] | None = None
        if isinstance(model, ScoringModel):
            self._score_importances = in_scores(model, table if weights is None else table[counts > 0])
        return self

    def _decided(self, X: Any) -> Decided | Scored:
        check_is_fitted(self)
        table = self._table(X, reset=False)
        if isinstance(learned := self._learned, RuleBase):
            return decide_table(learned.lenient_engine, table)
        return learned.scored(table)


@public_methods
@parameters
class Classifier(ClassifierMixin, Estimator):
    """What every classifier that learns has, besides the options of its method.

    X may be a pandas, Polars or Arrow table, an array, or the path of a table file.

    Args:
        types: `{column: type}`, where the guess is wrong.
        protected: Columns that the learner never sees.
        fixed: Columns that no explanation suggests changing.
        costs: What each mistake costs, as `{actual: {predicted: cost}}`.
        balanced: Gives every class the same total weight.

    Attributes:
        rule_base_: After `fit`, the `RuleBase`, if the method learns rules.
        model_: After `fit`, the `ScoringModel`, if the method learns one.
        classes_: After `fit`, the sorted labels of y.
    """

    costs: Mapping[Any, Mapping[Any, float]] | None = None
    balanced: bool = False

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = not method_named(self.method).two_classes
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learns from the rows of X. A `sample_weight` is how many times a row occurred."""
        if isinstance(y, pd.Series) and y.dtype == object:
            y = with_spelling(y)  # `read_table` keeps the labels 250.1 and 250.10 apart in such cells
        table, labels = self._table(X, reset=True), self._target(y)
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        if any(not spell_label(label).strip() for label in self.classes_):
            raise DataError("y has blanks; leave those rows out")
        if len(self.classes_) > 2 and method_named(self.method).two_classes:  # in scikit-learn's words
            raise DataError(f"Only binary classification is supported. y has {len(self.classes_)} classes")
        column = pd.Categorical.from_codes(codes, pd.Index(self.classes_.tolist()))
        return self._fit(table, column, getattr(y, "name", None), sample_weight, numeric=False)

    def predict(self, X: Any) -> NDArray[Any]:
        """Returns one of the labels of y for each row."""
        decided = self._decided(X)
        numbers = decided.classes()
        if (numbers < 0).any():
            raise DataError(f"row {numbers.argmin() + 1:,}: the rules give no decision")
        return np.asarray(self.classes_[self._class_positions(decided)[numbers]])

    def predict_proba(self, X: Any) -> Floats:
        """Returns the probabilities, with a column for each of `classes_`."""
        decided = self._decided(X)
        shares = decided.shares()
        probabilities = np.zeros((len(shares), len(self.classes_)))
        probabilities[:, self._class_positions(decided)] = shares
        return probabilities

    def _class_positions(self, decided: Decided | Scored) -> NDArray[np.intp]:
        """Where each of the model's classes stands in `classes_`."""
        positions = {spell_label(label): position for position, label in enumerate(self.classes_.tolist())}
        return np.array([positions[name] for name in decided.decision.classes])


@public_methods
class Regressor(RegressorMixin, Estimator):
    """What every regressor that learns has. It is like a `Classifier`, without costs or classes."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learns from the rows of X. A `sample_weight` is how many times a row occurred."""
        table, numbers = self._table(X, reset=True), self._target(y).astype(np.float64)
        return self._fit(table, numbers, getattr(y, "name", None), sample_weight, numeric=True)

    def predict(self, X: Any) -> Floats:
        """Returns a number for each row."""
        return np.asarray(self._decided(X).labels(), dtype=np.float64)
