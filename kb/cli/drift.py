"""Show how far new rows have moved from old ones: decisions, scores, rules and inputs, worst first.

Each gets its population stability index (PSI). Where DATA has labels, each rule's accuracy follows.

Exit status: 1 if a PSI is past the threshold and chance does not explain it, and else 0.
"""

import argparse

from kb.api.monitoring import THRESHOLD, drift
from kb.cli.output import print_result
from kb.cli.status import FINE, FOUND
from kb.cli.table_options import add_table_options, table_from
from kb.loading import load_rules
from kb.model import OptionError


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help="a rule file")
    add("data", metavar="DATA", help="the new rows, such as the log of `kb serve`; - is standard input")
    add("--baseline", metavar="OLD", help="the old rows (default: the file's own counts)")
    add("--by-group", metavar="COL", help="also measure each value of a column, such as a month or a region")
    add("--threshold", type=float, default=THRESHOLD, metavar="PSI", help="(default: %(default)s)")
    add("--json", action="store_true", help="print every bin as JSON")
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
