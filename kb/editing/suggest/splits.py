"""Proposes to turn a rule into a block of several, as a tree learner splits a leaf."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from string import ascii_lowercase

import numpy as np

from kb.arrays import Flags, Floats
from kb.editing.limits import is_plain
from kb.editing.suggest.cuts import Cut
from kb.editing.suggest.firing import Site
from kb.editing.suggest.proposal import Proposal, Search
from kb.language.printer import print_word
from kb.model import TRUE, Block, Compare, Condition, Missing, Role, Rule, Value, written_rules

_MOST_BRANCHES = 5  # a category with more values among the rows is split in two
_CHOICES = 5  # inputs to offer, where there is only one leaf to split

Branch = tuple[Condition, Flags]  # TRUE stands for ELSE


def splits(search: Search) -> Iterator[Proposal]:
    decision = search.decision
    if not search.one_rule_decides:
        return
    if not decision.rules and (decision.default is None or is_plain(decision.default.conclusion)):
        yield from _splits_of(search, None, search.forecast.unfired, _CHOICES)
    else:
        sites = search.sites()
        leaves = [each for each in sites if isinstance(each.item, Rule) and is_plain(each.item.conclusion)]
        for site in leaves:
            yield from _splits_of(
                search, site, search.forecast.scope(site), _CHOICES if len(leaves) == 1 else 1
            )


def _splits_of(search: Search, site: Site | None, scope: Flags, choices: int) -> Iterator[Proposal]:
    """By the fall in variance of the number, or of having the commonest class: for two classes, Gini's."""
    usual = search.best_answer(scope)
    if usual is None:
        return
    found, rows = search.found, np.flatnonzero(scope & search.searched)
    weights = found.weights[rows]
    values = (
        found.numbers[rows] if search.decision.domain.numeric else found.classes[rows] == found.answer(usual)
    )
    if values.min() == values.max():
        return
    deviations, whole = weights * (values - np.average(values, weights=weights)), weights.sum()

    def fall(gains: Floats, sizes: Floats) -> Floats:
        falls: Floats = gains**2 * whole / (sizes * (whole - sizes))
        return falls

    in_a_tree = search.decision.traits.exclusive or site is None or not search.forecast.unfired.any()
    for cut in islice(search.cutter.best(rows, deviations, weights, fall, least=0), choices):
        branches = _branches(search, cut, scope)
        groups = [flags for _, flags in branches]
        answers = [usual if best is None else best for best in map(search.best_answer, groups)]
        gain = sum(map(search.gain_of_answer, groups, answers))
        if in_a_tree or search.on or len(set(answers)) > 1:
            leaves = list(_leaves(search, site, branches, answers))
            if site is None:
                title, decision = "DEFAULT", search.inserted((_before_default(search),), *leaves)
            else:
                block = Block(site.item.condition, tuple(leaves), site.item.role, site.item.source)
                title, decision = site.title, search.replaced(site.path, block)
            summary = f"Split {title if site else 'the rows'} on {print_word(cut.test.name)}"
            # Outside a tree, a split must do better than the plainer edit of adding a condition.
            promise = max(gain, cut.merit) + search.price if in_a_tree else gain
            promise -= search.price * len(leaves)
            yield Proposal("split", title, summary, decision, promise, groups, in_a_tree)


def _before_default(search: Search) -> int:
    body = search.decision.body
    return len(body) - (bool(body) and body[-1].role is Role.DEFAULT)


def _branches(search: Search, cut: Cut, scope: Flags) -> list[Branch]:
    holds = search.cutter.holds(cut)
    if isinstance(cut.test, Missing):
        return [(cut.test, scope & holds), (TRUE, scope & ~holds)]
    tested, codes = search.cutter.data.inputs[cut.column], search.cutter.data.codes[cut.column]
    blank = scope & search.cutter.blank(cut.column)
    branches: list[Branch] = [(cut.test, scope & holds), (TRUE, scope & ~holds & ~blank)]
    if isinstance(cut.test, Compare) and cut.test.is_lower_bound:  # the lower values come first
        branches = [(replace(cut.test, op="<="), branches[1][1]), (TRUE, branches[0][1])]
    if not (tested.domain.numeric or tested.domain.ordered):
        present = np.unique(codes[scope & ~blank]).tolist()
        if len(present) <= _MOST_BRANCHES:
            values = tested.domain.values
            branches = [
                (Compare(tested.name, "=", values[code]), scope & (codes == code)) for code in present
            ]
            if len(present) != len(search.domains[tested.name].values):  # ELSE takes the values not seen here
                branches.sort(key=lambda branch: np.count_nonzero(branch[1]))
                branches[-1] = TRUE, branches[-1][1]
    if blank.any() and not search.decision.traits.shares_rows:
        branches.insert(0, (Missing(tested.name), blank))
    return branches


def _leaves(
    search: Search, site: Site | None, branches: list[Branch], answers: list[Value]
) -> Iterator[Rule]:
    """A block takes no name, so the leaves of `r3` are `r3_a`, `r3_b` and so on."""
    old = site.item if site and isinstance(site.item, Rule) else None
    stem = old.name if old else None
    taken = {rule.name for rule in written_rules(search.decision.body)} if stem else set()
    names = (name for letter in ascii_lowercase if stem and (name := f"{stem}_{letter}") not in taken)
    for (condition, rows), answer in zip(branches, answers, strict=True):
        role = Role.ELSE if condition == TRUE else Role.IF
        because = old.because if old and old.conclusion == answer else None  # it is no reason for another
        yield Rule(condition, answer, search.counts(rows, answer), role, next(names, None), because=because)
