"""The ways of cutting a grown tree back."""

import math
from dataclasses import replace
from typing import assert_never

import numpy as np

from kb.arrays import Flags, Floats
from kb.learners.dataset import Dataset
from kb.learners.jit import lean_kernel
from kb.learners.options import TreeOptions
from kb.learners.sampling import Deal
from kb.learners.trees import routing
from kb.learners.trees.grower import EPSILON, grow
from kb.learners.trees.guards import Guards
from kb.learners.trees.levels import Level, refill
from kb.learners.trees.steps.cutting import TreeSteps, Way
from kb.learners.trees.tree import LOOSE_TIE, TIE, Records, Split, Table, Tree, target_unit
from kb.progress import progress

_CONFIDENCE_FACTOR = 0.25  # C4.5's default
# C4.5 interpolates the normal deviate for a confidence factor in this table.
_FACTORS = (0, 0.001, 0.005, 0.01, 0.05, 0.1, 0.2, 0.4, 1)
_DEVIATES = (4, 3.09, 2.58, 2.33, 1.65, 1.28, 0.84, 0.25, 0)

_HOLD_ONE_IN = 3  # for reduced-error pruning, unless `validation` is given

_FOLDS = 10  # as in CART
_ENOUGH_HELD_OUT = 10_000  # rows; on a large table, the first folds are enough to choose alpha
# The alphas tried fall in equal ratios from the root's error, which leaves no test, to this part of one row's
# share of it, which leaves nearly all.
_ALPHAS_TRIED, _LOWEST_ALPHA = 60, 0.1


def pruned_tree(data: Dataset, options: TreeOptions, guards: Guards, steps: TreeSteps | None = None) -> Tree:
    """A tree grown and pruned as the options say, with the figures of all rows."""
    match options.prune:
        case "none":
            return _unpruned(data, options, guards, steps)
        case "error-based":
            confidence = options.confidence_factor or _CONFIDENCE_FACTOR
            return _error_based(data, _unpruned(data, options, guards, steps), float(confidence), steps)
        case "reduced-error":
            return _reduced_error(data, options, guards, steps)
        case "mdl":
            return _shortest_description(data, _unpruned(data, options, guards, steps), steps)
        case "cost-complexity":
            return _cost_complexity(data, options, guards, steps)
        case _:
            assert_never(options.prune)


def _unpruned(
    data: Dataset, options: TreeOptions, guards: Guards, steps: TreeSteps | None, price: float = 0.0
) -> Tree:
    tree = grow(data, options, guards, data.weights, steps.growth if steps else None, price)
    if guards.collapse:
        return _cheapest_subtree(tree, "collapse", steps, as_leaf=tree.nodes["errors"], as_test=EPSILON)
    return tree


def _error_based(data: Dataset, tree: Tree, confidence: float, steps: TreeSteps | None) -> Tree:
    """C4.5's pruning by estimated errors, which may also put a node's largest branch in its place."""
    table = Table.of(data, tree.splits, data.weights)
    cases = routing.sorter_for(table, np.arange(data.rows, dtype=np.int32), np.ones(data.rows))
    z = float(np.interp(confidence, _FACTORS, _DEVIATES))
    pruning, top = routing.start_pruning(tree, data, confidence, z, with_notes=steps is not None), 0
    with progress("pruning", unit="steps") as advance:
        while top >= 0:
            top = routing.prune_by_errors(table, cases, pruning, top)
            if steps:
                steps.estimated(pruning.notes)
            advance(1)
    del cases  # frees them before `refill` makes its own
    pruned = refill(data, replace(tree, nodes=pruning.nodes), data.weights)
    if steps:
        steps.pruned_by_errors(tree, pruned, confidence)
    return pruned


def _reduced_error(data: Dataset, options: TreeOptions, guards: Guards, steps: TreeSteps | None) -> Tree:
    """Grows on some rows and keeps the tests that lower the error on the others.

    Quinlan, "Simplifying decision trees", International Journal of Man-Machine Studies 27, 1987.
    """
    one_in = 1 / options.validation if options.validation else _HOLD_ONE_IN
    held = Deal(data, options.seed).held(one_in)
    if steps:
        steps.held_out(held)
    tree = _grown_without(data, options, guards, held, steps)
    pruned = _cheapest_subtree(tree, "reduced-error", steps, as_leaf=tree.nodes["held_errors"])
    return refill(data, pruned, data.weights)


def _shortest_description(data: Dataset, tree: Tree, steps: TreeSteps | None) -> Tree:
    """The subtree that takes the fewest bits, together with the classes of the rows that it gets wrong.

    The idea, but not the code for trees, is that of Quinlan and Rivest, "Inferring decision trees using the
    minimum description length principle", Information and Computation 80, 1989.
    """
    nodes, classes = tree.nodes, len(data.classes)
    if len(nodes) == 1:
        return tree
    weight = nodes["weight"]
    errors = np.maximum(nodes["errors"], 1e-300)  # makes 0 log 0 come out as 0
    exception_bits = errors * np.log2(weight / errors * (classes - 1))
    exception_bits += (weight - errors) * np.log2(weight / (weight - errors))
    error_rate_bits = np.log2(weight + 1) / 2
    # Each node takes one bit to say whether it is a leaf, and then names its class or its column.
    as_leaf = 1 + math.log2(classes) + error_rate_bits + exception_bits
    as_test = 1 + math.log2(len(data.inputs)) + _split_bits(data, tree)
    return _cheapest_subtree(tree, "mdl", steps, as_leaf, as_test)


def _split_bits(data: Dataset, tree: Tree) -> Floats:
    """The bits that name each node's test, once its column is known."""
    nodes = tree.nodes
    # A node has no more values than rows.
    values: Floats = np.clip(nodes["weight"], 2, data.sizes[nodes["column"]].clip(min=2))
    listing_members: Floats = np.log2(values) * (nodes["set_stop"] - nodes["set_start"])

    def bits(split: Split) -> Floats:
        match split:
            case Split.CUT:
                return np.log2(values - 1)
            case Split.EACH:
                return np.zeros(len(nodes))
            case Split.GROUP:
                return np.minimum(values - 1, listing_members)  # or a bit for each value but the first
            case Split.ONE:
                return listing_members
            case _:
                assert_never(split)

    return np.select([tree.splits[nodes["column"]] == split for split in Split], list(map(bits, Split)))


def _cost_complexity(data: Dataset, options: TreeOptions, guards: Guards, steps: TreeSteps | None) -> Tree:
    """CART's pruning: the subtree with the least error rate plus alpha for each leaf."""
    # The steps show the whole tree. Otherwise the root will do until alpha says how far to grow.
    tree = _unpruned(data, options, guards, steps, price=0.0 if steps else math.inf)
    root = tree.nodes[0]
    if root["errors"] <= 0 or (steps and not root["child_count"]):
        return tree
    if options.alpha is None:
        alpha = _cross_validated_alpha(data, root["errors"] / root["weight"], options, guards, steps)
    else:
        unit = target_unit(data)
        alpha = options.alpha / unit / unit  # the square of a unit may overflow
    if not steps:
        tree = _unpruned(data, options, guards, steps, price=alpha * root["weight"])
    return _cheapest_subtree(tree, "cost-complexity", steps, _leaf_costs(tree.nodes, alpha))


def _leaf_costs(nodes: Records, alpha: float) -> Floats:
    costs: Floats = nodes["errors"] + alpha * nodes["weight"][0]
    return costs


def _cross_validated_alpha(
    data: Dataset, root_error: float, options: TreeOptions, guards: Guards, steps: TreeSteps | None
) -> float:
    """The alpha that does best on rows held out. Of equally good ones, the highest."""
    observations = int(data.repeats.sum())
    alphas = np.geomspace(root_error, root_error * _LOWEST_ALPHA / observations, _ALPHAS_TRIED)
    folds = min(_FOLDS, observations)
    folds_used = min(folds, math.ceil(_ENOUGH_HELD_OUT * folds / observations))
    deal, losses = Deal(data, options.seed), np.zeros(len(alphas))
    with progress("cross-validating", folds_used, "folds") as advance:
        for fold in range(folds_used):
            fold_tree = _grown_without(data, options, guards, deal.held(folds, fold))
            losses += _held_errors(fold_tree.nodes, alphas)
            advance(1)
    best = int(np.argmax(losses <= losses.min() * (1 + LOOSE_TIE)))
    if steps:
        steps.cross_validated(alphas, losses, best, folds_used)
    return float(alphas[best])


def _held_errors(nodes: Records, alphas: Floats) -> Floats:
    """The errors on the rows held out, with the tree pruned at each alpha."""
    as_test, leaves = np.zeros(len(nodes)), np.empty(len(nodes), dtype=np.bool_)
    errors = np.empty(len(alphas))
    for step, alpha in enumerate(alphas):
        held_errors = nodes["held_errors"].copy()
        _choose_leaves(nodes, _leaf_costs(nodes, alpha), as_test, held_errors, leaves)
        errors[step] = held_errors[0]
    return errors


def _grown_without(
    data: Dataset, options: TreeOptions, guards: Guards, held: Floats, steps: TreeSteps | None = None
) -> Tree:
    """A tree grown without this share of each row, with the nodes' `held_errors` on that share."""
    held_weights, unit = data.weights * held, target_unit(data)

    def score(level: Level) -> None:
        if data.domain.numeric:
            loss = (data.numbers[level.rows] / unit - level.for_cases(level.nodes["mean"] / unit)) ** 2
        else:
            loss = data.y[level.rows] != level.for_cases(level.nodes["label"])
        level.nodes["held_errors"] = level.by_node(loss * level.fractions * held_weights[level.rows])

    kept_weights = data.weights - held_weights
    tree = grow(data, options, guards, kept_weights, steps.growth if steps else None)
    return refill(data, tree, kept_weights, visit=score)


def _cheapest_subtree(
    tree: Tree, way: Way, steps: TreeSteps | None, as_leaf: Floats, as_test: Floats | float = 0.0
) -> Tree:
    """The subtree whose leaves and tests cost the least in all; the smaller on a tie."""
    size = len(tree.nodes)
    leaves = np.empty(size, dtype=np.bool_)
    costs, test_costs = as_leaf.copy(), np.full(size, as_test)
    _choose_leaves(tree.nodes, costs, test_costs, np.zeros(size), leaves)
    if steps:
        steps.cheapest_chosen(way, tree, as_leaf, test_costs, costs, leaves)
    return tree.pruned_at(leaves)


@lean_kernel
def _choose_leaves(nodes: Records, costs: Floats, as_test: Floats, summed: Floats, leaves: Flags) -> None:
    """Marks, from the bottom up, the `leaves`: the nodes that cost no more than their cheapest subtree.

    `costs` and `summed` start with a figure for each node as a leaf, and end with that of its cheapest
    subtree. `summed` has no say in the choice.
    """
    for index in range(len(nodes) - 1, -1, -1):
        first_child, child_count = nodes[index]["first_child"], nodes[index]["child_count"]
        subtree_cost, subtree_sum = as_test[index], 0.0
        for child in range(first_child, first_child + child_count):
            subtree_cost += costs[child]
            subtree_sum += summed[child]
        leaves[index] = child_count == 0 or costs[index] <= subtree_cost + TIE * abs(subtree_cost)
        if not leaves[index]:
            costs[index], summed[index] = subtree_cost, subtree_sum
