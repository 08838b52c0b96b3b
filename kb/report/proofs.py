"""What a check proved and what it found, tied to the rules on the page."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple, get_args

from kb.analysis.check.codes import ABOUT_ROWS, OVERLAPS, Code
from kb.analysis.check.report import Properties, Report
from kb.language.printer import print_declaration
from kb.model import Decision, Expect, Finding, Severity, Trend
from kb.model.spelling import listed, plural
from kb.report.sections import MOST_RULES, RuleRow, Section

MOST_FINDINGS = 200

Standing = Literal["proved", "broken", "open"]


class Card(NamedTuple):
    anchor: str
    finding: Finding  # without what its message says already
    rules: list[RuleRow]


class Claim(NamedTuple):
    standing: Standing
    words: str
    quoted: str = ""  # rule text that follows the words
    anchor: str | None = None  # of the finding against it


class Proofs:
    def __init__(self, checked: Report, sections: Sequence[Section], quote_cells: bool) -> None:
        self.checked = checked
        self._rules = {
            section.decision.name: {rule.title: rule for rule in section.rules[:MOST_RULES]}
            for section in sections
        }
        self._rule_at = {
            (rule.source.file, rule.source.line): rule
            for rules in self._rules.values()
            for rule in rules.values()
        }
        gravest_first = get_args(Severity)
        findings = sorted(checked.findings, key=lambda finding: gravest_first.index(finding.severity))
        self.cards = [
            self._card(f"finding-{number}", finding if quote_cells else _without_cells(finding))
            for number, finding in enumerate(findings[:MOST_FINDINGS], 1)
        ]
        for card in self.cards:
            for rule in card.rules:
                rule.findings.append((card.anchor, card.finding.severity))
        self.promises = self._promises()

    @property
    def tally(self) -> str:
        counts = Counter(finding.severity for finding in self.checked.findings)
        words = [plural(counts[name], name) for name in ("error", "warning") if name in counts]
        return ", ".join(words) or ("advice only" if counts else "nothing found")

    @property
    def claims(self) -> list[Claim]:
        """Those that fail come first."""
        claims = [*self._of_decisions(), *self.promises]
        for name, given in self.checked.file.inputs.items():
            if name in self.checked.blind_to:
                claims.append(Claim("proved", f"No decision depends on {name}."))
            elif given.protected:
                claims.append(Claim("open", f"Not proved: that no decision depends on {name}."))
        return sorted(claims, key=lambda claim: claim.standing == "proved")

    def _card(self, anchor: str, finding: Finding) -> Card:
        by_title = self._rules.get(finding.decision or "", {})
        rules = [self._rule_at.get((finding.file, finding.line)), *map(by_title.get, finding.rules)]
        shown = replace(
            finding,
            region=finding.region if finding.code in OVERLAPS else None,
            rows=None if finding.code in ABOUT_ROWS else finding.rows,
        )
        return Card(anchor, shown, list({rule.anchor: rule for rule in rules if rule}.values()))

    def _promises(self) -> list[Claim]:
        file = self.checked.file
        stated: list[Expect | Trend] = [*file.expectations, *file.trends]
        against = [self._objection(each) for each in stated]
        # A silenced objection looks like none, and then only the count tells.
        rest: Standing = "proved" if against.count(None) == self.checked.proved else "open"
        claims = []
        for statement, card in zip(stated, against, strict=True):
            text = print_declaration(statement, file.domains).removeprefix("EXPECT ")
            if card is None:
                claims.append(Claim(rest, "" if rest == "proved" else "Not all of these are proved:", text))
            elif card.finding.code == Code.EXPECTATION:
                claims.append(Claim("broken", "Fails:", text, card.anchor))
            else:
                claims.append(Claim("open", "Not proved:", text, card.anchor))
        return claims

    def _objection(self, statement: Expect | Trend) -> Card | None:
        source = statement.source
        lines = range(source.line, max(source.line, source.end_line) + 1)
        objections = (card for card in self.cards if card.finding.code in (Code.EXPECTATION, Code.UNDECIDED))
        return next(
            (c for c in objections if c.finding.file == source.file and c.finding.line in lines), None
        )

    def _of_decisions(self) -> Iterator[Claim]:
        """Decisions of which the same can be said share a sentence."""
        names_by_claim: dict[Claim, list[str]] = {}
        for name, properties in self.checked.decisions.items():
            has_gap = any(each.code == Code.GAP and each.decision == name for each in self.checked.findings)
            for claim in _properties(self.checked.file.decisions[name], properties, has_gap):
                names_by_claim.setdefault(claim, []).append(name)
        for claim, names in names_by_claim.items():
            yield claim._replace(words=claim.words.format(listed(names)))


def _properties(decision: Decision, proved: Properties, has_gap: bool) -> Iterator[Claim]:
    """`{}` stands for its name. Rules that overlap are worth a word only where the policy forbids it."""
    traits = decision.traits
    if has_gap:
        yield Claim("broken", "Some cases get no decision on {}.")
    elif proved.complete or decision.default or decision.always:
        yield Claim("proved", "Every case has a rule for {}.")
    elif proved.complete is None and not traits.gives_list:
        yield Claim("open", "Not proved: that every case has a rule for {}.")
    if traits.collects or len(decision.rules) < 2:
        return
    if proved.exclusive:
        yield Claim("proved", "No two rules of {} apply to the same case.")
    elif traits.exclusive and proved.exclusive is None:
        yield Claim("open", "Not proved: that no two rules of {} apply to the same case.")
    elif traits.exclusive:
        yield Claim("broken", "Some rules of {} apply to the same case.")


def _without_cells(finding: Finding) -> Finding:
    """Of all findings, only a near match quotes the table."""
    if finding.code != Code.NEAR_MATCH:
        return finding
    return replace(
        finding, message="no row has a value that this line tests; `kb check --data` suggests another"
    )
