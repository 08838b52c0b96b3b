"""A file's own `[counts]` as a baseline."""

import re

from kb.language.printer import print_name, print_word
from kb.model import Decision, OptionError, Role, RuleFile
from kb.model.spelling import listed
from kb.monitoring.stability import Tallies, Topic
from kb.monitoring.tallies import AS_DECLARED, one_rule_a_row, rule_tallies


def counted_baseline(file: RuleFile) -> tuple[Tallies, list[str]]:
    """The tallies, and what a reader should know of them."""
    head = " ".join(line.lstrip("# ") for line in file.head)
    tallies: Tallies = {}
    notes, most_rows = [], 0.0
    for decision in file.decisions.values():
        rules = decision.written_out
        by_place = {place: rule.support for place, rule in enumerate(rules) if rule.counts is not None}
        rows = sum(by_place.values()) if one_rule_a_row(decision) else _rows_learned_from(decision, head)
        if not by_place or not rows:
            notes.append(f"{print_name(decision.name)} has no counts, so only --baseline can measure it.")
            continue
        most_rows = max(most_rows, rows)
        tallies |= rule_tallies(decision, by_place, rows)
        if one_rule_a_row(decision) and decision.classes and decision.default_model is None:
            tallies[Topic.DECISION, print_name(decision.name)] = {
                print_word(word): sum(n for place, n in by_place.items() if rules[place].conclusion == word)
                for word in decision.classes
            }
        if added := [r.title for r in rules if r.counts is None and r.role in (Role.IF, Role.OVERRIDE)]:
            notes.append(
                f"Without counts for {listed(added)}, an edit can look like drift; `kb refit` recounts."
            )
    if not tallies:
        raise OptionError(
            "the file has no counts to compare with; give --baseline, or add them with `kb refit`"
        )
    if re.search(r"Learned by \S+ \([^)]*\bweights=", head):
        notes.append("The counts are of weighted rows, which can look like drift; --baseline is safer.")
    notes.append("Without --baseline, inputs are only held to their declared types, and scores are left out.")
    return tallies | {
        (Topic.INPUT, print_name(name)): {AS_DECLARED: most_rows} for name in file.inputs
    }, notes


def _rows_learned_from(decision: Decision, head: str) -> float:
    """Where several rules count a row, their counts do not tell how many there were."""
    if rows := max((rule.support for rule in decision.always), default=0.0):
        return rows
    learned = re.search(r"Learned by .*?from ([\d,]+) row", head)
    return float(learned[1].replace(",", "")) if learned else 0.0
