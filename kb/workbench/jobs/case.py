"""One record's decision, and why."""

from textwrap import dedent
from typing import Any

from kb.workbench.jobs import Text
from kb.workbench.session import Session
from kb.workbench.wording import example_json, outcome_words, result_words


class Case(Text):
    record: dict[str, str]
    decision: str | None = None


def case(session: Session, ask: Case) -> dict[str, Any]:
    base = session.rules(ask.text)
    record = ask.record
    explanation = base.explain(record, decision=base.engine.decision_name(ask.decision))
    decision, outcome = (
        base.file.decisions[explanation.decision],
        explanation.trace.outcomes[explanation.decision],
    )
    _, *sections = str(explanation).split("\n\n")
    fired = [decision.written_out[place] for place, _ in outcome.parts]
    outputs = base.decide(record).outputs
    return {
        "decision": decision.name,
        "value": outcome_words(outcome.fact, decision.domain),
        "outputs": [(name, result_words(value)) for name, value in outputs.items() if name != decision.name],
        "confidence": outcome.confidence,
        "rules": [{"title": rule.title, "line": rule.source.line} for rule in fired if not rule.source.file],
        "sections": [_section(section) for section in sections],
        "counterfactual": example_json(explanation.counterfactual),
    }


def _section(printed: str) -> dict[str, str]:
    title, _, body = printed.partition("\n")
    return {"title": title, "body": dedent(body)}
