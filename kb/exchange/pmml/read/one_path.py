"""The strategies that give each row one path: none, lastPrediction, nullPrediction, defaultChild."""

from collections.abc import Mapping
from typing import NamedTuple

from kb.engine.bitsets import Mask
from kb.engine.terms import Term, conjoin
from kb.exchange.plain import both, either
from kb.exchange.pmml.read.nodes import Strategy, TreeModel, TreeNode
from kb.exchange.pmml.read.predicates import opposite
from kb.model import FALSE, TRUE, Block, Body, Condition, Rule

_LONG_LIST = 100  # leaves


class _Way(NamedTuple):
    """Where some rows go from a node."""

    condition: Condition
    child: TreeNode | None  # None when they take the node's own score
    penalty: float = 1.0


class _Leaves(NamedTuple):
    in_model: int
    in_rules: int


def as_list(tree: TreeModel) -> Body | None:
    """For BY ORDER, if the tree is a long list of leaves that overlap, of which the first true one counts.

    Under BY UNIQUE each would have to rule out all those before it. A last child may hold more of the list.
    """
    if tree.strategy is not Strategy.NONE or tree.returns_last or tree.penalty < 1:
        return None
    last = tree.root
    while last.children[-1].children and all(_is_scored_leaf(tree, child) for child in last.children[:-1]):
        last = last.children[-1]
    is_long_list = len(last.children) > _LONG_LIST and all(_is_scored_leaf(tree, c) for c in last.children)
    if not is_long_list or tree.overlaps.exclusive([child.true for child in last.children]):
        return None
    return _in_order(tree, tree.root)


def _is_scored_leaf(tree: TreeModel, node: TreeNode) -> bool:
    return not node.children and tree.target.score(node.element) is not None


def _in_order(tree: TreeModel, parent: TreeNode) -> Body:
    body: list[Rule | Block] = []
    for child in parent.children:
        if child.children:
            body.append(Block(tree.writable(child.true), _in_order(tree, child)))
        elif (score := tree.target.score(child.element)) is not None:
            body.append(tree.leaf(child, score, tree.writable(child.true)))
    return tuple(body)


class OnePath:
    """`penalty` scales the confidence each time that a row takes a surrogate or a default child."""

    def __init__(self, tree: TreeModel, penalty: float) -> None:
        self.tree = tree
        self.penalty = penalty

    def body(self) -> Body:
        return self._body(self.tree.root, known={}, penalty=1.0)

    def copied_leaves(self) -> int:
        """How many more leaves there are when each penalty on the way gets its own."""
        leaves = self._count_leaves(self.tree.root)
        return leaves.in_rules - leaves.in_model

    def _count_leaves(self, node: TreeNode) -> _Leaves:
        if not node.children:
            return _Leaves(1, 1)
        entered = [way.child for way in self._ways(node, {}) if way.child]
        below = {child: self._count_leaves(child) for child in node.children}
        in_rules = sum(below[child].in_rules for child in entered)
        return _Leaves(sum(leaves.in_model for leaves in below.values()), max(in_rules, 1))

    def _body(self, parent: TreeNode, known: dict[str, Mask], penalty: float) -> Body:
        """`known` is a box around the rows that get this far, and `penalty` is what they have had."""
        tree = self.tree
        body: list[Rule | Block] = []
        for way in self._ways(parent, known):
            if way.child and way.child.children:
                inside = conjoin([Term(known), tree.space.term(way.condition)]).box
                if below := self._body(way.child, inside, penalty * way.penalty):
                    body += below if way.condition == TRUE else [Block(way.condition, below)]
            else:
                node, condition = way.child or parent, tree.writable(way.condition)
                if (score := tree.target.score(node.element)) is not None:
                    body.append(tree.leaf(node, score, condition, penalty * way.penalty))
        return tuple(body)

    def _ways(self, parent: TreeNode, known: Mapping[str, Mask]) -> list[_Way]:
        tree, children = self.tree, parent.children
        if tree.strategy is Strategy.NONE:  # an unknown predicate counts as false
            stops, passes = [child.true for child in children], [child.not_true for child in children]
            unknown: Condition = FALSE
        else:
            stops, passes = [child.not_false for child in children], [child.false for child in children]
            unknown = self._stopped_by_unknown(children)
        default = _default_child(parent, unknown) if tree.strategy is Strategy.DEFAULT_CHILD else None
        ways = []
        in_the_way = tree.in_the_way([child.true for child in children], stops)
        for child, earlier in zip(children, in_the_way, strict=True):
            enters = both([child.true, *(passes[number] for number in earlier)])
            is_sent = unknown if child is default else FALSE
            if self.penalty == 1:
                ways.append(_Way(either([enters, is_sent]), child))
            else:
                ways.append(_Way(both([enters, opposite(child.by_surrogate)]), child))
                ways.append(_Way(either([both([enters, child.by_surrogate]), is_sent]), child, self.penalty))
        stays = [tree.simplified(both(passes))] if tree.returns_last else []
        if tree.strategy is Strategy.LAST_PREDICTION:
            stays.append(unknown)
        ways.append(_Way(either(stays), None))
        ways = [way._replace(condition=tree.simplified(way.condition, known)) for way in ways]
        return [way for way in ways if way.condition != FALSE]

    def _stopped_by_unknown(self, children: list[TreeNode]) -> Condition:
        first = children[0].unknown
        if all(child.unknown in (first, FALSE) for child in children):  # as when they all test one field
            return first
        return self.tree.meets_unknown(children)


def _default_child(parent: TreeNode, unknown: Condition) -> TreeNode | None:
    wanted = parent.element.get("defaultChild")
    default = next((child for child in parent.children if wanted and child.element.get("id") == wanted), None)
    if default is None and unknown != FALSE:
        raise parent.element.error("its defaultChild is not one of its children")
    return default
