"""Edits that may make a decision smaller. Most are safe only once the solver has proved them."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from enum import IntEnum, auto
from typing import Literal, NamedTuple

from kb.analysis.regions.boxes import Boxes, Inhabited
from kb.analysis.regions.merging import can_merge, implied_parts, joined, neighbours
from kb.analysis.simplify.edits import Edits, Item, comments_of, with_comments
from kb.engine.outcome import leaf_shares
from kb.engine.terms import Space, Term, conjoin
from kb.model import Block, Body, Counts, Decision, Role, Rule, all_of, branches, conjuncts


class Safety(IntEnum):
    """How likely an edit is to keep the decisions. The safest are tried first."""

    SURE = auto()  # masks prove it, and such edits do not get in each other's way
    LIKELY = auto()
    UNLIKELY = auto()


class Rewrite(NamedTuple):
    action: Literal["drop", "shorten", "collapse", "merge", "leave to ELSE"]
    touched: Body  # the statements that it changes
    edits: Edits
    safety: Safety

    @property
    def key(self) -> Hashable:
        """The same from round to round, though the statements are new objects."""
        return self.action, self.touched, tuple(self.edits.values())


def _pruned(item: Item) -> Iterator[Rewrite]:
    """Without the statement, and without each of its tests."""
    yield Rewrite("drop", (item,), {id(item): None}, Safety.UNLIKELY)
    parts = conjuncts(item.condition)
    for at in range(len(parts) if len(parts) > 1 else 0):
        shorter = replace(item, condition=all_of(parts[:at] + parts[at + 1 :]))
        yield Rewrite("shorten", (item,), {id(item): shorter}, Safety.UNLIKELY)


class Rewriter:
    def __init__(
        self, decision: Decision, space: Space, is_fixed: Callable[[Item], bool], in_full: bool
    ) -> None:
        """With `in_full`, it offers what `pruning` would drop too, and calls no merge sure."""
        self.in_full = in_full
        self.decision = decision
        self.space = space
        self.is_fixed = is_fixed
        self.boxes = Boxes(decision, space, Inhabited(space, declared=False))
        self._positions = {id(leaf.rule): position for position, leaf in enumerate(self.boxes.leaves)}

    def rewrites(self) -> Iterator[Rewrite]:
        """They may touch the same statements."""
        for rule in self.decision.overrides:
            if not self.is_fixed(rule):
                yield Rewrite("drop", (rule,), {id(rule): None}, Safety.UNLIKELY)
                yield from self._shortened(rule)
        yield from self._level(self.decision.body, Term({}))

    def _level(self, body: Body, above: Term) -> Iterator[Rewrite]:
        items, terms = [], []
        for condition, item in branches(body):
            items.append(item)
            terms.append(self.space.term(condition))
            whole = conjoin([above, terms[-1]])
            if not self.is_fixed(item):
                if not all(whole.box.values()):  # it contradicts itself or its path
                    yield Rewrite("drop", (item,), {id(item): None}, Safety.LIKELY)
                yield from self._shortened(item)
                if self.in_full:
                    yield from _pruned(item)
                if isinstance(item, Block):
                    yield from self._collapsed(item)
            if isinstance(item, Block):
                yield from self._level(item.body, whole)
        rules = [item if isinstance(item, Rule) and not self.is_fixed(item) else None for item in items]
        has_else = bool(items) and items[-1].role is Role.ELSE
        yield from self._merged(rules, terms, has_else)
        if has_else:
            yield from self._left_to_else(rules)

    def _shortened(self, item: Item) -> Iterator[Rewrite]:
        if implied := implied_parts(item.condition, self.space):
            parts = [part for index, part in enumerate(conjuncts(item.condition)) if index not in implied]
            safety = Safety.LIKELY if self.in_full else Safety.SURE
            yield Rewrite("shorten", (item,), {id(item): replace(item, condition=all_of(parts))}, safety)

    def _collapsed(self, block: Block) -> Iterator[Rewrite]:
        """A block of rules that all say the same, as one rule."""
        rules = [item for item in block.body if isinstance(item, Rule)]
        if len(rules) == len(block.body) and len(set(map(self._what_it_says, rules))) == 1:
            rule = replace(
                self._pooled(rules),
                condition=block.condition,
                role=block.role,
                source=block.source,
                because=rules[0].because or block.because,
            )
            comments = [line for gone in rules for line in comments_of(gone)]
            edits = {id(block): with_comments(rule, comments)}
            yield Rewrite("collapse", (block,), edits, self._safety_of_pooling(rules))

    def _merged(
        self, rules: Sequence[Rule | None], terms: Sequence[Term], has_else: bool
    ) -> Iterator[Rewrite]:
        """Two siblings that say the same, as one rule. `rules` has None for a sibling that is to stay."""
        keys = [self._what_it_says(rule) if rule and rule.role is Role.IF else None for rule in rules]
        for first, second, name in neighbours(keys, terms, self.space):
            one, other = rules[first], rules[second]
            assert one is not None and other is not None  # they have keys
            condition = joined(one.condition, other.condition, name, self.space)
            if condition and (safety := self._safety_of_merging(one, other, has_else)):
                edits = {id(one): replace(self._pooled([one, other]), condition=condition), id(other): None}
                yield Rewrite("merge", (one, other), edits, safety)

    def _left_to_else(self, rules: Sequence[Rule | None]) -> Iterator[Rewrite]:
        """Drops a rule that says what its ELSE does. Another IF must remain."""
        *earlier, last = rules
        if last is None or len(earlier) < 2:
            return
        for rule in earlier:
            if rule and self._what_it_says(rule) == self._what_it_says(last):
                edits = {id(rule): None, id(last): self._pooled([last, rule])}
                yield Rewrite("leave to ELSE", (rule, last), edits, self._safety_of_pooling([rule, last]))

    def _what_it_says(self, rule: Rule) -> Hashable:
        """Equal for rules that can be pooled."""
        votes = rule.counts if self.decision.traits.votes_with_counts else rule.weight
        return rule.conclusion, votes, rule.counts is None, rule.because

    def _safety_of_merging(self, one: Rule, other: Rule, has_else: bool) -> Safety | None:
        """None if it is not worth trying."""
        if self.decision.traits.shares_rows or has_else or self.in_full:
            return self._safety_of_pooling([one, other])
        if not can_merge(self.boxes, self._positions[id(one)], self._positions[id(other)]):
            return None
        # Moving a rule up may pass one that a blank in a required input leaves unknown.
        return Safety.LIKELY if self.space.blank_sources_of(self.decision.names) else Safety.SURE

    def _safety_of_pooling(self, rules: Sequence[Rule]) -> Safety:
        """Pooling leaves should change nothing if they give a blend the same shares."""
        if not self.decision.traits.shares_rows:
            return Safety.LIKELY
        shares = {leaf_shares(rule, self.decision) if self.decision.classes else () for rule in rules}
        return Safety.LIKELY if len(shares) == 1 and rules[0].counts is not None else Safety.UNLIKELY

    def _pooled(self, rules: Sequence[Rule]) -> Rule:
        """The first rule with the counts of all, unless its counts are its votes."""
        first = rules[0]
        if first.counts is None or self.decision.traits.votes_with_counts:
            return first
        totals = dict.fromkeys(self.decision.classes or ("rows",), Decimal(0))
        for rule in rules:
            for name, count in rule.counts or ():
                totals[name] += Decimal(repr(float(count)))  # so that 0.1 and 0.2 make 0.3
        counts: Counts = tuple((name, float(total)) for name, total in totals.items() if total)
        return replace(first, counts=counts or first.counts)
