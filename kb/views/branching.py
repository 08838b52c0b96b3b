"""A tree ready to draw, and the one that a decision BY TREE spells out."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from kb.engine.policies import Judge
from kb.model import Block, Body, Condition, Counts, Role, Value, branches, negate
from kb.views.palette import painted_value


@dataclass
class Node:
    condition: Condition | None = None  # leads here from the parent; None for "otherwise"
    children: list["Node"] = field(default_factory=list)
    outcomes: tuple[Value | None, ...] = ()  # what may come of it; None is "no decision", a formula its text
    places: tuple[int, ...] = ()  # of a leaf's rules
    counts: Counts = ()
    by_model: bool = False  # a scoring model may decide here
    folded: bool = False  # its branches are left out
    summary: str = ""  # a few words on what lies under it, to show when it is folded
    share: float = 0.0  # the part of the highlighted record that comes here

    def walk(self) -> Iterator["Node"]:
        waiting = [self]
        while waiting:
            node = waiting.pop()
            yield node
            waiting += reversed(node.children)

    def leaves(self) -> list["Node"]:
        return [node for node in self.walk() if not node.children]


def joined(condition: Condition | None, children: list[Node]) -> Node:
    """A node above these."""
    return Node(
        condition,
        children,
        outcomes=tuple(dict.fromkeys(outcome for child in children for outcome in child.outcomes)),
        counts=summed_counts([child.counts for child in children]),
        by_model=any(child.by_model for child in children),
        share=sum(child.share for child in children),
    )


def summed_counts(parts: Sequence[Counts]) -> Counts:
    """Empty unless every part has counts."""
    if not all(parts):
        return ()
    totals: dict[str, float] = {}
    for counts in parts:
        for name, count in counts:
            totals[name] = totals.get(name, 0.0) + count
    return tuple(totals.items())


def written_tree(judge: Judge, shares: Mapping[int, float]) -> Node:
    """The blocks as they nest. OVERRIDE rules come first, as branches of a node above them.

    `shares` holds the record's part in each rule, by place.
    """
    rule_places = iter(judge.rule_places)

    def leaf(place: int, condition: Condition | None) -> Node:
        rule = judge.written[place]
        return Node(
            condition,
            outcomes=() if rule.from_model else (painted_value(rule),),
            places=(place,),
            counts=rule.counts or (),
            by_model=rule.from_model,
            share=shares.get(place, 0.0),
        )

    def nodes_of(body: Body) -> list[Node]:
        level = list(branches(body))
        nodes = []
        for spelled_out, item in level:
            # After several IFs, "otherwise" reads better than the negation of them all.
            condition = None if item.role is Role.ELSE and len(level) > 2 else spelled_out
            if isinstance(item, Block):
                nodes.append(joined(condition, nodes_of(item.body)))
            else:
                nodes.append(leaf(next(rule_places), condition))
        return nodes

    default = [leaf(place, None) for place, _ in judge.fallback.parts]
    top = nodes_of(judge.decision.body) + default
    if not top:
        root = Node(outcomes=(None,))
    elif len(top) == 1 and top[0].condition is None:
        root = top[0]
    else:
        root = joined(None, top)
    overrides = [leaf(place, judge.written[place].condition) for place in judge.override_places]
    if len(overrides) == 1 and overrides[0].condition:
        root.condition = negate(overrides[0].condition)
    return joined(None, [*overrides, root]) if overrides else root
