"""The message for an option that a command lacks."""

import argparse
import re
from collections.abc import Callable, Sequence
from itertools import takewhile

from kb.calls import nearest_option
from kb.model import OptionError


def refuse_unknown_options(
    parser: argparse.ArgumentParser,
    argv: Sequence[str],
    owner: str,
    command: str,
    elsewhere: Callable[[str], str | None] = lambda flag: None,
) -> None:
    """`command` is the one whose --help lists the options of `owner`. `elsewhere` says who has a flag."""
    known = [flag for flag in parser._option_string_actions if flag.startswith("--")]
    for word in takewhile(lambda word: word != "--", argv):
        flag = word.partition("=")[0]
        if re.fullmatch(r"--[\w-]+", flag) and flag not in known:
            if any(action.dest == flag[2:] for action in parser._actions if not action.option_strings):
                raise OptionError(f"leave out {flag}; {parser.prog} takes that file without an option")
            match = nearest_option(flag, known)
            advice = f"did you mean {match}?" if match else f"see {command} --help"
            raise OptionError(f"{owner} has no option {flag}; {elsewhere(flag) or advice}")
