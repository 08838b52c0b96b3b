"""What a diagram is about: one decision of a file, and perhaps one record's way through it."""

from collections.abc import Iterable, Mapping

from kb.engine.outcome import NO_DECISION, Listed, Outcome
from kb.engine.record import Engine, Trace
from kb.language.printer import print_condition
from kb.model import Compare, Condition, Test, Value, conjuncts, is_number
from kb.model.condition import ALONE, map_tests
from kb.views.palette import Palette
from kb.views.phrases import declared_names, is_test
from kb.views.picture import FAINT, INK, Look
from kb.views.style import caption

LONGEST_NUMBER = 12  # characters; a longer number that was worked out is shown rounded
_ON_PATH = {"color": INK, "penwidth": "2.6"}


class Scene:
    """`trace` and `outcome` are those of the record, and None without one.

    With `whole_file`, the trace also has what the decision does not need.
    """

    def __init__(
        self, engine: Engine, decision: str | None, record: Mapping[str, object] | None, whole_file: bool
    ) -> None:
        self.engine = engine
        self.name = engine.decision_name(decision)
        self.judge = engine.judges[self.name]
        self.decision = self.judge.decision
        self.domains = engine.file.domains
        self.palette = Palette(self.decision)
        self.trace: Trace | None = None
        self.outcome: Outcome | None = None
        self.shares: dict[int, float] = {}  # the record's part in each rule that decides it, by place
        if record is not None:
            plan = engine.plan() if whole_file else engine.plan(self.name)
            self.trace = engine.trace(engine.read(record, plan.inputs), plan)
            self.outcome = self.trace.outcomes[self.name]
            # A rule that leaves the record undecided has a part of 0, and is on its path all the same.
            self.shares = {place: part or 1.0 for place, part in self.outcome.parts}

    def caption(self, *notes: str, legend: bool = False) -> str:
        lines = [f"BY {self.decision.policy}: {self.decision.meaning}.", *notes]
        if self.outcome:
            result = "no decision" if self.outcome.fact is None else self.fact(self.name)
            reasons = [note.removeprefix(NO_DECISION) for note in self.outcome.notes]
            lines.append(f"This record, in bold: {'; '.join([result, *reasons])}.")
        return caption(self.name, lines, self.palette.legend() if legend else "")

    @property
    def path_cells(self) -> Mapping[str, int] | None:
        """The record's cells, unless it lacks a required input and so is stopped before any leaf."""
        return self.trace.cells if self.trace and self.outcome and not self.outcome.blanks else None

    def knows(self, name: str) -> bool:
        """Whether there is a record, and deciding it took this name."""
        return self.trace is not None and name in self.trace.facts

    def fact(self, name: str) -> str:
        """The record's value of a name, as `age = 22`."""
        value = self.trace.facts[name] if self.trace else None
        return f"{name} is blank" if value is None else f"{name} = {self._spell(name, value)}"

    def facts(self, names: Iterable[str]) -> list[str]:
        """For a formula that is a test, or has no value, those of the names that it reads."""
        told: list[str] = []
        for name in names:
            speaks = self.trace and self.trace.facts[name] is not None and not is_test(name)
            told += [name] if speaks else declared_names([name])
        return [self.fact(name) for name in dict.fromkeys(told)]

    def plainly(self, condition: Condition) -> Condition:
        """With `sex = male` for `sex != female`, unless the record has a third value."""

        def other_side(test: Test) -> Test:
            values = self.domains[test.name].values
            if not isinstance(test, Compare) or test.op != "!=" or test.value is ALONE:
                return test
            own = self.trace.facts.get(test.name) if self.trace else None
            if len(values) != 2 or test.value not in values or own not in (None, *values):
                return test
            return Compare(test.name, "=", values[test.value == values[0]])

        return map_tests(condition, other_side)

    def clauses(self, condition: Condition) -> list[str]:
        """A condition as the file writes it, a line for each part of its AND."""
        printed = print_condition(self.plainly(condition), self.domains)
        if len(conjuncts(condition)) == 1:
            return [printed]
        return printed.replace(" AND ", "\nAND ").split("\n")

    def _spell(self, name: str, value: Value) -> str:
        """A worked-out number is rounded; one from the record or the file never is."""
        if isinstance(value, Listed):
            return f"[{', '.join(value.items)}]"
        if is_number(value) and self.domains[name].quantity and name not in self.engine.file.inputs:
            if len(exact := self.domains[name].spell(value)) <= LONGEST_NUMBER:
                return exact
            return self.engine.space.cells[name].rounded(value)
        return self.domains[name].spell(value)

    def stroke(self, on_path: bool) -> Look:
        """The look of an edge: bold where the record passes, and faint where it does not."""
        if on_path:
            return _ON_PATH
        return {"color": FAINT} if self.trace else {}

    def border(self, on_path: bool) -> Look:
        """The look of a box: bold where the record passes."""
        return _ON_PATH if on_path else {}
