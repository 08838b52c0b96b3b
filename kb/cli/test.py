"""Run a table of cases: name each row that fails, say why, and list the rules that no case reaches.

The table has the inputs, and a column for each result to check, named as the decision or LET is.
With --write, the prover makes it: every rule that can decide, both sides of every threshold, and blanks.

Exit status: 0 if every case passes, 1 if one fails (--strict: or a rule is not reached).
"""

import argparse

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


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help="a rule file")
    add("cases", metavar="CASES", help="a table; - is standard input, or with --write standard output")
    add("--write", action="store_true", help="make CASES, expecting what the file gives today")
    add("--force", action="store_true", help="let --write replace CASES")
    add("--strict", action="store_true", help="exit with 1 too if no case reaches some rule")
    add("--json", action="store_true", help="print every failure as JSON")
    add_work_limit(parser)
    add_table_options(parser)


def run(args: argparse.Namespace) -> int:
    if args.write:
        return _write(args)
    if args.file == args.cases == "-":
        raise OptionError("the rules and the cases cannot both come from standard input")
    base = load_rules(args.file)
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
