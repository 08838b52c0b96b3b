"""A query that runs the rules on generated cases, and returns the rows in which the database disagrees."""

from collections.abc import Sequence
from typing import Any

from kb.engine.record import Engine
from kb.exchange.sql.databases import find_dialect
from kb.exchange.sql.dialect import Dialect
from kb.exchange.sql.query import finished, select_from
from kb.exchange.sql.results import constant
from kb.exchange.sql.syntax import chain, in_groups
from kb.model import Domain, Kind, RuleFile
from kb.model.number import fits_float
from kb.model.spelling import spell_label

_TOLERANCE = 1e-12  # relative; probabilities and results with endless digits agree only to rounding error


def to_self_test(file: RuleFile, dialect: str = "duckdb", *, clean: bool = False) -> str:
    """Its rows have `kb_case`, the inputs, `expected_X` for each output X, and the results."""
    from kb.cases.generating import make_cases  # it loads the prover

    sql, engine = find_dialect(dialect), Engine(file)
    cases = make_cases(engine).cases
    table = {"kb_case": _texts([case.purpose for case in cases], sql)}
    for name in engine.plan(*file.outputs).inputs:
        table[name] = _cells([case.record[name] for case in cases], file.domains[name], sql)
    differences = []
    for name in file.outputs:
        domain, values = file.domains[name], [case.expected[name] for case in cases]
        are_labels = not domain.numeric and any(isinstance(value, int | float) for value in values)
        table[f"expected_{name}"] = (
            ["NULL" if value is None else constant(value, sql) for value in values]
            if are_labels
            else _cells(values, domain, sql, as_doubles=True)
        )
        titles = f"predicted_{name}" if name in file.decisions else name, f"expected_{name}"
        found, expected = map(sql.identifier, titles)
        differences.append(f"({found} IS NULL AND {expected} IS NOT NULL)")
        differences.append(f"({found} IS NOT NULL AND {expected} IS NULL)")
        if domain.quantity:
            differences.append(
                f"ABS({found} - {expected}) > {sql.double(_TOLERANCE)} * (1 + ABS({expected}))"
            )
        elif any(value is not None for value in values):
            differences.append(f"{found} <> {expected}")
    # Without limits, a planner copies the steps into each row of the union, and into the filter.
    fence = sql.limit.format(x=len(cases))
    union = _union(table, sql)
    source = f"({sql.uncounted.format(x=union)})" if sql.uncounted else f"({union} {fence})"
    query = f"{select_from(source, engine, sql, clean)}\n{fence}"
    whole = finished(f"SELECT * FROM (\n{query}\n) kb_found\nWHERE {chain('OR', differences)}", sql)
    return (
        f"-- No rows means that the database agrees with the rule file on all {len(cases):,} cases.\n{whole}"
    )


def _cells(values: Sequence[Any], domain: Domain, sql: Dialect, as_doubles: bool = False) -> list[str]:
    """JSON's values in the types of a clean table. Numbers with too many digits for a double stay text."""
    if not domain.numeric:
        return _texts(values, sql)
    if domain.quantity:
        if not as_doubles and not all(value is None or fits_float(value) for value in values):
            return _texts(values, sql)
        return [sql.cast("NULL", "DOUBLE") if value is None else sql.double(value) for value in values]
    template = sql.from_days if domain.kind is Kind.DATE else sql.from_seconds
    if domain.kind is Kind.TIME:
        template = sql.time_of.format(x=template)
    numbers = [None if value is None else domain.scale.read_constant(value) for value in values]
    return [template.format(x=sql.cast("NULL", "INT") if n is None else f"({n:.0f})") for n in numbers]


def _texts(values: Sequence[Any], sql: Dialect) -> list[str]:
    def spelled(value: Any) -> str:
        return "; ".join(map(spell_label, value)) if isinstance(value, list) else spell_label(value)

    return [sql.cast("NULL" if value is None else sql.text(spelled(value)), "TEXT") for value in values]


def _union(table: dict[str, list[str]], sql: Dialect) -> str:
    """Databases do not agree on how to write VALUES, but they do on this."""
    columns = [[f"{cell} AS {sql.identifier(name)}" for cell in cells] for name, cells in table.items()]
    rows = [f"SELECT {', '.join(row)}{sql.no_table}" for row in zip(*columns, strict=True)]
    joint = "\n  UNION ALL "
    return in_groups(rows, lambda group: f"SELECT * FROM ({joint.join(group)}) kb_cases")
