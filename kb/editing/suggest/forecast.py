"""What each row would gain if rules fired elsewhere: the policies restated on whole columns.

It only guides the search, so it may be wrong about a rare row, such as one that a tree would share. What is
reported comes from the engine.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy import special

from kb.editing.labels import Labelled
from kb.editing.suggest.firing import Firing, Site
from kb.editing.weight_fitting import LOG_ODDS_A_POINT
from kb.engine.columns import Flags, Integers
from kb.engine.counting import Floats
from kb.engine.policies.vote import Ballots
from kb.engine.table import Decided
from kb.model import Role, RuleFile

_TIE_BREAK = 1e-6  # of the smallest vote; it puts the class declared first ahead


class Gains(NamedTuple):
    """The rows that an edit changes, and the loss that each is spared."""

    rows: Integers
    amounts: Floats

    @property
    def total(self) -> float:
        return float(self.amounts.sum())


class BaseForecast(ABC):
    def __init__(self, file: RuleFile, found: Labelled, decided: Decided, firing: Firing) -> None:
        self.decision = decision = file.decisions[found.decision_name]
        self.found = found
        self.fires = firing.fires
        overrides = {at for at, rule in enumerate(decision.written_out) if rule.role is Role.OVERRIDE}
        closed = [bool(o.blanks or (o.parts and o.parts[0][0] in overrides)) for o in decided.outcomes]
        self.open: Flags = ~np.array(closed)[decided.numbers]  # the rows that the policy decides
        self.searched: Flags = self.open & (found.weights > 0)
        self.unfired: Flags = self.open & ~reduce(np.logical_or, self.fires, ~firing.everywhere)
        self.losses = found.losses_of(decided)
        self._if_unfired = np.where(self.unfired, self.losses, self._default_losses(file))

    def _default_losses(self, file: RuleFile) -> Floats:
        decision = self.decision
        if decision.default is not None and decision.default.from_model:
            return self.found.losses(file.with_decision(replace(decision, body=(decision.default,))))
        return self.found.errors(self.found.answer(decision.default_value))

    def gains(self, fires: Mapping[int, Flags]) -> Gains:
        """If the rules at these positions fired on these rows."""
        differs = reduce(np.logical_or, (flags ^ self.fires[position] for position, flags in fires.items()))
        rows = np.flatnonzero(differs & self.searched)
        amounts = self.losses[rows] - self._losses_with(fires, rows)
        return Gains(rows[amounts != 0], amounts[amounts != 0])

    @abstractmethod
    def _losses_with(self, fires: Mapping[int, Flags], rows: Integers) -> Floats: ...

    @abstractmethod
    def scope(self, site: Site) -> Flags:
        """The rows that its rules decide, or in a vote cover."""


class ChoiceForecast(BaseForecast):
    """For the policies under which one rule decides a row."""

    def __init__(self, file: RuleFile, found: Labelled, decided: Decided, firing: Firing) -> None:
        super().__init__(file, found, decided, firing)
        ranking = self.decision.ranking
        self._last = len(ranking)  # the rank of a further rule that always fires
        self._rank = {position: rank for rank, position in enumerate(ranking)}
        self._matrix = np.array([*(self.fires[at] for at in ranking), firing.everywhere]).T.copy()
        self._answers = np.array([*(found.answer(self.decision.rules[at].value) for at in ranking), math.nan])
        # For each row, the position of the first rule that fires; one past the last if none does.
        self.deciding: Integers = np.array([*ranking, self._last])[self._matrix.argmax(axis=1)]

    def _losses_with(self, fires: Mapping[int, Flags], rows: Integers) -> Floats:
        matrix = self._matrix.take(rows, axis=0)
        for position, flags in fires.items():
            matrix[:, self._rank[position]] = flags[rows]
        first = matrix.argmax(axis=1)
        answers = self._answers[first]
        if self.decision.traits.exclusive:
            matrix[np.arange(len(rows)), first] = False
            second = matrix.argmax(axis=1)
            answers[(second < self._last) & (self._answers[second] != answers)] = math.nan
        return np.where(first == self._last, self._if_unfired[rows], self.found.errors(answers, rows))

    def scope(self, site: Site) -> Flags:
        return self.open & (self.deciding >= site.positions.start) & (self.deciding < site.positions.stop)


class VoteForecast(BaseForecast):
    """For the policies under which every rule that fires has a say. A scorecard's totals are log odds."""

    def __init__(self, file: RuleFile, found: Labelled, decided: Decided, firing: Firing) -> None:
        super().__init__(file, found, decided, firing)
        ballots, classes = Ballots(self.decision), len(self.decision.classes)
        self.scorecard = self.decision.traits.scorecard
        self.unit = LOG_ODDS_A_POINT if self.scorecard else 1.0  # what a WEIGHT of 1 adds to a total
        step = self.unit / ballots.scale
        self._votes = [[(number, amount * step) for number, amount in each] for each in ballots.votes]
        self._concluded = ballots.concluded
        start = (np.array(ballots.start, np.float64) - _TIE_BREAK * np.arange(classes)) * step
        self.totals: Floats = np.repeat(start[:, None], len(self.open), axis=1)  # [class, row]
        self._backers = np.zeros(self.totals.shape, np.int32)  # the rules that fire and conclude the class
        for position, flags in enumerate(self.fires):
            self._cast(position, flags.view(np.int8), self.totals, self._backers)
        every = np.arange(len(self.open))
        self.losses = self._tally(self.totals, self._backers, every)  # so that no change is no gain, exactly

    def _cast(self, position: int, times: Integers, totals: Floats, backers: Integers) -> None:
        for number, amount in self._votes[position]:
            totals[number] += times * amount
        backers[self._concluded[position]] += times

    def _losses_with(self, fires: Mapping[int, Flags], rows: Integers) -> Floats:
        totals, backers = self.totals.take(rows, axis=1), self._backers.take(rows, axis=1)
        for position, flags in fires.items():
            times = flags.view(np.int8) - self.fires[position].view(np.int8)
            self._cast(position, times.take(rows), totals, backers)
        return self._tally(totals, backers, rows)

    def gain_of_vote(self, rows: Integers, concluded: int, votes: Floats) -> float:
        """If a further rule cast these votes, one for each class, on these rows."""
        backers = self._backers.take(rows, axis=1)
        backers[concluded] += 1
        totals = self.totals.take(rows, axis=1) + votes[:, None] * self.unit
        return float((self.losses[rows] - self._tally(totals, backers, rows)).sum())

    def derivatives(self, rows: Integers, label: int, added: float) -> tuple[Floats, Floats]:
        """How each row's log loss falls, and curves, as a class gains log odds beyond those `added`."""
        totals = self.totals.take(rows, axis=1)
        totals[label] += added
        shares, weights = special.softmax(totals, axis=0)[label], self.found.weights[rows]
        return weights * ((self.found.classes[rows] == label) - shares), weights * shares * (1 - shares)

    def _tally(self, totals: Floats, backers: Integers, rows: Integers) -> Floats:
        if not self.scorecard:
            totals = np.where(backers > 0, totals, -math.inf)
        weights, best = self.found.weights[rows], totals.max(axis=0)
        own = totals.take(self.found.classes[rows] * len(rows) + np.arange(len(rows)))
        if self.scorecard:
            losses: Floats = weights * (np.log(np.exp(totals - best).sum(axis=0)) + best - own)
            return losses
        return np.where(np.isinf(best), self._if_unfired[rows], weights * (own < best))

    def scope(self, site: Site) -> Flags:
        return self.open & reduce(np.logical_or, self.fires[site.positions.start : site.positions.stop])


Forecast = ChoiceForecast | VoteForecast
