"""Making a fitted card small enough for the user's limits."""

from dataclasses import replace

from kb.learners.points.card import Card
from kb.learners.points.fitting import Fitter

# Tuned: how fast the penalties rise to meet the limits, and fall again.
_FAR = 2  # times the limits
_FAR_RISE, _NEAR_RISE, _FALL = 1.6, 1.2, 1.4


def meet_limits(fitter: Fitter, card: Card) -> Card:
    """Raises the penalties until the card keeps the limits, then lowers them to fill the room left."""
    limits, scale = fitter.limits, 1.0
    while limits.exceeded_by(card):
        scale *= _FAR_RISE if limits.exceeded_by(card, times=_FAR) else _NEAR_RISE
        card = replace(fitter, penalty_scale=scale, capped=True).settle(card.copy())
    while scale > 1:
        scale = max(scale / _FALL, 1)
        card = replace(fitter, penalty_scale=scale, capped=True).settle(card)
    return card
