"""One rule file as literals of a solver."""

from collections.abc import Mapping
from typing import assert_never

from kb.analysis.prover.circuit import YES, Literal
from kb.analysis.prover.policies import ListVerdict, Verdict, VoteVerdict, verdict_for
from kb.analysis.prover.pool import Pool
from kb.analysis.prover.terms import TermEncoding
from kb.analysis.prover.variables import Category, Variable, exact
from kb.engine.record import Engine, Facts, Trace
from kb.engine.terms import FLAG_DOMAIN
from kb.model import (
    CalendarCall,
    Call,
    Comparison,
    Count,
    Decision,
    Definition,
    Derived,
    Domain,
    Has,
    Holds,
    Items,
    Kind,
    Let,
    NamedModel,
    Not,
    Pattern,
    Points,
    Reasons,
    SameText,
    Share,
    Text,
    is_number,
)
from kb.model.domain import BOOLEAN
from kb.model.rule_file import withheld_flag
from kb.model.spelling import fold


class Encoding(TermEncoding):
    """Only what a question mentions is encoded."""

    def __init__(self, pool: Pool, engine: Engine, twins: Mapping[str, str]) -> None:
        super().__init__(pool, engine, twins)
        self.derived: dict[str, Variable] = {}  # the LETs, scores and decisions encoded so far
        self.own_inputs: dict[str, Variable] = {}  # those that this file does not share with the others
        self._verdicts: dict[str, Verdict] = {}
        self._constants: Facts = {}  # the LETs that no input affects

    def verdict(self, name: str) -> Verdict:
        if name not in self._verdicts:
            self._verdicts[name] = verdict_for(self, self.engine.judges[name])
        return self._verdicts[name]

    def variable(self, name: str) -> Variable:
        if name in self.file.inputs:
            return self.own_inputs.get(name) or self.pool.input(self.twins.get(name, name))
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
        """Makes each encoded blend and vote share exact for the rows that take the same route as this one."""
        for name, verdict in self._verdicts.items():
            if name in self.derived:
                verdict.learn_route(trace.cells)

    def _withheld_flag(self, flag: str) -> Category:
        [decision] = [name for name in self.file.decisions if withheld_flag(name) == flag]
        return Category(self.circuit, FLAG_DOMAIN, {None: self.verdict(decision).withheld})

    def _encode(self, step: Derived) -> None:
        match step:
            case Let():
                self.derived[step.name] = self._constant(step) or self._defined(step.definition)
            case NamedModel():
                scores = self.pool.scores(step.scorer, self.twins_read(step.scorer))
                self.derived.update(zip(step.scores, scores, strict=True))
            case Decision():
                self.derived[step.name] = self.verdict(step.name).variable
            case _:
                assert_never(step)

    def _constant(self, let: Let) -> Variable | None:
        """A formula of constants, such as a monthly rate to the 360th power, as the engine works it out."""
        if not isinstance(let.definition, Call) or not all(
            map(self._constants.__contains__, self.file.uses[let.name])
        ):
            return None
        value = self.engine.workers[let.name](Trace(self._constants, {}, {}))
        if not is_number(value):
            return None
        self._constants[let.name] = value
        return self.pool.arithmetic.constant(exact(value))

    def _defined(self, definition: Definition) -> Variable:
        """Restates `kb.engine.lets`."""
        circuit, arithmetic = self.circuit, self.pool.arithmetic
        match definition:
            case float() | int() | str() | Call() | CalendarCall():
                return arithmetic.variable(definition, self.variable)
            case Text(value):
                return Category(circuit, Domain(Kind.SET, (value,)), {value: YES})
            case Items():
                return Category(circuit, FLAG_DOMAIN, {None: YES})
            case Holds(condition):
                true = self.true(condition)
                return self._truth(true, missing=circuit.all([-true, -self.true(Not(condition))]))
            case Comparison(left, op, right):
                sides = [arithmetic.variable(side, self.variable) for side in (left, right)]
                true = dict(zip("<=>", arithmetic.order(*sides), strict=True))[op]
                return self._truth(true, circuit.any([side.missing for side in sides]))
            case SameText(left, right):
                one, other = self._text(left), self._text(right)
                same = (
                    self.pool.texts.same(one, other)
                    if one and other
                    else self.pool.unknown((self, definition))
                )
                return self._truth(same, circuit.any([self._blank(left), self._blank(right)]))
            case Pattern(name):
                text = self._text(name)
                fits = (
                    self.pool.texts.fits(text, definition) if text else self.pool.unknown((self, definition))
                )
                return self._truth(fits, self._blank(name))
            case Has() | Count():
                verdict = self.verdict(definition.decision)
                assert isinstance(verdict, ListVerdict)
                if isinstance(definition, Count):
                    return verdict.count()
                return self._truth(verdict.has(definition.value), verdict.variable.missing)
            case Share(decision, value):
                return self.verdict(decision).share(value)
            case Points(decision):
                verdict = self.verdict(decision)
                assert isinstance(verdict, VoteVerdict)
                return verdict.points
            case Reasons(decision):
                return self.verdict(decision).reasons()
            case _:
                assert_never(definition)

    def _truth(self, holds: Literal, missing: Literal) -> Category:
        true, false = (self.circuit.all([-missing, each]) for each in (holds, -holds))
        return Category(self.circuit, BOOLEAN, {"true": true, "false": false, None: missing})

    def _blank(self, name: str) -> Literal:
        return self.within(name, self.engine.space.cells[name].blank)

    def _text(self, name: str) -> Category | None:
        """Its variable, unless that is another file's reading: a number, or `3.0` for this one's `3`."""
        variable = self.variable(name)
        for word in self._aliases.get(name, ()):
            if fold(str(self.engine.readers[name].read(word) or word)) != fold(word):
                return None
        return variable if isinstance(variable, Category) else None
