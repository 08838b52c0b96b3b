"""What names come to in an example, in a reader's words."""

from collections.abc import Iterable

from kb.engine.outcome import Listed
from kb.engine.record import Engine, Trace
from kb.language.printer import print_name, print_value, print_word
from kb.model import Formula, RuleFile, is_number
from kb.model.definition import names_read
from kb.model.number import Rounded, excess
from kb.model.spelling import listed

_RULES_NAMED = 4


def telling_names(file: RuleFile, names: Iterable[str]) -> list[str]:
    """The names, with each test such as `a > b` or `flags HAS x` replaced by those that it reads."""
    found = []
    for name in names:
        is_test = isinstance(name, Formula) and file.domains[name].boolean
        found += telling_names(file, names_read(file.lets[name].definition)) if is_test else [name]
    return list(dict.fromkeys(found))


def spell_fact(engine: Engine, name: str, trace: Trace) -> str:
    value, domain = trace.facts[name], engine.file.domains[name]
    if value is None:
        return "no decision" if name in trace.outcomes else "a blank"
    if isinstance(value, Listed):
        return f"[{', '.join(map(print_word, value.items))}]"
    if is_number(value) and domain.quantity and isinstance(value, Rounded) and excess(value):
        return f"about {engine.space.cells[name].rounded(value)}"
    return print_value(value, domain)


def describe(engine: Engine, name: str, trace: Trace) -> str:
    """A name with its value, and the rules that gave it."""
    outcome = trace.outcomes.get(name)
    if trace.facts[name] is None:
        text = f"no decision for {print_name(name)}" if outcome else f"a blank {print_name(name)}"
    else:
        text = f"{print_name(name)} = {spell_fact(engine, name, trace)}"
    return f"{text} (by {listed(outcome.rules, _RULES_NAMED)})" if outcome and outcome.rules else text
