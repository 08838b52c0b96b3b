"""Turn another tool's model or decision table into a rule file.

It reads PMML trees, rule sets and scorecards, DMN decisions, and decision
tables in spreadsheets. If rules cannot make the same decisions, you get an
error with the line. A Bayesian network in BIF becomes a .model.json file.
"""

import argparse
from typing import assert_never

from kb.cli.output import print_rules
from kb.cli.table_options import add_table_options, reading_options
from kb.exchange.formats import NetworkFormat, Options, RuleFormat, by_ending
from kb.exchange.importing import import_rules
from kb.files import refuse_overwrite
from kb.loading import is_model_file
from kb.model import OptionError
from kb.progress import log
from kb.rulebase import RuleBase

EXAMPLES = {
    "Import a PMML model": "kb import model.pmml -o imported.rules",
}


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help="a .pmml, .dmn, .xlsx, .ods, .csv or .bif file")
    add("-o", "--output", metavar="OUT", help="write here, and not to standard output")
    add("--force", action="store_true", help="replace OUT if it exists")
    add(
        "--criterion",
        metavar="C",
        help="PMML rule set: firstHit, weightedMax or weightedSum (default: its first)",
    )
    add("--decision", metavar="NAME", help="DMN: only this decision and those it needs")
    add(
        "-t",
        "--target",
        action="append",
        metavar="COL",
        help="spreadsheet: an output column; BIF: the variable to decide",
    )
    add("--policy", metavar="POLICY", help="spreadsheet: the hit policy, FIRST (default), UNIQUE or ANY")
    add_table_options(parser, types=False)


def run(args: argparse.Namespace) -> int:
    given = {name: getattr(args, name) for name in ("criterion", "decision", "target", "policy")}
    options = {name: value for name, value in (given | reading_options(args)).items() if value is not None}
    if args.output:
        refuse_overwrite(args.output, args.force)
    match format_ := by_ending(args.file):
        case RuleFormat() | None:  # the importer looks inside the file too
            _import_rules(args.file, args.output, options)
        case NetworkFormat():
            _import_network(format_, args.file, args.output, options)
        case _:
            assert_never(format_)
    return 0


def _import_rules(path: str, output: str | None, options: Options) -> None:
    base = RuleBase(import_rules(path, **options))
    if output:
        base.save(output)
    else:
        print_rules(base.text)
    log.info(f"Imported {base.summary()}")


def _import_network(format_: NetworkFormat, path: str, output: str | None, options: Options) -> None:
    target, *more_targets = options.get("target", [None])
    if not output or not is_model_file(output) or more_targets or options.keys() - {"target"}:
        raise OptionError(
            f"a {format_.name.upper()} network needs -o NAME.model.json, and takes one --target"
        )
    model = format_.read(path, target)
    model.save(output)
    log.info(f"Imported a Bayesian network for {model.target!r}")
