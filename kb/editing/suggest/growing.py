"""Grows the condition of a new rule, a test at a time, and then refits each test given the others."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from kb.arrays import Flags, Floats
from kb.editing.suggest.cuts import Cut, Cutter, Merit
from kb.engine.columns import Integers

_MOST_TESTS = 6
PRICE_OF_A_TEST = 1.0  # in rows: what a test must gain, since some test gains that much by chance


class Aim(NamedTuple):
    """The rows that a rule may take, what each would gain, and how to judge the rule."""

    rows: Integers
    gains: Floats
    sizes: Floats
    worth: Merit  # of a finished rule, in rows
    progress: Callable[[float, float], Merit]  # of a further test, given the sums before it


def net_gain(gains: Floats, _sizes: Floats) -> Floats:
    return gains


def information_gain(gain: float, size: float) -> Merit:
    """FOIL's, where each row's size is its gain without the sign."""

    def merit(gains: Floats, sizes: Floats) -> Floats:
        helped = (sizes + gains) / 2
        return helped * np.log(helped / (sizes + 1) / ((size + gain) / 2 / (size + 1)))

    return merit


def grown(cutter: Cutter, aim: Aim) -> list[Cut]:
    """The tests of the best rule found; none if no rule is worth its tests."""
    cuts: list[Cut] = []
    inside = np.arange(len(aim.rows))
    while len(cuts) < _MOST_TESTS and (aim.gains[inside] > 0).any():
        rows, gains, sizes = aim.rows[inside], aim.gains[inside], aim.sizes[inside]
        cut = next(cutter.best(rows, gains, sizes, aim.progress(gains.sum(), sizes.sum()), least=0), None)
        if cut is None:
            break
        cuts.append(cut)
        inside = inside[cutter.holds(cut, rows)]
    holding = [cutter.holds(cut, aim.rows) for cut in cuts]
    length = int(np.argmax([0, *(_value(aim, holding[: at + 1]) for at in range(len(cuts)))]))
    return _refitted(cutter, aim, cuts[:length], holding[:length])


def _refitted(cutter: Cutter, aim: Aim, cuts: list[Cut], holding: list[Flags]) -> list[Cut]:
    """An early test was chosen without knowing the later ones, so it may move, or no longer be needed."""
    for cut in list(cuts) if len(cuts) > 1 else ():
        at = next(at for at, each in enumerate(cuts) if each is cut)
        others = holding[:at] + holding[at + 1 :]
        if not others:
            break
        inside = np.logical_and.reduce(others)
        moved = cutter.on(cut.column, aim.rows[inside], aim.gains[inside], aim.sizes[inside], aim.worth)
        flags = cutter.holds(moved, aim.rows)
        present, if_moved = _value(aim, holding), _value(aim, [*others, flags])
        if _value(aim, others) >= max(present, if_moved):
            del cuts[at], holding[at]
        elif if_moved >= present:
            cuts[at], holding[at] = moved, flags
    return cuts


def _value(aim: Aim, holding: list[Flags]) -> float:
    inside = np.logical_and.reduce(holding)
    worth = float(aim.worth((aim.gains * inside).sum(), (aim.sizes * inside).sum()))
    return worth - PRICE_OF_A_TEST * len(holding)
