"""Collecting the steps of one run of a learner, up to a limit."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from kb.arrays import Floats
from kb.language.printer import print_condition, print_value
from kb.learners.dataset import Dataset
from kb.learners.steps.parts import ClassCounts, Part, Section, Step
from kb.model import Condition

# A table of an exercise's size is shown whole. Any other gets enough steps to show how the method goes.
_EXERCISE_ROWS = 40
_MOST_FOR_AN_EXERCISE, _MOST = 100, 10

_WEIGHTED = "Each row counts by its weight in learning, which includes any costs and balancing."


class Recorder:
    """One run's sections. `most` bounds the steps of each kind, and the lines of a table."""

    def __init__(self, data: Dataset, most: int | None, sections: list[Section]) -> None:
        self.data, self._sections = data, sections
        self.most = most or (_MOST_FOR_AN_EXERCISE if data.rows <= _EXERCISE_ROWS else _MOST)
        self.few = (self.most + 1) // 2  # for what repeats within a step
        self._shown = Counter[str]()
        self._domains = {column.name: column.domain for column in data.inputs}

    def section(self, title: str, *introduction: str) -> None:
        if not self._sections and (self.data.weights != 1).any():
            introduction += (_WEIGHTED,)
        self._sections.append(Section(title, introduction))

    def has_room(self, kind: str, alone: bool = True) -> bool:
        """Whether another step of this kind is shown. Ask once for each, since a refusal is counted.

        A step that makes no sense `alone` needs an earlier one in its section.
        """
        if self._shown[kind] >= self.most or not (alone or self._sections[-1].steps):
            self.leave_out(kind, 1)
            return False
        self._shown[kind] += 1
        return True

    def leave_out(self, kind: str, count: int) -> None:
        if count > 0:
            self._sections[-1].left_out[kind] += count

    def add(self, kind: str, title: str, *parts: Part, **facts: Any) -> None:
        """Adds a step, without its empty sentences and tables."""
        kept = [part for part in parts if (part if isinstance(part, str) else part.lines)]
        self._sections[-1].steps.append(Step(kind, title, kept, facts))

    def condition(self, condition: Condition) -> str:
        return print_condition(condition, self._domains)

    def rule(self, condition: str, label: int) -> str:
        conclusion = print_value(self.data.classes[label], self.data.domain)
        return f"IF {condition} THEN {conclusion}"

    def counts(self, totals: Floats) -> ClassCounts:
        return ClassCounts.of(self.data.classes, totals)

    def value(self, column: int, code: int) -> str:
        """A value as the table has it."""
        domain = self.data.inputs[column].domain
        if code < 0:
            return "blank"
        return domain.spell(float(self.data.levels[column][code])) if domain.numeric else domain.values[code]


_request: ContextVar[tuple[int | None, list[Section]] | None] = ContextVar("steps", default=None)


@contextmanager
def recording(most: int | None) -> Iterator[list[Section]]:
    """Yields the list that the next learner to run will fill."""
    sections: list[Section] = []
    token = _request.set((most, sections))
    try:
        yield sections
    finally:
        _request.reset(token)


def claim_recorder(data: Dataset) -> Recorder | None:
    """A recorder, if steps are wanted. Only the first run gets one: later ones serve to measure it."""
    if (request := _request.get()) is None:
        return None
    _request.set(None)
    return Recorder(data, *request)
