"""What a scorecard makes of its totals. This lowers `VoteJudge` and `kb.engine.reasons`."""

from collections.abc import Callable, Sequence

from kb.exchange.lowering.form import Scorecard
from kb.exchange.lowering.formulas import Constant, Formula, Operation, apply, minus, over, plus, times
from kb.model.decision import PLAIN_SCALE

_LOWEST_POWER = -1000.0  # of two; a lower one could underflow, which some databases take for an error


def points(card: Scorecard, totals: Sequence[Formula]) -> Formula:
    first, second = totals
    lead = minus(first, second)
    return over(plus(lead, card.handicap) if card.handicap else lead, float(card.units))


def odds(
    card: Scorecard, totals: Sequence[Formula], best: Formula, named: Callable[[Formula], Formula]
) -> list[Formula]:
    """For each class, a number in proportion to its probability."""
    at, ratio, doubling = (Constant(float(each)) for each in card.scale)
    if card.scale == PLAIN_SCALE:
        return [_doubled(over(minus(total, best), doubling.number * card.units)) for total in totals]
    doublings = named(over(minus(points(card, totals), at), doubling))
    first, second = (
        _doubled(apply(Operation.LEAST, each, 0.0)) for each in (doublings, minus(0.0, doublings))
    )
    return [times(ratio, first), second]


def _doubled(count: Formula) -> Formula:
    return apply(Operation.POWER, 2.0, apply(Operation.GREATEST, count, _LOWEST_POWER))
