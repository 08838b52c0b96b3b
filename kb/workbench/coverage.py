"""The rows of each rule, as its `[counts]` mean them: those that it decides, or in a vote covers."""

from typing import NamedTuple

import numpy as np

from kb.arrays import Flags, Floats
from kb.engine.columns import Integers
from kb.engine.counting import UNLABELLED
from kb.engine.table import Decided, matches
from kb.model import Role
from kb.workbench.trial import Trial


class Coverage(NamedTuple):
    rows: float  # a tree shares a row with a blank among its leaves
    precision: float | None  # the share of its labelled rows that have its class


def coverages(trial: Trial, name: str) -> list[Coverage]:
    """One for each written rule of a decision."""
    decided = trial.decided[name].by_rules
    decision, labels = decided.decision, trial.actual if name == trial.decision.name else trial.labels(name)
    if labels is None or decision.domain.numeric:
        return [
            Coverage(rows, None) for rows in _totals(trial, decided, np.zeros(len(trial.table), int), 1)[:, 0]
        ]
    # The columns are the classes, and then the rows of another class and those without one.
    width = len(decision.classes) + 2
    totals = _totals(trial, decided, labels.astype(np.intp) % width, width)
    found = []
    for rule, own in zip(decision.written_out, totals, strict=True):
        rank, labelled = decision.rank.get(str(rule.conclusion)), own[:UNLABELLED].sum()
        found.append(Coverage(own.sum(), None if rank is None or not labelled else own[rank] / labelled))
    return found


def _totals(trial: Trial, decided: Decided, columns: Integers, width: int) -> Floats:
    """Rows by [place, column]."""
    rules = decided.decision.written_out
    by_outcome = np.bincount(
        decided.numbers.astype(np.intp) * width + columns, minlength=len(decided.outcomes) * width
    ).reshape(-1, width)
    totals = np.zeros((len(rules), width))
    for outcome, counts in zip(decided.outcomes, by_outcome, strict=True):
        for place, part in outcome.parts:
            totals[place] += part * counts
    if voters := _voters(decided):
        totals[voters] = 0
        for chunk, truths in matches(trial.base.file, trial.table, [rules[at].condition for at in voters]):
            for column in np.unique(columns[chunk]):
                totals[voters, column] += truths[columns[chunk] == column].sum(axis=0, dtype=np.int32)
    return totals


def _voters(decided: Decided) -> list[int]:
    """The places of the rules that outcomes leave out: to list them, nearly each row would need its own."""
    decision = decided.decision
    roles = (Role.IF, Role.ELSE, Role.ALWAYS) if decision.traits.voting else ()
    return [place for place, rule in enumerate(decision.written_out) if rule.role in roles]


def rows_of(trial: Trial, name: str, place: int) -> Flags:
    decided = trial.decided[name].by_rules
    if place in _voters(decided):
        condition = decided.decision.written_out[place].condition
        chunks = matches(trial.base.file, trial.table, [condition])
        return np.concatenate([truths[:, 0] for _, truths in chunks])
    has_part = [any(at == place and part for at, part in each.parts) for each in decided.outcomes]
    return np.array(has_part, np.bool_)[decided.numbers]
