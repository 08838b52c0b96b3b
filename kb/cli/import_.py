"""Turn a PMML tree or rule set, DMN decision tables, or a decision table in a spreadsheet into rules.

What rules cannot keep exactly is refused, with its line. A BIF network becomes a .model.json.
"""

import argparse
from pathlib import Path

from kb.cli.output import print_rules
from kb.cli.table_options import add_table_options, reading_options
from kb.exchange.importing import import_rules
from kb.files import refuse_overwrite
from kb.loading import is_model_file
from kb.model import OptionError
from kb.progress import log
from kb.rulebase import RuleBase


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE")
    add("-o", "--output", metavar="OUT", help="write here, and not to standard output")
    add("--force", action="store_true", help="replace OUT if it exists")
    add(
        "--criterion",
        metavar="C",
        help="PMML rule set: firstHit, weightedMax or weightedSum (default: its first)",
    )
    add("--decision", metavar="NAME", help="DMN: only this decision and those it needs")
    add(
        "--target",
        action="append",
        metavar="COL",
        help="spreadsheet: an output column; BIF: the variable to decide",
    )
    add("--policy", metavar="P", help="spreadsheet: FIRST (default), UNIQUE or ANY")
    add_table_options(parser, types=False)


def run(args: argparse.Namespace) -> int:
    given = {name: getattr(args, name) for name in ("criterion", "decision", "target", "policy")}
    options = {name: value for name, value in (given | reading_options(args)).items() if value is not None}
    if args.output:
        refuse_overwrite(args.output, args.force)
    if Path(args.file).suffix.lower() == ".bif":
        if not is_model_file(args.output or "") or options.keys() - {"target"} or len(args.target or ()) > 1:
            raise OptionError("a BIF network needs -o NAME.model.json, and takes one --target")
        from kb.scoring.bif import read_bif

        model = read_bif(args.file, *args.target or ())
        model.save(args.output)
        log.info(f"Imported a Bayesian network for {model.target!r}")
        return 0
    base = RuleBase(import_rules(args.file, **options))
    if args.output:
        base.save(args.output)
    else:
        print_rules(base.text)
    log.info(f"Imported {base.summary()}")
    return 0
