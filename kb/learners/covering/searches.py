"""The working of `loop.cover`: a step for each search, with its rounds, its rule and the rows left."""

from kb.learners.covering.rows import Rows, all_rows, covered
from kb.learners.covering.selectors import CodedRule
from kb.learners.covering.steps import CoveringSteps
from kb.learners.steps.parts import Part
from kb.learners.steps.recorder import Recorder
from kb.learners.steps.words import more


class SearchSteps(CoveringSteps):
    introduction: str  # how the method searches

    def __init__(self, recorder: Recorder) -> None:
        super().__init__(recorder)
        self.showing = False  # whether the search under way has room
        self.parts: list[Part] = []
        self.rounds = 0
        self._number = 0
        self.label: int | None = None  # the class being covered, if they are taken in turn

    def begin_list(self) -> None:
        self.recorder.section("Covering", self.introduction)

    def begin_class(self, label: int) -> None:
        """From here on, only the rows of the rule's own class are set aside."""
        introduction = [self.introduction] if self.label is None else []
        self.recorder.section(f"Rules for {self.data.classes[label]}", *introduction)
        self.label = label

    def begin_search(self, rows: Rows) -> None:
        self._number += 1
        self.showing, self.rounds = self.recorder.has_room("rule"), 0
        if self.showing:
            self.parts = [f"To cover: {self.rows(rows)}."]

    def next_round(self) -> bool:
        """Whether it is to be shown."""
        self.rounds += 1
        return self.showing and self.rounds <= self.recorder.few

    def end_search(self, rule: CodedRule | None, done: Rows, left: Rows) -> None:
        if not self.showing:
            return
        self.parts.append(more(self.rounds - self.recorder.few, "round"))
        text = None if rule is None else self.rule(rule.selectors, rule.label)
        if rule is None:
            self.parts.append("No rule is found, so the covering ends.")
        else:
            inside = done if self.label is None else covered(self.data, rule.selectors, all_rows(self.data))
            where = "" if self.label is None else " of the whole table"
            self.parts += [
                f"Take the rule: {text}",
                f"It covers {self.rows(inside)}{where}. Left: {self.rows(left)}.",
            ]
        self.recorder.add("rule", f"Search {self._number}", *self.parts, rule=text, left=self.counts(left))
