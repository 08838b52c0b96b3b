"""What can be proved of a text that is being edited, and so may have errors."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict, replace
from itertools import islice
from pathlib import Path
from typing import Any, TypedDict

from kb.analysis.check.checker import check
from kb.analysis.check.context import Inspection, Subject
from kb.analysis.check.overlaps import overlapping
from kb.analysis.prover.budget import WORK_LIMIT, Work
from kb.language.parser import Reading, read_text
from kb.loading import models_beside, texts_under
from kb.model import Decision, Expect, Finding, Output, RuleFile, Trend
from kb.model.spelling import listed

# These hold whatever other rules the decision has, so a broken line among them cannot make them false.
_CERTAIN_CODES = ("conflict", "overlap", "impossible", "unreachable", "redundant-condition")
# For the overlaps that hovering shows:
_WORK_LIMIT = WORK_LIMIT // 50
_MOST_PAIRS = 20_000
_MOST_NAMED = 8


class Proofs(TypedDict):
    """As it goes from the worker to the server, in JSON."""

    findings: list[dict[str, Any]]  # the fields of each Finding
    overlaps: list[tuple[int, str]]  # the line of each rule, with a sentence on the rules that it overlaps
    conclusions: list[str]  # what is proved of the whole file; nothing if a line is unread


def proofs(text: str, folder: Path) -> Proofs:
    reading = read_text(text, models_beside(folder), files=texts_under(folder))
    file = _runnable(reading)
    if file is None:
        return Proofs(findings=[], overlaps=[], conclusions=[])
    report = check(file, text=text)
    findings = list(report.findings)
    if reading.errors:
        findings = _trusted(reading, file, findings)
    inspection = Inspection(file, Work(_WORK_LIMIT))
    overlaps = [
        pair
        for decision in _own(file)
        if not decision.traits.collects
        for pair in _overlaps(inspection, decision)
    ]
    # The report's last paragraph sums it up, and ends by counting the findings.
    conclusions = [] if reading.errors else str(report).rpartition("\n\n")[2].split("\n")[:-1]
    return Proofs(findings=list(map(asdict, findings)), overlaps=overlaps, conclusions=conclusions)


def _own(file: RuleFile) -> list[Decision]:
    return [decision for decision in file.decisions.values() if not decision.source.file]


def _runnable(reading: Reading) -> RuleFile | None:
    """The statements that could be read, if they make a file by themselves."""
    file = reading.file
    used = {name for uses in file.uses.values() for name in uses}
    self_contained = used <= {*file.inputs, *file.derived}
    if not file.decisions or not self_contained or any(error.code == "cycle" for error in reading.errors):
        return None
    if reading.errors:  # an EXPECT may rest on any of the lines that are unread
        kept = (each for each in file.statements if not isinstance(each, Expect | Trend | Output))
        return replace(file, statements=tuple(kept))
    return file


def _trusted(reading: Reading, file: RuleFile, findings: list[Finding]) -> list[Finding]:
    """With a line unread, a gap may be only that line. Keeps what holds however the line turns out."""
    incomplete = set()  # the decisions with a rule that could not be read
    unsure = set()  # those whose other rules may mean something else for it
    for decision in _own(file):
        name = decision.name
        kinds = [entry.kind for entry in reading.entry_of(decision).walk()[1:]]
        if len(decision.written_out) < sum(not kind.endswith("_block") for kind in kinds):
            incomplete.add(name)
            if "else_rule" in kinds or "else_block" in kinds:  # an ELSE is wider without its sibling
                unsure.add(name)
    unsure |= {name for name in file.decisions if incomplete & (file.needs(name) - {name})}

    def holds(finding: Finding) -> bool:
        if finding.decision is None or finding.decision in unsure:
            return False
        return finding.decision not in incomplete or finding.code in _CERTAIN_CODES

    return list(filter(holds, findings))


def _overlaps(inspection: Inspection, decision: Decision) -> Iterator[tuple[int, str]]:
    subject = Subject(inspection, decision)
    pairs = list(islice(overlapping(subject), _MOST_PAIRS))
    agreeing: defaultdict[int, list[str]] = defaultdict(list)  # by a rule's line, the titles of others
    disagreeing: defaultdict[int, list[str]] = defaultdict(list)
    for overlap in pairs:
        titles = agreeing if overlap.agree else disagreeing
        first, second = overlap.first.rule, overlap.second.rule
        titles[first.source.line].append(second.title)
        titles[second.source.line].append(first.title)
    for rule in decision.rules:
        line, sentences = rule.source.line, []
        if disagreeing[line]:
            sentences.append(f"Overlaps, with another result: {listed(disagreeing[line], _MOST_NAMED)}")
        if agreeing[line]:
            sentences.append(f"Overlaps, with the same result: {listed(agreeing[line], _MOST_NAMED)}")
        if subject.in_doubt or len(pairs) == _MOST_PAIRS:
            sentences.append("Not every pair of rules was examined")
        yield line, "\n".join(sentences) or "Overlaps no other rule"
