"""Rank a table's columns, and choose those worth learning from."""

import argparse
import shlex
from collections.abc import Sequence

from kb.api.measuring import select
from kb.cli.data_options import add_data_options, data_options
from kb.cli.method_options import add_method_options, method_options
from kb.cli.output import print_json
from kb.cli.table_options import add_table_options, table_from
from kb.model import OptionError
from kb.model.spelling import printable
from kb.progress import log

_WAYS = """ways to rank (--by):
  entropy, gini  how mixed the classes remain once the column is known
  fisher         the variance between the classes, divided by that within them
  coefficients   the size of the standardised coefficient in a ridge regression
  lasso          the order in which columns enter as the Lasso's penalty falls
  rfe            drop the smallest coefficients, fit again, and repeat
  forward        keep adding the column that helps --method most on unseen rows"""

EXAMPLES = {
    "Rank the columns, and keep the best three": "kb select loans.csv --target loan --top 3",
}


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", metavar="DATA", help="a table with the right answers; - is standard input")
    add("-t", "--target", metavar="COL", required=True, help="the column to decide")
    add("--by", default="entropy", metavar="WAY", help="see below (default: %(default)s)")
    add("--top", type=int, metavar="N", help="how many to keep (default: as many as --method needs)")
    add(
        "-m",
        "--method",
        metavar="M",
        help="the method that tries out sets of columns (default: logistic and ripper, or "
        "linear for a number)",
    )
    add(
        "--inner-folds",
        type=int,
        default=5,
        metavar="N",
        help="the folds of its cross-validation (default: 5)",
    )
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
        method=(args.method, method_options(args)) if args.method else None,
        folds=args.inner_folds,
        seed=args.split_seed,
        **data_options(args, table.columns),
    )
    if args.json:
        print_json(result.to_json())
    elif args.names:
        if not _listable(result.columns):
            raise OptionError("a kept name cannot stand in a comma-separated list; use --json")
        print(",".join(result.columns))
    else:
        print(result, flush=True)
        log.info(printable(f"To learn from them, give `kb learn` {_columns_flags(result.columns)}"))
        log.info(f"To measure the choice honestly: kb compare --select {args.by}")
    return 0


def _listable(names: Sequence[str]) -> bool:
    """Whether a comma-separated list of the names reads back as the same names."""
    return all("," not in name and name == name.strip() and name.isprintable() for name in names)


def _columns_flags(names: Sequence[str]) -> str:
    lists = [",".join(names)] if _listable(names) else names
    return " ".join(f"--columns={shlex.quote(listed)}" for listed in lists)
