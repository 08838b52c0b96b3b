"""Files with formulas, patterns, times, lists and scores, checked against the interpreter's fractions."""

import random
from datetime import date, datetime, time, timedelta
from fractions import Fraction
from pathlib import Path

import pytest

import kb
from tests.exchange.sql_cases import Case, column, quoted
from tests.reference.business import business_records, business_text
from tests.reference.interpreter import Interpreter

RULES = Path(__file__).parents[2] / "rules"


class BusinessCase(Case):
    def check(self, found):
        file, found = kb.parse(self.text, folder=RULES).file, sorted(found, key=lambda row: row[0])
        for record, row in zip(self.rows, found, strict=True):
            actual = [str(c) if isinstance(c, date | time) else c for c in row[1 + len(record) :]]
            assert actual == self.meant(file, record), f"{self.name}: {record}\n{self.text}"

    def meant(self, file, record):
        interpreter, cells = Interpreter(file, record), []
        for name in file.outputs:
            cells.append(as_cell(interpreter.value(name), file.domains[name]))
            if name in file.decisions:
                _, confidence, titles = interpreter.decide(name)
                cells += [confidence and pytest.approx(confidence), ", ".join(titles) or None]
        return cells


class EngineCase(BusinessCase):
    """For cells that only the engine's readers forgive."""

    def meant(self, file, record):
        outputs = kb.parse(self.text).decide(record).outputs
        return [str(each) if isinstance(each, date | time) else each for each in outputs.values()]


def as_cell(value, domain):
    if isinstance(value, list):
        return "; ".join(value)
    if not isinstance(value, Fraction):
        return value == "true" if value is not None and domain.boolean else value
    if domain.quantity:  # a short decimal must come out to the last bit
        return float(value) if (value * 10**8).denominator == 1 else pytest.approx(float(value), rel=1e-11)
    moment = datetime(1970, 1, 1) + timedelta(**{"days" if domain.kind == "DATE" else "seconds": int(value)})
    return str({"DATE": moment.date(), "TIME": moment.time()}.get(domain.kind, moment))


def business_case(seed, rows=40, policy=None):
    text = business_text(seed, policy)
    return BusinessCase(f"seed {seed}", text, business_records(kb.parse(text).file, seed, rows))


def drawn(name, text, count=60, **choices):
    rng = random.Random(0)
    rows = [
        {name: None if rng.random() < 0.03 else rng.choice(values) for name, values in choices.items()}
        for _ in range(count)
    ]
    return BusinessCase(name, text, rows)


def read(name, kind, cells):
    text = f"INPUT x: {kind}\nLET read = x\nDEFAULT y = a\nOUTPUT read"
    return EngineCase(*column(name, text, x=cells))


_AMOUNTS = [100.3, 50.1, 50.2, 1.005, -1.005, 0.1, 0.3, 2.675, 33, 100, 7, 1234567890.12, 1234567890.11]
_PATTERNS = ["%", "_", "a\\b", "!", "5!%", "it's", "${x}", "Щ", "οδος"]
_CLOCKS = ["09:30", "9:30", "23:59:59.9", "12:05 AM", "1:05:09 pm", "00:30+01:00", "23:30:00-0530", "09:30Z"]
_CLOCKS += ["09:30 UTC", "09:30:00 GMT+1", "00:10-00:30"]

_AS_TEXT = """INPUT x: TEXT
LET fits = x ENDS WITH {"12", "İzmir"}
LET is_it = x = "4412"
DEFAULT y = a
OUTPUT fits, is_it"""
BUSINESS = [
    drawn(
        "money",
        "INPUT a: NUMBER\nINPUT b: NUMBER\nINPUT c: NUMBER\nLET left = a - b - c\nLET cents = round(a, 2)\n"
        "LET third = a / 3\nLET back = (third - 11) * 3 + 33\nLET steps = floor((a - b) / 0.01)\n"
        "LET same = back = a\nLET ratio = 1 / (a - b - c)\nLET halved = round(c / 7 * 3.5, 2)\n"
        "LET tens = round(a, -1)\nDECIDE y\n  IF left < 0 THEN y = short\n  IF left = 0 THEN y = even\n"
        "  IF back >= 100.3 THEN y = much\nOUTPUT y, left, cents, back, steps, same, halved, tens",
        400,
        a=_AMOUNTS,
        b=[50.1, 0.1, 1234567890.11],
        c=[50.2, 0.2, 0.01],
    ),
    drawn(
        "patterns",
        "INPUT x: TEXT\nDECIDE y BY ALL\n"
        + "".join(
            f"  IF x {position} {quoted(text)} THEN y = {position[0]}{number}\n"
            for number, text in enumerate(_PATTERNS)
            for position in ["STARTS WITH", "ENDS WITH", "CONTAINS"]
        ),
        90,
        x=[*_PATTERNS, "x%", "_x", "ab", "5x", "A\\B ", "щи", "ΟΔΟΣ", "plain"],
    ),
    drawn(
        "a tree of formulas",
        "INPUT a: NUMBER OPTIONAL\nINPUT b: NUMBER\nDECIDE y: NUMBER BY TREE\n"
        '  IF a < 1 THEN y = b * 2 BECAUSE "low"\n  ELSE y = 3 BECAUSE "high"\n'
        "DECIDE z BY TREE\n  IF a < 1 THEN z = u [u: 3, v: 1]\n  ELSE z = v [v: 4]\n"
        "DECIDE w BY COUNTS\n  IF b > 0 THEN w = u [u: 3, v: 1]\n  IF b > 1 THEN w = v [v: 4]\n"
        "OUTPUT y, y.reasons, z.u, w.v",
        a=[0, 2, None],
        b=[0.5, 4, None],
    ),
    drawn(
        "the ends of the calendar",
        "INPUT start: DATE\nINPUT n: INTEGER\nLET due = start + n\nLET in_year = year(start - n)\n"
        "LET back = start + n - n\nLET usable = coalesce(start + n, start)\n"
        "IF start + n > 2000-01-01 THEN y = late\nDEFAULT y = other\nOUTPUT y, due, in_year, back, usable",
        start=["9999-12-30", "2026-03-01", "0001-01-02"],
        n=[0, 1, 2, -1, -2, 4_000_000],
    ),
    drawn(
        "times decided",
        "INPUT at: DATETIME\nINPUT opens: TIME\n"
        "DECIDE due: DATETIME BY MAX\n  ALWAYS due = 2026-03-01T09:30\n"
        "  IF opens > 05:00 THEN due = at\nDECIDE start: TIME\n  IF hour(at) > 9 THEN start = opens\n"
        "  DEFAULT start = 08:15",
        at=["1969-12-31T23:30", "2026-03-01T09:30:01", "2026-03-02T01:00+02:00"],
        opens=["05:00", "23:59:59"],
    ),
    read("moments as text", "DATETIME", [*(f"2026-03-01T{each}" for each in _CLOCKS), "2026-03-01", "NA"]),
    read("timestamps", "DATETIME", [datetime(1969, 12, 31, 23, 59, 59, 900000), datetime(2026, 3, 1), None]),
    read("times as text", "TIME", [*_CLOCKS, ""]),
    read("percentages", "NUMBER", ["12%", "1.8 %", "-7%", "0.5", "NA"]),
    drawn(
        "motor",
        (RULES / "motor.rules").read_text(encoding="utf-8"),
        150,
        born=["2009-03-02", "2004-02-29", "1980-06-15", "1940-01-01"],
        licensed=["2025-06-01", "2010-01-01"],
        start=["2026-03-01", "2026-03-20"],
        last_claim=[None, "2026-02-15", "2020-01-01"],
        claims=[0, 0, 1, 3],
        conviction=["none", "none", "SP30", "IN10"],
        quoted=["2026-02-28T03:00", "2026-02-10T14:00"],
        value=[13000, 13000.01, 62500, 8250.5],
        book_value=[10000, 60000],
        group=[5, 25, 40],
        use=["social", "business"],
        miles=[8000, 25000],
        garaged=["true", "false"],
        postcode=["E1 6AN", "e14 5ab", "TR1 2AB"],
        email=["a@example.com", "b@YOPMAIL.com"],
        card_country=["GB", "FR"],
        home_country=["gb"],
    ),
    drawn(
        "fraud",
        (RULES / "fraud.rules").read_text(encoding="utf-8"),
        amount=[50.2, 50.21, 20],
        balance=[100.3, 5000],
        pending=[50.1, 0],
        usual_amount=[None, 10.04],
        paid=["2026-03-01T09:30"],
        last_paid=[None, "2026-03-01T09:28", "2026-03-01T09:28:01"],
        opened=["2026-02-22", "2026-02-23"],
        local_time=["01:00", "05:30"],
        email=["a@example.com", "b@mailinator.com"],
        merchant=["Grand Casino", "Bakery"],
        card_country=["GB"],
        ip_country=["GB", "FR"],
    ),
    EngineCase(
        *column(
            "truths",
            "INPUT x: {true, false}\nLET off = NOT x\nDEFAULT y = a\nOUTPUT off",
            x=["Yes", "n", "1", "0", "true"],
        )
    ),
    EngineCase(*column("codes as floats", _AS_TEXT, x=[4412.0, 12.5, 120.0, None])),
    EngineCase(*column("codes as text", _AS_TEXT, x=["4412", "4412.0", "+4412", "İzmir", "izmir"])),
]
