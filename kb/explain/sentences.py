"""Decisions, derived values, reasons, counterfactuals and questions in plain sentences."""

from collections.abc import Iterator, Sequence

from kb.display import percent
from kb.engine.record import Engine, Facts
from kb.explain.consultation import Question
from kb.explain.counterfactuals import Counterfactual
from kb.explain.firing import Firing
from kb.explain.phrases import condition_phrase, facts_phrase, rule_phrase, value_phrase
from kb.explain.reasons import Reason
from kb.language.printer import print_expression, print_word
from kb.model import Kind, Let, NamedModel, Value, all_of
from kb.model.spelling import listed, printable


def headline(firing: Firing) -> str:
    outcome = firing.outcome
    return verdict_sentence(firing.engine, firing.decision.name, outcome.fact, outcome.confidence)


def verdict_sentence(engine: Engine, name: str, value: Value | None, confidence: float | None = None) -> str:
    if value is None:
        return f"{print_word(name)} has no decision."
    ending = "" if confidence is None else f", with confidence {percent(confidence)}"
    return f"{print_word(name)} = {value_phrase(engine, name, value)}{ending}."


def let_sentence(engine: Engine, facts: Facts, let: Let) -> str:
    names = engine.file.uses[let.name]
    given = f" ({facts_phrase(engine, facts, names)})" if names else ""
    return f"{facts_phrase(engine, facts, [let.name])}: {print_expression(let.definition)}{given}."


def model_sentence(engine: Engine, facts: Facts, model: NamedModel) -> str:
    return f"The model {print_word(model.name)} gives: {facts_phrase(engine, facts, model.scores)}."


def reason_sentence(engine: Engine, name: str, value: Value | None, reason: Reason) -> str:
    verdict = "has no decision" if value is None else f"is {value_phrase(engine, name, value)}"
    if not reason.ranges:
        return f"{print_word(name)} {verdict} for every input."
    condition = condition_phrase(engine, all_of(reason.ranges.values()))
    doubt = "" if reason.minimal else " Fewer facts may be enough."
    return f"{print_word(name)} {verdict} whenever {condition}.{doubt}"


def change_sentence(
    firing: Firing, change: Counterfactual, why_not: Value | None, fixed: Sequence[str]
) -> str:
    engine, goal = firing.engine, firing.decision.name
    wanted = "another decision" if why_not is None else value_phrase(engine, goal, why_not)
    if change.facts is None or change.outcome is None:
        return _no_change_sentence(wanted, fixed, change.proved)
    if not change.facts:
        return f"Nothing has to change: it is {wanted} already."
    steps = [_step(engine, name, firing.trace.facts[name], new) for name, new in change.facts.items()]
    result = f"{print_word(goal)} would be {value_phrase(engine, goal, change.outcome.fact)}"
    if len(change.outcome.rules) == 1 and not firing.decision.traits.voting:
        result += f" (by {change.outcome.rules[0]})"
    doubt = "" if change.proved or len(steps) == 1 else " Fewer changes may do."
    return f"If {listed(steps, most=len(steps))}, {result}.{doubt}"


def _no_change_sentence(wanted: str, fixed: Sequence[str], proved: bool) -> str:
    if fixed:
        inputs = listed(list(map(print_word, fixed)), most=len(fixed))
        wanted += f" while {inputs} {'stays' if len(fixed) == 1 else 'stay'}"
    if proved:
        return f"No change inside the domains gives {wanted}."
    return f"Undecided: no change that was tried gives {wanted}, and none could be ruled out."


def _step(engine: Engine, name: str, old: Value | None, new: Value | None) -> str:
    cells = engine.space.cells[name]
    unnamed = cells.domain.kind is Kind.TEXT and cells.cell(new) == cells.other
    becomes = "something that no rule names" if unnamed else value_phrase(engine, name, new)
    return f"{print_word(name)} were {becomes} instead of {value_phrase(engine, name, old)}"


def purpose_sentences(engine: Engine, goal: str, question: Question) -> Iterator[str]:
    """Why a consultation asks what it does."""
    for name, rule in question.path:
        step = engine.file.derived[name]
        if isinstance(step, Let):
            yield f"{print_word(name)} is {print_expression(step.definition)}."
        elif rule is not None:
            says = f"{value_phrase(engine, name, rule.value)} if {condition_phrase(engine, rule.condition)}"
            yield printable(f"To decide {print_word(name)}, {rule_phrase(rule)} is tried: {says}.")
    if question.stakes is None:
        yield f"{print_word(goal)} may depend on {print_word(question.name)}."
    else:
        first, second = (value_phrase(engine, goal, value) for value in question.stakes)
        yield f"{print_word(question.name)} alone can turn {print_word(goal)} from {first} to {second}."
