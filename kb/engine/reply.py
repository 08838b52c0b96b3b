"""A record's results as JSON has them: what the decision service answers, and what test cases expect."""

import hashlib
from collections.abc import Iterable
from typing import Any

from kb.engine.answer import let_result
from kb.engine.lets import Trace
from kb.model import Reasons, RuleFile

_VERSION_DIGITS = 12


def is_list(file: RuleFile, name: str) -> bool:
    if name in file.decisions:
        return file.decisions[name].traits.gives_list
    return name in file.lets and isinstance(file.lets[name].definition, Reasons)


def plain_values(file: RuleFile, trace: Trace, names: Iterable[str]) -> dict[str, Any]:
    """Decisions and LETs as Python gets them, but a date or a time is text."""
    facts, outcomes, values = trace.facts, trace.outcomes, {}
    for name in names:
        value = outcomes[name].value if name in outcomes else let_result(facts[name], file.domains[name])
        if type(value) is list:
            value = value.copy()
        elif type(value) is not str and file.domains[name].numeric:
            value = file.domains[name].plain(facts[name])
        values[str(name)] = value
    return values


def version_of(file: RuleFile, text: str) -> str:
    """A hash of a file's text, and of the files and models that it uses. Line endings do not count."""
    used = [file.used[path] for path in sorted(file.used)]
    models = [str(file.scorers[path]) for path in sorted(file.scorers)]
    whole = "\0".join([text, *used, *models]).replace("\r\n", "\n")
    return hashlib.sha256(whole.encode()).hexdigest()[:_VERSION_DIGITS]


def reply(file: RuleFile, trace: Trace, outside: list[str], version: str) -> dict[str, Any]:
    """The answer for what `Engine.run` gives; docs/service.md describes it."""
    rules, notes = {}, []
    for name in file.decisions:
        outcome = trace.outcomes[name]
        rules[name] = list(outcome.rules)
        if outcome.notes:
            notes += [f"{name}: {note}" for note in outcome.notes]
    outputs = plain_values(file, trace, file.outputs)
    return {"outputs": outputs, "rules": rules, "notes": notes + outside, "version": version}
