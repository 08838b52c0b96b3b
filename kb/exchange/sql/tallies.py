"""A tally as columns: a total for each class, and the best of them."""

from collections.abc import Callable, Sequence
from typing import assert_never

from kb.exchange.lowering import scores
from kb.exchange.lowering.form import Candidate, Eligible, Tally
from kb.exchange.refusals import refusal
from kb.exchange.sql.columns import Columns
from kb.exchange.sql.dialects import Dialect
from kb.exchange.sql.hits import Firing, Joint, Selected, any_fires, fired_titles, firing
from kb.exchange.sql.syntax import ALWAYS, call, case
from kb.model import Decision


def tally(selection: Tally, decision: Decision, columns: Columns) -> Selected:
    sql = columns.sql
    fires = firing(selection.clauses, columns)
    totals = _total_columns(selection, fires, amount_speller(selection, decision, sql), columns)
    match selection.eligible:
        case Eligible.ANY:
            merits, has_winner = totals, ALWAYS
        case Eligible.POSITIVE:
            merits, has_winner = totals, "{best} > 0"
        case Eligible.BACKED:
            pairs = zip(selection.candidates, totals, strict=True)
            merits = [_total_if_backed(candidate, total, fires, columns) for candidate, total in pairs]
            has_winner = "{best} >= 0"
        case _:
            assert_never(selection.eligible)
    best = columns.steps.define("best", call(sql.greatest, merits))
    names = [sql.text(candidate.name) for candidate in selection.candidates]
    winner = case(zip(merits, names, strict=True), of=best)
    odds, best_odds, points = _odds(selection, totals, best, columns)
    whole = f"NULLIF({sql.cast(sql.arithmetic('+', odds), 'DOUBLE')}, 0)"

    def share(name: str) -> str:
        """Where all totals are zero, the winner gets all."""
        own = odds[decision.rank[name]]
        return f"COALESCE({own} / {whole}, {case([(sql.text(name), '1')], '0', of=winner)})"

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
    if selection.largest_total < 2**31:
        return str
    if selection.largest_total < 2**63:
        return lambda amount: sql.cast(str(amount), "BIGINT")
    if selection.largest_total < 10**38 and sql.has_decimals:
        return lambda amount: sql.cast(f"'{amount}'", "DECIMAL(38, 0)")
    raise refusal(decision, f"its weights have more digits than {sql.title} adds exactly; round them")


def _total_columns(
    selection: Tally, fires: Firing, spell: Callable[[int], str], columns: Columns
) -> list[str]:
    addends = {candidate.name: [spell(candidate.start)] for candidate in selection.candidates}
    for vote in selection.votes:
        addends[vote.candidate].append(case([(fires[vote.clause], spell(vote.amount))], "0"))
    return [columns.steps.define(name, columns.sql.arithmetic("+", parts)) for name, parts in addends.items()]


def _total_if_backed(candidate: Candidate, total: str, fires: Firing, columns: Columns) -> str:
    """A column with the total, or -1 if no backer fires."""
    backed = case([(fires[clause], "1") for clause in candidate.backers])
    merit = case([(f"{backed} = 1", total)], "-1") if candidate.backers else "-1"
    return columns.steps.define("standing", merit)


def _odds(
    selection: Tally, totals: Sequence[str], best: str, columns: Columns
) -> tuple[Sequence[str], str, str | None]:
    """A number for each class in proportion to its probability, that of the winner, and the points."""
    card = selection.scorecard
    if card is None:
        return totals, columns.sql.cast(best, "DOUBLE"), None
    named = [columns.named("total", total) for total in totals]
    formulas = scores.odds(card, named, columns.named("best", best), columns.calculator.named)
    odds = [columns.steps.define("odds", columns.formula(each)) for each in formulas]
    points = columns.formula(scores.points(card, named)) if len(totals) == 2 else None
    return odds, call(columns.sql.greatest, odds), points
