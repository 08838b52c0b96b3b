"""The inputs, decisions and rules of a text. It needs no table."""

import math
from typing import Any

from kb.language.printer import print_domain
from kb.learners.thresholds import short_threshold
from kb.lsp.document import Document
from kb.model import Block, Decision, Domain, Input, Kind
from kb.model.decision import walk
from kb.views.frame import rule_records
from kb.views.palette import Palette, painted_value
from kb.views.phrases import conclusion_text
from kb.workbench.jobs import Text
from kb.workbench.session import Session

_USUAL = {Kind.DATE: "2026-01-31", Kind.DATETIME: "2026-01-31T09:30", Kind.TIME: "09:30"}


def outline(session: Session, ask: Text) -> dict[str, Any]:
    base, document = session.rules(ask.text), session.document(ask.text)
    needed = base.file.needs(*base.file.decisions, *base.file.outputs)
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
        "values": domain.values,
        "optional": domain.optional,
        "bounds": [domain.spell(end) if math.isfinite(end) else None for end in (domain.low, domain.high)],
        "sample": _sample(domain),
    }


def _sample(domain: Domain) -> str:
    """A value to start a case from."""
    if not domain.numeric:
        return next(iter(domain.values), "other")
    if math.isfinite(domain.low) and math.isfinite(domain.high):
        return domain.spell(short_threshold(domain.low, domain.high, domain.whole))
    usual = domain.scale.read_constant(_USUAL.get(domain.kind, "1")) or 0
    return domain.spell(min(max(usual, domain.low), domain.high))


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
                "conclusion": record.conclusion if rule.from_model else conclusion_text(rule, decision),
                "colour": palette.colour(painted_value(rule)),
                "weight": record.weight,
            }
        )
    return {
        "name": decision.name,
        "meaning": decision.meaning,
        "is_vote": decision.traits.voting,
        "is_tree": decision.traits.shares_rows,
        "colours": list(palette.class_colours.items()),
        "rules": rules,
        "blocks": [
            item.source.line
            for item in walk(decision.body)
            if isinstance(item, Block) and not item.source.file
        ],
    }
