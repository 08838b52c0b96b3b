"""A lowered decision as columns."""

from collections.abc import Sequence
from typing import NamedTuple, assert_never

from kb.exchange.lowering.arithmetic import Number
from kb.exchange.lowering.clauses import Clause
from kb.exchange.lowering.form import FirstHit, Listing, Lowered, OnlyHit, Tally, Total, Tree
from kb.exchange.refusals import refusal
from kb.exchange.sql.collecting import listing, total
from kb.exchange.sql.columns import Columns
from kb.exchange.sql.facets import Facets
from kb.exchange.sql.hits import (
    Joint,
    Outcomes,
    Selected,
    at_place,
    firing,
    only_hit,
    place_column,
    place_whens,
    value_at,
)
from kb.exchange.sql.models import by_model
from kb.exchange.sql.syntax import any_of, call, case, look_up
from kb.exchange.sql.tallies import tally
from kb.exchange.sql.trees import tree
from kb.model import Computed, Kind, NamedModel


class Result(NamedTuple):
    """What there is to say of a decision besides its value."""

    confidence: str
    rule: str
    facets: Facets


class DecisionColumns:
    def __init__(self, lowered: Lowered, columns: Columns, model: NamedModel | None) -> None:
        """`model` is the one that its default asks."""
        self.model = model
        self.lowered = lowered
        self.columns = columns
        self.sql = columns.sql
        # An override that stops a row without deciding it has a second place, after those of the clauses.
        self.blocking = dict(enumerate(lowered.overrides, len(lowered.clauses)))

    def result(self) -> Result:
        """Also gives the decision's name a column, for those that read it."""
        lowered, sql, decision = self.lowered, self.sql, self.lowered.decision
        self.columns.calculator.subject = decision.name
        place, joints = self._settle()
        if self.model and lowered.default:
            joints = [*joints, by_model(self.model, lowered.default, decision, place, self.columns)]
        searches = lowered.withheld.possible and lowered.withheld.search
        withheld = [self._left_unknown(place)] if searches else []
        outcomes = Outcomes(place, self._single(), [*withheld, *joints], self.columns)
        causes = [joint.applies for joint in withheld]
        joints = list(outcomes.joints)
        if decision.computed:
            without_value, lacking = self._without_value(outcomes)
            joints.insert(0, without_value)
            causes.append(lacking)
        if lowered.withheld.possible:
            self._hold_flag(place, causes)
        self._hold_value(place, joints)
        confidence = at_place(place, [clause.confidence for clause in lowered.clauses], "DOUBLE", sql)
        titles = [clause.title for clause in (*lowered.clauses, *self.blocking.values())]
        confidence = case([(joint.applies, joint.confidence) for joint in joints], confidence)
        return Result(
            confidence=sql.cast("NULL", "DOUBLE") if confidence == "NULL" else confidence,
            rule=case(
                [(joint.applies, joint.rules) for joint in joints], at_place(place, titles, "TEXT", sql)
            ),
            facets=Facets(lowered, outcomes, self.columns),
        )

    def _single(self) -> Sequence[Clause]:
        """The clauses that can settle a row by themselves."""
        lowered = self.lowered
        if isinstance(lowered.selection, Listing | Total | Tally):
            return [*lowered.overrides, *filter(None, [lowered.default])]
        return lowered.clauses

    def _hold_value(self, place: str, joints: Sequence[Joint]) -> None:
        columns, decision, calculator = self.columns, self.lowered.decision, self.columns.calculator
        value = case(
            [(joint.applies, joint.value) for joint in joints], value_at(place, self.lowered, columns)
        )
        if decision.domain.numeric:
            unrounded = columns.named(decision.name, value)
            numbers = {each.place: calculator.number(each.expression) for each in self.lowered.clauses}
            own = [(at, columns.formula(each.size)) for at, each in numbers.items() if each.size is not None]
            sizes = [(joint.applies, joint.size) for joint in joints if joint.size]
            size = None
            if own or sizes:
                known = case(sizes, look_up(place, own))
                size = columns.named(decision.name, f"COALESCE({known}, ABS({columns.formula(unrounded)}))")
            value = columns.formula(calculator.keep(decision.name, Number(unrounded, size)))
        columns.hold(decision.name, value, decision.domain.kind)

    def _without_value(self, outcomes: Outcomes) -> tuple[Joint, str]:
        """The rows in which a formula has no value, and when that is for want of a required input."""
        columns, lacking, empty, titles = self.columns, [], [], []
        for clause in self.lowered.clauses:
            if isinstance(clause.conclusion, Computed):
                value = columns.formula(columns.calculator.number(clause.expression).value)
                is_empty = f"{value} IS NULL AND {outcomes.involve([clause])}"
                empty.append((is_empty, str(clause.place)))
                if sources := clause.formula_sources:
                    lacking.append((f"{is_empty} AND {self._any_missing(sources)}", str(clause.place)))
                titles.append((clause.place, self.sql.text(clause.title)))
        first_lacking = place_column(case(lacking), columns)
        first = place_column(f"COALESCE({first_lacking}, {case(empty)})", columns)
        joint = Joint(f"{first} IS NOT NULL", value="NULL", confidence="NULL", rules=look_up(first, titles))
        return joint, f"{first_lacking} IS NOT NULL"

    def _settle(self) -> tuple[str, Sequence[Joint]]:
        """The column with the place that settles each row, and the joint outcomes that come before it."""
        lowered, columns, selection = self.lowered, self.columns, self.lowered.selection
        overrides = []
        for blocking_place, override in self.blocking.items():
            overrides.append((columns.condition(override.fires), str(override.place)))
            overrides.append((columns.condition(override.stops), str(blocking_place)))
        default = None if lowered.default is None else str(lowered.default.place)
        if isinstance(selection, FirstHit):  # one CASE holds it all
            whens = overrides + place_whens(firing(selection.clauses, columns))
            return place_column(case(whens, default), columns), []
        overriding = place_column(case(overrides), columns) if overrides else None
        selected, joints = self._select(selection)
        if overriding:
            joints = [joint._replace(applies=f"{overriding} IS NULL AND {joint.applies}") for joint in joints]
        places = [place for place in (overriding, selected, default) if place is not None]
        return place_column(call("COALESCE", places or ["NULL"]), columns), joints

    def _select(self, selection: OnlyHit | Listing | Total | Tally | Tree) -> Selected:
        match selection:
            case OnlyHit():
                return only_hit(selection, self.columns)
            case Listing():
                if selection.may_be_empty and self.sql.empty_is_null:
                    reason = f"{self.sql.title} cannot tell an empty list from no decision; add a DEFAULT"
                    raise refusal(self.lowered.decision, reason)
                return listing(selection, self.columns)
            case Total():
                return total(selection, self.columns)
            case Tally():
                return tally(selection, self.lowered.decision, self.columns)
            case Tree():
                return tree(selection, self.lowered, self.columns)
            case _:
                assert_never(selection)

    def _hold_flag(self, place: str, causes: Sequence[str]) -> None:
        """It is missing in the rows that a blank in a required input leaves undecided."""
        blocked = [
            f"{place} = {blocking_place} AND {self._any_missing(override.blank_sources)}"
            for blocking_place, override in self.blocking.items()
        ]
        flag = case([(cause, "NULL") for cause in (*blocked, *causes)], "1")
        self.columns.hold(self.lowered.withheld.flag, flag, Kind.INTEGER)

    def _left_unknown(self, place: str) -> Joint:
        withheld, columns = self.lowered.withheld, self.columns
        search = case((columns.condition(when), str(clause.place)) for when, clause in withheld.search)
        unknown = place_column(case([(self._any_missing(withheld.sources), search)]), columns)
        # The clause that decides is not unknown, and an override comes first.
        settled = [unknown, *(override.place for override in self.lowered.overrides), *self.blocking]
        applies = f"{unknown} IS NOT NULL AND COALESCE({place}, -1) NOT IN ({', '.join(map(str, settled))})"
        titles = sorted((clause.place, self.sql.text(clause.title)) for _, clause in withheld.search)
        return Joint(applies, value="NULL", confidence="NULL", rules=look_up(unknown, titles))

    def _any_missing(self, names: Sequence[str]) -> str:
        return any_of([f"{self.columns.of[name].name} IS NULL" for name in names])
