"""Exact thresholds on columns that have more values than bins."""

from dataclasses import replace

import numpy as np

from kb.learners.dataset import Floats
from kb.learners.scorecard.card import Card
from kb.learners.scorecard.grid import WIDTH, Grid, Test, cut_of


def sharpen(card: Card) -> bool:
    """Moves each bin edge that a rule uses to the best value in the two bins beside it.

    Says whether any moved; if so the card must be refitted.
    """
    grid = card.lesson.grid
    coarse = grid.ordered & np.array([len(each) > WIDTH for each in grid.bin_of])
    used = {(test.column, cut_of(test)) for rule in card.rules for test in rule.tests if coarse[test.column]}
    if not used:
        return False
    grid = replace(grid, columns=grid.columns.copy(), bin_of=tuple(each.copy() for each in grid.bin_of))
    moved = {column for column, edge in sorted(used) if edge and _move(card, grid, column, edge)}
    if moved:
        card.lesson = replace(card.lesson, grid=grid)
        card.rules = [
            rule._replace(cover=grid.cover(rule.tests)) if moved & {t.column for t in rule.tests} else rule
            for rule in card.rules
        ]
    return bool(moved)


def _move(card: Card, grid: Grid, column: int, edge: int) -> bool:
    """Redraws the line between bins `edge` and `edge + 1`, judged by the real rows."""
    codes, bins, bin_of = grid.codes[column], grid.columns[column], grid.bin_of[column]
    both = np.zeros(WIDTH, dtype=np.bool_)
    both[edge : edge + 2] = True
    rows = grid.cover((Test(column, both, 0.0),), grid.everyone[: len(codes)])
    above = bins[rows] > edge
    rise = np.zeros((len(card.starts), len(rows)))  # of each score, from below the line to above it
    for rule in card.rules:
        for place, test in enumerate(rule.tests):
            if test.column == column and cut_of(test) == edge:
                passing = grid.cover(rule.tests[:place] + rule.tests[place + 1 :], rows)
                rise[rule.label, rows.searchsorted(passing)] += rule.points * (-1 if test.accepts[1] else 1)
    change = np.where(above, -rise, rise)
    after = (card.odds[:, rows] * np.exp(change)).sum(axis=0) / card.totals[rows]
    saved: Floats = (card.lesson.wanted[:, rows] * change).sum(axis=0) - card.lesson.weights[rows] * np.log(
        after
    )

    first, now, end = bin_of[:-1].searchsorted([edge, edge + 1, edge + 2])
    running = np.bincount(
        codes[rows] - first, np.where(above, saved, -saved), minlength=end - first
    ).cumsum()[:-1]
    if running.max() < running[now - first - 1] + card.lesson.price / 2:
        return False
    best = np.flatnonzero(running > running.max() - 1e-6)
    line = first + 1 + best[len(best) // 2]
    bin_of[first:line], bin_of[line:end] = edge, edge + 1
    bins[rows] = bin_of[codes[rows]]
    return True
