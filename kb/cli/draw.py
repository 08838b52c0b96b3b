"""Draw a rule file or a scoring model as a diagram.

Give a record, as NAME=VALUE pairs or with --data and --row, to highlight how
it is decided. You need not install Graphviz.

views:
  tree          the rules as a decision tree
  rules         each rule with its conclusion and counts; a scorecard as a
                table with bars
  overlaps      which rules can apply to the same input
  dependencies  which inputs and other decisions each decision uses
"""

import argparse
import sys

from kb.cli.output import require_destination
from kb.cli.records import add_record_options, record_from
from kb.loading import all_inputs, load_any
from kb.model import OptionError
from kb.progress import log
from kb.rulebase import RuleBase
from kb.views.diagrams import VIEWS
from kb.views.picture import format_of

EXAMPLES = {
    "Draw a file": "kb draw loans.rules -o loans.svg",
    "Draw it as a tree, with the path of the table's second row": (
        "kb draw loans.rules --view tree --data loans.csv --row 2 -o path.svg"
    ),
}


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help="a rule file or a scoring model")
    add("-o", "--output", metavar="OUT", help="a .svg, .png, .pdf or .dot file; without it, a pipe gets DOT")
    add("--view", choices=VIEWS, help="see above (default: the one that suits the file)")
    add("--decision", metavar="NAME", help="the decision to draw (default: the last)")
    add("--max-depth", "--depth", type=int, metavar="N", help="draw the tree only this many tests deep")
    add_record_options(parser)


def run(args: argparse.Namespace) -> int:
    if args.output is not None:
        format_of(args.output)  # an unknown ending is refused before the work
    if args.data is not None and args.row is None:
        raise OptionError("--data needs --row, the row whose path to highlight")
    base = load_any(args.file)
    if isinstance(base, RuleBase):
        record = record_from(args, all_inputs(base))
        picture = base.draw(args.view, record=record, decision=args.decision, max_depth=args.max_depth)
    elif args.values or {args.view, args.decision, args.max_depth, args.row} != {None}:
        raise OptionError("a scoring model has one picture; views, depths and records are for rule files")
    else:
        picture = base.draw()
    require_destination(args.output, args.file, ".svg")
    if args.output is None:
        sys.stdout.write(picture.source)
    else:
        picture.write(args.output)
        log.info(f"Wrote {args.output}")
    return 0
