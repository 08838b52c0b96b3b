"""Fits the weights of voting rules to labelled rows. Weights come and go as multiples of a unit."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, sparse, special

from kb.arrays import Floats
from kb.model import PointScale

_RIDGE = 1.0  # a pull towards the written weights, which keeps a rule that covers few rows near its own
_MOST_ITERATIONS = 1000  # of the optimiser, under constraints
_MOST_PASSES = 5
_MOST_TRIED = 200  # values for one weight, the nearest first


class Pin(NamedTuple):
    """Where just these rules fire, one class must stay ahead of another.

    With `against`, its lead must instead be no smaller than where just those rules fire.
    """

    places: tuple[int, ...]
    winner: int
    rival: int
    against: tuple[int, ...] | None = None


@dataclass(frozen=True)
class Patterns:
    """The rows on which the same rules fire are alike, and are fitted as one pattern. Rules go by place."""

    fires: sparse.csc_array  # [pattern, rule]: 1 where it fires
    totals: Floats  # [pattern, class]: the weight of the rows with that label
    concludes: Floats  # [rule, class]: 1 for its own class
    unit: Decimal  # the last digit of the finest written weight
    written: Floats  # the weights in the file
    free: NDArray[np.intp]  # the rules whose weights may change
    always: list[int]  # the ALWAYS rules
    scale: PointScale


def log_odds_a_point(scale: PointScale) -> float:
    return math.log(2) / float(scale.doubling)


def firing_matrix(fired: Sequence[Sequence[int]], rules: int) -> sparse.csc_array:
    """[pattern, rule], from the places of the rules that fire in each pattern."""
    pairs = [(pattern, place) for pattern, places in enumerate(fired) for place in places]
    patterns, places = np.array(pairs, dtype=np.intp).reshape(-1, 2).T
    return sparse.csc_array((np.ones(len(pairs)), (patterns, places)), (len(fired), rules))


def fit_points(patterns: Patterns, pins: Counter[Pin]) -> Floats:
    """Multinomial logistic regression on which rules fire, with the pins as linear constraints."""
    fires, totals, concludes, free = patterns.fires, patterns.totals, patterns.concludes, patterns.free
    scale = patterns.scale
    unit = float(patterns.unit) * log_odds_a_point(scale)
    start = np.zeros(concludes.shape[1])  # the log odds of each class at no points
    start[0] = math.log(scale.odds) - float(scale.points) * log_odds_a_point(scale)
    written = patterns.written * unit  # the fit is in log odds

    def loss_and_gradient(change: Floats) -> tuple[float, Floats]:
        weights = written.copy()
        weights[free] += change
        log_shares = special.log_softmax(start + fires @ (weights[:, None] * concludes), axis=1)
        residuals = np.exp(log_shares) * totals.sum(axis=1, keepdims=True) - totals
        gradient = ((fires.T @ residuals) * concludes).sum(axis=1)[free]
        return -(totals * log_shares).sum() + _RIDGE * change @ change / 2, gradient + _RIDGE * change

    solver: dict[str, object] = {"method": "L-BFGS-B"}
    if pins:
        # [pin, rule]: what the rule's weight adds to the winner's lead over the rival.
        leads = firing_matrix([pin.places for pin in pins], len(written)).toarray()
        head_starts = np.zeros(len(pins))
        for number, pin in enumerate(pins):
            if pin.against is None:
                leads[number, patterns.always] = 1
                head_starts[number] = start[pin.winner] - start[pin.rival]
            else:
                leads[number, list(pin.against)] = -1
        leads *= [concludes[:, pin.winner] - concludes[:, pin.rival] for pin in pins]
        # A pin that comes up again was lost to a tie or to rounding, so it gets a unit more each time.
        margins = (np.array(list(pins.values())) - 1) * unit - head_starts
        stays_ahead = optimize.LinearConstraint(leads[:, free], lb=margins - leads @ written)
        solver = {"method": "SLSQP", "constraints": stays_ahead, "options": {"maxiter": _MOST_ITERATIONS}}
    fitted = patterns.written.copy()
    fitted[free] += optimize.minimize(loss_and_gradient, np.zeros(len(free)), jac=True, **solver).x / unit
    return fitted


def fit_votes(patterns: Patterns, pins: Counter[Pin]) -> Floats:
    """Coordinate descent: each weight in turn takes the nearest value at which its rows are decided best."""
    concludes, weights = patterns.concludes, patterns.written.copy()
    # A pin is one more pattern, which outweighs all the rows.
    pin_totals = np.eye(concludes.shape[1])[[pin.winner for pin in pins]] * 2 * patterns.totals.sum()
    pin_fires = firing_matrix([pin.places for pin in pins], len(weights))
    totals = np.vstack([patterns.totals, pin_totals])
    fires = sparse.vstack([patterns.fires, pin_fires], format="csc")
    votes = fires @ (weights[:, None] * concludes)  # [pattern, class]
    for _ in range(_MOST_PASSES):
        before = weights.copy()
        for place in patterns.free:
            covered = fires.indices[fires.indptr[place] : fires.indptr[place + 1]]
            other_votes = votes[covered] - weights[place] * concludes[place]
            weights[place] = _best_weight(weights[place], concludes[place], other_votes, totals[covered])
            votes[covered] = other_votes + weights[place] * concludes[place]
        if (weights == before).all():
            break
    return weights


def _best_weight(present: float, own_class: Floats, other_votes: Floats, totals: Floats) -> float:
    """For one rule, given what the others cast on the patterns that it covers. It is at least one unit."""
    # The winner changes only where this rule's class draws level with the best of the others.
    ties = np.unique(other_votes.max(axis=1) - other_votes @ own_class)
    candidates = np.unique(np.concatenate([ties - 1, ties + 1, [present]]).clip(1))
    nearest = candidates[np.abs(candidates - present).argsort(kind="stable")][:_MOST_TRIED]
    patterns = np.arange(len(totals))
    right = [totals[patterns, (other_votes + weight * own_class).argmax(axis=1)].sum() for weight in nearest]
    return float(nearest[np.argmax(right)])
