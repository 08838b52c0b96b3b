"""Proposes changes to the rules that are there: a condition more or less, another conclusion, or no rule."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from kb.arrays import Flags
from kb.editing.limits import is_plain
from kb.editing.suggest.firing import Path, Site
from kb.editing.suggest.growing import net_gain
from kb.editing.suggest.proposal import Gains, Proposal, Search
from kb.model import (
    FALSE,
    And,
    Compare,
    Condition,
    Member,
    Role,
    Rule,
    Test,
    all_of,
    conjuncts,
    constants,
    merge_bounds,
    tests,
)
from kb.model.condition import NamedList

_MOST_INPUTS_TRIED = 3


def revisions(search: Search) -> Iterator[Proposal]:
    for site in search.sites():
        if site.item.role is Role.IF and site.at not in site.level.fixed:
            if_gone = search.gains(site.level, {site.at: FALSE})
            yield from _removal(search, site, if_gone)
            yield from _added_condition(search, site, if_gone)
            yield from _dropped_conditions(search, site)
        if isinstance(site.item, Rule) and search.one_rule_decides:
            yield from _other_conclusion(search, site.path, site.item, search.forecast.scope(site))
    default = search.decision.default
    if default and not (search.site or default.source.kept):
        path = (search.decision.body.index(default),)
        yield from _other_conclusion(search, path, default, search.forecast.unfired)


def _removal(search: Search, site: Site, gains: Gains) -> Iterator[Proposal]:
    roles = [item.role for item in site.level.body]
    needed = roles.count(Role.IF) == 1 and (site.level.path or Role.ELSE in roles or len(roles) == 1)
    if gains.total > 0 and isinstance(site.item, Rule) and not needed and search.on is None:
        yield Proposal(
            "remove-rule", site.title, f"Remove {site.title}", search.replaced(site.path), gains.total
        )


def _added_condition(search: Search, site: Site, if_gone: Gains) -> Iterator[Proposal]:
    """It must beat both the rule as it is and no rule at all."""
    earned = -if_gone.amounts
    if not (earned < 0).any():
        return
    least = max(0, -if_gone.total) + search.price / 2
    cuts = search.cutter.best(if_gone.rows, earned, np.abs(earned), net_gain, least)
    for cut in islice(cuts, _MOST_INPUTS_TRIED):
        if (condition := _narrowed(site.item.condition, cut.test)) is not None:
            scope, holds = search.forecast.scope(site), search.cutter.holds(cut)
            yield Proposal(
                "add-condition",
                site.title,
                f"Add {search.spell(cut.test)} to {site.title}",
                search.replaced(site.path, replace(site.item, condition=condition)),
                cut.merit + if_gone.total - search.price,
                groups=(scope & holds, scope & ~holds),
            )
            return


def _narrowed(condition: Condition, test: Test) -> Condition | None:
    """None if that only moves a threshold. A set test takes the place of a wider one."""
    parts = list(conjuncts(condition))
    for at, part in enumerate(parts):
        named = isinstance(part, Member) and isinstance(part.values, NamedList)
        plain = not named and all(is_plain(value) for each in tests(part) for value in constants(each))
        if plain and not isinstance(merged := merge_bounds([part, test]), And):
            is_bound = isinstance(test, Compare) and test.is_bound
            return None if is_bound else all_of([*parts[:at], merged, *parts[at + 1 :]])
    return all_of([*parts, test])


def _dropped_conditions(search: Search, site: Site) -> Iterator[Proposal]:
    parts = conjuncts(site.item.condition)
    for at, part in enumerate(parts if len(parts) > 1 else ()):
        if search.on is None or any(test.name == search.on for test in tests(part)):
            rest = all_of(parts[:at] + parts[at + 1 :])
            if (gain := search.gains(site.level, {site.at: rest}).total) > 0:
                decision = search.replaced(site.path, replace(site.item, condition=rest))
                summary = f"Drop {search.spell(part)} from {site.title}"
                yield Proposal("drop-condition", site.title, summary, decision, gain)


def _other_conclusion(search: Search, path: Path, rule: Rule, scope: Flags) -> Iterator[Proposal]:
    value = search.best_answer(scope) if search.on is None and is_plain(rule.conclusion) else None
    if value is not None and value != rule.conclusion and (gain := search.gain_of_answer(scope, value)) > 0:
        summary = f"Let {rule.title} decide {search.spell_answer(value)}"
        decision = search.replaced(path, replace(rule, conclusion=value))
        yield Proposal("change-conclusion", rule.title, summary, decision, gain)
