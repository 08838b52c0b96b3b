"""What running a file gives out: the names after OUTPUT, and the columns that they become."""

from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple

from kb.model import Items, KbError, OptionError, RuleFile
from kb.model.definition import dotted_names, facet, formula
from kb.model.spelling import did_you_mean


class Part(StrEnum):
    """What a column holds, as the start of its title."""

    VALUE = ""  # of a LET or a dotted name
    PREDICTED = "predicted_"
    CONFIDENCE = "confidence_"
    RULE = "rule_"
    NOTE = "note_"


class ResultColumn(NamedTuple):
    title: str
    name: str
    part: Part


def result_columns(file: RuleFile) -> list[ResultColumn]:
    """The outputs in order, and last the notes of unlisted decisions that can leave a listed LET blank."""
    parts = [
        (name, part)
        for name in file.outputs
        for part in Part
        if (part is Part.VALUE) != (name in file.decisions)
    ]
    behind = decisions_behind(file, [name for name in file.outputs if name not in file.decisions])
    parts += [(name, Part.NOTE) for name in behind if name not in file.outputs]
    columns: dict[str, ResultColumn] = {}
    for name, part in parts:
        title = f"{part}{name}"
        if title in columns:
            raise KbError(f"two results would be named {title!r}; rename the LET")
        columns[title] = ResultColumn(title, name, part)
    return list(columns.values())


def decisions_behind(file: RuleFile, names: Iterable[str]) -> list[str]:
    """The decisions that some LETs read, directly or through other LETs."""
    found = set(names)
    for step in reversed(file.order) if found else ():
        if step.name in found and step.name in file.lets:
            found.update(file.uses[step.name])
    return [name for name in file.decisions if name in found]


def output_names(file: RuleFile, names: str | Iterable[str]) -> tuple[str, ...]:
    """What a user lists in place of OUTPUT, as a sequence or as `a, b`, ready for `with_outputs`."""
    lets = [
        name for name, let in file.lets.items() if not let.hidden and not isinstance(let.definition, Items)
    ]
    known = [*file.decisions, *lets, *(score for model in file.models.values() for score in model.scores)]
    if isinstance(names, str):
        names = [names] if names in known else filter(None, map(str.strip, names.split(",")))
    if not isinstance(names, Iterable):
        raise OptionError(f"expected a list of names, not {names!r}")
    listed: list[str] = []
    for name in map(str, names):
        if name in known:
            listed.append(name)
        elif dotted := facet(name, file.decisions):
            listed.append(formula(name, *dotted))
        elif name in file.inputs or (name in file.lets and not file.lets[name].hidden):
            what = (
                "an input, which stays in the table anyway" if name in file.inputs else "a list of constants"
            )
            raise OptionError(f"only decisions, LETs and dotted names can be listed, and {name!r} is {what}")
        else:
            known += [each for decision in file.decisions.values() for each in dotted_names(decision)]
            raise OptionError(f"there is no decision, LET or dotted name {name!r}{did_you_mean(name, known)}")
    if not listed:
        raise OptionError("list at least one decision, LET or dotted name")
    return tuple(dict.fromkeys(listed))
