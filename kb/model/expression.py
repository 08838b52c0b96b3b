"""The arithmetic of LET. A float is a constant and a str is a name."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class Arithmetic:
    op: Literal["+", "-", "*", "/"]
    left: "Expression"
    right: "Expression"


Expression = float | str | Arithmetic


def names_in(expression: Expression) -> Iterator[str]:
    if isinstance(expression, Arithmetic):
        yield from names_in(expression.left)
        yield from names_in(expression.right)
    elif isinstance(expression, str):
        yield expression
