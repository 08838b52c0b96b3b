"""Whole columns give what fractions give, on money, on long decimals, and at the ends of the number line."""

import random
from datetime import UTC, date, datetime, time, timedelta
from fractions import Fraction

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import kb
from kb.engine.table import Batch
from tests.reference.generate import CALLS, FUNCTIONS
from tests.reference.interpreter import Interpreter

POOLS = {
    "money": [0, 0.1, 0.2, 0.3, 0.35, 1.005, 2.5, -2.5, 3, 50.1, 100.3, 19999.99, None],
    "long": [0, 0.1, 0.2, 0.3, 0.1 + 0.2, 1 / 3, 2 / 3, 1.005, 2.5, -0.5, 3, 0.49999999999999994, None],
    "extreme": [0, 0.1, 3, -1e-300, 5e-324, 1e-120, 1e120, 1.7e308, 2.0**52, 2.0**53 + 2, 1e15 + 0.5, None],
}


def formula(rng, names, depth):
    if not depth:
        return rng.choice(names)
    second = rng.choice([formula(rng, names, depth - 1)] * 3 + ["0.1", "3", "-7", "1e-9"])
    return CALLS[rng.choice([*FUNCTIONS, "+", "-", "*", "/"])].format(formula(rng, names, depth - 1), second)


def chain(rng):
    names, lines = ["p", "q", "r"], [f"INPUT {name}: NUMBER OPTIONAL" for name in "pqr"]
    for name in "abc":
        lines.append(f"LET {name} = {formula(rng, names, rng.randint(1, 2))}")
        names += [name, name]
    lines.append(f"DECIDE total: NUMBER BY {rng.choice(['SUM', 'MIN', 'MAX', 'ORDER', 'TREE'])}")
    for value in ("a", "0.1", "b", "a"):
        test = (
            f"{rng.choice(names)} {rng.choice(['<', '>=', '!='])} {rng.choice(['0', '0.3', '1', 'p', 'a'])}"
        )
        lines.append(f'IF {test} THEN total = {value} BECAUSE "{len(lines)}"')
    lines += ["DECIDE y: {u, v, w} BY ALL", "IF total > 0.3 THEN y = u", "IF c = 0 THEN y = v"]
    return "\n".join([*lines, "IF total * 3 <= c THEN y = w", "OUTPUT a, b, c, total, total.reasons, y"])


def outputs(base, table):
    rows = base.run(table).to_dict("records")
    cells = [
        {name: row.get(f"predicted_{name}", row.get(name)) for name in base.file.outputs} for row in rows
    ]
    return [{name: None if cell != cell else cell for name, cell in row.items()} for row in cells]


@pytest.mark.parametrize("pool", POOLS)
def test_a_table_gets_what_its_records_get(pool, seeds=range(40)):
    for seed in seeds:
        rng = random.Random(seed)
        base = kb.parse(chain(rng))
        records = [{name: rng.choice(POOLS[pool]) for name in "pqr"} for _ in range(60)]
        table = pd.DataFrame(records, dtype=float)
        totals = Batch(base.engine, table).decided["total"]
        for record, ran, number in zip(records, outputs(base, table), totals.numbers, strict=True):
            assert ran == base.decide(record).outputs, (base.text, record)
            assert totals.outcomes[number] == base.decide(record, "total"), (base.text, record)
            if pool != "extreme" and "TREE" not in base.text:  # a blend of leaves is a mean in floats
                exact = Interpreter(base.file, record).value("total")
                assert ran["total"] == (exact and float(exact)), (base.text, record)


def test_prices_over_many_chunks_are_rounded_as_on_paper():
    cents = np.arange(150_000)
    noise = np.where(cents == 7, 1 / 3, 0)  # one long decimal, so that the column is estimated
    base = kb.parse("LET due = round(net * 1.5, 2)\nIF net * 3 > 4499.94 THEN y = big\nOUTPUT due, y")
    for extra in (0, noise):
        ran = base.run(pd.DataFrame({"net": cents / 100 + extra}))
        assert ran["due"].tolist()[8:] == [
            float(Fraction((3 * n + 1) // 2, 100)) for n in range(8, len(cents))
        ]
        assert ran["predicted_y"].notna().tolist() == (cents > 149_998).tolist()


def test_a_long_chain_of_lets_is_redone_in_one_pass():
    lets = [f"LET a{n + 1} = a{n} + b{n}\nLET b{n + 1} = a{n + 1} - a{n}" for n in range(400)]
    base = kb.parse("\n".join([*lets, "IF a400 > 0 THEN y = up", "OUTPUT a400"]))
    assert base.run(pd.DataFrame({"a0": [1 / 3], "b0": [0.1]}))["a400"][0] == float(
        Fraction(repr(1 / 3)) + 40
    )


def test_free_text_is_matched_as_records_are():
    base = kb.parse(
        """INPUT a: TEXT\nINPUT b: TEXT OPTIONAL\nINPUT c: TEXT OPTIONAL
        DECIDE y: {s, e, c, same, few, blank} BY ALL
        IF a STARTS WITH {"É", "ab "} THEN y = s\nIF a ENDS WITH {"ς", "1"} THEN y = e
        IF b CONTAINS "i̇" THEN y = c\nIF a = b THEN y = same\nIF c = a THEN y = few
        IF b IS MISSING THEN y = blank""".replace("        ", "")
    )
    rng, bits = (
        random.Random(0),
        ["É", "E\u0301", "AB ", "ab", "Σ", "İ", " ", "\x1c", "\xa0", "1", "NA", "?", "x"],
    )
    words = ["".join(rng.choices(bits, k=rng.randint(0, 4))) for _ in range(1500)] + [None]
    records = [
        {"a": a, "b": rng.choice([a and a.upper(), rng.choice(words)]), "c": rng.choice("1x")} for a in words
    ]
    table = pd.DataFrame(records)
    assert outputs(base, table) == [base.decide(record).outputs for record in records]
    assert base.run(table)["note_y"].fillna("").tolist() == ["; ".join(base.decide(r).notes) for r in records]


MOMENTS = [datetime(1969, 12, 31, 23, 59, 59, 500_000), datetime(2026, 3, 1, 9, 30, 0, 999_000), None]
ZONED = [each and each.replace(tzinfo=UTC) for each in MOMENTS]
TIMES = [time(0, 0), time(9, 30, 1, 999_000), None]
SPANS = [timedelta(days=-2, milliseconds=1), timedelta(minutes=90), None]
DAYS = [date(1, 1, 1), date(2026, 3, 1), None]


def in_arrow(cells):
    return pd.Series(pd.arrays.ArrowExtensionArray(pa.array(cells)))


@pytest.mark.parametrize(
    ("kind", "cells", "column"),
    [
        *(
            (kind, cells, column)
            for kind in ("DATE", "DATETIME", "TIME")
            for cells, column in [
                (MOMENTS, pd.Series(MOMENTS, dtype="datetime64[ns]")),
                (MOMENTS, in_arrow(MOMENTS)),
                (ZONED, pd.Series(ZONED).dt.tz_convert("Asia/Kolkata")),
            ]
        ),
        *((kind, DAYS, make(DAYS)) for kind in ("DATE", "DATETIME") for make in (pd.Series, in_arrow)),
        *(("TIME", TIMES, make(TIMES)) for make in (pd.Series, in_arrow)),
        *(("NUMBER", SPANS, make(SPANS)) for make in (pd.Series, in_arrow)),
        ("NUMBER", SPANS, pd.Series(SPANS, dtype="timedelta64[ns]")),
    ],
)
def test_columns_of_times_are_read_as_their_cells_are(kind, cells, column):
    base = kb.parse(f"INPUT x: {kind} OPTIONAL\nLET same = x\nIF x IS MISSING THEN y = a\nOUTPUT same")
    ran = base.run(pd.DataFrame({"x": column}))["same"]
    assert [None if pd.isna(cell) else cell for cell in ran] == [
        base.decide({"x": cell}).outputs["same"] for cell in cells
    ]
