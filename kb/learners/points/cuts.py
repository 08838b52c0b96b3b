"""Exact thresholds on columns that have more values than bins."""

from dataclasses import replace

import numpy as np

from kb.arrays import Codes, Floats
from kb.learners.points.binning import BLANK, BinnedTable
from kb.learners.points.card import Card, CardRule

_LEAST_SAVING = 0.5  # tuned: the share of a condition's penalty that moving a threshold must save

_Users = list[tuple[CardRule, int]]  # of a bin edge: rules, each with the place of its test


def refine_cuts(card: Card) -> bool:
    """Moves each bin edge that a rule uses to the best value in the two bins beside it.

    Says whether any moved; if so the card must be refitted.
    """
    table = card.objective.table
    coarse = table.ordered & ([len(bins) for bins in table.bin_of] > np.diff(table.offsets))
    users: dict[tuple[int, int], _Users] = {}
    for rule in card.rules:
        for place, test in enumerate(rule.tests):
            if coarse[test.column] and test.cut != BLANK:
                users.setdefault((test.column, test.cut), []).append((rule, place))
    if not users:
        return False
    # Copies of the card share the table, and must keep their own edges.
    table = replace(table, columns=table.columns.copy(), bin_of=tuple(map(np.copy, table.bin_of)))
    moved = {edge[0] for edge in sorted(users) if _move_edge(card, table, *edge, users[edge])}
    if not moved:
        return False
    card.objective = replace(card.objective, table=table)
    for place, rule in enumerate(card.rules):
        if any(test.column in moved for test in rule.tests):
            card.rules[place] = rule._replace(cover=table.cover(rule.tests))
    return True


def _move_edge(card: Card, table: BinnedTable, column: int, cut: int, users: _Users) -> bool:
    """Redraws the edge between bins `cut` and `cut + 1` in the table, if that pays on the real rows."""
    codes, bins, bin_of = table.codes[column], table.columns[column], table.bin_of[column]
    # An edge is named by the first code above it.
    first, edge, end = bin_of[:-1].searchsorted([cut, cut + 1, cut + 2]).tolist()
    if end - first == 2:
        return False
    rows = np.flatnonzero(bins[: len(codes)] - np.uint8(cut) < 2).astype(np.int32)  # lower bins wrap round
    above = bins[rows] > cut
    rises = _rises_across(card, table, users, rows)
    saved_by_crossing = _loss_saved(card, rows, np.where(above, -rises, rises))

    # `savings` are for the edge first + 1 and on, up to a constant.
    saved_by_being_below = np.where(above, saved_by_crossing, -saved_by_crossing)
    savings = np.bincount(codes[rows] - first, saved_by_being_below, minlength=end - first).cumsum()[:-1]
    if savings.max() < savings[edge - first - 1] + card.objective.penalties.condition * _LEAST_SAVING:
        return False
    tied = np.flatnonzero(savings > savings.max() - 1e-6)
    edge = first + 1 + tied[len(tied) // 2]
    bin_of[first:edge], bin_of[edge:end] = cut, cut + 1
    bins[rows] = bin_of[codes[rows]]
    return True


def _rises_across(card: Card, table: BinnedTable, users: _Users, rows: Codes) -> Floats:
    """[class, row]: how much higher each score is above the edge than below it."""
    rises = np.zeros((card.classes, len(rows)))
    for rule, place in users:
        passing_others = table.cover(rule.tests[:place] + rule.tests[place + 1 :], rows)
        rise = -rule.points if rule.tests[place].is_upper_bound else rule.points
        rises[rule.label, rows.searchsorted(passing_others)] += rise
    return rises


def _loss_saved(card: Card, rows: Codes, changes: Floats) -> Floats:
    """For each of the rows, if its scores changed by `changes[class, row]`."""
    objective = card.objective
    total_factors = (card.odds[:, rows] * np.exp(changes)).sum(axis=0) / card.totals[rows]
    gained = (objective.weighted_targets[:, rows] * changes).sum(axis=0)
    saved: Floats = gained - objective.weights[rows] * np.log(total_factors)
    return saved
