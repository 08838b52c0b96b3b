"""Measures a table against its baseline, as a whole and group by group."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd

from kb.arrays import Flags
from kb.engine.columns import bound_columns, read_column
from kb.engine.facts import bind
from kb.engine.record import Engine
from kb.engine.table import Batch
from kb.evaluation.groups import groups_in
from kb.model import DataError, OptionError, RuleFile
from kb.monitoring.accuracy import Marks, accuracies
from kb.monitoring.counts import counted_baseline
from kb.monitoring.result import Drift
from kb.monitoring.stability import shifts
from kb.monitoring.tallies import Tallier, with_scores


def measure_drift(
    file: RuleFile, data: pd.DataFrame, baseline: pd.DataFrame | None, by_group: str | None, threshold: float
) -> Drift:
    if not isinstance(threshold, int | float) or not 0 <= threshold < math.inf:
        raise OptionError(f"the threshold is a PSI of 0 or more, such as 0.25, not {threshold!r}")
    counted, notes = counted_baseline(file) if baseline is None else ({}, [])
    engine = Engine(with_scores(file))
    batch, old = _decided(engine, data, "the table"), None
    if baseline is not None:
        old = _decided(engine, baseline, "the baseline")
        old_tallier, old_marks = Tallier(old, old), Marks(old, baseline)
    tallier, marks = Tallier(batch, old), Marks(batch, data)

    def compared(rows: Flags, old_rows: Flags | None) -> Drift:
        before = counted if old_rows is None else old_tallier.tallies(old_rows)
        return Drift(
            rows=int(rows.sum()),
            baseline_rows=None if old_rows is None else int(old_rows.sum()),
            threshold=threshold,
            shifts=shifts(before, tallier.tallies(rows), threshold),
            accuracy=tuple(accuracies(marks, rows, None if old_rows is None else (old_marks, old_rows))),
        )

    whole = compared(
        np.ones(len(data), np.bool_), None if baseline is None else np.ones(len(baseline), np.bool_)
    )
    groups = {} if by_group is None else _groups(engine, by_group, data, baseline)
    by_name = {name: compared(*rows) for name, rows in groups.items()}
    return replace(whole, column=by_group, groups=by_name, notes=tuple(notes))


def _decided(engine: Engine, table: pd.DataFrame, words: str) -> Batch:
    if not len(table):
        raise DataError(f"{words} has no rows")
    try:
        return Batch(engine, table)
    except DataError as error:
        raise DataError(f"in {words}: {error}" if words != "the table" else str(error)) from None


def _groups(
    engine: Engine, name: str, data: pd.DataFrame, baseline: pd.DataFrame | None
) -> dict[str, tuple[Flags, Flags | None]]:
    """Each group's rows, and those that it is held to: its own in the baseline, or failing that all."""
    shared = baseline is not None and bind([name], list(baseline.columns), required=False)
    tables = [data, baseline] if baseline is not None and shared else [data]
    column = pd.concat([bound_columns(table, [name])[name] for table in tables], ignore_index=True)
    for known in bind(engine.readers, [name], required=False):
        if not engine.readers[known].numeric:  # the rules take `Rent` for `rent`, so the groups must
            column = pd.Series(read_column(column, engine.readers[known]).facts(), dtype=object)
    codes, names = groups_in(column.to_frame(name), name, np.arange(len(column)) < len(data))
    groups: dict[str, tuple[Flags, Flags | None]] = {}
    for code in np.unique(codes[: len(data)]).tolist():
        rows, own = np.split(codes == code, [len(data)])
        groups[names[code]] = (
            rows,
            None if baseline is None else own if own.any() else np.ones(len(baseline), np.bool_),
        )
    return groups
