"""Update a rule file from a table, after you have edited it.

It recounts the rows that each rule covers. It can also move thresholds and add
rules. Your comments, names and layout are kept. It only shows the changes,
unless you give --write or -o.
"""

import argparse

from kb.api.keywords import RuleKeywords
from kb.api.learning import refit
from kb.cli.data_options import add_weighting_options
from kb.cli.output import print_diff
from kb.cli.records import listed_names
from kb.cli.table_options import add_table_options, table_from
from kb.files import refuse_overwrite
from kb.loading import labelled_domains, load_rules, refuse_if_edited
from kb.model import OptionError
from kb.progress import log

EXAMPLES = {
    "Bring the counts up to date": "kb refit draft.rules loans.csv --write",
    "See which thresholds would fit better": "kb refit draft.rules loans.csv --tune",
}


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help="a rule file")
    add("data", metavar="DATA", help="a table with the inputs and the right answers")
    add(
        "--tune",
        action="store_true",
        help="move thresholds and weights, except in OVERRIDE rules and those marked `# kb: keep`",
    )
    add("--extend", action="store_true", help="learn further rules for the rows that no rule decides")
    add("-m", "--method", metavar="M", help="with --extend: the learner (default: one that suits the file)")
    add("--ignore", action="append", metavar="COL,...", help="with --extend: leave these columns out")
    add(
        "-t",
        "--target",
        metavar="COL",
        help="the column of right answers (default: the last decision's name)",
    )
    add_weighting_options(add)
    add("-w", "--write", action="store_true", help="after showing the diff, change FILE")
    add("-o", "--output", metavar="OUT", help="write the result here and leave FILE as it is")
    add("--force", action="store_true", help="replace OUT if it exists")
    add_table_options(parser)


def run(args: argparse.Namespace) -> int:
    if args.write and (args.output or args.file == "-"):
        raise OptionError("--write changes FILE in place; to write elsewhere, give only -o")
    if args.output:
        refuse_overwrite(args.output, args.force)
    base = load_rules(args.file)
    table = table_from(args, args.data, labelled_domains(base, args.target))
    options: RuleKeywords = {"weights": args.weights, "counts": args.counts}
    if args.extend:
        options["types"] = args.types
    if args.ignore:
        options["ignore"] = listed_names(args.ignore, list(table.columns))
    new = refit(
        base,
        table,
        tune=args.tune,
        extend=args.extend,
        method=args.method,
        target=args.target,
        **options,
    )
    destination = args.output or args.file
    print_diff(base.text, new.text, args.file, destination)
    if new.text == base.text and not args.output:
        log.info("Nothing to change.")
    elif args.output or args.write:
        if args.write:
            refuse_if_edited(args.file, base.text)
        new.save(destination)
        log.info(f"Wrote {destination}: {new.summary()}.")
    else:
        log.info("Nothing was written; --write applies this diff, and -o saves it elsewhere.")
    return 0
