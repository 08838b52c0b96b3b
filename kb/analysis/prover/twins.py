"""One file on two records that differ in a single input."""

from kb.analysis.prover.budget import Work
from kb.analysis.prover.circuit import Literal
from kb.analysis.prover.comparisons import less, link
from kb.analysis.prover.policies import VoteVerdict
from kb.analysis.prover.solver import Answer, Solver
from kb.analysis.prover.variables import Number
from kb.engine.record import Engine


class Twins:
    """All that does not read the input has the same literals for both records."""

    def __init__(self, engine: Engine, varied: str, work: Work) -> None:
        self.solver = Solver(engine, engine, work=work, varied=[varied])
        self.first, self.second = self.solver.encodings
        self._varied = varied

    def grows(self, name: str, grows: bool = True) -> Literal:
        """That a name is greater in the second record, or else that it is less."""
        low, high = self.first.variable(name), self.second.variable(name)
        order = self.first.file.domains[name].values
        return less(self.solver.pool, low, high, order) if grows else less(self.solver.pool, high, low, order)

    def find(self, *assumptions: Literal) -> Answer:
        self._link_numbers()
        return self.solver.find(*assumptions, prefer=self.solver.no_blanks())

    def _link_numbers(self) -> None:
        """Two long sums that share most terms are hard to compare, and their short difference is not."""
        first, second, circuit = self.first, self.second, self.solver.circuit
        pairs = [(first.variable(self._varied), second.variable(self._varied))]
        for name, variable in first.derived.items():
            if name not in second.derived or variable is second.derived[name]:
                continue
            if isinstance(variable, Number) and variable.tie is not None:
                pairs.append((variable, second.derived[name]))
            decision = first.file.decisions.get(name)
            if decision and decision.traits.scorecard and len(decision.classes) == 2:
                cards = [first.verdict(name), second.verdict(name)]
                leads = []
                for card in cards:
                    assert isinstance(card, VoteVerdict)
                    leads.append([card.lead(0), card.lead(1)])
                    wins, ahead = card.by_rules()[decision.classes[0]], card.lead(0).at_least(0.0)
                    circuit.imply([-wins, ahead])
                    circuit.imply([wins, -ahead])
                pairs += zip(*leads, strict=True)
        for one, other in pairs:
            if isinstance(one, Number) and isinstance(other, Number):
                link(self.solver.pool, one, other)
