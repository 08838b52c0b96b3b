"""The whole query: a step for each layer of working columns, then the table's columns and the results."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, assert_never

import sqlglot
from sqlglot import exp

from kb.collector import collector_paused
from kb.engine.record import Engine
from kb.engine.reply import is_list
from kb.exchange.lowering.lower import lower
from kb.exchange.plain import Plain
from kb.exchange.refusals import refusal, refuse_long_numbers
from kb.exchange.sql.columns import Columns
from kb.exchange.sql.databases import TESTED, find_dialect
from kb.exchange.sql.decisions import DecisionColumns, Result
from kb.exchange.sql.dialect import Carry, Dialect
from kb.exchange.sql.facets import Facets
from kb.exchange.sql.inputs import Inputs
from kb.exchange.sql.lets import Lets
from kb.exchange.sql.models import ModelColumns
from kb.exchange.sql.results import shown
from kb.exchange.sql.steps import Steps
from kb.exchange.sql.syntax import chain
from kb.model import Decision, Derived, Input, KbError, Label, Let, NamedModel, OptionError, RuleFile

_MOST_ARGUMENTS = 100  # SQLite allows a function 127
_ANY_CELL = "/*!80017 ANY_VALUE( */ /*M! MIN( */ {x})"  # for MySQL, whose MIN is wrong on a BIT, and MariaDB


class Program(NamedTuple):
    steps: Steps
    results: dict[str, str]  # by the name of the column
    doubles: set[str]  # the results that are floating-point numbers


@collector_paused()
def to_sql(file: RuleFile, table: str = "t", dialect: str = "duckdb", *, clean: bool = False) -> str:
    """A SELECT of the table's columns, and the file's outputs.

    A decision X has `predicted_X`, `confidence_X` and `rule_X`; any other output has a column of its name.
    Dots in `table` set off its schema. `clean` promises that blanks are NULL, numbers and dates have their
    own types, and categories are spelled as in the rules; the query is then shorter and faster.
    """
    sql = find_dialect(dialect)
    if not all(table.split(".")):
        raise OptionError(f"{table!r} is no table name; write TABLE or SCHEMA.TABLE")
    source = ".".join(map(sql.identifier, table.split(".")))
    return finished(select_from(source, Engine(file), sql, clean), sql)


def select_from(source: str, engine: Engine, sql: Dialect, clean: bool) -> str:
    """The query over a table or a subquery, before it is `finished`."""
    file = engine.file
    inputs = engine.plan(*file.outputs).inputs
    if sql.ignores_case:
        _refuse_names_alike([file.inputs[name] for name in inputs], sql)
        _refuse_names_alike([file.decisions[name] for name in file.outputs if name in file.decisions], sql)
        lets = [file.lets[name] for name in file.outputs if name in file.lets]
        _refuse_names_alike([*(file.inputs[name] for name in inputs), *lets], sql)
    sources = {name: sql.case_sensitive.format(x=f"kb_source.{sql.identifier(name)}") for name in inputs}
    return _Query(build(engine, sql, sources, clean=clean), sql, f"{source} kb_source").text()


def finished(query: str, sql: Dialect) -> str:
    if sql.title in TESTED:
        return query
    warning = (
        f"-- Written for {sql.title}, and untested: run the query of `kb export --self-test` there first."
    )
    return f"{warning}\n{_translated(query, sql) if sql.translate_to else query}"


def build(
    engine: Engine, sql: Dialect, sources: Mapping[str, str], *names: str, clean: bool = False
) -> Program:
    """The columns for these names, or for the file's outputs. `sources` holds each input's expression."""
    file, names = engine.file, names or engine.file.outputs
    plan = engine.plan(*names)
    refuse_long_numbers(plan.steps, sql.title, dict.fromkeys(plan.inputs, sql.longest_whole))
    columns, plain = Columns(sql, file.domains), Plain(engine.space)
    inputs = Inputs(engine, columns, clean)
    for name in plan.inputs:
        columns.of[name] = inputs.column(name, columns.steps.source(name, sources[name]))
    decided: dict[str, Result] = {}
    facets: dict[str, Facets] = {}
    lets = Lets(columns, plain, facets)
    for step in plan.steps:
        match step:
            case Let():
                lets.add(step)
            case Decision():
                lowered = lower(file, step, plain)
                decided[step.name] = DecisionColumns(lowered, columns, engine.default_model(step)).result()
                facets[step.name] = decided[step.name].facets
            case NamedModel():
                ModelColumns(step, inputs).add()
            case _:
                assert_never(step)
    results: dict[str, str] = {}
    doubles = {f"confidence_{name}" for name in decided}
    for name in names:
        column, labels = f"predicted_{name}" if name in decided else str(name), _labels(name, file)
        results[column] = shown(name, labels, columns)
        if file.domains[name].quantity or any(isinstance(label, float) for _, label in labels):
            doubles.add(column)
        if name in decided:
            results |= {f"confidence_{name}": decided[name].confidence, f"rule_{name}": decided[name].rule}
    return Program(columns.steps.needed_for(results.values()), results, doubles)


def _labels(name: str, file: RuleFile) -> list[tuple[str, Label]]:
    """What the user gets for each class. A list stays text."""
    if decision := file.decisions.get(name):
        return [] if is_list(file, name) else list(zip(decision.classes, decision.labels, strict=True))
    return [("true", True), ("false", False)] if file.domains[name].boolean else []


def _refuse_names_alike(statements: Iterable[Input | Derived], sql: Dialect) -> None:
    seen: dict[str, str] = {}
    for statement in statements:
        other = seen.setdefault(statement.name.lower(), statement.name)
        if other != statement.name:
            raise refusal(statement, f"{sql.title} cannot tell it from {other!r}; rename one")


class _Query:
    """A program as one statement, with a method for each way to `Carry` the table's columns."""

    def __init__(self, program: Program, sql: Dialect, source: str) -> None:
        self.program = program
        self.sql = sql
        self.source = source
        self.layers = program.steps.columns
        self.last_step = f"kb_step_{len(self.layers) - 1}"

    def text(self) -> str:
        match self.sql.carry:
            case Carry.STAR:
                return self._by_star()
            case Carry.ROW:
                return self._by_row()
            case Carry.JOIN:
                return self._by_join()
            case Carry.HASH:
                return self._by_hash()
            case Carry.JSON:
                return self._by_json()
            case _:
                assert_never(self.sql.carry)

    def _by_star(self) -> str:
        steps = self._with([["*"] for _ in self._carried()], self.source)
        working = ", ".join(name for layer in self.layers for name in layer)
        return self._select(steps, f"* {self.sql.exclude} ({working})", self.last_step)

    def _by_row(self) -> str:
        _, *later = self._carried()
        kept = [["kb_source AS kb_row"], *(["kb_row", *names] for names in later)]
        return self._select(self._with(kept, self.source), "(kb_row).*", self.last_step)

    def _by_join(self) -> str:
        keys = self.layers[0]
        steps = self._with(self._carried(*keys), self.source, first_select="SELECT DISTINCT")
        joined = f"{self.source} CROSS JOIN {self.last_step}"
        if keys:
            matches = [
                self.sql.same.format(x=given, y=f"{self.last_step}.{key}") for key, given in keys.items()
            ]
            joined += f"\nWHERE {chain('AND', matches)}"
        return self._select(steps, "kb_source.*", joined)

    def _by_hash(self) -> str:
        """Rows that are spelled alike are decided once. One cell stands for all, in its own type."""
        cells = [f"QUOTE({self.sql.cast(given, 'TEXT')})" for given in self.layers[0].values()]
        key = f"UNHEX(SHA2(CONCAT_WS(',', {', '.join(cells or ['0'])}), 256))"
        _, *later = self._carried()
        self.layers = [
            {name: _ANY_CELL.format(x=given) for name, given in self.layers[0].items()},
            *self.layers[1:],
        ]
        kept = [[f"{key} AS kb_key"], *(["kb_key", *names] for names in later)]
        steps = self._with(kept, f"{self.source} GROUP BY kb_key")
        return self._select(
            steps, "kb_source.*", f"{self.source} STRAIGHT_JOIN {self.last_step} ON kb_key = {key}"
        )

    def _by_json(self) -> str:
        """SQLite has no LATERAL and no EXCLUDE, but JSON_EACH may read the row beside it."""
        steps = self._with(self._carried(), source=None)
        groups: dict[int, list[str]] = {}
        unpacked = ["kb_source.*"]
        for number, (name, value) in enumerate(self.program.results.items()):
            group, index = divmod(number, _MOST_ARGUMENTS)
            extracted = f"JSON_EXTRACT(kb_results.value, '$[{group}][{index}]')"
            if name in self.program.doubles:  # as text, since JSON would keep only 15 digits
                value, extracted = f"NULLIF(QUOTE({value}), 'NULL')", self.sql.cast(extracted, "DOUBLE")
            groups.setdefault(group, []).append(value)
            unpacked.append(f"{extracted} AS {self.sql.identifier(name)}")
        packed = ", ".join(f"JSON_ARRAY({_lines(values)})" for values in groups.values())
        results = f"JSON_EACH((\n{steps}\nSELECT JSON_ARRAY(JSON_ARRAY({packed}))\nFROM {self.last_step}\n))"
        return f"SELECT{_lines(unpacked)}\nFROM {self.source} CROSS JOIN {results} AS kb_results"

    def _carried(self, *to_the_end: str) -> list[list[str]]:
        """For each step, the earlier working columns that it passes on. Refuses a step that is too wide."""
        carried = self.program.steps.carried([*self.program.results.values(), *to_the_end])
        widest = max(len(layer) + len(names) for layer, names in zip(self.layers, carried, strict=True))
        if self.sql.most_columns and widest >= self.sql.most_columns:
            raise KbError(f"these rules need more than the {self.sql.most_columns:,} columns of a query")
        if self.sql.most_steps and len(self.layers) > self.sql.most_steps:
            limit = f"the {self.sql.most_steps} steps of a {self.sql.title} query"
            raise KbError(f"these rules need more than {limit}; export fewer results, with --only")
        return carried

    def _with(self, kept: Sequence[Sequence[str]], source: str | None, first_select: str = "SELECT") -> str:
        """The WITH clause. Each step selects what it keeps, then its own columns."""
        steps = []
        for number, layer in enumerate(self.layers):
            items = [f"{value} AS {name}" for name, value in layer.items()]
            if kept[number]:
                items.insert(0, ", ".join(kept[number]))
            selected = _lines(items or ["1 AS kb_one"])
            if number:
                select = f"SELECT{selected}\n  FROM kb_step_{number - 1} {self.sql.fence}".rstrip()
            elif source:
                select = f"{first_select}{selected}\n  FROM {source}"
            else:
                select = f"{first_select}{selected}"
            steps.append(f"kb_step_{number} AS (\n  {select}\n)")
        return f"WITH {', '.join(steps)}"

    def _select(self, steps: str, own_columns: str, source: str) -> str:
        results = [f"{value} AS {self.sql.identifier(name)}" for name, value in self.program.results.items()]
        return f"{steps}\nSELECT{_lines([own_columns, *results])}\nFROM {source}"


def _lines(items: Iterable[str]) -> str:
    return ",".join(f"\n    {item}" for item in items)


def _translated(query: str, sql: Dialect) -> str:
    try:
        tree, wider = sqlglot.parse_one(query, sql.name), dict(sql.wider_types)
        for each in tree.find_all(exp.DataType):
            each.set("this", exp.DataType.Type[wider.get(each.this.name, each.this.name)])
        return tree.sql(sql.translate_to, copy=False, unsupported_level=sqlglot.ErrorLevel.RAISE, pretty=True)
    except (sqlglot.errors.SqlglotError, RecursionError) as error:
        raise KbError(f"these rules cannot be written for {sql.translate_to}: {error}") from None
