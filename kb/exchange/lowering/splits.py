"""The forks of a tree as splits, which say in formulas what part of a row each branch takes."""

from collections.abc import Sequence
from functools import reduce
from operator import or_

from kb.engine.bitsets import Mask, bits_of
from kb.engine.forks import Fork
from kb.engine.policies import TreeJudge
from kb.engine.terms import Sense
from kb.exchange.lowering.clauses import Clause
from kb.exchange.lowering.form import Branch, Share, Split
from kb.exchange.lowering.formulas import Choice, Formula, Named, Quotient, Sum
from kb.exchange.overlaps import Overlaps
from kb.exchange.plain import Plain, both, either
from kb.model import Compare, Condition, branches, constants, tests

_LONGEST_REPEATED = 20  # categories in a test; that for a new category names all the others


class Splits:
    """Lowers the forks of a tree. `clauses` are by place."""

    def __init__(
        self, judge: TreeJudge, clauses: Sequence[Clause], plain: Plain, overlaps: Overlaps, current: bool
    ) -> None:
        self._decision = judge.decision.name
        self._clauses = clauses
        self._plain = plain
        self._overlaps = overlaps
        self._current = current
        self._takers: dict[tuple[str, Mask], Condition] = {}
        self.definitions: dict[str, Formula] = {}
        self.exclusive = True  # no row fires two leaves
        self.shared = False  # some row can be shared
        self.root = self._split(judge.tree)

    def _split(self, fork: Fork) -> Split:
        conditions = [condition for condition, _ in branches(fork.body)]
        terms = [fork.space.term(condition) for condition in conditions]
        trues = [self._plain.term(term) for term in terms]
        names = {test.name for condition in conditions for test in tests(condition)}
        masks = [mask for term in terms for mask in term.box.values()]
        covered = reduce(or_, masks, 0)
        masks_are_disjoint = sum(masks) == covered
        if len(names) == 1 and masks_are_disjoint:
            exclusive = True
            shares = self._fixed_shares(fork, names.pop(), trues, covered)
        else:
            exclusive = self._overlaps.exclusive(conditions)
            shares = self._calculated_shares(fork, conditions, trues)
        self.exclusive &= exclusive
        targets = [
            self._split(target) if isinstance(target, Fork) else self._clauses[target]
            for target in fork.targets
        ]
        return Split(tuple(map(Branch, targets, trues, shares)), exclusive)

    def _fixed_shares(
        self, fork: Fork, name: str, trues: list[Condition], covered: Mask
    ) -> list[list[Share]]:
        """Branches that cut up one name share only a blank and an undeclared value, in fixed parts."""
        cells = fork.space.cells[name]
        cells_by_part: dict[Fork | int, dict[float, Mask]] = {target: {} for target in fork.targets}
        for cell in bits_of((cells.blank | cells.undeclared) & ~covered):
            taken, _ = fork.route(fork.index.match({name: cell}))
            for target, part in taken:
                if part:
                    self.shared = True
                    cells_by_part[target][part] = cells_by_part[target].get(part, 0) | 1 << cell
        return [
            [Share(true, 1.0), *(Share(self._in_mask(name, mask), part) for part, mask in parts.items())]
            for true, parts in zip(trues, cells_by_part.values(), strict=True)
        ]

    def _in_mask(self, name: str, mask: Mask) -> Condition:
        """Every branch on a name asks this, so a long test is worked out once."""
        if (name, mask) not in self._takers:
            plain = self._plain.mask(name, mask)
            if self._current and any(len(constants(test)) > _LONGEST_REPEATED for test in tests(plain)):
                plain = Compare(self._define(Choice(((plain, 1.0),), 0.0)).name, "=", 1.0)
            self._takers[name, mask] = plain
        return self._takers[name, mask]

    def _calculated_shares(
        self, fork: Fork, conditions: list[Condition], trues: list[Condition]
    ) -> list[list[Share]]:
        """`Fork.route` as formulas: the true branches, or else the unknown ones, divide a row by weight."""
        if not conditions:
            return []
        self.shared = True
        any_true = self._define(Choice(tuple((true, 1.0) for true in trues), 0.0))
        none_true = Compare(any_true.name, "=", 0.0)
        unknowns = [self._plain.of(condition, Sense.SHARED) for condition in conditions]
        takes = [
            either([true, both([none_true, unknown])]) for true, unknown in zip(trues, unknowns, strict=True)
        ]

        def sum_over_taken(amounts: list[float]) -> Named:
            pairs = zip(takes, amounts, strict=True)
            parts = [Choice(((taken, amount),), 0.0) for taken, amount in pairs if amount]
            return self._define(Sum((0.0, *parts)))

        total_weight = sum_over_taken([float(weight) for weight in fork.weights])
        # Branches that weigh nothing divide the row evenly, when no other takes it.
        weightless = [float(not weight) for weight in fork.weights]
        even_parts = sum_over_taken(weightless) if any(weightless) else 1.0

        def share(taken: Condition, weight: float) -> Share:
            if weight:
                return Share(taken, Quotient(float(weight), total_weight))
            return Share(both([taken, Compare(total_weight.name, "=", 0.0)]), Quotient(1.0, even_parts))

        return [[share(taken, weight)] for taken, weight in zip(takes, fork.weights, strict=True)]

    def _define(self, formula: Formula) -> Named:
        name = f"{self._decision}\0{len(self.definitions)}"  # no file can use it, and no other tree does
        self.definitions[name] = formula
        return Named(name)
