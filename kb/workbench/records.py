"""Records as the form of a case takes them."""

from collections.abc import Mapping
from typing import Any

from kb.language.messages import format_record
from kb.model.spelling import spell_label


def as_typed(value: object) -> str:
    """As a person would type it into the form. A browser would round a long number."""
    return "" if value is None else spell_label(value)


def example_json(record: Mapping[str, object] | None) -> dict[str, Any] | None:
    if not record:
        return None
    return {
        "record": {str(name): as_typed(value) for name, value in record.items()},
        "words": format_record(record),
    }
