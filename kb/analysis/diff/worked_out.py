"""Two versions of a value that is worked out: a LET, a list, a total, or a decision with formulas.

Such a value can change by another amount for each input, and a floor or a cap may hide the edit from some.
So its regions say where an edited part is at work. They hold every change, and each has a real example.
"""

from collections import defaultdict
from collections.abc import Hashable
from functools import cached_property

from kb.analysis.diff.axes import Side
from kb.analysis.diff.pair import BaseContrast
from kb.analysis.prover.circuit import NO, YES, Literal
from kb.analysis.prover.policies import Verdict
from kb.analysis.prover.solver import Example
from kb.model import Computed, Decision, Let, Points, Reasons, Share


class WorkedOutContrast(BaseContrast):
    varies = True

    @cached_property
    def changed(self) -> Literal:
        return self.solver.differ(*self.names)

    def changes_like(self, example: Example) -> Literal:
        return self.solver.circuit.any([self.changed, self._touched])

    def decides_like(self, side: Side, example: Example) -> Literal:
        return self._touched

    @cached_property
    def _touched(self) -> Literal:
        """That an edited part is at work. It only shapes the regions, so no proof rests on it."""
        (old, new), (before, after) = self.solver.encodings, self.names
        needed = new.file.needs(after)
        touched: dict[str, Literal] = {}
        for step in (each for each in new.file.order if each.name in needed):
            earlier = old.file.derived.get(before if step.name == after else step.name)
            if isinstance(step, Decision) and isinstance(earlier, Decision):
                touched[step.name] = _decided_otherwise(
                    old.verdict(earlier.name), new.verdict(step.name), touched
                )
            elif isinstance(step, Let) and isinstance(earlier, Let) and step.definition == earlier.definition:
                touched[step.name] = self._through(step, touched)
            else:
                touched[step.name] = NO if step == earlier else YES
        return touched[after]

    def _through(self, let: Let, touched: dict[str, Literal]) -> Literal:
        """For a LET that both files have."""
        old, new = self.solver.encodings
        if isinstance(let.definition, Share | Points | Reasons):
            name = let.definition.decision
            return _decided_otherwise(old.verdict(name), new.verdict(name), touched, whole_rules=True)
        return self.solver.circuit.any([touched.get(name, NO) for name in new.file.uses[let.name]])


def _decided_otherwise(
    old: Verdict, new: Verdict, touched: dict[str, Literal], whole_rules: bool = False
) -> Literal:
    """That the rules with a part in the two outcomes do not say the same.

    With `whole_rules`, what a rule says includes its weight, counts and wording.
    """
    circuit = old.circuit
    if (
        old.decision.traits.combines != new.decision.traits.combines
        or old.decision.scale != new.decision.scale
    ):
        return YES
    if not whole_rules and old.enumerated and new.enumerated:
        return circuit.any(
            [circuit.differ(each, new.values.get(value, NO)) for value, each in old.values.items()]
        )
    cases = []
    saying: dict[Hashable, tuple[list[Literal], list[Literal]]] = defaultdict(lambda: ([], []))
    for side, verdict in enumerate((old, new)):
        always = {
            place: verdict.to_rules
            for place, rule in enumerate(verdict.judge.written)
            if rule in verdict.decision.always
        }
        for place, has_part in (always | verdict.parts).items():
            rule = verdict.decision.written_out[place]
            details = (rule.weight, rule.counts, rule.because) if whole_rules else ()
            saying[rule.conclusion, details][side].append(has_part)
            if isinstance(rule.conclusion, Computed):
                cases.append(circuit.all([has_part, touched.get(rule.conclusion.name, NO)]))
    for before, after in saying.values():
        gone, come = (
            [each for each in ours if each not in theirs]
            for ours, theirs in ((before, after), (after, before))
        )
        cases.append(circuit.differ(circuit.any(gone), circuit.any(come)))
    return circuit.any([*cases, circuit.differ(old.variable.missing, new.variable.missing)])
