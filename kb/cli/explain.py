"""Say why a record gets its decision, and what would change it.

Give the record as NAME=VALUE pairs, or take it from a table with --data and
--row. Give both to try a row with some values changed. With --data alone, it
explains every row: as CSV, or with --json as one object a line.
"""

from __future__ import annotations

import argparse
import json
from collections.abc import Iterable
from datetime import date, time
from typing import TYPE_CHECKING, Any

from kb.cli.output import Result, print_result
from kb.cli.records import add_record_options, listed_names, record_from
from kb.cli.table_options import add_raw_option, table_from
from kb.loading import all_inputs, load_any
from kb.model import OptionError
from kb.model.spelling import spell_label
from kb.rulebase import RuleBase

if TYPE_CHECKING:
    import pandas as pd

    from kb.scoring.base import ScoringModel

EXAMPLES = {
    "Explain the table's second row": "kb explain loans.rules --data loans.csv --row 2",
    "Ask why it is not approved, even with a higher income": (
        "kb explain loans.rules income=5000 --data loans.csv --row 2 --why-not approve"
    ),
}


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help="a rule file or a scoring model")
    add_record_options(parser)
    add("--decision", metavar="NAME", help="the decision or LET to explain (default: the last decision)")
    add("--why-not", metavar="CLASS", help="say why the record does not get this class")
    add(
        "--fixed",
        action="append",
        metavar="COL,...",
        help="inputs not to suggest changing, besides those marked FIXED",
    )
    add("--json", action="store_true", help="print JSON")
    add_raw_option(parser)


def run(args: argparse.Namespace) -> int:
    base = load_any(args.file)
    inputs = all_inputs(base)
    domains = {column.name: column.domain for column in inputs}
    fixed = listed_names(args.fixed, list(domains))
    given = {"decision": args.decision, "why_not": args.why_not, "fixed": fixed or None}
    options: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    if options and not isinstance(base, RuleBase):
        raise OptionError("--decision, --why-not and --fixed need a rule file; `kb learn --mimic` makes one")
    record = record_from(args, inputs, needed=[column.name for column in base.inputs])
    if record is None and args.data is not None:
        table = table_from(args, args.data, domains)
        if isinstance(base, RuleBase):
            _explain_by_rules(base, table, args, options)
        else:
            _explain_by_model(base, table, args.json)
    elif record is None and base.inputs:
        raise OptionError(f"give a record, as in {base.inputs[0].name}=VALUE, or --data DATA --row N")
    else:
        print_result(base.explain(record or {}, **options), args.json)
    return 0


def _explain_by_rules(
    base: RuleBase, table: pd.DataFrame, args: argparse.Namespace, options: dict[str, Any]
) -> None:
    import pyarrow as pa

    from kb.explain.tables import explain_table, explanations
    from kb.tables.writing import Batch, write_batches

    if args.json:
        _print_each(explanations(base.engine, table, **options), as_json=True)
        return
    frame = explain_table(base.engine, table, **options).map(_cell_text, na_action="ignore").astype("str")
    columns = {name: pa.array(series) for name, series in frame.items()}
    write_batches([Batch(pa.table({"row": range(1, len(frame) + 1), **columns}))], None, raw=args.raw)


def _cell_text(value: object) -> object:
    """A list as `a; b`, a number as `kb run` writes it, and a date or time in ISO form."""
    if isinstance(value, list):
        return "; ".join(map(spell_label, value))
    if isinstance(value, float):
        return spell_label(value)
    return value.isoformat() if isinstance(value, date | time) else value


def _explain_by_model(model: ScoringModel, table: pd.DataFrame, as_json: bool) -> None:
    model.predict(table)  # an absent column or a bad cell is reported before anything is printed
    rows = zip(*(series.array for _, series in table.items()), strict=True)  # a float32 stays one
    records = (dict(zip(table.columns, row, strict=True)) for row in rows)
    _print_each(map(model.explain, records), as_json)


def _print_each(explanations: Iterable[Result], as_json: bool) -> None:
    for row, explanation in enumerate(explanations, 1):
        if as_json:
            print(json.dumps({"row": row, **explanation.to_json()}, ensure_ascii=False))
        else:
            print(f"Row {row}: {explanation}\n")
