"""The winners of a vote, counted on whole columns.

Under COUNTS nearly every row has totals of its own, and the engine would work out an outcome for each.
"""

import numpy as np

from kb.arrays import Floats
from kb.editing.labels import Labelled
from kb.editing.suggest.firing import Firing
from kb.engine.policies.vote import Ballots
from kb.engine.record import Engine
from kb.engine.table import Batch
from kb.model import RuleFile, all_of, negate

_LARGEST_EXACT = 2**53  # of the whole numbers that floats hold


def tallied_answers(file: RuleFile, rows: Labelled) -> Floats:
    """As `Labelled.answers`. The engine decides the rows that are not for the votes alone to decide."""
    decision, engine = file.decisions[rows.decision_name], Engine(file)
    ballots = Ballots(decision)
    if not (decision.rules and decision.names) or ballots.largest_total >= _LARGEST_EXACT:
        return rows.answers(rows.decide(file, voters=False))
    batch = Batch(engine, rows.table, *decision.names, rules=False)
    firing = Firing(batch, decision)
    totals = np.repeat(np.array(ballots.start, np.float64)[:, None], batch.rows, axis=1)  # [class, row]
    backed = np.zeros(totals.shape, np.bool_)
    for flags, votes, concluded in zip(firing.fires, ballots.votes, ballots.concluded, strict=True):
        backed[concluded] |= flags
        for number, amount in votes:
            totals[number] += flags * float(amount)
    winners = np.where(backed, totals, -np.inf).argmax(axis=0)  # a tie goes to the class declared first
    answers: Floats = np.array([rows.answer(name) for name in decision.classes])[winners]

    voted = backed.any(axis=0) & firing.holds(all_of(negate(rule.condition) for rule in decision.overrides))
    for name in engine.withholdings[decision.name].sources:
        voted &= ~batch.columns[name].missing()
    if not voted.all():
        answers[~voted] = rows.answers(rows.take(~voted).decide(file, voters=False))
    return answers
