"""What the user asked of a card: its positive class, the directions of its inputs, and its scale."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kb.learners.dataset import Dataset
from kb.learners.options import CardOptions
from kb.model import TRUE, OptionError, Trend
from kb.model.spelling import Vocabulary, did_you_mean, spell_label
from kb.tables.names import find_columns, quoted


class Directions(NamedTuple):
    """For some columns, whether the chance of the class `positive` must rise with them, or must fall."""

    positive: int
    rising: Mapping[int, bool]


def require_classes(data: Dataset, method: str) -> None:
    if data.domain.numeric:
        raise OptionError(f"{method} predicts classes, and {data.target!r} is a number")


def positive_class(data: Dataset, options: CardOptions) -> int:
    """The one named, or else the rarest; of equally rare ones, the last."""
    if options.positive is None:
        totals = np.bincount(data.y, data.row_weights, len(data.classes))
        return len(totals) - 1 - int(totals[::-1].argmin())
    wanted = spell_label(options.positive)
    found = Vocabulary(data.classes).find(wanted)
    if found is None:
        hint = did_you_mean(wanted, data.classes) or f"; its classes are {quoted(data.classes)}"
        raise OptionError(f"positive: {data.target!r} has no class {wanted!r}{hint}")
    return data.classes.index(found)


def with_positive_last(data: Dataset, options: CardOptions) -> Dataset:
    """A scale counts points for the first of two classes, so that a high score is a low risk."""
    if len(data.classes) != 2 or positive_class(data, options) == 1:
        return data
    return replace(
        data,
        domain=replace(data.domain, values=data.classes[::-1], ordered=False),
        y=1 - data.y,
        costs=None if data.costs is None else data.costs[::-1, ::-1].copy(),
    )


def directions_of(data: Dataset, options: CardOptions) -> Directions:
    rising: dict[int, bool] = {}
    for option, listed in (("rises", options.rises), ("falls", options.falls)):
        for column in _columns(data, option, listed):
            name, domain = data.inputs[column].name, data.inputs[column].domain
            if not (domain.numeric or domain.ordered):
                raise OptionError(f"{option}: the values of {name!r} have no order")
            if rising.setdefault(column, option == "rises") != (option == "rises"):
                raise OptionError(f"{name!r} is in both rises and falls")
    return Directions(positive_class(data, options), rising)


def _columns(data: Dataset, option: str, listed: object) -> list[int]:
    """The inputs that a comma-separated list names. A name may hold a comma itself."""
    names = [each.name for each in data.inputs]
    parts, wanted = str(listed or "").split(","), []
    while parts:
        length = next((n for n in range(len(parts), 1, -1) if ",".join(parts[:n]).strip() in names), 1)
        wanted.append(",".join(parts[:length]).strip())
        del parts[:length]
    inputs, columns = Vocabulary(names), []
    for name in filter(None, wanted):
        if inputs.find(name) is None:
            hint = did_you_mean(name, names) or f"; those are {quoted(names, 12)}"
            raise OptionError(f"{option}: {name!r} is not among the columns that are learned from{hint}")
        columns.append(names.index(find_columns([name], names)[0]))
    return columns


def trends(data: Dataset, options: CardOptions) -> list[Trend]:
    """The directions as claims in the file, which hold later edits to them."""
    positive, rising = directions_of(data, options)
    chance = f"{data.target}.{data.classes[positive]}"
    return [Trend(chance, rises, data.inputs[column].name, TRUE) for column, rises in rising.items()]
