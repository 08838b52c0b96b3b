"""C4.5rules: the paths of C4.5 trees, made more general, chosen by description length and put in order.

Quinlan, "C4.5: Programs for Machine Learning", Morgan Kaufmann, 1993, chapter 5.

    Make a rule of each path                         _trees, paths.Paths
    Drop the conditions that it does not need        bitsets.generalise
    Choose the rules by description length           selection.Selector._hill_climb, bitsets.sweep
    Put the classes in order                         selection.Selector._class_order
    Choose the default                               selection.Selector.by_confidence and by_class

The steps are the book's, but most details are those of its successor, C5.0: every node of a pruned tree gives
a rule, conditions are judged by Laplace's estimate, and one hill climb chooses for all classes at once.
Unlike both, it draws on two trees, and judges a choice by the errors of the ordered list. That leaves nothing
for the book's last step, which deletes the rules that do more harm than good.
"""

import math
from dataclasses import replace
from typing import assert_never

import numpy as np

from kb.learners.c45rules.bitsets import Objective, Rows
from kb.learners.c45rules.candidates import candidates
from kb.learners.c45rules.paths import Paths
from kb.learners.c45rules.selection import RuleList, Selector
from kb.learners.c45rules.steps import RulesSteps
from kb.learners.dataset import Dataset
from kb.learners.jit import as_limit
from kb.learners.options import LONG_LIST, C45Options, C45RulesOptions, RuleOrder
from kb.learners.sampling import as_frequencies
from kb.learners.steps.recorder import claim_recorder
from kb.learners.trees import c45
from kb.learners.trees.learner import require_classes
from kb.learners.trees.leaves import labelled_by_cost
from kb.learners.trees.levels import Level, refill
from kb.learners.trees.limits import within_rules
from kb.learners.trees.pruning import pruned_tree
from kb.learners.trees.tree import Tree
from kb.model import TRUE, Decision, Policy, Role, Rule

_MOST_LEAVES = 5000  # in a tree that gives candidates, so that time grows only as the rows do
_MANY_VALUES = 100  # of a category; a branch for each of more would leave too few rows for any rule
_SECOND_TREE_DEPTH = 50  # splitting off one value at a time could go as deep as a category has values
_HIGHEST_ERROR_RATE = 0.45  # as in C5.0; from a half on, a wrong row could cost no more than a right one


def learn(data: Dataset, options: C45RulesOptions) -> Decision:
    require_classes(data, options.method)
    data = as_frequencies(data)
    classic_tree, second_tree = _trees(data, options)
    paths = Paths(data, [classic_tree, second_tree])

    data = _in_leaf_order(data, classic_tree)
    rows = Rows.of(data.y, len(data.classes), data.weights)
    rules, pool = candidates(data, rows, paths.all, as_limit(options.max_rule_conditions))
    objective = Objective(
        error_bits=_error_bits(data, classic_tree),
        max_rules=as_limit(options.max_rules),
        max_conditions=as_limit(options.max_conditions),
    )
    selector = Selector(data, rows, pool, objective)
    chosen, default = _select(selector, options.order)
    if data.costs is not None:
        losses = selector.decided(chosen, data.weights)[-1] @ data.cost_shares
        if losses.min() < losses[default]:
            default = int(losses.argmin())
    while chosen and rules[chosen[-1]].label == default:  # the default says the same
        chosen.pop()
    if recorder := claim_recorder(data):
        steps = RulesSteps(recorder, paths)
        steps.shortened(rows, as_limit(options.max_rule_conditions))
        steps.chosen(rules, pool, chosen, default, objective.error_bits)

    decided, body = selector.decided(chosen, data.row_weights), []
    for place, rule in enumerate(chosen):
        conclusion = data.classes[rules[rule].label]
        counts = data.counts(decided[place], conclusion)
        body.append(Rule(paths.condition(rules[rule]), conclusion, counts, name=f"r{place + 1}"))
    conclusion = data.classes[default]
    body.append(Rule(TRUE, conclusion, data.counts(decided[-1], conclusion), Role.DEFAULT))
    return data.decision(tuple(body), Policy.ORDER)


def _trees(data: Dataset, options: C45RulesOptions) -> tuple[Tree, Tree]:
    """C4.5's tree, and one grown another way, for the rules that the first one's early choices hide."""

    def tree(tree_options: C45Options) -> Tree:
        pruned = pruned_tree(data, tree_options, c45.GUARDS)
        return labelled_by_cost(data, within_rules(data, pruned, _MOST_LEAVES))

    most_values = data.sizes[~data.numeric].max(initial=0)
    classic = C45Options(
        categories="each" if most_values <= _MANY_VALUES else "groups",
        min_leaf=options.min_leaf,
        confidence_factor=options.confidence_factor,
    )
    second = replace(classic, criterion="gain", categories="one", max_depth=_SECOND_TREE_DEPTH)
    return tree(classic), tree(second)


def _in_leaf_order(data: Dataset, tree: Tree) -> Dataset:
    """Like rows side by side, so that a rule's rows lie in few words of a bitset."""
    leaves = np.zeros(data.rows, dtype=np.int64)

    def note(level: Level) -> None:
        leaves[level.rows] = level.for_cases(level.nodes["origin"])

    refill(data, tree, data.weights, visit=note)
    return data.take(np.argsort(leaves * len(data.classes) + data.y, kind="stable"))


def _error_bits(data: Dataset, tree: Tree) -> float:
    """How many more bits a wrong row takes than a right one, at the tree's Laplace error rate."""
    nodes, other_classes = tree.nodes[tree.reachable()], max(len(data.classes) - 1, 1)
    errors = nodes["errors"][nodes["child_count"] == 0].sum()
    rate = min((errors + other_classes) / (nodes["weight"][0] + other_classes + 1), _HIGHEST_ERROR_RATE)
    return math.log2(other_classes * (1 - rate) / rate)


def _select(selector: Selector, order: RuleOrder) -> RuleList:
    by_confidence = selector.by_confidence()
    match order:
        case "confidence":
            return by_confidence
        case "class":
            return selector.by_class(by_confidence)
        case "auto":
            return (
                selector.by_class(by_confidence) if len(by_confidence.rules) <= LONG_LIST else by_confidence
            )
        case _:
            assert_never(order)
