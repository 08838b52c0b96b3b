"""One rule file as literals of a solver."""

from typing import assert_never

from kb.analysis.prover.policies import TreeVerdict, Verdict, verdict_for
from kb.analysis.prover.pool import Pool
from kb.analysis.prover.terms import TermEncoding
from kb.analysis.prover.variables import Category, Variable
from kb.engine.record import Engine, Trace
from kb.engine.terms import FLAG_DOMAIN
from kb.model import Decision, Derived, Let, NamedModel
from kb.model.rule_file import withheld_flag


class Encoding(TermEncoding):
    """Only what a question mentions is encoded."""

    def __init__(self, pool: Pool, engine: Engine) -> None:
        super().__init__(pool, engine)
        self.derived: dict[str, Variable] = {}  # the LETs, scores and decisions encoded so far
        self.own_inputs: dict[str, Variable] = {}  # those that this file does not share with the others
        self._verdicts: dict[str, Verdict] = {}

    def verdict(self, name: str) -> Verdict:
        if name not in self._verdicts:
            self._verdicts[name] = verdict_for(self, self.engine.judges[name])
        return self._verdicts[name]

    def variable(self, name: str) -> Variable:
        if name in self.file.inputs:
            return self.own_inputs.get(name) or self.pool.input(name)
        if name not in self.file.domains:
            return self._withheld_flag(name)
        if name not in self.derived:
            # In working order, so that a long chain does not become a deep recursion.
            needed = self.file.needs(name)
            for step in self.file.order:
                if step.name in needed and step.name not in self.derived:
                    self._encode(step)
        return self.derived[name]

    def learn_blends(self, trace: Trace) -> None:
        """Makes each encoded tree's blend exact for the rows that take the same route as this one."""
        for name, verdict in self._verdicts.items():
            if isinstance(verdict, TreeVerdict) and name in self.derived:
                verdict.learn_route(trace.cells)

    def _withheld_flag(self, flag: str) -> Category:
        [decision] = [name for name in self.file.decisions if withheld_flag(name) == flag]
        return Category(self.circuit, FLAG_DOMAIN, {None: self.verdict(decision).withheld})

    def _encode(self, step: Derived) -> None:
        match step:
            case Let():
                self.derived[step.name] = self.pool.arithmetic.variable(step.definition, self.variable)
            case NamedModel():
                self.derived.update(zip(step.scores, self.pool.scores(step.scorer), strict=True))
            case Decision():
                self.derived[step.name] = self.verdict(step.name).variable
            case _:
                assert_never(step)
