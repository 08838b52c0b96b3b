"""Measure how often a rule file or a scoring model is right.

Use rows that it was not learned from, or it will look better than it is. If
you have none, use `kb compare`.
"""

import argparse

from kb.api.measuring import evaluate, evaluated_domains
from kb.cli.data_options import add_cost_option, add_weighting_options, costs_from
from kb.cli.output import print_result, require_plot_name, write_plot
from kb.cli.table_options import add_table_options, table_from
from kb.loading import is_model_file, load_any

EXAMPLES = {
    "Show the accuracy, the confusion matrix and each rule's record": "kb evaluate loans.rules new.csv",
    "Find the cheapest cut-off, if a wrong approval costs 5 wrong refusals": (
        "kb evaluate loans.rules new.csv --cost refuse:approve=5"
    ),
}


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help="a .rules or .model.json file")
    add("data", metavar="DATA", help="a table with the inputs and the right answers; - is standard input")
    add(
        "--decision",
        metavar="NAME",
        help="the decision to measure (default: the last that DATA has answers for)",
    )
    add("-t", "--target", metavar="COL", help="the column of right answers (default: the decision's name)")
    add_weighting_options(add)
    add_cost_option(add)
    add(
        "--positive",
        metavar="CLASS",
        help="the class to look for, such as bad or fraud (default: the rarest)",
    )
    add(
        "--top",
        metavar="PART",
        help="report on the highest-ranked rows: a share (5%%) or a number (200) (default: 10%%)",
    )
    add("--bins", action="store_true", help="add each input's weight of evidence and information value")
    add("--by-group", metavar="COL", help="compare the decisions and errors for each value of this column")
    add(
        "-o", "--plot", metavar="FILE", help="draw ROC, gains, calibration and the tables: .svg, .png or .pdf"
    )
    add("--json", action="store_true", help="print JSON")
    add_table_options(parser)


def run(args: argparse.Namespace) -> int:
    require_plot_name(args.plot)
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
    write_plot(result, args.plot)
    return 0
