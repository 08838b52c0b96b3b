"""Rules, the blocks that nest them, and the decision that they make."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple, assert_never

from kb.model.condition import Condition, all_of, conjuncts, negate, tests
from kb.model.domain import Domain, Value
from kb.model.policy import POINTS_TO_DOUBLE, Policy, Ranking, Traits
from kb.model.source import NOWHERE, Source
from kb.model.spelling import plural, read_number, spell_number

# Training rows by class, in written order. A rule that concludes a number has (("rows", n),).
Counts = tuple[tuple[str, float], ...]
Label = str | int | float | bool


class Role(StrEnum):
    """The keyword that a statement starts with."""

    IF = "IF"
    ELSE = "ELSE"
    OVERRIDE = "OVERRIDE"
    DEFAULT = "DEFAULT"
    ALWAYS = "ALWAYS"


@dataclass(frozen=True, slots=True)
class FromModel:
    """The conclusion of `DEFAULT x FROM model`: whichever class the scoring model gives."""

    model: str


@dataclass(frozen=True, slots=True)
class Computed:
    """A conclusion that is the value of a name. For a formula, that is a `Formula`."""

    name: str


Conclusion = Value | Computed | FromModel


class PointScale(NamedTuple):
    """`SCALE points AT odds DOUBLING doubling`. The odds are those for the first class."""

    points: Decimal = Decimal(0)
    odds: Decimal = Decimal(1)
    doubling: Decimal = Decimal(POINTS_TO_DOUBLE)

    def __str__(self) -> str:
        return f"SCALE {self.points:f} AT {self.odds:f} DOUBLING {self.doubling:f}"


PLAIN_SCALE = PointScale()  # that of a scorecard without SCALE


@dataclass(frozen=True, slots=True)
class Rule:
    condition: Condition  # TRUE for ELSE, DEFAULT and ALWAYS
    conclusion: Conclusion
    counts: Counts | None = None
    role: Role = Role.IF
    name: str | None = None
    weight: Decimal | None = None
    source: Source = field(default=NOWHERE, compare=False)
    because: str | None = (
        None  # its wording; a leaf written out has that of its nearest block, if it has none
    )

    @property
    def from_model(self) -> bool:
        return isinstance(self.conclusion, FromModel)

    @property
    def value(self) -> Value:
        """The constant that it concludes, for a rule that is known to have one."""
        assert not isinstance(self.conclusion, Computed | FromModel)
        return self.conclusion

    @property
    def title(self) -> str:
        """How output refers to the rule."""
        if self.name is not None:
            return self.name
        return "DEFAULT" if self.role is Role.DEFAULT else self.source.place

    @property
    def support(self) -> float:
        return sum(count for _, count in self.counts or ())

    @property
    def vote(self) -> Decimal:
        """What it adds to its class under a weighted policy."""
        return Decimal(1) if self.weight is None else self.weight


@dataclass(frozen=True, slots=True)
class Block:
    condition: Condition  # TRUE for ELSE
    body: tuple["Rule | Block", ...]
    role: Role = Role.IF
    source: Source = field(default=NOWHERE, compare=False)
    because: str | None = None


Body = tuple[Rule | Block, ...]


class Size(NamedTuple):
    """How large a rule base is.

    Attributes:
        rules: The number of rules.
        conditions: The number of conditions in all of them together.
    """

    rules: int
    conditions: int

    def __str__(self) -> str:
        return f"{plural(self.rules, 'rule')}, {plural(self.conditions, 'condition')}"


def shown_counts(
    classes: Sequence[str], totals: Sequence[float], conclusion: Conclusion | None = None
) -> Counts:
    """Totals by class as a rule shows them: to two decimals, in class order, without the zeros."""
    pairs = zip(classes, totals, strict=True)
    shown = tuple([(name, round(n, 2) if n >= 0.1 else float(f"{n:.2g}")) for name, n in pairs if n > 0])
    return shown or ((conclusion if isinstance(conclusion, str) else classes[0], 0.0),)


def branches(body: Body) -> Iterator[tuple[Condition, Rule | Block]]:
    """The IF and ELSE statements of one level, each with its own condition, ELSE's spelled out."""
    earlier: list[Condition] = []
    for item in body:
        if item.role is Role.IF:
            earlier.append(item.condition)
            yield item.condition, item
        elif item.role is Role.ELSE:
            yield all_of(map(negate, earlier)), item


def walk(body: Body) -> Iterator[Rule | Block]:
    """Every rule and block, in file order."""
    for item in body:
        yield item
        if isinstance(item, Block):
            yield from walk(item.body)


def written_rules(body: Body) -> Iterator[Rule]:
    """Every rule as it is written, whatever its role, in file order."""
    for item in body:
        if isinstance(item, Block):
            yield from written_rules(item.body)
        else:
            yield item


def map_rules(body: Body, change: Callable[[Rule], Rule]) -> Body:
    """The same nesting with each rule changed, in file order."""
    return tuple(
        replace(item, body=map_rules(item.body, change)) if isinstance(item, Block) else change(item)
        for item in body
    )


@dataclass(frozen=True)
class Decision:
    name: str
    domain: Domain  # a SET of classes, or a NUMBER, DATE, DATETIME or TIME
    body: Body  # every statement under it, in file order
    policy: Policy = Policy.ORDER
    quoted: bool = False  # its classes are text, even if they look like numbers or truth values
    declared: bool = True  # the file lists the classes
    headed: bool = True  # the file has a DECIDE line
    source: Source = field(default=NOWHERE, compare=False)
    scale: PointScale = PLAIN_SCALE  # of a scorecard

    def __post_init__(self) -> None:
        if self.quoted and _typed(self.classes) is None:
            object.__setattr__(self, "quoted", False)

    @cached_property
    def traits(self) -> Traits:
        return self.policy.traits

    @property
    def meaning(self) -> str:
        """How it decides, as a clause for a reader."""
        points, odds, doubling = self.scale
        scale = f"{doubling:f} points more double the odds"
        if self.scale != PLAIN_SCALE:
            scale = f"{points:f} points are odds of {odds:f} to 1 for {self.classes[0]}, and {scale}"
        return f"{self.traits.meaning}; {scale}" if self.traits.scorecard else self.traits.meaning

    @property
    def classes(self) -> tuple[str, ...]:
        return self.domain.values

    @cached_property
    def rank(self) -> Mapping[Value | None, int]:
        """Each class's position."""
        return {name: number for number, name in enumerate(self.classes)}

    @cached_property
    def labels(self) -> tuple[Label, ...]:
        """The classes as Python gets them: `{0, 1}` are numbers, `{"0", "1"}` are text."""
        return (None if self.quoted else _typed(self.classes)) or self.classes

    @cached_property
    def rules(self) -> tuple[Rule, ...]:
        """The rules that the policy chooses among, flat: each leaf with its whole path, in file order."""
        return tuple(_leaves(self.body, (), None))

    @cached_property
    def ranking(self) -> tuple[int, ...]:
        """Positions in `rules`, in the order in which the policy prefers them."""
        positions = range(len(self.rules))
        match ranking := self.traits.ranking:
            case Ranking.BY_LINE:
                return tuple(positions)
            case Ranking.BY_CLASS:
                return tuple(sorted(positions, key=lambda position: self.rank[self.rules[position].value]))
            case _:
                assert_never(ranking)

    @cached_property
    def written_out(self) -> tuple[Rule, ...]:
        """Each of `written_rules`, a leaf with its whole path."""
        leaves = iter(self.rules)
        return tuple(next(leaves) if r.role in (Role.IF, Role.ELSE) else r for r in written_rules(self.body))

    @property
    def nested(self) -> bool:
        return any(isinstance(item, Block) for item in self.body)

    @cached_property
    def overrides(self) -> tuple[Rule, ...]:
        return self._with_role(Role.OVERRIDE)

    @cached_property
    def always(self) -> tuple[Rule, ...]:
        return self._with_role(Role.ALWAYS)

    @cached_property
    def default(self) -> Rule | None:
        return next(iter(self._with_role(Role.DEFAULT)), None)

    @property
    def default_value(self) -> Value | None:
        """What DEFAULT concludes; None if there is none, or if it asks a model."""
        return None if self.default is None or self.default.from_model else self.default.value

    @property
    def default_model(self) -> str | None:
        """The name of the model that DEFAULT asks, if it does."""
        conclusion = self.default.conclusion if self.default else None
        return conclusion.model if isinstance(conclusion, FromModel) else None

    @cached_property
    def conditions(self) -> tuple[Condition, ...]:
        """The condition of every statement, as written."""
        return tuple(_conditions(self.body, []))

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The names that its conditions test, in order of first use."""
        return tuple({test.name: None for condition in self.conditions for test in tests(condition)})

    @cached_property
    def computed(self) -> tuple[str, ...]:
        """The names whose values its rules conclude."""
        conclusions = (rule.conclusion for rule in written_rules(self.body)) if self.domain.numeric else ()
        return tuple({each.name: None for each in conclusions if isinstance(each, Computed)})

    @cached_property
    def size(self) -> Size:
        return _size(self.body, 0)

    def _with_role(self, role: Role) -> tuple[Rule, ...]:
        return tuple(item for item in self.body if item.role is role and isinstance(item, Rule))


def _leaves(body: Body, path: tuple[Condition, ...], wording: str | None) -> Iterator[Rule]:
    for condition, item in branches(body):
        because = wording if item.because is None else item.because
        if isinstance(item, Block):
            yield from _leaves(item.body, path + conjuncts(condition), because)
        elif path or item.role is Role.ELSE:
            whole = all_of((*path, condition))
            yield Rule(
                whole, item.conclusion, item.counts, Role.IF, item.name, item.weight, item.source, because
            )
        else:
            yield item


def _conditions(body: Body, found: list[Condition]) -> list[Condition]:
    for item in body:
        if item.role is Role.IF or item.role is Role.OVERRIDE:
            found.append(item.condition)
        if isinstance(item, Block):
            _conditions(item.body, found)
    return found


def _size(body: Body, on_path: int) -> Size:
    """A leaf counts every test on its path, and an ELSE those of the IFs that it follows."""
    rules = conditions = in_earlier_ifs = 0
    for item in body:
        if item.role is Role.DEFAULT or item.role is Role.ALWAYS:
            continue
        own = in_earlier_ifs if item.role is Role.ELSE else len(list(tests(item.condition)))
        if item.role is Role.IF:
            in_earlier_ifs += own
        below = _size(item.body, on_path + own) if isinstance(item, Block) else Size(1, on_path + own)
        rules, conditions = rules + below.rules, conditions + below.conditions
    return Size(rules, conditions)


def _typed(classes: tuple[str, ...]) -> tuple[Label, ...] | None:
    """The truth values or numbers that the classes spell, if all do and would be spelled so again."""
    if classes and set(classes) <= {"true", "false"}:
        return tuple(name == "true" for name in classes)
    numbers = [number for name in classes if (number := read_number(name)) is not None]
    if not classes or len(numbers) < len(classes):
        return None
    if all(name == str(int(n)) and abs(n) < 2**63 for name, n in zip(classes, numbers, strict=True)):
        return tuple(map(int, numbers))
    floats = tuple(map(float, numbers))
    return floats if tuple(map(spell_number, floats)) == classes else None
