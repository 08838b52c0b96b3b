"""What every model file says before its parameters: the target, the inputs and the costs."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

import numpy as np
from msgspec import Meta, Struct

from kb.learners.dataset import Dataset, Floats
from kb.model import Domain, Input, KbError, Kind

Amount = Annotated[float, Meta(ge=0)]
Positive = Annotated[float, Meta(gt=0)]
Position = Annotated[int, Meta(ge=0, lt=2**31)]


class Part(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """A piece of a model file. Its annotations are checked when the file is read."""


class Variable(Part, frozen=True):
    name: str
    type: Literal["NUMBER", "INTEGER", "DATE", "SET"]
    values: tuple[str, ...] = ()
    ordered: bool = False
    optional: bool = False

    @classmethod
    def of(cls, name: str, domain: Domain) -> "Variable":
        kind: Any = domain.kind.value
        return cls(name, kind, domain.values, domain.ordered, domain.optional)

    @property
    def domain(self) -> Domain:
        return Domain(Kind(self.type), self.values, self.ordered, optional=self.optional)

    def check(self) -> None:
        require(bool(self.values) == (self.type == "SET"), f"{self.name!r} must list values if it is a SET")
        require(len(set(self.values)) == len(self.values), f"{self.name!r} lists a value twice")


class Header(Part, frozen=True):
    target: Variable
    inputs: tuple[Variable, ...]
    text_labels: bool = False  # the classes are text, even if they look like numbers
    rows: Position = 0  # how many it learned from
    costs: tuple[tuple[Amount, ...], ...] = ()  # [actual][predicted]

    @classmethod
    def of(cls, data: Dataset) -> "Header":
        return cls(
            Variable.of(data.target, data.domain),
            tuple(Variable.of(each.name, each.domain) for each in data.inputs),
            data.quoted and not data.domain.numeric,
            data.rows,
            () if data.costs is None else tuple(map(tuple, data.costs.tolist())),
        )

    def check(self) -> None:
        variables = [self.target, *self.inputs]
        for each in variables:
            each.check()
        require(len({each.name for each in variables}) == len(variables), "two columns have one name")
        require(self.target.type in ("SET", "NUMBER"), "the target must be a SET or a NUMBER")
        if self.costs:
            classes = len(self.target.values)
            require(shaped(self.costs, "costs", classes, classes).any(), "every cost is 0")

    def declared(self) -> tuple[Input, ...]:
        return tuple(Input(each.name, each.domain) for each in self.inputs)


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise KbError(otherwise)


def shaped(numbers: Sequence[Any], what: str, *shape: int) -> Floats:
    """Nested lists as an array of a known shape. None becomes NaN."""
    try:
        array = np.array(numbers, dtype=np.float64)
    except (ValueError, OverflowError):
        raise KbError(f"{what} must be rows of equal length, of numbers that are not too large") from None
    fits = array.shape == shape or (array.shape == (0,) and shape[0] == 0)
    require(fits, f"{what} must hold {' x '.join(map(str, shape))} numbers")
    return array.reshape(shape)
