"""The statements of a file beside its decisions, and the names that any statement reads."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol, assert_never

from kb.model.condition import And, Condition, tests
from kb.model.decision import Computed, Decision, Rule, walk
from kb.model.definition import (
    Definition,
    Formula,
    names_read,
)
from kb.model.domain import Domain, Kind
from kb.model.source import NOWHERE, Source

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd
    from numpy.typing import NDArray


@dataclass(frozen=True, slots=True)
class Input:
    name: str
    domain: Domain
    declared: bool = True  # False when the type comes from use, or from a scoring model
    source: Source = field(default=NOWHERE, compare=False)
    fixed: bool = False  # no explanation suggests changing it
    protected: bool = False  # the same; also no learner uses it, and no decision may depend on it

    @property
    def unchangeable(self) -> bool:
        return self.fixed or self.protected


LET_DOMAIN = Domain(Kind.NUMBER, optional=True)
SCORE_DOMAIN = Domain(Kind.NUMBER, low=0.0, high=1.0)


@dataclass(frozen=True, slots=True)
class Let:
    name: str
    definition: Definition
    source: Source = field(
        default=NOWHERE, compare=False
    )  # for a hidden one, that of a statement that has it
    domain: Domain = LET_DOMAIN

    @property
    def hidden(self) -> bool:
        return isinstance(self.name, Formula)


class Scorer(Protocol):
    """What a rule file needs of a scoring model."""

    @property
    def inputs(self) -> tuple[Input, ...]: ...

    @property
    def classes(self) -> tuple[str, ...]: ...

    @property
    def costs(self) -> tuple[tuple[float, ...], ...] | None:
        """[actual][predicted]. With costs, it decides by least expected cost."""

    def probabilities(self, table: pd.DataFrame) -> NDArray[np.float64]:
        """A row for each row of the table and a column for each class."""


@dataclass(frozen=True, slots=True)
class NamedModel:
    """`MODEL name FROM "path"`."""

    name: str
    path: str
    scorer: Scorer = field(compare=False, repr=False)
    source: Source = field(default=NOWHERE, compare=False)

    @property
    def scores(self) -> tuple[str, ...]:
        """The names by which rules test its probabilities."""
        return tuple(f"{self.name}.{each}" for each in self.scorer.classes)


@dataclass(frozen=True, slots=True)
class Expect:
    conclusion: Condition
    when: Condition  # TRUE without WHEN
    source: Source = field(default=NOWHERE, compare=False)


@dataclass(frozen=True, slots=True)
class Trend:
    """`EXPECT name RISES WITH input`: it never goes the other way as the input grows and the rest stay."""

    name: str
    rises: bool  # or else it falls
    input: str
    when: Condition  # TRUE without WHEN; it must hold for both records
    source: Source = field(default=NOWHERE, compare=False)


@dataclass(frozen=True, slots=True)
class Use:
    """`USE "path"`. What it brings in stands first among the file's statements; see `Source.file`."""

    path: str
    source: Source = field(default=NOWHERE, compare=False)


@dataclass(frozen=True, slots=True)
class Output:
    names: tuple[str, ...]
    source: Source = field(default=NOWHERE, compare=False)


Statement = Input | Let | NamedModel | Decision | Expect | Trend | Use | Output
Derived = Let | NamedModel | Decision


def names_read_by(statement: Statement) -> list[str]:
    match statement:
        case Let():
            return names_read(statement.definition)
        case NamedModel():
            return [each.name for each in statement.scorer.inputs]
        case Decision():
            return [*statement.names, *statement.computed, *filter(None, [statement.default_model])]
        case Expect(conclusion, when):
            return [test.name for test in tests(And((when, conclusion)))]
        case Trend(name, _, given, when):
            return [name, given, *(test.name for test in tests(when))]
        case Output(names):
            return list(names)
        case Input() | Use():
            return []
        case _:
            assert_never(statement)


def names_by_line(statement: Statement) -> Iterator[tuple[list[str], Source]]:
    if not isinstance(statement, Decision):
        yield names_read_by(statement), statement.source
        return
    for item in walk(statement.body):
        yield [test.name for test in tests(item.condition)], item.source
        if isinstance(item, Rule) and isinstance(item.conclusion, Computed):
            yield [item.conclusion.name], item.source
