"""What names come to in an example, in a reader's words."""

from collections.abc import Iterable, Sequence

from kb.engine.outcome import Listed
from kb.engine.record import Engine, Trace
from kb.language.printer import print_name, print_value, print_word
from kb.model import Formula, RuleFile, is_number
from kb.model.definition import names_read
from kb.model.spelling import listed

_RULES_NAMED = 4
_LONGEST_NUMBER = 14  # characters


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
    text = print_value(value, domain)
    if (
        is_number(value)
        and domain.quantity
        and value % 1
        and name not in engine.file.inputs
        and len(text) > _LONGEST_NUMBER
    ):
        return f"about {engine.space.cells[name].rounded(value)}"
    return text


def spell_both(engine: Engine, name: str, traces: Sequence[Trace]) -> list[str]:
    """Two values that differ, with all their digits if it takes that to tell them apart."""
    texts, domain = [spell_fact(engine, name, trace) for trace in traces], engine.file.domains[name]
    numbers = [value for trace in traces if is_number(value := trace.facts[name])]
    return [print_value(each, domain) for each in numbers] if len(set(texts)) < len(numbers) else texts


def describe(engine: Engine, name: str, trace: Trace) -> str:
    """A name with its value, and the rules that gave it."""
    outcome = trace.outcomes.get(name)
    if trace.facts[name] is None:
        text = f"no decision for {print_name(name)}" if outcome else f"a blank {print_name(name)}"
    else:
        text = f"{print_name(name)} = {spell_fact(engine, name, trace)}"
    return f"{text} (by {listed(outcome.rules, _RULES_NAMED)})" if outcome and outcome.rules else text
