"""A scoring model as columns: a probability for each class, and what `DEFAULT ... FROM` makes of them."""

import math
from collections.abc import Sequence
from typing import assert_never

from kb.exchange.lowering.clauses import Clause
from kb.exchange.lowering.formulas import Named
from kb.exchange.lowering.models import MERIT_MARGIN, Bell, Effects, Slope, Sums, Term, gains, lower_model
from kb.exchange.sql.columns import Columns
from kb.exchange.sql.hits import Joint
from kb.exchange.sql.inputs import Inputs
from kb.exchange.sql.syntax import ALWAYS, NEVER, call, case
from kb.model import Decision, Kind, NamedModel

_LOWEST_EXPONENT = -700  # a lower one could underflow, which some databases take for an error


class ModelColumns:
    def __init__(self, model: NamedModel, inputs: Inputs) -> None:
        self.model = model
        self.inputs = inputs
        self.columns, self.sql = inputs.columns, inputs.sql

    def add(self) -> None:
        """Gives each of its scores a column."""
        sql = self.sql
        lowered = lower_model(self.model, self.inputs.engine.file.domains, "SQL")
        scores = self._sums(lowered.scores)
        if lowered.vetoes:
            vetoes = self._sums(lowered.vetoes)
            fewest, out = self._define(call(sql.least, vetoes)), sql.double(-1e100)
            scores = [
                self._define(case([(f"{count} > {fewest}", out)], score))
                for count, score in zip(vetoes, scores, strict=True)
            ]
        odds = [
            self._define(case([(f"{lead} > {_LOWEST_EXPONENT}", f"EXP({lead})")], sql.double(0)))
            for lead in self._less_the_best(scores)
        ]
        whole = self._define(sql.arithmetic("+", odds))
        for name, each in zip(self.model.scores, odds, strict=True):
            self.columns.hold(name, f"{each} / {whole}", Kind.NUMBER)

    def _sums(self, sums: Sums) -> list[str]:
        parts = [list(map(self.sql.double, sums.start)), *map(self._amounts, sums.terms)]
        return [self._define(self.sql.arithmetic("+", each)) for each in zip(*parts, strict=True)]

    def _amounts(self, term: Term) -> list[str]:
        """What one input adds to each class."""
        sql, double = self.sql, self.sql.double
        match term:
            case Slope(name, mean, per_unit, blank):
                offset = self._define(f"{self.columns.formula(Named(name))} - {double(mean)}")
                pairs = zip(per_unit, blank, strict=True)
                return [f"COALESCE({double(slope)} * {offset}, {double(other)})" for slope, other in pairs]
            case Effects(name, by_word, unknown):
                word = self.inputs.among(name, tuple(by_word))
                return [
                    case([(sql.text(w), double(row[at])) for w, row in by_word.items()], double(other), word)
                    for at, other in enumerate(unknown)
                ]
            case Bell(name, means, deviations, farthest):
                value, logs = self.columns.formula(Named(name)), []
                for mean, deviation in zip(means, deviations, strict=True):
                    distance = f"ABS({value} - {double(mean)}) / {double(deviation)}"
                    near = self._define(call(sql.least, [distance, double(farthest)]))
                    logs.append(
                        self._define(f"{double(-0.5)} * {near} * {near} - {double(math.log(deviation))}")
                    )
                return [case([(f"{value} IS NULL", double(0))], each) for each in self._less_the_best(logs)]
            case _:
                assert_never(term)

    def _less_the_best(self, scores: Sequence[str]) -> list[str]:
        best = self._define(call(self.sql.greatest, scores))
        return [f"({score} - {best})" for score in scores]

    def _define(self, expression: str) -> str:
        return self.columns.steps.define(self.model.name, expression)


def by_model(model: NamedModel, default: Clause, decision: Decision, place: str, columns: Columns) -> Joint:
    """The likeliest class, or with costs the cheapest, for the rows whose `place` is the default's."""
    sql, define = columns.sql, columns.steps.define
    chances = dict(zip(model.scorer.classes, (columns.of[each].name for each in model.scores), strict=True))
    merits = chances.copy()
    for name, row in zip(chances, gains(model.scorer) or (), strict=False):
        parts = [f"{sql.double(gain)} * {chance}" for gain, chance in zip(row, chances.values(), strict=True)]
        merits[name] = define("merit", sql.arithmetic("+", parts))
    least = define("best", f"{call(sql.greatest, list(merits.values()))} - {sql.double(MERIT_MARGIN)}")
    leads = {name: f"{merits[name]} >= {least}" for name in decision.classes if name in merits}
    return Joint(
        applies=f"{place} = {default.place}",
        value=case((lead, sql.text(name)) for name, lead in leads.items()),
        confidence=case((lead, chances[name]) for name, lead in leads.items()),
        rules=sql.text(default.title),
        involves=lambda clauses: ALWAYS if default in clauses else NEVER,
        share=lambda name: chances.get(name, sql.double(0)),
    )
