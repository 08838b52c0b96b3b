"""Two files in one solver, and the literal that says that a decision differs between them."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import ClassVar

from kb.analysis.diff.axes import NEW, OLD, Axes, Side, has_declared_values
from kb.analysis.diff.lemmas import add_lemmas
from kb.analysis.diff.likeness import Likeness
from kb.analysis.prover.budget import QUESTION_SHARE, Work
from kb.analysis.prover.circuit import NO, Literal
from kb.analysis.prover.comparisons import facts_differ
from kb.analysis.prover.generalise import Grouping, Region, each_alone
from kb.analysis.prover.policies import TreeVerdict, Verdict
from kb.analysis.prover.solver import Answer, Example, Solver
from kb.engine.answer import let_result
from kb.engine.outcome import Outcome
from kb.engine.record import Engine, Trace
from kb.model import Conclusion, RuleFile, Value, is_number
from kb.model.spelling import spell_number


class Comparison:
    """Two files in a solver that ranges over every row that `run` accepts."""

    def __init__(self, old: RuleFile, new: RuleFile, work: Work) -> None:
        self.solver = Solver(Engine(old), Engine(new), declared=False, work=work)
        # The old and the new name of each decision, and each other output, that is compared.
        self.pairs = [
            (name, name) for name in _results(new) if name in _results(old) and _alike(old, new, name)
        ]
        if old.goal.name not in new.decisions and new.goal.name not in old.decisions:
            self.pairs.append((old.goal.name, new.goal.name))

    def unmatched(self, side: Side) -> tuple[str, ...]:
        """One file's results that are not compared, but for decisions that a compared one reads."""
        file, other = (self.solver.engines[each].file for each in (side, NEW - side))
        compared = {pair[side] for pair in self.pairs}
        needed = file.needs(*compared)
        unmatched = [name for name in _results(file) if name not in needed]
        if file.lists_outputs or other.lists_outputs:
            shared = {pair[side] for pair in self.pairs if pair[NEW - side] in other.outputs}
            unmatched += [name for name in file.outputs if name not in shared]
        return tuple(map(str, dict.fromkeys(unmatched)))


def _results(file: RuleFile) -> dict[str, None]:
    return dict.fromkeys([*file.decisions, *file.outputs])


def _alike(old: RuleFile, new: RuleFile, name: str) -> bool:
    """A date or a time is comparable only with its own kind."""
    domains = old.domains[name], new.domains[name]
    return domains[0].kind is domains[1].kind or all(each.quantity or not each.numeric for each in domains)


class BaseContrast(ABC):
    """One decision or other output in its two versions."""

    varies: ClassVar[bool]  # within a region, the old and the new value may differ from input to input

    def __init__(self, comparison: Comparison, old: str, new: str) -> None:
        self.solver = comparison.solver
        self.names = old, new
        for encoding, name in zip(self.solver.encodings, self.names, strict=True):
            encoding.variable(name)

    @cached_property
    @abstractmethod
    def changed(self) -> Literal:
        """That the two give a row different values."""

    @abstractmethod
    def changes_like(self, example: Example) -> Literal:
        """That an input changes as this example does."""

    @abstractmethod
    def decides_like(self, side: Side, example: Example) -> Literal:
        """That one version decides as it does for this example."""

    @cached_property
    def axes(self) -> Axes:
        return Axes(self.solver, self.names)

    @cached_property
    def _likeness(self) -> Likeness | None:
        applies = not self.varies and Likeness.applies(self.solver, self.axes)
        return Likeness(self.solver, self.axes, self.names) if applies else None

    @property
    def grouping(self) -> Grouping:
        return self._likeness.groups if self._likeness else each_alone

    @property
    def fence(self) -> Region:
        """It is not worth looking for changes outside it."""
        return self._likeness.around_edits if self._likeness else {}

    @cached_property
    def withheld(self) -> list[Literal]:
        """For each version, that it is missing for want of a required input."""
        circuit, found = self.solver.circuit, []
        for encoding, name in zip(self.solver.encodings, self.names, strict=True):
            if name in encoding.file.decisions:
                found.append(encoding.verdict(name).withheld)
            else:
                found.append(
                    circuit.any([encoding.holds(each) for each in encoding.engine.space.ways_to_lack(name)])
                )
        return found

    def outcomes(self, example: Example) -> list[Outcome]:
        """What the old and the new version made of an example."""
        versions = zip(example.traces, self.names, self.solver.engines, strict=True)
        return [outcome_in(trace, name, engine.file) for trace, name, engine in versions]

    def differs(self, example: Example) -> bool:
        old, new = self.outcomes(example)
        return facts_differ(old.fact, new.fact)

    def find(self, *assumptions: Literal, share: float = QUESTION_SHARE) -> Answer:
        """An input to which the two versions give different values."""
        if self.changed == NO:
            return Answer(False)
        # Bounds make arithmetic much easier, so declared values are tried first.
        declared = [has_declared_values(self.solver)] if self.solver.pool.arithmetic.free else []
        prefer = [*declared, *self.solver.no_blanks()]
        return self.solver.find(self.changed, *assumptions, prefer=prefer, accept=self.differs, share=share)


class Contrast(BaseContrast):
    """For a decision whose versions both pick one of their constants."""

    varies = False

    def __init__(self, comparison: Comparison, old: str, new: str) -> None:
        super().__init__(comparison, old, new)
        old_encoding, new_encoding = self.solver.encodings
        self.old, self.new = old_encoding.verdict(old), new_encoding.verdict(new)

    @cached_property
    def changed(self) -> Literal:
        circuit, old, new = self.solver.circuit, self.old, self.new
        blends_may_differ = add_lemmas(old, new)
        values = dict.fromkeys([*old.values, *new.values])
        same = [circuit.all([_comes_to(old, value), _comes_to(new, value)]) for value in values]
        same.append(circuit.all([_averaged(old), _averaged(new), -blends_may_differ]))
        changed = -circuit.any(same)
        same_gates = old.values == new.values and _averaged(old) == _averaged(new) == NO
        return NO if same_gates or old.variable is new.variable else changed

    def changes_like(self, example: Example) -> Literal:
        before, after = self.decides_like(OLD, example), self.decides_like(NEW, example)
        return self.solver.circuit.all([self.changed, before, after])

    def decides_like(self, side: Side, example: Example) -> Literal:
        """All means of a tree count as one value."""
        verdict = self.old if side == OLD else self.new
        outcome, averaged = self.outcomes(example)[side], _averaged(verdict)
        conclusions = {verdict.judge.written[place].conclusion for place, _ in outcome.parts}
        is_mean = averaged != NO and outcome.fact is not None and len(conclusions) > 1
        return averaged if is_mean else verdict.values[outcome.fact]


def outcome_in(trace: Trace, name: str, file: RuleFile) -> Outcome:
    """That of a LET has only its value."""
    fact = trace.facts[name]
    return trace.outcomes.get(name) or Outcome(let_result(fact, file.domains[name]), fact=fact)


def _comes_to(verdict: Verdict, value: Conclusion | None) -> Literal:
    """As `Verdict.value`, but for a value of either version, so that a number may stand for a class."""
    assert isinstance(value, Value | None)
    if is_number(value) and not verdict.decision.domain.numeric:
        value = spell_number(value)
    return verdict.value(value)


def _averaged(verdict: Verdict) -> Literal:
    """That the decision is a number which is none of the verdict's `values`."""
    return verdict.averaged if isinstance(verdict, TreeVerdict) else NO
