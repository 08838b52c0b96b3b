"""What each row would gain if rules fired elsewhere: the policies restated on whole columns.

It only guides the search, so it may be wrong about a rare row, such as one that a tree would share. What is
reported comes from `measuring`.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from functools import reduce

import numpy as np
from scipy import special

from kb.arrays import Flags, Floats
from kb.editing.labels import Labelled
from kb.editing.limits import is_plain
from kb.editing.suggest.firing import Firing, Site
from kb.editing.weight_fitting import log_odds_a_point
from kb.engine.columns import Integers
from kb.engine.policies.vote import Ballots
from kb.model import Computed, Function, Role, Rule, RuleFile, any_of

_TIE_BREAK = 1e-6  # of the smallest vote; it puts the class declared first ahead
_COMBINERS: dict[Function, tuple[np.ufunc, float]] = {  # each with the value that changes nothing
    Function.ADD: (np.add, 0.0),
    Function.MIN: (np.minimum, math.inf),
    Function.MAX: (np.maximum, -math.inf),
}


class BaseForecast(ABC):
    """Its losses take no account of the rows' weights."""

    losses: Floats  # as the file stands

    def __init__(self, file: RuleFile, rows: Labelled, firing: Firing) -> None:
        self.decision = decision = file.decisions[rows.decision_name]
        self.rows = replace(rows, weights=np.ones(len(rows.weights)))
        self.fires, self._columns = firing.fires, firing.columns
        unfired = ~reduce(np.logical_or, self.fires, ~firing.everywhere)
        asked = unfired | firing.any_blank | firing.holds(any_of(r.condition for r in decision.overrides))
        self.open: Flags = firing.everywhere.copy()  # the rows that are neither overridden nor withheld
        self._if_unfired = self._default_losses(file)
        if asked.any():  # the engine knows best what becomes of these
            some = self.rows.take(asked)
            decided = some.decide(file, voters=False)
            overrides = {at for at, rule in enumerate(decision.written_out) if rule.role is Role.OVERRIDE}
            closed = [bool(o.blanks or (o.parts and o.parts[0][0] in overrides)) for o in decided.outcomes]
            self.open[asked] = ~np.array(closed)[decided.numbers]
            self._if_unfired[unfired] = some.losses_of(decided)[unfired[asked]]
        self.unfired: Flags = self.open & unfired

    def _default_losses(self, file: RuleFile) -> Floats:
        decision = self.decision
        if decision.default is not None and not is_plain(decision.default.conclusion):
            return self.rows.losses(file.with_decision(replace(decision, body=(decision.default,))))
        return self.rows.errors(self.rows.answer(decision.default_value))

    def _conclusions(self, rule: Rule) -> Floats:
        """What a rule would answer for each row."""
        if isinstance(rule.conclusion, Computed):
            return self._columns[rule.conclusion.name].floats()
        return np.broadcast_to(self.rows.answer(rule.value), self.open.shape)

    @abstractmethod
    def losses_with(self, fires: Mapping[int, Flags], rows: Integers) -> Floats:
        """Those of some rows, if the rules at these positions fired as given."""

    def scope(self, site: Site) -> Flags:
        """The rows on which its rules have a say."""
        return self.open & reduce(np.logical_or, self.fires[site.positions.start : site.positions.stop])


class ChoiceForecast(BaseForecast):
    """For the policies under which one rule decides a row."""

    def __init__(self, file: RuleFile, rows: Labelled, firing: Firing) -> None:
        super().__init__(file, rows, firing)
        ranking = self.decision.ranking
        self._last = len(ranking)  # the rank of a further rule that always fires
        self._rank = {position: rank for rank, position in enumerate(ranking)}
        self._matrix = np.array([*(self.fires[at] for at in ranking), firing.everywhere]).T.copy()
        answers = [self._conclusions(self.decision.rules[at]) for at in ranking]
        self._constants = np.array([*(each[0] for each in answers), math.nan])
        computed = [isinstance(self.decision.rules[at].conclusion, Computed) for at in ranking]
        self._formulas = {rank: answers[rank] for rank in np.flatnonzero(computed)}
        # For each row, the position of the first rule that fires; one past the last if none does.
        self.deciding: Integers = np.array([*ranking, self._last])[self._matrix.argmax(axis=1)]
        self.losses = self.losses_with({}, np.arange(len(self.open)))

    def losses_with(self, fires: Mapping[int, Flags], rows: Integers) -> Floats:
        matrix = self._matrix.take(rows, axis=0)
        for position, flags in fires.items():
            matrix[:, self._rank[position]] = flags[rows]
        first = matrix.argmax(axis=1)
        answers = self._answers(first, rows)
        if self.decision.traits.exclusive:
            matrix[np.arange(len(rows)), first] = False
            second = matrix.argmax(axis=1)
            answers[(second < self._last) & (self._answers(second, rows) != answers)] = math.nan
        return np.where(first == self._last, self._if_unfired[rows], self.rows.errors(answers, rows))

    def _answers(self, ranks: Integers, rows: Integers) -> Floats:
        answers = self._constants[ranks]
        for rank, values in self._formulas.items():
            answers[ranks == rank] = values[rows[ranks == rank]]
        return answers

    def scope(self, site: Site) -> Flags:
        return self.open & (self.deciding >= site.positions.start) & (self.deciding < site.positions.stop)


class VoteForecast(BaseForecast):
    """For the policies under which every rule that fires has a say. A scorecard's totals are log odds."""

    def __init__(self, file: RuleFile, rows: Labelled, firing: Firing) -> None:
        super().__init__(file, rows, firing)
        ballots, classes = Ballots(self.decision), len(self.decision.classes)
        self.scorecard = self.decision.traits.scorecard
        # What a WEIGHT of 1 adds to a total.
        self.unit = log_odds_a_point(self.decision.scale) if self.scorecard else 1.0
        step = self.unit / ballots.scale
        self._votes = [[(number, amount * step) for number, amount in each] for each in ballots.votes]
        self._concluded = ballots.concluded
        start = (np.array(ballots.start, np.float64) - _TIE_BREAK * np.arange(classes)) * step
        self.totals: Floats = np.repeat(start[:, None], len(self.open), axis=1)  # [class, row]
        self._backers = np.zeros(self.totals.shape, np.int32)  # the rules that fire and conclude the class
        for position, flags in enumerate(self.fires):
            self._cast(position, flags.view(np.int8), self.totals, self._backers)
        self.losses = self._tally(self.totals, self._backers, np.arange(len(self.open)))

    def _cast(self, position: int, times: Integers, totals: Floats, backers: Integers) -> None:
        for number, amount in self._votes[position]:
            totals[number] += times * amount
        backers[self._concluded[position]] += times

    def losses_with(self, fires: Mapping[int, Flags], rows: Integers) -> Floats:
        totals, backers = self.totals.take(rows, axis=1), self._backers.take(rows, axis=1)
        for position, flags in fires.items():
            times = flags.view(np.int8) - self.fires[position].view(np.int8)
            self._cast(position, times.take(rows), totals, backers)
        return self._tally(totals, backers, rows)

    def losses_with_vote(self, rows: Integers, concluded: int, votes: Floats) -> Floats:
        """If a further rule cast these votes, one for each class, on these rows."""
        backers = self._backers.take(rows, axis=1)
        backers[concluded] += 1
        return self._tally(self.totals.take(rows, axis=1) + votes[:, None] * self.unit, backers, rows)

    def derivatives(self, rows: Integers, label: int, added: float) -> Floats:
        """How each row's log loss falls, and curves, as a class gains log odds beyond those `added`."""
        totals = self.totals.take(rows, axis=1)
        totals[label] += added
        shares = special.softmax(totals, axis=0)[label]
        return np.array([(self.rows.classes[rows] == label) - shares, shares * (1 - shares)])

    def _tally(self, totals: Floats, backers: Integers, rows: Integers) -> Floats:
        if not self.scorecard:
            totals = np.where(backers > 0, totals, -math.inf)
        best = totals.max(axis=0)
        own = totals.take(self.rows.classes[rows] * len(rows) + np.arange(len(rows)))
        if self.scorecard:
            losses: Floats = np.log(np.exp(totals - best).sum(axis=0)) + best - own
            return losses
        return np.where(np.isinf(best), self._if_unfired[rows], own < best)


class TotalForecast(BaseForecast):
    """For the policies that make one number of all the rules that fire."""

    def __init__(self, file: RuleFile, rows: Labelled, firing: Firing) -> None:
        super().__init__(file, rows, firing)
        function = self.decision.traits.combines
        assert function is not None
        self.adds = function is Function.ADD
        self._combine, self._neutral = _COMBINERS[function]
        voices = [*self.decision.rules, *self.decision.always]
        self._values = list(map(self._conclusions, voices))
        self._speaks = [*self.fires, *(firing.everywhere for _ in self.decision.always)]
        self._voices = sum(self._speaks, np.zeros(len(self.open), np.intp))
        every = np.arange(len(self.open))
        self.totals = self._combined({}, every)
        self.losses = self.losses_with({}, every)

    def losses_with(self, fires: Mapping[int, Flags], rows: Integers) -> Floats:
        voices, totals = self._voices[rows], self.totals[rows]
        for position, flags in fires.items():
            times = flags[rows].astype(np.intp) - self.fires[position][rows]
            voices += times
            totals += np.where(times != 0, times * self._values[position][rows], 0)
        if not self.adds:  # a least or greatest value cannot be taken back
            totals = self._combined(fires, rows)
        return np.where(voices > 0, self.rows.errors(totals, rows), self._if_unfired[rows])

    def _combined(self, fires: Mapping[int, Flags], rows: Integers) -> Floats:
        totals = np.full(len(rows), self._neutral)
        for position, (flags, values) in enumerate(zip(self._speaks, self._values, strict=True)):
            speaks = np.flatnonzero(fires.get(position, flags).take(rows))
            totals[speaks] = self._combine(totals[speaks], values[rows[speaks]])
        return totals


Forecast = ChoiceForecast | VoteForecast | TotalForecast
