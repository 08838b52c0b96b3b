"""A rule file as a DataFrame."""

from __future__ import annotations

from datetime import date, time
from typing import TYPE_CHECKING, NamedTuple

from kb.engine.outcome import own_confidence
from kb.language.printer import print_condition, print_name
from kb.model import (
    TRUE,
    Computed,
    Decision,
    FromModel,
    Label,
    Rule,
    RuleFile,
    merge_bounds,
    tests,
    written_rules,
)

if TYPE_CHECKING:
    import pandas as pd


class RuleRecord(NamedTuple):
    """A row of the frame. docs/pictures.md says what each column means."""

    decision: str
    rule: str
    line: int
    kind: str
    condition: str | None
    conclusion: Label | date | time
    weight: float | None
    tests: int
    rows: float | None
    confidence: float | None
    counts: dict[str, float] | None
    because: str | None
    file: str | None


# So that a column of blanks has its type too. That of `conclusion` depends on the decisions.
_DTYPES = {
    **dict.fromkeys(["decision", "rule", "kind", "condition", "because", "file"], "str"),
    **dict.fromkeys(["line", "tests"], "int64"),
    **dict.fromkeys(["weight", "rows", "confidence"], "float64"),
    "counts": "object",
}


def rules_frame(file: RuleFile) -> pd.DataFrame:
    """A row for each rule, in file order. A leaf of a tree has its whole path as its condition."""
    import pandas as pd

    records = [record for decision in file.decisions.values() for record in rule_records(file, decision)]
    return pd.DataFrame(records, columns=list(RuleRecord._fields)).astype(_DTYPES)


def rule_records(file: RuleFile, decision: Decision) -> list[RuleRecord]:
    records = []
    for rule, whole in zip(written_rules(decision.body), decision.written_out, strict=True):
        condition = whole.condition if whole is rule else merge_bounds([whole.condition])
        records.append(
            RuleRecord(
                decision=decision.name,
                rule=rule.title,
                line=rule.source.line,
                kind=str(whole.role),
                condition=None if condition == TRUE else print_condition(condition, file.domains),
                conclusion=_conclusion(rule, decision),
                weight=None if rule.weight is None else float(rule.weight),
                tests=sum(1 for _ in tests(whole.condition)),
                rows=None if rule.counts is None else rule.support,
                confidence=own_confidence(rule),
                counts=None if rule.counts is None else dict(rule.counts),
                because=whole.because,
                file=rule.source.file or None,
            )
        )
    return records


def _conclusion(rule: Rule, decision: Decision) -> Label | date | time:
    value = rule.conclusion
    if isinstance(value, FromModel):
        return f"FROM {value.model}"
    if isinstance(value, Computed):
        return str(print_name(value.name))
    if isinstance(value, str):
        return decision.labels[decision.rank[value]]
    return decision.domain.scale.result(value)
