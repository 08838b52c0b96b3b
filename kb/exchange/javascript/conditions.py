"""Conditions as JavaScript expressions over the facts `f`."""

from typing import assert_never

from kb.engine.record import Engine
from kb.engine.terms import Sense, Term
from kb.exchange.javascript import syntax
from kb.exchange.plain import Plain, not_plain
from kb.model import And, Compare, Condition, Member, Missing, Not, Or, Value

_MOST_COMPARED = 3  # members of a set; more are written as a list
_MOST_LISTED = 20  # and more than these as a Set, once for all the tests that have them


class Conditions:
    def __init__(self, engine: Engine) -> None:
        file = engine.file
        self._plain = Plain(engine.space)
        self._domains = file.domains
        self.sets: dict[str, str] = {}  # the name of each, by its members
        self._set_tests: dict[tuple[str, tuple[Value, ...]], str] = {}
        # The names whose values may be fractions.
        self._worked = {name for name in (*file.lets, *file.decisions) if file.domains[name].numeric}

    def function(self, condition: Condition, sense: Sense = Sense.TRUE) -> str:
        return f"(f) => {self.expression(condition, sense)}"

    def expression(self, condition: Condition, sense: Sense = Sense.TRUE, negated: bool = False) -> str:
        return self._written(self._plain.of(condition, sense, negated))

    def takes_a_share(self, condition: Condition) -> str:
        """A function for a tree's branch. It is asked only where the branch is not true.

        So it can leave out those rows, and all the branches on one name make the same test.
        """
        true, shared = (self._plain.space.term(condition, sense) for sense in (Sense.TRUE, Sense.SHARED))
        if len(true.box) == 1 and not true.choices:
            shared = Term({name: shared.box[name] & ~mask for name, mask in true.box.items()})
        return f"(f) => {self.holds(shared)}"

    def holds(self, term: Term) -> str:
        return self._written(self._plain.term(term))

    def _written(self, plain: Condition) -> str:
        """Only an OR needs brackets, and only within an AND."""
        match plain:
            case And(parts):
                written = [f"({self._written(p)})" if isinstance(p, Or) else self._written(p) for p in parts]
                return " && ".join(written) or "true"
            case Or(parts):
                return " || ".join(map(self._written, parts)) or "false"
            case Missing(name, negated):
                return f"{syntax.fact(name)} {'!==' if negated else '==='} undefined"
            case Compare(name, "!=", value):
                return self._written(Member(name, (value,), negated=True))
            case Compare(name, op, value):
                return self._compared(name, "===" if op == "=" else op, value)
            case Member(name, values, negated):
                return self._member(name, values, negated)
            case Not():
                return not_plain(plain)
            case _:
                assert_never(plain)

    def _member(self, name: str, values: tuple[Value, ...], negated: bool) -> str:
        if len(values) > _MOST_COMPARED and name not in self._worked:
            tests = ["!" * negated + self._is_among(name, values)]
        else:
            tests = [self._compared(name, "!==" if negated else "===", value) for value in values]
        if negated:
            return " && ".join([f"{syntax.fact(name)} !== undefined", *tests])
        return tests[0] if len(tests) == 1 else f"({' || '.join(tests)})"

    def _is_among(self, name: str, values: tuple[Value, ...]) -> str:
        if (name, values) not in self._set_tests:
            members = f"[{', '.join(self._constant(name, value) for value in values)}]"
            if len(values) > _MOST_LISTED:
                test = self.sets.setdefault(members, f"SET_{len(self.sets) + 1}") + ".has"
            else:
                test = f"{members}.includes"
            self._set_tests[name, values] = f"{test}({syntax.fact(name)})"
        return self._set_tests[name, values]

    def _compared(self, name: str, operator: str, value: Value) -> str:
        fact, constant = syntax.fact(name), self._constant(name, value)
        return (
            f"compare({fact}, {constant}) {operator} 0"
            if name in self._worked
            else f"{fact} {operator} {constant}"
        )

    def _constant(self, name: str, value: Value) -> str:
        domain, spelled = self._domains[name], syntax.literal(value)
        return f"{spelled} /* {domain.spell(value)} */" if domain.numeric and not domain.quantity else spelled
