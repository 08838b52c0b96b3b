"""Finding an input that all but gives the target away, as one that was recorded after the outcome does."""

import numpy as np

from kb.arrays import Codes, Floats
from kb.learners.dataset import Dataset
from kb.progress import log
from kb.tables.names import quoted

_MOST_ROWS = 1000  # looked at
_FEWEST_ROWS = 10  # of a class; a smaller one is not judged
_MOST_BINS, _ROWS_PER_BIN = 100, 4
_MOST_ERRORS = 0.03  # on unseen rows, with every class weighing the same
_LEAST_CORRELATION = 0.995  # of ranks, with a numeric target


def warn_of_leaks(data: Dataset) -> None:
    if len(data.inputs) < 2:  # a lone input is meant to decide
        return
    columns = _ranking_alike(data) if data.domain.numeric else _telling_classes(data)
    if names := [data.inputs[column].name for column in columns]:
        one = len(names) == 1
        log.warning(
            "%s %s all but gives away %r; if %s known only afterwards, leave %s out with --ignore",
            quoted(names),
            "alone" if one else "each",
            data.target,
            *(("it is", "it") if one else ("they are", "them")),
        )


def _ranking_alike(data: Dataset) -> list[int]:
    if data.rows < 2 * _FEWEST_ROWS:
        return []
    step = data.rows // _MOST_ROWS + 1
    ranks = np.unique(data.numbers, return_inverse=True)[1][::step]
    with np.errstate(all="ignore"):  # a constant has no correlation
        return [
            column
            for column in np.flatnonzero(data.numeric).tolist()
            if abs(np.corrcoef(data.codes[column, ::step], ranks)[0, 1]) >= _LEAST_CORRELATION
        ]


def _telling_classes(data: Dataset) -> list[int]:
    """The inputs whose bins, labelled on half of a sample, tell the classes of the other half."""
    sizes = np.bincount(data.y)
    judged = sizes >= _FEWEST_ROWS
    if judged.sum() < 2:
        return []
    chances = judged * max(_MOST_ROWS / judged.sum(), _FEWEST_ROWS) / np.maximum(sizes, 1)
    random = np.random.default_rng(0)
    rows = random.permutation(np.flatnonzero(random.random(data.rows) < chances[data.y]))
    rows = rows[np.argsort(data.y[rows], kind="stable")]  # so that each half has half of each class
    y = data.y[rows]
    weights = 1 / np.bincount(y)[y]
    balanced_rows = int(judged.sum() * sizes[judged].min())  # a rare class can fill only a few bins
    most = min(_MOST_BINS, balanced_rows // _ROWS_PER_BIN)
    return [
        column
        for column, codes in enumerate(data.codes)
        if _errors(codes[rows], most if data.numeric[column] else len(rows), y, weights) <= _MOST_ERRORS
    ]


def _errors(codes: Codes, most: int, y: Codes, weights: Floats) -> float:
    """The share of the odd rows that the even ones misjudge.

    An input with over `most` values is cut into bins that the even rows fill alike. Blanks stay apart.
    """
    values, bins = np.unique(codes, return_inverse=True)
    if len(values) > most:
        totals = np.bincount(bins[::2], weights[::2], len(values))
        # A value that only odd rows have joins the nearest that an even row has.
        seen = np.flatnonzero(totals * (values >= 0))
        if len(seen):
            parts = ((totals.cumsum() - totals / 2) * most // totals.sum())[seen]
            nearest = ((seen[1:] + seen[:-1]) / 2).searchsorted(np.arange(len(values)))
            bins = np.where(values < 0, 0, 1 + parts[nearest]).astype(np.intp)[bins]
    classes, count = int(y.max()) + 1, int(bins.max()) + 1
    votes = np.bincount(bins[::2] * classes + y[::2], weights[::2], count * classes).reshape(count, classes)
    guesses = np.where(votes.any(axis=1), votes.argmax(axis=1), -1)
    return float(np.average(guesses[bins[1::2]] != y[1::2], weights=weights[1::2]))
