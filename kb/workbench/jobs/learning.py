"""Starting from a table: its columns, and rules learned from part of its rows."""

from typing import Annotated, Any

import msgspec
import numpy as np
import pandas as pd

import kb
from kb.methods import DEFAULT_METHOD, METHODS, options_of
from kb.model import DataError, Kind, OptionError
from kb.model.spelling import listed, unknown_choice
from kb.tables.columns import encode_column
from kb.tables.identifiers import reason_to_leave_out
from kb.tables.names import TYPES, find_columns, kinds_of
from kb.workbench.holdout import Holdout
from kb.workbench.jobs import Nothing
from kb.workbench.session import Session

_MOST_NAMED = 4  # categories
_OFFERED = [name for name, method in METHODS.items() if not method.scoring and not method.companion]


class Learn(msgspec.Struct):
    target: str
    method: str
    columns: list[str]
    held_share: Annotated[float, msgspec.Meta(ge=0, le=0.5)]
    max_rules: int | None = None


def columns(session: Session, ask: Nothing) -> dict[str, Any]:
    table = session.table.frame(None)
    names = list(map(str, table.columns))
    kinds, target = kinds_of(session.table.types, names), session.setup.target
    return {
        "rows": len(table),
        "columns": [_column(name, table[name], kinds.get(name)) for name in names],
        "target": find_columns([target], names)[0] if target else names[-1],
        "method": DEFAULT_METHOD,
        "methods": [
            {"name": name, "summary": METHODS[name].summary, "limits_rules": "max_rules" in options_of(name)}
            for name in _OFFERED
        ],
    }


def _column(name: str, series: pd.Series, kind: Kind | None) -> dict[str, Any]:
    described = {"name": name, "blanks": series.isna().sum()}
    try:
        column = encode_column(series, kind)
    except DataError as error:
        return described | {"type": "", "values": "", "left_out": str(error)}
    domain = column.domain
    if len(column.levels):
        values = f"{domain.spell(float(column.levels[0]))} to {domain.spell(float(column.levels[-1]))}"
    else:
        values = listed(domain.values, _MOST_NAMED)
    words = {each: word for word, each in TYPES.items()}
    one_class = np.zeros(len(series), np.int32)
    return described | {
        "type": words.get(domain.kind, domain.kind.lower()),
        "values": values,
        "left_out": None if kind else reason_to_leave_out(name, column, one_class),
    }


def learn(session: Session, ask: Learn) -> dict[str, str]:
    if ask.method not in _OFFERED:
        raise OptionError(unknown_choice("method", ask.method, _OFFERED))
    if not (inputs := [name for name in ask.columns if name != ask.target]):
        raise OptionError("Tick at least one column to learn from.")
    table = session.table
    rows = len(table.frame(None))
    holdout = Holdout(rows, round(rows * ask.held_share))
    options: dict[str, Any] = {} if ask.max_rules is None else {"max_rules": ask.max_rules}
    learned = kb.learn(
        table.frame(None, (holdout, "learned")),
        ask.target,
        ask.method,
        columns=inputs,
        types=table.types,
        origin=holdout.origin(table.path.name, table.checksum),
        **options,
    )
    return {"text": str(learned)}
