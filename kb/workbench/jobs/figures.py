"""The few figures that matter, against the saved version. Each names the rows behind it."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from kb.display import decimal, figure, percent
from kb.engine.counting import UNLABELLED
from kb.model.spelling import plural
from kb.views.phrases import outcome_words
from kb.workbench.coverage import coverages
from kb.workbench.jobs.measuring import Measure, trials
from kb.workbench.ranking import Ranking
from kb.workbench.session import Session
from kb.workbench.trial import Trial

_MOST_SHARES = 4  # outcomes that each get a figure, when no row is right or wrong
_MOST_LISTED = 12  # outcomes, or kinds of flip
_ALL = {"kind": "all", "title": "All rows"}
_WRONG = {"kind": "wrong", "title": "Mistakes"}
_UNDECIDED = {"kind": "outcome", "title": "Rows with no decision"}


class _Figure(NamedTuple):
    label: str
    value: float | None
    spell: Callable[[float | None], str]
    better: int  # 1 if more is better, -1 if less is, and 0 if neither
    rows: dict[str, Any]  # a `Selection`, with its title
    meaning: str


def figures(session: Session, ask: Measure) -> dict[str, Any]:
    now, before = trials(session, ask)
    provenance = session.table.provenance(now.base)
    fair, verdict = provenance.verdict(ask.part)
    ranking = Ranking.of(now, ask.positive)
    positive = ranking.events.name if ranking else None
    earlier = {each.label: each.value for each in _figures(before, positive)} if before else {}
    return {
        "decision": now.decision.name,
        "cutoff": None if now.answering == now.decision.name else now.answering,
        "rows": len(now.table),
        "holds_out": provenance.holdout.held > 0,
        "labelled": now.actual is not None,
        "fair": fair,
        "verdict": verdict,
        "has_score": ranking is not None and ranking.graded,
        "tiles": [
            _tile(each, earlier.get(each.label))
            for each in _figures(now, positive)
            if each.rows is not _UNDECIDED or each.value or earlier.get(each.label)
        ],
        "outcomes": _outcomes(now, before),
        "flips": before and _flips(now, before),
        "coverage": [(name, coverages(now, name)) for name in now.decided],
    }


def _figures(trial: Trial, positive: str | None) -> Iterator[_Figure]:
    if trial.classified:
        labelled = int(np.count_nonzero(trial.actual != UNLABELLED))
        wrong = int(trial.wrong.sum())
        meaning = f"Accuracy: {wrong:,} of {plural(labelled, 'row')} are wrong"
        yield _Figure("Correct decisions", 1 - wrong / labelled, percent, 1, _WRONG, meaning)
    elif trial.decision.domain.quantity and not trial.undecided.all():
        mean = float(np.nanmean(trial.answers))
        yield _Figure("Average", mean, figure, 0, _ALL, "The mean of the decided values")
    elif len(trial.values) <= _MOST_SHARES:
        for value in trial.values:
            words, share = outcome_words(value, trial.decision.domain), float(trial.giving(value).mean())
            rows = {"kind": "outcome", "value": value, "title": f"Rows decided as {words}"}
            yield _Figure(f"“{words}”", share, percent, 0, rows, "The share of the rows that are decided so")
    if trial.actual is not None and trial.decision.domain.numeric:
        errors = np.abs(trial.answers - trial.actual)
        error = None if np.isnan(errors).all() else float(np.nanmean(errors))
        yield _Figure("Average error", error, figure, -1, _WRONG, "The mean absolute error")
    if positive in trial.decision.classes and (ranking := Ranking.of(trial, positive)):
        recall = float(trial.giving(positive)[trial.actual == trial.decision.rank[positive]].mean())
        meaning = f"Recall: of the rows that truly are {positive}, the share decided so"
        yield _Figure(
            f"“{positive}” caught",
            recall,
            percent,
            1,
            {"kind": "missed", "value": positive, "title": f"Missed “{positive}”"},
            meaning,
        )
        if ranking.graded and trial.decision.traits.voting:
            meaning = f"The chance that a row that truly is {positive} is ranked above one that is not"
            yield _Figure("Ranking (AUC)", ranking.auc, decimal, 1, _ALL, meaning)
    meaning = "Rows that the rules leave without a decision"
    yield _Figure("No decision", float(trial.undecided.sum()), _count, -1, _UNDECIDED, meaning)


def _count(number: float | None) -> str:
    return f"{number:,.0f}"


def _tile(now: _Figure, was: float | None) -> dict[str, Any]:
    step = 0 if was is None or now.value is None else int(np.sign(now.value - was))
    return {
        "label": now.label,
        "value": now.spell(now.value),
        "was": now.spell(was) if step else None,
        "step": step,
        "merit": step * now.better,
        "rows": now.rows,
        "meaning": now.meaning,
    }


def _outcomes(now: Trial, before: Trial | None) -> list[dict[str, Any]]:
    if now.decision.domain.numeric:
        return []
    counts, wrong = _by_answer(now), _by_answer(now, now.wrong)
    earlier = _by_answer(before) if before and not before.decision.domain.numeric else None
    commonest = sorted(filter(counts.get, counts), key=lambda value: -counts[value])[:_MOST_LISTED]
    return [
        {
            "value": value,
            "words": outcome_words(value, now.decision.domain),
            "rows": rows,
            "was": earlier and earlier.get(value, 0),
            "wrong": wrong[value] if now.classified else None,
        }
        for value, rows in counts.items()
        if value in commonest or (value is not None and len(now.values) <= _MOST_LISTED)
    ]


def _by_answer(trial: Trial, among: Any = slice(None)) -> dict[str | None, int]:
    width = len(trial.values) + 1
    counts = np.bincount(trial.answers[among].astype(np.intp) % width, minlength=width)
    return dict(zip([*trial.values, None], counts.tolist(), strict=True))


def _flips(now: Trial, before: Trial) -> dict[str, Any]:
    rows = np.flatnonzero(now.differs_from(before))
    kinds = []
    if not (now.decision.domain.numeric or before.decision.domain.numeric):
        olds, news = [*before.values, None], [*now.values, None]
        pairs = before.answers[rows].astype(np.intp) % len(olds) * len(news) + now.answers[rows] % len(news)
        found, sizes = np.unique(pairs, return_counts=True)
        was_wrong, is_wrong = before.wrong[rows], now.wrong[rows]
        for at in np.argsort(-sizes, kind="stable")[:_MOST_LISTED]:
            old, new = olds[int(found[at]) // len(news)], news[int(found[at]) % len(news)]
            these = pairs == found[at]
            kinds.append(
                {
                    "old": outcome_words(old, before.decision.domain),
                    "new": outcome_words(new, now.decision.domain),
                    "selection": {"kind": "flip", "was": old, "value": new},
                    "rows": sizes[at],
                    "mended": (these & was_wrong & ~is_wrong).sum() if now.classified else None,
                    "broken": (these & ~was_wrong & is_wrong).sum() if now.classified else None,
                }
            )
    return {"rows": len(rows), "kinds": kinds, "elsewhere": list(_other_results(now, before))}


def _other_results(now: Trial, before: Trial) -> Iterator[dict[str, Any]]:
    """The other decisions and outputs that change for some rows."""
    for name in now.results:
        if name == now.answering or name not in before.results:
            continue
        if rows := now.differs_from(before, name).sum():
            yield {"name": name, "rows": rows, "means": [_mean(each, name) for each in (before, now)]}


def _mean(trial: Trial, name: str) -> str | None:
    column = trial.results[name]
    if not trial.base.file.domains[name].quantity or column.missing().all():
        return None
    return figure(float(np.nanmean(column.floats())))
