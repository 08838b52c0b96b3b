"""Conditions and their algebra. What a test means for a value is settled in `kb.engine.cells`."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, TypeVar, assert_never

from kb.model.domain import Value, as_number
from kb.model.number import Written

Operator = Literal["=", "!=", "<", "<=", ">", ">="]
OPPOSITE: dict[Operator, Operator] = {"=": "!=", "!=": "=", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}
MIRRORED: dict[Operator, Operator] = {"=": "=", "!=": "!=", "<": ">", ">": "<", "<=": ">=", ">=": "<="}


class WrittenText(str, Written):
    """Text that prints as its author gave it: by the name of a LET, or in quotes that it could do without."""


Item = TypeVar("Item")


class NamedList(tuple[Item, ...]):
    """The members of a list, which prints as the name of its LET."""

    name: str


def written_text(value: str, text: str, names: tuple[str, ...] = ()) -> str:
    written = WrittenText(value)
    written.text, written.names = text, names
    return written


def named_list(name: str, values: Iterable[Item]) -> tuple[Item, ...]:
    listed = NamedList(values)
    listed.name = name
    return listed


ALONE = written_text("true", "")  # `IF novice` is the test `novice = ALONE`


@dataclass(frozen=True, slots=True)
class Compare:
    """`name op value`. A range is a lower bound followed by an upper bound in one `And`."""

    name: str
    op: Operator
    value: Value

    @property
    def is_lower_bound(self) -> bool:
        return self.op in (">", ">=")

    @property
    def is_upper_bound(self) -> bool:
        return self.op in ("<", "<=")

    @property
    def is_bound(self) -> bool:
        return self.op not in ("=", "!=")


@dataclass(frozen=True, slots=True)
class Member:
    name: str
    values: tuple[Value, ...]
    negated: bool = False


@dataclass(frozen=True, slots=True)
class Missing:
    name: str
    negated: bool = False


@dataclass(frozen=True, slots=True)
class And:
    parts: tuple["Condition", ...]


@dataclass(frozen=True, slots=True)
class Or:
    parts: tuple["Condition", ...]


@dataclass(frozen=True, slots=True)
class Not:
    part: "Condition"


Test = Compare | Member | Missing
Condition = Test | And | Or | Not

# The language has no spelling for these two; only DEFAULT, ALWAYS and ELSE carry TRUE.
TRUE = And(())
FALSE = Or(())


def conjuncts(condition: Condition) -> tuple[Condition, ...]:
    return condition.parts if isinstance(condition, And) else (condition,)


def all_of(conditions: Iterable[Condition]) -> Condition:
    """The conjunction, flat and without a wrapper around a single part, as the parser gives it."""
    parts = tuple([part for each in conditions for part in conjuncts(each)])
    return parts[0] if len(parts) == 1 else And(parts)


def any_of(conditions: Iterable[Condition]) -> Condition:
    parts = tuple([part for each in conditions for part in (each.parts if isinstance(each, Or) else (each,))])
    return parts[0] if len(parts) == 1 else Or(parts)


def one_of(name: str, values: Iterable[Value], negated: bool = False) -> Compare | Member:
    """A set test, written as a comparison when there is one value."""
    members = tuple(values)
    if len(members) == 1:
        return Compare(name, "!=" if negated else "=", members[0])
    return Member(name, members, negated)


def negate(condition: Condition) -> Condition:
    """NOT condition, as a plain test where one means the same."""
    match condition:
        case Compare(name, op, value):
            # On an ordered set both `<` and `>=` are false for an undeclared value, so NOT must stay.
            on_ordered_set = condition.is_bound and isinstance(value, str)
            return Not(condition) if on_ordered_set else Compare(name, OPPOSITE[op], value)
        case Member(name, values, negated):
            return Member(name, values, not negated)
        case Missing(name, negated):
            return Missing(name, not negated)
        case Not(part):
            return part
        case And() | Or():
            return Not(condition)
        case _:
            assert_never(condition)


def tests(condition: Condition) -> Iterator[Test]:
    """The tests in a condition, left to right."""
    if isinstance(condition, And | Or):
        for part in condition.parts:
            if isinstance(part, And | Or | Not):
                yield from tests(part)
            else:
                yield part
    elif isinstance(condition, Not):
        yield from tests(condition.part)
    else:
        yield condition


def map_tests(condition: Condition, change: Callable[[Test], Condition]) -> Condition:
    """The same shape with each test changed."""
    if isinstance(condition, And | Or):
        return type(condition)(tuple(map_tests(part, change) for part in condition.parts))
    if isinstance(condition, Not):
        return Not(map_tests(condition.part, change))
    return change(condition)


def constants(test: Test) -> tuple[Value, ...]:
    """The values that a test names."""
    if isinstance(test, Compare):
        return (test.value,)
    if isinstance(test, Member):
        return test.values
    if isinstance(test, Missing):
        return ()
    assert_never(test)


def merge_bounds(conditions: Iterable[Condition]) -> Condition:
    """The conjunction with the tightest bounds on each number, side by side, and one set test a name."""
    groups: dict[str | Condition, _Tests] = {}  # by name; a part that merges with none is its own key
    for condition in conditions:
        for part in conjuncts(condition):
            if isinstance(part, (Compare, Member)):
                group = groups.get(part.name) or groups.setdefault(part.name, _Tests())
                if group.take(part):
                    continue
            groups[part] = _Tests(other=part)
    return all_of([part for group in groups.values() for part in group.parts()])


@dataclass(slots=True)
class _Tests:
    """The tests of one name that are left after merging."""

    lower: Compare | None = None
    members: Compare | Member | None = None
    upper: Compare | None = None
    other: Condition | None = None

    def take(self, test: Compare | Member) -> bool:
        """Merges a test in, if that can be done."""
        if isinstance(test, Member) or not test.is_bound:
            merged = test if self.members is None else _intersection(self.members, test)
            self.members = merged or self.members
            return merged is not None
        if isinstance(test.value, str):
            return False  # which of two bounds on an ordered set is the tighter depends on the domain
        if test.is_lower_bound:
            self.lower = _tighter(self.lower, test)
        else:
            self.upper = _tighter(self.upper, test)
        return True

    def parts(self) -> list[Condition]:
        return [part for part in (self.lower, self.members, self.upper, self.other) if part is not None]


def _tighter(old: Compare | None, new: Compare) -> Compare:
    if old is None:
        return new
    if new.value == old.value:
        return new if new.op in ("<", ">") and old.op != new.op else old
    return new if (as_number(new.value) > as_number(old.value)) == new.is_lower_bound else old


def _intersection(first: Compare | Member, second: Compare | Member) -> Compare | Member | None:
    """One set test for two, unless they leave no value."""
    name, ours, theirs = first.name, constants(first), constants(second)
    if _excludes(first) and _excludes(second):
        return one_of(name, dict.fromkeys(ours + theirs), negated=True)
    if _excludes(first):
        return _intersection(second, first)
    named = set(theirs)
    values = [value for value in ours if (value not in named if _excludes(second) else value in named)]
    return one_of(name, values) if values else None


def _excludes(test: Compare | Member) -> bool:
    return test.negated if isinstance(test, Member) else test.op == "!="
