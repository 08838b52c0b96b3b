"""The language server's answers, in the protocol's own JSON."""

from typing import Any, get_args

from lsprotocol import types
from lsprotocol.converters import get_converter

from kb.lsp import hovering
from kb.lsp.colouring import LEGEND, semantic_tokens
from kb.lsp.completion import completions
from kb.lsp.diagnostics import diagnostics
from kb.lsp.document import Document
from kb.lsp.fixes import quick_fixes
from kb.model import Finding, Severity
from kb.workbench.jobs import Text
from kb.workbench.records import example_json
from kb.workbench.session import Session

_MOST_LISTED = 200
_as_json = get_converter().unstructure


class At(Text):
    line: int  # from 0
    character: int
    own_words: bool = False

    @property
    def position(self) -> types.Position:
        return types.Position(self.line, self.character)


def read(session: Session, ask: Text) -> dict[str, Any]:
    document = session.document(ask.text)
    if session.shown and not (document.proved or document.findings):
        document.carry_over(session.shown)
    session.shown = document
    return {
        "tokens": semantic_tokens(document).data,
        "token_types": LEGEND.token_types,
        "diagnostics": _as_json(diagnostics(document)),
    }


def complete(session: Session, ask: At) -> dict[str, Any]:
    return {"items": _as_json(completions(session.document(ask.text), ask.position, ask.own_words))}


def hover(session: Session, ask: At) -> dict[str, Any]:
    return {"hover": _as_json(hovering.hover(session.document(ask.text), ask.position))}


def fixes(session: Session, ask: At) -> dict[str, Any]:
    actions = quick_fixes(session.document(ask.text), types.Range(ask.position, ask.position))
    return {"fixes": [_fix(action) for action in actions]}


def _fix(action: types.CodeAction) -> dict[str, Any]:
    assert action.edit and action.edit.changes
    [edits] = action.edit.changes.values()
    return {"title": action.title, "edits": _as_json(edits)}


def findings(session: Session, ask: Text) -> dict[str, Any] | None:
    """The server has had the text proved by now, unless a file that it names has changed since."""
    document = session.document(ask.text)
    if not document.proved:
        return None
    found = [*document.reading.errors, *document.findings]
    found.sort(key=lambda finding: get_args(Severity).index(finding.severity))
    return {
        "diagnostics": _as_json(diagnostics(document)),
        "findings": [_listed(document, finding) for finding in found[:_MOST_LISTED]],
        "total": len(found),
        "conclusions": document.conclusions,
    }


def _listed(document: Document, finding: Finding) -> dict[str, Any]:
    decision = document.reading.file.decisions.get(finding.decision or "")
    own = [rule for rule in decision.written_out if not rule.source.file] if decision else []
    here = document.shown_here(finding)
    return {
        "code": finding.code,
        "severity": finding.severity,
        "message": here.message,
        "line": here.line,
        "decision": finding.decision,
        "rules": [
            {"title": rule.title, "line": rule.source.line} for rule in own if rule.title in finding.rules
        ],
        "example": example_json(finding.example),
    }
