"""JSON Lines, or one JSON array of objects."""

import json
from collections.abc import Iterator
from itertools import chain

import pyarrow as pa

from kb.collector import collector_paused
from kb.model import DataError
from kb.tables.cells import column_of
from kb.tables.layout import checked_names
from kb.tables.source import Source


@collector_paused()
def read_json(text: str) -> Source:
    records = list(_records(text))
    keys = list(dict.fromkeys(chain.from_iterable(records)))
    if not keys:
        raise DataError("the file holds no records")
    columns = [column_of([record.get(key) for record in records]) for key in keys]
    return Source(iter([pa.table(columns, checked_names(keys))]), rows=len(records))


def _records(text: str) -> Iterator[dict[str, object]]:
    array = text.lstrip().startswith("[")
    for number, line in enumerate(
        [text] if array else text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    ):
        if not line.strip():
            continue
        try:
            value = json.loads(line)
        except (ValueError, RecursionError) as error:
            place, problem = number + getattr(error, "lineno", 1), getattr(error, "msg", "too large")
            raise DataError(f"line {place} is not JSON ({problem})") from None
        for record in value if array else [value]:
            if not isinstance(record, dict):
                raise DataError(f'line {number + 1}: each row must be an object, such as {{"age": 22}}')
            yield record
