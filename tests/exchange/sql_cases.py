"""Rule files with tables to run them on, for every database alike."""

import math
import random
from datetime import date, datetime
from typing import NamedTuple

import pytest

import kb
from kb.model.spelling import python_value
from tests.reference.generate import POLICIES, random_text, records


class Case(NamedTuple):
    name: str
    text: str
    rows: list[dict]

    @property
    def columns(self):
        """Each column's Python type."""
        kinds = {name: {type(row[name]) for row in self.rows} - {type(None)} for name in self.rows[0]}
        return {name: float if float in found else next(iter(found), str) for name, found in kinds.items()}

    def table(self):
        """The rows as tuples, numbered."""
        floats = {name for name, kind in self.columns.items() if kind is float}
        return [
            (number, *(float(v) if name in floats and v is not None else v for name, v in row.items()))
            for number, row in enumerate(self.rows)
        ]

    def check(self, found):
        """`found` has the numbered rows, each followed by its three columns for every decision."""
        base, found = kb.parse(self.text), sorted(found, key=lambda row: row[0])
        assert [row[0] for row in found] == list(range(len(self.rows))), self.name
        for record, row in zip(self.rows, found, strict=True):
            expected = []
            for name in base.file.decisions:
                outcome = base.decide(record, name)
                expected += [outcome.value, outcome.confidence, ", ".join(outcome.rules) or None]
            actual = list(row[1 + len(record) :])
            assert actual == close_to(expected), f"{self.name}: {record}\n{self.text[:2000]}"


def lacks_required(base, record):
    """PMML and DMN may withhold the decision of such a row."""
    return any(
        each.declared and not each.domain.optional and record[each.name] is None for each in base.inputs
    )


def close_to(values):
    return [pytest.approx(each, rel=1e-12) if isinstance(each, float) else each for each in values]


def column(name, text, **columns):
    """A case whose table is given by its columns."""
    rows = [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]
    return Case(name, text, rows)


def random_case(seed, rows=60, awkward=False):
    text = random_text(seed, POLICIES[seed % len(POLICIES)], chain=seed % 3 == 0, awkward=awkward)
    every = records(kb.parse(text).file, outside=True)
    every = [{name: python_value(cell) for name, cell in row.items()} for row in every]
    return Case(f"seed {seed}", text, random.Random(seed).sample(every, min(rows, len(every))))


def quoted(word):
    return '"' + word.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def one_rule_each(name, words, declared=True):
    rules = "".join(f"  IF {name} = {quoted(word)} THEN y = c{number}\n" for number, word in enumerate(words))
    domain = "{" + ", ".join(map(quoted, words)) + "}" if declared else "TEXT"
    return (
        f"INPUT {name}: {domain}\nDECIDE y\n{rules}  IF {name} IS MISSING THEN y = blank\n  DEFAULT y = new\n"
    )


def grown_tree(depth, seed=0, numeric=False, comb=False):
    """A binary tree on x0..x5; a comb grows on one side only."""
    rng = random.Random(seed)

    def level(left, margin):
        name, cut = f"x{rng.randrange(6)}", 5 if comb else rng.randint(20, 80)
        for side, op in enumerate(["<=", ">"]):
            if left > 1 and (side or not comb):
                yield f"{margin}IF {name} {op} {cut}:"
                yield from level(left - 1, margin + "  ")
            else:
                counts = f"a: {rng.randint(0, 9)}, b: {rng.randint(1, 9)}"
                then = f"{rng.randint(1, 4) / 10} [rows: {rng.randint(1, 9)}]" if numeric else f"b [{counts}]"
                yield f"{margin}IF {name} {op} {cut} THEN y = {then}"

    return "\n".join([f"DECIDE y: {'NUMBER' if numeric else '{a, b}'} BY TREE", *level(depth, "  "), ""])


def number_rows(count, seed=0):
    rng = random.Random(seed)
    return [
        {f"x{n}": None if rng.random() < 0.15 else rng.randint(0, 100) for n in range(6)}
        for _ in range(count)
    ]


def many_rules(count, policy, seed=0):
    rng = random.Random(seed)
    lines = [f"DECIDE y: {{a, b}} BY {policy}"]
    for number in range(count):
        tests = [
            f"{low} <= x{n} < {low + 9}" for n in rng.sample(range(6), 3) for low in [rng.randint(0, 90)]
        ]
        counts = f"[a: {rng.randint(0, 9)}, b: {rng.randint(1, 9)}]"
        lines.append(f"  r{number}: IF {' AND '.join(tests)} THEN y = {rng.choice('ab')} {counts}")
    return "\n".join(lines) + "\n"


def nested_condition(depth):
    text = "x0 > 50"
    for level in range(depth):
        text = f"(x{level % 6} {'< 9 OR' if level % 2 else '> 3 AND'} {text})"
    return f"IF {text} THEN y = a\nDEFAULT y = b\n"


AWKWARD = [
    *("red, dark", "THEN", "# 4", '5" pipe', "<0", "1<=X<4", "30.0 - 33.0", "end\\", "温度", "two\nlines"),
    *("it's", "'); DROP TABLE t; --", "${env:HOME}", "%s ? :x {y}", "/* kb_1_x */", "a\\'b"),
]
AWKWARD_NAMES = ["a-b", "if", "2nd try", "R&D <5%", 'say "`x`"', "a.b", "select", "len (mm)", "len-mm"]
_CUTS = [0.1, 0.3, 1.0000000000000002, 2e-9, 16777216.5, 0.7100000000000001, 8.41e21, -123456.789, 1e-300]
_CUTS += [random.Random(seed).uniform(0, 9) for seed in range(12)]
_AROUND = [
    each for cut in _CUTS for each in (math.nextafter(cut, -math.inf), cut, math.nextafter(cut, math.inf))
]
_BY_SIZE = (
    "IF x IS MISSING THEN y = blank\nIF x > 3 THEN y = big\nIF x = 3 THEN y = three\nDEFAULT y = small\n"
)
_BY_DAY = (
    "INPUT a: DATE\nINPUT b: DATE\nLET gap = b - a\nDECIDE y\n  IF gap > 30 THEN y = late\n"
    "  IF a = 2020-01-31 THEN y = that\n  IF a < 2020-01-31 THEN y = before\n"
    "  IF a IS MISSING THEN y = blank\n"
)

_BY_ACCOUNT = (
    "IF x = 9007199254740993 THEN y = that\nIF x IN {7, -9007199254740993} THEN y = listed\n"
    "IF x > 1234567890123456789 THEN y = above\nIF x NOT IN {8, 9007199254740992} THEN y = other\n"
)
_ACCOUNTS = [
    2**53,
    2**53 + 1,
    2**53 + 2,
    -(2**53) - 1,
    -(2**53),
    7,
    8,
    1234567890123456789,
    1234567890123456790,
]

FIXED = [
    column("long numbers", _BY_ACCOUNT, x=[*_ACCOUNTS, None]),
    column("long numbers as text", _BY_ACCOUNT, x=[*map(str, _ACCOUNTS), "1e40", "-1e40", "7.5", "NA"]),
    column(
        "codes",
        one_rule_each("x", ["1.1", "2.50", "3", "4.0", "9007199254740993"]),
        x=["1.1", "1.10", "2.5", "2.50", "3.0", "3e0", "4", "9007199254740992", "9007199254740993"],
    ),
    column("numbers for codes", one_rule_each("x", ["1.1", "2.50", "4.0"]), x=[1.1, 2.5, 4.0, 5.0]),
    column(
        "offsets",
        _BY_DAY,
        a=["2020-01-30T23:30:00-05:00", "2020-01-31 00:30:00+01:00", "2020-01-31T23:30:00Z"],
        b=["2020-02-01"] * 3,
    ),
    column(
        "ends of a day",
        _BY_DAY,
        a=["2020-01-30 24:00", "2020-01-30T23:59:60", "2020-01-30, 9:30 pm -5", "2020-01-31 12:10 AM+01"],
        b=["2020-02-01"] * 4,
    ),
    column(
        "awkward values",
        "DECIDE y\n" + "".join(f"  {quoted(w)}: IF x = {quoted(w)} THEN y = {quoted(w)}\n" for w in AWKWARD),
        x=[*AWKWARD, "other", None],
    ),
    Case(
        "awkward names",
        "".join(f'IF {quoted(name)} > 0 THEN "it\'s y" = c{n}\n' for n, name in enumerate(AWKWARD_NAMES)),
        [{name: int(name == chosen) for name in AWKWARD_NAMES} for chosen in AWKWARD_NAMES],
    ),
    column(
        "forgiven spellings",
        one_rule_each(
            "x", ["sunny", "M", "m", "NA", "Košice", "ΟΔΟΣ", "Щёлково", " padded ", "3", "2.5", "007"]
        ),
        x=[
            *(
                "sunny",
                " SUNNY\t",
                "\u00a0Sunny\u3000",
                "sun ny",
                "M",
                "m",
                " m",
                "NA",
                "na",
                "N/A",
                "",
                " ",
                "?",
            ),
            *("null", "NaN", "KOŠICE", "Kos\u030cice", "KOS\u030cICE", "Kosice", "οδος", "ΟΔΟΣ ", "ЩЁЛКОВО"),
            *("padded", "3.00", "+3", "03", "3e0", "2.50", "007", "7", "3x", "1e999", None),
        ],
    ),
    column("text", one_rule_each("x", ["Oslo", "None"], False), x=["oslo ", "none", "Rome", "n/a", None]),
    column("booleans for a set", one_rule_each("x", ["true", "false"]), x=[True, False, None]),
    column(
        "words for truths",
        "INPUT x: {true, false} OPTIONAL\nLET same = x\nDECIDE y\n  IF x THEN y = a\n"
        "  IF same = false THEN y = b\n  IF x IS MISSING THEN y = blank\n  DEFAULT y = new\n",
        x=["yes", "Y", "1", "1.0", "True", "No", "n", "0", "FALSE", "maybe", "yes please", None],
    ),
    column("other truths", "INPUT x: {true, false}\nIF x != true THEN y = a", x=["yes", "no", "maybe"]),
    column("numbers for truths", one_rule_each("x", ["true", "false"]), x=[1, 0, 2, None]),
    column("integers for a set", one_rule_each("x", ["1", "3", "-2"]), x=[1, 3, -2, 4, None]),
    column(
        "floats for a set", one_rule_each("x", ["1", "2.5", "100000000"]), x=[1.0, 2.5, 1e8, 4.0, math.nan]
    ),
    column("text for a number", _BY_SIZE, x=["3", " 3.00 ", "1e1", "-.5", "NA", "", "?", "nan", None]),
    column("odd floats", _BY_SIZE, x=[math.nan, math.inf, -math.inf, -0.0, 3.0, None]),
    column(
        "thresholds",
        "".join(
            f"IF x = {cut!r} THEN y = at{n}\nIF x < {cut!r} THEN y = c{n}\n"
            for n, cut in enumerate(sorted(_CUTS))
        ),
        x=_AROUND,
    ),
    column(
        "dates",
        _BY_DAY,
        a=[date(2020, 1, 31), date(2020, 1, 31), date(1969, 12, 31), None],
        b=[datetime(2020, 3, 1, 23, 59), datetime(2020, 3, 2), None, datetime(2020, 3, 2)],
    ),
    column(
        "dates as text", _BY_DAY, a=["2020-01-31T10:00", " 2020-01-30 ", "NA"], b=["2020-02-01", "", None]
    ),
    column(
        "arithmetic",
        "LET r = a / b\nLET s = 1 / (a - b) + 0.1 * 3 - -1\nDECIDE y\n  IF r IS MISSING THEN y = none\n"
        "  IF r = 0.5 THEN y = half\n  IF s IS MISSING THEN y = same\n"
        "  IF s > 2.3 THEN y = up\n  DEFAULT y = down\n",
        a=[1, 1, 2, 3, 0, None],
        b=[2, 0, 2, 2, 0, 1],
    ),
    column(
        "decimal ties",
        "DECIDE y: {a, b} BY VOTE\n  IF x > 0 THEN y = a WEIGHT 0.3\n  IF x > 0 THEN y = b WEIGHT 0.1\n"
        "  IF x > 0 THEN y = b WEIGHT 0.2\n  IF x > 1 THEN y = b WEIGHT 0.000000000000000001\n",
        x=[0, 1, 2],
    ),
    column(
        "typed classes",
        "DECIDE n: {0, 1}\n  IF x > 0 THEN n = 1\n  DEFAULT n = 0\n"
        'DECIDE q: {"0", "1"}\n  IF n = 1 THEN q = "1"\n'
        "DECIDE f: NUMBER BY UNIQUE\n  IF x > 0 THEN f = 0.1\n  IF x > 1 THEN f = 2\n"
        "DECIDE b: {true, false} BY POINTS\n  IF f = 0.1 THEN b = false WEIGHT 90000\n",
        x=[0, 1, 2, None],
    ),
    column("only a default", "DEFAULT y = a\n", x=[1, 1, None]),
    column("no rules", "".join(f"DECIDE {p}_y: {{a, b}} BY {p}\n" for p in POLICIES), x=[1]),
    column(
        "leaves that agree",
        "DECIDE p: NUMBER BY TREE\n  IF x < 1 THEN p = 0.1 [rows: 1]\n"
        "  IF 1 <= x < 2 THEN p = 0.1 [rows: 3]\n"
        "  ELSE p = 0.1 [rows: 3]\nDECIDE y\n  IF p = 0.1 THEN y = a\n",
        x=[0, None],
    ),
    Case("a mean", grown_tree(4, numeric=True), number_rows(30)),
    Case("deep brackets", nested_condition(45), number_rows(30)),
    Case(
        "long arithmetic",
        f"LET k = {' + '.join(['x0', 'x1'] * 90)}\nIF k > 9000 THEN y = a\n",
        number_rows(9),
    ),
    Case("a deep tree", grown_tree(30, comb=True), number_rows(12)),
]
