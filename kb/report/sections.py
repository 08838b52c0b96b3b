"""What a report says about one decision. `measures` adds what a table shows."""

from __future__ import annotations

from dataclasses import dataclass, field
from decimal import Decimal
from typing import TYPE_CHECKING, NamedTuple, assert_never

from kb.model import NOWHERE, Decision, Domain, Kind, Role, RuleFile, Source, Value
from kb.views.frame import rule_records
from kb.views.palette import Palette, painted_value
from kb.views.phrases import conclusion_text, counts_text

if TYPE_CHECKING:
    from kb.evaluation.evaluation import Evaluation, RuleScore
    from kb.report.figures import Figure
    from kb.report.measures import Share
    from kb.report.mistakes import Mistakes

MOST_RULES = 2_000


class Result(NamedTuple):
    """A line of "What is decided"."""

    name: str
    anchor: str | None
    kind: str
    classes: list[tuple[Value, str]]  # each with its colour


@dataclass
class RuleRow:
    """A line of the table: a rule or, without an anchor, a group of rows that no one rule decides."""

    title: str
    anchor: str = ""
    source: Source = NOWHERE
    condition: str | None = None
    aside: str = ""  # what stands in place of a condition
    override: bool = False
    because: str | None = None
    conclusion: str = ""
    colour: str = ""
    weight: Decimal | None = None
    counts: str = ""
    findings: list[tuple[str, str]] = field(default_factory=list)  # the anchor and severity of each
    # On a table:
    covers: float | None = None
    decides: float | None = None
    score: RuleScore | None = None
    mistakes: Mistakes | None = None


@dataclass
class Section:
    decision: Decision
    anchor: str
    figures: list[Figure]
    rules: list[RuleRow] = field(default_factory=list)
    # On a table:
    groups: list[RuleRow] = field(default_factory=list)
    shares: list[Share] = field(default_factory=list)
    evaluation: Evaluation | None = None

    @property
    def colours(self) -> dict[Value, str]:
        return Palette(self.decision).class_colours

    @property
    def result(self) -> Result:
        decision = self.decision
        kind = "" if decision.classes else kind_words(decision.domain)
        return Result(
            decision.name,
            self.anchor,
            "any of" if decision.traits.gives_list else kind,
            list(self.colours.items()),
        )


def decision_section(file: RuleFile, decision: Decision, anchor: str, figures: list[Figure]) -> Section:
    palette, pairs = Palette(decision), zip(decision.written_out, rule_records(file, decision), strict=True)
    rules = [
        RuleRow(
            rule.title,
            f"{anchor}-rule-{number}",
            rule.source,
            record.condition,
            aside="no other rule applies" if rule.role is Role.DEFAULT else "always",
            override=rule.role is Role.OVERRIDE,
            because=rule.because,
            conclusion=conclusion_text(rule, decision),
            colour=palette.colour(painted_value(rule)),
            weight=rule.weight,
            counts=counts_text(rule.counts or ()),
        )
        for number, (rule, record) in enumerate(pairs, 1)
    ]
    return Section(decision, anchor, figures, rules)


def kind_words(domain: Domain) -> str:
    match domain.kind:
        case Kind.NUMBER:
            return "a number"
        case Kind.INTEGER:
            return "a whole number"
        case Kind.DATE:
            return "a date"
        case Kind.DATETIME:
            return "a date and time"
        case Kind.TIME:
            return "a time of day"
        case Kind.TEXT:
            return "any text"
        case Kind.SET:
            return " or ".join(domain.values)
        case _:
            assert_never(domain.kind)
