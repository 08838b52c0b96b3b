"""A rule file, learned or edited by hand, as an estimator that is fitted already."""

import re
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kb.calls import public, public_methods
from kb.engine.facts import Reader
from kb.engine.table import Decided, decide_table
from kb.estimators.typed_sklearn import BaseEstimator, ClassifierMixin, RegressorMixin
from kb.files import StrPath
from kb.loading import as_rules
from kb.model import DataError, Decision, OptionError
from kb.progress import log
from kb.rulebase import RuleBase
from kb.tables.frames import as_pandas
from kb.tables.names import quoted


class RuleFileEstimator(BaseEstimator):
    @public
    def __init__(self, rules: RuleBase | StrPath, decision: str | None = None) -> None:
        self.rules = rules
        self.decision = decision

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    @property
    def rule_base_(self) -> RuleBase:
        """The `RuleBase`. A path is read once, when it is first needed."""
        opened: tuple[object, RuleBase] | None = vars(self).get("_opened")
        if opened is None or opened[0] != self.rules:
            opened = self._opened = self.rules, as_rules(self.rules)
        return opened[1]

    @property
    def feature_names_in_(self) -> NDArray[Any]:
        """The inputs that the decision needs. A table may have other columns too, in any order."""
        return np.array(self.rule_base_.engine.plan(self._goal.name).inputs, object)

    @property
    def n_features_in_(self) -> int:
        """How many inputs the decision needs."""
        return len(self.feature_names_in_)

    @property
    def _goal(self) -> Decision:
        base = self.rule_base_
        goal = base.file.decisions[base.engine.decision_name(self.decision)]
        if goal.traits.gives_list or not (goal.classes or goal.domain.quantity):
            raise OptionError(f"an estimator predicts a class or a number, and {goal.name!r} is neither")
        return goal

    def _decided(self, X: Any) -> Decided:
        base, names = self.rule_base_, self.feature_names_in_.tolist()
        if isinstance(X, np.ndarray | list):
            if not all(re.fullmatch(r"x\d+", name) for name in names):
                raise DataError(f"the rules read columns by name ({quoted(names)}), so X must be a table")
            X = pd.DataFrame(X).add_prefix("x")
        table = as_pandas(X, base.file.domains, needed=names)
        decided = decide_table(base.lenient_engine, table, self._goal.name, rules=False)
        undecided = np.array([not outcome.made for outcome in decided.outcomes], np.bool_)[decided.numbers]
        if undecided.any():
            raise DataError(f"row {undecided.argmax() + 1:,}: the rules give no decision; add a DEFAULT")
        return decided


@public_methods
class RuleFileClassifier(ClassifierMixin, RuleFileEstimator):
    """A rule file whose decision has classes. It predicts at once, and `fit` never changes the rules.

    Args:
        rules: A rule base, or the path of a rule file.
        decision: The decision to predict. By default, the last.
    """

    @property
    def classes_(self) -> NDArray[Any]:
        """The classes, sorted, whatever their order in the file."""
        return np.sort(self._labels)

    @property
    def _labels(self) -> NDArray[Any]:
        """In the order of the file."""
        goal = self._goal
        if not goal.classes:
            raise OptionError(f"{goal.name!r} is a number; use RuleFileRegressor")
        noted: dict[str, Any] = vars(self).get("_noted_labels", {})
        return np.array(
            [noted[name] for name in goal.classes] if set(noted) == set(goal.classes) else goal.labels
        )

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Only notes how `y` spells the classes, so that predictions are spelled alike."""
        self._noted_labels: dict[Any, Any] = {}
        goal, own, labels = self._goal, self._labels, np.unique(y).tolist()
        names = list(map(Reader(goal.name, goal.domain).read, labels))
        if labels == list(range(len(own))) and set(names) != set(goal.classes):
            # `cross_val_predict` and the ensembles replace the labels by their places in sorted order.
            names = [goal.classes[number] for number in np.argsort(own)]
            log.warning(f"y's labels from 0 are taken to be {quoted(list(map(str, names)))}, in that order")
        elif not set(names) & set(goal.classes):
            given = quoted(list(map(str, labels)))
            raise DataError(f"the labels of y ({given}) are not the classes {quoted(goal.classes)}")
        self._noted_labels = dict(zip(names, labels, strict=True))
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """Returns a class for each row. A row that the rules leave undecided is an error."""
        return np.asarray(self._labels[self._decided(X).classes()])

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Returns the probabilities, with a column for each of `classes_`."""
        order = np.argsort(self._labels)
        return self._decided(X).shares()[:, order]


@public_methods
class RuleFileRegressor(RegressorMixin, RuleFileEstimator):
    """A rule file whose decision is a number. It predicts at once, and `fit` never changes the rules.

    Args:
        rules: A rule base, or the path of a rule file.
        decision: The decision to predict. By default, the last.
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """There is nothing to learn."""
        return self

    def predict(self, X: Any) -> NDArray[np.float64]:
        """Returns a number for each row. A row that the rules leave undecided is an error."""
        if self._goal.classes:
            raise OptionError(f"{self._goal.name!r} has classes; use RuleFileClassifier")
        return np.asarray(self._decided(X).labels(), dtype=np.float64)
