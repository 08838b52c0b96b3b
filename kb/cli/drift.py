"""Find out whether new rows differ from the old ones that the rules were made for.

Each decision, score, set of rules and input gets a population stability index
(PSI), where 0 means no change. If DATA has the right answers too, each rule's
accuracy is shown.

The exit status is 1 if a PSI is past the threshold, and not just by chance.
"""

import argparse

from kb.api.monitoring import THRESHOLD, drift
from kb.cli.output import print_result
from kb.cli.status import FINE, FOUND
from kb.cli.table_options import add_table_options, table_from
from kb.loading import load_rules
from kb.model import OptionError

EXAMPLES = {
    "Compare this month's rows with the training table": "kb drift loans.rules new.csv --baseline loans.csv",
}


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help="a rule file")
    add("data", metavar="DATA", help="the new rows, such as the log of `kb serve`; - is standard input")
    add("--baseline", metavar="OLD", help="the old rows (default: the [counts] in FILE)")
    add("--by-group", metavar="COL", help="also measure each value of a column, such as a month or a region")
    add(
        "--threshold",
        type=float,
        default=THRESHOLD,
        metavar="PSI",
        help="the PSI that counts as drift (default: %(default)s)",
    )
    add("--json", action="store_true", help="print JSON, with the shares behind each PSI")
    add_table_options(parser)


def run(args: argparse.Namespace) -> int:
    if [args.file, args.data, args.baseline].count("-") > 1:
        raise OptionError("only one file can come from standard input")
    base = load_rules(args.file)
    data = table_from(args, args.data, base.file.domains)
    baseline = None if args.baseline is None else table_from(args, args.baseline, base.file.domains)
    result = drift(base, data, baseline, by_group=args.by_group, threshold=args.threshold)
    print_result(result, args.json)
    return FOUND if result.drifted else FINE
