"""The inputs, decisions and rules of a text. It needs no table."""

from typing import Any

from kb.language.printer import print_conclusion, print_domain
from kb.lsp.document import Document
from kb.model import Decision, FromModel, Input, Rule
from kb.views.frame import rule_records
from kb.views.palette import Palette, painted_value
from kb.workbench.jobs import Text
from kb.workbench.session import Session


def outline(session: Session, ask: Text) -> dict[str, Any]:
    base, document = session.rules(ask.text), session.document(ask.text)
    needed = base.file.needs(*base.file.decisions)
    return {
        "inputs": [_input(each) for each in base.file.inputs.values() if each.name in needed],
        "decisions": [_decision(document, each) for each in base.file.decisions.values()],
    }


def _input(given: Input) -> dict[str, Any]:
    domain = given.domain
    return {
        "name": given.name,
        "type": print_domain(domain),
        "kind": domain.kind,
        "values": domain.values or sorted(domain.words),
        "optional": domain.optional,
        "comment": given.source.comment.lstrip("# ") if given.source.comment else "",
    }


def _decision(document: Document, decision: Decision) -> dict[str, Any]:
    palette, rules = Palette(decision), []
    for rule, record in zip(decision.written_out, rule_records(document.reading.file, decision), strict=True):
        entry = None if rule.source.file else document.entry_at(rule.source.line)
        rules.append(
            {
                "title": rule.title,
                "line": entry and entry.sentence.line,  # none for a rule of another file
                "last_line": entry and entry.sentence.end_line,
                "role": rule.role,
                "condition": record.condition,
                "conclusion": _conclusion(rule, decision),
                "colour": palette.colour(painted_value(rule)),
                "weight": record.weight,
            }
        )
    return {
        "name": decision.name,
        "meaning": decision.meaning,
        "is_vote": decision.traits.voting,
        "is_tree": decision.traits.shares_rows,
        "colours": [(name, palette.colour(name)) for name in decision.classes],
        "rules": rules,
    }


def _conclusion(rule: Rule, decision: Decision) -> str:
    if isinstance(rule.conclusion, FromModel):
        return f"FROM {rule.conclusion.model}"
    return (
        rule.conclusion
        if isinstance(rule.conclusion, str)
        else print_conclusion(rule.conclusion, decision.domain)
    )
