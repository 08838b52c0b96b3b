"""The thresholds of a decision: which may move, how far, and the file once one has.

A threshold's *cut* says where it divides the values. Among whole numbers `n <= 3` and `n >= 4` have one cut,
called 3. Cuts are floats, as are the columns that they are fitted to.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeGuard

from kb.editing.limits import fixed_conditions, is_plain, is_protected
from kb.learners.thresholds import in_unit, readable_threshold
from kb.model import (
    Block,
    Body,
    Compare,
    Condition,
    Decision,
    Domain,
    Kind,
    Role,
    Rule,
    RuleFile,
    Test,
    all_of,
    any_of,
    branches,
    conjuncts,
    constants,
    is_number,
    map_tests,
    tests,
    walk,
)
from kb.model.number import Written


class Span(NamedTuple):
    """The cuts strictly between two others."""

    low: float
    high: float


@dataclass(frozen=True)
class Threshold:
    """The tests of sibling statements that cut a name at one place, and so must move together."""

    decision: str
    name: str
    domain: Domain
    cut: float
    path: tuple[int, ...]  # to the block that holds the statements: an index for each level of nesting
    statements: tuple[int, ...]  # their indexes in that block
    sides: frozenset[bool]  # for each test, whether it cuts above its value, as `<=` and `>` do

    def cut_between(self, below: float, above: float) -> float:
        """One between two neighbouring values, at which its tests read well: `>= 3`, and not `>= 2.5`."""
        domain = self.domain
        if domain.quantity and below.is_integer() and above.is_integer() and len(self.sides) == 1:
            domain = Domain(Kind.INTEGER)
        value = readable_threshold(below, above, domain)
        if True in self.sides:
            return value
        return (value if value > below else above) - self.domain.whole

    def is_made_by(self, test: Test) -> TypeGuard[Compare]:
        return is_threshold(test) and test.name == self.name and cut_of(test, self.domain) == self.cut

    def moved_test(self, test: Compare, cut: float) -> Compare:
        step = 1 if self.domain.whole and not _cuts_above_its_value(test) else 0  # `n < 4` cuts at 3
        in_percent = isinstance(test.value, Written) and test.value.text.endswith("%")
        return replace(test, value=in_unit(float(cut + step), "percent" if in_percent else None))

    def moved(self, file: RuleFile, cut: float) -> RuleFile:
        """The file with these tests at another cut."""

        def moved_test(test: Test) -> Test:
            return self.moved_test(test, cut) if self.is_made_by(test) else test

        def moved_body(body: Body, path: tuple[int, ...]) -> Body:
            items = list(body)
            if path:
                block = _block_at(body, path[0])
                items[path[0]] = replace(block, body=moved_body(block.body, path[1:]))
            else:
                for at in self.statements:
                    items[at] = replace(body[at], condition=map_tests(body[at].condition, moved_test))
            return tuple(items)

        decision = file.decisions[self.decision]
        return file.with_decision(replace(decision, body=moved_body(decision.body, self.path)))

    def scope(self, file: RuleFile) -> Condition:
        """Where this is false, the cut makes no difference: the blocks around it, and the tests beside it."""
        body, around = file.decisions[self.decision].body, []
        for at in self.path:
            around.append(next(condition for condition, item in branches(body) if item is body[at]))
            body = _block_at(body, at).body
        beside = (
            all_of(
                part for part in conjuncts(body[at].condition) if not any(map(self.is_made_by, tests(part)))
            )
            for at in self.statements
        )
        return all_of([*around, any_of(beside)])

    def room(self, file: RuleFile) -> Span:
        """Up to the constants that it must not pass, or a range would turn empty or branches overlap."""
        cuts = [
            cut
            for item in self._related(file.decisions[self.decision])
            for test in tests(item.condition)
            if test.name == self.name
            for cut in self._limits_set_by(test)
        ]
        return Span(
            max((cut for cut in cuts if cut <= self.cut), default=-math.inf),
            min((cut for cut in cuts if cut >= self.cut), default=math.inf),
        )

    def _related(self, decision: Decision) -> Iterator[Rule | Block]:
        """The levels above its statements, those and all below; among exclusive rules, their siblings too."""
        body = decision.body
        for at in self.path:
            yield from body
            body = _block_at(body, at).body
        yield from walk(body if decision.traits.exclusive else tuple(body[at] for at in self.statements))

    def _limits_set_by(self, test: Test) -> list[float]:
        if is_threshold(test):
            cut = cut_of(test, self.domain)
            return [] if cut == self.cut else [cut]
        # `x = 5` beside `x < 5` and `x > 5` pins them. Among whole numbers it cuts on both sides of 5.
        values = [float(value) for value in constants(test)]
        return values + [value - 1 for value in values] if self.domain.whole else values


def is_threshold(test: Test) -> TypeGuard[Compare]:
    return isinstance(test, Compare) and test.is_bound and is_number(test.value)


def thresholds_in(condition: Condition) -> Iterator[Compare]:
    return filter(is_threshold, tests(condition))


def cut_of(test: Compare, domain: Domain) -> float:
    value = float(test.value)
    if not domain.whole:
        return value
    return math.floor(value) if _cuts_above_its_value(test) else math.ceil(value) - 1


def _cuts_above_its_value(test: Compare) -> bool:
    return test.op in ("<=", ">")


def movable_thresholds(decision: Decision, file: RuleFile) -> Iterator[Threshold]:
    """Outermost first. An OVERRIDE, `# kb: keep`, a named constant or a PROTECTED input pins one."""
    # A worked-out date may fall within a day, but a threshold on it cannot.
    domains = {name: replace(file.domains[name], fractional=False) for name in decision.names}
    protected = {name for name in decision.names if is_protected(name, file)}

    def in_body(body: Body, path: tuple[int, ...]) -> Iterator[Threshold]:
        held = fixed_conditions(body)
        for (name, cut), found in _tests_by_cut(body, domains).items():
            fixed = held | {at for at, test in found if name in protected or not is_plain(test.value)}
            statements = tuple(sorted({at for at, _ in found}))
            on_both_sides = len({test.is_upper_bound for _, test in found}) > 1
            together = decision.traits.exclusive or on_both_sides
            for group in [statements] if together else [(at,) for at in statements]:
                if fixed.isdisjoint(group):
                    sides = frozenset(_cuts_above_its_value(test) for at, test in found if at in group)
                    yield Threshold(decision.name, name, domains[name], cut, path, group, sides)
        for at, item in enumerate(body):
            if isinstance(item, Block) and not item.source.kept:
                yield from in_body(item.body, (*path, at))

    return in_body(decision.body, ())


def _tests_by_cut(
    body: Body, domains: Mapping[str, Domain]
) -> dict[tuple[str, float], list[tuple[int, Compare]]]:
    """For each name and cut at one level, the tests that make it, each with its statement's index."""
    found = defaultdict(list)
    for at, item in enumerate(body):
        if item.role is Role.IF:
            for test in thresholds_in(item.condition):
                found[test.name, cut_of(test, domains[test.name])].append((at, test))
    return found


def _block_at(body: Body, at: int) -> Block:
    block = body[at]
    assert isinstance(block, Block)
    return block
