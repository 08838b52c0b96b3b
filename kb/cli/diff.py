"""Show which inputs two rule files decide differently, or prove that none do.

With --data, it first shows the rows of your table that would change.

The exit status is 0 if the files are proved to decide alike, and otherwise 1.
"""

import argparse

from kb.api.proving import diff, joint_domains
from kb.cli.data_options import add_cost_option, costs_from
from kb.cli.output import print_json, require_page_name
from kb.cli.proof_options import add_work_limit
from kb.cli.status import FINE, FOUND
from kb.cli.table_options import add_table_options, table_from
from kb.loading import load_rules
from kb.progress import log

EXAMPLES = {
    "See what an edit changes": "kb diff loans.rules draft.rules",
    "Count the rows affected, and write a page for a reviewer": (
        "kb diff loans.rules draft.rules --data loans.csv -o change.html"
    ),
}


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("old", metavar="OLD", help="the rule file before the change; - reads standard input")
    add("new", metavar="NEW", help="the rule file after it")
    add("--data", metavar="DATA", help="a table: show which rows change, why, and how the accuracy changes")
    add_cost_option(add)
    add(
        "--all",
        action="store_true",
        help="with --data, also list the changes that affect no row of the table",
    )
    add("-o", "--output", metavar="OUT.html", help="also write a web page about the change")
    add("--json", action="store_true", help="print every change and every changed row as JSON")
    add_work_limit(parser)
    add_table_options(parser)


def run(args: argparse.Namespace) -> int:
    require_page_name(args.output)
    old, new = load_rules(args.old), load_rules(args.new)
    data = None if args.data is None else table_from(args, args.data, joint_domains(old, new))
    result = diff(old, new, data=data, costs=costs_from(args.costs), work_limit=args.work_limit)
    if args.json:
        print_json(result.to_json())
    else:
        for number, paragraph in enumerate(result.paragraphs(everything=args.all)):
            print(f"\n{paragraph}" if number else paragraph, flush=True)
    if args.output is not None:
        result.report().save(args.output)
        log.info(f"Wrote {args.output}")
    return FINE if result.equivalent else FOUND
