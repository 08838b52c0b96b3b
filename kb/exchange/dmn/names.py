"""What each name and constant of a rule file is in FEEL."""

import re
from typing import assert_never

from kb.exchange.dmn.feel import KEYWORDS, write_value
from kb.model import Decision, Kind, Label, RuleFile, Value, as_number
from kb.model.spelling import as_date, as_moment, as_time

_WORDS = re.compile(r"[^\W\d]\w*(?:[ .-]\w+)*")
# A name would hide these from the formulas that call them.
_CALLED = frozenset(
    "abs ceiling contains count date decimal duration floor item max min modulo replace "
    "string sum time".split()
)
_CALLED_ON_LISTS = {"concatenate", "count"}  # where rules are written as a list, in place of a table
_LABEL_TYPES = {bool: "boolean", int: "number", float: "number", str: "string"}


class Names:
    """Engines differ on spaces and signs in a name, so each is one plain word."""

    def __init__(self, file: RuleFile, has_long_lists: bool) -> None:
        self.file = file
        self._labels: dict[str, dict[Value, Label]] = {}  # `{0, 1}` are numbers and `{true, false}` booleans
        for name, domain in file.domains.items():
            labels = file.decisions.get(name, Decision(name, domain, ())).labels
            self._labels[name] = dict(zip(domain.values, labels, strict=True))
        only_tables = not file.lets and not any(
            each.traits.collects or each.traits.voting or each.traits.shares_rows
            for each in file.decisions.values()
        )
        self._reserved = KEYWORDS | ({"date", "time"} & self._types() if only_tables else _CALLED)
        self._reserved |= _CALLED_ON_LISTS if has_long_lists else set()
        self._taken = set(file.domains)
        self._spelled = {name: self._spell(name) for name in file.domains}

    def __getitem__(self, name: str) -> str:
        return self._spelled[name]

    def add(self, key: str, spelled: str) -> None:
        """For a step that is known by a key which is no name in the file."""
        self._spelled[key] = spelled

    def unused(self, name: str) -> str:
        """A further name, for a step of a decision."""
        while name in self._taken or name in self._reserved:
            name += "_"
        self._taken.add(name)
        return name

    def type_of(self, name: str) -> str:
        match kind := self.file.domains[name].kind:
            case Kind.NUMBER | Kind.INTEGER:
                return "number"
            case Kind.DATE:
                return "date"
            case Kind.DATETIME:
                return "date and time"
            case Kind.TIME:
                return "time"
            case Kind.TEXT | Kind.SET:
                return _LABEL_TYPES[type(next(iter(self._labels[name].values()), ""))]
            case _:
                assert_never(kind)

    def constant(self, name: str, value: Value) -> str:
        """A value of that name."""
        if name not in self.file.domains:  # a step, which is a number
            return write_value(value)
        match kind := self.file.domains[name].kind:
            case Kind.NUMBER | Kind.INTEGER:
                return write_value(value)
            case Kind.DATE:
                return write_value(as_date(as_number(value)))
            case Kind.DATETIME:
                return write_value(as_moment(as_number(value)))
            case Kind.TIME:
                return write_value(as_time(as_number(value)))
            case Kind.TEXT | Kind.SET:
                return write_value(self._labels[name].get(value, value))
            case _:
                assert_never(kind)

    def _types(self) -> set[str]:
        return {word for name in self.file.domains for word in self.type_of(name).split()}

    def _spell(self, name: str) -> str:
        if re.fullmatch(r"[^\W\d]\w*", name) and name not in self._reserved:
            return name
        word = re.sub(r"\W+", "_", name)
        if _WORDS.fullmatch(name) and name not in self._reserved:
            return self.unused(word)
        is_formula = name in self.file.lets and self.file.lets[name].hidden
        return self.unused(
            f"formula_{len(self._taken) - len(self.file.domains) + 1}" if is_formula else f"_{word}"
        )
