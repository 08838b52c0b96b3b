"""The rows that each rule gets wrong: their numbers, and only on request the cells that the rules test."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from kb.display import figure
from kb.engine.columns import Coded, Integers
from kb.engine.counting import actual_numbers
from kb.engine.table import Batch, Decided
from kb.evaluation.answers import actual_labels, decided_numbers
from kb.model import Decision, Value, is_number, tests
from kb.views.phrases import outcome_words

MOST_ROWS = 200  # under one rule
MOST_ROWS_IN_ALL = 3_000
MOST_COLUMNS = 10


class Mistakes(NamedTuple):
    total: int
    numbers: list[int]  # of the first few rows, from 1; for a number, of the worst
    columns: list[str]  # empty unless cells are shown
    cells: list[list[str]]  # for each of `numbers`


def mistakes_by_rule(
    batch: Batch, data: pd.DataFrame, name: str, target: str, answering: Integers, quote_cells: bool
) -> dict[int, Mistakes]:
    """By the places in `answering`, from `answering_places`. Each wrong row is under one of them."""
    decided = batch.decided[name]
    wrong, labels = _wrong_rows(decided, data, target)

    def result_text(value: Value | None) -> str:
        domain = decided.decision.domain
        return figure(value) if domain.quantity and is_number(value) else outcome_words(value, domain)

    def row_cells(row: int, names: list[str]) -> list[str]:
        actual = labels.values[labels.codes[row]]
        decision = decided.outcomes[decided.numbers[row]].fact
        results = [result_text(actual), result_text(decision)]
        return results + [_cell_text(batch, tested, row) for tested in names]

    places = answering[wrong]
    indexes_by_place = pd.Series(wrong).groupby(places).indices
    fair_share = MOST_ROWS_IN_ALL // max(1, len(indexes_by_place))
    most = max(1, min(MOST_ROWS, fair_share))
    mistakes = {}
    for indexes in indexes_by_place.values():
        place = int(places[indexes[0]])
        rows = wrong[indexes[:most]].tolist()
        columns, cells = [], []
        if quote_cells:
            names = _names_to_show(decided.decision, place)
            columns, cells = ["actual", "decided", *names], [row_cells(row, names) for row in rows]
        mistakes[place] = Mistakes(len(indexes), [row + 1 for row in rows], columns, cells)
    return mistakes


def _wrong_rows(decided: Decided, data: pd.DataFrame, target: str) -> tuple[Integers, Coded]:
    """The rows decided wrongly or not at all, for a number the worst first; and every row's label."""
    if decided.decision.domain.numeric:
        actual = actual_numbers(decided.decision, data, target)
        errors = np.nan_to_num(np.abs(decided_numbers(decided) - actual), nan=np.inf)
        wrong = np.flatnonzero(np.isfinite(actual) & (errors > 0))
        labels = Coded(np.arange(len(actual)), actual.tolist())
        return wrong[np.argsort(-errors[wrong], kind="stable")], labels
    codes, classes = actual_labels(decided.decision, data, target)
    return np.flatnonzero((codes >= 0) & (codes != decided.classes())), Coded(codes, classes)


def _names_to_show(decision: Decision, place: int) -> list[str]:
    """Those that the rule at this place tests come first. A group of rows has no rule."""
    rules = decision.written_out
    own = [test.name for test in tests(rules[place].condition)] if place < len(rules) else []
    return list(dict.fromkeys([*own, *decision.names]))[:MOST_COLUMNS]


def _cell_text(batch: Batch, name: str, row: int) -> str:
    column, file = batch.columns[name], batch.engine.file
    value = column.values[column.codes[row]] if isinstance(column, Coded) else float(column.values[row])
    if value is None or pd.isna(value):
        return "(blank)"
    domain = file.domains[name]
    worked_out = domain.quantity and name not in file.inputs
    return figure(value) if worked_out and is_number(value) else domain.spell(value)
