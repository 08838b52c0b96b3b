"""What every model file says before its parameters: the target, the inputs and the costs."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, assert_never, cast

import numpy as np
from msgspec import Meta, Struct

from kb.arrays import Floats
from kb.learners.dataset import Dataset
from kb.model import Domain, Input, KbError, Kind

Amount = Annotated[float, Meta(ge=0)]
Positive = Annotated[float, Meta(gt=0)]
Position = Annotated[int, Meta(ge=0, lt=2**31)]
TypeName = Literal["NUMBER", "INTEGER", "DATE", "DATETIME", "TIME", "SET"]


class Part(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """A piece of a model file. Its annotations are checked when the file is read."""


class Variable(Part, frozen=True):
    name: str
    type: TypeName
    values: tuple[str, ...] = ()
    ordered: bool = False
    optional: bool = False

    @classmethod
    def of(cls, name: str, domain: Domain) -> "Variable":
        return cls(name, _type_name(domain.kind), domain.values, domain.ordered, domain.optional)

    @property
    def domain(self) -> Domain:
        return Domain(Kind(self.type), self.values, self.ordered, optional=self.optional)

    def check(self) -> None:
        require(bool(self.values) == (self.type == "SET"), f"{self.name!r} must list values if it is a SET")
        require(len(set(self.values)) == len(self.values), f"{self.name!r} lists a value twice")


def _type_name(kind: Kind) -> TypeName:
    match kind:
        case Kind.NUMBER | Kind.INTEGER | Kind.DATE | Kind.DATETIME | Kind.TIME | Kind.SET:
            return cast(TypeName, kind.value)
        case Kind.TEXT:
            raise KbError("a model cannot read free text")
        case _:
            assert_never(kind)


class Header(Part, frozen=True):
    target: Variable
    inputs: tuple[Variable, ...]
    text_labels: bool = False  # the classes are text, even if they look like numbers
    rows: Position = 0  # how many it learned from
    costs: tuple[tuple[Amount, ...], ...] = ()  # [actual][predicted]

    @classmethod
    def of(cls, data: Dataset) -> "Header":
        return cls(
            target=Variable.of(data.target, data.domain),
            inputs=tuple(Variable.of(column.name, column.domain) for column in data.inputs),
            text_labels=data.quoted and not data.domain.numeric,
            rows=data.rows,
            costs=() if data.costs is None else tuple(map(tuple, data.costs.tolist())),
        )

    def check(self) -> None:
        variables = [self.target, *self.inputs]
        for variable in variables:
            variable.check()
        require(len({variable.name for variable in variables}) == len(variables), "two columns have one name")
        require(self.target.type in ("SET", "NUMBER"), "the target must be a SET or a NUMBER")
        if self.costs:
            classes = len(self.target.values)
            require(shaped(self.costs, "costs", classes, classes).any(), "every cost is 0")

    def declared(self) -> tuple[Input, ...]:
        return tuple(Input(variable.name, variable.domain) for variable in self.inputs)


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
