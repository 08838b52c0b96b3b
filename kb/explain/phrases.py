"""How values, conditions and rules are named inside a sentence."""

from kb.engine.outcome import Listed
from kb.engine.record import Engine
from kb.language.printer import print_condition, print_quoted, print_value, print_word
from kb.model import Condition, Domain, Role, Rule, Value
from kb.model.spelling import spell_number
from kb.views.scene import LONGEST_NUMBER


def value_phrase(engine: Engine, name: str, value: Value | None, hedged: bool = True) -> str:
    """A long number that was worked out is cut short: with "about", or in a formula with dots."""
    domain = engine.file.domains[name]
    if value is None:
        return "undecided" if name in engine.file.decisions else "blank"
    if isinstance(value, Listed):
        return f"[{', '.join(map(print_word if domain.values else print_quoted, value.items))}]"
    if isinstance(value, str) or not domain.quantity or name in engine.file.inputs:
        return print_value(value, domain)
    if not hedged or len(spell_number(value)) <= LONGEST_NUMBER:
        return number_phrase(value, domain)
    rounded = engine.space.cells[name].rounded(value)
    return rounded if rounded == spell_number(value) else f"about {rounded}"


def number_phrase(number: float, domain: Domain) -> str:
    """Dots stand for further decimals."""
    text = domain.spell(number)
    whole, point, decimals = text.partition(".")
    kept = max(LONGEST_NUMBER - len(whole) - len("...."), 4)
    if len(text) <= LONGEST_NUMBER or "e" in decimals or len(decimals) <= kept:
        return text
    return f"{whole}{point}{decimals[:kept]}..."


def condition_phrase(engine: Engine, condition: Condition) -> str:
    return print_condition(condition, engine.file.domains)


def rule_phrase(rule: Rule, *, starts_sentence: bool = False) -> str:
    if rule.name is None and rule.role is not Role.DEFAULT:
        return f"{'The' if starts_sentence else 'the'} rule on {rule.title}"
    return f"{rule.title} ({rule.source.place})"
