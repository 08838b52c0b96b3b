"""A method's own options on the command line, derived from their declarations."""

import argparse
import contextlib
from collections.abc import Sequence
from typing import Any

from kb.cli.unknown_options import refuse_unknown_options
from kb.learners.options import NAME_LISTS
from kb.methods import DEFAULT_METHOD, METHODS, options_of
from kb.model.spelling import listed
from kb.options import Option

_PREFIX = "method_option_"  # keeps them apart from the command's own arguments


def add_method_options(parser: argparse.ArgumentParser, argv: Sequence[str]) -> None:
    """Adds the options of the method that `argv` chooses with --method."""
    method = _chosen_method(parser, argv)
    group = parser.add_argument_group(f"options of {method} (for another method's, add --method NAME)")
    for name, option in options_of(method).items():
        group.add_argument(
            _flag(name), dest=_PREFIX + name, default=argparse.SUPPRESS, **_presentation(option)
        )
    refuse_unknown_options(parser, argv, method, f"{parser.prog} --method {method}", _methods_with)


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _methods_with(flag: str) -> str | None:
    methods = [method for method in METHODS if flag in map(_flag, options_of(method))]
    return f"it is for --method {listed(methods, len(methods), joint='or')}" if methods else None


def _chosen_method(parser: argparse.ArgumentParser, argv: Sequence[str]) -> str:
    method_parser = argparse.ArgumentParser(parser.prog, add_help=False, allow_abbrev=False)
    method_parser.add_argument("-m", "--method", default=DEFAULT_METHOD)
    known, _ = method_parser.parse_known_args(argv)
    return str(known.method)


def _presentation(option: Option) -> dict[str, Any]:
    text = option.help.replace("%", "%%")
    if bool in option.types:
        return {"action": argparse.BooleanOptionalAction, "help": text}
    if option.name in NAME_LISTS:
        return {"action": "append", "metavar": "COL,...", "help": text}
    if option.default is not None:
        text += f" (default: {option.default})"
    placeholder = "TEXT" if str in option.types else "N"
    return {"metavar": "|".join(option.choices) or placeholder, "help": text}


def method_options(args: argparse.Namespace) -> dict[str, Any]:
    """The method's own options that were given."""
    given = {}
    for key, value in vars(args).items():
        if key.startswith(_PREFIX):
            option = options_of(args.method)[key.removeprefix(_PREFIX)]
            given[option.name] = _value_of(value, option) if isinstance(value, str) else value
    return given


def method_with_options(text: str) -> tuple[str, dict[str, Any]]:
    """Reads METHOD:OPTION=VALUE:..., where a switch needs no value."""
    method, *settings = text.split(":")
    known = options_of(method)
    options: dict[str, Any] = {}
    for setting in settings:
        word, _, value = setting.partition("=")
        name = word.replace("-", "_")
        options[name] = _value_of(value, known[name]) if name in known else value
    return method, options


def _value_of(text: str, option: Option) -> object:
    """What the text means for this option. If it means nothing it stays text, and the check refuses it."""
    if str in option.types:  # a class may be called "none" or "01"
        return text
    word = text.lower()
    if bool in option.types and word in ("", "true", "false"):
        return word != "false"
    for number_type in (int, float):
        with contextlib.suppress(ValueError):
            if option.accepts(number := number_type(text)):
                return number
    if word in option.choices:
        return word
    return None if word == "none" and option.accepts(None) else text
