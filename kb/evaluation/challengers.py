"""A scikit-learn estimator, tried on the same splits as the methods."""

from __future__ import annotations

import time
import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils.validation import has_fit_parameter

from kb.arrays import Floats
from kb.engine.columns import Integers
from kb.engine.facts import bind
from kb.engine.table import decide_table
from kb.evaluation.resampling import Rows, Split
from kb.evaluation.study import Losses, Study, narrowed
from kb.model import OptionError, Policy, Size
from kb.rulebase import RuleBase
from kb.tables.names import quoted

_PROBE_ROWS = 500
_MOST_CATEGORIES = 100  # of one column; the rarer ones share a 0/1 column


@dataclass(frozen=True)
class Challenger:
    name: str
    estimator: Any
    encoded: bool = False  # it gets numbers without blanks, because it cannot take the table as it is

    @classmethod
    def of(cls, estimator: Any, name: str | None = None) -> Challenger:
        if isinstance(estimator, type):
            raise OptionError(f"give an estimator and not its class: {estimator.__name__}()")
        if not hasattr(estimator, "__sklearn_tags__") or not (
            is_classifier(estimator) or is_regressor(estimator)
        ):
            raise OptionError(f"{type(estimator).__name__} is no scikit-learn classifier or regressor")
        last = estimator[-1] if isinstance(estimator, Pipeline) else estimator
        return cls(name or type(last).__name__, estimator)

    def __str__(self) -> str:
        return self.name

    @property
    def numeric(self) -> bool:
        return bool(is_regressor(self.estimator))

    @property
    def has_probabilities(self) -> bool:
        return hasattr(self.estimator, "predict_proba")

    @property
    def is_ready_made(self) -> bool:
        """Whether it is a rule file, which learns nothing."""
        return isinstance(getattr(type(self.estimator), "rule_base_", None), property)

    def suited_to(self, study: Study) -> Challenger:
        """Tries the table as it is, and then encoded: some rows of each class, and a blank of each input."""
        if self.is_ready_made:
            needed, columns = (
                list(self.estimator.feature_names_in_),
                [each.name for each in study.data.inputs],
            )
            found = bind(needed, columns, required=False)
            if absent := [name for name in needed if name not in found]:
                raise OptionError(f"{self} reads {quoted(absent)}, which the table lacks or leaves out")
            return self
        strata = np.unique(study.strata)
        by_class = (np.flatnonzero(study.strata == each)[: _PROBE_ROWS // len(strata) + 1] for each in strata)
        rows = np.unique(np.concatenate([*by_class, study.data.codes.argmin(axis=1)]))
        for way in (self, replace(self, encoded=True)):
            with warnings.catch_warnings(action="ignore"), suppress(OptionError):
                way.trial(study, Split(rows, rows), None, seed=0)
                return way
        # The real splits will show what is wrong. A pipeline may well do its own encoding.
        return replace(self, encoded=not isinstance(self.estimator, Pipeline))

    def trial(
        self, study: Study, split: Split, columns: Sequence[str] | None, seed: int
    ) -> tuple[float, Size | None, Losses]:
        """The seconds to fit it, its size if it is made of rules, and its losses on the test rows."""
        model = clone(self.estimator)
        unseeded = [
            key for key, value in model.get_params().items() if key.endswith("random_state") and value is None
        ]
        model.set_params(**dict.fromkeys(unseeded, seed))
        labels = np.array(study.data.decision((), Policy.ORDER).labels)
        y = study.data.numbers[split.train] if study.numeric else labels[study.data.y[split.train]]
        weighting = self._weighting(study, split.train)
        try:
            train, test = self._tables(study, split, columns)
            start = time.perf_counter()
            model.fit(train, y, **weighting)
            seconds = time.perf_counter() - start
            losses = self._losses(study, model, test, split.test, pd.Index(labels))
        except (ValueError, TypeError, KeyError) as error:
            raise OptionError(str(error).strip()) from error
        rules = getattr(model, "rule_base_", None)
        return seconds, rules.size if isinstance(rules, RuleBase) else None, losses

    def _weighting(self, study: Study, rows: Rows) -> dict[str, Floats]:
        """The keyword for `fit`. Costs weigh the rows only of what has no probabilities to decide by."""
        weights = study.data.row_weights[rows]
        if study.data.costs is not None and not self.has_probabilities:
            weights = study.encoded(rows).weights
        elif study.balanced:
            weights = study.balanced_weights(rows) * weights.sum() / len(np.unique(study.data.y[rows]))
        if (weights == 1).all() or self.is_ready_made:
            return {}
        last, prefix = self.estimator, ""
        while isinstance(last, Pipeline):
            last, prefix = last[-1], f"{prefix}{last.steps[-1][0]}__"
        if not has_fit_parameter(last, "sample_weight"):
            raise OptionError("its fit takes no sample_weight, which weights, balancing and costs need")
        return {f"{prefix}sample_weight": weights}

    def _tables(self, study: Study, split: Split, columns: Sequence[str] | None) -> tuple[Any, Any]:
        """To fit on and to test on. An encoding is learned from the first alone."""
        data = study.data if columns is None or self.is_ready_made else narrowed(study.data, columns)
        if not self.encoded:
            table = study.table[[each.name for each in data.inputs]]
            return table.iloc[split.train], table.iloc[split.test]
        values = np.column_stack(
            [
                np.append(levels, np.nan)[codes] if len(levels) else codes
                for levels, codes in zip(data.levels, data.codes, strict=True)
            ]
        )
        imputer = SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True)
        one_hot = OneHotEncoder(handle_unknown="ignore", max_categories=_MOST_CATEGORIES, sparse_output=False)
        encoder = make_column_transformer(
            (make_pipeline(imputer, StandardScaler()), data.numeric), (one_hot, ~data.numeric)
        )
        return encoder.fit_transform(values[split.train]), encoder.transform(values[split.test])

    def _losses(self, study: Study, model: Any, table: Any, rows: Rows, labels: pd.Index[Any]) -> Losses:
        """A rule file may leave rows undecided, as a method's rules may. Its estimator would refuse those."""
        made = np.ones(len(rows), np.bool_)
        if self.is_ready_made:
            decided = decide_table(model.rule_base_.lenient_engine, table, model.decision, rules=False)
            made = np.array([each.made for each in decided.outcomes], np.bool_)[decided.numbers]
            table = table[made]
        if study.numeric:
            numbers = np.full(len(rows), np.nan)
            numbers[made] = np.ravel(model.predict(table))
            return study.number_losses(numbers, rows)
        predicted, scores = np.full(len(rows), -1), np.full((len(rows), len(labels)), np.nan)
        if made.any():
            predicted[made], scores[made] = self._classes(study, model, table, labels)
        losses = study.class_losses(predicted, scores, rows)
        return (
            losses
            if hasattr(model, "predict_proba")
            else losses._replace(log_loss=np.full(len(rows), np.nan))
        )

    def _classes(
        self, study: Study, model: Any, table: Any, labels: pd.Index[Any]
    ) -> tuple[Integers, Floats]:
        """Each row's class and scores. With costs it decides by least expected cost, as a model does."""
        predicted = labels.get_indexer(pd.Index(np.ravel(model.predict(table))))
        scores = np.zeros((len(predicted), len(labels)))
        known = labels.get_indexer(model.classes_)
        if hasattr(model, "predict_proba"):
            scores[:, known[known >= 0]] = model.predict_proba(table)[:, known >= 0]
            if study.data.costs is not None and not self.is_ready_made:
                predicted = (scores @ study.data.costs).argmin(axis=1)
        elif hasattr(model, "decision_function"):
            margins = np.asarray(model.decision_function(table))
            scores[:, known] = np.column_stack([-margins, margins]) if margins.ndim == 1 else margins
        else:
            scores[np.arange(len(predicted)), predicted] = 1
        return predicted, scores
