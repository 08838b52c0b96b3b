"""Proposes new rules for the rows that are now decided wrongly, or not at all."""

import math
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kb.arrays import Flags, Floats
from kb.editing.joining import free_names
from kb.editing.limits import holds_kept
from kb.editing.suggest.cuts import Cut, Merit
from kb.editing.suggest.forecast import ChoiceForecast, TotalForecast, VoteForecast
from kb.editing.suggest.growing import PRICE_OF_A_TEST, Aim, grown, information_gain, net_gain
from kb.editing.suggest.proposal import Proposal, Search
from kb.editing.weights import weight_unit
from kb.model import TRUE, Block, Decision, Role, Rule, Value, conjuncts, merge_bounds

_CELLS_TO_SEARCH = 1_500_000  # rows times inputs, summed over the rules that are grown
_FIXED_COST = 3000  # of growing any rule, in rows
_FEWEST_GROWN, _MOST_GROWN = 3, 24
_NEWTON_STEPS = 4


class _Opening(NamedTuple):
    """Where a rule for a class could go, and the rows that it could take there."""

    label: int
    at: int  # among the outermost statements
    scope: Flags


def additions(search: Search) -> Iterator[Proposal]:
    yield from _filled_gaps(search)
    if search.site:
        return  # a new rule would take rows from others too
    if isinstance(search.forecast, TotalForecast):
        yield from _added_amounts(search, search.forecast)
    elif not search.decision.domain.numeric:  # for other numbers, a further rule comes from a split
        yield from _rules_for_classes(search)


def _rules_for_classes(search: Search) -> Iterator[Proposal]:
    spent = 0
    for number, opening in enumerate(_openings(search)):
        if number >= _MOST_GROWN or (number >= _FEWEST_GROWN and spent > _CELLS_TO_SEARCH):
            return
        aim = _aim(search, opening)
        spent += (len(aim.rows) + _FIXED_COST) * len(search.cutter.data.inputs)
        if cuts := grown(search.cutter, aim):
            yield _rule_for_class(search, opening, cuts)


def _filled_gaps(search: Search) -> Iterator[Proposal]:
    """An ELSE for the rows that no branch of a level takes; or outside a tree, a DEFAULT."""
    decision = search.decision
    if search.on or decision.always or decision.traits.scorecard:
        return
    for level in search.firing.levels if search.one_rule_decides else search.firing.levels[:1]:
        roles = [item.role for item in level.body]
        if Role.ELSE in roles or Role.DEFAULT in roles or level.kept or not search.includes(level.path):
            continue
        role, rows = Role.DEFAULT, search.forecast.unfired
        if level.path or (decision.traits.exclusive and decision.rules):
            role, rows = Role.ELSE, rows & search.firing.gap(level)
        value = search.best_answer(rows)
        if value is not None and (gain := search.gain_of_answer(rows, value)) > 0:
            rule = Rule(TRUE, value, search.counts(rows, value), role)
            where = f" under {search.firing.sites[level.path].title}" if level.path else ""
            summary = f"Add {role} {search.spell_answer(value)}{where}"
            yield Proposal("add-rule", None, summary, search.inserted((*level.path, len(roles)), rule), gain)


def _end(decision: Decision) -> int | None:
    """Where a last IF would go. None if a kept ELSE forbids one, since it would lose rows to it."""
    roles = [item.role for item in decision.body]
    if Role.ELSE in roles:
        return None if holds_kept(decision.body[roles.index(Role.ELSE)]) else roles.index(Role.ELSE)
    return max((at + 1 for at, role in enumerate(roles) if role is not Role.DEFAULT), default=0)


def _openings(search: Search) -> Iterator[_Opening]:
    """Those with the most to put right come first."""
    decision, forecast, end = search.decision, search.forecast, _end(search.decision)
    if end is None or (decision.traits.exclusive and any(item.role is Role.ELSE for item in decision.body)):
        return
    if isinstance(forecast, ChoiceForecast) and decision.traits.first_line_decides:
        yield from _openings_in_a_list(search, forecast, end)
        return
    scope = forecast.unfired if decision.traits.exclusive or search.default_only else forecast.open
    wrong = np.bincount(search.found.classes[scope], search.losses[scope], len(decision.classes))
    for label in _largest_first(wrong):
        if isinstance(forecast, ChoiceForecast):  # a rule outranks only those of later classes
            ranks = np.array([*(decision.rank[rule.value] for rule in decision.rules), len(wrong)])
            yield _Opening(label, end, scope & (ranks[forecast.deciding] > label))
        else:
            yield _Opening(label, end, scope)


def _largest_first(amounts: NDArray[Any]) -> list[int]:
    """The positions of those that are not 0."""
    return list(map(int, (-amounts).argsort(kind="stable")[: np.count_nonzero(amounts)]))


def _openings_in_a_list(search: Search, forecast: ChoiceForecast, end: int) -> Iterator[_Opening]:
    """Just above a statement that gets a class wrong, and never above one that is kept."""
    classes = len(search.decision.classes)
    outermost = [site for path, site in search.firing.sites.items() if len(path) == 1]
    statements = [*(min(site.at, end) for site in outermost for _ in site.positions), end]
    deciding = np.array(statements)[forecast.deciding]
    kept = [site.at + 1 for site in outermost if holds_kept(site.item)]
    wanted = forecast.unfired if search.default_only else forecast.open
    rows = np.flatnonzero(wanted & (deciding >= max(kept, default=0)))
    wrong = np.bincount(deciding[rows] * classes + search.found.classes[rows], search.losses[rows])
    for key in _largest_first(wrong):
        at, label = divmod(key, classes)
        yield _Opening(label, at, forecast.open & (deciding >= at))


def _aim(search: Search, opening: _Opening) -> Aim:
    forecast, found = search.forecast, search.found
    rows = np.flatnonzero(opening.scope & search.searched)
    if isinstance(forecast, VoteForecast) and forecast.scorecard:
        slopes, curvatures = forecast.derivatives(rows, opening.label, 0) * found.weights[rows]
        return Aim(rows, slopes, curvatures, _newton_gain, _beyond)
    gains = search.losses[rows] - found.errors(opening.label, rows)
    rows, gains = rows[gains != 0], gains[gains != 0]
    return Aim(rows, gains, np.abs(gains), net_gain, information_gain)


def _newton_gain(slopes: Floats, curvatures: Floats) -> Floats:
    """The log loss that the best positive weight would save, to the second order."""
    gains: Floats = np.maximum(slopes, 0) ** 2 / (curvatures + 1) / 2
    return gains


def _beyond(slope: float, curvature: float) -> Merit:
    before = _newton_gain(np.array(slope), np.array(curvature)) + PRICE_OF_A_TEST
    return lambda slopes, curvatures: _newton_gain(slopes, curvatures) - before


def _taken(search: Search, scope: Flags, cuts: list[Cut]) -> Flags:
    return reduce(np.logical_and, map(search.cutter.holds, cuts), scope)


def _rule(search: Search, cuts: list[Cut], taken: Flags, value: Value) -> Rule:
    named = any(rule.name for rule in search.decision.rules)
    name = next(free_names(search.decision)) if named else None
    return Rule(merge_bounds(cut.test for cut in cuts), value, search.counts(taken, value), name=name)


def _rule_for_class(search: Search, opening: _Opening, cuts: list[Cut]) -> Proposal:
    taken = _taken(search, opening.scope, cuts)
    rule = _rule(search, cuts, taken, search.decision.classes[opening.label])
    if isinstance(search.forecast, VoteForecast):
        gain, rule = _voting(search, search.forecast, rule, taken)
    else:
        gain = search.gain_of_answer(taken, rule.value)
    return _new_rule(search, rule, opening.at, gain, (taken, opening.scope & ~taken))


def _added_amounts(search: Search, forecast: TotalForecast) -> Iterator[Proposal]:
    """For a sum: a rule for rows that come out too low, and one for those too high."""
    found, end = search.found, _end(search.decision)
    if not forecast.adds or end is None or not search.price:
        return
    scope = (forecast.unfired if search.default_only else forecast.open) & np.isfinite(forecast.totals)
    rows, shortfalls = np.flatnonzero(scope & search.searched), found.numbers - forecast.totals
    # In these units the Newton gain is the squared error that is saved, in rows of the mean loss.
    slopes = found.weights[rows] * shortfalls[rows] * math.sqrt(2 / search.price)
    for sign in (1, -1):
        if cuts := grown(search.cutter, Aim(rows, sign * slopes, found.weights[rows], _newton_gain, _beyond)):
            taken = _taken(search, scope, cuts)
            own = rows[taken[rows]]
            amount = search.rounded_mean(shortfalls[own], found.weights[own])
            gain = float((search.losses[own] - found.errors(forecast.totals[own] + amount, own)).sum())
            rule = _rule(search, cuts, taken, amount)
            yield _new_rule(search, rule, end, gain, (taken, scope & ~taken))


def _new_rule(search: Search, rule: Rule, at: int, gain: float, groups: tuple[Flags, Flags]) -> Proposal:
    # ELSE keeps it off the rows of the other rules, with which it must never fire.
    apart = search.decision.traits.exclusive and search.decision.rules
    decision = search.inserted((at,), Block(TRUE, (rule,), Role.ELSE) if apart else rule)
    summary = f"Add a rule for {search.spell_answer(rule.value)} if {search.spell(rule.condition)}"
    promise = gain - search.price * len(conjuncts(rule.condition))
    return Proposal("add-rule", None, summary, decision, promise, groups)


def _voting(search: Search, forecast: VoteForecast, rule: Rule, taken: Flags) -> tuple[float, Rule]:
    """The rule with the weight that gains most, and that gain."""
    decision, rows = search.decision, np.flatnonzero(taken & search.searched)
    label = decision.rank[rule.value]

    def gain(votes: Floats) -> float:
        after = forecast.losses_with_vote(rows, label, votes) * search.found.weights[rows]
        return float((search.losses[rows] - after).sum())

    if decision.traits.votes_with_counts:
        votes = np.array([dict(rule.counts or ()).get(name, 0.0) for name in decision.classes])
        return gain(votes), rule
    unit = weight_unit(decision)
    if forecast.scorecard:
        log_odds = 0.0
        for _ in range(_NEWTON_STEPS):
            slopes, curvatures = forecast.derivatives(rows, label, log_odds) * search.found.weights[rows]
            log_odds += float(np.clip((slopes.sum() - log_odds) / (curvatures.sum() + 1), -2, 2))
        weights = [round(Decimal(log_odds / forecast.unit) / unit) * unit]
    else:
        written = sorted(each.vote for each in decision.rules) or [Decimal(1)]
        weights = [written[0], written[len(written) // 2], written[-1], 2 * written[-1], sum(written, unit)]
    own = np.arange(len(decision.classes)) == label
    gains = [gain(own * float(weight)) for weight in weights]
    weight = weights[int(np.argmax(gains))]
    return max(gains), replace(rule, weight=None if weight == 1 and not forecast.scorecard else weight)
