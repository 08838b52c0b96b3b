"""A tree as columns: the leaf that fires, and for a row that fires none, the blend or the mean."""

from collections.abc import Mapping, Sequence
from typing import assert_never

from kb.exchange.lowering.clauses import Clause
from kb.exchange.lowering.folding import TreeFormulas
from kb.exchange.lowering.form import Blend, Lowered, Mean, Tree
from kb.exchange.lowering.formulas import Coalesce, Combination, Concat, Formula, Named, Sum
from kb.exchange.sql.columns import Columns
from kb.exchange.sql.hits import (
    Joint,
    Selected,
    disagreement,
    firing,
    place_column,
    title_item,
    title_list,
    value_at,
)
from kb.exchange.sql.syntax import NEVER, call, case
from kb.model import Kind

_ROUNDING = "1e-14"  # the relative error allowed to a mean of equal values


def tree(selection: Tree, lowered: Lowered, columns: Columns) -> Selected:
    for name, formula in selection.definitions.items():
        columns.hold(name, columns.formula(formula), Kind.NUMBER)
    formulas = TreeFormulas(
        selection, lambda part: columns.named("tree", columns.formula(part)), columns.sql.nesting
    )
    first = place_column(columns.formula(formulas.first_fired()), columns)
    joints = []
    if not selection.exclusive:
        joints.append(disagreement(first, firing(selection.leaves.clauses, columns), columns))
    shared = _SharedRows(selection, first, columns)
    match selection.sharing:
        case None:
            pass
        case Blend():
            joints.append(shared.blend(selection.sharing))
        case Mean():
            joints.append(shared.mean(selection.sharing, lowered))
        case _:
            assert_never(selection.sharing)
    return Selected(first, joints)


class _SharedRows:
    """Its columns are worked out only for rows that fire no leaf, and are NULL in the others."""

    def __init__(self, selection: Tree, first_fired: str, columns: Columns) -> None:
        self.leaves = selection.leaves.clauses
        self.first_fired = first_fired
        self.columns = columns
        self.formulas = TreeFormulas(selection, self._named, columns.sql.nesting)

    def blend(self, blend: Blend) -> Joint:
        sql, define = self.columns.sql, self.columns.steps.define
        shares = {name: by_place for name, by_place in blend.shares.items() if by_place}
        totals = [self._over_reached(by_place, Sum) for by_place in shares.values()]
        whole = define("whole", sql.arithmetic("+", totals))
        best = define("best", call(sql.greatest, totals))
        least_to_lead = f"{best} - {sql.double(blend.tie_margin, exact=False)} * {whole}"
        leads = [f"{total} >= {least_to_lead}" for total in totals]
        confidence = f"{case(zip(leads, totals, strict=True))} / {whole}"
        if blend.counted:
            is_counted = self._over_reached(dict.fromkeys(blend.counted, 1), Coalesce)
            confidence = case([(f"{is_counted} = 1", confidence)])
        elif blend.counted is not None:
            confidence = "NULL"
        winner = case(zip(leads, map(sql.text, shares), strict=True))
        by_class = dict(zip(shares, totals, strict=True))
        return Joint(
            f"{whole} > 0",
            winner,
            confidence,
            self._titles(),
            self._reaches,
            share=lambda name: f"{by_class.get(name, '0')} / {whole}",
        )

    def mean(self, mean: Mean, lowered: Lowered) -> Joint:
        define = self.columns.steps.define
        whole = self._over_reached(dict.fromkeys(mean.values, 1.0), Sum)
        number = self.columns.calculator.number
        values = {
            place: number(each).value if isinstance(each, str) else float(each)
            for place, each in mean.values.items()
        }
        total = self._over_reached(values, Sum)
        quotient = define("mean", f"{total} / NULLIF({whole}, 0)")
        # Leaves that agree must give their very value, whatever the rounding.
        first_place = self._over_reached({place: place for place in mean.values}, Coalesce)
        first = define("first", value_at(first_place, lowered, self.columns))
        value = case([(f"ABS({quotient} - {first}) <= {_ROUNDING} * ABS({first})", first)], quotient)
        return Joint(f"{whole} > 0", value, confidence="NULL", rules=self._titles(), involves=self._reaches)

    def _reaches(self, clauses: Sequence[Clause]) -> str:
        reached = self.formulas.over_reached({clause.place: 1 for clause in clauses}, Coalesce)
        return NEVER if reached is None else f"{self.columns.formula(self._named(reached))} = 1"

    def _titles(self) -> str:
        return title_list(self._over_reached({leaf.place: title_item(leaf) for leaf in self.leaves}, Concat))

    def _over_reached(self, values: Mapping[int, Formula], combine: Combination) -> str:
        return self.columns.formula(self._named(self.formulas.over_reached(values, combine)))

    def _named(self, formula: Formula | None) -> Named:
        return self.columns.named(
            "tree", case([(f"{self.first_fired} IS NULL", self.columns.formula(formula))])
        )
