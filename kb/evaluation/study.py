"""A labelled table on which methods are tried: learned from some of its rows, and tested on others."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, assert_never

import numpy as np
import pandas as pd

from kb.arrays import Flags, Floats
from kb.engine.columns import Integers
from kb.engine.counting import actual_numbers
from kb.evaluation.answers import Model, actual_labels, answers, renumbering
from kb.evaluation.measures import Measure
from kb.evaluation.resampling import Rows, Split, stratified_folds
from kb.evaluation.statistics import area_by_row, quantile_bins
from kb.learners.dataset import Dataset
from kb.learners.encode import encode
from kb.learners.sampling import written_out
from kb.learners.softmax import log_losses
from kb.methods import checked_options, method_named
from kb.model import OptionError, Policy
from kb.model.spelling import spell_label
from kb.tables.costs import with_undecided
from kb.tables.names import TYPES
from kb.tables.weighting import Weighting
from kb.training import learn_from

MethodChoice = str | tuple[str, Mapping[str, object]]  # a name, or a name with options

_MOST_INNER_ROWS = 20_000  # choices within a training part are made on this many rows at most
_NUMBER_STRATA = 10  # a numeric target is stratified by its deciles
_TYPE_NAMES = {kind: name for name, kind in TYPES.items()}


class Candidate(NamedTuple):
    """A method with its options."""

    method: str
    options: Mapping[str, object]

    @classmethod
    def of(cls, given: MethodChoice) -> Candidate:
        match given:
            case str(method):
                return cls(method, checked_options(method, {}))
            case (method, options) if isinstance(options, Mapping):
                return cls(method, checked_options(method, options))
        raise OptionError(f"a method is a name, or a pair such as ('knn', {{'k': 3}}), not {given!r}")

    def __str__(self) -> str:
        return ":".join([self.method, *(f"{name}={value}" for name, value in self.options.items())])

    def with_options(self, options: Mapping[str, object]) -> Candidate:
        return Candidate(self.method, {**self.options, **options})

    def learn(self, data: Dataset) -> Model:
        return learn_from(data, self.method, self.options)


class Fold(NamedTuple):
    """A split with its training rows encoded."""

    train: Dataset
    test: Rows


class Losses(NamedTuple):
    """How a model did, row by row."""

    error: Floats  # 1 for a wrong or missing class; for a number, the squared error
    cost: Floats  # by the cost matrix; for a number, the absolute error
    brier: Floats  # the squared error of the probabilities, or of the number
    undecided: Floats  # 1 where there is no decision
    log_loss: Floats  # NaN for a number, and for a model without probabilities
    misranked: Floats  # its mean is 1 - AUC; NaN for a number, and if the rows have only one class


@dataclass(frozen=True)
class Study:
    table: pd.DataFrame  # the rows that have a label and a weight, with a row for each repeat
    data: Dataset  # all of them encoded. It fixes the columns and their types, and nothing that is learned.
    strata: Integers
    types: Mapping[str, str]  # of each column, as `encode` takes them
    balanced: bool
    weighting: Weighting
    observations: int
    measure: Measure  # what methods are tuned and ranked by

    @classmethod
    def of(
        cls, table: pd.DataFrame, target: str, methods: Sequence[str], options: Mapping[str, Any]
    ) -> Study:
        """`options` are those that every method shares."""
        given = {name: value for name, value in options.items() if value is not None}
        data = encode(table, target, **{"numeric_target": needs_number(methods), **given})
        table = table.rename(columns=spell_label)
        weighting = Weighting.of(table, given.get("weights"), given.get("counts"))
        if data.rows < len(table):  # drop the rows that `encode` did
            table = table[_has_label(table, data) & (weighting.given > 0)]
        observations = int(data.repeats.sum())
        data, originals = written_out(data)
        domains = {each.name: each.domain for each in data.inputs} | {data.target: data.domain}
        return cls(
            table=table[list(domains)].iloc[originals],
            data=data,
            strata=quantile_bins(data.numbers, _NUMBER_STRATA) if data.domain.numeric else data.y,
            types={name: _TYPE_NAMES[domain.kind] for name, domain in domains.items()},
            balanced=bool(given.get("balanced")),
            weighting=replace(weighting, given=data.row_weights),
            observations=observations,
            measure=_plain_measure(data, bool(given.get("balanced"))),
        )

    @property
    def numeric(self) -> bool:
        return self.data.domain.numeric

    @cached_property
    def class_shares(self) -> Floats:
        totals = np.bincount(self.data.y, self.data.row_weights, len(self.data.classes))
        return np.asarray(totals / totals.sum())

    @property
    def all_rows(self) -> Rows:
        return np.arange(self.data.rows)

    def encoded(self, rows: Rows) -> Dataset:
        """Categories, levels and class weights come from these rows alone."""
        return encode(
            self.table.iloc[rows],
            self.data.target,
            **self.weighting.take(rows).option,
            costs=self._costs_among(rows),
            balanced=self.balanced,
            columns=[each.name for each in self.data.inputs],
            types=self.types,
            numeric_target=self.numeric,
        )

    def _costs_among(self, rows: Rows) -> dict[str, dict[str, float]] | None:
        """The costs between the classes that these rows have, unless they are all 0."""
        costs, names = self.data.costs, self.data.classes
        if costs is None:
            return None
        present = np.unique(self.data.y[rows]).tolist()
        if not costs[np.ix_(present, present)].any():
            return None
        return {
            names[actual]: {names[predicted]: float(costs[actual, predicted]) for predicted in present}
            for actual in present
        }

    def losses(self, model: Model, rows: Rows) -> Losses:
        given = answers(model, self.table.iloc[rows])
        if self.numeric:
            return self.number_losses(np.asarray(given.labels(), dtype=np.float64), rows)
        own_class = renumbering(given.decision.classes, self.data.classes)  # the model may know fewer
        shares = np.zeros((len(rows), len(self.data.classes)))
        shares[:, own_class[:-1]] = given.shares()
        return self.class_losses(own_class[given.classes()], shares, rows)

    def baseline_losses(self, split: Split) -> Losses:
        """For one answer to every row: the mean, or the commonest class, or with costs the cheapest."""
        data, train, test = self.data, split.train, split.test
        if self.numeric:
            mean = np.average(data.numbers[train], weights=data.row_weights[train])
            return self.number_losses(np.full(len(test), mean), test)
        totals = np.bincount(data.y[train], data.row_weights[train], len(data.classes))
        best = totals.argmax() if data.costs is None else (totals @ data.costs).argmin()
        shares = np.tile(totals / totals.sum(), (len(test), 1))
        return self.class_losses(np.full(len(test), best), shares, test)

    def number_losses(self, predicted: Floats, rows: Rows) -> Losses:
        """An undecided row is charged as if it were given the mean."""
        numbers, undecided = self.data.numbers, np.isnan(predicted)
        absolute = np.abs(np.where(undecided, numbers.mean(), predicted) - numbers[rows])
        squared = np.square(absolute)
        undefined = np.full(len(rows), np.nan)
        return Losses(
            error=squared,
            cost=absolute,
            brier=squared,
            undecided=undecided.astype(np.float64),
            log_loss=undefined,
            misranked=undefined,
        )

    def class_losses(self, predicted: Integers, shares: Floats, rows: Rows) -> Losses:
        """An undecided row is ranked and scored as if it were given the table's class shares."""
        actual, costs = self.data.y[rows], self.data.costs
        wrong = (predicted != actual).astype(np.float64)
        has_shares = ~np.isnan(shares).any(axis=1, keepdims=True)
        own = np.arange(len(rows)), actual
        differences = np.where(has_shares, shares, 0.0)
        differences[own] -= 1
        shares = np.where(has_shares, shares, self.class_shares)
        return Losses(
            error=wrong,
            cost=wrong if costs is None else with_undecided(costs)[actual, predicted],
            brier=np.square(differences).sum(axis=1),
            undecided=(predicted < 0).astype(np.float64),
            log_loss=log_losses(shares[own]),
            misranked=1 - area_by_row(actual, shares, self.data.row_weights[rows]),
        )

    def objective(self, losses: Losses) -> Floats:
        """The losses that `measure` is the mean of."""
        match self.measure:
            case "accuracy" | "balanced_accuracy" | "rmse":
                return losses.error
            case "cost":
                return losses.cost
            case "auc":
                return losses.misranked
            case "log_loss":
                return losses.log_loss
            case _:
                assert_never(self.measure)

    def judging_weights(self, rows: Rows) -> Floats:
        """What these rows count for when they judge a choice: with balancing, the classes count alike."""
        if self.measure == "balanced_accuracy" or (self.measure == "cost" and self.balanced):
            return self.balanced_weights(rows)
        return self.data.row_weights[rows]

    def balanced_weights(self, rows: Rows) -> Floats:
        """Each class's sum to 1."""
        weights, y = self.data.row_weights[rows], self.data.y[rows]
        return weights / np.bincount(y, weights)[y]

    def inner_splits(self, split: Split, folds: int, seed: int) -> list[Split]:
        """Splits within the training part, on which options and columns are chosen."""
        if split.validation is not None:
            return [Split(np.setdiff1d(split.train, split.validation), split.validation)]
        random, rows = np.random.default_rng(seed), np.unique(split.train)
        if len(rows) > _MOST_INNER_ROWS:
            rows = np.sort(random.choice(rows, _MOST_INNER_ROWS, replace=False))
        return (
            list(stratified_folds(rows, self.strata, folds, random)) if len(rows) > 1 else [Split(rows, rows)]
        )


def _plain_measure(data: Dataset, balanced: bool) -> Measure:
    if data.costs is not None:
        return "cost"
    if balanced:
        return "balanced_accuracy"
    return "rmse" if data.domain.numeric else "accuracy"


def needs_number(methods: Sequence[str]) -> bool | None:
    """Whether the methods predict a number or classes; None if they can do either."""
    for_numbers = [method for method in methods if method_named(method).numeric_target]
    for_classes = [method for method in methods if method_named(method).numeric_target is False]
    if for_numbers and for_classes:
        raise OptionError(
            f"{for_numbers[-1]} predicts a number and {for_classes[-1]} classes; choose one kind"
        )
    return bool(for_numbers) if for_numbers or for_classes else None


def _has_label(table: pd.DataFrame, data: Dataset) -> Flags:
    decision = data.decision((), Policy.ORDER)
    if data.domain.numeric:
        return ~np.isnan(actual_numbers(decision, table, data.target))
    labels, _ = actual_labels(decision, table, data.target)
    return labels >= 0


def narrowed(data: Dataset, names: Sequence[str]) -> Dataset:
    """With only these inputs, in the table's order."""
    wanted = set(names)
    kept = [column for column, each in enumerate(data.inputs) if each.name in wanted]
    inputs = tuple(data.inputs[column] for column in kept)
    levels = tuple(data.levels[column] for column in kept)
    return replace(data, inputs=inputs, levels=levels, codes=data.codes[kept])
