"""The options that say which rows and columns count, and how much."""

import argparse
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from kb.cli.records import listed_names
from kb.model import OptionError

AddArgument = Callable[..., object]  # the `add_argument` of a parser or of a group


def add_data_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("which rows and columns count, and how much").add_argument
    add("--columns", action="append", metavar="COL,...", help="learn from these columns only")
    add("--ignore", action="append", metavar="COL,...", help="leave these columns out")
    add(
        "--protected",
        action="append",
        metavar="COL,...",
        help="never use these columns, and have `kb check` prove it",
    )
    add(
        "--fixed",
        action="append",
        metavar="COL,...",
        help="use these columns, but never suggest changing them in an explanation",
    )
    add_weighting_options(add)
    add("--balanced", action="store_true", help="give every class the same total weight")
    add_cost_option(add)


def add_weighting_options(add: AddArgument) -> None:
    add(
        "--weights",
        metavar="COL",
        help="a column that says how much each row matters beside the others, as in a survey",
    )
    add("--counts", metavar="COL", help="a column that says how many times each row occurred")


def add_cost_option(add: AddArgument) -> None:
    text = "the cost of one kind of mistake: with bad:good=5, calling a bad row good costs 5, and others 1"
    add(
        "--cost",
        "--costs",
        dest="costs",
        action="append",
        metavar="ACTUAL:PREDICTED=COST",
        help=f"{text}; may be repeated",
    )


def data_options(args: argparse.Namespace, columns: Iterable[object]) -> dict[str, Any]:
    """Those that were given, by their Python names."""
    names = [str(column) for column in columns]
    options = {
        "columns": listed_names(args.columns, names),
        "ignore": listed_names(args.ignore, names),
        "protected": listed_names(args.protected, names),
        "fixed": listed_names(args.fixed, names),
        "weights": args.weights,
        "counts": args.counts,
        "balanced": args.balanced,
        "costs": costs_from(args.costs),
        "types": args.types,
    }
    return {name: value for name, value in options.items() if value}


def costs_from(entries: Sequence[str] | None) -> dict[str, dict[str, float]]:
    """Reads ACTUAL:PREDICTED=COST. Labels that hold a colon are parted by -> instead."""
    costs: dict[str, dict[str, float]] = {}
    for entry in entries or ():
        pair, _, amount = entry.rpartition("=")
        try:
            actual, predicted = pair.split("->" if "->" in pair else ":")
            costs.setdefault(actual, {})[predicted] = float(amount)
        except ValueError:
            raise OptionError(
                f"write a cost as ACTUAL:PREDICTED=COST, as in bad:good=5, not {entry!r}"
            ) from None
    return costs
