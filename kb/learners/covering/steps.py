"""The working that the covering learners have in common: their rules, the rows left, and the tidying."""

from collections.abc import Collection, Sequence

from kb.learners.covering.drafts import Draft, as_test
from kb.learners.covering.rows import Rows, class_totals
from kb.learners.covering.selectors import CodedRule, Complex, tightened
from kb.learners.steps.parts import ClassCounts, Line, Table
from kb.learners.steps.recorder import Recorder
from kb.learners.steps.words import more, rows_by_class
from kb.model import TRUE, merge_bounds

_TIDYING = (
    "A rule is written in its shortest form, with each threshold midway between the rows that it parts. One "
    "that adds nothing to the others and the default, or is beyond max_rules, is dropped."
)


class CoveringSteps:
    def __init__(self, recorder: Recorder) -> None:
        self.recorder, self.data = recorder, recorder.data

    def complex(self, selectors: Complex) -> str:
        tests = [as_test(self.data, selector) for selector in tightened(selectors, self.data.ordered)]
        return self.recorder.condition(merge_bounds(tests) if tests else TRUE)

    def rule(self, selectors: Complex, label: int) -> str:
        return self.recorder.rule(self.complex(selectors), label)

    def counts(self, rows: Rows) -> ClassCounts:
        return self.recorder.counts(class_totals(self.data, rows, self.data.weights))

    def rows(self, rows: Rows) -> str:
        return rows_by_class(self.counts(rows))

    def tidied(
        self, found: Sequence[CodedRule], drafts: Sequence[Draft], kept: Collection[Draft], default: int
    ) -> None:
        """Accounts for each difference between the rules that were found, with their drafts, and the file."""
        names = {draft: f"r{number}" for number, draft in enumerate(kept, 1)}
        lines: list[Line] = []
        for rule, draft in zip(found, drafts, strict=True):
            text, name = self.rule(rule.selectors, rule.label), names.pop(draft, None)
            if name is None:
                lines.append({"rule": "dropped", "forms": [{"as": "found", "text": text}]})
            elif (final := self.recorder.rule(self.recorder.condition(draft.condition), draft.label)) != text:
                forms = [{"as": "found", "text": text}, {"as": "written", "text": final}]
                lines.append({"rule": name, "forms": forms})
        self.recorder.section("Writing the file")
        self.recorder.add(
            "writing",
            "",
            _TIDYING if lines else "The rules are written as they were found." if found else "",
            Table("writing", lines[: self.recorder.most]),
            more(len(lines) - self.recorder.most, "change"),
            f"The rows that no rule covers get the default, {self.data.classes[default]}.",
            default=self.data.classes[default],
        )
