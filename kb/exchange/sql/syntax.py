"""The pieces of SQL that every dialect spells alike."""

import math
from collections.abc import Callable, Iterable, Sequence

ALWAYS, NEVER = "1 = 1", "1 = 0"
_GROUP = 24  # parts under one operation; databases limit the depth of an expression and a call's arguments
_LINE_WIDTH = 100


def case(whens: Iterable[tuple[str, str]], otherwise: str | None = None, of: str = "") -> str:
    """A CASE, on one line if it is short. Nested ones are not indented: a value may hold a line break."""
    lines = []
    for when, then in whens:
        if when == ALWAYS:
            otherwise = then
            break
        lines.append(f"WHEN {when} THEN {then}")
    if not lines:
        return otherwise or "NULL"
    if otherwise:
        lines.append(f"ELSE {otherwise}")
    opener = f"CASE {of}".strip()
    if sum(map(len, lines)) < _LINE_WIDTH:
        return f"{opener} {' '.join(lines)} END"
    return "\n      ".join([opener, *lines]) + "\n    END"


def truth(condition: str) -> str:
    """As the working columns hold it."""
    return case([(condition, "'true'")], "'false'")


def chain(operator: str, parts: Sequence[str], opener: str = "(") -> str:
    """The parts with an operator between them, in brackets unless there is only one."""

    def join(group: Sequence[str]) -> str:
        breaks_lines = operator not in ("AND", "OR") and sum(map(len, group)) > _LINE_WIDTH
        separator = f"\n      {operator} " if breaks_lines else f" {operator} "
        return f"{opener}{separator.join(group)})"

    return _in_groups(parts, join)


def any_of(conditions: Sequence[str]) -> str:
    return chain("OR", conditions or [NEVER])


def call(function: str, parts: Sequence[str]) -> str:
    """For a function such as COALESCE, whose arguments can be taken in groups."""
    return _in_groups(parts, lambda group: f"{function}({', '.join(group)})")


def _in_groups(parts: Sequence[str], join: Callable[[Sequence[str]], str]) -> str:
    while len(parts) > 1:
        groups = [parts[start : start + _GROUP] for start in range(0, len(parts), _GROUP)]
        parts = [join(group) if len(group) > 1 else group[0] for group in groups]
    return parts[0]


def look_up(column: str, values: Sequence[tuple[int, str]]) -> str:
    """The value for the key in a column, or NULL. The keys ascend, and a long list is searched by ranges."""
    if len(values) <= 2 * _GROUP:
        return case([(str(key), value) for key, value in values], of=column)
    size = max(_GROUP, math.ceil(len(values) / _GROUP))
    ranges = []
    for start in range(0, len(values), size):
        group = values[start : start + size]
        last_key, _ = group[-1]
        ranges.append((f"{column} <= {last_key}", look_up(column, group)))
    return case(ranges)
