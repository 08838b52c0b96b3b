"""Write a rule file as SQL, PMML or DMN, with every decision kept. What a format cannot keep is refused.

A Bayesian network's .model.json can be written as BIF.
"""

import argparse
import sys
from pathlib import Path
from typing import Any

from kb.exchange.refusals import in_file
from kb.files import refuse_overwrite, write_text
from kb.loading import is_model_file, load_rules
from kb.model import KbError, OptionError
from kb.progress import log

FORMATS = ("sql", "pmml", "dmn", "bif")


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE")
    add("--to", choices=FORMATS, type=str.lower, help="the format; by default, the ending of OUT")
    add("-o", "--output", metavar="OUT", help="write here, and not to standard output")
    add("--force", action="store_true", help="replace OUT if it exists")
    add = parser.add_argument_group("SQL").add_argument
    add(
        "--dialect", metavar="D", help="duckdb (default), sqlite, postgres, spark; untested: sqlglot's others"
    )
    add("--table", metavar="NAME", help="the table to select from, as TABLE or SCHEMA.TABLE (default: t)")
    add("--clean", action="store_true", help="a leaner query, for typed columns spelled just as in the rules")


def run(args: argparse.Namespace) -> int:
    kind = args.to or Path(args.output or "").suffix[1:].lower()
    if kind not in FORMATS:
        raise OptionError(f"choose a format with --to: {', '.join(FORMATS)}")
    options = {name: value for name in ("dialect", "table", "clean") if (value := getattr(args, name))}
    if options and kind != "sql":
        raise OptionError(f"--{next(iter(options))} is for --to sql")
    if args.output:
        refuse_overwrite(args.output, args.force)
    text = _network(args.file) if kind == "bif" else _rules(args.file, kind, options)
    if args.output:
        write_text(args.output, text)
        log.info(f"Wrote {args.output}")
    else:
        sys.stdout.write(text)
    return 0


def _rules(path: str, kind: str, options: dict[str, Any]) -> str:
    base = load_rules(path)
    try:
        return (
            base.to_sql(**options) + ";\n"
            if kind == "sql"
            else base.to_pmml()
            if kind == "pmml"
            else base.to_dmn()
        )
    except OptionError:
        raise
    except KbError as error:
        raise in_file(base.name, error) from None


def _network(path: str) -> str:
    if not is_model_file(path):
        raise OptionError(f"BIF holds a Bayesian network, and {path} is a rule file")
    from kb.scoring.bif import bif_text
    from kb.scoring.saved import load_model

    return bif_text(load_model(path))
