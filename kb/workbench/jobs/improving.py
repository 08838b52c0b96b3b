"""Bringing the table to the rules. Rows that are held out take no part, so that they stay a fair test."""

from typing import Any

import kb
from kb.workbench.jobs import Text
from kb.workbench.session import Session


class Suggest(Text):
    decision: str
    line: int | None = None  # of a rule


def suggest(session: Session, ask: Suggest) -> dict[str, Any]:
    base, table = session.rules(ask.text), session.table
    found = kb.suggest(
        base, table.for_learning(base), rule=ask.line, decision=ask.decision, types=table.types
    )
    edits = [
        {"summary": each.summary, "effect": str(each.effect), "patch": each.patch, "text": each.base.text}
        for each in found
    ]
    return {"edits": edits, "notes": found.notes}


def recount(session: Session, ask: Text) -> dict[str, str]:
    base, table = session.rules(ask.text), session.table
    return {"text": kb.refit(base, table.for_learning(base)).text}
