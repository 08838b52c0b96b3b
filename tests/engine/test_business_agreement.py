"""Formulas, patterns, times, lists and scores: both engines against the interpreter, which uses fractions."""

from datetime import date, timedelta
from fractions import Fraction
from typing import get_args

import pandas as pd
import pytest

import kb
from kb.language.formulas import FUNCTION_NAMES
from kb.language.printer import print_file
from kb.model import Definition, Policy
from tests.reference.business import business_records, business_text
from tests.reference.generate import POLICIES
from tests.reference.interpreter import Interpreter


def meant(file, record):
    """The interpreter's outputs, as Python gets them."""
    interpreter, outputs = Interpreter(file, record), {}
    for name in file.outputs:
        value, domain = interpreter.value(name), file.domains[name]
        if isinstance(value, Fraction):
            value = float(value) if domain.quantity else date(1970, 1, 1) + timedelta(int(value))
        outputs[name] = value == "true" if value is not None and domain.boolean else value
    return outputs


def plain(cell):
    """A table's cell as `decide` gives it."""
    if isinstance(cell, pd.Timestamp):
        return cell.date()
    if pd.api.types.is_list_like(cell):
        return list(cell)
    return None if pd.isna(cell) else cell


@pytest.mark.parametrize("seeds", [range(start, start + 30) for start in range(0, 120, 30)], ids=str)
def test_both_engines_agree_with_the_interpreter(seeds):
    for seed in seeds:
        base = kb.parse(business_text(seed))
        records = business_records(base.file, seed, 40)
        table = base.run(pd.DataFrame(records))
        for record, row in zip(records, table.to_dict("records"), strict=True):
            answer, expected = base.decide(record), meant(base.file, record)
            assert answer.outputs == expected, (base.text, record)
            assert answer.rules == Interpreter(base.file, record).decide()[2], (base.text, record)
            ran = {name: plain(row.get(f"predicted_{name}", row.get(name))) for name in expected}
            assert ran == expected, (base.text, record)
            assert (plain(row["note_y"]) or "") == "; ".join(answer.notes), (base.text, record)


def test_printing_keeps_the_meaning():
    for seed in range(200):
        file = kb.parse(business_text(seed)).file
        printed = print_file(file)
        again = kb.parse(printed).file
        assert again == file and again.derived == file.derived, printed
        assert print_file(again) == printed


def test_the_generator_writes_every_construct():
    texts = [business_text(seed) for seed in range(200)]
    files = [kb.parse(text).file for text in texts]
    assert {type(let.definition) for file in files for let in file.lets.values()} | {float} >= set(
        get_args(Definition)
    )
    assert {each.policy for file in files for each in file.decisions.values()} | set(POLICIES) == set(Policy)
    assert all(any(f"{name}(" in text for text in texts) for name in FUNCTION_NAMES)
