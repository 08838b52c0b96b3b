"""The list of commands that `kb --help` prints, and the frame of each command's own help."""

import argparse
from collections.abc import Mapping
from typing import cast

from kb.model.spelling import did_you_mean

_JOBS = {
    "Make rules": {
        "learn": "learn rules, a tree or a scoring model from a table",
        "edit": "edit rules in the browser, and see at once what they do",
        "import": "turn PMML, DMN or a spreadsheet's decision table into rules",
    },
    "Check them": {
        "check": "find contradictions, gaps and rules that never apply",
        "test": "check that a file gives the answers that you expect",
        "diff": "show which inputs two files decide differently",
    },
    "Understand them": {
        "explain": "say why a record gets its decision, and what would change it",
        "ask": "decide one case by asking only the questions that matter",
        "draw": "draw a file as a diagram",
        "report": "write a web page for a reviewer",
    },
    "Measure them": {
        "evaluate": "measure how often a file is right",
        "compare": "find out which learning method suits a table",
        "select": "choose the columns worth learning from",
    },
    "Improve them": {
        "suggest": "suggest edits that would make a file right more often",
        "refit": "update an edited file's counts and thresholds from a table",
        "simplify": "make a file smaller, with the same decisions",
        "fmt": "tidy a file's layout",
        "lsp": "check files in your own editor as you type",
    },
    "Put them to work": {
        "run": "decide every row of a table",
        "serve": "answer decisions over HTTP",
        "export": "write a file as SQL, JavaScript, PMML or DMN",
        "drift": "find out whether new rows differ from the old",
    },
}
COMMANDS = [name for commands in _JOBS.values() for name in commands]
# What other tools call the same jobs.
_SYNONYMS = {"train": "learn", "fit": "learn", "predict": "run", "decide": "run", "lint": "check"}
_FIRST_STEPS = {
    "Learn rules that decide the column `loan`": "kb learn loans.csv --target loan -o learned.rules",
    "Use them on new rows": "kb run learned.rules new.csv -o decided.csv",
}


def overview() -> str:
    groups = (
        "\n".join([f"{job}:", *(f"  {name:<10}{summary}" for name, summary in commands.items())])
        for job, commands in _JOBS.items()
    )
    opening = "usage: kb COMMAND ...\n\nLearn IF-THEN rules from a table, edit them, check them and run them."
    more = "`kb COMMAND --help` gives a command's options and examples."
    return "\n\n".join([opening, *groups, more, _examples(_FIRST_STEPS)])


def unknown_command(name: str) -> str:
    advice = did_you_mean(_SYNONYMS.get(name, name), COMMANDS) or "; see kb --help"
    return f"unknown command {name!r}{advice}"


def complete_help(parser: argparse.ArgumentParser, examples: Mapping[str, str]) -> None:
    """Adds the examples, each a command by its purpose, and a usage line of only what must be given."""
    arguments = [action for action in parser._actions if not action.option_strings]
    required = [action for action in parser._actions if action.option_strings and action.required]
    parser.usage = " ".join([parser.prog, *map(_in_usage, [*arguments, *required]), "[options]"])
    parser.epilog = "\n\n".join(filter(None, [parser.epilog, _examples(examples)]))


def _in_usage(action: argparse.Action) -> str:
    form = {None: "{}", "?": "[{}]", "+": "{}...", "*": "[{}...]"}[cast("str | None", action.nargs)]
    return " ".join([*action.option_strings[-1:], form.format(action.metavar)])


def _examples(examples: Mapping[str, str]) -> str:
    shown = "\n\n".join(f"  # {purpose}\n  {command}" for purpose, command in examples.items())
    return f"{'examples' if len(examples) > 1 else 'example'}:\n{shown}"
