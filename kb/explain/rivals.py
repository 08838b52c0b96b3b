"""The section "Rivals", or "Why not": what stopped the rules that would have decided otherwise."""

from kb.explain.evidence import facts_behind
from kb.explain.firing import Firing, Rival
from kb.explain.goals import gives
from kb.explain.phrases import condition_phrase, rule_phrase
from kb.language.printer import print_conclusion
from kb.model import FromModel, Value, all_of
from kb.model.spelling import plural

# JSON has them all.
_RIVALS_SHOWN = 6
_RIVALS_SHOWN_ON_REQUEST = 18


def rival_sentences(firing: Firing, why_not: Value | None) -> list[str]:
    """The nearest misses, in file order. With `why_not`, only those for that class."""
    rivals = [
        rival for rival in firing.rivals() if why_not is None or firing.concluded(rival.rule) == why_not
    ]
    shown = _RIVALS_SHOWN if why_not is None else _RIVALS_SHOWN_ON_REQUEST
    nearest = sorted(rivals, key=lambda rival: len(rival.stopped_by))[:shown]
    lines = [_sentence(firing, rival) for rival in sorted(nearest, key=lambda rival: rival.rule.source.line)]
    if hidden := len(rivals) - len(nearest):
        lines.append(f"{plural(hidden, 'other rule')} miss by as much or more; JSON lists all.")
    if why_not is None or gives(firing.outcome.fact, why_not):
        return lines
    default = firing.decision.default
    if default is not None and default.conclusion == why_not:
        lines.append(f"{rule_phrase(default)} applies only when no rule fires.")
    if not firing.decision.traits.collects and any(rule.conclusion == why_not for rule, _ in firing.deciding):
        lines.append("It has support from the rules above, but not enough.")
    is_worked_out = firing.decision.computed or firing.decision.traits.combines
    return lines if lines or is_worked_out else ["No rule concludes it."]


def _sentence(firing: Firing, rival: Rival) -> str:
    rule, stopped_by = rival
    assert not isinstance(rule.conclusion, FromModel)  # only a DEFAULT has that
    conclusion = print_conclusion(rule.conclusion, firing.decision.domain)
    subject = f"{rule.title} ({'against' if rule.vote < 0 else 'for'} {conclusion})"
    if not stopped_by:
        return f"{subject} fires too, but {firing.outcome.rules[0]} comes first."
    needs = condition_phrase(firing.engine, all_of(stopped_by))
    return f"{subject} needs {needs}, but {facts_behind(firing, stopped_by)}."
