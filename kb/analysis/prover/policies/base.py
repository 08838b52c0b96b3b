"""What every policy shares: OVERRIDE comes first, then the rules, and DEFAULT last."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from fractions import Fraction
from functools import cached_property
from typing import Generic, TypeVar

from kb.analysis.prover.arithmetic import Part
from kb.analysis.prover.circuit import NO, YES, Circuit, Literal
from kb.analysis.prover.terms import TermEncoding
from kb.analysis.prover.variables import Category, Listing, Number, Values, Variable, exact
from kb.engine.outcome import class_shares
from kb.engine.policies import Judge
from kb.engine.terms import Sense
from kb.model import Computed, Conclusion, Domain, Role, Value, tests

JudgeT = TypeVar("JudgeT", bound=Judge, covariant=True)
# For each conclusion, and None for no decision, the literal that says that it is the one.
Conclusions = dict[Conclusion | None, Literal]
Cases = Iterable[tuple[Conclusion | None, Literal]]  # the same, but a conclusion may come more than once
ByPosition = dict[int, Literal]  # a literal for each rule


def by_value(cases: Cases) -> dict[Conclusion | None, list[Literal]]:
    groups: dict[Conclusion | None, list[Literal]] = {}
    for value, literal in cases:
        groups.setdefault(value, []).append(literal)
    return groups


def any_by_value(circuit: Circuit, cases: Cases) -> Conclusions:
    """For each value, that one of its cases holds."""
    return {value: circuit.any(literals) for value, literals in by_value(cases).items()}


class BaseVerdict(ABC, Generic[JudgeT]):
    """One decision as literals, each a statement about a row. Gates are built on first use.

    Lists about rules go by position in `decision.rules`. The value None stands for no decision.
    """

    def __init__(self, encoding: TermEncoding, judge: JudgeT) -> None:
        self.encoding = encoding
        self.circuit = encoding.circuit
        self.pool = encoding.pool
        self.judge = judge
        self.decision = judge.decision

    @property
    def enumerated(self) -> bool:
        """Whether its conclusions are constants, of which the policy picks one."""
        return not (self.decision.computed or self.decision.traits.collects)

    # What each policy says for itself. All of it leaves the overrides aside.

    @property
    @abstractmethod
    def fires(self) -> list[Literal]:
        """For each rule, that its whole path is true."""

    @property
    @abstractmethod
    def covered(self) -> Literal:
        """That some rule takes the row, or a part of it."""

    @abstractmethod
    def by_rules(self) -> Conclusions:
        """What the policy makes of the rules, where it does not leave the row to DEFAULT."""

    @abstractmethod
    def _consults_unknown_rule(self) -> Literal:
        """That the policy has to consult a rule that a blank in a required input leaves unknown."""

    def _lone_rules(self) -> ByPosition:
        """For each rule that can, that it alone gives the outcome."""
        return {}

    def _joint_rules(self) -> ByPosition:
        """For each rule that can, that it has a part in an outcome of several."""
        return {}

    def _joint_shares(self, name: str) -> list[Part]:
        """A class's probability in an outcome of several rules, and where there is one."""
        return []

    def _prevails(self, place: int) -> Literal:
        """That a rule with a part in the outcome concluded what was decided, where rules compete."""
        conclusion = self.judge.written[place].conclusion
        competes = isinstance(conclusion, str) and not self.decision.traits.collects
        return self.values[conclusion] if competes else YES

    def learn_route(self, cells: Mapping[str, int]) -> None:
        """Adds lemmas about its free variables, for the rows that meet the same rules as this one."""

    # Overrides.

    @cached_property
    def _reaches_override(self) -> list[Literal]:
        """For each override, and for the rules at the end, that no override before it stops the row."""
        stops = [self.encoding.true(rule.condition, Sense.POSSIBLE) for rule in self.decision.overrides]
        return self.circuit.none_before(stops)

    @cached_property
    def passes_overrides(self) -> Literal:
        """That every override is false."""
        return self._reaches_override[-1]

    @cached_property
    def override_decides(self) -> list[Literal]:
        """For each override, that it decides."""
        pairs = zip(self.decision.overrides, self._reaches_override, strict=False)
        return [self.circuit.all([self.encoding.true(rule.condition), reached]) for rule, reached in pairs]

    @cached_property
    def override_blocks(self) -> list[Literal]:
        """For each override, that a blank leaves it unknown, so that there is no decision."""
        reaches = self._reaches_override
        return [
            self.circuit.all([reaches[number], -reaches[number + 1], -decides])
            for number, decides in enumerate(self.override_decides)
        ]

    # Blanks in required inputs; see `kb.engine.withholding`.

    @cached_property
    def may_be_withheld(self) -> bool:
        """Whether the solver ranges over rows with a blank in a required input that the rules read."""
        sources = self.judge.space.blank_sources_of([*self.decision.names, *self.decision.computed])
        return any(self.encoding.variable(source).missing != NO for source in sources)

    @cached_property
    def withheld_by_rules(self) -> Literal:
        """That the row passes the overrides, and then gets no decision for want of a required input."""
        if not self.may_be_withheld:
            return NO
        return self.circuit.all([self.passes_overrides, self._consults_unknown_rule()])

    @cached_property
    def withheld(self) -> Literal:
        """That the row gets no decision for want of a required input, in an override or in a rule."""
        if not self.may_be_withheld:
            return NO
        cases = [self.withheld_by_rules]
        for rule, blocks in zip(self.decision.overrides, self.override_blocks, strict=True):
            cases.append(self.circuit.all([blocks, self._lacks_input(t.name for t in tests(rule.condition))]))
        for place, fails in self.formula_fails.items():
            conclusion = self.judge.written[place].conclusion
            assert isinstance(conclusion, Computed)
            cases.append(self.circuit.all([fails, self._lacks_input([conclusion.name])]))
        return self.circuit.any(cases)

    def _lacks_input(self, names: Iterable[str]) -> Literal:
        sources = self.judge.space.blank_sources_of(names)
        return self.circuit.any([self.encoding.holds(self.judge.space.missing(each)) for each in sources])

    # The default.

    @cached_property
    def uses_default(self) -> Literal:
        """That the row is left to DEFAULT, or without one falls into a gap."""
        return self.circuit.all([self.passes_overrides, -self.covered])

    @property
    def default_conclusion(self) -> Conclusion | None:
        """None if there is no DEFAULT, or if it asks a model."""
        default = self.decision.default
        return None if default is None or default.from_model else default.conclusion

    @cached_property
    def by_default(self) -> Conclusions:
        if self.model_choice is None:
            return {self.default_conclusion: YES}
        return {name: self.model_choice.equals(name) for name in self.decision.classes}

    @cached_property
    def model_choice(self) -> Category | None:
        """For `DEFAULT ... FROM`, the class that the model gives: a free variable."""
        model = self.encoding.engine.default_model(self.decision)
        if model is None:
            return None
        return self.pool.model_choice(
            model.scorer, self.decision.classes, self.encoding.twins_read(model.scorer)
        )

    # The whole decision.

    def decides(self, position: int) -> Literal:
        """That a rule has a say: it fires, and nothing takes the row before it."""
        return self.circuit.all([self.passes_overrides, self.fires[position]])

    def value(self, value: Value | None) -> Literal:
        """That the decision comes to this class, number or list."""
        self.encoding.variable(self.decision.name)  # so that examples are held to the engine's decision
        return (
            self.values.get(value, NO) if self.enumerated else self.encoding.equals(self.decision.name, value)
        )

    @cached_property
    def blocked(self) -> Literal:
        """That a blank stops the row before any conclusion is drawn."""
        return self.circuit.any([*self.override_blocks, self.withheld_by_rules])

    @cached_property
    def to_rules(self) -> Literal:
        return self.circuit.all([self.passes_overrides, -self.withheld_by_rules])

    @cached_property
    def to_default(self) -> Literal:
        return self.circuit.all([self.uses_default, -self.withheld_by_rules])

    @cached_property
    def values(self) -> Conclusions:
        """For each class, or number or formula that is concluded, that the decision comes from it."""
        circuit = self.circuit
        override_values = [rule.conclusion for rule in self.decision.overrides]
        cases: Cases = [
            *zip(override_values, self.override_decides, strict=True),
            (None, self.blocked),
            *((value, circuit.all([self.to_rules, literal])) for value, literal in self.by_rules().items()),
            *((value, circuit.all([self.to_default, literal])) for value, literal in self.by_default.items()),
        ]
        values = any_by_value(circuit, cases)
        fails = circuit.any(self.formula_fails.values())
        return {
            value: circuit.any([literal, fails]) if value is None else circuit.all([literal, -fails])
            for value, literal in values.items()
        }

    @cached_property
    def _lone_parts(self) -> dict[int, Literal]:
        """By place, that a rule, an override or the default alone gives the outcome."""
        judge, circuit = self.judge, self.circuit
        parts = dict(zip(judge.override_places, self.override_decides, strict=True))
        parts |= {
            judge.rule_places[at]: circuit.all([self.to_rules, each])
            for at, each in self._lone_rules().items()
        }
        return parts | {
            at: self.to_default for at, rule in enumerate(judge.written) if rule.role is Role.DEFAULT
        }

    @cached_property
    def parts(self) -> dict[int, Literal]:
        """By place, in file order, that a rule has a part in the outcome."""
        parts = self._lone_parts.copy()
        for position, literal in self._joint_rules().items():
            place = self.judge.rule_places[position]
            parts[place] = self.circuit.any(
                [parts.get(place, NO), self.circuit.all([self.to_rules, literal])]
            )
        return dict(sorted(parts.items()))

    @cached_property
    def formula_fails(self) -> dict[int, Literal]:
        """By place, for each rule with a formula, that it has a part and the formula has no value."""
        return {
            place: self.circuit.all([self.parts[place], self.number_at(place).missing])
            for place, rule in enumerate(self.judge.written if self.decision.computed else ())
            if isinstance(rule.conclusion, Computed)
        }

    def number_at(self, place: int) -> Number:
        """What a rule of a numeric decision concludes."""
        return self._number(self.judge.written[place].conclusion)

    def _number(self, conclusion: Conclusion) -> Number:
        if isinstance(conclusion, Computed):
            return self.pool.arithmetic.variable(conclusion.name, self.encoding.variable)
        assert isinstance(conclusion, float | int)
        return self.pool.arithmetic.constant(exact(conclusion))

    @cached_property
    def variable(self) -> Variable:
        """The decision as other rules test it."""
        domain, values = self.encoding.file.domains[self.decision.name], self.values
        if self.decision.computed:
            cases = [(each, self._number(value)) for value, each in values.items() if value is not None]
            return self.pool.arithmetic.choice([*cases, *self._means()], values[None])
        constants: Values = {value: each for value, each in values.items() if isinstance(value, Value | None)}
        return (
            self._as_number(domain, constants)
            if domain.numeric
            else Category(self.circuit, domain, constants)
        )

    def _as_number(self, domain: Domain, values: Values) -> Number:
        return self.pool.decided_number(domain, values)

    def _means(self) -> list[Part]:
        """For a decision with formulas: the numbers that are none of its conclusions."""
        return []

    # What dotted names stand for.

    def share(self, name: str) -> Number:
        """A class's probability."""
        decision, cases = self.decision, self._joint_shares(name)
        for place, literal in self._lone_parts.items():
            rule = self.judge.written[place]
            if not rule.from_model:
                cases.append((literal, exact(class_shares(rule, decision)[decision.rank[name]])))
            elif (score := f"{decision.default_model}.{name}") in self.encoding.file.domains:
                cases.append((literal, self._number(Computed(score))))
            else:
                cases.append((literal, Fraction(0)))
        return self.pool.arithmetic.choice(cases, self.variable.missing)

    def reasons(self) -> Listing:
        """Restates `kb.engine.reasons`: the wording of what decided, each once."""
        circuit, items, said = self.circuit, [], dict[str, Literal]()
        for place, part in self.parts.items():
            if (wording := self.decision.written_out[place].because) is not None:
                speaks, before = circuit.all([part, self._prevails(place)]), said.get(wording, NO)
                items.append((circuit.all([speaks, -before]), wording))
                said[wording] = circuit.any([speaks, before])
        return Listing(circuit, items, self.variable.missing)
