"""Working columns as the user gets them: classes as their labels, and days and seconds as dates and times."""

from collections.abc import Sequence
from typing import assert_never

from kb.exchange.lowering.arithmetic import Number
from kb.exchange.lowering.formulas import Named
from kb.exchange.sql.columns import Columns
from kb.exchange.sql.dialect import Dialect
from kb.exchange.sql.syntax import case
from kb.model import Kind, Label


def shown(name: str, labels: Sequence[tuple[str, Label]], columns: Columns) -> str:
    """`labels` pairs each class with what the user gets for it, as from `kb run`: `{0, 1}` are numbers."""
    sql, column = columns.sql, columns.of[name]
    match column.kind:
        case Kind.NUMBER | Kind.INTEGER:
            return column.name
        case Kind.DATE:
            columns.calculator.subject = name
            return columns.date(columns.calculator.day(Number(Named(name))))
        case Kind.DATETIME:
            return sql.from_seconds.format(x=f"FLOOR({column.name})")
        case Kind.TIME:
            return sql.time_of.format(x=sql.from_seconds.format(x=f"FLOOR({column.name})"))
        case Kind.TEXT | Kind.SET:
            if all(isinstance(label, str) for _, label in labels):
                return column.name
            return case([(sql.text(word), constant(label, sql)) for word, label in labels], of=column.name)
        case _:
            assert_never(column.kind)


def constant(label: Label, sql: Dialect) -> str:
    match label:
        case bool():
            return "TRUE" if label else "FALSE"
        case int():
            return str(label)
        case float():
            return sql.double(label)
        case str():
            return sql.text(label)
        case _:
            assert_never(label)
