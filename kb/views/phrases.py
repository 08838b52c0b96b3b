"""Counts, conclusions and results in the few words that a diagram or a page has room for."""

from collections.abc import Iterable, Iterator
from datetime import date, time
from decimal import Decimal

from kb.engine.outcome import Listed
from kb.language.printer import print_conclusion
from kb.model import Counts, Decision, Domain, Formula, FromModel, Rule, Value
from kb.model.definition import names_read
from kb.model.spelling import read_number, spell_label

_MOST_COUNTS = 3


def count_text(count: float) -> str:
    return f"{count:,.0f}" if count >= 100 else f"{count:.3g}"


def class_text(name: str) -> str:
    """A class beside figures, where a bare 0 or 1 would be read as one of them."""
    return name if read_number(name) is None else f"class {name}"


def counts_text(counts: Counts) -> str:
    """The count of each class; of many, the smallest are taken together as "others"."""
    named = _MOST_COUNTS if len(counts) <= _MOST_COUNTS else _MOST_COUNTS - 1
    largest = {name for name, _ in sorted(counts, key=lambda pair: -pair[1])[:named]}
    parts = [f"{class_text(name)}: {count_text(count)}" for name, count in counts if name in largest]
    if rest := sum(count for name, count in counts if name not in largest):
        parts.append(f"others: {count_text(rest)}")
    return ", ".join(parts)


def conclusion_text(rule: Rule, decision: Decision) -> str:
    value = rule.conclusion
    if isinstance(value, FromModel):
        return f"model {value.model}"
    return value if isinstance(value, str) else print_conclusion(value, decision.domain)


def outcome_words(value: Value | None, domain: Domain) -> str:
    """Without the quotes of the rule language."""
    if value is None:
        return "no decision"
    return "empty list" if isinstance(value, Listed) and not value.items else str(domain.spell(value))


def result_words(result: object) -> str:
    """The same, for a result as Python gets it."""
    if isinstance(result, list):
        return "; ".join(map(spell_label, result)) or "empty list"
    if isinstance(result, date | time):
        return result.isoformat()
    return "no decision" if result is None else spell_label(result)


def signed(points: Decimal) -> str:
    return f"{points:+f}".replace("-", "−")


def is_test(name: str) -> bool:
    """Whether it is a formula that is true or false, such as `a > b`."""
    return isinstance(name, Formula) and name.denial is not None


def declared_names(names: Iterable[str]) -> Iterator[str]:
    """These names, with the names that it reads in place of each formula."""
    for name in names:
        if isinstance(name, Formula):
            yield from declared_names(names_read(name.definition))
        else:
            yield name


def remarks(rule: Rule) -> list[str]:
    """Its wording and its counts."""
    return [each for each in (rule.because and f"“{rule.because}”", counts_text(rule.counts or ())) if each]
