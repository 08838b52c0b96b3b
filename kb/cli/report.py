"""Write a web page that describes a rule file to a reviewer.

The page shows the rules, their diagrams and what `kb check` finds. It is one
file and works offline. With --data, it also shows how well each rule does, and
the numbers of the rows that are decided wrongly. It holds no cell of your
table unless you add --rows.
"""

import argparse
import sys

from kb.cli.output import require_destination, require_page_name
from kb.cli.proof_options import add_work_limit
from kb.cli.table_options import add_table_options, table_from
from kb.loading import labelled_domains, load_any
from kb.progress import log
from kb.report.page import report

EXAMPLES = {
    "Write the page, with results on a table": "kb report loans.rules --data loans.csv -o review.html",
}


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help="a rule file or a scoring model")
    add("-o", "--output", metavar="OUT.html", help="the page to write; without it, a pipe gets the page")
    add("--data", help="a table to measure the rules on")
    add(
        "-t",
        "--target",
        metavar="COL",
        help="the column of right answers (default: the decision's name)",
    )
    add(
        "--rows",
        action="store_true",
        help="also show the wrong rows' answers, and their values that the rules test",
    )
    add_work_limit(parser)
    add_table_options(parser)


def run(args: argparse.Namespace) -> int:
    require_page_name(args.output)
    require_destination(args.output, args.file, ".html")
    base = load_any(args.file)
    data = None if args.data is None else table_from(args, args.data, labelled_domains(base, args.target))
    page = report(base, data, target=args.target, rows=args.rows, work_limit=args.work_limit)
    if args.output is None:
        sys.stdout.write(page.html)
    else:
        page.save(args.output)
        log.info(f"Wrote {args.output}")
    return 0
