"""Findings as an editor shows them."""

from lsprotocol import types

from kb.language.messages import format_record
from kb.lsp.document import Document
from kb.model import Finding, Severity

_MOST_FINDINGS = 500  # more would only slow the editor
DEAD_RULE_CODES = ("unreachable", "impossible")
_SEVERITIES: dict[Severity, types.DiagnosticSeverity] = {
    "error": types.DiagnosticSeverity.Error,
    "warning": types.DiagnosticSeverity.Warning,
    "info": types.DiagnosticSeverity.Information,
}


def diagnostics(document: Document) -> list[types.Diagnostic]:
    proved = sorted(document.findings, key=lambda finding: _SEVERITIES[finding.severity])
    findings = [*document.reading.errors, *proved]
    if len(findings) > _MOST_FINDINGS:
        message = f"{len(findings) - _MOST_FINDINGS:,} more findings are not shown; `kb check` has them all"
        findings[_MOST_FINDINGS:] = [Finding("limit", "info", message)]
    return [diagnostic(document, document.shown_here(finding)) for finding in findings]


def diagnostic(document: Document, finding: Finding) -> types.Diagnostic:
    example = f"\nexample: {format_record(finding.example)}" if finding.example else ""
    return types.Diagnostic(
        document.range(finding),
        finding.message + example,
        severity=_SEVERITIES[finding.severity],
        code=finding.code,
        source="kb",
        tags=[types.DiagnosticTag.Unnecessary] if finding.code in DEAD_RULE_CODES else None,
    )
