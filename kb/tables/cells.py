"""Between single cells and Arrow columns."""

import json
from collections.abc import Sequence
from datetime import date, datetime, time

import numpy as np
import pyarrow as pa

from kb.model.spelling import spell_label


def cell_text(cell: object) -> str:
    if isinstance(cell, list | dict):
        return json.dumps(cell, ensure_ascii=False, default=str)
    return "" if cell is None else cell if isinstance(cell, str) else spell_label(cell)


def column_of(cells: Sequence[object]) -> pa.Array:
    """A column of the cells' common type, or of text if they have none. None is a blank."""
    kinds = set(map(type, cells)) - {type(None)}
    if kinds == {date, datetime}:
        return pa.array([datetime.combine(cell, time()) if type(cell) is date else cell for cell in cells])
    if kinds and (kinds <= {int, float} or kinds in ({bool}, {date}, {datetime}, {str})):
        try:
            column = pa.array(cells)
        except (pa.ArrowInvalid, OverflowError):  # a whole number too long for its type
            pass
        else:
            return column
    return pa.array([None if cell is None else cell_text(cell) for cell in cells], pa.string())


def characters(text: pa.Array) -> memoryview:
    """All the cells of a text column end to end, which is how Arrow holds them."""
    _, offsets, data = text.buffers()
    if not len(text) or data is None:
        return memoryview(b"")
    ends = np.frombuffer(offsets, np.int32 if text.type == pa.string() else np.int64)[text.offset :]
    return memoryview(data)[ends[0] : ends[len(text)]]
