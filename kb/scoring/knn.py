"""Nearest neighbours: the k closest training rows vote.

Cover and Hart (1967). Nearest neighbor pattern classification. IEEE Transactions on Information Theory 13(1).
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Annotated, Any, NamedTuple, assert_never

import numpy as np
from msgspec import Meta
from msgspec.structs import replace

from kb.arrays import Floats
from kb.display import figure, grid, percent
from kb.engine.grouping import group_rows
from kb.engine.policies.base import TIE_MARGIN
from kb.learners.dataset import Dataset
from kb.model import Input, Kind, OptionError
from kb.model.spelling import plural
from kb.progress import log
from kb.scoring.base import ScoringModel
from kb.scoring.distances import Indices, Metric, Points, Space, squared_distances
from kb.scoring.explanation import Reasons, plain, spelled
from kb.scoring.header import Header, Part, Position, Positive, require, shaped
from kb.scoring.nearest_mean import learn_means
from kb.scoring.neighbours import Neighbours
from kb.scoring.options import KNNOptions, Weighting
from kb.scoring.values import training_values, training_weights

_K_CHOICES = (1, 3, 5, 7, 9, 13, 17, 25, 35)  # odd, so that two classes seldom tie
_VALIDATED_ROWS = 2_000  # at most, in choosing k
_MOST = 2**31 - 1  # neighbours, or repeats of a row
_SLOW_ROWS = 100_000  # from which the user is warned if every row must be scanned
_TIE_BREAK = 10 * TIE_MARGIN  # a difference in probability that nobody sees, but that is no longer a tie
_SHOWN_ROWS, _SHOWN_INPUTS = 15, 6


class Parameters(Part, frozen=True):
    """The training rows, each distinct one once."""

    k: Annotated[int, Meta(ge=1, le=_MOST)]
    weighting: Weighting
    metric: Metric
    values: list[list[int | float | None]]  # [input][row]: a number, or a category's position
    classes: list[Position]
    repeats: list[Annotated[int, Meta(ge=1, le=_MOST)]]
    weights: list[Positive]  # of one repeat


def learn(data: Dataset, options: KNNOptions) -> ScoringModel:
    if options.class_means:
        return learn_means(data, options.distance, options.scale)
    k = options.k
    most = min(int(data.repeats.sum()), _MOST)
    if k is not None and k > most:
        raise OptionError(f"k must be from 1 to the number of rows, {most:,}, not {k}")
    values, weights = training_values(data), training_weights(data)
    metric = Space.learned(data.inputs, values, data.row_weights, options.distance, options.scale).metric
    group_of, distinct = group_rows([data.y, *data.codes])
    repeats = np.minimum(np.bincount(group_of, data.repeats), _MOST).astype(np.int64)
    parameters = Parameters(
        k=k or 1,
        weighting=options.weighting,
        metric=metric,
        values=[_listed(row[distinct]) for row in values],
        classes=data.y[distinct].tolist(),
        repeats=repeats.tolist(),
        weights=(np.bincount(group_of, weights) / repeats).tolist(),
    )
    del values  # the model makes its own
    model = NearestNeighbours(Header.of(data), parameters)
    if len(distinct) > _SLOW_ROWS and not model.neighbours.indexable:
        log.warning("knn will compare each new row with %s; logistic is faster", plural(len(distinct), "row"))
    if k is None:
        model.parameters = replace(model.parameters, k=model.validated_k())
    return model


def _listed(values: Floats) -> list[float | None]:
    """Whole numbers are written without a point, and blanks as null."""
    blank = np.isnan(values)
    known = np.where(blank, 0, values)
    whole = (known == np.floor(known)).all() and np.abs(known).max() < 2**53
    listed: list[float | None] = (known.astype(np.int64) if whole else known).tolist()
    for row in np.flatnonzero(blank).tolist():
        listed[row] = None
    return listed


class Ranking(NamedTuple):
    """Pairs of a query and a training row, by query and then by distance."""

    queries: Indices
    rows: Indices
    distances: Floats
    repeats: Floats
    nearer: Floats  # how many rows are strictly nearer
    tied: Floats  # how many are just as near, its own repeats included


class _Voter(NamedTuple):
    row: int
    distance: float
    share: float  # of the vote


def _ranking(queries: Indices, rows: Indices, repeats: Floats, squares: Floats) -> Ranking:
    """Sorts the pairs by their squared distances. A *tier* is a run of them that differ only by rounding."""
    order = np.lexsort((squares, queries))
    queries, rows, repeats, squares = queries[order], rows[order], repeats[order], squares[order]
    starts_query = np.r_[True, queries[1:] != queries[:-1]]
    starts_tier = starts_query | np.r_[True, squares[1:] > squares[:-1] * (1 + TIE_MARGIN)]
    tier_of = np.cumsum(starts_tier) - 1
    rows_before = np.cumsum(repeats) - repeats
    return Ranking(
        queries=queries,
        rows=rows,
        distances=np.sqrt(squares[starts_tier][tier_of]),
        repeats=repeats,
        nearer=rows_before[starts_tier][tier_of] - rows_before[starts_query][queries],
        tied=np.bincount(tier_of, repeats)[tier_of],
    )


def _power(weighting: Weighting) -> int:
    """A vote falls with this power of the distance."""
    match weighting:
        case "equal":
            return 0
        case "1/d":
            return 1
        case "1/d2":
            return 2
        case _:
            assert_never(weighting)


def _can_take(variable: Input, values: Floats) -> bool:
    """Whether an explanation could spell all these values."""
    domain = variable.domain
    match domain.kind:
        case Kind.NUMBER | Kind.INTEGER:
            return True
        case Kind.DATE | Kind.DATETIME | Kind.TIME:
            least, most = domain.scale.least, domain.scale.most
        case Kind.SET | Kind.TEXT:
            least, most = 0, len(domain.values) - 1
        case _:
            assert_never(domain.kind)
    return not ((values < least) | (values > most) | (values % 1 > 0)).any()


class NearestNeighbours(ScoringModel):
    kind = "knn"
    title = "nearest-neighbour model"
    rows_held = "all the training rows"
    parameters: Parameters
    Parameters = Parameters

    def prepare(self) -> None:
        given, rows = self.parameters, len(self.parameters.classes)
        require(
            0 <= max(given.classes, default=-1) < len(self.classes), "classes must list the rows' classes"
        )
        self._y = np.array(given.classes)
        self._repeats = shaped(given.repeats, "repeats", rows)
        self._weights = shaped(given.weights, "weights", rows)
        self._rows = shaped(given.values, "values", len(self.inputs), rows)
        for variable, row in zip(self.inputs, self._rows, strict=True):
            require(_can_take(variable, row), f"a row has a value that {variable.name!r} cannot take")
        self._space = Space(self.inputs, given.metric)
        self.neighbours = Neighbours(self._space.points(self._rows), self._space.sizes)

    def _rankings(self, queries: Points, k: int, own: Indices | None = None) -> Iterator[Ranking]:
        """For each batch of queries. Each query leaves out one repeat of its `own` row."""
        wanted = k if own is None else k + 1
        for batch, asked, rows in self.neighbours.candidates(queries, wanted):
            repeats = self._repeats[rows]
            if own is not None:
                repeats -= rows == own[batch][asked]
                left = repeats > 0
                asked, rows, repeats = asked[left], rows[left], repeats[left]
            squares = squared_distances(queries.take(batch), asked, self.neighbours.points, rows)
            yield _ranking(asked, rows, repeats, squares)

    def _votes(self, ranking: Ranking, k: int) -> Floats:
        """Rows that tie for the last places share them, so the order of the table does not matter."""
        places = ranking.repeats * np.clip((k - ranking.nearer) / ranking.tied, 0, 1)
        # Against the nearest row's distance, so that rows at distance 0 take the whole vote.
        distances = ranking.distances
        nearest = distances[np.searchsorted(ranking.queries, ranking.queries)]
        closeness = np.divide(nearest, distances, out=np.ones(len(distances)), where=distances > 0)
        return np.asarray(
            places * self._weights[ranking.rows] * closeness ** _power(self.parameters.weighting)
        )

    def _shares(self, ranking: Ranking, k: int) -> Floats:
        """[query, class]: the shares of the vote."""
        votes, classes = self._votes(ranking, k), len(self.classes)
        cells = ranking.queries * classes + self._y[ranking.rows]
        size = (ranking.queries[-1] + 1) * classes
        totals = np.bincount(cells, votes, size).reshape(-1, classes)
        shares = totals / totals.sum(axis=1, keepdims=True)
        # Of classes that tie, the one with the nearer neighbours wins.
        total_distances = np.bincount(cells, votes * ranking.distances, size).reshape(-1, classes)
        tied = shares >= shares.max(axis=1, keepdims=True) - TIE_MARGIN
        least = np.where(tied, total_distances, np.inf).min(axis=1, keepdims=True)
        shares[tied & (total_distances > least * (1 + TIE_MARGIN))] -= _TIE_BREAK
        return np.asarray(shares / shares.sum(axis=1, keepdims=True))

    def score(self, values: Floats) -> Floats:
        k = self.parameters.k
        # Equal rows are scored once. They are compared by their bits, so that blanks are equal too.
        constant = np.zeros(values.shape[1], np.int64)  # a model may have no inputs
        group_of, distinct = group_rows([constant, *values.copy().view(np.int64)])
        queries = self._space.points(values[:, distinct])
        order = self.neighbours.quickest_order(queries)
        rankings = self._rankings(queries.take(order), k)
        return np.vstack([self._shares(ranking, k) for ranking in rankings])[order.argsort()[group_of]]

    def validated_k(self) -> int:
        """The k with the fewest leave-one-out errors; of equals, the one with the best Brier score."""
        ends = self._repeats.astype(np.int64).cumsum()
        observations = ends[-1]
        choices = [k for k in _K_CHOICES if 2 * k <= observations]
        if len(choices) < 2:
            return 1
        drawn = np.random.default_rng(0).choice(
            observations, min(observations, _VALIDATED_ROWS), replace=False
        )
        own = ends.searchsorted(drawn, side="right")
        own = own[self.neighbours.quickest_order(self.neighbours.points.take(own))]
        rankings = list(self._rankings(self.neighbours.points.take(own), choices[-1], own))
        actual, weights = self._y[own], self._weights[own]
        is_actual = actual[:, None] == np.arange(len(self.classes))
        costs = 1 - np.eye(len(self.classes)) if self.costs is None else np.array(self.costs)

        def loss(k: int) -> tuple[float, float]:
            shares = np.vstack([self._shares(ranking, k) for ranking in rankings])
            errors = weights @ costs[actual, (shares @ costs).argmin(axis=1)]
            return round(errors / weights.sum(), 12), weights @ np.square(shares - is_actual).sum(axis=1)

        return min(choices, key=loss)

    def reasons(self, values: Floats) -> Reasons:
        k = self.parameters.k
        [ranking] = self._rankings(self._space.points(values[:, None]), k)
        votes = self._votes(ranking, k)
        voting = np.flatnonzero(votes)
        rows = ranking.rows[voting]
        voters = list(map(_Voter, rows, ranking.distances[voting], votes[voting] / votes.sum()))
        shown = self._most_different(values, rows)
        table = [
            ["distance", "vote", self.target, *(self.inputs[n].name for n in shown)],
            ["this row", "", "", *(spelled(self.inputs[n], values[n]) for n in shown)],
            *(self._voter_line(voter, shown) for voter in voters[:_SHOWN_ROWS]),
        ]
        lines = [f"The nearest training rows vote ({self.details()}).", grid(table, range(2, len(table[0])))]
        if len(voters) > _SHOWN_ROWS:
            lines.append(f"  and {len(voters) - _SHOWN_ROWS:,} more")
        if self._repeats[rows].sum() > k:
            lines.append("Rows that tie for the last places share them.")
        if len(shown) < len(values):
            lines.append(f"Shown are the {len(shown)} inputs in which they differ most; --json has them all.")
        return Reasons("\n".join(lines), {"k": k, "neighbours": list(map(self._voter_facts, voters))})

    def _voter_line(self, voter: _Voter, shown: list[int]) -> list[str]:
        label, repeats = self.classes[self._y[voter.row]], int(self._repeats[voter.row])
        if repeats > 1:
            label += f" ({plural(repeats, 'row')})"
        cells = (spelled(self.inputs[n], self._rows[n, voter.row]) for n in shown)
        return [figure(voter.distance), percent(voter.share), label, *cells]

    def _voter_facts(self, voter: _Voter) -> dict[str, Any]:
        values = zip(self.inputs, self._rows[:, voter.row], strict=True)
        return {
            "class": self.classes[self._y[voter.row]],
            "distance": float(voter.distance),
            "vote": float(voter.share),
            "rows": int(self._repeats[voter.row]),
            "values": {variable.name: plain(variable, value) for variable, value in values},
        }

    def _most_different(self, values: Floats, rows: Indices) -> list[int]:
        """The inputs in which these rows differ most from a record."""
        theirs, mine = self._rows[:, rows], values[:, None]
        gaps = np.where(np.isnan(theirs) & np.isnan(mine), 0, (theirs != mine).astype(np.float64))
        numeric, scales = self._space.numeric, np.array(self.parameters.metric.scales)[:, None]
        scaled = np.square((theirs - mine)[numeric] / scales)
        gaps[numeric] = np.where(np.isnan(scaled), gaps[numeric], scaled)
        return sorted(np.argsort(-gaps.sum(axis=1), kind="stable")[:_SHOWN_INPUTS].tolist())

    def details(self) -> str:
        given = self.parameters
        return f"k = {given.k}, {given.metric.distance} distance, {given.weighting} weighting"
