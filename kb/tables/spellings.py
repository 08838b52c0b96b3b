"""Keeping the text of a column whose type was guessed, in case it is later used as categories."""

from datetime import time
from typing import Any, SupportsIndex

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from kb.model.number import Written, as_written

_MOST_CODES = 1000
_SAMPLE = 2000
# What programs write, and what the value gives back. They write the whole number 3 as 3.0 too.
_PLAIN = r"^-?(0|[1-9]\d*)(\.0|\.\d*[1-9])?$|^\d{4}-\d\d-\d\d"


def as_codes(text: pa.Array) -> pa.DictionaryArray | None:
    """The column by its distinct cells, if they are few enough to be codes."""
    sample = text.slice(0, _SAMPLE)
    if len(sample.unique()) > max(100, len(sample) * 0.45):
        return None
    coded = text.dictionary_encode()
    return coded if len(coded.dictionary) <= _MOST_CODES else None


def is_plain(text: pa.Array) -> bool:
    return not pc.match_substring_regex(text.slice(0, _SAMPLE), _PLAIN).false_count


def blank_cells(text: pa.Array, values: pa.Array) -> pa.Array:
    """The text of the cells that gave no value."""
    return pc.utf8_trim_whitespace(text.filter(values.is_null()).fill_null(""))


def written_cells(text: pa.Array, values: pa.Array) -> pd.api.extensions.ExtensionArray:
    """The values as objects, where each number, time and blank carries its own text."""
    coded = pc.utf8_trim_whitespace(text.fill_null("")).dictionary_encode()
    codes = coded.indices.to_numpy()
    examples = np.zeros(len(coded.dictionary), np.intp)
    examples[codes] = np.arange(len(codes))
    cells: NDArray[np.object_] = np.empty(len(examples), object)
    cells[:] = [
        _with_text(value, word)
        for word, value in zip(coded.dictionary.to_pylist(), values.take(examples).to_pylist(), strict=True)
    ]
    return pd.arrays.NumpyExtensionArray(cells[codes])


def _with_text(value: str | float | time | None, word: str) -> object:
    if isinstance(value, time):
        written = _WrittenTime(value.hour, value.minute, value.second)
        written.text = word
        return written
    return value if isinstance(value, str) else as_written(np.nan if value is None else value, word)


class _WrittenTime(time, Written):
    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[Any, ...]:
        """A copy of a plain `time` has no attributes."""
        return (*super().__reduce_ex__(protocol), vars(self))
