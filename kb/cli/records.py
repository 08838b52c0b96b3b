"""One record from the command line: NAME=VALUE pairs, a row of a table, or a row with changes."""

import argparse
from collections.abc import Iterable, Sequence
from typing import Any

from kb.cli.stray_words import missing_option
from kb.cli.table_options import add_table_options, table_from
from kb.model import Input, OptionError
from kb.model.spelling import Vocabulary, did_you_mean, plural


def add_record_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "values", nargs="*", metavar="NAME=VALUE", help="a value of the record; NAME=? is a blank"
    )
    parser.add_argument("--data", help="a table to take the record from")
    parser.add_argument(
        "--row", type=int, metavar="N", help="the row of that table; the first under the header is 1"
    )
    add_table_options(parser)


def record_from(
    args: argparse.Namespace, inputs: Iterable[Input], needed: Iterable[str] = ()
) -> dict[str, Any] | None:
    """The record given, if any. `inputs` are all that the file knows; a table must hold the `needed` ones."""
    for word in args.values:
        if "=" not in word and (advice := missing_option(word, args)):
            raise OptionError(advice)
    domains = {column.name: column.domain for column in inputs}
    typed = typed_values(args.values, list(domains))
    if args.row is None:
        return typed or None
    if args.data is None:
        raise OptionError("--row needs --data")
    from kb.engine.facts import bind

    table = table_from(args, args.data, domains)
    if not 1 <= args.row <= len(table):
        raise OptionError(f"there is no row {args.row}: {args.data} has {plural(len(table), 'row')}, from 1")
    from_table = [name for name in needed if name not in typed]
    bind(from_table, list(table.columns), domains)  # raises if one is absent
    columns = bind(domains, list(table.columns), required=False)
    return {name: table[column].iloc[args.row - 1] for name, column in columns.items()} | typed


def typed_values(pairs: Iterable[str], names: list[str]) -> dict[str, Any]:
    """The record that NAME=VALUE pairs give. `names` are those of the inputs."""
    record: dict[str, Any] = {}
    for pair in pairs:
        name, value = _name_and_value(pair, names)
        if name in record:
            raise OptionError(f"{name!r} is given twice")
        record[name] = value
    return record


def _name_and_value(pair: str, names: list[str]) -> tuple[str, str]:
    """A name or a value may hold = too, so the pair is cut at the first one that ends a known name."""
    if "=" not in pair:
        if pair in names:
            raise OptionError(f"write {pair}=VALUE, with no spaces around the =")
        raise OptionError(f"write {pair!r} as NAME=VALUE, in quotes if it has spaces")
    vocabulary = Vocabulary(names)
    for cut, character in enumerate(pair):
        if character == "=" and (name := vocabulary.find(pair[:cut])) is not None:
            return name, pair[cut + 1 :]
    given, _, _ = pair.partition("=")
    advice = did_you_mean(given, names) or f"; the inputs are {', '.join(names)}"
    raise OptionError(f"unknown input {given!r}{advice}")


def listed_names(lists: Sequence[str] | None, known: Sequence[str]) -> list[str]:
    """Names from comma-separated lists. A known name may hold a comma itself."""
    names: list[str] = []
    for text in lists or ():
        names += [text] if text in known else map(str.strip, text.split(","))
    return [name for name in names if name]
