"""The types of a table's columns, in a few lines."""

import textwrap
from collections.abc import Iterable

import pandas as pd

from kb.model import DataError, Domain, Input, Kind
from kb.model.spelling import printable
from kb.tables.columns import encode_column
from kb.tables.names import TYPES

_SHOWN = 12  # names of each type


def describe_types(columns: pd.DataFrame | Iterable[Input]) -> str:
    """A line for each type with its columns, for a table or, at no cost, for the inputs of a model."""
    if isinstance(columns, pd.DataFrame):
        domains = {str(name): _domain(columns, number) for number, name in enumerate(columns.columns)}
    else:
        domains = {each.name: each.domain for each in columns}
    lines = []
    for word, kind in TYPES.items():
        names = [printable(name) for name, domain in domains.items() if domain.kind is kind]
        more = f" and {len(names) - _SHOWN:,} more" if len(names) > _SHOWN else ""
        if names:
            whole = [name.replace(" ", "\0") for name in names[:_SHOWN]]  # so that no name is split
            line = f"{word + ':':<10}{', '.join(whole)}{more}"
            filled = textwrap.fill(line, 100, subsequent_indent=" " * 10, break_on_hyphens=False)
            lines.append(filled.replace("\0", " "))
    return "\n".join(lines)


def _domain(table: pd.DataFrame, number: int) -> Domain:
    try:
        return encode_column(table.iloc[:, number]).domain
    except DataError:
        return Domain(Kind.TEXT)
