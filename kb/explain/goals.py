"""What can be explained or asked for by name: a decision, a LET, or a dotted name such as `risk.points`."""

from kb.engine.outcome import Listed
from kb.engine.record import Engine
from kb.model import Items, OptionError, RuleFile, Value
from kb.model.decision import PLAIN_SCALE
from kb.model.spelling import did_you_mean


def goal_named(engine: Engine, name: str | None) -> str:
    """By default, the last decision."""
    file = engine.file
    if name is None or name in file.decisions:
        return engine.decision_name(name)
    lets = [let.name for let in file.lets.values() if not isinstance(let.definition, Items)]
    goals = [*file.decisions, *lets, *(score for model in file.models.values() for score in model.scores)]
    if name in goals:
        return goals[goals.index(name)]  # a formula's own name, which knows how to print
    advice = "; it is an input" if name in file.inputs else did_you_mean(name, goals)
    raise OptionError(f"there is no decision or LET {name!r} to work out{advice}")


def gives(fact: Value | None, wanted: Value) -> bool:
    """Whether a result is the one wanted, or is a list that has it."""
    return wanted in fact.items if isinstance(fact, Listed) else fact == wanted


def has_wordings(file: RuleFile, name: str) -> bool:
    """Whether a decision's reasons are meant to be shown: it has a BECAUSE or a SCALE, or they are named."""
    decision = file.decisions[name]
    worded = any(rule.because is not None for rule in decision.written_out)
    return worded or decision.scale != PLAIN_SCALE or f"{name}.reasons" in file.lets
