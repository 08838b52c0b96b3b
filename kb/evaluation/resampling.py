"""Ways to divide rows into a part to learn from and a part to test on.

The leave-one-out and .632 bootstraps are from Efron, "Estimating the error rate of a prediction rule:
improvement on cross-validation", Journal of the American Statistical Association 78 (1983).
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple, assert_never, get_args

import numpy as np
from numpy.typing import NDArray

from kb.arrays import Flags
from kb.engine.columns import Integers
from kb.model import DataError, OptionError
from kb.model.spelling import plural, unknown_choice

Rows = NDArray[np.intp]
Estimate = Literal["stratified", "kfold", "holdout", "loo", "bootstrap", "loo-bootstrap", "632"]
ESTIMATES: tuple[Estimate, ...] = get_args(Estimate)
_FOLDED = ("stratified", "kfold")
_BOOTSTRAPS = ("bootstrap", "loo-bootstrap", "632")
_USUAL_FOLDS, _USUAL_SAMPLES, _USUAL_PARTS = 10, 50, (50, 25, 25)
_MOST_REPEATS = 10_000
_FEWEST_ROWS = 3  # one for each part of a holdout


class Split(NamedTuple):
    train: Rows  # in a bootstrap sample, rows repeat
    test: Rows
    validation: Rows | None = None  # the part of `train` that is set aside while tuning


class Parts(NamedTuple):
    """The shares of a holdout."""

    train: float
    validation: float
    test: float

    @classmethod
    def checked(cls, sizes: tuple[float, ...]) -> "Parts":
        if len(sizes) == len(cls._fields):
            train, validation, test = sizes
            total = sum(sizes)
            if train > 0 and validation >= 0 and test > 0 and math.isfinite(total):
                return cls(train / total, validation / total, test / total)
        raise OptionError("parts must be the shares for training, validation and testing, such as 50,25,25")


@dataclass(frozen=True)
class Plan:
    """Iterating gives the splits, the same ones each time."""

    estimate: Estimate
    strata: Integers  # each row's class, or for a number its quantile
    folds: int
    repeats: int
    parts: Parts
    seed: int

    @classmethod
    def checked(
        cls,
        estimate: str,
        strata: Integers,
        folds: int | None = None,
        repeats: int | None = None,
        parts: tuple[float, ...] | None = None,
        seed: int = 0,
    ) -> "Plan":
        estimate = str(estimate).removeprefix("0").removeprefix(".")  # 0.632 and .632 are 632
        if estimate not in ESTIMATES:
            raise OptionError(unknown_choice("estimate", estimate, ESTIMATES))
        for name, value, is_used in (
            ("folds", folds, estimate in _FOLDED),
            ("repeats", repeats, estimate != "loo"),
            ("parts", parts, estimate == "holdout"),
        ):
            if value is not None and not is_used:
                raise OptionError(f"the estimate {estimate} has no use for {name}")
        rows = len(strata)
        if rows < _FEWEST_ROWS:
            raise DataError(f"testing on unseen rows needs at least {_FEWEST_ROWS} rows, not {rows}")
        if folds is None:
            folds = min(_USUAL_FOLDS, rows)
        if repeats is None:
            repeats = _USUAL_SAMPLES if estimate in _BOOTSTRAPS else 1
        return cls(
            estimate,
            strata,
            folds=checked_integer(folds, "folds", 2, rows),
            repeats=checked_integer(repeats, "repeats", 1, _MOST_REPEATS),
            parts=Parts.checked(tuple(parts or _USUAL_PARTS)),
            seed=checked_integer(seed, "seed", 0, 2**32 - 1),
        )

    def __len__(self) -> int:
        match self.estimate:
            case "stratified" | "kfold":
                return self.repeats * self.folds
            case "loo":
                return len(self.strata)
            case "holdout" | "bootstrap" | "loo-bootstrap" | "632":
                return self.repeats
            case _:
                assert_never(self.estimate)

    def __iter__(self) -> Iterator[Split]:
        random = np.random.default_rng(self.seed)
        rows, one_stratum = np.arange(len(self.strata)), np.zeros_like(self.strata)
        for _ in range(self.repeats):
            match self.estimate:
                case "stratified":
                    yield from stratified_folds(rows, self.strata, self.folds, random)
                case "kfold":
                    yield from stratified_folds(rows, one_stratum, self.folds, random)
                case "loo":
                    yield from stratified_folds(rows, one_stratum, len(rows), random)
                case "holdout":
                    yield self._holdout(random)
                case "bootstrap" | "loo-bootstrap" | "632":
                    sample = np.sort(random.choice(rows, len(rows)))
                    yield Split(sample, rows if self.estimate == "bootstrap" else np.setdiff1d(rows, sample))
                case _:
                    assert_never(self.estimate)

    def _holdout(self, random: np.random.Generator) -> Split:
        """Each part takes evenly spaced rows of a stratified order, and at least one."""
        order, rows = _shuffled_by_stratum(self.strata, random), len(self.strata)
        test_rows = min(max(round(self.parts.test * rows), 1), rows - 2)
        in_test = _evenly_spaced(test_rows, among=rows)
        train, validation = order[~in_test], None
        if self.parts.validation:
            validation_rows = min(max(round(self.parts.validation * rows), 1), len(train) - 1)
            validation = np.sort(train[_evenly_spaced(validation_rows, among=len(train))])
        return Split(np.sort(train), np.sort(order[in_test]), validation)

    def __str__(self) -> str:
        times = "" if self.repeats == 1 else f", {self.repeats} times"
        samples = plural(self.repeats, "sample")
        match self.estimate:
            case "stratified":
                return f"stratified {self.folds}-fold cross-validation{times}"
            case "kfold":
                return f"{self.folds}-fold cross-validation{times}"
            case "loo":
                return "leave-one-out"
            case "holdout":
                train, validation, test = self.parts
                return f"holdout ({train:.0%} training, {validation:.0%} validation, {test:.0%} test){times}"
            case "bootstrap":
                return f"the bootstrap ({samples})"
            case "loo-bootstrap":
                return f"the leave-one-out bootstrap ({samples})"
            case "632":
                return f"the .632 bootstrap ({samples})"
            case _:
                assert_never(self.estimate)


def checked_integer(value: object, name: str, low: int, high: int) -> int:
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or not low <= value <= high:
        raise OptionError(f"{name} must be a whole number from {low} to {high:,}, not {value!r}")
    return int(value)


def stratified_folds(
    rows: Rows, strata: Integers, count: int, random: np.random.Generator
) -> Iterator[Split]:
    """Folds of distinct `rows`, dealt like cards, so a class may have fewer rows than there are folds."""
    count = min(count, len(rows))
    fold = np.empty(len(rows), np.intp)
    fold[_shuffled_by_stratum(strata[rows], random)] = np.arange(len(rows)) % count
    return (Split(rows[fold != number], rows[fold == number]) for number in range(count))


def _shuffled_by_stratum(strata: Integers, random: np.random.Generator) -> Rows:
    """The rows of one stratum after another, each in random order."""
    order = random.permutation(len(strata))
    return order[np.argsort(strata[order], kind="stable")]


def _evenly_spaced(count: int, among: int) -> Flags:
    """Marks the middle of each of `count` equal stretches."""
    chosen = np.zeros(among, np.bool_)
    chosen[(2 * np.arange(count) + 1) * among // (2 * count)] = True
    return chosen
