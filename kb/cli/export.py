"""Write a rule file as SQL, JavaScript, PMML or DMN, to run in another system.

The export makes the same decisions as the file. If the format cannot do that,
you get an error instead. `--to typescript` writes the types of the JavaScript
module, and `--to bif` writes a Bayesian network.
"""

import argparse
import sys
from typing import assert_never

from kb.cli.output import add_only_option
from kb.exchange.formats import FORMATS, Format, NetworkFormat, Options, RuleFormat, by_ending
from kb.exchange.refusals import in_file
from kb.files import refuse_overwrite, write_text
from kb.loading import is_model_file, load_rules
from kb.model import KbError, OptionError
from kb.progress import log

_WRITTEN = {format_.name: format_ for format_ in FORMATS if format_.write}
# For each option, the name of the format that takes it.
_OWNERS = {
    option: format_.name
    for format_ in FORMATS
    if isinstance(format_, RuleFormat)
    for option in format_.write_options
}

EXAMPLES = {
    "Print a query for PostgreSQL": "kb export loans.rules --to sql --dialect postgres --table applications",
    "Write a JavaScript module": "kb export loans.rules -o loans.mjs",
}


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help="a rule file, or a Bayesian network's .model.json")
    add("--to", choices=list(_WRITTEN), type=str.lower, help="the format (default: by the ending of OUT)")
    add("-o", "--output", metavar="OUT", help="write here, and not to standard output")
    add("--force", action="store_true", help="replace OUT if it exists")
    add_only_option(parser)
    add = parser.add_argument_group("SQL").add_argument
    add(
        "--dialect",
        metavar="D",
        help="duckdb (default), sqlite, postgres, mysql, mariadb or spark; sqlglot's others are untested",
    )
    add("--table", metavar="NAME", help="the table to select from, as TABLE or SCHEMA.TABLE (default: t)")
    add(
        "--clean",
        action="store_true",
        help="a shorter query, if columns have proper types, blanks are NULL and spelling is exact",
    )
    add(
        "--self-test",
        action="store_true",
        help="write a query that tests your database: it returns no rows if all is well",
    )


def run(args: argparse.Namespace) -> int:
    format_ = _WRITTEN[args.to] if args.to else by_ending(args.output or "")
    options = {option: value for option in _OWNERS if (value := getattr(args, option))}
    if format_ is None and options:
        format_ = _WRITTEN[_OWNERS[next(iter(options))]]
    if format_ is None or format_.name not in _WRITTEN:
        raise OptionError(f"choose a format with --to: {', '.join(_WRITTEN)}")
    for option in options:
        if _OWNERS[option] != format_.name:
            raise OptionError(f"--{option.replace('_', '-')} is for --to {_OWNERS[option]}")
    if args.output:
        refuse_overwrite(args.output, args.force)
    text = _exported(args.file, format_, options, args.only)
    if args.output:
        write_text(args.output, text)
        log.info(f"Wrote {args.output}")
    else:
        sys.stdout.write(text)
    return 0


def _exported(path: str, format_: Format, options: Options, only: str | None) -> str:
    match format_:
        case RuleFormat():
            assert format_.write is not None
            base = load_rules(path)
            file = base.file if only is None else base.only(only).file
            if format_.versioned:
                options = {**options, "source": base.text}
            try:
                return format_.write(file, **options)
            except OptionError:
                raise
            except KbError as error:
                raise in_file(base.name, error) from None
        case NetworkFormat():
            if only is not None:
                raise OptionError("--only is for a rule file")
            if not is_model_file(path):
                raise OptionError(
                    f"{format_.name.upper()} holds a Bayesian network, and {path} is a rule file"
                )
            return format_.write(path)
        case _:
            assert_never(format_)
