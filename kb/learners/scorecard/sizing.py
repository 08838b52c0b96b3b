"""Making a fitted card smaller: to the size that is worth reading, or to the user's limits."""

import math
from dataclasses import replace

import numpy as np

from kb.learners.scorecard.card import Card
from kb.learners.scorecard.fitting import LARGE, Fitter

ERROR = 1.67  # what a wrong answer counts for, in nats, beside half the log loss


def economical(fitter: Fitter, card: Card) -> Card:
    """The best card met while prices rise, when each doubling of size must buy a fixed amount of fit.

    That amount, the toll, grows more slowly than the rows, so a larger table earns a larger card.
    """
    lesson = card.lesson
    shares = lesson.wanted.sum(axis=1) / lesson.total
    # Where one class holds nearly every row there is little loss to save, so less is asked.
    entropy = -float((shares * np.log(shares + 1e-12)).sum())
    toll = min(0.31 * lesson.total**0.75, 2 * math.sqrt(lesson.total)) * min(1, entropy / 0.5)
    if lesson.total >= LARGE or lesson.price * (1 + card.conditions) > 2 * toll:  # the prices ask enough
        return card
    best, least = card, _burden(card, toll)
    while card.rules:
        fitter = replace(fitter, scale=fitter.scale * 1.5)
        card = fitter.settle(card.copy())
        burden = _burden(card, toll)
        if burden < least:
            best, least = card, burden
        elif burden > least + toll / 2:
            break
    return best


def _burden(card: Card, toll: float) -> float:
    lesson = card.lesson
    right = np.take_along_axis(lesson.wanted, card.odds.argmax(axis=0)[None], axis=0).sum()
    return card.loss / 2 + ERROR * (lesson.total - float(right)) + toll * math.log(1 + card.conditions)


def within(fitter: Fitter, card: Card) -> Card:
    """Raises the prices until the card keeps the limits, then lowers them to fill the room that is left."""
    limits, scale = fitter.limits, 1.0
    while not limits.allow(card):
        far = card.conditions > 2 * limits.conditions or len(card.rules) > 2 * limits.rules
        scale = scale * (1.6 if far else 1.2)
        card = replace(fitter, scale=scale, capped=True).settle(card.copy())
    while scale > 1:
        scale = max(scale / 1.4, 1)
        card = replace(fitter, scale=scale, capped=True).settle(card)
    return card
