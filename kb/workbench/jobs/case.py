"""One record's decision, and why."""

from textwrap import dedent
from typing import Any

from kb.workbench.jobs import Text
from kb.workbench.session import Session
from kb.workbench.wording import example_json, outcome_words


class Case(Text):
    record: dict[str, str]
    decision: str | None = None


def case(session: Session, ask: Case) -> dict[str, Any]:
    base = session.rules(ask.text)
    record = {name: value or None for name, value in ask.record.items()}
    explanation = base.explain(record, decision=ask.decision)
    decision, outcome = base.file.decisions[explanation.decision], explanation.firing.outcome
    _, *sections = str(explanation).split("\n\n")
    fired = [decision.written_out[place] for place, _ in outcome.parts]
    change = explanation.counterfactual
    return {
        "decision": decision.name,
        "value": outcome_words(outcome.fact, decision),
        "confidence": outcome.confidence,
        "rules": [{"title": rule.title, "line": rule.source.line} for rule in fired if not rule.source.file],
        "sections": [_section(section) for section in sections],
        "counterfactual": example_json(change),
    }


def _section(printed: str) -> dict[str, str]:
    title, _, body = printed.partition("\n")
    return {"title": title, "body": dedent(body)}
