"""A TreeModel as a decision, with what its missingValueStrategy does written into the rules."""

from dataclasses import replace
from typing import assert_never

from kb.exchange.markup import Node
from kb.exchange.pmml.read.many_paths import aggregate_nodes, weighted_confidence
from kb.exchange.pmml.read.nodes import Strategy, TreeModel
from kb.exchange.pmml.read.one_path import OnePath, as_list
from kb.exchange.pmml.read.predicates import Predicates
from kb.exchange.pmml.read.target import Target
from kb.model import TRUE, Body, Decision, Policy, Role

_MOST_COPIES = 2_000  # of leaves, made to keep a penalty; their number can double at each level


def read_tree(model: Node, predicates: Predicates, target: Target) -> Decision:
    tree = TreeModel(model, predicates, target)
    root = tree.root
    adds_leaves = tree.strategy in (Strategy.WEIGHTED_CONFIDENCE, Strategy.AGGREGATE_NODES)
    if adds_leaves and target.numeric:
        raise model.error(f"{tree.strategy} needs classes, and this tree predicts a number")
    if root.true != TRUE:
        raise root.element.error("the root's predicate must be True")
    penalty = tree.penalty
    if penalty < 1 and (adds_leaves or OnePath(tree, penalty).copied_leaves() > _MOST_COPIES):
        target.notes.append("Confidences leave out the model's missingValuePenalty.")
        penalty = 1.0
    if not root.children:
        return target.decision(_only_a_default(tree), Policy.ORDER)
    if listed := as_list(tree):
        return target.decision(listed, Policy.ORDER)
    match tree.strategy:
        case Strategy.NONE | Strategy.LAST_PREDICTION | Strategy.NULL_PREDICTION | Strategy.DEFAULT_CHILD:
            return target.decision(OnePath(tree, penalty).body(), Policy.UNIQUE)
        case Strategy.WEIGHTED_CONFIDENCE:
            return target.decision(weighted_confidence(tree, root), Policy.TREE)
        case Strategy.AGGREGATE_NODES:
            return target.decision(aggregate_nodes(tree, root).body, Policy.COUNTS)
        case _:
            assert_never(tree.strategy)


def _only_a_default(tree: TreeModel) -> Body:
    score = tree.target.score(tree.root.element)
    return () if score is None else (replace(tree.leaf(tree.root, score, TRUE), role=Role.DEFAULT),)
