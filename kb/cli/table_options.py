"""The options of every command that reads a table."""

from __future__ import annotations

import argparse
from collections.abc import Mapping
from dataclasses import fields
from typing import TYPE_CHECKING, Any

from kb.model import Domain
from kb.tables.names import TYPES

if TYPE_CHECKING:
    import pandas as pd


def add_table_options(parser: argparse.ArgumentParser, types: bool = True) -> None:
    add = parser.add_argument_group("reading the table (only needed if the guess is wrong)").add_argument
    add("--separator", metavar="CHAR", help="what stands between cells, such as ';', tab or space")
    add("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark: '.' or ','")
    add("--date-order", choices=["dmy", "mdy", "ymd"], help="how to read a date such as 01/02/2024")
    add(
        "--century",
        type=int,
        metavar="YEAR",
        help="for two-digit years: with 1950, they run from 1950 to 2049",
    )
    add("--blank", action=_AddBlank, metavar="WORD", help="another word for a blank; may be repeated")
    add("--encoding", metavar="NAME", help="the encoding of a file that is not Unicode, such as windows-1250")
    add("--sheet", metavar="NAME", help="the sheet of a workbook, by name or by number from 1")
    add("--header", type=int, metavar="ROW", help="the row with the column names, from 1; 0 if there is none")
    add("--units", action=argparse.BooleanOptionalAction, help="whether the row under the names holds units")
    add("--totals", action=argparse.BooleanOptionalAction, help="whether the last row holds totals")
    if not types:
        return
    add(
        "--type",
        dest="types",
        action=_AddType,
        metavar="COL=TYPE",
        help=f"a column's type: {', '.join(TYPES)}; may be repeated",
    )


def add_raw_option(parser: argparse.ArgumentParser) -> None:
    text = "in CSV, do not put ' before cells that a spreadsheet would run, such as =1+1"
    parser.add_argument("--raw", action="store_true", help=text)


def reading_options(args: argparse.Namespace) -> dict[str, Any]:
    """The options about the file itself, by the names that `read_table` gives them."""
    from kb.tables.source import Options

    return {field.name: getattr(args, field.name) for field in fields(Options)}


def table_from(
    args: argparse.Namespace, path: str, domains: Mapping[str, Domain] | None = None
) -> pd.DataFrame:
    from kb.tables.reading import read_table

    return read_table(path, types=args.types, domains=domains, **reading_options(args))


class _AddBlank(argparse.Action):
    def __call__(
        self, parser: argparse.ArgumentParser, args: argparse.Namespace, value: Any, flag: str | None = None
    ) -> None:
        # Some versions of argparse swallow the word of --blank=--, and pass an empty list.
        args.blank = [*(args.blank or ()), "--" if value == [] else value]


class _AddType(argparse.Action):
    """Gathers each COL=TYPE into one dict."""

    def __call__(
        self, parser: argparse.ArgumentParser, args: argparse.Namespace, value: Any, flag: str | None = None
    ) -> None:
        name, _, word = value.rpartition("=")
        if not name or word.lower() not in TYPES:
            raise argparse.ArgumentError(self, f"write COL=TYPE, where TYPE is one of {', '.join(TYPES)}")
        args.types = {**(args.types or {}), name: word}
