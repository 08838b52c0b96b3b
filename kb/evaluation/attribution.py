"""Which one rule answers for each row's decision, so that the rules' rows and mistakes add up."""

from typing import assert_never

import numpy as np
import pandas as pd

from kb.engine.columns import Integers
from kb.engine.outcome import Outcome
from kb.engine.record import Engine
from kb.engine.table import Batch, Decided, matches
from kb.model import Computed, Decision, Function, Resolution, Role, Rule, RuleFile

NO_DECISION = "(no decision)"
# The groups of rows that no one rule answers for. Each has a place after the written rules.
GROUPS = {
    "(shared)": "a blank or a new category shares the row among leaves",
    "(no rule)": "no rule speaks for the result",
    NO_DECISION: "the rules give no decision",
}
_SHARED, _NO_RULE, _NO_DECISION = range(-len(GROUPS), 0)  # their places, counted from the end
_ORDINARY = (Role.IF, Role.ELSE)


def answering_places(file: RuleFile, table: pd.DataFrame, decided: Decided) -> Integers:
    """For each row, the place of its rule among the written rules followed by `GROUPS`."""
    decision = decided.decision
    by_outcome = [_answering_place(outcome, decision) for outcome in decided.outcomes]
    places = np.array(by_outcome, np.intp)[decided.numbers]
    if decision.traits.shares_rows:
        places[_shared_to_one_leaf(file, table, decision, places)] = _SHARED
    if decision.traits.combines is not None:
        _leading_terms(file, table, decision, places)
    return places % (len(decision.written_out) + len(GROUPS))


def _answering_place(outcome: Outcome, decision: Decision) -> int:
    if not outcome.made:
        return _NO_DECISION
    places = [place for place, _ in outcome.parts]
    match resolution := decision.traits.resolution:
        case Resolution.FIRST | Resolution.UNIQUE:
            return places[0]
        case Resolution.TREE:
            return places[0] if len(places) == 1 else _SHARED
        case Resolution.VOTE:
            if places and decision.written_out[places[0]].role not in _ORDINARY:  # OVERRIDE or DEFAULT
                return places[0]
            return _strongest_voter(outcome, decision, places)
        case Resolution.LIST | Resolution.TOTAL:  # `_leading_terms` then chooses among a total's rules
            return places[0] if places else _NO_RULE
        case _:
            assert_never(resolution)


def _strongest_voter(outcome: Outcome, decision: Decision, fired: list[int]) -> int:
    """The rule that gave the winning class the most; or its ALWAYS; or that took most from another class."""
    rules = decision.written_out

    def backs_winner(place: int) -> bool:
        return rules[place].conclusion == outcome.fact and rules[place].vote >= 0

    def opposes_a_rival(place: int) -> bool:
        return rules[place].conclusion != outcome.fact and rules[place].vote < 0

    if decision.always and not any(map(backs_winner, fired)):
        fired = fired + [place for place, rule in enumerate(rules) if rule.role is Role.ALWAYS]
    helpers = list(filter(backs_winner, fired)) or list(filter(opposes_a_rival, fired))
    return max(helpers, key=lambda place: _strength(rules[place], decision), default=_NO_RULE)


def _strength(rule: Rule, decision: Decision) -> float:
    if decision.traits.votes_with_counts:
        return dict(rule.counts or ()).get(str(rule.conclusion), 0.0)
    return float(abs(rule.vote))


def _leading_terms(file: RuleFile, table: pd.DataFrame, decision: Decision, places: Integers) -> None:
    """Gives each row to the rule whose value was taken; in a sum, to the largest rule that fires."""
    rules = decision.written_out
    terms = [place for place, rule in enumerate(rules) if rule.role in (*_ORDINARY, Role.ALWAYS)]
    rows = np.flatnonzero(np.isin(places, terms))
    if not len(rows):
        return
    table = table.iloc[rows]
    columns = Batch(Engine(file), table, *decision.computed, rules=False).columns if decision.computed else {}
    computed = {name: columns[name].floats() for name in decision.computed}
    always = np.array([rules[place].role is Role.ALWAYS for place in terms])
    for chunk, fired in matches(file, table, [rules[place].condition for place in terms]):
        values = np.empty(fired.shape)
        for column, rule in enumerate(rules[place] for place in terms):
            conclusion = rule.conclusion
            values[:, column] = (
                computed[conclusion.name][chunk] if isinstance(conclusion, Computed) else rule.value
            )
        match function := decision.traits.combines:
            case Function.MIN:
                merits = -values
            case Function.MAX:
                merits = values
            case Function.ADD:
                merits = np.where(always, -1, np.abs(values))
            case _:
                raise AssertionError(function)
        places[rows[chunk]] = np.array(terms)[np.where(fired, merits, -np.inf).argmax(axis=1)]


def _shared_to_one_leaf(
    file: RuleFile, table: pd.DataFrame, decision: Decision, places: Integers
) -> Integers:
    """The rows that end in one leaf without meeting its condition, because the other branches weigh 0."""
    leaf_places = [place for place, rule in enumerate(decision.written_out) if rule.role in _ORDINARY]
    rows = np.flatnonzero(np.isin(places, leaf_places))
    if not len(rows):
        return rows
    positions = np.searchsorted(leaf_places, places[rows])
    meets_condition = np.ones(len(rows), np.bool_)
    for chunk, truths in matches(file, table.iloc[rows], [rule.condition for rule in decision.rules]):
        meets_condition[chunk] = truths[np.arange(len(truths)), positions[chunk]]
    return rows[~meets_condition]
