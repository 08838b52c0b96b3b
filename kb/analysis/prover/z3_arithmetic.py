"""Hands a question that hangs on arithmetic to Z3, and makes the numbers that it finds read well."""

from collections.abc import Iterator, Mapping, Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from fractions import Fraction

import z3

from kb.analysis.prover.circuit import Literal
from kb.analysis.prover.cone import Cone
from kb.analysis.prover.relations import numeral
from kb.analysis.prover.variables import Number, exact
from kb.model import Kind
from kb.model.number import LARGEST, nearest_number
from kb.model.spelling import DAY

_RESOURCE_LIMIT = 150_000  # in Z3's own count of work, for one check
_STEPS_PER_RESOURCE = 8
_STEPS_PER_CHECK = 10_000
_STEPS_PER_ASSERTION = 500
_MOST_ROUNDS = 20  # of lemmas, for one question
_MOST_ROUNDS_TO_ROUND = 2  # the same for trying a rounder value
_MOST_BITS = 400  # of a model's value; Z3 does not count the work of long numbers

_MOST_FRACTIONS = 8  # solutions that no record can hold, ruled out one by one
_MOST_GUESSES = 3
_LARGEST = exact(LARGEST)

_DIGITS_TRIED = (1, 2, 3, 4, 6, 9, 15)
_SMALL_NUMBERS = (0, 1, -1)
_REACHES = (1, 10, 100, 1_000, 10_000, 100_000)  # how far from a preferred value to look, in its units


class _Model:
    """The solver's last model. Call it with a symbol for that symbol's value."""

    def __init__(self, solver: z3.Solver) -> None:
        self._model = solver.model()
        self._values: dict[str, Fraction] = {}

    def __call__(self, symbol: str) -> Fraction:
        if symbol not in self._values:
            constant = (z3.Int if symbol.startswith("i") else z3.Real)(symbol, self._model.ctx)
            self._values[symbol] = Fraction(self._model.eval(constant, model_completion=True).as_string())
        return self._values[symbol]

    def holds(self, boolean: z3.BoolRef) -> bool:
        return bool(z3.is_true(self._model.eval(boolean, model_completion=True)))

    @property
    def bits(self) -> int:
        """The length of the longest value read so far."""
        return max(
            (part.bit_length() for each in self._values.values() for part in each.as_integer_ratio()),
            default=0,
        )


class Question:
    """Whether some literals can hold together, given all that their cone says."""

    def __init__(
        self,
        context: z3.Context,
        cone: Cone,
        literals: Sequence[Literal],
        inputs: Mapping[Number, float],
        deadline: int,
    ) -> None:
        """`inputs` are the numbers that a record gives, each with the value that is preferred for it."""
        self._inputs = inputs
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
        self._solution: _Model
        self.possible = self._settle()

    def core(self) -> list[Literal]:
        """If they cannot: some of the literals that cannot either."""
        core = {each.get_id() for each in self._solver.unsat_core()}
        return [literal for literal, boolean in self._literals.items() if boolean.get_id() in core]

    # If they can.

    def leaves(self) -> list[Literal]:
        """The cone's leaves, as they hold in the solution."""
        return [leaf if self._solution.holds(self._boolean(leaf)) else -leaf for leaf in self._cone.leaves]

    def value(self, number: Number) -> float:
        return nearest_number(max(-_LARGEST, min(self._exact_value(number), _LARGEST)))

    def _exact_value(self, number: Number) -> Fraction:
        return self._solution(self._cone.symbols[number])

    def round_off(self) -> None:
        """Fixes the inputs one by one, each at its preferred value or else a short one close to it."""
        self._deadline = (
            self._work.spent + self._deadline
        ) // 2  # so that the example can still be confirmed
        for number, liked in self._inputs.items():
            term, centre = self._cone.term(number), exact(liked)
            if self._keep(f"(= {term} {numeral(centre)})"):
                continue
            unit = DAY if number.domain.kind is Kind.DATETIME else 1
            for reach in (unit * each for each in _REACHES):
                if self._keep(f"(<= {numeral(centre - reach)} {term} {numeral(centre + reach)})"):
                    break
            any(map(self._keep, self._short_values(number)))

    def _settle(self) -> bool | None:
        asked = self._assumed
        for _ in range(_MOST_FRACTIONS):
            found = self._solve(asked, _MOST_ROUNDS)
            if found is False or (found is None and not self._guess()):
                return found
            if (stuck := self._make_decimal()) is None:
                return True
            self._assumed = asked
            self._tell([f"(not (= {self._cone.term(stuck)} {numeral(self._exact_value(stuck))}))"])
        return None

    def _guess(self) -> bool:
        """Whether there is a solution with one input at its preferred value. Dates, the hardest, go first."""
        hardest = sorted(self._inputs, key=lambda number: number.domain.quantity)[:_MOST_GUESSES]
        return any(self._fix(f"(= {self._cone.term(n)} {numeral(exact(self._inputs[n]))})") for n in hardest)

    def _make_decimal(self) -> Number | None:
        """Moves the solution off values such as 1/3, which no record holds. Returns an input that stays."""
        while odd := [each for each in self._inputs if self._exact_value(each) != exact(self.value(each))]:
            if not any(map(self._fix, self._short_values(odd[0]))):
                return odd[0]
        return None

    def _short_values(self, number: Number) -> list[str]:
        values = dict.fromkeys(_round_values(number, self.value(number)))
        return [f"(= {self._cone.term(number)} {numeral(value)})" for value in values]

    def _keep(self, condition: str) -> bool:
        """As `_fix`, for a solution that a record can hold."""
        assumed, solution = self._assumed, self._solution
        if self._fix(condition) and self._make_decimal() is None:
            self._assumed = [*assumed, self._switch(condition)]
            return True
        self._assumed, self._solution = assumed, solution
        return False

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
            model = _Model(self._solver)
            wrong = [relation for relation in relations if not relation.holds(model)]
            if self._dive(assumed, model):
                return True
            if model.bits > _MOST_BITS:
                break
            self._tell([lemma for relation in wrong for lemma in relation.lemmas(model, relations)])
        return None

    def _dive(self, assumed: list[z3.BoolRef], model: _Model) -> bool:
        """Looks for a real solution near a model, by making one wrong relation after another exact."""
        while wrong := next((each for each in self._cone.relations if not each.holds(model)), None):
            for pin in dict.fromkeys(wrong.pins(model)):
                if self._check(pinned := [*assumed, self._switch(pin)]):
                    assumed, model = pinned, _Model(self._solver)
                    break
            else:
                return False
        self._solution = model
        return True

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
