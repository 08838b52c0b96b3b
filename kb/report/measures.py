"""What a table shows of each decision: how its rows are decided and, with true values, how well."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from kb.arrays import Floats
from kb.display import figure
from kb.engine.facts import bind
from kb.engine.table import Batch, Decided, matches
from kb.evaluation.answers import UNDECIDED, Model, Sorting, actual_labels, answers, points_of
from kb.evaluation.attribution import GROUPS, answering_places
from kb.evaluation.evaluation import Evaluation
from kb.evaluation.events import Events
from kb.evaluation.gains import USUAL_TOP, gains
from kb.evaluation.metrics import measured_answers, require_rows, row_weights
from kb.evaluation.outcome_rates import outcome_rates
from kb.evaluation.subject import labelled_decision
from kb.model import Domain, Role, RuleFile
from kb.report.mistakes import mistakes_by_rule
from kb.report.sections import RuleRow, Section
from kb.rulebase import RuleBase
from kb.tables.weighting import Weighting

if TYPE_CHECKING:
    from kb.scoring.base import Scored, ScoringModel


class Share(NamedTuple):
    """The rows that get one class."""

    name: str
    rows: int
    share: float


class Spread(NamedTuple):
    """The values that a number or a date takes."""

    lowest: str
    middle: str
    highest: str
    mean: str | None  # of a quantity
    missing: int


def measure_rules(
    base: RuleBase, sections: Sequence[Section], data: pd.DataFrame, target: str | None, quote_cells: bool
) -> dict[str, Spread]:
    """Fills in the sections, and gives the spread of each result that is a number or a date."""
    require_rows(data)
    file = base.file
    results = list(dict.fromkeys([*file.decisions, *file.outputs]))
    batch = Batch(base.engine, data, *results)
    owner = labelled_decision(base, data, None, target).name if target else None
    for section in sections:
        name = section.decision.name
        decided, column = batch.decided[name], target if target and name == owner else name
        section.shares = _shares(decided)
        if not decided.decision.traits.gives_list and _has_labels(data, column, required=name == owner):
            resting = [each for other, each in batch.decided.items() if name in file.needs(other) - {other}]
            section.evaluation = _evaluation(base, data, decided, column, resting, quote_cells)
        _add_rows(section, batch, data, column, quote_cells)
    numeric = (name for name in results if file.domains[name].numeric)
    spreads = {name: _spread(batch.columns[name].floats(), file.domains[name]) for name in numeric}
    return {name: spread for name, spread in spreads.items() if spread}


def measure_model(
    model: ScoringModel, section: Section, data: pd.DataFrame, target: str | None, quote_cells: bool
) -> None:
    require_rows(data)
    given, column = answers(model, data), target or model.target
    section.shares = _shares(given)
    if _has_labels(data, column, required=target is not None):
        section.evaluation = _evaluation(model, data, given, column, [], quote_cells)


def _has_labels(data: pd.DataFrame, name: str, *, required: bool) -> bool:
    column = bind([name], list(data.columns), required=required).get(name)
    return column is not None and bool(data[column].notna().any(axis=None))


def _shares(given: Decided | Scored) -> list[Share]:
    if not given.decision.classes:
        return []
    members = Sorting.of(given).members
    return [
        Share("no decision" if name == UNDECIDED else name, int(flags.sum()), float(flags.mean()))
        for name, flags in members.items()
        if name != UNDECIDED or flags.any()
    ]


def _spread(values: Floats, domain: Domain) -> Spread | None:
    given = values[~np.isnan(values)]
    if not len(given):
        return None
    spell = figure if domain.quantity else domain.spell
    lowest, middle, highest = map(spell, np.quantile(given, [0, 0.5, 1], method="lower").tolist())
    mean = figure(float(given.mean())) if domain.quantity else None
    return Spread(lowest, middle, highest, mean, len(values) - len(given))


def _evaluation(
    base: Model,
    data: pd.DataFrame,
    given: Decided | Scored,
    column: str,
    resting: Sequence[Decided],
    quote_cells: bool,
) -> Evaluation:
    """With two classes, also how it ranks the rows, and the outcomes in the decisions `resting` on it."""
    decision, weighting = given.decision, Weighting.of(data)
    evaluation = measured_answers(base, data, given, column, weighting, None, quote_cells)
    if len(decision.classes) != 2:
        return evaluation
    actual, classes = actual_labels(decision, data, column)
    events = Events.of(actual, classes, 2, row_weights(column, actual, weighting), None)
    bands = tuple(outcome_rates(Sorting.of(each), events) for each in resting if each.decision.classes)
    evaluation = replace(evaluation, positive=events.name, outcome_rates=bands)
    if evaluation.log_loss is None:  # every probability is 0 or 1
        return evaluation
    chances = given.shares()[:, decision.rank[events.name]]
    return replace(evaluation, gains=gains(events, chances, USUAL_TOP, points_of(given)))


def _add_rows(section: Section, batch: Batch, data: pd.DataFrame, column: str, quote_cells: bool) -> None:
    """Gives each rule its rows and, with true values, its score and its mistakes."""
    file, decision = batch.engine.file, section.decision
    groups = [RuleRow(title, aside=meaning) for title, meaning in GROUPS.items()]
    rows = [*section.rules, *groups]
    answering = answering_places(file, data, batch.decided[decision.name])
    if section.evaluation is None:
        for row, total in zip(rows, np.bincount(answering, minlength=len(rows)).tolist(), strict=True):
            row.covers = row.decides = total
        for place, total in _covered(file, section, data).items():
            rows[place].covers = total
    else:
        scores, written = section.evaluation.rules, len(section.rules)
        of_groups = {score.name: score for score in scores[written:]}
        mistakes = mistakes_by_rule(batch, data, decision.name, column, answering, quote_cells)
        for place, row in enumerate(rows):
            row.score = scores[place] if place < written else of_groups.get(row.title)
            row.mistakes = mistakes.get(place)
            if row.score:
                row.covers, row.decides = row.score.covers, row.score.decides
            elif row.mistakes:
                row.covers = row.decides = row.mistakes.total
    section.groups = [group for group in groups if group.decides]


def _covered(file: RuleFile, section: Section, data: pd.DataFrame) -> dict[int, int]:
    """By place, how many rows meet the condition of each rule but DEFAULT."""
    rules = section.decision.written_out
    covered = {place: len(data) for place, rule in enumerate(rules) if rule.role is Role.ALWAYS}
    if tested := [place for place, rule in enumerate(rules) if rule.role not in (Role.ALWAYS, Role.DEFAULT)]:
        chunks = matches(file, data, [rules[place].condition for place in tested])
        totals = np.sum([truths.sum(axis=0) for _, truths in chunks], axis=0)
        covered |= zip(tested, totals.tolist(), strict=True)
    return covered
