"""Find what is wrong with rule files, for every possible input.

It finds rules that contradict each other, inputs that no rule covers, rules
that can never apply, and EXPECT lines that do not hold.

The exit status is 1 if there are errors, and 2 if a file cannot be read.
"""

from __future__ import annotations

import argparse
import os
import sys
import time
from typing import TYPE_CHECKING, Any

from kb.analysis.check.report import findings_json
from kb.cli.output import print_json
from kb.cli.proof_options import add_work_limit
from kb.cli.status import FINE, FOUND, UNUSABLE
from kb.cli.table_options import add_table_options, table_from
from kb.loading import load_rules
from kb.model import KbError, OptionError, RuleError
from kb.model.spelling import printable
from kb.progress import log
from kb.rulebase import RuleBase

if TYPE_CHECKING:
    import pandas as pd

_POLL_SECONDS = 0.2  # between two looks at a watched file

EXAMPLES = {
    "Check a file": "kb check loans.rules",
    "Also say how many rows of a table each finding affects": "kb check loans.rules --data loans.csv",
}


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help="rule files; - reads standard input")
    add(
        "--data",
        metavar="DATA",
        help="a table: count the rows that each finding affects, and find unused rules and old counts",
    )
    add("--strict", action="store_true", help="exit with 1 for warnings too")
    add(
        "--all",
        action="store_true",
        help="also list the overlaps and gaps that the file's policy (BY) allows, and all advice",
    )
    add("--watch", action="store_true", help="check again on each save, and say how the decisions changed")
    add("--json", action="store_true", help="print every finding as JSON; for several files, a list")
    add_work_limit(parser)
    add_table_options(parser)


def run(args: argparse.Namespace) -> int:
    checker = _Checker(args)
    if args.watch:
        return checker.watch()
    statuses = [checker.check(path) for path in args.files]
    if args.json:
        print_json(checker.results if len(args.files) > 1 else checker.results[0])
    return max(statuses)


class _Checker:
    def __init__(self, args: argparse.Namespace) -> None:
        self.args = args
        self.results: list[dict[str, Any]] = []
        self.bases: dict[str, RuleBase] = {}  # each file's last version that could be read
        self._table: pd.DataFrame | None = None
        self._table_key: object = None

    def check(self, path: str) -> int:
        """Checks one file, and returns its exit status. One bad file does not stop the others."""
        args = self.args
        if self.results and not args.json:
            print()
        result: dict[str, Any] = {"file": path, "decisions": {}, "findings": []}
        self.results.append(result)
        try:
            base = self.bases[path] = load_rules(path, decides=False)
            report = base.check(self.table(base), work_limit=args.work_limit, everything=args.all)
        except RuleError as error:
            result["findings"] = findings_json(error.findings)
            if not args.json:
                print(error)
            return FOUND
        except (KbError, OSError) as error:
            reason = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) else error
            result["error"] = str(reason)
            log.error(f"kb: {reason}")
            return UNUSABLE
        if args.json:
            result |= report.to_json()
        else:
            print(report)
        return FOUND if report.errors or (args.strict and report.warnings) else FINE

    def table(self, base: RuleBase) -> pd.DataFrame | None:
        """The table is read again only when it or the file's types have changed."""
        if self.args.data is None:
            return None
        key = _stamp(self.args.data), base.file.domains
        if key != self._table_key:
            self._table = table_from(self.args, self.args.data, base.file.domains)
            self._table_key = key
        return self._table

    def watch(self) -> int:
        args = self.args
        if args.json or "-" in (*args.files, args.data):
            raise OptionError("--watch works on named files, and without --json")
        seen: dict[str, object] = {}
        try:
            while True:
                for path in args.files:
                    file_stamp = _stamp(path)
                    stamps = file_stamp, args.data and _stamp(args.data), self._used_stamps(path)
                    # An editor may remove a file for a moment while it saves.
                    if path not in seen or (file_stamp is not None and stamps != seen[path]):
                        self._check_again(path)
                        seen[path] = (*stamps[:2], self._used_stamps(path) | stamps[2])
                time.sleep(_POLL_SECONDS)
        except KeyboardInterrupt:
            return FINE

    def _used_stamps(self, path: str) -> dict[str, object]:
        """Of the files that its last readable version uses."""
        used = self.bases[path].file.used if path in self.bases else ()
        return {name: _stamp(os.path.join(os.path.dirname(path), name)) for name in used}

    def _check_again(self, path: str) -> None:
        from kb.api.proving import diff

        before = self.bases.get(path)
        self.results.clear()
        print(printable(f"--- {time.strftime('%X')} {path}"))
        status = self.check(path)
        after = self.bases.get(path)
        if before is not None and after is not None and after is not before and status != UNUSABLE:
            try:
                changes = diff(before, after, self.table(after), work_limit=self.args.work_limit)
                print(f"\nSince the last save:\n{changes}")
            except KbError as error:
                log.error(f"kb: cannot compare with the last save: {error}")
        print()
        sys.stdout.flush()
        log.info("Watching for the next save; Ctrl-C stops.")


def _stamp(path: str) -> tuple[int, int] | None:
    """It changes when the file does. None if there is no such file."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size
