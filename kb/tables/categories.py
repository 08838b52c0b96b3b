"""A column of text that a rule file reads as categories."""

import numpy as np
import pandas as pd
import pyarrow as pa

from kb.model import Domain, Kind
from kb.model.spelling import BLANKS
from kb.tables.cleaning import cleaned, without_empty


def category_words(text: pa.Array, domain: Domain) -> pa.Array:
    """Trimmed, with nulls for blanks. Only the rules can say if NA is a blank in undeclared text."""
    if domain.kind is Kind.TEXT or any(value != value.strip() for value in domain.values):
        return without_empty(text)
    return cleaned(text, BLANKS - {value.lower() for value in domain.values})


class CategoryReader:
    """Reads one column's `category_words` as a Categorical, batch after batch.

    Most batches hold no new cell, so the categories of the one before serve again.
    """

    def __init__(self, domain: Domain) -> None:
        self._domain = domain
        self._learn(pa.array([], pa.string()))

    def read(self, text: pa.Array) -> pd.Categorical:
        coded = text.dictionary_encode(null_encoding="encode")
        cells = coded.dictionary.to_pylist()
        if not all(map(self._codes.__contains__, cells)):
            self._learn(coded.dictionary)
        codes = np.array([self._codes[cell] for cell in cells], np.min_scalar_type(-1 - len(self._codes)))
        return pd.Categorical.from_codes(
            codes.take(coded.indices.to_numpy()), dtype=self._dtype, validate=False
        )

    def _learn(self, cells: pa.Array) -> None:
        codes, words = pd.factorize(category_words(cells, self._domain).to_numpy(zero_copy_only=False))
        self._codes = dict(zip(cells.to_pylist(), codes.tolist(), strict=True))
        self._dtype = pd.CategoricalDtype(pd.Index(words, dtype=object))
