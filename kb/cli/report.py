"""Write one offline HTML page for a reviewer: what is decided, what is proved, the rules and their diagrams.

With --data it adds how well the rules do on a table, each rule's figures, and the rows that it gets wrong.
It gives those rows by number, and holds no cell of the table unless you add --rows.
"""

import argparse
import sys
from pathlib import Path

from kb.cli.proof_options import add_work_limit
from kb.cli.table_options import add_table_options, table_from
from kb.loading import labelled_domains, load_any
from kb.model import OptionError
from kb.progress import log


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE")
    add("-o", "--output", metavar="OUT.html", help="without it, the page is printed")
    add("--data", help="a table to measure the rules on")
    add("--target", metavar="COL", help="the column of true values, if not named as the last decision")
    add("--rows", action="store_true", help="also show wrong rows' labels and the cells that the rules test")
    add_work_limit(parser)
    add_table_options(parser)


def require_page_name(output: str | None) -> None:
    if output is not None and Path(output).suffix.lower() not in (".html", ".htm"):
        raise OptionError(f"the report is a web page; end the name {output} with .html")


def run(args: argparse.Namespace) -> int:
    from kb.report.page import report  # `kb diff` imports this module, and mostly writes no page

    require_page_name(args.output)
    base = load_any(args.file)
    data = None if args.data is None else table_from(args, args.data, labelled_domains(base, args.target))
    page = report(base, data, target=args.target, rows=args.rows, work_limit=args.work_limit)
    if args.output is None:
        sys.stdout.write(page.html)
    else:
        page.save(args.output)
        log.info(f"Wrote {args.output}")
    return 0
