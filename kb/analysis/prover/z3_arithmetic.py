"""Hands a question that hangs on arithmetic to Z3, and makes the numbers that it finds read well."""

from collections.abc import Iterator, Mapping, Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from fractions import Fraction
from functools import cache

import z3

from kb.analysis.prover.circuit import Literal
from kb.analysis.prover.cone import Cone
from kb.analysis.prover.relations import Model, numeral
from kb.analysis.prover.variables import Number, exact
from kb.model import Kind
from kb.model.number import LARGEST, nearest_number
from kb.model.spelling import DAY

_RESOURCE_LIMIT = 150_000  # in Z3's own count of work, for one check
_STEPS_PER_RESOURCE = 20
_STEPS_PER_CHECK = 10_000
_STEPS_PER_ASSERTION = 1_000
_MOST_ROUNDS = 20  # of lemmas, for one question
_MOST_ROUNDS_TO_ROUND = 2  # the same for trying a rounder value
_MOST_BITS = 400  # of a model's value; Z3 does not count the work of long numbers

_DIGITS_TRIED = (1, 2, 3, 4, 6, 9, 15)
_SMALL_NUMBERS = (0, 1, -1)
_REACHES = (1, 10, 100, 1_000, 10_000, 100_000)  # how far from a preferred value to look, in its units


class Question:
    """Whether some literals can hold together, given all that their cone says."""

    def __init__(self, context: z3.Context, cone: Cone, literals: Sequence[Literal], deadline: int) -> None:
        self._context = context
        self._cone = cone
        self._work = cone.circuit.work
        self._deadline = deadline
        self._solver = z3.SimpleSolver(ctx=context)
        self._solver.set(ctrl_c=False)
        self._solver.from_string(cone.script)
        self._work.spent += _STEPS_PER_ASSERTION * cone.size
        self._resources = self._resources_used()
        self._literals = {literal: self._boolean(literal) for literal in literals}
        self._assumed = list(self._literals.values())
        self._switches: dict[str, z3.BoolRef] = {}
        self._told: set[str] = set()
        self.possible = self._solve(self._assumed, _MOST_ROUNDS)

    def core(self) -> list[Literal]:
        """If they cannot: some of the literals that cannot either."""
        core = {each.get_id() for each in self._solver.unsat_core()}
        return [literal for literal, boolean in self._literals.items() if boolean.get_id() in core]

    # If they can.

    def leaves(self) -> list[Literal]:
        """The cone's leaves, as they hold in the solution."""
        truths = (
            self._solution.eval(self._boolean(leaf), model_completion=True) for leaf in self._cone.leaves
        )
        return [
            leaf if z3.is_true(truth) else -leaf
            for leaf, truth in zip(self._cone.leaves, truths, strict=True)
        ]

    def value(self, number: Number) -> float:
        found = self._values(self._solution)(self._cone.symbols[number])
        return nearest_number(max(-exact(LARGEST), min(found, exact(LARGEST))))

    def round_off(self, preferred: Mapping[Number, float]) -> None:
        """Fixes the numbers one by one, each at its preferred value or else a short one that is close to it."""
        for number, liked in preferred.items():
            term = self._cone.term(number)
            if self._fix(f"(= {term} {numeral(exact(liked))})"):
                continue
            unit = DAY if number.domain.kind is Kind.DATETIME else 1
            for reach in (unit * each for each in _REACHES):
                if self._fix(f"(<= {numeral(exact(liked) - reach)} {term} {numeral(exact(liked) + reach)})"):
                    break
            for value in dict.fromkeys(_round_values(number, self.value(number))):
                if self._fix(f"(= {term} {numeral(value)})"):
                    break

    def _fix(self, condition: str) -> bool:
        """Adds a condition, if there is still a solution with it."""
        assumed = [*self._assumed, self._switch(condition)]
        if fits := bool(self._solve(assumed, _MOST_ROUNDS_TO_ROUND)):
            self._assumed = assumed
        return fits

    def _solve(self, assumed: list[z3.BoolRef], rounds: int) -> bool | None:
        relations = self._cone.relations
        for _ in range(rounds):
            if not (found := self._check(assumed)):
                return found
            model = self._solver.model()
            values = self._values(model)
            wrong = [relation for relation in relations if not relation.holds(values)]
            if self._dive(assumed, model):
                return True
            if any(size > _MOST_BITS for size in self._sizes):
                break
            self._tell([lemma for relation in wrong for lemma in relation.lemmas(values, relations)])
        return None

    def _dive(self, assumed: list[z3.BoolRef], model: z3.ModelRef) -> bool:
        """Looks for a real solution near a model, by making one wrong relation after another exact."""
        while True:
            values = self._values(model)
            wrong = next((each for each in self._cone.relations if not each.holds(values)), None)
            if wrong is None:
                self._solution = model
                return True
            for pin in dict.fromkeys(wrong.pins(values)):
                if self._check(pinned := [*assumed, self._switch(pin)]):
                    assumed, model = pinned, self._solver.model()
                    break
            else:
                return False

    def _tell(self, lemmas: list[str]) -> None:
        fresh = [lemma for lemma in dict.fromkeys(lemmas) if lemma not in self._told]
        self._told.update(fresh)
        self._work.spent += _STEPS_PER_ASSERTION * len(fresh)
        self._solver.from_string("".join(f"(assert {lemma})" for lemma in fresh))

    def _switch(self, condition: str) -> z3.BoolRef:
        """What to assume so that a condition holds."""
        if condition not in self._switches:
            name = f"s{len(self._switches)}"
            self._solver.from_string(f"(declare-const {name} Bool)(assert (=> {name} {condition}))")
            self._switches[condition] = z3.Bool(name, self._context)
        return self._switches[condition]

    def _check(self, assumed: list[z3.BoolRef]) -> bool | None:
        allowed = min(_RESOURCE_LIMIT, (self._deadline - self._work.spent) // _STEPS_PER_RESOURCE)
        if allowed <= 0:
            return None
        self._solver.set(rlimit=allowed)
        answer = self._solver.check(*assumed)
        before, self._resources = self._resources, self._resources_used()
        self._work.spent += _STEPS_PER_CHECK + _STEPS_PER_RESOURCE * (self._resources - before)
        return None if answer == z3.unknown else bool(answer == z3.sat)

    def _resources_used(self) -> int:
        """So far, in the whole context."""
        return int(self._solver.statistics().get_key_value("rlimit count"))

    def _boolean(self, literal: Literal) -> z3.BoolRef:
        variable = z3.Bool(f"b{abs(literal)}", self._context)
        return variable if literal > 0 else z3.Not(variable)

    def _values(self, model: z3.ModelRef) -> Model:
        self._sizes: list[int] = []

        @cache
        def value(symbol: str) -> Fraction:
            constant = (z3.Int if symbol.startswith("i") else z3.Real)(symbol, self._context)
            found = Fraction(model.eval(constant, model_completion=True).as_string())
            self._sizes.append(found.numerator.bit_length() + found.denominator.bit_length())
            return found

        return value


def _round_values(number: Number, found: float) -> Iterator[Fraction]:
    """Values on both sides of one that fits, the roundest first."""
    value = exact(found)
    if not number.domain.quantity:
        for unit in (1,) if number.domain.kind is Kind.DATE else (3600, 60, 1):
            yield from (Fraction(value // unit * unit), Fraction(-(-value // unit) * unit))
        return
    if abs(value) < 1:
        yield from map(Fraction, _SMALL_NUMBERS)
    for digits in _DIGITS_TRIED:
        for rounding, further in ((ROUND_CEILING, Context.next_plus), (ROUND_FLOOR, Context.next_minus)):
            context = Context(prec=digits, rounding=rounding)
            short = context.divide(value.numerator, value.denominator)
            for each in map(Fraction, (short, further(context, short)) if short else (short,)):
                if each.denominator == 1 or not number.whole:
                    yield each
