"""Runs a rule file on one record, without NumPy or pandas."""

from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from typing import Any, NamedTuple, assert_never

from kb.engine.answer import Answer, Outputs, answer, let_result
from kb.engine.facts import Reader, bind
from kb.engine.lets import Facts, Trace, worker_for
from kb.engine.outcome import Outcome
from kb.engine.policies import judge_for
from kb.engine.terms import Space
from kb.engine.withholding import Blanks, Withholding
from kb.model import (
    Condition,
    DataError,
    Decision,
    Derived,
    Let,
    NamedModel,
    OptionError,
    RuleFile,
)
from kb.model.rule_file import withheld_flag
from kb.model.spelling import did_you_mean, nearest

__all__ = ["Engine", "Facts", "Plan", "Trace", "input_readers"]


class Plan(NamedTuple):
    """The inputs and derived values that some names need, in working order."""

    inputs: tuple[str, ...]
    steps: tuple[Derived, ...]


def input_readers(file: RuleFile) -> dict[str, Reader]:
    return {name: Reader(name, file.domains[name]) for name in file.inputs}


class Engine:
    """A rule file made ready to run.

    `extra` conditions can be tested against its cells too. They never change how a record is read.
    """

    def __init__(self, file: RuleFile, extra: Iterable[Condition] = ()) -> None:
        self.file = file
        self.space = Space(file.domains, [*file.conditions, *extra], file.blank_sources, file.blank_tolerant)
        self.judges = {name: judge_for(decision, self.space) for name, decision in file.decisions.items()}
        self.withholdings = {name: Withholding(judge) for name, judge in self.judges.items()}
        moments = {
            name for name, each in file.inputs.items() if each.domain.whole and not each.domain.quantity
        }
        self.workers = {
            name: worker_for(let.definition, self.space, self.judges, moments)
            for name, let in file.lets.items()
        }
        self.readers = input_readers(file)
        self._goal = file.goal.name
        self._plans: dict[tuple[str, ...], Plan] = {}

    def plan(self, *names: str) -> Plan:
        """The plan for these names; with none, for every decision and output."""
        if names not in self._plans:
            needed = self.file.needs(*(names or (*self.file.decisions, *self.file.outputs)))
            inputs = tuple(name for name in self.file.inputs if name in needed)
            self._plans[names] = Plan(inputs, tuple(each for each in self.file.order if each.name in needed))
        return self._plans[names]

    def decision_name(self, name: str | None) -> str:
        """The decision meant: the one named, or the last."""
        if name is not None and name not in self.judges:
            raise OptionError(f"there is no decision {name!r}{did_you_mean(name, self.judges)}")
        return self._goal if name is None else name

    def decide(self, record: Mapping[str, Any], decision: str | None = None) -> Answer:
        name = self.decision_name(decision)
        plan = self.plan(name)
        facts = self.read(record, plan.inputs)
        trace = self.trace(facts, plan)
        outcome = trace.outcomes[name]
        notes = self.notes(facts, plan.inputs)
        # The outputs may need inputs that this decision does not, so they wait until they are asked for.
        whole = self.plan(*self.file.outputs)
        rest = (
            None if whole is plan or all(map(trace.facts.__contains__, self.file.outputs)) else copy(record)
        )
        return answer(
            outcome._replace(notes=outcome.notes + notes) if notes else outcome,
            lambda: self.outputs(trace if rest is None else self.trace(self.read(rest, whole.inputs), whole)),
        )

    def outputs(self, trace: Trace) -> Outputs:
        outcomes, domains = trace.outcomes, self.file.domains
        return {
            str(name): copy(outcomes[name].value)
            if name in outcomes
            else let_result(trace.facts[name], domains[name])
            for name in self.file.outputs
        }

    def read(self, record: Mapping[str, Any], names: Sequence[str] | None = None) -> Facts:
        """The facts that a record gives. An input that it leaves out is missing."""
        readers = self.readers
        names = list(readers) if names is None else names
        if not hasattr(record, "keys") or hasattr(record, "columns"):
            raise DataError(f"a record is a value for each name, as in a dict, not a {type(record).__name__}")
        if getattr(record, "attrs", None):  # a row of a DataFrame
            from kb.engine.written import row_with_spelling

            record = row_with_spelling(record, {name: readers[name] for name in names})
        if not all(map(record.__contains__, names)):
            record = self._rebound(record, names)
        return {name: readers[name].read(record[name]) for name in names}

    def notes(self, facts: Facts, names: Iterable[str]) -> tuple[str, ...]:
        """What lies outside the declared domains."""
        inputs, readers = self.file.inputs, self.readers
        return tuple([note for n in names if inputs[n].declared and (note := readers[n].note(facts[n]))])

    def trace(self, inputs: Facts, plan: Plan | None = None) -> Trace:
        """Works out the derived values from the facts of the inputs."""
        plan = plan or self.plan()
        space = self.space.cells
        facts = dict(inputs)
        cells = {name: space[name].cell(value) for name, value in facts.items()}
        outcomes: dict[str, Outcome] = {}
        trace = Trace(facts, cells, outcomes)
        required = self.space.blank_sources
        blanks: dict[str, tuple[str, ...]] = {}
        if None in facts.values():
            blanks = {name: (name,) for name, value in facts.items() if value is None and name in required}
        for step in plan.steps:
            found: Facts
            match step:
                case Decision():
                    outcome = outcomes[step.name] = self._outcome(step, facts, cells, blanks)
                    found = {step.name: outcome.fact}
                    if blanks and step.name in required:
                        flag = withheld_flag(step.name)
                        cells[flag] = space[flag].cell(outcome.flag)
                        blanks |= {flag: outcome.blanks} if outcome.blanks else {}
                case Let():
                    found = {step.name: self.workers[step.name](trace)}
                case NamedModel():
                    found = self._scores(step, facts)
                case _:
                    assert_never(step)
            for name, value in found.items():
                facts[name], cells[name] = value, space[name].cell(value)
        return trace

    def _outcome(self, decision: Decision, facts: Facts, cells: Mapping[str, int], blanks: Blanks) -> Outcome:
        judge = self.judges[decision.name]
        outcome = judge.decide(cells)
        if blanks:
            outcome = self.withholdings[decision.name].applied(outcome, cells, blanks)
        if outcome.pending:
            return self.withholdings[decision.name].valued(outcome, facts, blanks)
        return (self.by_model(decision, facts) or outcome) if outcome is judge.fallback else outcome

    def default_model(self, decision: Decision) -> NamedModel | None:
        return None if decision.default_model is None else self.file.models[decision.default_model]

    def by_model(self, decision: Decision, facts: Facts) -> Outcome | None:
        """What `DEFAULT ... FROM` makes of the scores among the facts; None without such a default."""
        model = self.default_model(decision)
        if model is None:
            return None
        return self.judges[decision.name].by_model(model.scorer, [float(facts[n] or 0) for n in model.scores])

    def _scores(self, model: NamedModel, facts: Facts) -> Facts:
        import pandas as pd

        names = [each.name for each in model.scorer.inputs]
        row = {name: [self.file.domains[name].plain(facts[name])] for name in names}
        probabilities = model.scorer.probabilities(pd.DataFrame(row, index=[0]))[0]
        return dict(zip(model.scores, probabilities.tolist(), strict=True))

    def _rebound(self, record: Mapping[str, Any], names: Sequence[str]) -> dict[str, Any]:
        keys = list(record.keys())
        bound = bind(names, keys, self.file.domains, required=False)
        spare = [str(key) for key in keys if key not in self.file.domains and key not in bound.values()]
        for name in names:
            if name not in bound and spare and (typo := nearest(name, spare, cutoff=0.8)):
                raise DataError(
                    f"the record has {typo!r} and no {name!r}; correct it, or give {name!r} as a blank"
                )
        return {name: record[bound[name]] if name in bound else None for name in names}
