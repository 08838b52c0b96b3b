"""A tally as columns: a total for each class, and the best of them."""

from collections.abc import Callable
from typing import assert_never

from kb.exchange.lowering import scores
from kb.exchange.lowering.form import Candidate, Eligible, Tally
from kb.exchange.refusals import refusal
from kb.exchange.sql.columns import Columns
from kb.exchange.sql.dialect import Dialect
from kb.exchange.sql.hits import Firing, Joint, Selected, any_fires, fired_titles, firing
from kb.exchange.sql.syntax import ALWAYS, call, case
from kb.model import Decision

_COLUMNS_PER_CLASS = 4  # its total, standing and odds, and room for the rest of the query


def tally(selection: Tally, decision: Decision, columns: Columns) -> Selected:
    sql, define = columns.sql, columns.steps.define
    fires, spell = firing(selection.clauses, columns), amount_speller(selection, decision, sql)
    has_room = not sql.most_columns or _COLUMNS_PER_CLASS * len(selection.candidates) < sql.most_columns

    def of_class(hint: str, expression: str) -> str:
        """A column, or with more classes than a query has columns, the expression at each use."""
        return define(hint, expression) if has_room else f"({expression})"

    addends = {candidate.name: [spell(candidate.start)] for candidate in selection.candidates}
    for vote in selection.votes:
        addends[vote.candidate].append(case([(fires[vote.clause], spell(vote.amount))], "0"))
    totals = [of_class(name, sql.arithmetic("+", parts)) for name, parts in addends.items()]
    match selection.eligible:
        case Eligible.ANY:
            merits, has_winner = totals, ALWAYS
        case Eligible.POSITIVE:
            merits, has_winner = totals, "{best} > 0"
        case Eligible.BACKED:
            pairs = zip(selection.candidates, totals, strict=True)
            merits = [of_class("standing", _if_backed(candidate, total, fires)) for candidate, total in pairs]
            has_winner = "{best} >= 0"
        case _:
            assert_never(selection.eligible)
    best = define("best", call(sql.greatest, merits))
    winner = case(zip(merits, map(sql.text, addends), strict=True), of=best)
    winner = define("winner", sql.exact_text.format(x=winner))
    # The odds are in proportion to the classes' probabilities.
    odds, best_odds, points = totals, sql.cast(best, "DOUBLE"), None
    if card := selection.scorecard:
        operands = list(map(columns.operand, totals))
        formulas = scores.odds(card, operands, columns.operand(best), columns.calculator.named)
        odds = [of_class("odds", columns.formula(each)) for each in formulas]
        best_odds = call(sql.greatest, odds)
        points = columns.formula(scores.points(card, operands)) if len(totals) == 2 else None
    whole = define("whole", f"NULLIF({sql.cast(sql.arithmetic('+', odds), 'DOUBLE')}, 0)")

    def share(name: str) -> str:
        """Where all totals are zero, the winner gets all."""
        has_won = case([(sql.text(name), "1")], "0", of=winner)
        return f"COALESCE({odds[decision.rank[name]]} / {whole}, {has_won})"

    won = Joint(
        applies=has_winner.format(best=best),
        value=winner,
        confidence=f"{best_odds} / {whole}",
        rules=fired_titles(fires, sql),
        involves=lambda clauses: any_fires(fires, clauses),
        share=share,
        points=points,
    )
    return Selected(place=None, joints=[won])


def amount_speller(selection: Tally, decision: Decision, sql: Dialect) -> Callable[[int], str]:
    """Spells amounts in a type wide enough for their sum, which must be exact for ties to fall alike."""
    if selection.largest_total < 2**31 and not sql.has_unsigned_constants:
        return str
    if selection.largest_total < 2**63:
        return lambda amount: sql.cast(str(amount), "BIGINT")
    if selection.largest_total < 10**38 and sql.has_decimals:
        return lambda amount: sql.cast(f"'{amount}'", "DECIMAL(38, 0)")
    raise refusal(decision, f"its weights have more digits than {sql.title} adds exactly; round them")


def _if_backed(candidate: Candidate, total: str, fires: Firing) -> str:
    """The total, or -1 if no backer fires."""
    backed = case([(fires[clause], "1") for clause in candidate.backers])
    return case([(f"{backed} = 1", total)], "-1") if candidate.backers else "-1"
