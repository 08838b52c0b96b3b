"""Check that a rule file gives the answers that you expect.

CASES is a table with a column for each input, and one for each decision or LET
to check. Each failing row is explained. With --write, it makes such a table
for you: a case for every rule, both sides of every threshold, and blanks.

The exit status is 1 if a case fails.
"""

import argparse
from pathlib import Path

from kb.api.testing import make_cases, test
from kb.cases.columns import case_domains
from kb.cli.output import print_result
from kb.cli.proof_options import add_work_limit
from kb.cli.status import FINE, FOUND
from kb.cli.table_options import add_table_options, table_from
from kb.files import refuse_overwrite, require_folder
from kb.loading import load_rules
from kb.model import OptionError
from kb.progress import log
from kb.tables.writing import output_format

EXAMPLES = {
    "Record what the file decides today": "kb test loans.rules cases.csv --write",
    "See which of those answers an edit changes": "kb test draft.rules cases.csv",
}


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help="a rule file")
    add("cases", metavar="CASES", help="a table; - is standard input, or with --write standard output")
    add("--write", action="store_true", help="make CASES, expecting what the file gives today")
    add("--force", action="store_true", help="let --write replace CASES")
    add("--strict", action="store_true", help="also exit with 1 if some rule has no case")
    add("--json", action="store_true", help="print every failure as JSON")
    add_work_limit(parser)
    add_table_options(parser)


def run(args: argparse.Namespace) -> int:
    if args.write:
        return _write(args)
    if args.file == args.cases == "-":
        raise OptionError("the rules and the cases cannot both come from standard input")
    base = load_rules(args.file)
    if args.cases != "-" and not Path(args.cases).exists():
        raise OptionError(f"{args.cases}: No such file or directory; --write would make it")
    result = test(base, table_from(args, args.cases, case_domains(base.file)))
    print_result(result, args.json)
    return FOUND if result.failures or (args.strict and result.unreached) else FINE


def _write(args: argparse.Namespace) -> int:
    if args.json:
        raise OptionError("--write makes a table, and takes no --json")
    output_format(args.cases)
    require_folder(args.cases)
    refuse_overwrite(args.cases, args.force)
    cases = make_cases(args.file, work_limit=args.work_limit)
    cases.save(args.cases, force=args.force)
    log.info(f"Wrote {cases}")
    return FOUND if args.strict and (cases.unreachable or cases.undecided) else FINE
