"""Rank a table's columns, and choose those worth learning from."""

import argparse
import shlex
from collections.abc import Sequence

from kb.cli.learn_options import add_data_options, add_method_options, data_options, method_options
from kb.cli.output import print_json
from kb.cli.table_options import add_table_options, table_from
from kb.evaluation.selection import select
from kb.model import OptionError
from kb.model.spelling import printable
from kb.progress import log

_WAYS = """ways:
  entropy, gini  the impurity of the classes that is left once the column is known; lower is better
  fisher         the variance between the classes over that within them
  coefficients   the size of the standardised coefficient in a ridge regression
  lasso          the order in which columns enter as the Lasso's penalty falls
  rfe            recursive elimination: drop the smallest coefficient, and fit again
  forward        stepwise: add the column that helps --method most on unseen rows"""


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", metavar="DATA", help="a labelled table; - is standard input")
    add("-t", "--target", metavar="COL", required=True, help="the column to decide")
    add("--by", default="entropy", metavar="WAY", help="see below (default: %(default)s)")
    add("--top", type=int, metavar="N", help="how many to keep (default: as many as --method needs)")
    add("-m", "--method", metavar="M", help="judges sets of columns (default: logistic, or linear)")
    add("--inner-folds", type=int, default=5, metavar="N", help="folds on which it judges (default: 5)")
    add("--split-seed", type=int, default=0, metavar="N", help="seed of those folds (default: 0)")
    output = parser.add_mutually_exclusive_group().add_argument
    output("--names", action="store_true", help="print only the kept names, for `kb learn --columns`")
    output("--json", action="store_true", help="print JSON")
    add_data_options(parser)
    add_table_options(parser)
    parser.epilog = _WAYS


def configure_further(parser: argparse.ArgumentParser, argv: Sequence[str]) -> None:
    if any(word.startswith(("-m", "--method")) for word in argv):
        add_method_options(parser, argv)


def run(args: argparse.Namespace) -> int:
    table = table_from(args, args.data)
    result = select(
        table,
        args.target,
        args.by,
        top=args.top,
        method=args.method and (args.method, method_options(args)),
        folds=args.inner_folds,
        seed=args.split_seed,
        **data_options(args, table.columns),
    )
    plain = not any("," in name or name != name.strip() or not name.isprintable() for name in result)
    if args.json:
        print_json(result.to_json())
    elif args.names and not plain:
        raise OptionError("a kept name cannot stand in a comma-separated list; use --json")
    elif args.names:
        print(",".join(result))
    else:
        print(result, flush=True)
        lists = [",".join(result)] if plain else result.columns
        flags = " ".join(f"--columns={shlex.quote(each)}" for each in lists)
        log.info(printable(f"To learn from them, give `kb learn` {flags}"))
        log.info(f"To measure the choice honestly: kb compare --select {args.by}")
    return 0
