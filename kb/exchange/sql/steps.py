"""Working columns, each put in the earliest step of the query at which its sources exist."""

import re
from collections.abc import Callable, Iterable, Sequence

from kb.exchange.sql.dialects import Dialect

_COLUMN = re.compile(r"\bkb_\d+_\w*")
_GROUP = 24
_WIDTH = 100


class Steps:
    def __init__(self, dialect: Dialect) -> None:
        self.columns: list[dict[str, str]] = [{}]  # for each step: name -> expression
        self._step: dict[str, int] = {}
        self._last_use: dict[str, int] = {}
        self._floor = 1
        self._added = 0
        self._batch = dialect.most_columns // 4 if dialect.most_columns else None

    def source(self, hint: str, expression: str) -> str:
        """A column of the first step, which reads the table."""
        return self._add(hint, expression, 0)

    def define(self, hint: str, expression: str) -> str:
        used = self._used(expression)
        self._added += 1
        if self._batch and self._added % self._batch == 0:  # so that finished columns can be dropped
            self._floor = len(self.columns)
        step = max([self._floor, *(self._step[name] + 1 for name in used)])
        for name in used:
            self._last_use[name] = max(self._last_use[name], step)
        return self._add(hint, expression, step)

    def carried(self, results: Iterable[str]) -> list[list[str]]:
        """For each step, the earlier columns that a later step or one of `results` needs."""
        last_use = self._last_use | {name: len(self.columns) for each in results for name in self._used(each)}
        carried: list[list[str]] = [[]]
        for step, before in enumerate(self.columns[:-1], 1):
            carried.append([name for name in [*carried[-1], *before] if last_use[name] > step])
        return carried

    def _used(self, expression: str) -> set[str]:
        return set(_COLUMN.findall(expression)) & self._step.keys()

    def _add(self, hint: str, expression: str, step: int) -> str:
        name = f"kb_{len(self._step) + 1}_{re.sub('[^a-z0-9]+', '_', hint.lower())[:20]}"
        self.columns += [{} for _ in range(step + 1 - len(self.columns))]
        self.columns[step][name] = expression
        self._step[name] = self._last_use[name] = step
        return name


def case(whens: Iterable[tuple[str, str]], otherwise: str | None = None, of: str = "") -> str:
    """A CASE, on one line if it is short. Nested ones are not indented: a value may hold a line break."""
    lines = [f"WHEN {when} THEN {then}" for when, then in whens]
    if not lines:
        return otherwise or "NULL"
    lines += [f"ELSE {otherwise}"] if otherwise else []
    opener = f"CASE {of}".strip()
    if sum(map(len, lines)) < _WIDTH:
        return f"{opener} {' '.join(lines)} END"
    return "\n      ".join([opener, *lines]) + "\n    END"


def grouped(parts: Sequence[str], join: Callable[[Sequence[str]], str]) -> str:
    """Many parts under one operation, in small groups: databases limit depth and arguments."""
    while len(parts) > 1:
        groups = [parts[start : start + _GROUP] for start in range(0, len(parts), _GROUP)]
        parts = [join(group) if len(group) > 1 else group[0] for group in groups]
    return parts[0]


def chain(operator: str, parts: Sequence[str], opener: str = "(") -> str:
    """The parts with an operator between them, in brackets unless there is one."""

    def join(group: Sequence[str]) -> str:
        long = operator not in ("AND", "OR") and sum(map(len, group)) > _WIDTH
        return opener + (f"\n      {operator} " if long else f" {operator} ").join(group) + ")"

    return grouped(parts, join)


def call(function: str, parts: Sequence[str]) -> str:
    """For a function such as COALESCE, whose arguments can be taken in groups."""
    return grouped(parts, lambda group: f"{function}({', '.join(group)})")


def look_up(column: str, values: Sequence[tuple[int, str]]) -> str:
    """The value for the number in a column, or NULL. A long list is searched by ranges."""
    if len(values) <= _GROUP * 2:
        return case([(str(key), value) for key, value in values], of=column)
    size = -(-len(values) // _GROUP) if len(values) > _GROUP**2 else _GROUP
    groups = [values[start : start + size] for start in range(0, len(values), size)]
    return case([(f"{column} <= {group[-1][0]}", look_up(column, group)) for group in groups])
