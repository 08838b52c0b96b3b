"""Decisions, derived values, reasons, counterfactuals and questions in plain sentences."""

from collections.abc import Iterator, Sequence

from kb.display import percent
from kb.engine.record import Engine, Facts
from kb.explain.consultation import Question
from kb.explain.counterfactuals import Counterfactual
from kb.explain.evidence import facts_phrase
from kb.explain.phrases import condition_phrase, rule_phrase, value_phrase
from kb.explain.reasons import Reason
from kb.language.printer import print_conclusion, print_definition, print_word
from kb.model import Compare, FromModel, Kind, Let, NamedModel, Pattern, Role, SameText, Value, all_of
from kb.model.spelling import listed, printable

_LONGEST_CONDITION = 80  # characters; a longer reason gets a line for each fact


def verdict_sentence(engine: Engine, name: str, value: Value | None, confidence: float | None = None) -> str:
    if value is None:
        return f"{print_word(name)} {_has_none(engine, name)}."
    ending = "" if confidence is None else f", with confidence {percent(confidence)}"
    return f"{print_word(name)} = {value_phrase(engine, name, value)}{ending}."


def _has_none(engine: Engine, name: str) -> str:
    return "has no decision" if name in engine.file.decisions else "has no value"


def model_sentence(engine: Engine, facts: Facts, model: NamedModel) -> str:
    return f"The model {print_word(model.name)} gives: {facts_phrase(engine, facts, model.scores)}."


def reason_sentence(engine: Engine, name: str, value: Value | None, reason: Reason) -> str:
    verdict = _has_none(engine, name) if value is None else f"is {value_phrase(engine, name, value)}"
    if not reason.ranges:
        return f"{print_word(name)} {verdict} for every input."
    condition = condition_phrase(engine, all_of(reason.ranges.values()))
    doubt = "" if reason.minimal else " Fewer facts may be enough."
    if len(condition) <= _LONGEST_CONDITION:
        return f"{print_word(name)} {verdict} whenever {condition}.{doubt}"
    lines = [f"  {condition_phrase(engine, each)}" for each in reason.ranges.values()]
    return "\n".join([f"{print_word(name)} {verdict} whenever all of these hold.{doubt}", *lines])


def change_sentence(
    engine: Engine,
    goal: str,
    facts: Facts,
    change: Counterfactual,
    why_not: Value | None,
    fixed: Sequence[str],
) -> str:
    decision = engine.file.decisions.get(goal)
    wanted = "another decision" if decision else "another value"
    if why_not is not None:
        wanted = value_phrase(engine, goal, why_not)
    if change.facts is None or change.trace is None:
        return _no_change_sentence(wanted, fixed, change.proved)
    if not change.facts:
        verb = "has" if decision and decision.traits.gives_list else "is"
        return f"Nothing has to change: it {verb} {wanted} already."
    after = change.trace.facts
    steps = [_step(engine, name, facts, after) for name in change.facts]
    result = f"{print_word(goal)} would be {value_phrase(engine, goal, after[goal])}"
    if decision and not (decision.traits.voting or decision.traits.collects):
        rules = change.trace.outcomes[goal].rules
        result += f" (by {rules[0]})" if len(rules) == 1 else ""
    doubt = "" if change.proved or len(steps) == 1 else " Fewer changes may do."
    return f"If {listed(steps, most=len(steps))}, {result}.{doubt}"


def _no_change_sentence(wanted: str, fixed: Sequence[str], proved: bool) -> str:
    if fixed:
        inputs = listed(list(map(print_word, fixed)), most=len(fixed))
        wanted += f" while {inputs} {'stays' if len(fixed) == 1 else 'stay'}"
    if proved:
        return f"No change inside the domains gives {wanted}."
    return f"Undecided: no change that was tried gives {wanted}, and none could be ruled out."


def _step(engine: Engine, name: str, before: Facts, after: Facts) -> str:
    cells, new = engine.space.cells[name], after[name]
    becomes, was = value_phrase(engine, name, new), value_phrase(engine, name, before[name])
    if cells.domain.kind is not Kind.TEXT or cells.cell(new) != cells.other:
        return f"{print_word(name)} were {becomes} instead of {was}"
    # The prover made this text up, so what it does to the tests says more than its letters.
    turned = [
        Compare(let.name, "=", str(after[let.name]))
        for let in engine.file.lets.values()
        if isinstance(let.definition, Pattern | SameText)
        and name in engine.file.uses[let.name]
        and after.get(let.name) not in (None, before.get(let.name))
    ]
    if not turned:
        return f"{print_word(name)} were something that no rule names instead of {was}"
    return f"{print_word(name)} were changed from {was} so that {condition_phrase(engine, all_of(turned))}"


def purpose_sentences(engine: Engine, goal: str, question: Question) -> Iterator[str]:
    """Why a consultation asks what it does."""
    for name, rule in question.path:
        step = engine.file.derived[name]
        if isinstance(step, Let):
            if not step.hidden:
                yield printable(f"{print_word(name)} is {print_definition(step, engine.file.domains)}.")
        elif rule is not None and not isinstance(rule.conclusion, FromModel):
            says = print_conclusion(rule.conclusion, engine.file.domains[name])
            if rule.role not in (Role.ALWAYS, Role.DEFAULT):
                says += f" if {condition_phrase(engine, rule.condition)}"
            yield printable(f"To decide {print_word(name)}, {rule_phrase(rule)} is tried: {says}.")
    if question.stakes is None:
        yield f"{print_word(goal)} may depend on {print_word(question.name)}."
    else:
        first, second = (value_phrase(engine, goal, value) for value in question.stakes)
        yield f"{print_word(question.name)} alone can turn {print_word(goal)} from {first} to {second}."
