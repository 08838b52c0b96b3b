"""Ways to divide rows into a part to learn from and a part to test on."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from kb.engine.columns import Integers
from kb.model import DataError, OptionError
from kb.model.spelling import plural, unknown_choice

Rows = NDArray[np.intp]
Estimate = Literal["stratified", "kfold", "holdout", "loo", "bootstrap", "loo-bootstrap", "632"]
ESTIMATES: tuple[str, ...] = get_args(Estimate)
_FOLDED, _BOOTSTRAPS = ("stratified", "kfold"), ("bootstrap", "loo-bootstrap", "632")
_MOST_REPEATS = 10_000


class Split(NamedTuple):
    train: Rows  # in a bootstrap sample, rows repeat
    test: Rows
    validation: Rows | None = None  # the part of `train` that is set aside while tuning


@dataclass(frozen=True)
class Plan:
    """`strata` holds each row's class, or for a number its quantile."""

    estimate: str
    strata: Integers
    folds: int
    repeats: int
    parts: tuple[float, ...]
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
        estimate = str(estimate).removeprefix("0").removeprefix(".")
        if estimate not in ESTIMATES:
            raise OptionError(unknown_choice("estimate", estimate, ESTIMATES))
        uses = {"folds": estimate in _FOLDED, "repeats": estimate != "loo", "parts": estimate == "holdout"}
        for name, value in {"folds": folds, "repeats": repeats, "parts": parts}.items():
            if value is not None and not uses[name]:
                raise OptionError(f"the estimate {estimate} has no use for {name}")
        if len(strata) < 3:
            raise DataError(f"testing on unseen rows needs at least 3 rows, not {len(strata)}")
        folds = min(10, len(strata)) if folds is None else whole(folds, "folds", 2, len(strata))
        usual = 50 if estimate in _BOOTSTRAPS else 1
        repeats = usual if repeats is None else whole(repeats, "repeats", 1, _MOST_REPEATS)
        parts = tuple(parts or (50, 25, 25))
        if len(parts) != 3 or not (parts[0] > 0 <= parts[1] and parts[2] > 0 and sum(parts) < np.inf):
            raise OptionError(
                "parts must be the shares for training, validation and testing, such as 50,25,25"
            )
        shares = tuple(part / sum(parts) for part in parts)
        return cls(estimate, strata, folds, repeats, shares, whole(seed, "seed", 0, 2**32 - 1))

    def __len__(self) -> int:
        each = {"loo": len(self.strata), **dict.fromkeys(_FOLDED, self.folds)}
        return self.repeats * each.get(self.estimate, 1)

    def __iter__(self) -> Iterator[Split]:
        random, everything = np.random.default_rng(self.seed), np.arange(len(self.strata))
        for _ in range(self.repeats):
            if self.estimate == "holdout":
                yield self._holdout(random)
            elif self.estimate in _BOOTSTRAPS:
                train = np.sort(random.choice(everything, len(everything)))
                yield Split(
                    train, everything if self.estimate == "bootstrap" else np.setdiff1d(everything, train)
                )
            else:
                strata = self.strata if self.estimate == "stratified" else np.zeros_like(self.strata)
                count = len(everything) if self.estimate == "loo" else self.folds
                yield from folds_of(everything, strata, count, random)

    def _holdout(self, random: np.random.Generator) -> Split:
        order, rows = _dealt(self.strata, random), len(self.strata)
        test = _spaced(rows, min(max(round(self.parts[2] * rows), 1), rows - 2))
        train = order[~test]
        wanted = min(max(round(self.parts[1] * rows), 1), len(train) - 1)
        validation = np.sort(train[_spaced(len(train), wanted)]) if self.parts[1] else None
        return Split(np.sort(train), np.sort(order[test]), validation)

    def __str__(self) -> str:
        samples = f"({plural(self.repeats, 'sample')})"
        train, validation, test = (f"{part:.0%}" for part in self.parts)
        text = {
            "stratified": f"stratified {self.folds}-fold cross-validation",
            "kfold": f"{self.folds}-fold cross-validation",
            "holdout": f"holdout ({train} training, {validation} validation, {test} test)",
            "loo": "leave-one-out",
            "bootstrap": f"the bootstrap {samples}",
            "loo-bootstrap": f"the leave-one-out bootstrap {samples}",
            "632": f"the .632 bootstrap {samples}",
        }[self.estimate]
        return text if self.repeats == 1 or self.estimate in _BOOTSTRAPS else f"{text}, {self.repeats} times"


def whole(value: object, name: str, low: int, high: int) -> int:
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or not low <= value <= high:
        raise OptionError(f"{name} must be a whole number from {low} to {high:,}, not {value!r}")
    return int(value)


def folds_of(rows: Rows, strata: Integers, count: int, random: np.random.Generator) -> Iterator[Split]:
    """Stratified folds of distinct `rows`, dealt like cards: a class may have fewer rows than folds."""
    count = min(count, len(rows))
    fold = np.empty(len(rows), np.intp)
    fold[_dealt(strata[rows], random)] = np.arange(len(rows)) % count
    return (Split(rows[fold != number], rows[fold == number]) for number in range(count))


def _dealt(strata: Integers, random: np.random.Generator) -> Rows:
    """Positions, shuffled within each stratum."""
    order = random.permutation(len(strata))
    return order[np.argsort(strata[order], kind="stable")]


def _spaced(length: int, count: int) -> NDArray[np.bool_]:
    chosen = np.zeros(length, np.bool_)
    chosen[(2 * np.arange(count) + 1) * length // (2 * count)] = True
    return chosen
