"""Words that several views share."""

from collections.abc import Mapping
from typing import Any

from kb.language.messages import format_record
from kb.model import Domain, Value
from kb.model.spelling import spell_label

NO_DECISION = "no decision"


def outcome_words(value: Value | None, domain: Domain) -> str:
    if value is None:
        return NO_DECISION
    return str(domain.spell(value)) or "empty list"


def as_typed(value: object) -> str:
    """As a person would type it into the form. A browser would round a long number."""
    return "" if value is None else spell_label(value)


def result_words(value: object) -> str:
    """For a value as Python gets it from a decision or a LET."""
    if isinstance(value, list):
        return "; ".join(map(as_typed, value)) or "empty list"
    return NO_DECISION if value is None else as_typed(value)


def example_json(record: Mapping[str, object] | None) -> dict[str, Any] | None:
    if not record:
        return None
    return {
        "record": {str(name): as_typed(value) for name, value in record.items()},
        "words": format_record(record),
    }
