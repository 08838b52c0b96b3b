"""From a DataFrame to the Dataset that every learner takes."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, assert_never

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kb.arrays import Codes, Floats
from kb.learners.dataset import Dataset, cost_factors
from kb.model import DataError, Domain, Input, Kind, OptionError
from kb.model.spelling import fold, plural, spell_label
from kb.progress import log
from kb.tables.columns import BadCell, Column, Unit, encode_column
from kb.tables.costs import cost_matrix
from kb.tables.identifiers import is_plainly_identifier, is_quantity, reason_to_leave_out
from kb.tables.names import NOT_INPUTS, find_columns, kinds_of, quoted
from kb.tables.weighting import PerRow, Weighting

# Rules of thumb for telling a number from classes, and classes from a column that was named by mistake.
# "Mostly different" means that there are more different values than half the rows.
_NUMBER_FROM = 21  # different values, from which a numeric target is guessed to be a number
_NUMBER_IF_MOSTLY_DIFFERENT_FROM = 11
_MANY_CLASSES = 30  # more are refused if mostly different, and draw a warning if they are numbers
_MOST_WHOLE_CLASSES = 100
_MANY_FRACTIONAL_CLASSES = 5
_MOST_FRACTIONAL_CLASSES = 20

_TARGET_GROUPS = 4  # a numeric target is cut into this many, to see whether it depends on a row number
_FEW_CATEGORIES = 10  # up to this many texts such as "5 %" may well be meant as categories


def encode(
    table: pd.DataFrame,
    target: str,
    *,
    weights: PerRow = None,
    counts: PerRow = None,
    costs: Mapping[str, Mapping[str, float]] | None = None,
    balanced: bool = False,
    ignore: Iterable[str] = (),
    columns: Iterable[str] | None = None,
    protected: Iterable[str] = (),
    fixed: Iterable[str] = (),
    types: Mapping[str, str] | None = None,
    numeric_target: bool | None = False,
) -> Dataset:
    """Encodes the rows that have a label and a weight, and the columns that rules can use.

    The options are those that every method of `kb.learn` takes. A column named in `columns` or `types` is
    kept even if it looks like an identifier. `numeric_target=None` guesses whether the target is a number.
    """
    source = _Source(table, types)
    [target] = find_columns([target], source.names)
    weighting = Weighting.of(table, weights, counts)
    protected, fixed = find_columns(protected, source.names), find_columns(fixed, source.names)
    if target in (*protected, *fixed):
        raise OptionError(f"{target!r} is the target, and only an input can be protected or fixed")
    not_inputs = {target, weighting.column, *find_columns(ignore, source.names), *protected}
    labels = source.column(target)
    has_label, has_weight = labels.codes >= 0, weighting.given > 0
    if not (has_label.all() and has_weight.all()):
        source.rows = _usable_rows(target, has_label, has_weight)
        labels = source.column(target)
        weighting = weighting.take(source.rows)
    row_weights = weighting.amounts()
    labels = _as_target(source, target, labels, numeric_target)
    classes = labels.domain.values
    if labels.domain.numeric:
        if costs or balanced:
            raise OptionError(f"costs and balancing need classes, and {target!r} is a number")
        domain = Domain(Kind.NUMBER)
        y, numbers = np.zeros(len(row_weights), dtype=np.int32), labels.numbers()
        groups = labels.codes * np.int64(_TARGET_GROUPS) // len(labels.levels)
    else:
        domain = Domain(Kind.SET, classes, labels.domain.ordered)
        y, numbers = np.array(labels.codes), np.empty(0)
        groups = labels.codes

    chosen = source.names if columns is None else dict.fromkeys(find_columns(columns, source.names))
    names = [name for name in chosen if name not in not_inputs]
    inputs, codes, levels, units = _inputs(source, names, groups, screen=columns is None)
    hidden, *_ = _inputs(source, list(dict.fromkeys(protected)), groups, screen=True)
    matrix = cost_matrix(costs, classes) if costs else None
    return Dataset(
        inputs=tuple(replace(each, fixed=True) if each.name in fixed else each for each in inputs),
        codes=codes,
        levels=levels,
        target=target,
        domain=domain,
        quoted=labels.text,
        y=y,
        numbers=numbers,
        row_weights=row_weights,
        weights=_learning_weights(row_weights, y, len(classes), matrix, balanced),
        costs=matrix,
        protected=tuple(replace(each, protected=True) for each in hidden),
        units=units,
    )


def check_table(table: object) -> None:
    if not isinstance(table, pd.DataFrame):
        raise DataError(f"the table must be a pandas DataFrame, not {type(table).__name__}")


class _Source:
    """The table's columns by name, cut down to the rows in use."""

    def __init__(self, table: pd.DataFrame, types: Mapping[str, str] | None) -> None:
        check_table(table)
        self.series = {spell_label(name): series for name, series in table.items()}
        self.names = list(self.series)
        if len(self.names) < table.shape[1]:
            names = pd.Index(map(spell_label, table.columns))
            raise DataError(f"the table has several columns named {quoted(list(names[names.duplicated()]))}")
        if not len(table):
            raise DataError("the table has no rows to learn from")
        self.given_kinds = kinds_of(types, self.names)
        self.marked_no_input = table.attrs.get(NOT_INPUTS, ())
        self.rows: NDArray[np.intp] | None = None

    def column(self, name: str, kind: Kind | None = None) -> Column:
        series = self.series[name] if self.rows is None else self.series[name].iloc[self.rows]
        try:
            return encode_column(series, kind or self.given_kinds.get(name), whole=self.series[name])
        except BadCell as bad:
            row = bad.position if self.rows is None else self.rows[bad.position]
            raise DataError(f"row {row + 1}, column {name!r}: {bad}") from None


def _usable_rows(
    target: str, has_label: NDArray[np.bool_], has_weight: NDArray[np.bool_]
) -> NDArray[np.intp]:
    if not has_label.any():
        raise DataError(f"the target {target!r} is blank in every row")
    if not (has_label & has_weight).any():
        raise DataError("the weight is zero in every row that has a label")
    if unlabelled := int(np.count_nonzero(~has_label)):
        log.warning("dropped %s with no value for %r", plural(unlabelled, "row"), target)
    if weightless := int(np.count_nonzero(has_label & ~has_weight)):
        log.info("dropped %s of weight 0", plural(weightless, "row"))
    return np.flatnonzero(has_label & has_weight)


def _as_target(source: _Source, name: str, column: Column, numeric: bool | None) -> Column:
    """The target as a number or as classes, whichever was asked for or is plain to see."""
    given = source.given_kinds.get(name)
    quantity = _is_number_kind(column.domain.kind)
    if numeric is None:
        numeric = quantity and (given is not None or _looks_continuous(column))
    if numeric:
        return column if quantity else source.column(name, Kind.NUMBER)
    if given is None or given.scale is not None:  # the user has not said that it holds categories
        _refuse_too_many_classes(name, column)
    if column.domain.values:
        _warn_of_variants(name, column.domain.values)
        return column
    if quantity and given is None and _distinct(column) > _MANY_CLASSES:
        message = "%r is taken as %d classes; the methods cart and linear predict a number"
        log.warning(message, name, _distinct(column))
    return source.column(name, Kind.SET)  # from the cells, since 250.1 and 250.10 are one number


def _is_number_kind(kind: Kind) -> bool:
    """Whether a target of this kind can be predicted as a number."""
    match kind:
        case Kind.NUMBER | Kind.INTEGER:
            return True
        case Kind.DATE | Kind.DATETIME | Kind.TIME | Kind.SET | Kind.TEXT:
            return False
        case _:
            assert_never(kind)


def _distinct(column: Column) -> int:
    return len(column.levels) or len(column.domain.values)


def _is_mostly_different(column: Column) -> bool:
    return 2 * _distinct(column) > len(column.codes)


def _has_fractions(column: Column) -> bool:
    return not column.domain.whole and bool((np.floor(column.levels) != column.levels).any())


def _looks_continuous(column: Column) -> bool:
    distinct = _distinct(column)
    return (
        distinct >= _NUMBER_FROM
        or (distinct >= _NUMBER_IF_MOSTLY_DIFFERENT_FROM and _is_mostly_different(column))
        or (distinct > 2 and _has_fractions(column))
    )


def _refuse_too_many_classes(name: str, column: Column) -> None:
    quantity, distinct = _is_number_kind(column.domain.kind), _distinct(column)
    most: float
    if _has_fractions(column):
        many, most = _MANY_FRACTIONAL_CLASSES, _MOST_FRACTIONAL_CLASSES
    elif quantity:
        many, most = _MANY_CLASSES, _MOST_WHOLE_CLASSES
    else:
        many, most = _MANY_CLASSES, math.inf
    if distinct > most or (distinct > many and _is_mostly_different(column)):
        advice = "predict a number with --method cart or linear" if quantity else "choose another"
        raise DataError(
            f"the target {name!r} has {distinct:,} different values in {len(column.codes):,} rows, "
            f"too many for classes; {advice}, or give it the type category (--type COL=category)"
        )


def _inputs(
    source: _Source, names: list[str], groups: NDArray[Any], screen: bool
) -> tuple[tuple[Input, ...], Codes, tuple[Floats, ...], dict[str, Unit]]:
    """The inputs, codes, levels and units of a Dataset. `groups` is the target, as classes.

    An empty column is left out. With `screen`, so is an identifier or the like, unless it was given a type.
    """
    codes = np.empty((len(names), len(groups)), dtype=np.int32)
    inputs: list[Input] = []
    levels: list[Floats] = []
    units: dict[str, Unit] = {}
    left_out: dict[str, str] = {}  # the reason, by name
    for name in names:
        screened = screen and name not in source.given_kinds
        if screened and name in source.marked_no_input:
            left_out[name] = "no input, as its file says"
            continue
        if screened and is_plainly_identifier(source.series[name]):
            left_out[name] = "an identifier"
            continue
        column = source.column(name)
        _note_how_read(source, name, column)
        reason = reason_to_leave_out(name, column, groups)
        # A lone number is all there is to learn from, however much it looks like a row number.
        lone_number = len(names) == 1 and column.domain.numeric
        if reason == "empty" or (reason and screened and not lone_number):
            left_out[name] = reason
            continue
        _warn_of_variants(name, column.domain.values)
        codes[len(inputs)] = column.codes
        inputs.append(Input(name, column.domain))
        levels.append(column.levels)
        if column.unit:
            units[name] = column.unit
    if left_out:
        listing = ", ".join(f"{name!r} ({reason})" for name, reason in left_out.items())
        advice = "" if set(left_out.values()) == {"empty"} else "; to keep one, give --type COL=TYPE"
        log.warning("left out %s%s", listing, advice)
    return tuple(inputs), codes[: len(inputs)], tuple(levels), units


def _note_how_read(source: _Source, name: str, column: Column) -> None:
    """Says where a column is not read as the user may expect."""
    values = column.domain.values
    if column.unit == "seconds":
        log.info("%r holds durations, which rules count in seconds", name)
    if name not in source.given_kinds and len(values) > _FEW_CATEGORIES and all(map(is_quantity, values)):
        log.warning("%r is read as text; if %r is a number, date or time, write it plainly", name, values[0])


def _warn_of_variants(name: str, values: tuple[str, ...]) -> None:
    """Of two values that may be one, spelled in two ways."""
    first_spellings: dict[str, str] = {}
    for value in values:
        first = first_spellings.setdefault(fold(value), value)
        if first != value:
            log.warning("%r holds both %r and %r, which count as different values", name, first, value)
            return


def _learning_weights(
    weights: Floats, y: Codes, classes: int, costs: Floats | None, balanced: bool
) -> Floats:
    """Each class scaled by its rarity and by the cost of missing it. The total stays the same."""
    if classes < 2 or (costs is None and not balanced):
        return weights.copy()
    totals = np.bincount(y, weights, minlength=classes)
    if costs is not None and not costs.any():
        raise OptionError("costs: every mistake costs 0")
    factors = np.ones(classes) if costs is None else cost_factors(costs)
    if balanced:
        factors /= np.where(totals > 0, totals, 1)
    scaled: Floats = weights * (factors * (totals.sum() / (factors @ totals)))[y]
    return scaled
