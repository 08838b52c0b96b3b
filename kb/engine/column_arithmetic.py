"""The value of a LET for whole columns."""

from collections.abc import Iterator, Mapping, Sequence

from kb.engine.columns import Column
from kb.engine.lets import Facts


def facts_by_row(columns: Mapping[str, Column], names: Sequence[str], rows: int) -> Iterator[Facts]:
    facts = [columns[name].facts() for name in names]
    return ({name: each[row] for name, each in zip(names, facts, strict=True)} for row in range(rows))
