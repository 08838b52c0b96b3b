"""Draw a rule file or a scoring model. No Graphviz needs to be installed.

views:
  tree          a tree as written; any other rules as an equivalent tree
  rules         each rule with its conclusion and counts; a scorecard as a table with bars
  overlaps      which rules can fire together
  dependencies  what each decision rests on

A record, as NAME=VALUE pairs or --data with --row, has its path highlighted.
"""

import argparse
import sys

from kb.cli.records import add_record_options, record_from
from kb.loading import load_any
from kb.model import OptionError
from kb.progress import log
from kb.rulebase import RuleBase
from kb.views.diagrams import VIEWS
from kb.views.picture import format_of


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE")
    add("-o", "--output", metavar="OUT", help=".svg, .png, .pdf or .dot; without it, DOT is printed")
    add("--view", choices=VIEWS, help="by default, the one that suits the file")
    add("--decision", metavar="NAME", help="the decision to draw; by default, the last")
    add("--max-depth", "--depth", type=int, metavar="N", help="draw the tree only this many tests deep")
    add_record_options(parser)


def run(args: argparse.Namespace) -> int:
    if args.output is not None:
        format_of(args.output)  # an unknown ending is refused before the work
    if args.data is not None and args.row is None:
        raise OptionError("--data needs --row, the row whose path to highlight")
    base = load_any(args.file)
    if isinstance(base, RuleBase):
        record = record_from(args, base.file.inputs.values())
        picture = base.draw(args.view, record=record, decision=args.decision, max_depth=args.max_depth)
    elif args.values or {args.view, args.decision, args.max_depth, args.row} != {None}:
        raise OptionError("a scoring model has one picture; views, depths and records are for rule files")
    else:
        picture = base.draw()
    if args.output is None:
        sys.stdout.write(picture.source)
    else:
        picture.write(args.output)
        log.info(f"Wrote {args.output}")
    return 0
