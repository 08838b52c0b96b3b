"""The domain of each name in some decision tables, from its declared type and the constants that it meets."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, assert_never

from kb.exchange.building import BOOLEANS
from kb.exchange.dmn.feel import Cell, Comparison, Constant
from kb.exchange.dmn.tables import Aggregation, Column, FeelType, Table, as_class, as_value, type_of
from kb.model import Computed, Domain, KbError, Kind, as_number
from kb.model.number import above, below
from kb.model.spelling import spell_label


class _Mention(NamedTuple):
    where: str
    constant: Constant


@dataclass
class Usage:
    """All that the tables say of one name."""

    columns: list[Column] = field(default_factory=list)
    mentions: list[_Mention] = field(default_factory=list)  # in rows and defaults; none is null
    reads: list[Column] = field(default_factory=list)  # each with the type that an expression needs
    is_output: bool = False
    is_list: bool = False

    @property
    def mentions_text(self) -> bool:
        return any(isinstance(constant, str) for _, constant in self.mentions)

    def domain(self) -> Domain:
        name, where = self.columns[0].name, self.columns[0].where
        mentions = [
            _Mention(column.where, value) for column in self.columns for value in column.allowed.constants
        ]
        mentions += self.mentions
        allowed = next((column.allowed for column in self.columns if column.allowed.options), Cell())
        feel_type = self._agreed_type(mentions)
        if self.is_list and mentions:
            return Domain(Kind.SET, tuple(dict.fromkeys(as_class(constant) for _, constant in mentions)))
        match feel_type:
            case FeelType.BOOLEAN:
                return Domain(Kind.SET, tuple(dict.fromkeys([*map(spell_label, allowed.listed), *BOOLEANS])))
            case FeelType.STRING:
                values = tuple(dict.fromkeys(str(constant) for _, constant in mentions))
                if self.is_output and not values:
                    raise KbError(f"{where}: no rule gives {name!r} a value")
                return Domain(Kind.SET, values) if self.is_output or allowed.listed else Domain(Kind.TEXT)
            case FeelType.DATE | FeelType.MOMENT | FeelType.TIME:
                return feel_type.domain if self.is_output else _bounded(feel_type.domain, allowed)
            case FeelType.NUMBER:
                if self.is_output:
                    return Domain(Kind.NUMBER)
                lists_integers = allowed.listed and not any(_number(value) % 1 for value in allowed.listed)
                whole = lists_integers or any(column.whole for column in self.columns)
                return _bounded(Domain(Kind.INTEGER if whole else Kind.NUMBER), allowed)
            case _:
                assert_never(feel_type)

    def _agreed_type(self, mentions: Sequence[_Mention]) -> FeelType:
        """The declared type, or else that of the first constant. Every constant must have it."""
        declared = next((column.feel_type for column in self.columns if column.feel_type), None)
        first = type_of(mentions[0].constant) if mentions else None
        if declared is FeelType.DATE and first is FeelType.MOMENT:  # Camunda's dates have a time
            declared = first
        agreed = declared or first or FeelType.STRING
        for where, constant in mentions:
            if type_of(constant) is not agreed:
                raise KbError(f"{where}: {self.columns[0].name!r} is {agreed.value}, and {constant!r} is not")
        for read in self.reads:
            if read.feel_type is not None and read.feel_type is not agreed:
                raise KbError(
                    f"{read.where}: {read.name!r} is {agreed.value}, and is used as {read.feel_type.value}"
                )
        return agreed


def usages(tables: Sequence[Table]) -> dict[str, Usage]:
    """By name, the outputs first."""
    found: dict[str, Usage] = defaultdict(Usage)
    for table in tables:
        for index, column in enumerate(table.outputs):
            usage = found[column.name]
            usage.is_output, usage.is_list = True, table.gives_list
            if table.aggregation is Aggregation.COUNT:
                usage.columns.append(Column(column.name, column.where, FeelType.NUMBER))
                continue
            results = [
                *((row.where, row.values[index]) for row in table.rows),
                (column.where, column.default),
            ]
            given = [
                _Mention(where, each)
                for where, each in results
                if each is not None and not isinstance(each, Computed)
            ]
            has_only_formulas = not given and any(each is not None for _, each in results)
            usage.columns.append(
                replace(column, feel_type=column.feel_type or FeelType.NUMBER)
                if has_only_formulas
                else column
            )
            usage.mentions += given
    for table in tables:
        for index, column in enumerate(table.inputs):
            usage = found[column.name]
            usage.columns.append(column)
            for row in table.rows:
                usage.mentions += [_Mention(row.where, constant) for constant in row.cells[index].constants]
        for column, constant in table.reads:
            usage = found[column.name]
            usage.columns.append(column)
            usage.reads.append(column)
            usage.mentions += [] if constant is None else [_Mention(column.where, constant)]
    return found


def _number(constant: Constant) -> float:
    return as_number(as_value(constant))


def _bounded(domain: Domain, allowed: Cell) -> Domain:
    """With the narrowest range around the allowed values."""
    if allowed.negated or not allowed.constants:
        return domain
    spans = [_span(option) for option in allowed.options if option != (Comparison("=", None),)]
    low, high = min(low for low, _ in spans), max(high for _, high in spans)
    if domain.whole and math.isfinite(low):
        low = -(-low // 1)
    if domain.whole and math.isfinite(high):
        high //= 1
    has_values = max(low, domain.scale.least) <= min(high, domain.scale.most)
    return replace(domain, low=low, high=high) if has_values else domain


def _span(option: Sequence[Comparison]) -> tuple[float, float]:
    """The least and the greatest number that an option accepts."""
    low, high = -math.inf, math.inf
    for op, constant in option:
        match op:
            case "=":
                low = high = _number(constant)
            case ">=":
                low = _number(constant)
            case ">":
                low = above(_number(constant))
            case "<=":
                high = _number(constant)
            case "<":
                high = below(_number(constant))
            case "!=":
                pass
            case _:
                assert_never(op)
    return low, high
