"""The rows behind a figure, a page at a time."""

from typing import Annotated, Any, Literal, assert_never

import msgspec
import numpy as np
import pandas as pd

from kb.arrays import Flags
from kb.engine.facts import bind
from kb.workbench.coverage import rows_of
from kb.workbench.jobs.measuring import Measure, trials
from kb.workbench.records import as_typed
from kb.workbench.session import Session
from kb.workbench.trial import Trial

_PAGE = 50


class Selection(msgspec.Struct):
    kind: Literal["all", "wrong", "changed", "flip", "outcome", "missed", "rule", "above"] = "all"
    value: str | None = None  # an outcome, or None for no decision
    was: str | None = None
    decision: str = ""  # that of a rule, or the result that changed
    rule: str = ""  # its title
    probability: float = 0
    only_wrong: bool = False


class Rows(Measure):
    selection: Selection = msgspec.field(default_factory=Selection)
    page: Annotated[int, msgspec.Meta(ge=0)] = 0


def rows(session: Session, ask: Rows) -> dict[str, Any]:
    now, before = trials(session, ask)
    wrong = now.wrong
    found = np.flatnonzero(_selected(ask.selection, now, before) & (wrong | (not ask.selection.only_wrong)))
    if ask.selection.kind == "wrong" and now.actual is not None and now.decision.domain.numeric:
        found = found[np.argsort(-np.abs(now.answers - now.actual)[found], kind="stable")]
    page = min(ask.page, max(len(found) - 1, 0) // _PAGE)
    shown = found[page * _PAGE : (page + 1) * _PAGE]
    result = ask.selection.decision
    if result not in now.results or (ask.selection.kind == "rule" and result == now.decision.name):
        result = now.answering
    answers = now.words(result, shown)
    was = before.answering if before and result == now.answering else result
    earlier = before.words(was, shown) if before and was in before.results else answers
    table, file = now.table.iloc[shown], now.base.file
    label = now.label_column(result) if result in file.decisions else None
    columns = sorted(table.columns, key=lambda name: name != label)
    inputs = bind(file.inputs, columns, file.domains, required=False)
    cells = [_cells(table[name]) for name in columns]
    return {
        "total": len(found),
        "page": page,
        "page_size": _PAGE,
        "classified": now.classified and result == now.answering,
        "has_label": label is not None,
        "result": result,
        "columns": columns,
        "inputs": [(name, columns.index(column)) for name, column in inputs.items()],
        "rows": [
            {
                "number": table.index[at] + 1,
                "answer": answers[at],
                "was": None if earlier[at] == answers[at] else earlier[at],
                "wrong": wrong[row] and result == now.answering,
                "cells": [column[at] for column in cells],
            }
            for at, row in enumerate(shown.tolist())
        ],
    }


def _cells(column: pd.Series) -> list[str]:
    if isinstance(column.dtype, pd.DatetimeTZDtype) or column.dtype.kind == "M":
        return ["" if pd.isna(cell) else cell.isoformat().removesuffix("T00:00:00") for cell in column]
    return [as_typed(None if pd.isna(cell) is True else cell) for cell in column]


def _selected(selection: Selection, now: Trial, before: Trial | None) -> Flags:
    none = np.zeros(len(now.table), np.bool_)
    rank = now.decision.rank.get(selection.value)
    match selection.kind:
        case "all":
            return ~none
        case "wrong":
            if now.actual is not None and now.decision.domain.numeric:
                return np.asarray(np.abs(now.answers - now.actual) > 0)
            return now.wrong
        case "changed":
            name = selection.decision
            comparable = before and (not name or (name in before.results and name in now.results))
            return now.differs_from(before, name) if before and comparable else none
        case "flip":
            return before.giving(selection.was) & now.giving(selection.value) if before else none
        case "outcome":
            return now.giving(selection.value)
        case "missed":
            return none if rank is None else now.wrong & (now.actual == rank)
        case "rule":
            decided = now.decided.get(selection.decision)
            titles = [rule.title for rule in decided.decision.written_out] if decided else []
            if selection.rule not in titles:
                return none
            return rows_of(now, selection.decision, titles.index(selection.rule))
        case "above":
            if rank is None or now.actual is None:
                return none
            shares = now.decided[now.decision.name].shares()[:, rank]
            return np.asarray((shares >= selection.probability) & (now.actual >= 0))
        case _:
            assert_never(selection.kind)
