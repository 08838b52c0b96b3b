"""A file's own `[counts]` as a baseline."""

from kb.language.opening_comment import learned, rows_counted
from kb.language.printer import print_name, print_word
from kb.model import Decision, OptionError, Role, RuleFile
from kb.model.spelling import listed
from kb.monitoring.stability import Tallies, Topic
from kb.monitoring.tallies import AS_DECLARED, rule_tallies


def counted_baseline(file: RuleFile) -> tuple[Tallies, list[str]]:
    """The tallies, and what a reader should know of them."""
    tallies: Tallies = {}
    notes, unmeasured, most_rows = [], [], 0.0
    for decision in file.decisions.values():
        rules = decision.written_out
        by_place = {place: rule.support for place, rule in enumerate(rules) if rule.counts is not None}
        name, rows = print_name(decision.name), _rows_counted(decision)
        if not any(by_place.values()):
            unmeasured.append(f"{name} has no counts")
            continue
        if not rows:
            rows = rows_counted(file)
            if rows < max(by_place.values()):
                unmeasured.append(f"the counts of {name} do not tell how many rows there were")
                continue
            notes.append(
                f"The counts of {name} are taken to be of {rows:,} rows, as the opening comment says."
            )
        most_rows = max(most_rows, rows)
        tallies |= rule_tallies(decision, by_place, rows)
        if decision.traits.one_rule_a_row and decision.classes and decision.default_model is None:
            tallies[Topic.DECISION, name] = {
                print_word(word): sum(n for place, n in by_place.items() if rules[place].conclusion == word)
                for word in decision.classes
            }
        if added := [r.title for r in rules if r.counts is None and r.role in (Role.IF, Role.OVERRIDE)]:
            notes.append(
                f"Without counts for {listed(added)}, an edit can look like drift; `kb refit` recounts."
            )
    if not any(rule.support for decision in file.decisions.values() for rule in decision.written_out):
        raise OptionError(
            "the file has no counts to compare with; give --baseline, or add them with `kb refit`"
        )
    if not tallies:
        raise OptionError(f"{listed(unmeasured)}; give --baseline")
    notes += [f"Only --baseline can measure more: {each}." for each in unmeasured]
    if (how := learned(file)) and how.sets("weights"):
        notes.append("The counts are of weighted rows, which can look like drift; --baseline is safer.")
    notes.append("Without --baseline, inputs are only held to their declared types, and scores are left out.")
    return tallies | {
        (Topic.INPUT, print_name(name)): {AS_DECLARED: most_rows} for name in file.inputs
    }, notes


def _rows_counted(decision: Decision) -> float:
    """Where several rules count a row, only an ALWAYS with counts tells how many there were; else 0."""
    if decision.traits.one_rule_a_row:
        return sum(rule.support for rule in decision.written_out)
    return max((rule.support for rule in decision.always), default=0.0)
