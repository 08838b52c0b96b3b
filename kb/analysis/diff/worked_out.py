"""Two versions of a value that is worked out: a LET, a list, a total, or a decision that rests on formulas.

Such a value can change by another amount for each input, and a floor or a cap may hide the edit from some.
So its regions say where an edit is at work. They hold every change, and each has a real example.
"""

from collections import defaultdict
from collections.abc import Hashable
from functools import cached_property

from kb.analysis.diff.axes import Side
from kb.analysis.diff.pair import BaseContrast
from kb.analysis.prover.circuit import NO, YES, Literal
from kb.analysis.prover.policies import Verdict
from kb.analysis.prover.solver import Example, Solver
from kb.analysis.prover.variables import Number
from kb.engine.cells import Cells
from kb.model import (
    Computed,
    Decision,
    Derived,
    Let,
    NamedModel,
    Points,
    Reasons,
    Role,
    RuleFile,
    Share,
    tests,
)


class WorkedOutContrast(BaseContrast):
    varies = True

    @cached_property
    def changed(self) -> Literal:
        # Saying where no edit is at work spares the solver the arithmetic there.
        return self.solver.circuit.all([self._touched, self.solver.differ(*self.names)])

    def changes_like(self, example: Example) -> Literal:
        return self._touched

    def decides_like(self, side: Side, example: Example) -> Literal:
        return self._touched

    @cached_property
    def _touched(self) -> Literal:
        """That an edit is at work. A step that both files have differs only if what it reads does."""
        old, new = (engine.file for engine in self.solver.engines)
        before, after = self.names
        needed = new.needs(after)
        touched = {name: NO if _read_alike(old, new, name) else YES for name in needed & new.inputs.keys()}
        for step in (each for each in new.order if each.name in needed):
            earlier = old.derived.get(before if step.name == after else step.name)
            upstream = self.solver.circuit.any(
                [_felt(self.solver, step, name, touched[name]) for name in new.uses[step.name]]
            )
            touched[step.name] = _step_touched(self.solver, earlier, step, upstream, touched)
        return touched[after]


def _read_alike(old: RuleFile, new: RuleFile, name: str) -> bool:
    if name not in old.inputs or old.inputs[name].declared != new.inputs[name].declared:
        return False
    before, after = old.domains[name], new.domains[name]
    return (before, before.words, before.verbatim) == (after, after.words, after.verbatim)


def _felt(solver: Solver, step: Derived, name: str, touched: Literal) -> Literal:
    """A decision that only tests a number feels an edit to it where the number crosses a threshold."""
    old, new = solver.encodings
    if touched == NO or not isinstance(step, Decision) or name in step.computed or name not in step.names:
        return touched
    if name not in old.file.derived or name not in new.file.derived:
        return touched
    before, after, circuit = old.variable(name), new.variable(name), solver.circuit
    if not (isinstance(before, Number) and isinstance(after, Number)):
        return touched
    own = (test for condition in step.conditions for test in tests(condition) if test.name == name)
    cuts = [(cut, op == ">") for cut, (op, _) in Cells(new.file.domains[name], own).bounds.items()]
    crossings = [circuit.differ(before.at_least(*cut), after.at_least(*cut)) for cut in cuts]
    return circuit.all([touched, circuit.any([*crossings, before.missing, after.missing])])


def _step_touched(
    solver: Solver, earlier: Derived | None, step: Derived, upstream: Literal, touched: dict[str, Literal]
) -> Literal:
    (old, new), circuit = solver.encodings, solver.circuit
    if isinstance(step, Decision) and isinstance(earlier, Decision) and step != earlier:
        if step.domain != earlier.domain:  # a test such as `>=` may then mean something else
            return YES
        before, after = old.verdict(earlier.name), new.verdict(step.name)
        cases = [solver.differ(earlier.name, step.name), circuit.differ(before.withheld, after.withheld)]
        return circuit.any([*cases, _says_otherwise(before, after, touched, in_detail=False)])
    if step != earlier:
        return YES
    if isinstance(step, NamedModel):
        return upstream if str(step.scorer) == str(old.file.models[step.name].scorer) else YES
    if isinstance(step, Let) and isinstance(step.definition, Share | Points | Reasons):
        name = step.definition.decision
        if old.file.decisions[name] != new.file.decisions[name]:  # this can change while its value stays
            otherwise = _says_otherwise(old.verdict(name), new.verdict(name), touched, in_detail=True)
            return circuit.any([upstream, otherwise, solver.differ(step.name)])
    return upstream


def _says_otherwise(old: Verdict, new: Verdict, touched: dict[str, Literal], *, in_detail: bool) -> Literal:
    """That the rules with a part in the two outcomes differ. It only shapes regions; no proof rests on it.

    `in_detail`, what a rule says includes its weight, counts and wording.
    """
    circuit = old.circuit
    if not in_detail and old.enumerated and new.enumerated:
        return NO  # gates alone tell where they differ
    if (old.decision.policy, old.decision.scale) != (new.decision.policy, new.decision.scale):
        return YES
    cases = []
    saying: dict[Hashable, tuple[list[Literal], list[Literal]]] = defaultdict(lambda: ([], []))
    for side, verdict in enumerate((old, new)):
        rules = verdict.decision.written_out
        always = {place: verdict.to_rules for place, rule in enumerate(rules) if rule.role is Role.ALWAYS}
        for place, has_part in (always | verdict.parts).items():
            rule = rules[place]
            details = (rule.weight, rule.counts, rule.because) if in_detail else ()
            saying[rule.conclusion, details][side].append(has_part)
            if isinstance(rule.conclusion, Computed):
                cases.append(circuit.all([has_part, touched.get(rule.conclusion.name, NO)]))
    for before, after in saying.values():
        gone, come = (
            [each for each in before if each not in after],
            [each for each in after if each not in before],
        )
        cases.append(circuit.differ(circuit.any(gone), circuit.any(come)))
    return circuit.any(cases)
