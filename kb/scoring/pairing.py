"""How much each two inputs tell about each other within a class: the weights of TAN's forest.

It stands apart from `structure` because it needs Numba, which a saved network must not load.
"""

import math
from collections.abc import Sequence

import numpy as np

from kb.arrays import Codes, Floats
from kb.learners.jit import inlined, kernel, parallel_map
from kb.progress import progress
from kb.scoring.inference import States

_X_LOG_X = np.arange(1 << 12) * np.log(np.arange(1 << 12).clip(min=1))  # most counts are small and whole
_INPUTS_PER_STEP = 32  # between two reports of progress


def dependences(y: States, states: States, sizes: Sequence[int], weights: Floats, most_cells: int) -> Floats:
    """[input, input]: the log-likelihood that an arrow gains, less the parameters that it adds.

    It is 0 where the two inputs have more than `most_cells` pairs of states. A pair is judged on the rows in
    which both are known.
    """
    # In order of size, the partners that an input may have are the first few.
    order = np.argsort(sizes, kind="stable")
    ordered_sizes = np.array(sizes, dtype=np.int64)[order]
    partners = np.minimum(
        np.arange(len(order)), ordered_sizes.searchsorted(most_cells // ordered_sizes, "right")
    )
    starts = np.append(0, np.cumsum(ordered_sizes + 1))  # of each input's cells: for unknown, then its states
    cells = np.empty((len(y), len(order)), dtype=np.int32)
    for place, own in enumerate(order):
        cells[:, place] = states[own] + (starts[place] + 1)
    gains = np.zeros((len(order), len(order)))

    def pair(place: int) -> None:
        own, count = order[place], partners[place]
        known = np.flatnonzero(states[own] >= 0)
        rows = known[np.argsort(y[known] * ordered_sizes[place] + states[own, known], kind="stable")]
        found = _with_partners(cells, starts[: count + 1], rows, y[rows], states[own, rows], weights)
        gains[own, order[:count]] = gains[order[:count], own] = found

    with progress("Pairing inputs", int(partners.sum()), "pairs") as advance:
        for first in range(0, len(order), _INPUTS_PER_STEP):
            places = range(len(order))[first : first + _INPUTS_PER_STEP]
            parallel_map(pair, places)
            advance(int(partners[places].sum()))
    return gains


@kernel
def _with_partners(
    cells: Codes, starts: States, rows: States, y: States, own: States, weights: Floats
) -> Floats:
    """One input's dependence on each partner. `rows` are in order of class `y`, and then of `own` state.

    With n for a weight of rows, and a and b for states, a class adds the sum of n log n over its pairs
    (a, b), plus that of the whole class, less those over its a and over its b.
    """
    partners = len(starts) - 1
    by_pair, by_partner = (
        np.zeros(starts[-1]),
        np.zeros(starts[-1]),
    )  # by cell; of one own state, and of a class
    gains, parameters = np.zeros(partners), np.zeros(partners)
    own_states = np.zeros(partners)  # seen in this class, with the partner known
    for place in range(len(rows)):
        row_cells, weight = cells[rows[place]], weights[rows[place]]
        for partner in range(np.uint64(partners)):
            by_pair[np.uint32(row_cells[partner])] += weight
        ends_class = place + 1 == len(rows) or y[place + 1] != y[place]
        if ends_class or own[place + 1] != own[place]:
            for partner in range(partners):
                total = terms = 0.0
                for cell in range(np.uint64(starts[partner] + 1), np.uint64(starts[partner + 1])):
                    total += by_pair[cell]
                    terms += _x_log_x(by_pair[cell])
                    by_partner[cell] += by_pair[cell]
                    by_pair[cell] = 0
                gains[partner] += terms - _x_log_x(total)
                own_states[partner] += total > 0
        if ends_class:
            for partner in range(partners):
                total = terms = partner_states = 0.0
                for cell in range(np.uint64(starts[partner] + 1), np.uint64(starts[partner + 1])):
                    total += by_partner[cell]
                    terms += _x_log_x(by_partner[cell])
                    partner_states += by_partner[cell] > 0
                    by_partner[cell] = 0
                gains[partner] += _x_log_x(total) - terms
                if total > 0:
                    parameters[partner] += (own_states[partner] - 1) * (partner_states - 1)
                own_states[partner] = 0
    for partner in range(partners):  # without a parameter to add, any gain is an error of rounding
        gains[partner] = gains[partner] - parameters[partner] if parameters[partner] else 0.0
    return gains


@inlined
def _x_log_x(x: float) -> float:
    if x < len(_X_LOG_X) and int(x) == x:
        return float(_X_LOG_X[np.uint32(x)])
    return x * math.log(x)
