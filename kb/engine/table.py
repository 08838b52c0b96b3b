"""Runs a rule file on a DataFrame. Rows are grouped by what fires, and each group is judged once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, assert_never

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kb.engine.answer import let_result
from kb.engine.column_arithmetic import facts_by_row
from kb.engine.columns import (
    Coded,
    Column,
    Integers,
    Notes,
    Numbers,
    bound_columns,
    column_notes,
    plain_values,
    read_column,
)
from kb.engine.grouping import group_rows
from kb.engine.index import Index
from kb.engine.judging import judge_rows
from kb.engine.lets import Trace
from kb.engine.matching import MANY_ROWS, Matcher
from kb.engine.outcome import Outcome
from kb.engine.policies import Judge
from kb.engine.record import Engine
from kb.engine.terms import Sense
from kb.engine.threads import in_threads
from kb.engine.withholding import Withholding
from kb.model import Condition, Decision, Label, Let, NamedModel, Reasons, RuleFile, tests
from kb.model.definition import names_read
from kb.model.rule_file import withheld_flag


@dataclass(frozen=True)
class Decided:
    """One decision over a table: row i comes to `outcomes[numbers[i]]`."""

    decision: Decision
    numbers: Integers
    outcomes: list[Outcome]

    def labels(self) -> Any:
        """The decided values as a pandas array that can hold NA."""
        values = [each.value for each in self.outcomes]
        dtype: Any = label_dtype(self.decision.labels)
        if self.decision.traits.gives_list or (
            self.decision.domain.numeric and not self.decision.domain.quantity
        ):
            return pd.Series(values, dtype=object).array.take(self.numbers)
        if self.decision.domain.numeric:  # only a number that no float holds is an int
            dtype = object if any(isinstance(value, int) for value in values) else "float64"
        return pd.array(values, dtype=dtype).take(self.numbers)

    def classes(self) -> Integers:
        """Each row's position in the classes; -1 without a decision."""
        rank = self.decision.rank
        return np.array([rank.get(each.fact, -1) for each in self.outcomes], dtype=np.int32)[self.numbers]

    def confidences(self) -> NDArray[np.float64]:
        return np.array([each.confidence for each in self.outcomes], dtype=np.float64)[self.numbers]

    def shares(self) -> NDArray[np.float64]:
        """A row-by-class matrix; NaN without a decision."""
        blank = (np.nan,) * len(self.decision.classes)
        return np.array([*(each.shares or blank for each in self.outcomes), blank])[self.numbers]

    def rules(self) -> Any:
        return _texts([", ".join(each.rules) for each in self.outcomes], self.numbers)


def label_dtype(labels: Sequence[Label]) -> str:
    return {bool: "boolean", int: "Int64", float: "float64"}.get(type(labels[0]), "str") if labels else "str"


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
            lambda name: read_column(series[name], engine.readers[name]), plan.inputs, self.rows >= MANY_ROWS
        )
        self.columns: dict[str, Column] = dict(zip(plan.inputs, read, strict=True))
        self.decided: dict[str, Decided] = {}
        worded = {
            each.definition.decision
            for each in plan.steps
            if isinstance(each, Let) and isinstance(each.definition, Reasons)
        }
        for step in plan.steps:
            match step:
                case Let():
                    self.columns[step.name] = self._let(step)
                case NamedModel():
                    self._score(step)
                case Decision():
                    decided = self.decided[step.name] = self._decide(
                        engine.judges[step.name], rules or step.name in worded
                    )
                    numbers, outcomes = decided.numbers, decided.outcomes
                    self.columns[step.name] = Coded(numbers, [each.fact for each in outcomes])
                    self.columns[withheld_flag(step.name)] = Coded(numbers, [each.flag for each in outcomes])
                case _:
                    assert_never(step)

    def _let(self, let: Let) -> Column:
        engine, values = self.engine, []
        names = names_read(let.definition)
        if isinstance(let.definition, Reasons):
            decision = engine.file.decisions[let.definition.decision]
            names += [*decision.names, *decision.computed]
        for row, facts in enumerate(facts_by_row(self.columns, names, self.rows)):
            cells = {name: engine.space.cells[name].cell(value) for name, value in facts.items()}
            outcomes = {n: d.outcomes[d.numbers[row]] for n, d in self.decided.items() if n in facts}
            values.append(engine.workers[let.name](Trace(facts, cells, outcomes)))
        return Coded(np.arange(self.rows), [*values, None])

    def _value(self, withholding: Withholding, numbers: Integers, outcomes: list[Outcome]) -> None:
        behind = {name: self._inputs_behind(name) for name in withholding.sources}
        for row, facts in enumerate(
            facts_by_row(self.columns, withholding.judge.decision.computed, self.rows)
        ):
            if outcomes[numbers[row]].pending:
                blanks = {name: inputs[codes[row]] for name, (codes, inputs) in behind.items()}
                outcomes.append(withholding.valued(outcomes[numbers[row]], facts, blanks))
                numbers[row] = len(outcomes) - 1

    def _decide(self, judge: Judge, rules: bool) -> Decided:
        numbers, outcomes = judge_rows(judge, self.columns, self.rows, rules)
        self._withhold(self.engine.withholdings[judge.decision.name], numbers, outcomes)
        if judge.decision.computed:
            numbers = numbers.astype(np.intp)
            self._value(self.engine.withholdings[judge.decision.name], numbers, outcomes)
        if model := self.engine.default_model(judge.decision):
            left = np.flatnonzero(np.array([each is judge.fallback for each in outcomes], np.bool_)[numbers])
            scores = np.column_stack([self.columns[name].floats()[left] for name in model.scores])
            numbers[left] = len(outcomes) + np.arange(len(left))
            outcomes += [judge.by_model(model.scorer, row) for row in scores.tolist()]
        return Decided(judge.decision, numbers, outcomes)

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
        [decided] = [each for name, each in self.decided.items() if withheld_flag(name) == source]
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

    def notes(self, name: str) -> Any:
        """For each row, what the decision noted and which of its inputs lie outside their domains."""
        engine, decided = self.engine, self.decided[name]
        kinds, texts = pd.factorize(np.array(["; ".join(each.notes) for each in decided.outcomes], object))
        parts: list[Notes] = [(kinds[decided.numbers], texts.tolist())]
        for each in engine.plan(name).inputs:
            if engine.file.inputs[each].declared:
                parts += filter(None, [column_notes(self.columns[each], engine.readers[each])])
        return joined_notes(parts)

    def frame(self) -> pd.DataFrame:
        """The four result columns of each decision, in file order."""
        columns: dict[str, Any] = {}
        for name in self.engine.file.outputs:
            if name not in self.engine.file.decisions:
                domain = self.engine.file.domains[name]
                columns[str(name)] = [let_result(fact, domain) for fact in self.columns[name].facts()]
            elif decided := self.decided.get(name):
                columns[f"predicted_{name}"] = decided.labels()
                columns[f"confidence_{name}"] = decided.confidences()
                columns[f"rule_{name}"] = decided.rules()
                columns[f"note_{name}"] = self.notes(name)
        return pd.DataFrame(columns, index=self.index)


def joined_notes(parts: Sequence[Notes]) -> Any:
    """Each row's notes as one text, or NA. Each combination is joined once."""
    numbers, holders = group_rows([codes for codes, _ in parts])
    columns = [[notes[code] for code in codes[holders].tolist()] for codes, notes in parts]
    return _texts(["; ".join(filter(None, row)) for row in zip(*columns, strict=True)], numbers)


def _texts(texts: list[str], numbers: Integers) -> Any:
    return pd.array([text or None for text in texts], dtype="str").take(numbers)


def decide_table(
    engine: Engine, table: pd.DataFrame, decision: str | None = None, rules: bool = True
) -> Decided:
    name = engine.decision_name(decision)
    return Batch(engine, table, name, rules=rules).decided[name]


def predict(engine: Engine, table: pd.DataFrame, decision: str | None = None) -> pd.Series:
    decided = decide_table(engine, table, decision, rules=False)
    labels = pd.Series(decided.labels(), index=table.index, name=decided.decision.name, copy=False)
    if labels.dtype.kind in "bi" and not labels.hasnans:
        return labels.astype(labels.dtype.type)
    return labels


def matches(
    file: RuleFile, table: pd.DataFrame, conditions: Sequence[Condition], sense: Sense = Sense.TRUE
) -> Iterator[tuple[slice, NDArray[np.bool_]]]:
    """Where conditions over the file's names hold: for each chunk of rows, a row-by-condition matrix."""
    engine = Engine(file, conditions)
    names = {test.name for condition in conditions for test in tests(condition)}
    columns = Batch(engine, table, *names, rules=False).columns if names else {}
    index = Index([engine.space.term(condition, sense) for condition in conditions])
    return Matcher(index, engine.space, columns, len(table)).truths()
