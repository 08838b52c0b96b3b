"""The result of a check, for Python, JSON and the terminal."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, get_args

from kb.analysis.check.codes import ABOUT_ROWS, OVERLAPS, Code
from kb.display import Readable
from kb.language.messages import format_finding
from kb.language.printer import print_word
from kb.language.scanner import split_lines
from kb.model import Decision, Finding, Kind, RuleFile, Severity
from kb.model.spelling import listed, plural, printable

if TYPE_CHECKING:
    import networkx as nx

# How much the terminal shows before it sums up the rest.
_FINDINGS_SHOWN = 5  # of one code
_LINES_NAMED = 10
_INPUTS_NAMED = 4


class Properties(NamedTuple):
    """What is proved of one decision's rules, leaving DEFAULT and OVERRIDE aside. None means undecided.

    Attributes:
        exclusive: Whether no input fires two rules.
        complete: Whether every input fires a rule.
    """

    exclusive: bool | None
    complete: bool | None


@dataclass(frozen=True, repr=False)
class Report(Readable):
    """What `check` found. It prints as `kb check` does.

    Attributes:
        file: The rule file that was checked.
        decisions: For each decision, whether its rules are `exclusive` and `complete`.
        findings: Each `Finding` that is not silenced, in the order of their lines.
        proved: How many of the file's EXPECTs are proved.
        blind_to: The PROTECTED inputs that are proved to affect no decision or output.
        silenced: How many findings `# kb: ignore` comments hid, apart from unused inputs.
        text: The file's text.
        name: The file's name, as messages give it.
        overlaps: Takes a decision's name, and gives its overlap graph; see `graph`.
    """

    file: RuleFile
    decisions: Mapping[str, Properties]
    findings: tuple[Finding, ...]
    proved: int
    blind_to: tuple[str, ...]
    silenced: int
    text: str
    name: str
    overlaps: Callable[[str], nx.Graph[str]] = field(compare=False)

    @property
    def exclusive(self) -> bool | None:
        """Whether no input fires two rules of the last decision; None if that is undecided."""
        return self.decisions[self.file.goal.name].exclusive

    @property
    def complete(self) -> bool | None:
        """Whether every input fires a rule of the last decision; None if that is undecided."""
        return self.decisions[self.file.goal.name].complete

    @property
    def errors(self) -> tuple[Finding, ...]:
        """The findings that fail a check."""
        return tuple(finding for finding in self.findings if finding.severity == "error")

    @property
    def warnings(self) -> tuple[Finding, ...]:
        """The findings that fail a check only with `--strict`."""
        return tuple(finding for finding in self.findings if finding.severity == "warning")

    @cached_property
    def graph(self) -> nx.Graph[str]:
        """The last decision's rules, joined where two fire together. Edges have `conflict` and `region`."""
        return self.overlaps(self.file.goal.name)

    @property
    def assumptions(self) -> str:
        """What the proofs take for granted about the inputs, in words."""
        inputs = [self.file.inputs[name] for name in self._inputs_read]
        optional = [print_word(given.name) for given in inputs if given.domain.optional]
        open_ended = [print_word(given.name) for given in inputs if given.domain.kind is Kind.TEXT]
        parts = []
        if any(given.declared for given in inputs):
            parts.append("inputs stay within their declared types")
        if len(optional) == len(inputs):
            parts.append("any input can be blank")
        elif optional:
            parts.append(f"only {listed(optional, _INPUTS_NAMED)} can be blank")
        else:
            parts.append("no input is blank")
        if open_ended:
            parts.append(f"{listed(open_ended, _INPUTS_NAMED)} can hold any other value too")
        return "; ".join(parts)

    def to_json(self) -> dict[str, Any]:
        """What `kb check --json` prints, as plain Python values."""
        return {
            "file": self.name,
            "decisions": {name: properties._asdict() for name, properties in self.decisions.items()},
            "findings": findings_json(self.findings),
            "expectations": {"proved": self.proved, "total": self._expectations},
            "blind_to": list(self.blind_to),
            "assumptions": self.assumptions,
        }

    def __str__(self) -> str:
        return "\n\n".join([*self._paragraphs(), "\n".join(map(printable, self._summary()))])

    @property
    def _expectations(self) -> int:
        return len(self.file.expectations) + len(self.file.trends)

    @cached_property
    def _inputs_read(self) -> list[str]:
        needed = self.file.needs(*self.file.decisions, *self.file.outputs)
        return [name for name in self.file.inputs if name in needed]

    def _summary(self) -> Iterator[str]:
        for name, properties in self.decisions.items():
            yield _describe(self.file.decisions[name], properties)
        if self._expectations:
            yield f"{self.proved} of {plural(self._expectations, 'expectation')} proved."
        if self.blind_to:
            yield f"No decision depends on {listed(list(map(print_word, self.blind_to)), joint='or')}."
        if self._inputs_read:
            yield f"Assumed: {self.assumptions}."
        counts = Counter(finding.severity for finding in self.findings)
        totals = [
            plural(counts[severity], severity) for severity in ("error", "warning") if severity in counts
        ]
        if "info" in counts:
            totals.append(f"{counts['info']:,} for information")
        silenced = f" ({self.silenced:,} silenced)" if self.silenced else ""
        yield f"{self.name}: {', '.join(totals) or 'nothing found'}{silenced}"

    def _paragraphs(self) -> Iterator[str]:
        """The findings by code, the gravest first."""
        lines = {name: split_lines(text) for name, text in {"": self.text, **self.file.used}.items()}
        for severity in get_args(Severity):
            by_code: dict[str, list[Finding]] = {}
            for finding in self.findings:
                if finding.severity == severity:
                    by_code.setdefault(finding.code, []).append(finding)
            for findings in by_code.values():
                shown = _worth_showing(findings)
                yield from (self._format(finding, lines.get(finding.file, ())) for finding in shown)
                if rest := [finding for finding in findings if not any(finding is other for other in shown)]:
                    yield _sum_up(rest)

    def _format(self, finding: Finding, lines: Sequence[str]) -> str:
        example = finding.example
        if example is not None and finding.code != Code.EXPECTATION:  # which may test any input
            example = {name: example[name] for name in self._inputs_read} or None
        parts = [format_finding(replace(finding, example=example), lines, self.name)]
        if finding.region and finding.code in OVERLAPS:
            parts.append(printable(f"  when: {finding.region}"))
        if finding.rows is not None and finding.code not in ABOUT_ROWS:
            parts.append(f"  touches: {plural(finding.rows, 'row')}")
        return "\n".join(parts)


def findings_json(findings: Sequence[Finding]) -> list[dict[str, Any]]:
    return [asdict(finding) | {"rules": list(finding.rules)} for finding in findings]


def _worth_showing(findings: Sequence[Finding]) -> list[Finding]:
    """Of the findings with one code, a few that touch the most rows. Of many overlaps, a line shows one."""
    ranked = sorted(findings, key=lambda finding: -(finding.rows or 0))
    if findings[0].code in OVERLAPS and len(findings) > _FINDINGS_SHOWN:
        best_by_line = {(finding.file, finding.line): finding for finding in reversed(ranked)}
        ranked = list(reversed(best_by_line.values()))
    # Summing up a single finding would save nothing.
    return ranked if len(ranked) <= _FINDINGS_SHOWN + 1 else ranked[:_FINDINGS_SHOWN]


def _sum_up(findings: Sequence[Finding]) -> str:
    lines = list(
        dict.fromkeys(
            f"{finding.line} of {finding.file}" if finding.file else str(finding.line) for finding in findings
        )
    )
    where = f"{'line' if len(lines) == 1 else 'lines'} {listed(lines, _LINES_NAMED)}"
    return f"... and {len(findings):,} more [{findings[0].code}] findings, on {where}; --json lists them all"


def _describe(decision: Decision, properties: Properties) -> str:
    exclusive = {True: "no two rules overlap", False: "some rules overlap", None: "overlap is undecided"}
    complete = {True: "every case fits a rule", False: "some cases fit no rule", None: "gaps are undecided"}
    overlaps, gaps = exclusive[properties.exclusive], complete[properties.complete]
    if decision.traits.collects:
        overlaps = f"BY {decision.policy} takes every rule that fires"
    elif properties.exclusive is False and not decision.traits.exclusive:
        overlaps += f", which BY {decision.policy} settles"
    if decision.traits.collects and decision.always:
        gaps = "ALWAYS covers every case"
    elif properties.complete is False and decision.default:
        gaps += " and go to DEFAULT"
    elif properties.complete is False and decision.traits.gives_list:
        gaps += " and get an empty list"
    return f"{print_word(decision.name)}: {overlaps}; {gaps}."
