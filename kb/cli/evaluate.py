"""Measure a rule file or a scoring model on labelled rows.

Rows that it was learned from flatter it: use others, or `kb compare`.
With --cost and two classes, it ends with the cheapest cut-off, as rules to paste.
"""

import argparse

from kb.api.measuring import evaluate, evaluated_domains
from kb.cli.data_options import add_cost_option, add_weighting_options, costs_from
from kb.cli.output import print_result
from kb.cli.table_options import add_table_options, table_from
from kb.loading import is_model_file, load_any
from kb.progress import log


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help="a .rules or .model.json file")
    add("data", metavar="DATA", help="a table with the inputs and the right answers; - is standard input")
    add("--decision", metavar="NAME", help="the decision to measure (default: the last with labels)")
    add("-t", "--target", metavar="COL", help="the column of right answers (default: the decision's name)")
    add_weighting_options(add)
    add_cost_option(add)
    add(
        "--positive",
        metavar="CLASS",
        help="the class to rank rows by and give rates of (default: the rarest)",
    )
    add(
        "--top",
        metavar="PART",
        help="the part of the ranking to report: 5%%, or 200 for rows (default: 10%%)",
    )
    add(
        "--bins", action="store_true", help="add weight of evidence and information value, in the rules' bins"
    )
    add("--by-group", metavar="COL", help="add selection and error rates for each value, and their ratios")
    add(
        "-o", "--plot", metavar="FILE", help="draw ROC, gains, calibration and the tables: .svg, .png or .pdf"
    )
    add("--json", action="store_true", help="print JSON")
    add_table_options(parser)


def run(args: argparse.Namespace) -> int:
    if args.plot:
        from kb.evaluation.plot import require_writable

        require_writable(args.plot)
    base = load_any(args.file)
    result = evaluate(
        args.file if is_model_file(args.file) else base,  # the rules of a cut-off name a model's file
        table_from(args, args.data, evaluated_domains(base, args.decision, args.target)),
        decision=args.decision,
        target=args.target,
        weights=args.weights,
        counts=args.counts,
        costs=costs_from(args.costs),
        positive=args.positive,
        top=args.top,
        bins=args.bins,
        by_group=args.by_group,
    )
    print_result(result, args.json)
    if args.plot:
        result.plot(args.plot)
        log.info(f"Wrote {args.plot}.")
    return 0
