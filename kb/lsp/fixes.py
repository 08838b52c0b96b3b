"""Quick fixes: correct a typo, add a rule for a gap, remove a dead rule, silence a finding."""

from collections.abc import Iterator
from typing import NamedTuple

from lsprotocol import types

from kb.language.outline import Entry
from kb.language.printer import print_rule
from kb.lsp.diagnostics import DEAD_RULE_CODES, diagnostic
from kb.lsp.document import Document, last_line
from kb.model import TRUE, Counts, Finding, Role, Rule, Value

_MOST_FINDINGS = 5  # that get fixes at one time
_MOST_CLASSES = 8  # that are offered for a gap
_REMOVABLE = (*DEAD_RULE_CODES, "redundant", "unused-default")


class Fix(NamedTuple):
    title: str
    edit: types.TextEdit


def quick_fixes(document: Document, selected: types.Range) -> list[types.CodeAction]:
    # Findings carried over from an earlier text are shown, but an edit must rest on this one.
    findings = [*document.reading.errors, *(document.findings if document.proved else ())]
    lines = range(selected.start.line + 1, selected.end.line + 2)  # counted from 1
    here = [finding for finding in findings if finding.line in lines and not finding.file]
    actions: dict[tuple[str, int], types.CodeAction] = {}
    for finding in here[:_MOST_FINDINGS]:
        for title, edit in _fixes(document, finding):
            action = types.CodeAction(
                title,
                kind=types.CodeActionKind.QuickFix,
                diagnostics=[diagnostic(document, finding)],
                is_preferred=finding.replacement is not None,
                edit=types.WorkspaceEdit({document.uri: [edit]}),
            )
            actions.setdefault((title, edit.range.start.line), action)  # two findings may share a fix
    return list(actions.values())


def _fixes(document: Document, finding: Finding) -> Iterator[Fix]:
    if finding.replacement is not None:
        yield Fix(
            f"Change to {finding.replacement}", types.TextEdit(document.range(finding), finding.replacement)
        )
    entry = document.entry_at(finding.line)
    if entry is None or finding in document.reading.errors:
        return
    if finding.code == "gap":
        yield from _gap_fixes(document, finding)
    if finding.code in _REMOVABLE and (removal := _removal(document, entry)):
        yield Fix(f"Remove {finding.rules[0]}", removal)
    if finding.severity != "error" and entry.sentence.source.directive("ignore") is None:
        comment = _appended(document, entry.sentence.end_line, f"  # kb: ignore {finding.code}")
        yield Fix(f"Silence {finding.code} on this line", comment)


def _appended(document: Document, line: int, text: str) -> types.TextEdit:
    end = document.position(line)
    return types.TextEdit(types.Range(end, end), text)


def _gap_fixes(document: Document, finding: Finding) -> Iterator[Fix]:
    """A rule for the gap, and a DEFAULT, each with a choice of conclusions."""
    file = document.reading.file
    decision = file.decisions[str(finding.decision)]
    values = decision.classes[:_MOST_CLASSES] or (0.0,)
    if decision.default or decision.always:  # the gap is a formula without a value, which no new rule mends
        return

    def conclusion(value: Value, counts: Counts | None = None) -> str:
        default = Rule(TRUE, value, counts, Role.DEFAULT)
        return print_rule(default, decision, file.domains).removeprefix("DEFAULT")

    lines = []
    # A new IF would narrow an ELSE beside it, and so change rows outside the gap.
    if finding.region is not None and all(item.role is not Role.ELSE for item in decision.body):
        for value in values:
            one_vote = ((str(value), 1.0),) if decision.traits.votes_with_counts else None
            lines.append(f"IF {finding.region} THEN{conclusion(value, one_vote)}")
    lines += [f"DEFAULT{conclusion(value)}" for value in values]
    top = document.reading.entry_of(decision)
    margin = top.children[0].sentence.margin if top.children else "  "
    end = last_line(top)
    for line in lines:
        yield Fix(f"Add {line}", _appended(document, end, f"{document.newline}{margin}{line}"))


def _removal(document: Document, rule: Entry) -> types.TextEdit | None:
    """Removes the rule, and with it each block that it alone fills; None where that is not safe."""
    entries = (entry for top in document.reading.entries for entry in top.walk())
    parents = {id(child): entry for entry in entries for child in entry.children}
    outermost, parent = rule, parents.get(id(rule))
    while parent and parent.kind.endswith("_block") and len(parent.children) == 1:
        outermost, parent = parent, parents[id(parent)]
    if parent is None or len(parent.children) == 1:
        return None  # the decision would be left empty
    beside_else = any(sibling.kind.startswith("else_") for sibling in parent.children)
    if outermost.kind.startswith("if_") and beside_else:
        return None  # the ELSE would take in other rows
    return types.TextEdit(document.whole_lines(outermost.sentence.line, rule.sentence.end_line), "")
