"""Runs a rule file on one record, without NumPy or pandas."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from functools import cached_property, partial
from typing import Any, NamedTuple

from kb.engine.answer import Answer, Outputs, answer, let_result
from kb.engine.facts import Reader, bind
from kb.engine.intake import Intake, Slot
from kb.engine.keys import key
from kb.engine.lets import Facts, Trace, Worker, worker_for
from kb.engine.outcome import Outcome
from kb.engine.percentages import plain_threshold
from kb.engine.policies import judge_for
from kb.engine.terms import Space
from kb.engine.withholding import Blanks, Withholding
from kb.model import (
    Condition,
    DataError,
    Decision,
    Derived,
    Domain,
    NamedModel,
    OptionError,
    RuleFile,
    Value,
)
from kb.model.rule_file import withheld_flag
from kb.model.spelling import did_you_mean, nearest

__all__ = ["Engine", "Facts", "Plan", "Trace", "input_readers"]

_Blanks = dict[str, tuple[str, ...]]  # as `Blanks`, while they are being found


class Plan(NamedTuple):
    """The inputs and derived values that some names need, in working order."""

    inputs: tuple[str, ...]
    steps: tuple[Derived, ...]


# A name and what defines it; a LET's worker; the name's cuts, the cells of its categories and of a blank, and
# what finds any other cell. A plain tuple is taken apart several times as fast as a named one.
_Step = tuple[
    str, Derived, Worker | None, list[float], dict[Value | None, int], Callable[[Value | None], int]
]


class _Job(NamedTuple):
    """How one decision is made, and what its outputs need beyond that."""

    name: str
    intake: Intake
    steps: list[_Step]
    more_intake: Intake | None
    more_steps: list[_Step]
    room: dict[str, Any]  # a key for each name, since a dict is copied sooner than it is grown


def input_readers(file: RuleFile) -> dict[str, Reader]:
    return {
        name: Reader(name, file.domains[name], partial(plain_threshold, file, name)) for name in file.inputs
    }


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
        self._plans: dict[tuple[str, ...], Plan] = {}
        self._jobs: dict[str | None, _Job] = {}

    @cached_property
    def _steps(self) -> dict[str, _Step]:
        return {each.name: self._step(each, each.name) for each in self.file.order}

    def _step(self, derived: Derived, name: str) -> _Step:
        if isinstance(derived, NamedModel):
            return name, derived, None, [], {}, lambda _: 0
        cells = self.space.cells[name]
        usual: dict[Value | None, int] = {each: cells.cell(each) for each in (*cells.domain.values, None)}
        return name, derived, self.workers.get(name), cells.cuts, usual, cells.cell

    @cached_property
    def _slots(self) -> dict[str, Slot]:
        inputs = self.file.inputs
        return {n: Slot(self.readers[n], self.space.cells[n], each.declared) for n, each in inputs.items()}

    def _job(self, decision: str | None) -> _Job:
        name = self.decision_name(decision)
        own, whole = self.plan(name), self.plan(*self.file.outputs)
        done = {*own.inputs, *(each.name for each in own.steps)}
        more = [self._slots[each] for each in whole.inputs if each not in done]
        job = self._jobs[decision] = _Job(
            name,
            Intake([self._slots[each] for each in own.inputs]),
            [self._step(each, key(each.name)) for each in own.steps],
            Intake(more) if more else None,
            [self._step(each, key(each.name)) for each in whole.steps if each.name not in done],
            dict.fromkeys(map(key, [*done, *whole.inputs, *(each.name for each in whole.steps)])),
        )
        return job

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
        return self.file.goal.name if name is None else name

    def decide(self, record: Mapping[str, Any], decision: str | None = None) -> Answer:
        job = self._jobs.get(decision) or self._job(decision)
        trace = tuple.__new__(Trace, (job.room.copy(), job.room.copy(), {}))
        notes = self._take_in(record, job.intake, trace)
        blanks = (
            self._blanks(trace.facts, job.intake.names) if notes else {}
        )  # a blank in a required input has a note
        self._work(job.steps, trace, blanks)
        outcome = trace.outcomes[job.name]
        # The outputs may need inputs that this decision does not, so they wait until they are asked for.
        kept = record if job.more_intake is None else copy(record)
        return answer(
            outcome._replace(notes=(*outcome.notes, *notes)) if notes else outcome,
            partial(self._finish, job, kept, trace, blanks),
        )

    def run(self, record: Mapping[str, Any]) -> tuple[Trace, list[str]]:
        """Works out every decision and output. The notes say what lies outside the declared domains."""
        intake, steps, room = self._whole
        trace = tuple.__new__(Trace, (room.copy(), room.copy(), {}))
        notes = self._take_in(record, intake, trace)
        self._work(steps, trace, self._blanks(trace.facts, intake.names) if notes else {})
        return trace, notes

    @cached_property
    def _whole(self) -> tuple[Intake, list[_Step], dict[str, Any]]:
        inputs, derived = self.plan()
        steps = [self._step(each, key(each.name)) for each in derived]
        return Intake([self._slots[each] for each in inputs]), steps, dict.fromkeys(map(key, inputs))

    def _finish(self, job: _Job, record: Mapping[str, Any], trace: Trace, blanks: _Blanks) -> Outputs:
        if job.more_intake is not None and self._take_in(record, job.more_intake, trace):
            plan = self.plan(*self.file.outputs)  # afresh, since a blank that was read last can withhold
            return self.outputs(self.trace({name: trace.facts[name] for name in plan.inputs}, plan))
        self._work(job.more_steps, trace, blanks)
        return self.outputs(trace)

    def _take_in(self, record: Mapping[str, Any], intake: Intake, trace: Trace) -> list[str]:
        if type(record) is dict:
            try:
                return intake.read(record, trace)
            except KeyError:  # a name is left out, or spelled otherwise
                pass
        return intake.read(self._bound(record, intake.names), trace)

    def outputs(self, trace: Trace) -> Outputs:
        facts, outcomes = trace.facts, trace.outcomes
        found: Outputs = {}
        for name, domain in self._outputs:
            if domain is not None:
                found[name] = let_result(facts[name], domain)
            else:
                value = outcomes[name].value
                found[name] = value.copy() if type(value) is list else value
        return found

    @cached_property
    def _outputs(self) -> list[tuple[str, Domain | None]]:
        """A decision's outcome has its value ready, so it needs no domain."""
        file = self.file
        return [(key(name), None if name in file.decisions else file.domains[name]) for name in file.outputs]

    def read(self, record: Mapping[str, Any], names: Sequence[str] | None = None) -> Facts:
        """The facts that a record gives. An input that it leaves out is missing."""
        names = list(self.readers) if names is None else names
        record = self._bound(record, names)
        return {name: self.readers[name].read(record[name]) for name in names}

    def _bound(self, record: Mapping[str, Any], names: Sequence[str]) -> Mapping[str, Any]:
        """The record with a value under each of the names."""
        if not hasattr(record, "keys") or hasattr(record, "columns"):
            raise DataError(f"a record is a value for each name, as in a dict, not a {type(record).__name__}")
        if getattr(record, "attrs", None):  # a row of a DataFrame
            from kb.engine.written import row_with_spelling

            record = row_with_spelling(record, {name: self.readers[name] for name in names})
        return record if all(map(record.__contains__, names)) else self._rebound(record, names)

    def notes(self, facts: Facts, names: Iterable[str]) -> tuple[str, ...]:
        """What lies outside the declared domains."""
        inputs, readers = self.file.inputs, self.readers
        return tuple([note for n in names if inputs[n].declared and (note := readers[n].note(facts[n]))])

    def trace(self, inputs: Facts, plan: Plan | None = None) -> Trace:
        """Works out the derived values from the facts of the inputs."""
        space = self.space.cells
        trace = Trace(dict(inputs), {name: space[name].cell(value) for name, value in inputs.items()}, {})
        steps = [self._steps[each.name] for each in (plan or self.plan()).steps]
        self._work(steps, trace, self._blanks(inputs, inputs))
        return trace

    def _blanks(self, facts: Facts, inputs: Iterable[str]) -> _Blanks:
        required = self.space.blank_sources
        return {name: (name,) for name in inputs if facts[name] is None and name in required}

    def _work(self, steps: list[_Step], trace: Trace, blanks: _Blanks) -> None:
        facts, cells, outcomes = trace.facts, trace.cells, trace.outcomes
        for name, step, worker, cuts, usual, cell in steps:
            if worker is not None:
                fact = worker(trace)
            elif isinstance(step, Decision):
                outcome = outcomes[name] = self._outcome(step, facts, cells, blanks)
                fact = outcome.fact
                if blanks and name in self.space.blank_sources:
                    flag = withheld_flag(name)
                    cells[flag] = self.space.cells[flag].cell(outcome.flag)
                    if outcome.blanks:
                        blanks[flag] = outcome.blanks
            else:
                assert isinstance(step, NamedModel)
                for score, value in self._scores(step, facts).items():
                    facts[score], cells[score] = value, self.space.cells[score].cell(value)
                continue
            facts[name] = fact
            cells[name] = (
                bisect_right(cuts, fact)
                if type(fact) is float
                else usual[fact]
                if fact in usual
                else cell(fact)
            )

    def _outcome(self, decision: Decision, facts: Facts, cells: Mapping[str, int], blanks: Blanks) -> Outcome:
        judge = self.judges[decision.name]
        outcome = judge.decide(cells)
        if blanks:
            outcome = self.withholdings[decision.name].applied(outcome, cells, blanks)
        if outcome.pending:
            return self.withholdings[decision.name].valued(outcome, facts, blanks)
        if outcome is judge.fallback and self.file.models:
            return self.by_model(decision, facts) or outcome
        return outcome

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
        spare = [str(each) for each in keys if each not in self.file.domains and each not in bound.values()]
        for name in names:
            if name not in bound and spare and (typo := nearest(name, spare, cutoff=0.8)):
                raise DataError(
                    f"the record has {typo!r} and no {name!r}; correct it, or give {name!r} as a blank"
                )
        return {name: record[bound[name]] if name in bound else None for name in names}
