"""Make a rule file smaller, and prove that no decision changes.

Comments are kept. The result is printed, unless you give -o or --in-place.
"""

import argparse

from kb.cli.output import print_rules
from kb.cli.proof_options import add_work_limit
from kb.files import refuse_overwrite, write_text
from kb.language.scanner import newline_of
from kb.loading import load_rules, refuse_if_edited
from kb.model import OptionError, written_rules
from kb.progress import log

EXAMPLES = {
    "Write a smaller copy": "kb simplify draft.rules -o smaller.rules",
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a rule file; - reads standard input")
    where = parser.add_mutually_exclusive_group().add_argument
    where("-o", "--output", metavar="OUT", help="write the result to this file")
    where("-i", "--in-place", action="store_true", help="replace FILE with the result")
    parser.add_argument("--force", action="store_true", help="replace OUT if it exists")
    add_work_limit(parser)


def run(args: argparse.Namespace) -> int:
    if args.in_place and args.file == "-":
        raise OptionError("--in-place needs a named file")
    if args.output:
        refuse_overwrite(args.output, args.force)
    base = load_rules(args.file)
    smaller = base.simplify(work_limit=args.work_limit)
    changed = smaller.size != base.size
    result = smaller if changed else base
    if args.output:
        result.save(args.output)
    elif not args.in_place:
        print_rules(result.text)
    elif changed:
        refuse_if_edited(args.file, base.text)
        write_text(args.file, result.text.replace("\n", newline_of(base.text)))
    if not changed:
        log.info(f"Nothing to simplify: {base.summary()}.")
        return 0
    log.info(f"From {base.summary()} to {smaller.summary()}, with the same decision for every row.")
    decisions = smaller.file.decisions.values()
    if any(rule.counts for decision in decisions for rule in written_rules(decision.body)):
        log.info("Other rules may now decide some rows, with other confidences; `kb refit` recounts.")
    return 0
