"""Clauses that fire. Most rows are settled by one clause, whose place picks the outcome from a list."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from kb.exchange.lowering.clauses import Clause
from kb.exchange.lowering.form import Lowered, OnlyHit
from kb.exchange.sql.columns import Columns
from kb.exchange.sql.dialect import Dialect
from kb.exchange.sql.syntax import ALWAYS, any_of, case, look_up
from kb.model import Value

Firing = Mapping[Clause, str]  # when each clause fires
_SEPARATOR = ", "  # between the titles of rules
LIST_SEPARATOR = "; "  # between classes or reasons, as in a CSV file


class Joint(NamedTuple):
    """The outcome of rows that no single clause settles."""

    applies: str
    value: str
    confidence: str
    rules: str
    # These are for an outcome that is a decision.
    involves: Callable[[Sequence[Clause]], str] | None = None  # whether one of these clauses has a part in it
    size: str | None = None  # as in `Number`
    share: Callable[[str], str] | None = None  # the probability of a class
    points: str | None = None


class Outcomes:
    """How each row is settled: by the first of `joints` that applies, or else by the clause at `place`.

    That is one of `single`.
    """

    def __init__(
        self, place: str, single: Iterable[Clause], joints: Sequence[Joint], columns: Columns
    ) -> None:
        self.place = place
        self.joints = joints
        self.single = set(single)
        numbered = [(joint.applies, str(number)) for number, joint in enumerate(joints, 1)]
        self._way = columns.steps.define("settled_by", case(numbered, "0"))

    def involve(self, clauses: Sequence[Clause]) -> str:
        """Whether one of the clauses has a part in the row's decision."""
        places = ", ".join(str(clause.place) for clause in clauses if clause in self.single)
        ways = [places and f"{self.place} IN ({places})"]
        ways += [joint.involves(clauses) if joint.involves else "" for joint in self.joints]
        return any_of([f"{self._way} = {number} AND {way}" for number, way in enumerate(ways) if way])


class Selected(NamedTuple):
    """A selection in SQL. The first of `joints` that applies to a row comes before its `place`."""

    place: str | None
    joints: Sequence[Joint]


def firing(clauses: Iterable[Clause], columns: Columns) -> Firing:
    return {clause: columns.condition(clause.fires) for clause in clauses}


def any_fires(fires: Firing, clauses: Iterable[Clause]) -> str:
    whens = [fires[clause] for clause in clauses if clause in fires]
    return ALWAYS if ALWAYS in whens else any_of([f"({when})" for when in whens])


def joined(items: Sequence[str], sql: Dialect) -> str:
    """A list, from texts that are empty or start with its separator."""
    return f"SUBSTR({sql.concatenated(items or [sql.text('')])}, {len(LIST_SEPARATOR) + 1})"


def place_whens(fires: Firing) -> list[tuple[str, str]]:
    return [(when, str(clause.place)) for clause, when in fires.items()]


def place_column(expression: str, columns: Columns) -> str:
    typed = columns.sql.cast("NULL", "INT") if expression == "NULL" else expression
    return columns.steps.define("rule", typed)


def at_place(place: str, values: Iterable[Value | None], sql_type: str, sql: Dialect) -> str:
    """The one of the values whose index is in the column `place`."""
    listed = [(index, _constant(value, sql)) for index, value in enumerate(values) if value is not None]
    return look_up(place, listed) if listed else sql.cast("NULL", sql_type)


def value_at(place: str, lowered: Lowered, columns: Columns) -> str:
    """What the clause at a place concludes."""
    sql, clauses = columns.sql, lowered.clauses
    if not lowered.decision.domain.numeric:
        values = [None if clause.rule.from_model else clause.value for clause in clauses]
        return at_place(place, values, "TEXT", sql)
    numbers = [
        (each.place, columns.formula(columns.calculator.number(each.expression).value)) for each in clauses
    ]
    return look_up(place, numbers) if numbers else sql.cast("NULL", "DOUBLE")


def _constant(value: Value, sql: Dialect) -> str:
    return sql.text(value) if isinstance(value, str) else sql.double(value)


def title_item(clause: Clause) -> str:
    return _SEPARATOR + clause.title


def title_list(items: str) -> str:
    """Some `title_item`s, end to end, as the user sees them."""
    return f"NULLIF(SUBSTR({items}, {len(_SEPARATOR) + 1}), '')"


def fired_titles(fires: Firing, sql: Dialect) -> str:
    items = [case([(when, sql.text(title_item(clause)))], "''") for clause, when in fires.items()]
    return title_list(sql.concatenated(items or ["''"]))


def only_hit(selection: OnlyHit, columns: Columns) -> Selected:
    fires = firing(selection.clauses, columns)
    first = place_column(case(place_whens(fires)), columns)
    return Selected(first, [disagreement(first, fires, columns)] if fires else [])


def disagreement(first: str, fires: Firing, columns: Columns) -> Joint:
    """No decision, where a clause fires that disagrees with the one whose place is in `first`."""
    sql = columns.sql
    numbers = {each: number for number, each in enumerate(dict.fromkeys(each.conclusion for each in fires))}
    concluded = [(clause.place, str(numbers[clause.conclusion])) for clause in fires]
    value = columns.steps.define("first", look_up(first, concluded))
    whens = [(f"{value} <> {numbers[clause.conclusion]} AND ({when})", "1") for clause, when in fires.items()]
    disagrees = columns.steps.define("disagree", case(whens))
    return Joint(f"{disagrees} = 1", value="NULL", confidence="NULL", rules=fired_titles(fires, sql))
