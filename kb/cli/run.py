"""Decide every row of a table.

The result is your table with four more columns for each decision X:
predicted_X, confidence_X, rule_X and note_X. An OUTPUT line in the rule file,
or --only, chooses which results are added.
"""

from __future__ import annotations

import argparse
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from kb.cli.output import add_only_option
from kb.cli.table_options import add_raw_option, add_table_options, reading_options
from kb.engine import table
from kb.engine.outputs import Part
from kb.files import refuse_overwrite
from kb.language.rewriting import with_policy
from kb.loading import input_domains, load_any
from kb.model import DataError, OptionError, Policy
from kb.progress import log
from kb.rulebase import RuleBase
from kb.tables.near_matches import NearMatches
from kb.tables.opening import open_table
from kb.tables.running import run_file
from kb.tables.source import Options
from kb.tables.writing import output_format

if TYPE_CHECKING:
    from kb.scoring.base import ScoringModel

EXAMPLES = {
    "Decide new applications": "kb run loans.rules new.csv -o decided.csv",
}


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help="a rule file, or a scoring model's .model.json")
    add("data", metavar="DATA", help="CSV, TSV, Excel, Parquet, ARFF or JSON Lines; - is standard input")
    add("-o", "--output", metavar="OUT", help="a .csv, .tsv, .parquet or .xlsx file (default: print CSV)")
    add_only_option(parser)
    add("--by", metavar="POLICY", help=f"decide by another policy: {', '.join(Policy)}")
    add("--force", action="store_true", help="allow OUT to replace DATA, or another table of yours")
    add_raw_option(parser)
    add_table_options(parser, types=False)


def run(args: argparse.Namespace) -> int:
    output = None if args.output == "-" else args.output
    _check_files(args, output)
    model = load_any(args.file)
    if output is not None and not _holds_only_results(output, model):
        refuse_overwrite(output, args.force)
    if args.by:
        if not isinstance(model, RuleBase):
            raise OptionError("--by needs a rule file; a scoring model has no policy")
        # Not `by`, which prints afresh: `line 7` must name a line of the file on disk.
        model = RuleBase(with_policy(model.file, args.by), model.text, model.name)
    options = Options(**reading_options(args))
    if not isinstance(model, RuleBase):
        if args.only is not None:
            raise OptionError("--only needs a rule file; a scoring model has one result")
        log.info(run_file(model.run, input_domains(model), args.data, output, options, raw=args.raw))
        return 0
    engine = (model if args.only is None else model.only(args.only)).engine
    file, near = engine.file, NearMatches(engine.file)
    domains = {name: file.domains[name] for name in engine.plan(*file.outputs).inputs}
    log.info(run_file(partial(table.run, engine), domains, args.data, output, options, near, args.raw, file))
    for near_match in near:
        log.warning(f"warning: {near_match}")
    return 0


def _check_files(args: argparse.Namespace, output: str | None) -> None:
    if args.file == args.data == "-":
        raise OptionError("the rules and the table cannot both come from standard input")
    output_format(output)
    if output is None:
        return
    if _same_file(output, args.file):
        raise OptionError(f"{output} is the rule file itself; choose another name")
    if _same_file(output, args.data) and not args.force:
        raise OptionError(f"{output} is the table itself; choose another name, or replace it with --force")


def _holds_only_results(path: str, model: RuleBase | ScoringModel) -> bool:
    """Whether an earlier run wrote it, so that no typed table is lost. A workbook may hold other sheets."""
    if not Path(path).is_file() or output_format(path) == ".xlsx":
        return False
    if not Path(path).stat().st_size:
        return True
    try:
        with open_table(path, Options(), {}) as opened:
            names = next(opened.source.batches).column_names
    except DataError:
        return False
    ends_with_a_let = isinstance(model, RuleBase) and names[-1] in model.file.lets
    return (
        ends_with_a_let
        or any(name.startswith(Part.PREDICTED) for name in names)
        or names[-1].startswith(Part.NOTE)
    )


def _same_file(first: str, second: str) -> bool:
    return Path(first).is_file() and Path(second).is_file() and Path(first).samefile(second)
