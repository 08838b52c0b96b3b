"""Trimming a column of text and taking out its blanks, without reading the cells that need neither."""

from collections.abc import Collection

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kb.model.spelling import BLANKS
from kb.tables.blanks import blank_words
from kb.tables.cells import Outline, blanked, only_figures, where

_LONGEST_BLANK = max(map(len, BLANKS))
_BLANK_INITIALS = {ord(initial) for word in BLANKS if word for initial in (word[0], word[0].upper())}


def trimmed_numerals(text: pa.Array) -> pa.Array:
    """Cells that should be numbers or dates, trimmed, with nulls for blanks."""
    if only_figures(text):
        return without_empty(text)
    return cleaned(text, BLANKS)


def without_empty(text: pa.Array) -> pa.Array:
    return blanked(text, Outline(text).lengths == 0)


def without_words(text: pa.Array, words: Collection[str]) -> pa.Array:
    """The column with nulls for the given words, which are in lower case."""
    if not words:
        return text
    folded = pc.utf8_lower(pc.utf8_trim_whitespace(text))
    return pc.if_else(pc.is_in(folded, pa.array(words, text.type)), None, text)


def cleaned(text: pa.Array, blanks: Collection[str] | None = None) -> pa.Array:
    """Trimmed words, with nulls for some of `BLANKS`: the given ones, or else those of `blank_words`."""
    outline = Outline(text)
    first = outline.byte(0)
    # As signed bytes, those of other alphabets' spaces are negative.
    if (
        (np.minimum(first.view(np.int8), outline.byte(-1).view(np.int8)) <= 32) & (outline.lengths > 0)
    ).any():
        text = pc.utf8_trim_whitespace(text)
        outline = Outline(text)
        first = outline.byte(0)
    short = outline.lengths <= _LONGEST_BLANK
    suspect = (short & np.logical_or.reduce([first == each for each in _BLANK_INITIALS])) | (
        outline.lengths == 0
    )
    suspects = where(text, suspect)
    words = _distinct(suspects)
    if blanks is None and "NA" in words:  # what it means depends on its company
        words |= _distinct(where(text, short)) | _distinct(text[:1000])
    chosen = blank_words(words) if blanks is None else {word for word in words if word.lower() in blanks}
    if not chosen:
        return text
    suspect[np.flatnonzero(suspect)] = pc.is_in(suspects, pa.array(chosen, text.type))
    return blanked(text, suspect)


def _distinct(text: pa.Array) -> set[str]:
    return set(text.unique().to_pylist()) - {None}
