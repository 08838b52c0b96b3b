"""A record's results as JSON has them: what the decision service answers, and what test cases expect."""

import hashlib
from collections.abc import Iterable
from datetime import date, time
from typing import Any

from kb.engine.answer import let_result
from kb.engine.lets import Trace
from kb.engine.record import Engine
from kb.model import RuleFile

_VERSION_DIGITS = 12


def plain_values(file: RuleFile, trace: Trace, names: Iterable[str]) -> dict[str, Any]:
    """Decisions and LETs as Python gets them, but a date or a time is text."""
    facts, outcomes, values = trace.facts, trace.outcomes, {}
    for name in names:
        value = outcomes[name].value if name in outcomes else let_result(facts[name], file.domains[name])
        if isinstance(value, date | time | float) and not file.domains[name].values:
            value = file.domains[name].plain(facts[name])
        values[str(name)] = list(value) if isinstance(value, list) else value
    return values


def version_of(file: RuleFile, text: str) -> str:
    """A hash of a file's text, and of the files and models that it uses. Line endings do not count."""
    used = [file.used[path] for path in sorted(file.used)]
    models = [str(file.scorers[path]) for path in sorted(file.scorers)]
    whole = "\0".join([text, *used, *models]).replace("\r\n", "\n")
    return hashlib.sha256(whole.encode()).hexdigest()[:_VERSION_DIGITS]


def reply(engine: Engine, trace: Trace, version: str) -> dict[str, Any]:
    """The answer for a record that was traced by `engine.plan()`; docs/service.md describes it."""
    outcomes = trace.outcomes
    decisions = engine.file.decisions
    notes = [f"{name}: {note}" for name in decisions for note in outcomes[name].notes]
    return {
        "outputs": plain_values(engine.file, trace, engine.file.outputs),
        "rules": {name: list(outcomes[name].rules) for name in decisions},
        "notes": [*notes, *engine.notes(trace.facts, engine.plan().inputs)],
        "version": version,
    }
