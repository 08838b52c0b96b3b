"""Tidy the layout of rule files. Comments and meaning stay as they are."""

import argparse
import sys

from kb.cli.output import print_diff
from kb.cli.proof_options import add_work_limit
from kb.cli.status import FINE, FOUND, UNUSABLE
from kb.files import write_text
from kb.language.messages import format_record
from kb.language.printer import print_file
from kb.language.rewriting import flattened
from kb.language.scanner import newline_of
from kb.loading import load_rules
from kb.model import KbError
from kb.progress import log
from kb.rulebase import RuleBase

EXAMPLES = {
    "Tidy a file in place": "kb fmt loans.rules",
    "Only show what would change": "kb fmt --diff draft.rules",
}


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "files",
        nargs="+",
        metavar="FILE",
        help="rule files, which are changed in place; - reads standard input and prints",
    )
    add("--check", action="store_true", help="change nothing; exit with 1 if a file would change")
    add("--diff", action="store_true", help="change nothing; print what would change")
    add("--flat", action="store_true", help="turn nested blocks into one rule for each leaf")
    add("--force", action="store_true", help="with --flat: flatten even if a decision may change")
    add_work_limit(parser)


def run(args: argparse.Namespace) -> int:
    status = FINE
    for path in args.files:
        try:
            status = max(status, _format(path, args))
        except KbError as error:  # one bad file does not stop the others
            log.error(str(error))
            status = UNUSABLE
        except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
            log.error(f"{path}: {error.strerror}")
            status = UNUSABLE
    return status


def _format(path: str, args: argparse.Namespace) -> int:
    base = load_rules(path, decides=False)
    text = (
        _flat_text(base, args.force, args.work_limit)
        if args.flat and base.file.decisions
        else print_file(base.file)
    )
    if path != "-":
        text = text.replace("\n", newline_of(base.text))
    changed = text != base.text
    if args.diff:
        print_diff(base.text, text, path, path)
    elif args.check:
        if changed:
            log.info(f"{path} is not formatted")
    elif path == "-":
        sys.stdout.write(text)
    elif changed:
        write_text(path, text)
        log.info(f"Formatted {path}")
    return FOUND if args.check and changed else FINE


def _flat_text(base: RuleBase, force: bool, work_limit: int) -> str:
    """BY TREE shares a row block by block, so without blocks it can decide the row differently."""
    from kb.analysis.check.claims import Claims

    flat = base.with_text(print_file(flattened(base.file)))
    if flat.file == base.file:
        return flat.text
    if not force:
        _require_same(base, flat, work_limit)
    advice = "--force does not override an EXPECT; keep the blocks, or change it."
    Claims(base.file, work_limit).require(flat.file, f"{base.name}: flat rules", advice)
    return flat.text


def _require_same(base: RuleBase, flat: RuleBase, work_limit: int) -> None:
    from kb.analysis.diff.differ import diff
    from kb.analysis.diff.result import spell_result

    found = diff(base.file, flat.file, work_limit=work_limit)
    if found.equivalent:
        return
    if found.changes:
        change = found.changes[0]
        old, new = spell_result(change.old), spell_result(change.new)
        reason = f"would change {change.decision} from {old} to {new} for\n  {format_record(change.example)}"
    else:
        reason = f"are not proved to decide the same: {'; '.join(found.undecided.values())}"
    raise KbError(f"{base.name}: flat rules {reason}\n--force flattens anyway.")
