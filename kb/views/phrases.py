"""Counts, conclusions and conditions in the few words that a diagram has room for."""

from collections.abc import Mapping

from kb.language.printer import print_condition, print_value
from kb.model import Condition, Counts, Decision, Domain, FromModel, Rule, conjuncts

_MOST_COUNTS = 3


def count_text(count: float) -> str:
    return f"{count:,.0f}" if count >= 100 else f"{count:.3g}"


def counts_text(counts: Counts) -> str:
    """The count of each class; of many, the smallest are taken together as "others"."""
    named = _MOST_COUNTS if len(counts) <= _MOST_COUNTS else _MOST_COUNTS - 1
    largest = {name for name, _ in sorted(counts, key=lambda pair: -pair[1])[:named]}
    parts = [f"{name}: {count_text(count)}" for name, count in counts if name in largest]
    if rest := sum(count for name, count in counts if name not in largest):
        parts.append(f"others: {count_text(rest)}")
    return ", ".join(parts)


def conclusion_text(rule: Rule, decision: Decision) -> str:
    value = rule.conclusion
    if isinstance(value, FromModel):
        return f"model {value.model}"
    return value if isinstance(value, str) else print_value(value, decision.domain)


def clauses(condition: Condition, domains: Mapping[str, Domain]) -> list[str]:
    """A condition as the file writes it, a line for each part of its AND."""
    printed = print_condition(condition, domains)
    if len(conjuncts(condition)) == 1:
        return [printed]
    return printed.replace(" AND ", "\nAND ").split("\n")


def policy_text(decision: Decision) -> str:
    return f"BY {decision.policy}: {decision.meaning}."
