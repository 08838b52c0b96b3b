"""Which columns of a table of cases say what is expected, and how their cells are read."""

import json
import math
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import pandas as pd

from kb.engine.columns import bound_columns, read_column
from kb.engine.facts import Reader, bind
from kb.engine.outcome import Listed, listed_fact
from kb.engine.outputs import Part, output_names
from kb.engine.reply import is_list
from kb.model import Domain, Items, Kind, RuleFile, Value, is_number
from kb.model.definition import dotted_names
from kb.model.spelling import fold, spell_label

_TEXT = Domain(Kind.TEXT, optional=True)
_DIGITS_KEPT = 1e-14  # a spreadsheet keeps fifteen
_ESCAPED = re.compile(r"^'(?=[\t\r]|\s*[-+=@])")


def with_every_result(file: RuleFile) -> RuleFile:
    """The file with all that a case may expect as its outputs: decisions, LETs and dotted names."""
    lets = [n for n, let in file.lets.items() if not let.hidden and not isinstance(let.definition, Items)]
    dotted = [name for decision in file.decisions.values() for name in dotted_names(decision)]
    free = [name for name in dotted if name not in file.inputs]
    return file.with_outputs([*file.outputs, *output_names(file, [*file.decisions, *lets, *free])])


def case_domains(file: RuleFile) -> dict[str, Domain]:
    """The domains by which to read a file of cases."""
    file = with_every_result(file)
    domains = {name: file.domains[name] for name in file.inputs}
    for name in file.outputs:
        domains[name] = domains[Part.PREDICTED + name] = _TEXT if is_list(file, name) else file.domains[name]
    return domains


def expected_columns(file: RuleFile, columns: Sequence[Any]) -> dict[str, Any]:
    """For each output that has one, its column: that of its own name, or the one that `kb run` writes."""
    titles = {Part.PREDICTED + name: name for name in file.decisions}
    by_run = {
        titles[title]: key for title, key in bind(titles, columns, file.domains, required=False).items()
    }
    found = by_run | bind(file.outputs, columns, file.domains, required=False)
    return {name: found[name] for name in file.outputs if name in found}


def unescaped(table: pd.DataFrame, file: RuleFile) -> pd.DataFrame:
    """Without the apostrophe that keeps a spreadsheet from running a cell such as `@home`."""
    known = {word for domain in file.domains.values() for word in domain.words}

    def restored(cell: Any) -> Any:
        return _ESCAPED.sub("", cell) if isinstance(cell, str) and cell not in known else cell

    table = table.copy(deep=False)
    for key, column in table.items():
        if column.dtype.kind == "O" and column.astype("str").str.startswith("'").any():
            table[key] = column.astype(object).map(restored)
    return table


def expected_facts(file: RuleFile, name: str, table: pd.DataFrame, key: Any) -> list[Value | None]:
    column = bound_columns(table, [str(key)])[str(key)]
    if is_list(file, name):
        return [_list_in(cell) for cell in column.tolist()]
    return read_column(column, Reader(str(key), file.domains[name])).facts()


def _list_in(cell: Any) -> Listed | None:
    if isinstance(cell, str):
        cell = cell.strip() or None
    if isinstance(cell, str) and cell.startswith("["):
        with suppress(ValueError, RecursionError):
            cell = json.loads(cell)
    if pd.api.types.is_list_like(cell):
        return listed_fact(map(spell_label, cell))
    return None if pd.isna(cell) else listed_fact(filter(None, map(str.strip, spell_label(cell).split(";"))))


def agree(expected: Value | None, found: Value | None, domain: Domain) -> bool:
    """A blank stands for no value, and for an empty list too, since that is how `kb run` writes one."""
    if expected is None or found is None:
        return expected is None and (found is None or found == "")
    if isinstance(found, Listed):
        return fold(str(expected)).replace("; ", ";") == fold(found).replace("; ", ";")
    if is_number(expected) and is_number(found):
        if not domain.quantity:
            return domain.spell(expected) == domain.spell(found)
        return expected == found or bool(found % 1 and math.isclose(expected, found, rel_tol=_DIGITS_KEPT))
    return expected == found
