"""A column for each input and output, and a row for each rule."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from kb.exchange.dmn.tables import Column, HitPolicy, Row, Table
from kb.exchange.dmn.to_rules import tables_to_rules
from kb.exchange.spreadsheet.cells import read_inputs, read_outputs
from kb.exchange.spreadsheet.sheets import read_texts
from kb.model import KbError, OptionError, RuleFile
from kb.model.spelling import Vocabulary, did_you_mean, fold
from kb.tables.source import Options

_NAME_HEADERS = ("#", "no", "no.", "rule", "rule name", "rule id")
_REMARK_HEADERS = "annotation annotations comment comments description note notes remark remarks".split()
_MARKED_HEADER = re.compile(r"(?P<mark>if|when|then)\s+(?P<name>\S.*)", re.IGNORECASE | re.DOTALL)
# As in DMN, the top left cell may give the hit policy, in full or by its first letter.
_CORNERS = {word: policy for policy in HitPolicy if not policy.collects for word in (policy.value, policy[0])}
_POLICIES = (HitPolicy.UNIQUE, HitPolicy.ANY, HitPolicy.FIRST)  # a sheet has nowhere to list priorities


def read_sheet(
    path: Path, target: str | Sequence[str] | None = None, policy: str | None = None, **reading: Any
) -> RuleFile:
    """`target` names the output columns: by default those headed THEN, or else the last."""
    options = Options(**{"totals": False, **reading})  # a rule's numbers are never sums
    columns, decimal_comma = read_texts(path, options)
    first_header = next(iter(columns), "")
    row_count = len(columns.get(first_header, ()))
    corner = _CORNERS.get(first_header.strip())
    names = columns.pop(first_header) if corner or fold(first_header) in _NAME_HEADERS else [""] * row_count
    targets = [target] if isinstance(target, str) else list(target or ())
    remark_headers = [
        header for header in columns if fold(header) in _REMARK_HEADERS and header not in targets
    ]
    remarks = [columns.pop(header) for header in remark_headers]
    outputs = _output_headers(list(columns), targets)
    inputs = [header for header in columns if header not in outputs]
    hit_policy = _hit_policy(policy or corner or HitPolicy.FIRST)

    cells = [read_inputs(header, columns[header], decimal_comma) for header in inputs]
    values = [read_outputs(header, columns[header], decimal_comma) for header in outputs]
    rows = []
    for index in range(row_count):
        number = index + 1
        if not all(columns[header][index].strip() for header in outputs):
            if any(texts[index].strip() for texts in columns.values()):
                raise KbError(f"rule {number} has an empty output; fill it in, or write - for no decision")
            continue
        row = Row(
            name=names[index].strip() or str(number),
            where=f"rule {number}",
            cells=[column[index] for column in cells],
            values=[column[index] for column in values],
            remark=" ".join(column[index] for column in remarks),
        )
        rows.append(row)
    if not rows or not inputs:
        raise KbError(
            "a decision table needs a column for an input, one for an output, and a row for each rule"
        )
    table = Table(hit_policy, list(map(_column, inputs)), list(map(_column, outputs)), rows)
    note = f"Columns read as outputs: {', '.join(map(_name, outputs))}."
    return tables_to_rules([table], [note], null_is_value=False)


def _hit_policy(word: str) -> HitPolicy:
    if word.upper() not in _POLICIES:
        raise OptionError(f"a sheet's policy is one of UNIQUE, ANY and FIRST, not {word.upper()!r}")
    return HitPolicy(word.upper())


def _column(header: str) -> Column:
    return Column(_name(header), where=f"column {header!r}")


def _name(header: str) -> str:
    marked = _MARKED_HEADER.fullmatch(header)
    return marked["name"] if marked else header


def _output_headers(headers: list[str], targets: list[str]) -> list[str]:
    by_name = {_name(header): header for header in headers} | {header: header for header in headers}
    chosen = []
    for target in targets:
        name = Vocabulary(by_name).find(target)
        if name is None:
            raise OptionError(f"the table has no column {target!r}{did_you_mean(target, by_name)}")
        chosen.append(by_name[name])
    return list(dict.fromkeys(chosen)) or list(filter(_is_marked_output, headers)) or headers[-1:]


def _is_marked_output(header: str) -> bool:
    marked = _MARKED_HEADER.fullmatch(header)
    return marked is not None and marked["mark"].lower() == "then"
