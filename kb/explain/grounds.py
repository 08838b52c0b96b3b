"""The section "Why": how the rules came to the decision. A paragraph is a sentence or a table."""

from collections.abc import Iterator
from typing import assert_never

from kb.display import grid, percent
from kb.engine.policies import FirstJudge, ListJudge, TotalJudge, TreeJudge, UniqueJudge, VoteJudge
from kb.explain.evidence import facts_behind
from kb.explain.firing import Firing
from kb.explain.phrases import condition_phrase, rule_phrase
from kb.explain.receipts import collected_receipt, concluded_phrase, conclusion_working, vote_receipt
from kb.language.printer import print_counts, print_word
from kb.model import Computed, Role, Rule
from kb.model.policy import Ranking
from kb.model.spelling import listed

_LEAVES_SHOWN = 6  # of a blend; JSON has them all


def grounds(firing: Firing) -> Iterator[str]:
    if (tally := firing.tally()) is not None:
        yield from vote_receipt(firing, tally)
    elif firing.decision.traits.collects and firing.by_policy and firing.outcome.fact is not None:
        yield from collected_receipt(firing)
    elif not firing.deciding:
        yield "No rule fires, and there is no DEFAULT."
    elif _lacks_a_value(firing):
        yield from _without_value(firing)
    elif firing.by_policy and firing.outcome.blanks:
        yield from _withheld(firing)
    elif firing.shared:
        yield from _blend(firing)
    elif firing.decision.traits.collects and firing.by_policy:
        yield "The result is too large."
    elif firing.by_policy and firing.outcome.fact is None:
        yield from _disagreement(firing)
    else:
        [(rule, _)] = firing.deciding
        yield from _one_rule(firing, rule)
        if firing.outcome.fact is not None and (lines := conclusion_working(firing, rule)):
            yield "It gives:"
            yield from (f"  {line}" for line in lines)


def _lacks_a_value(firing: Firing) -> bool:
    """Whether there is no decision because the formula of a rule that applies has no value."""
    if firing.outcome.fact is not None or len(firing.deciding) != 1:
        return False
    [(rule, _)] = firing.deciding
    applies = firing.truth(rule.condition) or (firing.by_policy and firing.decision.traits.shares_rows)
    return bool(applies) and isinstance(rule.conclusion, Computed)


def _without_value(firing: Firing) -> Iterator[str]:
    [(rule, _)] = firing.deciding
    yield f"{rule_phrase(rule, starts_sentence=True)} applies, but its formula has no value."
    yield from (f"  {line}" for line in conclusion_working(firing, rule))
    if firing.outcome.blanks:
        yield f"Required and blank: {listed(list(map(print_word, firing.outcome.blanks)))}."


def _one_rule(firing: Firing, rule: Rule) -> Iterator[str]:
    name = rule_phrase(rule, starts_sentence=True)
    counts = f" Its counts are {print_counts(rule.counts)}." if rule.counts else ""
    if rule.role is Role.DEFAULT:
        model = firing.decision.default_model
        asks = "" if model is None else f" It asks the model {print_word(model)}."
        yield f"No rule fires, so {name} applies.{counts}{asks}"
        return
    if rule.role is not Role.OVERRIDE:
        yield f"{name} {_why_it_decides(firing)}.{counts}"
    elif firing.outcome.fact is None:
        yield f"{name} is an OVERRIDE, and a blank leaves it unknown.{counts}"
    else:
        yield f"{name} is an OVERRIDE, and comes before the other rules.{counts}"
    yield _clause_table(firing, rule)


def _why_it_decides(firing: Firing) -> str:
    match firing.judge:
        case FirstJudge():
            match ranking := firing.decision.traits.ranking:
                case Ranking.BY_LINE:
                    return "is the first rule that fires"
                case Ranking.BY_CLASS:
                    return "fires, and no class declared earlier has a rule that fires"
                case _:
                    assert_never(ranking)
        case UniqueJudge() | TreeJudge() | VoteJudge() | ListJudge() | TotalJudge():
            return "fires"
        case _:
            assert_never(firing.judge)


def _disagreement(firing: Firing) -> Iterator[str]:
    yield "Rules that disagree fire together."
    for rule, _ in firing.deciding:
        yield f"{rule_phrase(rule, starts_sentence=True)} gives {concluded_phrase(firing, rule)}."
        yield _clause_table(firing, rule)


def _withheld(firing: Firing) -> Iterator[str]:
    [(rule, _)] = firing.deciding
    inputs = list(map(print_word, firing.outcome.blanks))
    verb, pronoun = ("is", "it") if len(inputs) == 1 else ("are", "them")
    yield f"{listed(inputs)} {verb} required and blank, so it is unknown whether {rule_phrase(rule)} fires."
    yield _clause_table(firing, rule)
    yield f"Declaring {pronoun} OPTIONAL would let a blank through."


def _clause_table(firing: Firing, rule: Rule) -> str:
    """Each clause of a rule beside the record's values."""
    clauses = firing.clauses(rule)
    rows = [[condition_phrase(firing.engine, clause), facts_behind(firing, [clause])] for clause in clauses]
    return grid(rows, left=(0, 1))


def _blend(firing: Firing) -> Iterator[str]:
    clauses = (clause for rule, _ in firing.deciding for clause in firing.clauses(rule))
    not_true = facts_behind(firing, [clause for clause in clauses if not firing.truth(clause)])
    yield f"No leaf fires ({not_true}), so the record is shared among the open branches."
    leaves = sorted(firing.deciding, key=lambda pair: -pair[1])
    rows = [
        [
            percent(part),
            rule.title,
            concluded_phrase(firing, rule),
            print_counts(rule.counts) if rule.counts else "",
        ]
        for rule, part in leaves[:_LEAVES_SHOWN]
    ]
    yield grid(rows, left=(1, 2, 3))
    if len(leaves) > _LEAVES_SHOWN:
        yield f"  and {len(leaves) - _LEAVES_SHOWN:,} more"
