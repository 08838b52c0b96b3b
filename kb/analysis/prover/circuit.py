"""Boolean gates on a SAT solver, each a new variable that clauses tie to its inputs (a Tseitin encoding).

Equal gates are built once, so two files that say the same thing get the very same literals.
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import Any, NamedTuple

import pycryptosat

from kb.analysis.prover.budget import Work

Literal = int  # the number of a SAT variable, or its negative for the negation
YES: Literal = 1  # always holds
NO: Literal = -YES

# The solver does not say how much work it did, so it is run in slices of so many conflicts, each twice the
# last. The longest slice is short enough for Ctrl-C to be seen soon.
_FIRST_SLICE, _LONGEST_SLICE = 16, 4_096
_STEPS_PER_CALL = 300
_STEPS_PER_CONFLICT = 400
_SIZE_PER_STEP = 10  # a conflict also propagates through about a tenth of the circuit
# Our questions are many and easy, so the solver's pauses to simplify or to search locally never pay.
_OPTIONS = {"schedsimp": "0", "sls": "0"}


class Assignment:
    """Truth values that satisfy the circuit. Ask `literal in assignment`."""

    def __init__(self, truths: Sequence[bool | None]) -> None:
        self._truths = truths  # by the number of the variable

    def __contains__(self, literal: Literal) -> bool:
        number = abs(literal)
        true = number < len(self._truths) and bool(self._truths[number])
        return true == (literal > 0)


class Gate(NamedTuple):
    is_choice: bool  # if-then-else; any other gate is an AND
    inputs: tuple[Literal, ...]


class Circuit:
    def __init__(self, work: Work) -> None:
        self.work = work
        self.size = 1  # the number of variables
        self._sat = pycryptosat.Solver(options=_OPTIONS)
        self._gates: dict[tuple[Literal | str, ...], Literal] = {}
        self._truths: Sequence[bool | None] = ()
        self._by_output: dict[Literal, Gate] = {}
        self._by_variable: dict[Literal, list[int]] = {}
        self._indexed = 0  # clauses
        self.bounds: dict[Literal, tuple[Any, float]] = {}  # for each bound of a `Number`, that and its cut
        self.clauses: list[Sequence[Literal]] = []  # those that were required
        # Adds a clause that follows from what the gates and the numbers mean, so that Z3 need not be told.
        self.imply: Callable[[Sequence[Literal]], None] = self._sat.add_clause
        self.imply([YES])

    def require(self, clause: Sequence[Literal]) -> None:
        """From now on, one of these literals must hold."""
        self.clauses.append(clause)
        self.imply(clause)

    def gate(self, variable: Literal) -> Gate | None:
        """The gate whose output it is."""
        for key, output in islice(reversed(self._gates.items()), len(self._gates) - len(self._by_output)):
            inputs = tuple([each for each in key if isinstance(each, int)])
            self._by_output[output] = Gate(len(inputs) < len(key), inputs)
        return self._by_output.get(variable)

    def clauses_with(self, variable: Literal) -> Sequence[int]:
        """Indices into `clauses`."""
        for index in range(self._indexed, len(self.clauses)):
            for literal in self.clauses[index]:
                self._by_variable.setdefault(abs(literal), []).append(index)
        self._indexed = len(self.clauses)
        return self._by_variable.get(variable, ())

    def grounds(self, literals: Iterable[Literal], assignment: Assignment | None = None) -> list[Literal]:
        """Simpler literals that make these hold. With an assignment, an OR gives way to a part that holds."""
        found: dict[Literal, bool] = {YES: False}  # for each literal met, whether it is kept
        waiting = list(literals)
        while waiting:
            if (literal := waiting.pop()) in found:
                continue
            gate, parts = self.gate(abs(literal)), list[Literal]()
            if gate and literal > 0 and not gate.is_choice:
                parts = list(gate.inputs)
            elif gate and assignment and gate.is_choice:
                test, then, otherwise = gate.inputs
                side, value = (test, then) if test in assignment else (-test, otherwise)
                parts = [side, value if literal > 0 else -value]
            elif gate and assignment:
                holding = [-part for part in gate.inputs if -part in assignment]
                parts = [next((part for part in holding if part in found), holding[0])]
            found[literal] = not parts
            waiting += parts
        return [literal for literal, kept in found.items() if kept]

    def fresh(self) -> Literal:
        """A new variable, which nothing constrains."""
        self.size += 1
        return self.size

    def all(self, literals: Iterable[Literal]) -> Literal:
        parts = set(literals)
        parts.discard(YES)
        if NO in parts:
            return NO
        if len(parts) < 2:
            return parts.pop() if parts else YES
        key = tuple(sorted(parts))
        gate = self._gates.get(key)
        if gate is None:
            negated = [-part for part in key]
            if not parts.isdisjoint(negated):
                return NO
            gate = self._gates[key] = self.fresh()
            for part in key:
                self.imply([-gate, part])
            self.imply([gate, *negated])
        return gate

    def any(self, literals: Iterable[Literal]) -> Literal:
        return -self.all([-literal for literal in literals])

    def choose(self, test: Literal, then: Literal, otherwise: Literal) -> Literal:
        """If-then-else."""
        if test == NO:
            return otherwise
        if test == YES or then == otherwise:
            return then
        if then == YES:
            return self.any([test, otherwise])
        if then == NO:
            return self.all([-test, otherwise])
        if otherwise in (YES, NO):
            return self.choose(-test, otherwise, then)
        key = ("choose", test, then, otherwise)
        gate = self._gates.get(key)
        if gate is None:
            gate = self._gates[key] = self.fresh()
            for side, value in ((test, then), (-test, otherwise)):
                self.imply([-side, -value, gate])
                self.imply([-side, value, -gate])
            # These follow from the others, but let the solver propagate before it knows the test.
            self.imply([-then, -otherwise, gate])
            self.imply([then, otherwise, -gate])
        return gate

    def differ(self, first: Literal, second: Literal) -> Literal:
        """Exclusive or."""
        if abs(first) == abs(second):
            return NO if first == second else YES
        return self.choose(first, -second, second)

    def none_before(self, literals: Iterable[Literal]) -> list[Literal]:
        """For each index, and for the end, that no literal before it holds."""
        chain = [YES]
        for literal in literals:
            chain.append(self.all([chain[-1], -literal]))
        return chain

    def firsts(self, literals: Sequence[Literal]) -> list[Literal]:
        """For each literal, that it is the first to hold."""
        pairs = zip(literals, self.none_before(literals), strict=False)
        return [self.all([literal, none_before]) for literal, none_before in pairs]

    def repeats(self, literals: Sequence[Literal]) -> list[Literal]:
        """For each literal, that it holds and is not the first to."""
        pairs = zip(literals, self.none_before(literals), strict=False)
        return [self.all([literal, -none_before]) for literal, none_before in pairs]

    def several(self, literals: Sequence[Literal]) -> Literal:
        """That two or more hold."""
        return self.any(self.repeats(literals))

    def solve(self, assumptions: Sequence[Literal], deadline: int) -> bool | None:
        """Whether the assumptions can hold together; None if the deadline comes first."""
        work, sat = self.work, self._sat
        if sat.nb_vars() < self.size:  # it refuses to assume a variable that no clause has named
            self.imply([self.size, -self.size])
        conflicts = _FIRST_SLICE
        while work.spent < deadline:
            answer: bool | None
            answer, self._truths = sat.solve(assumptions, confl_limit=conflicts)
            work.spent += _STEPS_PER_CALL + self.size
            if answer is not None:
                return answer
            work.spent += conflicts * (_STEPS_PER_CONFLICT + self.size // _SIZE_PER_STEP)
            conflicts = min(2 * conflicts, _LONGEST_SLICE)
        return None

    def assignment(self) -> Assignment:
        """After a solve that succeeded."""
        return Assignment(self._truths)

    def core(self) -> set[Literal]:
        """After a solve that failed: assumptions that are enough to make it fail."""
        return {-literal for literal in self._sat.get_conflict()}
