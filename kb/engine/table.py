"""Runs a rule file on a DataFrame. Rows are grouped by what fires, and each group is judged once."""

from collections.abc import Iterator, Sequence
from functools import reduce
from typing import Any, assert_never

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kb.engine.column_arithmetic import Calculator
from kb.engine.column_conclusions import concluded_column
from kb.engine.column_lets import let_column
from kb.engine.columns import (
    Coded,
    Column,
    Integers,
    Notes,
    Numbers,
    bound_columns,
    column_notes,
    plain_values,
)
from kb.engine.decided import Calculated, Decided, label_dtype
from kb.engine.grouping import group_rows
from kb.engine.index import Index
from kb.engine.judging import judge_rows, voter_names
from kb.engine.matching import MANY_ROWS, Matcher
from kb.engine.outcome import Outcome
from kb.engine.outputs import Part, result_columns
from kb.engine.policies import Judge, VoteJudge
from kb.engine.record import Engine
from kb.engine.terms import Sense
from kb.engine.texts import read_input
from kb.engine.threads import in_threads
from kb.engine.typed import coded_texts, typed_column
from kb.engine.withholding import Withholding
from kb.model import Computed, Condition, Decision, Let, NamedModel, OptionError, Reasons, RuleFile, tests
from kb.model.rule_file import withheld_flag

__all__ = ["Batch", "Decided", "decide_table", "joined_notes", "label_dtype", "matches", "predict", "run"]


class Batch:
    """A table with everything that some names need worked out; with no names, every decision.

    Without `rules`, a vote's outcomes do not say which rules fired, so that far fewer of them are needed.
    """

    def __init__(self, engine: Engine, table: pd.DataFrame, *names: str, rules: bool = True) -> None:
        plan = engine.plan(*names)
        series = bound_columns(table, plan.inputs, list(engine.file.domains))
        self.engine = engine
        self.index = table.index
        self.rows = len(table)
        read = in_threads(
            lambda name: read_input(series[name], engine.readers[name]), plan.inputs, self.rows >= MANY_ROWS
        )
        self.columns: dict[str, Column] = dict(zip(plan.inputs, read, strict=True))
        self.decided: dict[str, Decided] = {}
        self._outside: dict[str, Notes | None] = {}
        self._calculator = Calculator(self.columns)
        definitions = (each.definition for each in plan.steps if isinstance(each, Let))
        worded = {each.decision for each in definitions if isinstance(each, Reasons)}
        for step in plan.steps:
            match step:
                case Let():
                    with np.errstate(all="ignore"):
                        column = let_column(step, engine, self._calculator, self.decided, self.rows)
                    self.columns[step.name] = column
                case NamedModel():
                    self._score(step)
                case Decision():
                    named = rules or (step.name in worded and not step.traits.scorecard)
                    decided = self.decided[step.name] = self._decide(engine.judges[step.name], named)
                    numbers, outcomes = decided.by_rules.numbers, decided.by_rules.outcomes
                    self.columns[step.name] = decided.column
                    self.columns[withheld_flag(step.name)] = Coded(numbers, [each.flag for each in outcomes])
                case _:
                    assert_never(step)

    def _decide(self, judge: Judge, rules: bool) -> Decided:
        numbers, outcomes = judge_rows(judge, self.columns, self.rows, rules)
        withholding = self.engine.withholdings[judge.decision.name]
        self._withhold(withholding, numbers, outcomes)
        if judge.decision.computed:
            return self._calculate(withholding, numbers, outcomes)
        if model := self.engine.default_model(judge.decision):
            left = np.flatnonzero(np.array([each is judge.fallback for each in outcomes], np.bool_)[numbers])
            scores = np.column_stack([self.columns[name].floats()[left] for name in model.scores])
            numbers[left] = len(outcomes) + np.arange(len(left))
            outcomes += [judge.by_model(model.scorer, row) for row in scores.tolist()]
        return Decided(judge.decision, numbers, outcomes)

    def _calculate(self, withholding: Withholding, numbers: Integers, outcomes: list[Outcome]) -> Decided:
        """For a decision whose rules conclude formulas."""
        judge, names = withholding.judge, withholding.judge.decision.computed

        def leave_undecided(rows: Integers, keys: list[Integers]) -> None:
            """The record engine words why, once for the rows that are alike in the keys and their blanks."""
            behind = {name: self._inputs_behind(name) for name in withholding.sources}
            groups, holders = group_rows(
                [numbers[rows], *keys, *(codes[rows] for codes, _ in behind.values())]
            )
            held, first = rows[holders], len(outcomes)
            for row, *facts in zip(
                held.tolist(), *(self.columns[n].take(held).facts() for n in names), strict=True
            ):
                blanks = {name: inputs[codes[row]] for name, (codes, inputs) in behind.items()}
                outcomes.append(
                    withholding.valued(outcomes[numbers[row]], dict(zip(names, facts, strict=True)), blanks)
                )
            numbers[rows] = first + groups

        lacking = []
        for name in names:
            column, conclusion = self.columns[name], Computed(name)
            absent = ~np.isfinite(
                column.floats()
                if isinstance(column, Coded) or column.values.dtype == object
                else column.values
            )
            if absent.any():
                concludes = [
                    o.pending and any(judge.written[p].conclusion == conclusion for p, _ in o.parts)
                    for o in outcomes
                ]
                lacking.append(absent & np.array(concludes)[numbers])
        if lacking:
            rows = np.flatnonzero(reduce(np.logical_or, lacking))
            leave_undecided(rows, [flags[rows].view(np.uint8) for flags in lacking])
        with np.errstate(all="ignore"):
            values = concluded_column(judge, numbers, outcomes, self._calculator)
        pending = np.array([each.pending for each in outcomes], np.bool_)
        rows = np.flatnonzero(values.missing())
        if len(too_large := rows[pending[numbers[rows]]]):
            leave_undecided(too_large, [])
        return Calculated(Decided(judge.decision, numbers, outcomes), values)

    def _withhold(self, withholding: Withholding, numbers: Integers, outcomes: list[Outcome]) -> None:
        """Gives new outcomes to the rows that a blank in a required input leaves undecided."""
        missing = {
            name: flags for name in withholding.sources if (flags := self.columns[name].missing()).any()
        }
        if not missing:
            return
        rows = np.flatnonzero(reduce(np.logical_or, missing.values()))
        places = self._unknown_rules(withholding, rows, numbers[rows], outcomes)
        rows, places = rows[places >= 0], places[places >= 0]
        # Rows get one note if the same rule is unknown for want of the same inputs.
        behind = {name: self._inputs_behind(name) for name in missing}
        read = {place: withholding.sources_of(place) for place in np.unique(places).tolist()}
        keys = [
            behind[name][0][rows] * np.isin(places, [place for place in read if name in read[place]])
            for name in missing
        ]
        groups, holders = group_rows([places, *keys])
        numbers[rows] = len(outcomes) + groups
        for row, place in zip(rows[holders].tolist(), places[holders].tolist(), strict=True):
            blanks = {name: inputs[codes[row]] for name, (codes, inputs) in behind.items()}
            outcomes.append(withholding.withheld(place, blanks))

    def _unknown_rules(
        self, withholding: Withholding, rows: Integers, numbers: Integers, outcomes: list[Outcome]
    ) -> Integers:
        """For each of the rows, the place of the rule that a blank leaves unknown, or -1."""
        index = withholding.index
        columns = {each.name: self.columns[each.name].take(rows) for each in index.lookups}
        first = Matcher(index, self.engine.space, columns, len(rows)).lowest()
        groups, holders = group_rows([numbers, first])
        pairs = zip(numbers[holders].tolist(), first[holders].tolist(), strict=True)
        unknown = [withholding.unknown_rule(outcomes[number], bit) for number, bit in pairs]
        return np.array([-1 if place is None else place for place in unknown])[groups]

    def _inputs_behind(self, source: str) -> tuple[Integers, list[tuple[str, ...]]]:
        """A code for each row, and for each code the blank inputs that leave the source missing."""
        if source in self.engine.file.inputs:
            return self.columns[source].missing().view(np.uint8), [(), (source,)]
        [decided] = [each.by_rules for name, each in self.decided.items() if withheld_flag(name) == source]
        return decided.numbers, [each.blanks for each in decided.outcomes]

    def _score(self, model: NamedModel) -> None:
        given: dict[str, Any] = {}
        for name in (each.name for each in model.scorer.inputs):
            column, domain = self.columns[name], self.engine.file.domains[name]
            given[name] = plain_values(column, domain)
        scores = np.zeros((0, len(model.scores)))
        if self.rows:
            scores = model.scorer.probabilities(pd.DataFrame(given, index=pd.RangeIndex(self.rows)))
        self.columns |= {name: Numbers(scores[:, number]) for number, name in enumerate(model.scores)}

    def rules(self, name: str) -> Any:
        """For each row, the rules that decided it."""
        judge, named = self.engine.judges[name], self.decided[name].rules()
        if not isinstance(judge, VoteJudge):
            return named
        return named.fillna(pd.array(voter_names(judge, self.columns, self.rows), dtype="str"))

    def notes(self, name: str) -> Any:
        """For each row, what the decision noted and which of its inputs lie outside their domains."""
        engine, decided = self.engine, self.decided[name].by_rules
        kinds, texts = pd.factorize(np.array(["; ".join(each.notes) for each in decided.outcomes], object))
        parts: list[Notes] = [(kinds[decided.numbers], texts.tolist())]
        for each in engine.plan(name).inputs:
            if engine.file.inputs[each].declared:
                if each not in self._outside:
                    self._outside[each] = column_notes(self.columns[each], engine.readers[each])
                parts += filter(None, [self._outside[each]])
        return joined_notes(parts)

    def frame(self) -> pd.DataFrame:
        """The result columns of the file's outputs that were worked out."""
        file = self.engine.file
        columns: dict[str, Any] = {}
        for title, name, part in result_columns(file):
            if name in self.columns:
                columns[title] = self._result(name, part)
        return pd.DataFrame(columns, index=self.index, copy=False)

    def _result(self, name: str, part: Part) -> Any:
        match part:
            case Part.VALUE:
                let = self.engine.file.lets.get(name)
                lists = let is not None and isinstance(let.definition, Reasons)
                return typed_column(self.columns[name], self.engine.file.domains[name], lists)
            case Part.PREDICTED:
                return self.decided[name].labels()
            case Part.CONFIDENCE:
                return self.decided[name].confidences()
            case Part.RULE:
                return self.rules(name)
            case Part.NOTE:
                return self.notes(name)
            case _:
                assert_never(part)


def joined_notes(parts: Sequence[Notes]) -> Any:
    """Each row's notes as one text, or NA. Each combination is joined once."""
    if len(parts) == 1:
        return coded_texts([note or "" for note in parts[0][1]], parts[0][0])
    numbers, holders = group_rows([codes for codes, _ in parts])
    columns = [[notes[code] for code in codes[holders].tolist()] for codes, notes in parts]
    return coded_texts(["; ".join(filter(None, row)) for row in zip(*columns, strict=True)], numbers)


def decide_table(
    engine: Engine, table: pd.DataFrame, decision: str | None = None, rules: bool = True
) -> Decided:
    name = engine.decision_name(decision)
    return Batch(engine, table, name, rules=rules).decided[name]


def run(engine: Engine, table: pd.DataFrame) -> pd.DataFrame:
    """The file's outputs. The table need have only the inputs behind them."""
    return Batch(engine, table, *engine.file.outputs, rules=False).frame()


def predict(engine: Engine, table: pd.DataFrame, decision: str | None = None) -> pd.Series:
    decided = decide_table(engine, table, decision, rules=False)
    labels = pd.Series(decided.labels(), index=table.index, name=decided.decision.name, copy=False)
    if labels.dtype.kind in "bi" and not labels.hasnans:
        return labels.astype(labels.dtype.type)
    return labels


def predict_proba(engine: Engine, table: pd.DataFrame, decision: str) -> pd.DataFrame:
    domain = engine.file.decisions[decision].domain
    if domain.numeric:
        what = "a number" if domain.quantity else f"a {domain.kind}"
        raise OptionError(f"{decision!r} is {what}, so it has no class shares")
    decided = decide_table(engine, table, decision, rules=False)
    return pd.DataFrame(decided.shares(), index=table.index, columns=list(decided.decision.labels))


def matches(
    file: RuleFile, table: pd.DataFrame, conditions: Sequence[Condition], sense: Sense = Sense.TRUE
) -> Iterator[tuple[slice, NDArray[np.bool_]]]:
    """Where conditions over the file's names hold: for each chunk of rows, a row-by-condition matrix."""
    engine = Engine(file, conditions)
    names = {test.name for condition in conditions for test in tests(condition)}
    columns = Batch(engine, table, *names, rules=False).columns if names else {}
    index = Index([engine.space.term(condition, sense) for condition in conditions])
    return Matcher(index, engine.space, columns, len(table)).truths()
