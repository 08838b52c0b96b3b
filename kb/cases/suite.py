"""Generated cases, and the table that they are saved as."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from kb.display import Readable
from kb.files import StrPath, refuse_overwrite
from kb.model import RuleFile
from kb.model.spelling import listed, plural, printable, spell_label

if TYPE_CHECKING:
    import pandas as pd


class Case(NamedTuple):
    """One row of a test table. Its values are those of JSON, so a date is text and a blank is None.

    Attributes:
        purpose: The rule, the side of a test or the blank that it is there for.
        record: A value for each input that the file needs.
        expected: What the file gives for it: every output, and every decision.
    """

    purpose: str
    record: dict[str, Any]
    expected: dict[str, Any]


@dataclass(frozen=True, repr=False)
class Cases(Readable):
    """What `kb.make_cases` returns. Iterating gives each `Case`.

    Attributes:
        file: The rule file.
        cases: The cases, in the order of the rules, with the blanks last. No two have the same record.
        unreachable: The rules that no input within the declared types reaches.
        undecided: The cases that it looked for, but could neither find nor prove impossible.
    """

    file: RuleFile
    cases: tuple[Case, ...]
    unreachable: tuple[str, ...]
    undecided: tuple[str, ...]

    def __iter__(self) -> Iterator[Case]:
        return iter(self.cases)

    def __len__(self) -> int:
        return len(self.cases)

    def __str__(self) -> str:
        lines = [f"{plural(len(self), 'case')}."]
        if self.unreachable:
            lines.append(f"No input reaches {listed([f'({each})' for each in self.unreachable])}.")
        if self.undecided:
            lines.append(f"The prover found no case for {listed([f'({each})' for each in self.undecided])}.")
        return "\n".join(map(printable, lines))

    def to_frame(self) -> pd.DataFrame:
        """A row for each case: its purpose, its inputs and its expected results."""
        import pandas as pd

        return pd.DataFrame(self._rows(), dtype=object)

    def save(self, path: StrPath, *, force: bool = False) -> None:
        """Writes the table as .csv, .tsv, .xlsx or .parquet. Only with `force` does it replace a file."""
        import pyarrow as pa

        from kb.tables.writing import Batch, write_batches

        refuse_overwrite(path, force)
        rows = self._rows()
        columns = {name: pa.array([cell_for(row[name]) for row in rows], pa.string()) for name in rows[0]}
        write_batches([Batch(pa.table(columns))], None if path == "-" else path, self.file.domains)

    def _rows(self) -> list[dict[str, Any]]:
        return [{purpose_column(self.file): each.purpose} | each.record | each.expected for each in self]


def purpose_column(file: RuleFile) -> str:
    title = "case"
    while title in file.domains:
        title += "_"
    return title


def cell_for(value: object) -> str | None:
    """A list is `a; b`, unless that could be read in another way."""
    if not isinstance(value, list):
        return None if value is None else spell_label(value)
    items = list(map(spell_label, value))
    is_plain = items and all(item[:1].isalnum() and ";" not in item for item in items)
    return "; ".join(items) if is_plain else json.dumps(items, ensure_ascii=False)
