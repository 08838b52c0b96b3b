"""One record's decision, and why."""

from textwrap import dedent
from typing import Any

from kb.views.phrases import outcome_words, result_words
from kb.workbench.jobs import Text
from kb.workbench.records import example_json
from kb.workbench.session import Session


class Case(Text):
    record: dict[str, str]
    decision: str | None = None


def case(session: Session, ask: Case) -> dict[str, Any]:
    base = session.rules(ask.text)
    explanation = base.explain(ask.record, decision=base.engine.decision_name(ask.decision))
    decision = base.file.decisions[explanation.decision]
    outcome = explanation.trace.outcomes[decision.name]
    _, *sections = str(explanation).split("\n\n")
    fired = [decision.written_out[place] for place, _ in outcome.parts]
    outputs = base.decide(ask.record).outputs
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
