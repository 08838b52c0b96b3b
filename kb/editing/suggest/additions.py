"""Proposes new rules for the rows that are now decided wrongly, or not at all."""

from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from typing import NamedTuple, assert_never

import numpy as np

from kb.editing.joining import free_names
from kb.editing.suggest.cuts import Cut, Merit
from kb.editing.suggest.forecast import ChoiceForecast, VoteForecast
from kb.editing.suggest.growing import PRICE_OF_A_TEST, Aim, grown, information_gain, net_gain
from kb.editing.suggest.proposal import Proposal, Search
from kb.editing.weights import weight_unit
from kb.engine.columns import Flags
from kb.engine.counting import Floats
from kb.model import TRUE, Block, Role, Rule, merge_bounds, walk

_CELLS_TO_SEARCH = 3_000_000  # rows times inputs, summed over the rules that are grown
_FEWEST_GROWN, _MOST_GROWN = 3, 24
_NEWTON_STEPS = 4


class _Opening(NamedTuple):
    """Where a rule for a class could go, and the rows that it could take there."""

    label: int
    at: int  # among the outermost statements
    scope: Flags


def additions(search: Search) -> Iterator[Proposal]:
    yield from _filled_gaps(search)
    if search.decision.domain.numeric:
        return  # there a further rule comes from a split
    spent = 0
    for number, opening in enumerate(_openings(search)):
        if number >= _MOST_GROWN or (number >= _FEWEST_GROWN and spent > _CELLS_TO_SEARCH):
            return
        aim = _aim(search, opening)
        spent += len(aim.rows) * len(search.cutter.data.inputs)
        if cuts := grown(search.cutter, aim):
            yield _new_rule(search, opening, cuts)


def _filled_gaps(search: Search) -> Iterator[Proposal]:
    """An ELSE for the rows that no branch of a level takes."""
    decision = search.decision
    for level in search.firing.levels if search.on is None and not decision.traits.voting else ():
        roles = [item.role for item in level.body]
        has_an_end = Role.ELSE in roles or Role.DEFAULT in roles
        if has_an_end or Role.IF not in roles or level.kept or not search.includes(level.path):
            continue
        rows = search.firing.gap(level) & search.forecast.unfired
        value = search.best_answer(rows)
        if value is not None and (gain := search.gain_of_answer(rows, value)) > 0:
            rule = Rule(TRUE, value, search.counts(rows, value), Role.ELSE)
            where = f" under {search.firing.sites[level.path].title}" if level.path else ""
            summary = f"Add an ELSE that decides {search.spell_answer(value)}{where}"
            yield Proposal("add-rule", None, summary, search.inserted((*level.path, len(roles)), rule), gain)


def _openings(search: Search) -> Iterator[_Opening]:
    """Those with the most to put right come first."""
    decision, forecast = search.decision, search.forecast
    roles = [item.role for item in decision.body]
    end = max((at + 1 for at, role in enumerate(roles) if role not in (Role.ELSE, Role.DEFAULT)), default=0)
    if Role.ELSE in roles:
        end = min(end, roles.index(Role.ELSE))
        if decision.traits.exclusive or any(
            each.source.kept for each in walk((decision.body[roles.index(Role.ELSE)],))
        ):
            return
    if isinstance(forecast, ChoiceForecast) and decision.traits.first_line_decides:
        yield from _openings_in_a_list(search, forecast, end)
        return
    if search.site:
        return
    scope = forecast.unfired if decision.traits.exclusive or search.default_only else forecast.open
    wrong = np.bincount(search.found.classes[scope], search.losses[scope], len(decision.classes))
    for label in (-wrong).argsort(kind="stable")[: np.count_nonzero(wrong)].tolist():
        if isinstance(
            forecast, ChoiceForecast
        ):  # a rule takes rows only from the classes declared after its own
            ranks = np.array([*(decision.rank[rule.value] for rule in decision.rules), len(wrong)])
            yield _Opening(label, end, scope & (ranks[forecast.deciding] > label))
        else:
            yield _Opening(label, end, scope)


def _openings_in_a_list(search: Search, forecast: ChoiceForecast, end: int) -> Iterator[_Opening]:
    """Just above a statement that gets a class wrong, and never above one that is kept."""
    classes = len(search.decision.classes)
    outermost = [site for path, site in search.firing.sites.items() if len(path) == 1]
    statements = [*(min(site.at, end) for site in outermost for _ in site.positions), end]
    deciding = np.array(statements)[forecast.deciding]
    kept = [site.at + 1 for site in outermost if any(each.source.kept for each in walk((site.item,)))]
    wanted = (
        forecast.unfired
        if search.default_only
        else forecast.scope(search.site)
        if search.site
        else forecast.open
    )
    rows = np.flatnonzero(wanted & (deciding >= max(kept, default=0)))
    wrong = np.bincount(deciding[rows] * classes + search.found.classes[rows], search.losses[rows])
    for key in (-wrong).argsort(kind="stable")[: np.count_nonzero(wrong)].tolist():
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


def _new_rule(search: Search, opening: _Opening, cuts: list[Cut]) -> Proposal:
    decision, forecast = search.decision, search.forecast
    condition, value = merge_bounds(cut.test for cut in cuts), decision.classes[opening.label]
    taken = opening.scope & np.logical_and.reduce([search.cutter.holds(cut) for cut in cuts])
    named = any(rule.name for rule in decision.rules)
    name = next(free_names(decision)) if named else None
    rule = Rule(condition, value, search.counts(taken, value), name=name)
    match forecast:
        case ChoiceForecast():
            gain = search.gain_of_answer(taken, value)
        case VoteForecast():
            gain, rule = _voting(search, forecast, rule, taken)
        case _:
            assert_never(forecast)
    # ELSE keeps it off the rows of the other rules, with which it must never fire.
    item = Block(TRUE, (rule,), Role.ELSE) if decision.traits.exclusive and decision.rules else rule
    return Proposal(
        "add-rule",
        None,
        f"Add a rule that decides {search.spell_answer(value)} if {search.spell(condition)}",
        search.inserted((opening.at,), item),
        gain - PRICE_OF_A_TEST * len(cuts),
        groups=(taken, opening.scope & ~taken),
    )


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
