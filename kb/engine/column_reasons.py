"""`risk.reasons` for whole columns."""

from collections.abc import Mapping

import numpy as np

from kb.engine.bitsets import bits_of
from kb.engine.columns import Coded, Column, Integers
from kb.engine.decided import Decided
from kb.engine.grouping import group_rows
from kb.engine.index import Index
from kb.engine.matching import Matcher
from kb.engine.outcome import listed_fact
from kb.engine.policies import Judge
from kb.engine.reasons import MOST_REASONS, Reasoner
from kb.model.number import LONG


def reasons_column(judge: Judge, decided: Decided, columns: Mapping[str, Column]) -> Coded:
    reasoner, groups = Reasoner(judge), decided.by_rules
    if judge.decision.computed:
        return _of_formulas(reasoner, decided, columns)
    scored = [reasoner.by_points(each) for each in groups.outcomes]
    lists = [
        None if by_points else reasoner.reasons(outcome, {}, {})
        for outcome, by_points in zip(groups.outcomes, scored, strict=True)
    ]
    if not any(scored):
        return Coded(groups.numbers, lists)
    by_loss = _by_loss(reasoner, columns, len(groups.numbers))
    codes = np.where(np.array(scored)[groups.numbers], by_loss.codes + len(lists), groups.numbers)
    return Coded(codes, [*lists, *by_loss.values])


def _of_formulas(reasoner: Reasoner, decided: Decided, columns: Mapping[str, Column]) -> Coded:
    """Rows have the same reasons if the same rules fire, and the same conclusions equal the result."""
    judge, groups = reasoner.judge, decided.by_rules
    names = judge.decision.computed if reasoner.competing else ()
    keys: list[Integers] = [groups.numbers]
    if names:
        results = decided.column.floats()
        constants = {
            float(rule.conclusion) for rule in judge.written if isinstance(rule.conclusion, float | int)
        }
        keys += [(columns[name].floats() == results).view(np.uint8) for name in names]
        keys += [(results == constant).view(np.uint8) for constant in constants]
        keys.append(
            np.where(np.abs(results) >= LONG, np.arange(len(results)), -1)
        )  # no float tells these apart
    codes, holders = group_rows(keys)
    held = [column.take(holders).facts() for column in (decided.column, *(columns[name] for name in names))]
    lists = [
        reasoner.reasons(
            groups.outcomes[number]._replace(fact=fact), {}, dict(zip(names, facts, strict=True))
        )
        for number, fact, *facts in zip(groups.numbers[holders].tolist(), *held, strict=True)
    ]
    return Coded(codes, lists)


def _by_loss(reasoner: Reasoner, columns: Mapping[str, Column], rows: int) -> Coded:
    """Every loss that occurs gets a rank, so that a row's reasons are its lowest ranks."""
    found = []
    losses: list[tuple[int, int, str]] = []
    for place, (account, charges, wordings) in enumerate(reasoner.accounts):
        index = Index([term for term, _ in (*charges, *wordings)])
        numbers, patterns = Matcher(index, reasoner.judge.space, columns, rows).patterns()
        found.append(numbers + len(losses))
        for bits in patterns:
            loss = account.start + sum(charges[bit][1] for bit in bits_of(bits) if bit < len(charges))
            texts = (wordings[bit][1] for bit in bits_of(bits >> len(charges)))
            losses.append((-loss, place, next(texts, account.usual_wording)))
    order = sorted({each for each in losses if each[0] < 0})
    rank_of, last = {each: rank for rank, each in enumerate(order)}, len(order)
    texts_in_order = list(dict.fromkeys(text for _, _, text in order))
    number_of = {text: number for number, text in enumerate(texts_in_order)}
    small = np.min_scalar_type(last)
    wording = np.array([*(number_of[text] for _, _, text in order), len(number_of)], small)
    ranks = np.array([rank_of.get(each, last) for each in losses], small)[np.array(found, np.intp)]
    ranks = ranks.reshape(len(found), rows)
    worded, picked = wording[ranks], []
    for _ in range(MOST_REASONS):
        picked.append(wording[ranks.min(axis=0, initial=last)])
        ranks[worded == picked[-1]] = last
    codes, holders = group_rows(picked)
    lists = zip(*(each[holders].tolist() for each in picked), strict=True)
    return Coded(
        codes, [listed_fact(texts_in_order[n] for n in each if n < len(number_of)) for each in lists]
    )
