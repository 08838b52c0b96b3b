"""From fitted bins to a decision. All points go to the first class, and each input's worst bin has 0."""

from collections.abc import Iterator

import numpy as np

from kb.arrays import Flags
from kb.learners.dataset import Dataset
from kb.learners.points.binning import BLANK
from kb.learners.points.layout import card_decision, card_rule, points_at_even_odds, points_per_nat
from kb.learners.points.writing import bound_between, listing
from kb.learners.scorecard.backfitting import Term
from kb.model import Compare, Condition, Decision, Missing, PointScale, all_of, one_of


def to_decision(intercept: float, terms: list[Term], data: Dataset, scale: PointScale) -> Decision:
    """The input with the widest range of points comes first."""
    per_nat = points_per_nat(scale)
    base, groups = points_at_even_odds(scale) - intercept * per_nat, []
    for term in sorted(terms, key=lambda term: (-round(float(np.ptp(term.scores)), 6), term.cells.column)):
        exact = -term.scores * per_nat
        bins = list(_bins(term, data))
        points = np.rint(exact - min(exact[cells][0] for _, cells in bins))
        # The base also takes what rounding leaves, so that the mean score stays.
        base += float(np.average(exact - points, weights=term.sizes))
        if any(points[cells][0] for _, cells in bins):
            rows = (np.flatnonzero(cells.take(term.cells.of_row)).astype(np.int32) for _, cells in bins)
            groups.append(
                [
                    card_rule(condition, 0, int(points[cells][0]), covered, data)
                    for (condition, cells), covered in zip(bins, rows, strict=True)
                ]
            )
    return card_decision([round(base), 0], groups, data, scale)


def _bins(term: Term, data: Dataset) -> Iterator[tuple[Condition, Flags]]:
    """Each bin's condition and cells: the special values, the ordinary ones in order, and then the blanks."""
    cells, bins = term.cells, term.bins
    assert bins is not None
    column, name = cells.column, data.inputs[cells.column].name
    special = {code: float(data.levels[column][code]) for code in cells.special}
    for number, value in enumerate(special.values(), start=1):
        yield Compare(name, "=", value), bins == number

    bin_of_code = bins[cells.of_code[:-1]]
    members = [
        np.flatnonzero(bin_of_code == number) for number in range(cells.first_ordinary, bins.max() + 1)
    ]
    for place, codes in enumerate(members):
        tests: list[Condition] = []
        if not cells.ordered and len(members) > 1:
            tests.append(listing(data, column, bin_of_code == bin_of_code[codes[0]]))
        elif cells.ordered:
            # A bin ends just after its last ordinary value, and so takes any special ones up to there.
            low = members[place - 1][-1] if place else -1
            high = codes[-1] if place < len(members) - 1 else len(bin_of_code)
            if place:
                tests.append(bound_between(data, column, int(low), upper=False))
            if place < len(members) - 1:
                tests.append(bound_between(data, column, int(high), upper=True))
            if inside := [value for code, value in special.items() if low < code <= high]:
                tests.append(one_of(name, inside, negated=True))
        yield all_of(tests or [Missing(name, negated=True)]), bins == bin_of_code[codes[0]]

    if data.inputs[column].domain.optional:
        yield Missing(name), bins == BLANK
