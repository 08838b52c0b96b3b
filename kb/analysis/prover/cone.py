"""The part of the circuit that some literals depend on, with its arithmetic, as an SMT-LIB script.

The script is linear. What is not, the products and the curves, is left to `relations`.
"""

import math
from collections.abc import Iterable
from fractions import Fraction
from typing import assert_never

from kb.analysis.prover.circuit import YES, Literal
from kb.analysis.prover.pool import Pool
from kb.analysis.prover.relations import Calendar, Multiplication, Relation, Rising, numeral
from kb.analysis.prover.steps import Choice, Curve, Floor, Product, Quotient, Step, Sum, interval_of
from kb.analysis.prover.variables import Number
from kb.model import Function

_SHARE_SLACK = Fraction(1, 10**6)  # how far from 1 rounded probabilities may add up
_MOST_POINTS = 12  # values of a factor at which its product is made exact from the start


class Cone:
    def __init__(self, pool: Pool, literals: Iterable[Literal]) -> None:
        self.arithmetic = arithmetic = pool.arithmetic
        self._lemmas = pool.lemmas
        self.circuit = arithmetic.circuit
        self.leaves: list[Literal] = []  # the variables that are neither gates nor bounds
        self.symbols: dict[Number, str] = {}  # for each number but the sums, which are written out
        self.relations: list[Relation] = []
        self._declarations: list[str] = []
        self._assertions: list[str] = []
        self._seen: set[Literal] = set()
        self._clauses: set[int] = set()
        self._terms: dict[Number, str] = {}
        self._thresholds: dict[Number, list[Fraction]] = {}
        self._floors: list[tuple[Number, Number]] = []  # arguments and results
        self._waiting: list[Literal | Number] = []
        for literal in literals:
            self.literal(literal)
        while self._waiting:
            item = self._waiting.pop()
            self._define_number(item) if isinstance(item, Number) else self._define_literal(item)
        self.is_free = not arithmetic.free.isdisjoint(self._terms)
        self._relate()

    @property
    def script(self) -> str:
        return "".join([*self._declarations, *(f"(assert {each})" for each in self._assertions)])

    @property
    def size(self) -> int:
        return len(self._assertions)

    def literal(self, literal: Literal) -> str:
        variable = abs(literal)
        if variable == YES:
            return "true" if literal > 0 else "false"
        if variable not in self._seen:
            self._seen.add(variable)
            self._declarations.append(f"(declare-const b{variable} Bool)")
            self._waiting.append(variable)
        return f"b{variable}" if literal > 0 else f"(not b{variable})"

    def term(self, number: Number | Fraction) -> str:
        if isinstance(number, Fraction):
            return numeral(number)
        if number not in self._terms:
            step = self.arithmetic.steps.get(number)
            if isinstance(step, Sum):
                self._terms[number] = self._sum(step)
            else:
                whole = number.whole and not isinstance(step, Choice | Product)
                symbol = self.symbols[number] = self._declare(whole)
                self._terms[number] = f"(to_real {symbol})" if whole else symbol
                self._waiting.append(number)
        return self._terms[number]

    def _declare(self, whole: bool = False) -> str:
        symbol = f"{'i' if whole else 'x'}{len(self._declarations)}"
        self._declarations.append(f"(declare-const {symbol} {'Int' if whole else 'Real'})")
        return symbol

    def _sum(self, step: Sum) -> str:
        parts = []
        for (literal, number), factor in step.terms:
            part = numeral(factor) if number is None else f"(* {numeral(factor)} {self.term(number)})"
            parts.append(part if literal == YES else f"(ite {self.literal(literal)} {part} 0.0)")
        return f"(+ 0.0 {' '.join(parts)})"

    def _define_literal(self, variable: Literal) -> None:
        circuit, name = self.circuit, f"b{variable}"
        if variable in circuit.bounds:
            number, cut = circuit.bounds[variable]
            value, strict = number.threshold(cut)
            self._thresholds.setdefault(number, []).append(value)
            term, present = self.term(number), self.literal(-number.missing)
            self._assertions.append(
                f"(= {name} (and {present} ({'>' if strict else '>='} {term} {numeral(value)})))"
            )
            if number.whole:
                self._assertions.append(f"(or {name} (not {present}) (<= {term} {numeral(value - 1)}))")
        elif gate := circuit.gate(variable):
            operator = "ite" if gate.is_choice else "and"
            self._assertions.append(f"(= {name} ({operator} {' '.join(map(self.literal, gate.inputs))}))")
        else:
            self.leaves.append(variable)
        for index in circuit.clauses_with(variable):
            # Many clauses may name a bound, such as regions set aside. Only lemmas are worth the room.
            tells = variable not in circuit.bounds or tuple(circuit.clauses[index]) in self._lemmas
            if tells and index not in self._clauses:
                self._clauses.add(index)
                self._assertions.append(f"(or {' '.join(map(self.literal, circuit.clauses[index]))})")

    def _define_number(self, number: Number) -> None:
        term, step = self._terms[number], self.arithmetic.steps.get(number)
        for operator, end in zip((">=", "<="), interval_of(number), strict=True):
            if isinstance(end, Fraction):
                self._assertions.append(f"({operator} {term} {numeral(end)})")
        if step is not None:
            self._define_step(term, step)
        for shares in self.arithmetic.distributions:
            if number in shares:
                total = f"(+ 0.0 {' '.join(map(self.term, shares))})"
                self._assertions.append(
                    f"(<= {numeral(1 - _SHARE_SLACK)} {total} {numeral(1 + _SHARE_SLACK)})"
                )

    def _define_step(self, result: str, step: Step) -> None:
        match step:
            case Floor(argument):
                term = self.term(argument)
                self._assertions.append(f"(and (<= {result} {term}) (< {term} (+ {result} 1.0)))")
            case Choice(cases):
                for literal, value in cases:
                    equation = "true" if value is None else f"(= {result} {self.term(value)})"
                    self._assertions.append(f"(=> {self.literal(literal)} {equation})")
            case Product(left, right) | Quotient(left, right):
                self.term(left), self.term(right)
            case Curve(argument):
                self.term(argument)
            case Sum():
                pass
            case _:
                assert_never(step)

    def _relate(self) -> None:
        """Each relation comes after those that it reads."""
        for result, step in self.arithmetic.steps.items():
            if result not in self.symbols:
                continue
            relation: Relation
            match step:
                case Product(left, right):
                    relation = self._multiplication(left, right, self._named(result))
                case Quotient(dividend, divisor):
                    relation = self._multiplication(result, divisor, product := self._declare())
                    self._assertions.append(
                        f"(or (= {self.term(divisor)} 0.0) (= {product} {self.term(dividend)}))"
                    )
                case Curve(argument):
                    kind = Calendar if step.shape is Function.CALENDAR else Rising
                    relation = kind(step, self._named(argument), self._named(result), self._points(result))
                case Floor(argument):
                    self._relate_floors(argument, result)
                    continue
                case Sum() | Choice():
                    continue
                case _:
                    assert_never(step)
            self._assertions += relation.axioms(self.relations)
            self.relations.append(relation)

    def _relate_floors(self, argument: Number, result: Number) -> None:
        """What Z3 would learn of two floors only by cutting planes, which it seldom finds in time."""
        x, k = self.term(argument), self.term(result)
        for other, floor in self._floors[-_MOST_POINTS:]:
            y, m = self.term(other), self.term(floor)
            if line := self.arithmetic.line(argument, other):
                (rise, run), offset = line[0].as_integer_ratio(), line[1]
                least = math.floor(min(0, rise) + run * (offset - 1)) + 1
                most = math.ceil(rise + run * offset) - 1 if rise > 0 else math.floor(run * offset)
                gap = f"(- (* {numeral(run)} {m}) (* {numeral(rise)} {k}))"
                self._assertions.append(f"(<= {numeral(least)} {gap} {numeral(most)})")
            elif self._factors(argument) == self._factors(other):  # as for one formula on two records
                self._assertions += [f"(=> (<= {x} {y}) (<= {k} {m}))", f"(=> (<= {y} {x}) (<= {m} {k}))"]
        self._floors.append((argument, result))

    def _factors(self, number: Number) -> set[Fraction]:
        step = self.arithmetic.steps.get(number)
        return (
            {factor for (_, each), factor in step.terms if each} if isinstance(step, Sum) else {Fraction(1)}
        )

    def _multiplication(self, left: Number, right: Number, product: str) -> Multiplication:
        names = self._named(left), self._named(right), product
        return Multiplication(
            *names,
            self._points(left),
            self._points(right),
            (left.whole, right.whole),
            self.arithmetic.line(left, right),
        )

    def _named(self, number: Number) -> str:
        """A real symbol for a number, so that a model gives its value."""
        symbol = self.symbols.get(number, "")
        if not symbol.startswith("x"):
            symbol = f"n{list(self._terms).index(number)}"
            if (declaration := f"(declare-const {symbol} Real)") not in self._declarations:
                self._declarations.append(declaration)
                self._assertions.append(f"(= {symbol} {self._terms[number]})")
        return symbol

    def _points(self, number: Number) -> list[Fraction]:
        """The values of a number that are likely to matter."""
        step, ends = self.arithmetic.steps.get(number), interval_of(number)
        values: list[object] = [*ends, *self._thresholds.get(number, ())]
        if isinstance(step, Choice):
            values += [value for _, value in step.cases]
        elif number.whole and number.highest - number.lowest < _MOST_POINTS:
            values += map(Fraction, range(int(number.lowest), int(number.highest)))
        return list(dict.fromkeys(each for each in values if isinstance(each, Fraction)))[:_MOST_POINTS]
