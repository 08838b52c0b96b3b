"""Growing a tree: which nodes to split, and by which test."""

from collections.abc import Callable
from functools import partial, reduce

import numpy as np

from kb.arrays import Codes, Flags, Floats
from kb.learners.dataset import Dataset
from kb.learners.jit import as_limit, spread
from kb.learners.options import TreeOptions, depth_limit
from kb.learners.trees import splits
from kb.learners.trees.guards import Guards
from kb.learners.trees.levels import Level, build
from kb.learners.trees.sketches import Search, Sketches
from kb.learners.trees.splits import NEARLY_ALL, NO_TEST, Cases, Found
from kb.learners.trees.steps.candidates import NodeSearch
from kb.learners.trees.steps.growth import Growth
from kb.learners.trees.tree import LEAF, NODE, TIE, Indices, Records, Split, Table, Tree, joined_ranges
from kb.progress import progress

_MEASURES = {"error": splits.ERROR, "gini": splits.GINI, "gain": splits.ENTROPY, "gain-ratio": splits.ENTROPY}
_CATEGORY_SPLITS = {"each": Split.EACH, "groups": Split.GROUP, "one": Split.ONE}

EPSILON = 0.001  # C4.5 takes gains, split information and errors that differ by less than this as equal
_MANY_VALUES = 0.3  # for each row; C4.5 leaves such a column out of the average gain, which it would dominate
# Cases under this fraction of a row soon outnumber the rest, and weigh too little to sway a test's choice.
_SMALL_FRACTION = 0.05


def grow(
    data: Dataset,
    options: TreeOptions,
    guards: Guards,
    weights: Floats,
    steps: Growth | None = None,
    price: float = 0.0,
) -> Tree:
    """The unpruned tree for the rows that have a weight.

    With a `price`, the errors that a leaf must save, it lacks the parts that pruning is sure to cut off.
    """
    table = Table.of(data, _column_splits(data, options), weights)
    rows = np.flatnonzero(weights).astype(np.int32)
    with progress("growing", float(weights.sum()), "rows") as advance:
        grower = _Grower(data, table, options, guards, advance, steps, price)
        tree = build(data, table, rows, grower.choose_tests, np.empty(0, dtype=NODE), grower.sketched())
    _centre_cuts(data, tree)
    if steps:
        steps.grown(tree, grower.reasons_to_stop(tree.nodes))
    return tree


def _column_splits(data: Dataset, options: TreeOptions) -> Codes:
    chosen = np.full(len(data.inputs), _CATEGORY_SPLITS[options.categories], dtype=np.int32)
    chosen[data.ordered] = Split.CUT
    if options.few_values is not None:
        chosen[data.numeric & (data.sizes <= options.few_values)] = Split.EACH
    return chosen


class _Grower:
    def __init__(
        self,
        data: Dataset,
        table: Table,
        options: TreeOptions,
        guards: Guards,
        advance: Callable[[float], object],
        steps: Growth | None,
        price: float,
    ) -> None:
        self.data, self.table, self.advance, self.price = data, table, advance, price
        self.least_fraction = 0.0 if guards.exact_fractions else _SMALL_FRACTION
        self.options, self.guards, self.steps = options, guards, steps
        self.members: Codes = np.empty(0, dtype=np.int32)
        # Weights may make a row lighter than 1, and `min_leaf` 1 still allows a leaf for it.
        self.one_row = min(float((data.weights / data.repeats).min()), 1.0)
        self.settings = splits.Settings(
            measure=_MEASURES[options.criterion],
            min_leaf=self.one_row if options.min_leaf == 1 else float(options.min_leaf),
            max_branches=min(as_limit(options.max_rules), as_limit(options.max_conditions)),
            bins=as_limit(options.bins) if options.bins else 0,
            classes=len(data.classes),
            scaled_min_leaf=guards.scaled_min_leaf,
            search_penalty=guards.search_penalty,
        )
        many_valued = (table.splits == Split.EACH) & (data.sizes >= _MANY_VALUES * data.weights.sum())
        self.in_average = ~many_valued | many_valued.all()
        self.has_sets = (table.splits == Split.GROUP) | (table.splits == Split.ONE)

    def sketched(self) -> Search | None:
        """Sketches bound the Gini index of classes, where any cut is allowed. The steps show every column."""
        settings = self.settings
        if settings.measure != splits.GINI or self.data.domain.numeric:
            return None
        if settings.bins or settings.scaled_min_leaf or self.steps:
            return None
        return Search(settings.min_leaf, self.least_fraction)

    def choose_tests(self, level: Level) -> Codes:
        """Gives each node that is worth splitting its best test."""
        nodes = level.nodes
        stopped = reduce(np.logical_or, self.reasons_to_stop(nodes).values())
        if self.price:
            # A node can save its errors at most. It survives only if all the tests above it do, so it must
            # also leave each of them a profit, and each step down has added a leaf to pay for.
            left_over = nodes["stake"] - self.price if level.first else np.inf
            nodes["stake"] = np.minimum(nodes["errors"], left_over)
            stopped |= nodes["stake"] <= self.price
        to_split = np.flatnonzero(~stopped)
        if len(to_split) and len(self.data.inputs):
            cases = self._cases(level, to_split)
            sketches = level.sketches.of(to_split)
            found = self._search(cases, level.varies.take(to_split, axis=1) & ~sketches.ruled_out, sketches)
            level.varies[:, to_split] = found.varies | sketches.ruled_out
            level.sketches.made[:, to_split] = sketches.made
            columns = self._best_columns(found)
            nodes["column"][to_split] = columns
            nodes["cut"][to_split] = found.cut[columns, np.arange(len(to_split))]
            self._record_sets(nodes, to_split, cases, sketches)
            if self.steps:
                self._show(self.steps, level, to_split, cases, found)
        self.advance(float(nodes["weight"][nodes["column"] == LEAF].sum()))
        return self.members

    def reasons_to_stop(self, nodes: Records) -> dict[str, Flags]:
        """Each reason not to split, as the steps give it, and the nodes of which it is true."""
        weight, errors, options = nodes["weight"], nodes["errors"], self.options
        if self.data.domain.numeric:
            reasons = {"all the same": errors <= 0}
        else:
            tolerated = EPSILON if self.guards.exact_fractions else 1 - EPSILON  # of a row
            reasons = {
                "all one class": errors <= TIE * weight,
                "less than a row is wrong": errors <= self.one_row * tolerated,
                "min_confidence is met": errors <= (1 - options.min_confidence + TIE) * weight,
            }
        reasons["too few rows to split"] = weight < 2 * self.settings.min_leaf * NEARLY_ALL
        reasons["as deep as allowed"] = nodes["depth"] >= depth_limit(options)
        return reasons

    def _cases(self, level: Level, to_split: Indices) -> Cases:
        """The cases that the tests of these nodes are chosen by."""
        cases = Cases(
            rows=level.rows,
            labels=level.labels,
            weights=level.weights,
            lows=level.starts[to_split],
            highs=level.starts[to_split + 1],
            class_counts=level.class_counts[to_split],
            node_weights=level.nodes["weight"][to_split],
            classes=level.classes,
            first_classes=(level.class_counts.cumsum(dtype=np.int64) - level.class_counts)[to_split],
        )
        copies = 1
        if self.data.domain.numeric:
            cases, copies = _as_two_classes(cases, level, self.data.numbers), 2
        if not self.least_fraction or level.fractions.min() >= self.least_fraction:
            return cases
        return _only(cases, np.flatnonzero((level.fractions >= self.least_fraction).repeat(copies)))

    def _search(self, cases: Cases, wanted: Flags, sketches: Sketches, with_sets: bool = False) -> Found:
        """The best test for each [column, node] that is wanted. For sets, a node may want only one column."""
        found = Found(
            varies=wanted,
            gain=np.full(wanted.shape, NO_TEST),
            split_info=np.zeros(wanted.shape),
            cut=np.zeros(wanted.shape, dtype=np.int32),
            members=np.empty(len(cases.rows) if with_sets else 0, dtype=np.int32),
            sketches=sketches,
        )
        columns = np.flatnonzero(wanted.any(axis=1)).astype(np.int32)

        def work(own_columns: Codes) -> None:
            splits.search(self.table, own_columns, cases, self.settings, found, splits.scratch_for(cases))

        spread(work, columns, effort=int((cases.highs - cases.lows) @ wanted.sum(axis=0)))
        return found

    def _best_columns(self, found: Found) -> Indices:
        """Each node's column, or LEAF. The first column wins a tie."""
        scores = self._scores(found)
        best = scores.max(axis=0)
        return np.where(best > NO_TEST, (scores >= best - TIE).argmax(axis=0), LEAF)

    def _scores(self, found: Found) -> Floats:
        return self._gain_ratios(found) if self.options.criterion == "gain-ratio" else found.gain

    def _gain_ratios(self, found: Found) -> Floats:
        """Only tests of at least average gain compete, since a lopsided split can have a high ratio."""
        competing = (found.gain >= self._average_gains(found) - EPSILON) & (found.split_info > EPSILON)
        return np.where(competing, found.gain / np.maximum(found.split_info, EPSILON), NO_TEST)

    def _average_gains(self, found: Found) -> Floats:
        """By node. Where no test counts, it is infinite, so that none competes."""
        averaged = (found.gain > NO_TEST) & self.in_average[:, None]
        count = averaged.sum(axis=0)
        return np.where(
            count > 0, np.where(averaged, found.gain, 0).sum(axis=0) / np.maximum(count, 1), np.inf
        )

    def _record_sets(self, nodes: Records, searched: Indices, cases: Cases, sketches: Sketches) -> None:
        """Searches again where a set has won, since the first search has no room for every column's set."""
        won = nodes["column"][searched] == np.arange(len(self.data.inputs))[:, None]
        won &= self.has_sets[:, None]
        if not won.any():
            return
        found = self._search(cases, won, sketches, with_sets=True)
        set_sizes = found.cut.sum(axis=0)
        stops = len(self.members) + np.cumsum(set_sizes)
        nodes["set_start"][searched], nodes["set_stop"][searched] = stops - set_sizes, stops
        self.members = np.concatenate([self.members, found.members[joined_ranges(cases.lows, set_sizes)]])

    def _show(self, steps: Growth, level: Level, searched: Indices, cases: Cases, found: Found) -> None:
        """Hands over the searches that gave a test, while the steps have room."""
        columns, scores, averages = level.nodes["column"], self._scores(found), self._average_gains(found)
        for place in np.flatnonzero(columns[searched] != LEAF)[: steps.room].tolist():
            node, own = int(searched[place]), slice(cases.lows[place], cases.highs[place])
            whole = slice(level.starts[node], level.starts[node + 1])
            search = NodeSearch(
                rows=cases.rows[own],
                weights=cases.weights[own],
                chosen=int(columns[node]),
                splits=self.table.splits,
                varies=found.varies[:, place],
                gains=found.gain[:, place],
                split_infos=found.split_info[:, place],
                scores=scores[:, place],
                cuts=found.cut[:, place],
                members=partial(self._best_set, cases, found.sketches, place),
                average_gain=float(averages[place]),
                gain_unit=_gain_unit(self.data, level.rows[whole]),
            )
            steps.searched(level.first + node, (level.rows[whole], level.weights[whole]), search)

    def _best_set(self, cases: Cases, sketches: Sketches, place: int, column: int) -> Codes:
        wanted = np.zeros((len(self.data.inputs), len(cases.lows)), dtype=np.bool_)
        wanted[column, place] = True
        found = self._search(cases, wanted, sketches, with_sets=True)
        return found.members[cases.lows[place] :][: found.cut[column, place]]


def _gain_unit(data: Dataset, rows: Codes) -> float:
    """The fall in variance that a gain of 1 stands for, after `_as_two_classes`."""
    if not data.domain.numeric:
        return 1.0
    spread = float(data.numbers[rows].max()) - float(data.numbers[rows].min())
    return spread * spread / 2


def _as_two_classes(cases: Cases, level: Level, numbers: Floats) -> Cases:
    """Each case of a numeric target as two, so that the search for classes serves it too.

    A number is taken as a mix of its node's lowest and highest value. The gain in the Gini index of those
    two "classes" is then in proportion to the fall in variance.
    """
    mix = numbers[level.rows] / 2  # halved, so that no difference overflows
    mix -= level.for_cases(level.by_node(mix, np.minimum))
    ranges = level.by_node(mix, np.maximum)
    mix /= level.for_cases(np.where(ranges > 0, ranges, 1))
    return cases._replace(
        rows=cases.rows.repeat(2),
        labels=np.tile(np.arange(2, dtype=np.int32), len(mix)),
        weights=np.stack([cases.weights * (1 - mix), cases.weights * mix], axis=1).ravel(),
        lows=2 * cases.lows,
        highs=2 * cases.highs,
        class_counts=np.full_like(cases.class_counts, 2),
    )


def _only(cases: Cases, kept: Indices) -> Cases:
    weights = cases.weights[kept]
    lows, highs = np.searchsorted(kept, (cases.lows, cases.highs))
    # `reduceat` sums from each edge to the next, so every second sum is a node's. An edge must be an index.
    edges = np.stack([lows, highs], axis=1).ravel()
    node_weights = np.add.reduceat(np.append(weights, 0), edges)[::2].copy()
    return cases._replace(
        rows=cases.rows[kept],
        labels=cases.labels[kept],
        weights=weights,
        lows=lows,
        highs=highs,
        node_weights=node_weights,
    )


def _centre_cuts(data: Dataset, tree: Tree) -> None:
    """Moves each cut to the middle of its gap, for the rows that pruning may send there later."""
    nodes = tree.nodes
    with_gap = np.flatnonzero((nodes["column"] != LEAF) & (nodes["above"] - nodes["below"] > 1))
    columns = nodes["column"][with_gap]
    for column in np.unique(columns[tree.splits[columns] == Split.CUT]).tolist():
        cuts = with_gap[columns == column]
        below, above = nodes["below"][cuts], nodes["above"][cuts]
        values: Floats = data.levels[column] if data.numeric[column] else np.arange(float(data.sizes[column]))
        middle = np.searchsorted(values, values[below] / 2 + values[above] / 2, side="right") - 1
        nodes["cut"][cuts] = np.clip(middle, below, above - 1)
