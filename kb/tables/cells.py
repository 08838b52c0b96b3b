"""Between single cells and Arrow columns."""

import json
from collections.abc import Callable, Sequence
from datetime import date, datetime, time, timedelta
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from kb.model.spelling import spell_label

_STRING, _LARGE_STRING = pa.string(), pa.large_string()
_CACHED = 1 << 15  # cells whose places stay in the processor's cache


def cell_text(cell: object) -> str:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, list | dict):
        return json.dumps(cell, ensure_ascii=False, default=str)
    if isinstance(cell, timedelta):  # with its days, or it would pass for a time of day
        return str(cell) if cell.days else f"0 days {cell}"
    return "" if cell is None else spell_label(cell)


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


def in_one_piece(column: pa.ChunkedArray) -> pa.Array:
    """`combine_chunks` copies even a single chunk."""
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def is_text(column: pa.Array | pa.ChunkedArray) -> bool:
    return column.type in (_STRING, _LARGE_STRING)


def starts_with(text: pa.Array, fits: Callable[[str], bool]) -> bool:
    """Whether the first cell that is not null fits."""
    if text.null_count == len(text):
        return False
    return fits((text if text[0].is_valid else text.drop_null())[0].as_py())


def characters(text: pa.Array) -> memoryview:
    """All the cells of a text column end to end, which is how Arrow holds them."""
    data, edges = _layout(text)
    return data[edges[0] : edges[-1]].data


class Outline:
    """The length and some bytes of each cell of a text column. They rule much out without reading it all."""

    def __init__(self, text: pa.Array) -> None:
        self._data, self._edges = _layout(text)
        self.lengths = self._edges[1:] - self._edges[:-1]

    def byte(self, place: int, cells: NDArray[np.intp] | slice = slice(None)) -> NDArray[np.uint8]:
        """Each cell's byte at a place, which counts from the end if negative. Arbitrary past its length."""
        edges = (self._edges[:-1] if place >= 0 else self._edges[1:])[cells]
        places = np.empty(min(len(edges), _CACHED), np.intp)
        found = np.empty(len(edges), np.uint8)
        for start in range(0, len(edges), _CACHED):
            some = edges[start : start + _CACHED]
            np.add(some, place, out=places[: len(some)])
            self._data.take(places[: len(some)], mode="clip", out=found[start : start + _CACHED])
        return found

    def beyond_figures(self) -> NDArray[np.intp]:
        """The cell of each byte that `only_figures` would stop at."""
        start, end = self._edges[0], self._edges[-1]
        places = np.flatnonzero(self._data[start:end] - ord(",") > ord("9") - ord(","))
        return self._edges[1:].searchsorted((places + int(start)).astype(self._edges.dtype), side="right")


def has_any(text: pa.Array, marks: str) -> bool:
    """Whether some cell holds one of these characters. It costs a hundredth of a regular expression."""
    content = bytes(characters(text))
    return any(mark.encode() in content for mark in marks)


def with_byte(text: pa.Array, old: str, new: str) -> pa.Array:
    """The column with one ASCII character in place of another."""
    validity, offsets, data = text.buffers()
    changed = pa.py_buffer(bytes(data or b"").replace(old.encode(), new.encode()))
    return pa.Array.from_buffers(text.type, len(text), [validity, offsets, changed], offset=text.offset)


def only_figures(text: pa.Array) -> bool:
    """Whether the cells hold nothing but digits and the marks , - . / as plain numbers and dates do."""
    content = np.asarray(characters(text))
    return not len(content) or bool(content.min() >= ord(",") and content.max() <= ord("9"))


def _layout(text: pa.Array) -> tuple[NDArray[np.uint8], NDArray[Any]]:
    """The bytes, never none, and where each cell starts and the last one ends."""
    _, offsets, data = text.buffers()
    if not len(text) or not data:
        return np.zeros(1, np.uint8), np.zeros(len(text) + 1, np.int32)
    edges = np.frombuffer(offsets, np.int32 if text.type == _STRING else np.int64)
    return np.frombuffer(data, np.uint8), edges[text.offset : text.offset + len(text) + 1]


def where(text: pa.Array, flags: NDArray[np.bool_]) -> pa.Array:
    """The cells that are flagged."""
    return text.filter(pa.Array.from_buffers(pa.bool_(), len(flags), [None, _bitmap(flags)]))


def blanked(text: pa.Array, flags: NDArray[np.bool_]) -> pa.Array:
    """The column with nulls for the flagged cells. It shares the bytes."""
    if not flags.any():
        return text
    valid = ~flags & text.is_valid().to_numpy(zero_copy_only=False) if text.null_count else ~flags
    buffers = [_bitmap(np.pad(valid, (text.offset, 0)) if text.offset else valid), *text.buffers()[1:]]
    return pa.Array.from_buffers(text.type, len(text), buffers, offset=text.offset)


def _bitmap(flags: NDArray[np.bool_]) -> pa.Buffer:
    return pa.py_buffer(np.packbits(flags, bitorder="little"))
