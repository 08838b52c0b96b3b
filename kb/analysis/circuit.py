"""Boolean gates on a SAT solver. A literal is an int, and its negation is the negative of it.

Equal gates are built once, so two files that say the same thing get the very same literals.
"""

from collections.abc import Iterable, Sequence

from kb.analysis.work import Work

YES, NO = 1, -1  # the literals that always and never hold
_SLICE = 2_000_000  # steps between two chances for Python to see Ctrl-C
_CONFLICT = 400  # the steps that a conflict is worth
_CALL = 300  # what a call costs apart from the solver's own steps


class Model:
    """One assignment that satisfies the circuit: `literal in model`."""

    def __init__(self, literals: list[int]) -> None:
        self._literals = literals

    def __contains__(self, literal: int) -> bool:
        number = abs(literal)
        return self._literals[number - 1] == literal if number <= len(self._literals) else literal < 0


class Circuit:
    def __init__(self, work: Work) -> None:
        from pysat.solvers import Minisat22

        self.work = work
        self.size = 1
        self._sat = Minisat22()
        self._gates: dict[tuple[int | str, ...], int] = {}
        self._counted = 0
        self.require = self._sat.add_clause  # takes a list of literals, of which one must hold
        self.require([YES])

    def fresh(self) -> int:
        self.size += 1
        return self.size

    def all(self, literals: Iterable[int]) -> int:
        parts = set(literals)
        parts.discard(YES)
        if NO in parts:
            return NO
        if len(parts) < 2:
            return parts.pop() if parts else YES
        key = tuple(sorted(parts))
        gate = self._gates.get(key)
        if gate is None:
            negated = [-each for each in key]
            if not parts.isdisjoint(negated):
                return NO
            gate = self._gates[key] = self.fresh()
            for each in key:
                self.require([-gate, each])
            self.require([gate, *negated])
        return gate

    def any(self, literals: Iterable[int]) -> int:
        return -self.all([-each for each in literals])

    def choose(self, test: int, then: int, otherwise: int) -> int:
        if then == otherwise or abs(test) == YES:
            return otherwise if test == NO else then
        if abs(then) == YES:
            return self.any([test, otherwise]) if then == YES else self.all([-test, otherwise])
        if abs(otherwise) == YES:
            return self.choose(-test, otherwise, then)
        key = ("choose", test, then, otherwise)
        gate = self._gates.get(key)
        if gate is None:
            gate = self._gates[key] = self.fresh()
            for side, value in ((test, then), (-test, otherwise)):
                self.require([-side, -value, gate])
                self.require([-side, value, -gate])
            self.require([-then, -otherwise, gate])
            self.require([then, otherwise, -gate])
        return gate

    def differ(self, first: int, second: int) -> int:
        if abs(first) == abs(second):
            return NO if first == second else YES
        return self.choose(first, -second, second)

    def none_before(self, literals: Iterable[int]) -> list[int]:
        """For each position, and for the end, that no literal before it holds."""
        chain = [YES]
        for each in literals:
            chain.append(self.all([chain[-1], -each]))
        return chain

    def repeats(self, literals: Sequence[int]) -> list[int]:
        """For each literal, that it holds and is not the first to."""
        pairs = zip(literals, self.none_before(literals), strict=False)
        return [self.all([each, -none]) for each, none in pairs]

    def several(self, literals: Sequence[int]) -> int:
        """That two or more hold."""
        return self.any(self.repeats(literals))

    def solve(self, assumptions: Sequence[int], deadline: int) -> bool | None:
        """Whether the assumptions can hold together; None if the deadline comes first."""
        work, sat = self.work, self._sat
        while work.spent < deadline:
            sat.prop_budget(min(_SLICE, deadline - work.spent))
            sat.conf_budget(_SLICE // _CONFLICT)
            # With expect_interrupt the library frees the GIL and leaves signal handlers alone.
            answer: bool | None = sat.solve_limited(assumptions, expect_interrupt=True)
            stats = sat.accum_stats()
            steps = stats["propagations"] + _CONFLICT * stats["conflicts"]
            work.spent += steps - self._counted + _CALL
            self._counted = steps
            if answer is not None:
                return answer
        return None

    def model(self) -> Model:
        """After a solve that succeeded."""
        self.work.spent += self.size
        return Model(self._sat.get_model())

    def core(self) -> list[int]:
        """After a solve that failed: assumptions that are enough to make it fail."""
        return self._sat.get_core() or []
