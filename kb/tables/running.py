"""Running a model over a table file, a batch at a time."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kb.engine.facts import outside_notes
from kb.engine.outcome import TIE
from kb.engine.outputs import Part, decisions_behind
from kb.engine.threads import ahead
from kb.files import StrPath
from kb.model import DataError, Domain, RuleFile
from kb.model.spelling import listed, plural, printable, spell_label
from kb.progress import log, progress
from kb.tables.converting import Converter
from kb.tables.frames import arrow_column, holds_lists
from kb.tables.names import by_column
from kb.tables.near_matches import ColumnWords, NearMatches, bare_words
from kb.tables.opening import Opened, Readable, open_table
from kb.tables.source import Options, Source
from kb.tables.writing import Batch, output_format, write_batches

_SHOWN = 8  # classes, and kinds of note


@dataclass
class Tally:
    """What one decision came to."""

    has_classes: bool
    classes: Counter[str] = field(default_factory=Counter)
    undecided: int = 0
    ties: int = 0
    outside: int = 0  # rows with a value that its INPUT line does not allow
    reasons: Counter[str] = field(default_factory=Counter)  # the first few reasons for that

    def add(self, predicted: pd.Series, notes: pd.Series) -> None:
        labels = arrow_column(predicted)
        self.undecided += labels.null_count
        if self.has_classes:
            for label, rows in _counts(labels.flatten() if holds_lists(predicted) else labels):
                self.classes[spell_label(label)] += rows
        for note, rows in _counts(arrow_column(notes)):
            self.ties += rows * str(note).startswith(TIE)
            reasons = outside_notes(str(note))
            self.outside += rows * bool(reasons)
            for reason in reasons:
                if reason in self.reasons or len(self.reasons) <= 10 * _SHOWN:
                    self.reasons[reason] += rows


@dataclass
class Summary:
    rows: int = 0
    decisions: dict[str, Tally] = field(default_factory=dict)
    blanks: dict[str, int] = field(default_factory=dict)  # the rows without a value of each other output
    advice: dict[str, str] = field(default_factory=dict)  # on where to find out why

    def add(self, results: pd.DataFrame, file: RuleFile) -> None:
        self.rows += len(results)
        for title, column in results.items():
            name = str(title).removeprefix(Part.PREDICTED)
            if title in file.outputs and title not in file.decisions:
                self._add_values(str(title), column, file)
            elif name != title:
                numeric = (name in file.decisions and file.domains[name].numeric) or column.dtype.kind == "f"
                self.decisions.setdefault(name, Tally(not numeric)).add(column, results[f"{Part.NOTE}{name}"])

    def _add_values(self, name: str, values: pd.Series, file: RuleFile) -> None:
        self.blanks[name] = self.blanks.get(name, 0) + int(values.isna().sum())
        if notes := [f"{Part.NOTE}{each}" for each in decisions_behind(file, [name])]:
            self.advice[name] = f"; see {listed(notes)}"

    def __str__(self) -> str:
        lines: list[str] = []
        for name, tally in self.decisions.items():
            classes = f" ({_commonest(tally.classes, '{0}: {1:,}')})" if tally.classes else ""
            lines.append(
                f"{name}: decided {self.rows - tally.undecided:,} of {plural(self.rows, 'row')}{classes}"
            )
            if tally.undecided:
                lines.append(f"  {plural(tally.undecided, 'row')} with no decision; note_{name} says why")
            if tally.ties:
                lines.append(f"  {plural(tally.ties, 'tie')}, settled for the class declared first")
            if tally.outside:
                reasons = _commonest(tally.reasons, "{0} ({1:,})")
                rows = plural(tally.outside, "row")
                line = f"  {rows} with values that the INPUT lines do not allow: {reasons}"
                if line not in lines:  # a later decision reads the same inputs
                    lines.append(line)
        for name, blanks in self.blanks.items():
            advice = self.advice.get(name, "") if blanks else ""
            lines.append(f"{name}: a value in {self.rows - blanks:,} of {plural(self.rows, 'row')}{advice}")
        return "\n".join(map(printable, lines))


def _counts(column: pa.Array) -> list[tuple[Any, int]]:
    """The values that are not null, the commonest first."""
    pairs = [(each["values"], each["counts"]) for each in column.drop_null().value_counts().to_pylist()]
    return sorted(pairs, key=lambda pair: -pair[1])


def _commonest(counts: Counter[str], form: str) -> str:
    shown = ", ".join(form.format(*pair) for pair in counts.most_common(_SHOWN))
    return shown + (", ..." if len(counts) > _SHOWN else "")


def run_file(
    run: Callable[[pd.DataFrame], pd.DataFrame],
    domains: Mapping[str, Domain],
    source: Readable,
    output: StrPath | None = None,
    options: Options | None = None,
    near: NearMatches | None = None,
    raw: bool = False,
    file: RuleFile | None = None,
) -> Summary:
    """Write the table's cells as they came, and beside them what `run` makes of the columns in `domains`.

    `file` holds the rules that `run` runs, if it is no scoring model.
    """
    summary, options = Summary(), options or Options()
    flat = output_format(output) != ".parquet"
    with open_table(source, options, domains) as opened:
        batches = _with_results(opened, options, run, domains, summary, near, file or RuleFile(()), flat)
        write_batches(batches, output, domains, raw)
    return summary


def _with_results(
    opened: Opened,
    options: Options,
    run: Callable[[pd.DataFrame], pd.DataFrame],
    domains: Mapping[str, Domain],
    summary: Summary,
    near: NearMatches | None,
    file: RuleFile,
    flat: bool,
) -> Iterator[Batch]:
    names: list[str] = []
    words, done = None, 0
    held: list[Batch] = []  # while a word is in doubt, so that a small table prints nothing before the error
    by_bytes = opened.source.rows is None and opened.size is not None
    with progress(
        "running", opened.size if by_bytes else opened.source.rows, "B" if by_bytes else "rows"
    ) as step:
        for (batch, came_as), frame in _converted(opened.source, options, domains):
            results = run(frame)
            if near is not None:
                near.see(frame)
            words = words or ColumnWords(bare_words(file), batch.column_names)
            words.see(frame)
            summary.add(results, file)
            names = names or _free_names(batch.column_names, list(results.columns))
            yield from held
            cells = pa.table([*batch.columns, *(_cells(each, flat) for _, each in results.items())], names)
            held = [Batch(cells, came_as)]
            if not words.question:
                yield held.pop()
            reached = opened.position() if by_bytes else summary.rows
            step(reached - done)
            done = reached
    if words and words.question:
        raise DataError(words.question)
    yield from held


def _converted(
    source: Source, options: Options, domains: Mapping[str, Domain]
) -> Iterator[tuple[Batch, pd.DataFrame]]:
    """Each batch with its inputs, which are read while the batch before is decided."""
    batches = (Batch(cells, source.lines_of(cells)) for cells in source.batches)
    first = next(batches)
    names = first.cells.column_names
    bound = by_column(domains, names)
    converter = Converter(source, options, bound, {}, coded=True)

    def convert(batch: Batch) -> tuple[Batch, pd.DataFrame]:
        frame = converter.frame(batch.cells, bound)
        # The model names an absent column, and looks for its nearest match.
        return batch, frame.reindex(columns=names) if len(bound) < len(domains) else frame

    return ahead(convert, chain([first], batches))


def _cells(results: pd.Series, flat: bool) -> pa.Array:
    """In a `flat` format, a list is `a; b`."""
    column = arrow_column(results)
    if flat and holds_lists(results):
        return pc.binary_join(column.cast(pa.list_(pa.string())), "; ")
    return column


def _free_names(given: list[str], results: list[str]) -> list[str]:
    """The output's column names. Results of an earlier run step aside, so that nothing is lost."""
    names = []
    for name in given:
        free = name
        while name in results and (free in results or free in given or free in names):
            free = f"previous_{free}"
        names.append(free)
    if moved := [new for old, new in zip(given, names, strict=True) if old != new]:
        log.warning("the table already has result columns; they are now %s", printable(", ".join(moved)))
    return [*names, *results]
