"""Formulas that any format with arithmetic can work out. A bare number or text is a constant."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import ClassVar

from kb.model import Condition


@dataclass(frozen=True, slots=True)
class Named:
    """The value of an input, LET or decision, or of a formula that was given a name."""

    name: str


@dataclass(frozen=True, slots=True)
class Constant:
    """A number whose last bit matters. That of a bare one does not."""

    number: float


@dataclass(frozen=True, slots=True)
class Choice:
    """The value of the first case that holds. Conditions are plain, and may test a named formula."""

    cases: tuple[tuple[Condition, "Formula"], ...]
    otherwise: "Formula | None"


@dataclass(frozen=True, slots=True)
class Sum:
    parts: tuple["Formula", ...]
    neutral: ClassVar[float] = 0.0


@dataclass(frozen=True, slots=True)
class Concat:
    """Texts put end to end."""

    parts: tuple["Formula", ...]
    neutral: ClassVar[str] = ""


@dataclass(frozen=True, slots=True)
class Coalesce:
    """The first part that has a value."""

    parts: tuple["Formula", ...]
    neutral: ClassVar[None] = None


@dataclass(frozen=True, slots=True)
class Product:
    left: "Formula"
    right: "Formula"


@dataclass(frozen=True, slots=True)
class Quotient:
    dividend: "Formula"
    divisor: "Formula"


class Operation(Enum):
    """On doubles. Missing gives missing, but LEAST and GREATEST may then give anything."""

    ADD = auto()
    SUBTRACT = auto()
    MULTIPLY = auto()
    DIVIDE = auto()  # never by zero
    POWER = auto()
    LEAST = auto()  # of one or more
    GREATEST = auto()
    ABS = auto()
    FLOOR = auto()
    NEAREST = auto()  # whole number; a half may go either way
    LOG10 = auto()
    FINITE = auto()  # its argument, or missing if that is infinite or NaN
    CALENDAR = auto()  # `Function.CALENDAR`, of a whole number of days within the calendar


@dataclass(frozen=True, slots=True)
class Apply:
    operation: Operation
    arguments: tuple["Formula", ...]


Formula = int | float | str | Constant | Named | Choice | Sum | Concat | Coalesce | Product | Quotient | Apply
Combination = type[Sum] | type[Concat] | type[Coalesce]  # of any number of parts; `neutral` changes nothing


def apply(operation: Operation, *arguments: Formula) -> Apply:
    return Apply(operation, arguments)


def plus(left: Formula, right: Formula) -> Apply:
    return apply(Operation.ADD, left, right)


def minus(left: Formula, right: Formula) -> Apply:
    return apply(Operation.SUBTRACT, left, right)


def times(left: Formula, right: Formula) -> Apply:
    return apply(Operation.MULTIPLY, left, right)


def over(dividend: Formula, divisor: Formula) -> Apply:
    return apply(Operation.DIVIDE, dividend, divisor)
