"""Suggest small edits that would make a rule file right more often.

Each edit is found on 60% of the rows and measured on the rest. No edit touches
an OVERRIDE rule or one marked `# kb: keep`, or breaks an EXPECT that holds.
"""

import argparse

from kb.api.suggesting import DEFAULT_TOP, suggest, suggested_domains
from kb.cli.data_options import add_weighting_options
from kb.cli.output import print_result
from kb.cli.records import listed_names
from kb.cli.table_options import add_table_options, table_from
from kb.files import refuse_overwrite
from kb.loading import load_rules, refuse_if_edited
from kb.model import OptionError
from kb.progress import log

EXAMPLES = {
    "List the best edits": "kb suggest draft.rules loans.csv",
    "Make the first of them": "kb suggest draft.rules loans.csv --apply 1",
}


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help="a rule file")
    add("data", metavar="DATA", help="a table with the inputs and the right answers")
    add(
        "--rule", metavar="NAME", help="only edits to this rule or block: its name or line number, or DEFAULT"
    )
    add(
        "--on",
        metavar="INPUT",
        help="only edits that test this input; a split on it is shown even if it does not help",
    )
    add("--top", type=int, default=DEFAULT_TOP, metavar="N", help="the most to show (default: %(default)s)")
    add("--apply", type=int, metavar="N", help="make suggestion N in FILE")
    add("-o", "--output", metavar="OUT", help="with --apply: write the result here and leave FILE as it is")
    add("--force", action="store_true", help="replace OUT if it exists")
    add(
        "--decision",
        metavar="NAME",
        help="the decision to improve (default: the last that DATA has answers for)",
    )
    add("-t", "--target", metavar="COL", help="the column of right answers (default: the decision's name)")
    add("--ignore", action="append", metavar="COL,...", help="columns that new tests must not use")
    add_weighting_options(add)
    add(
        "--seed",
        type=int,
        default=0,
        metavar="N",
        help="seed for choosing the rows to measure on (default: 0)",
    )
    add("--json", action="store_true", help="print JSON")
    add_table_options(parser)


def run(args: argparse.Namespace) -> int:
    if args.output and args.apply is None:
        raise OptionError("-o says where --apply writes; give --apply N too")
    if args.apply is not None and args.file == "-" and not args.output:
        raise OptionError("--apply cannot change standard input; give -o too")
    if args.output:
        refuse_overwrite(args.output, args.force)
    base = load_rules(args.file)
    table = table_from(args, args.data, suggested_domains(base, args.decision, args.target))
    found = suggest(
        base,
        table,
        rule=args.rule,
        on=args.on,
        top=args.top,
        decision=args.decision,
        target=args.target,
        ignore=listed_names(args.ignore, list(table.columns)) or (),
        types=args.types,
        weights=args.weights,
        counts=args.counts,
        seed=args.seed,
    )
    if args.apply is None:
        print_result(found, args.json)
        if found and not args.json:
            log.info("Nothing was written; the same command with --apply N makes edit N.")
        return 0
    edited = found.apply(args.apply)
    if not args.output:
        refuse_if_edited(args.file, base.text)
    edited.save(args.output or args.file)
    print_result(found[args.apply - 1], args.json)
    log.info(f"Wrote {args.output or args.file}: {edited.summary()}.")
    return 0
