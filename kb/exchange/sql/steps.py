"""Working columns, each put in the earliest step of the query at which its sources exist."""

import re
from collections.abc import Iterable

from kb.exchange.sql.dialect import Dialect

_COLUMN = re.compile(r"\bkb_\d+_\w*")
_LONGEST_HINT = 20  # characters of a column's name that say what it holds
_BATCHES = 4  # in the most columns that a step may have; the rest of the room is for those carried along


class Steps:
    """A step is one SELECT of the query's WITH. A column's `hint` goes into its name, for a reader."""

    def __init__(self, dialect: Dialect) -> None:
        self.columns: list[dict[str, str]] = [{}]  # for each step: name -> expression
        self._dialect = dialect
        self._step_of: dict[str, int] = {}
        self._last_use: dict[str, int] = {}
        self._first_open_step = 1
        self._defined = 0
        self._batch_size = dialect.most_columns // _BATCHES if dialect.most_columns else None

    def source(self, hint: str, expression: str) -> str:
        """Adds a column to the first step, which reads the table, and gives its name."""
        return self._add(self._new_name(hint), expression, 0)

    def define(self, hint: str, expression: str) -> str:
        """Adds a column that is worked out from others, and gives its name."""
        if expression in self._step_of:
            return expression
        return self._place(self._new_name(hint), expression)

    def needed_for(self, results: Iterable[str]) -> "Steps":
        """The same, without the working columns that no result rests on."""
        expressions = {name: value for layer in self.columns[1:] for name, value in layer.items()}
        needed = {name for result in results for name in self._columns_in(result)}
        for name in reversed(expressions):
            if name in needed:
                needed |= self._columns_in(expressions[name])
        kept = Steps(self._dialect)
        for name, expression in self.columns[0].items():
            kept._add(name, expression, 0)
        for name in self._step_of:
            if name in needed and name in expressions:
                kept._place(name, expressions[name])
        return kept

    def _place(self, name: str, expression: str) -> str:
        used = self._columns_in(expression)
        self._defined += 1
        if self._batch_size and self._defined % self._batch_size == 0:
            self._first_open_step = len(self.columns)  # so that finished columns can be dropped
        step = max([self._first_open_step, *(self._step_of[name] + 1 for name in used)])
        for each in used:
            self._last_use[each] = max(self._last_use[each], step)
        return self._add(name, expression, step)

    def carried(self, results: Iterable[str]) -> list[list[str]]:
        """For each step, the earlier columns that a later step or one of `results` needs."""
        in_results = [name for result in results for name in self._columns_in(result)]
        last_use = self._last_use | dict.fromkeys(in_results, len(self.columns))
        carried: list[list[str]] = [[]]
        for step, previous in enumerate(self.columns[:-1], 1):
            carried.append([name for name in [*carried[-1], *previous] if last_use[name] > step])
        return carried

    def _columns_in(self, expression: str) -> set[str]:
        return {name for name in _COLUMN.findall(expression) if name in self._step_of}

    def _new_name(self, hint: str) -> str:
        words = re.sub("[^a-z0-9]+", "_", hint.lower())[:_LONGEST_HINT].strip("_")
        return f"kb_{len(self._step_of) + 1}_{words}"

    def _add(self, name: str, expression: str, step: int) -> str:
        while len(self.columns) <= step:
            self.columns.append({})
        self.columns[step][name] = expression
        self._step_of[name] = self._last_use[name] = step
        return name
