"""A decision as FEEL, where a table would have too many kinds of row or too many columns."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from decimal import Context
from typing import assert_never

from kb.exchange.dmn.feel import write_value
from kb.exchange.dmn.formulas import Formulas, unless
from kb.exchange.lowering.clauses import Clause
from kb.exchange.lowering.form import Blend, Eligible, Lowered, Mean, Split, Tally, Tree
from kb.exchange.lowering.formulas import Choice, Formula, Named, Quotient, Sum
from kb.exchange.plain import either
from kb.model import Computed, Condition, Missing, Value

Entries = list[tuple[str | None, str]]  # of a FEEL context; the last has no name, and is its result
_DIGITS = 34  # of a number in FEEL


class Sums:
    def __init__(self, lowered: Lowered, formulas: Formulas) -> None:
        self.lowered = lowered
        self.name = lowered.decision.name
        self.formulas = formulas
        self.names = formulas.names
        self.entries: Entries = []

    def conclusion(self, clause: Clause | None) -> str:
        return self.result(None if clause is None else clause.conclusion)

    def result(self, value: Value | Computed | None) -> str:
        if isinstance(value, Computed):
            return self.names[value.name]
        return "null" if value is None else self.names.constant(self.name, value)

    def gated(self, value: str, overriding: Mapping[Clause, str] | None = None) -> str:
        """The value, for a row that no blank or OVERRIDE settles. `overriding` replaces their conclusions."""
        test, steps = self.formulas.condition, []
        for each in self.lowered.overrides:
            given = self.conclusion(each) if overriding is None else overriding[each]
            steps.append(f"if {test(each.fires)} then {given} else if {test(each.stops)} then null else ")
        return unless((test(Missing(name)) for name in self.lowered.withheld.inputs), "".join(steps) + value)

    def listed(self, clauses: Iterable[Clause], result: Callable[[Clause], str], last: str = "") -> str:
        """A list with the result of each clause that fires, and then `last`."""
        test = self.formulas.condition
        items = [f"if {test(clause.fires)} then [{result(clause)}] else []" for clause in clauses]
        return "concatenate(\n  " + ",\n  ".join([*items, f"[{last}]"]) + ")"

    def first(self, clauses: Iterable[Clause], result: Callable[[Clause], str]) -> str:
        """The result of the first clause that fires, or that of the default."""
        default, overrides = self.lowered.default, self.lowered.overrides
        listed = self.listed(clauses, result, "null" if default is None else result(default))
        return self.gated(f"{listed}[1]", {each: result(each) for each in overrides})

    def agreed(self, hits: str, unfired: str) -> str:
        """`hits` names the list of what the clauses that fire conclude."""
        value = f"(if count(distinct values({hits})) = 1 then {hits}[1] else null)"
        return self.gated(f"if {hits} != null and count({hits}) > 0 then {value} else {unfired}")

    def tally(self, tally: Tally) -> Entries:
        totals: dict[str, str] = {}
        votes: dict[str, list[tuple[Condition, int]]] = {each.name: [] for each in tally.candidates}
        for clause, name, amount in tally.votes:
            if amount:
                votes[name].append((clause.fires, amount))
        for name, start, backers in tally.candidates:
            total = self._total(start, votes[name], tally.scale)
            if tally.eligible is not Eligible.ANY:  # no total is negative
                is_backed = self.formulas.condition(either(each.fires for each in backers))
                total = f"if {is_backed} then {total} else -1"
            totals[name] = self._entry(f"total_{len(totals) + 1}", total)
        best = self._entry("best", f"max([{', '.join(totals.values())}])")
        winner = self._first_class({name: f"{total} = {best}" for name, total in totals.items()})
        if tally.eligible is not Eligible.ANY:
            winner = f"if {best} < 0 then {self.conclusion(self.lowered.default)} else {winner}"
        return [*self.entries, (None, self.gated(winner))]

    def points(self, tally: Tally) -> str:
        """The first class's total less the second's."""
        assert tally.scorecard is not None
        first, second = tally.candidates
        gains = [
            (clause.fires, amount if name == first.name else -amount) for clause, name, amount in tally.votes
        ]
        total = self._total(first.start - second.start + tally.scorecard.handicap, gains, tally.scale)
        return self.gated(total, dict.fromkeys(self.lowered.overrides, "null"))

    def shared(self, tree: Tree, leaves: str) -> Entries:
        """`leaves` names the list of what the leaves that fire conclude."""
        for name, formula in tree.definitions.items():
            self.names.add(name, self._entry(f"weight_{len(self.entries) + 1}", self._formula(formula)))
        parts = dict(self._parts(tree.root, "1"))

        def weighted(values: Mapping[int, float | str]) -> str:
            addends = (f"{parts[place]} * {self._formula(value)}" for place, value in values.items())
            return f"sum([{', '.join(['0', *addends])}])"

        match sharing := tree.sharing:
            case Blend():
                totals = {
                    name: self._entry(f"total_{number}", weighted(shares))
                    for number, (name, shares) in enumerate(sharing.shares.items(), 1)
                }
                listed = f"[{', '.join(totals.values())}]"
                whole = self._entry("whole", f"sum({listed})")
                enough = self._entry("enough", f"max({listed}) - {write_value(sharing.tie_margin)} * {whole}")
                blended = self._first_class({name: f"{total} >= {enough}" for name, total in totals.items()})
            case Mean():
                whole = self._entry("whole", weighted(dict.fromkeys(sharing.values, 1.0)))
                blended = f"{weighted(sharing.values)} / {whole}"
            case None:
                raise AssertionError("a tree that shares no row is a table")
            case _:
                assert_never(sharing)
        unfired = f"if {whole} = 0 then {self.conclusion(self.lowered.default)} else {blended}"
        return [*self.entries, (None, self.agreed(leaves, unfired))]

    def _parts(self, split: Split, whole: str) -> Iterator[tuple[int, str]]:
        """By place, the name of each leaf's part of the row."""
        for target, _, shares in split.branches:
            part = self._entry(
                f"part_{len(self.entries) + 1}", f"{whole} * {self._formula(Choice(tuple(shares), 0.0))}"
            )
            if isinstance(target, Clause):
                yield target.place, part
            else:
                yield from self._parts(target, part)

    def _formula(self, formula: Formula | None) -> str:
        """For the few kinds in a tree's shares."""
        match formula:
            case int() | float():
                return f"({write_value(formula)})" if formula < 0 else write_value(formula)
            case Named(name):
                return self.names[name]
            case Sum(parts):
                return f"sum([{', '.join(map(self._formula, parts))}])"
            case Quotient(dividend, divisor):
                return f"({self._formula(dividend)} / {self._formula(divisor)})"
            case Choice(cases, otherwise):
                steps = (
                    f"if {self.formulas.condition(when)} then {self._formula(then)} else "
                    for when, then in cases
                )
                return f"({''.join(steps)}{self._formula(otherwise)})"
            case _:
                raise AssertionError(f"a share is not made of {formula}")

    def _entry(self, name: str, text: str) -> str:
        name = self.names.unused(f"{self.names[self.name]}_{name}")
        self.entries.append((name, text))
        return name

    def _total(self, start: int, votes: Iterable[tuple[Condition, int]], scale: int) -> str:
        def amount(units: int) -> str:
            return f"{Context(prec=_DIGITS).divide(units, scale):f}"

        addends = (f"if {self.formulas.condition(when)} then {amount(units)} else 0" for when, units in votes)
        return "sum([\n  " + ",\n  ".join([amount(start), *addends]) + "])"

    def _first_class(self, tests: Mapping[str, str]) -> str:
        *others, last = (self.names.constant(self.name, name) for name in tests)
        return (
            "".join(
                f"if {test} then {name} else " for test, name in zip(tests.values(), others, strict=False)
            )
            + last
        )
