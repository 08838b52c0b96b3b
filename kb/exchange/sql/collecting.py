"""Selections in which every clause that fires is part of the result: a list, or a total."""

from kb.exchange.lowering.form import Listing, Total
from kb.exchange.sql.columns import Columns
from kb.exchange.sql.hits import LIST_SEPARATOR, Firing, Joint, Selected, any_fires, fired_titles, joined
from kb.exchange.sql.syntax import ALWAYS, case
from kb.model import TRUE


def listing(selection: Listing, columns: Columns) -> Selected:
    sql, fires = columns.sql, _firing_columns(selection, columns)
    items = [case([(when, sql.text(f"{LIST_SEPARATOR}{each.value}"))], "''") for each, when in fires.items()]
    joint = Joint(
        applies=ALWAYS if selection.may_be_empty else any_fires(fires, selection.clauses),
        value=joined(items, sql),
        confidence="NULL",
        rules=fired_titles(fires, sql),
        involves=lambda clauses: any_fires(fires, clauses),
    )
    return Selected(place=None, joints=[joint])


def total(selection: Total, columns: Columns) -> Selected:
    if not selection.clauses:
        return Selected(place=None, joints=[])
    fires = _firing_columns(selection, columns)
    parts = [(clause.fires, clause.expression) for clause in selection.clauses]
    number = columns.calculator.total(selection.function, parts)
    joint = Joint(
        applies=any_fires(fires, selection.clauses),
        value=columns.formula(number.value),
        confidence="NULL",
        rules=fired_titles(fires, columns.sql),
        involves=lambda clauses: any_fires(fires, clauses),
        size=None if number.size is None else columns.formula(number.size),
    )
    return Selected(place=None, joints=[joint])


def _firing_columns(selection: Listing | Total, columns: Columns) -> Firing:
    """Each condition is asked several times, so it gets a column."""
    return {
        clause: ALWAYS if clause.fires == TRUE else columns.remember(clause.title, clause.fires)
        for clause in selection.clauses
    }
