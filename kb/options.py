"""How a method declares its options, and the one check of their types and ranges.

The options themselves are in `kb.learners.options` and `kb.scoring.options`.
"""

import dataclasses
import inspect
import math
from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import (
    Any,
    ClassVar,
    Literal,
    NamedTuple,
    TypeVar,
    Union,
    dataclass_transform,
    get_args,
    get_origin,
)

from kb.model import OptionError

T = TypeVar("T")

_TYPE_WORDS = {int: "a whole number", float: "a number", bool: "true or false", str: "text"}


class Range(NamedTuple):
    """The finite numbers that an option may have. Give one lower bound, and at most one upper."""

    at_least: float = -math.inf
    above: float = -math.inf
    at_most: float = math.inf
    below: float = math.inf

    def holds(self, value: float) -> bool:
        return self.at_least <= value <= self.at_most and self.above < value < self.below

    def __str__(self) -> str:
        if self.above > -math.inf:
            lower = f"above {self.above:,}"
        elif self.at_most < math.inf:
            return f"from {self.at_least:,} to {self.at_most:,}"
        else:
            lower = f"{self.at_least:,} or more"
        if self.at_most < math.inf:
            return f"{lower} and at most {self.at_most:,}"
        return f"{lower} and below {self.below:,}" if self.below < math.inf else lower


class Option(NamedTuple):
    """What a field of an `Options` class declares."""

    name: str
    types: tuple[type, ...]  # the plain types that it takes
    choices: tuple[str, ...]  # the literal values that it takes
    default: object
    help: str
    range: Range | None

    def accepts(self, value: object) -> bool:
        """Whether a value is of the right type, whatever its range."""
        if isinstance(value, str):
            return str in self.types or value in self.choices
        if isinstance(value, bool):
            return bool in self.types
        if isinstance(value, Integral):
            return int in self.types or float in self.types
        if isinstance(value, Real):
            return float in self.types and not math.isnan(value)
        return value is None and NoneType in self.types

    def check(self, value: Any, method: str) -> None:
        if not self.accepts(value):
            types = [_TYPE_WORDS[kind] for kind in self.types if kind is not NoneType]
            wanted = " or ".join([*self.choices, *types])
            raise OptionError(f"{self.name} must be {wanted} for {method}, not {value!r}")
        if self.range is not None and value is not None and not self.range.holds(value):
            raise OptionError(f"{self.name} must be {self.range} for {method}, not {value}")


def option(default: T, help: str, range: Range | None = None) -> T:
    """Declares a field. A subclass that only gives it another default keeps this help and range."""
    return dataclasses.field(default=default, metadata={"help": help, "range": range})


@dataclass_transform(kw_only_default=True, eq_default=False)
def options_class(cls: type[T]) -> type[T]:
    """Makes a frozen dataclass whose fields are keywords.

    Type checkers are not told that it is frozen, because the estimators inherit the fields and may set them.
    """
    return dataclasses.dataclass(frozen=True, kw_only=True, eq=False)(cls)


@options_class
class Options:
    """The options of one method. They are checked when made, so a learner can trust them."""

    method: ClassVar[str]

    def __post_init__(self) -> None:
        for name, declaration in declared_options(type(self)).items():
            value = getattr(self, name)
            if getattr(value, "ndim", None) == 0:  # a NumPy scalar, as from a parameter grid
                value = value.item()
                object.__setattr__(self, name, value)
            declaration.check(value, self.method)
        self._check_together()

    def _check_together(self) -> None:
        """Refuses options that are each allowed, but contradict one another."""


_DECLARED: dict[type[Options], dict[str, Option]] = {}  # a learner asks many times


def declared_options(cls: type[Options]) -> Mapping[str, Option]:
    if cls not in _DECLARED:
        _DECLARED[cls] = _read_fields(cls)
    return _DECLARED[cls]


def _read_fields(cls: type[Options]) -> dict[str, Option]:
    declared = {}
    for field in dataclasses.fields(cls):
        members = get_args(field.type) if get_origin(field.type) in (Union, UnionType) else (field.type,)
        literals = [member for member in members if get_origin(member) is Literal]
        declared[field.name] = Option(
            field.name,
            types=tuple(member for member in members if isinstance(member, type)),
            choices=tuple(choice for literal in literals for choice in get_args(literal)),
            default=field.default,
            **_help_and_range(cls, field.name),
        )
    return declared


def describe_options(documented: object, classes: Sequence[type[Options]]) -> None:
    """Adds a line for each option to the docstring of a function or a class."""
    if documented.__doc__ is None:  # under `python -OO`
        return
    methods: dict[tuple[str, str], list[str]] = {}
    for cls in classes:
        for name, declaration in declared_options(cls).items():
            text = f"{declaration.help}."
            if declaration.choices:
                text += f" One of `{'`, `'.join(declaration.choices)}`."
            methods.setdefault((name, text), []).append(cls.method)
    lines = [f"    {name} ({', '.join(owners)}): {text}" for (name, text), owners in sorted(methods.items())]
    documented.__doc__ = "\n".join([inspect.cleandoc(documented.__doc__), "", *lines]).rstrip()


def _help_and_range(cls: type[Options], name: str) -> dict[str, Any]:
    """From the nearest class that declares the field with `option`."""
    for base in cls.__mro__:
        field = getattr(base, "__dataclass_fields__", {}).get(name)
        if field is not None and field.metadata:
            return dict(field.metadata)
    raise TypeError(f"{cls.__name__}.{name} is not declared with option()")
