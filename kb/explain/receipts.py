"""Decisions to which many rules contribute, as a receipt: votes, points, sums and lists."""

import math
from collections.abc import Iterator
from decimal import Decimal

from kb.display import grid, percent
from kb.explain.evidence import facts_behind, working_paragraph
from kb.explain.firing import Firing
from kb.explain.phrases import condition_phrase, number_phrase, value_phrase
from kb.explain.working import working
from kb.language.printer import print_conclusion, print_counts, print_word
from kb.model import Computed, Decision, Expression, Formula, Function, Role, Rule, all_of, is_number
from kb.model.decision import PLAIN_SCALE
from kb.model.definition import expressions_in
from kb.model.number import Written
from kb.model.spelling import spell_number

_FEW_CLASSES = 6  # among so few, a receipt also shows the classes without a vote
_RECEIPT_WIDTH = 80  # characters; past it, the facts go on a line below their condition


def vote_receipt(firing: Firing, tally: dict[str, float]) -> Iterator[str]:
    """A sum for each class. The columns are class, amount, rule and grounds."""
    decision, traits = firing.decision, firing.decision.traits
    voters = [*decision.always, *(rule for rule, _ in firing.deciding)]
    scaled = decision.scale != PLAIN_SCALE  # then it is the first class's lead that counts
    winner_first = sorted(tally, key=lambda name: (name != firing.outcome.fact, -tally[name]))
    rows = []
    for name in tally if scaled else winner_first:
        lines = [
            line
            for rule in voters
            if rule.conclusion == name
            for line in _lines(firing, rule, _votes(firing, rule))
        ]
        if not traits.votes_with_counts and (lines or (len(tally) <= _FEW_CLASSES and not scaled)):
            lines.append([f"= {spell_number(tally[name])}", "", ""])
        rows += [[print_word(name) if number == 0 else "", *line] for number, line in enumerate(lines)]
    if traits.votes_with_counts:
        yield "The counts of the rules that fire are added."
    else:
        yield f"The {'points' if traits.scorecard else 'votes'} of the rules that fire are added."
    yield grid(rows, left=(0, 2, 3))
    if traits.votes_with_counts:
        yield f"Together: {print_counts(tuple((name, total) for name, total in tally.items() if total))}."
    if scaled or f"{decision.name}.points" in firing.engine.file.lets:
        yield from _score(firing, tally)


def _votes(firing: Firing, rule: Rule) -> str:
    return print_counts(rule.counts or ()) if firing.decision.traits.votes_with_counts else f"{rule.vote:+f}"


def _score(firing: Firing, tally: dict[str, float]) -> Iterator[str]:
    """The points on the card's own scale, and the probabilities that they stand for."""
    outcome, (points, odds, doubling) = firing.outcome, firing.decision.scale
    if outcome.points is None or outcome.shares is None:
        return
    first, second = tally.values()
    difference = f"{spell_number(first)} - {spell_number(second)} = " if second > 0 else ""
    classes = list(map(print_word, tally))
    shares = ", ".join(
        f"{name} {percent(share)}" for name, share in zip(classes, outcome.shares, strict=True)
    )
    yield f"The score is {difference}{spell_number(outcome.points)} points: {shares}."
    even = float(points) - float(doubling) * math.log2(odds)
    yield (
        f"On this scale {points:f} points are odds of {odds:f} to 1 for {classes[0]}, "
        f"{doubling:f} more double them, and they are even at {spell_number(round(even, 1))}."
    )


def collected_receipt(firing: Firing) -> Iterator[str]:
    """What each rule gives to a list or a total. The columns are value, rule and grounds."""
    engine, decision, fact = firing.engine, firing.decision, firing.outcome.fact
    if not firing.deciding:
        yield "No rule fires, so the list is empty."
        return
    rows = []
    for rule, _ in firing.deciding:
        rows += _lines(firing, rule, concluded_phrase(firing, rule))
        rows += [["", "", line] for line in conclusion_working(firing, rule)]
    if decision.traits.combines is not None:
        taken = next((rule.title for rule, _ in firing.deciding if firing.concluded(rule) == fact), "")
        source = "" if decision.traits.combines is Function.ADD else f"from {taken}"
        rows.append([f"= {value_phrase(engine, decision.name, fact)}", "", source])
    yield f"{decision.meaning[0].upper()}{decision.meaning[1:]}."
    yield grid(rows, left=(1, 2) if decision.domain.numeric else (0, 1, 2))


def concluded_phrase(firing: Firing, rule: Rule) -> str:
    """What a rule concludes for the record. A constant is as it is written, such as 45%."""
    if isinstance(rule.conclusion, Computed):
        value = firing.concluded(rule)
        if is_number(value) and math.isfinite(value) and _in_percentages(firing.decision):
            return f"{number_phrase(float(Decimal(spell_number(value)).scaleb(2)), firing.decision.domain)}%"
        return value_phrase(firing.engine, rule.conclusion.name, value)
    written = print_conclusion(rule.value, firing.decision.domain)
    if not firing.decision.domain.numeric:
        return written
    return working(firing.engine, firing.trace.facts, rule.value)[-1].text


def _in_percentages(decision: Decision) -> bool:
    conclusions = (rule.conclusion for rule in decision.written_out)
    return any(isinstance(each, Written) and each.text.endswith("%") for each in conclusions)


def conclusion_working(firing: Firing, rule: Rule) -> list[str]:
    """The lines that work out a rule's formula, or the constant that it names."""
    if not firing.decision.domain.numeric:
        return []
    formula: Expression = rule.conclusion.name if isinstance(rule.conclusion, Computed) else rule.value
    if isinstance(formula, Formula):
        formula = next(iter(expressions_in(formula.definition)), formula)
    written, *steps = working(firing.engine, firing.trace.facts, formula, concluded_phrase(firing, rule))
    return working_paragraph(written.text, steps).split("\n") if steps else []


def _lines(firing: Firing, rule: Rule, amount: str) -> list[list[str]]:
    if rule.role is Role.ALWAYS:
        return [[amount, rule.title, "ALWAYS"] if firing.decision.traits.collects else [amount, "ALWAYS", ""]]
    clauses = firing.clauses(rule)
    condition, facts = condition_phrase(firing.engine, all_of(clauses)), f"({facts_behind(firing, clauses)})"
    if len(condition) + len(facts) > _RECEIPT_WIDTH:
        return [[amount, rule.title, condition], ["", "", facts]]
    return [[amount, rule.title, f"{condition}  {facts}"]]
