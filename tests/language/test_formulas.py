"""Formulas, lists, patterns and times as people write them, and the hints for habits from elsewhere."""

from datetime import date

import pandas as pd
import pytest

import kb
from kb.language.printer import print_file

HEAD = """\
INPUT a: NUMBER
INPUT b: NUMBER
INPUT d: DATE
INPUT t: DATETIME
INPUT s: TEXT
INPUT "s 2": TEXT
INPUT c: {x, s}
DECIDE y: {p, q}
"""


def value_of(formula, **record):
    base = kb.parse(f"{HEAD}DEFAULT y = p\nLET v = {formula}\nOUTPUT v")
    return base.decide(record).outputs["v"]


@pytest.mark.parametrize(
    ("formula", "record", "value"),
    [
        ("a - 50.10 - b", {"a": 100.30, "b": 50.20}, 0),
        ("round(a, 2)", {"a": 1.005}, 1.01),
        ("round(a)", {"a": -2.5}, -3),
        ("round(a, -2)", {"a": 1250}, 1300),
        ("a / 3 * 3 = a", {"a": 0.1}, True),
        ("a / 3 > 0.3333333333333333", {"a": 1}, True),
        ("a / 3 <= 0.3333333333333333", {"a": 1}, False),
        ("2 / b >= 0.6666666666666667", {"b": 3}, False),
        ("a * 12%", {"a": "50%"}, 0.06),
        ("a / b", {"a": 1, "b": 0}, None),
        ("coalesce(a, b, 7)", {}, 7),
        ("max(a, 7)", {}, None),
        ("years(2004-02-29, d)", {"d": "2025-02-28"}, 20),
        ("years(2004-02-29, d)", {"d": "2025-03-01"}, 21),
        ("months(2026-01-31, d)", {"d": "2026-02-28"}, 0),
        ("weekday(d)", {"d": "2026-03-01"}, 7),
        ("hour(t)", {"t": "2026-03-01 23:30-05:00"}, 4),
        ("days(d, t)", {"d": "2026-03-01", "t": "2026-03-01T23:59"}, 0),
        ("time(t) > 14:30", {"t": "2026-03-01T14:30:01"}, True),
        ('s STARTS WITH "ΟΔΟΣ"', {"s": "ΟΔΟΣΤ"}, True),
        ("d + 30", {"d": "2026-03-01"}, date(2026, 3, 31)),
        ('s STARTS WITH "e1 "', {"s": " E1 6AN"}, True),
        ('s STARTS WITH "e1 "', {"s": "E14 5AB"}, False),
        ('s = ("s 2")', {"s": "sk", "s 2": "SK "}, True),
        ('s = "s 2"', {"s": "sk", "s 2": "sk"}, False),
        ("c = s", {"c": "x", "s": "x"}, False),  # a declared member wins over a name
        ("a > 1 OR b > 1", {"b": 2}, True),
    ],
)
def test_the_answer_is_the_one_on_paper(formula, record, value):
    assert value_of(formula, **record) == value


def test_a_chain_of_squares_does_not_fill_memory():
    lets = "\n".join(f"LET x{n + 1} = x{n} * x{n}" for n in range(40))
    assert kb.parse(f"{lets}\nIF x40 < 1 THEN y = a").decide({"x0": 0.9999}).value == "a"


def test_tests_on_named_constants_need_no_formula():
    file = kb.parse("LET top = 2 * 50\nLET near = {a, b}\nIF x > top * 10% AND z IN near THEN y = a").file
    assert file.uses["y"] == ("x", "z")
    assert file.constants_named_by(file.goal) == {"top", "near"}
    assert "IF x > top * 10% AND z IN near THEN" in print_file(file)


@pytest.mark.parametrize(
    ("line", "marked", "words"),
    [
        ('IF s LIKE "E1%" THEN y = p', "LIKE", "STARTS WITH"),
        ("IF a BETWEEN 1 AND 5 THEN y = p", "BETWEEN", "18 <= age <= 65"),
        ("IF d < TODAY THEN y = p", "TODAY", "pass the date in"),
        ("LET z = years(d, now())", "now", "pass the date in"),
        ('INCLUDE "x.rules"', "INCLUDE", "USE"),
        ("IF a > 1 && b > 2 THEN y = p", "&&", "write AND"),
        ("IF a>1||b>2 THEN y = p", "1||b", "write OR"),
        ("IF a > 1 THEN y = p AND z = q", "AND", "decide a tier"),
        ("FOR i IN x:", "FOR", "no loops"),
        ("LET f(x) = x * 2", "(", "cannot define functions"),
        ('IF s MATCHES "^a" THEN y = p', "MATCHES", "no regular expressions"),
        ("LET z = IF(a > 1, 2, 3)", "IF", "DECIDE name: NUMBER"),
        ("LET z = a ^ 2", "^", "x * x"),
        ("IF a IS NULL THEN y = p", "NULL", "IS MISSING"),
        ("IF c IN [x] THEN y = p", "[", "braces"),
        ("IF t > 2026-03-01 09:30 THEN y = p", "09:30", "2026-03-01T09:30"),
        ("IF -a > 1 THEN y = p", "-a", "- a"),
        ("LET z = rond(a, 2)", "rond", "did you mean 'round'"),
        ("LET z = round(a, b)", "round", "whole constant"),
        ("IF t > 14:30 THEN y = p", "14:30", "time(t)"),
        ("DECIDE z: DATE\nDEFAULT z = d + a / 2", "d", "whole days"),
        ("LET z = t - t", "-", "hours"),
        ("IF t > d THEN y = p", "d", "days(from, to)"),
        ("IF a THEN y = p", "a", "not true or false"),
        ("LET z = (a > 1) * 2", "a", "this is a condition"),
        ("IF s HAS x THEN y = p", "s", "CONTAINS"),
        ("LET l = {x, z}\nIF c IN l THEN y = p", "l", "unknown value 'z'"),
        ("IF a > 1 THEN y = a * 2", "a", "DECIDE y: NUMBER"),
        ("OUTPUT y.r", "y.r", "y."),
        ("EXPECT y RISES WITH a", "y", "as in y.q"),
        ("DECIDE z: DATE BY SUM\nALWAYS z = d", "SUM", "BY ORDER, UNIQUE, MIN or MAX"),
        ("DECIDE z BY SUM\nALWAYS z = 1\nDEFAULT z = 2", "D", "DEFAULT would be ignored"),
        ("DECIDE z: {u, v} BY VOTE SCALE 600 AT 50 DOUBLING 20", "SCALE", "BY POINTS"),
        ("DECIDE z BY ALL\nIF a > 1 THEN z = u\nEXPECT z = u", "z", "HAS"),
    ],
)
def test_a_mistake_is_marked_and_gets_our_spelling(line, marked, words):
    with pytest.raises(kb.RuleError) as raised:
        kb.parse(HEAD + line)
    [found] = raised.value.findings
    assert (HEAD + line).split("\n")[found.line - 1][found.column - 1 :][: found.length] == marked
    assert words in found.message


@pytest.mark.parametrize(
    ("text", "kinds"),
    [
        ("IF income > debt THEN y = a", {"income": "NUMBER", "debt": "NUMBER"}),
        ("IF home != card THEN y = a", {"home": "TEXT"}),
        ("IF home != card AND card = SK THEN y = a", {"home": "TEXT", "card": "TEXT"}),
        ("IF on AND years(born, start) > 18 THEN y = a", {"on": "SET", "born": "DATE", "start": "DATE"}),
        ("IF hour(t) < 5 AND o > 09:30 THEN y = a", {"t": "DATETIME", "o": "TIME"}),
        ('LET home = "SK"\nIF c = home THEN y = x * 2', {"c": "TEXT", "x": "NUMBER"}),
    ],
)
def test_types_come_from_use(text, kinds):
    assert {name: each.domain.kind for name, each in kb.parse(text).file.inputs.items()} == kinds


@pytest.mark.parametrize(
    ("text", "record"),
    [
        ("IF x > 1 THEN y = 10 [10:30, 11:15]", {"x": 2}),
        ("DECIDE y BY VOTE\nIF x = - THEN y = - WEIGHT 2", {"x": "-"}),
        ('LET q = "my column"\nIF q > 1 THEN y = a', {"my column": 2}),
        ("INPUT start: DATE\nLET due = start + 30\nIF due > 20000 THEN y = a", {"start": "2026-01-01"}),
        ("IF y.a > 1 THEN y = a", {"y.a": 2}),
        ("use: IF output = has AND min > 1 THEN because = at", {"output": "has", "min": 2}),
        ("LET max = min + 1\nIF max > 1 THEN y = a", {"min": 2}),
    ],
)
def test_what_looks_like_newer_syntax_keeps_its_older_meaning(text, record):
    base = kb.parse(text)
    assert base.decide(record).value is not None
    assert kb.parse(print_file(base.file)).file == base.file


def test_a_pattern_sees_digits_as_written_whatever_other_rules_name():
    base = kb.parse('INPUT s: TEXT\nIF s STARTS WITH "+44" THEN y = a\nIF s = "44123" THEN y = b')
    assert [base.decide({"s": cell}).value for cell in ("+44123", "44123", 44123.0)] == ["a", "b", "b"]


def test_coalesce_cannot_hide_a_withheld_decision():
    text = (
        "INPUT n: INTEGER{}\nDECIDE extra BY SUM\nIF n > 1 THEN extra = 9\nLET price = coalesce(extra * 2, 0)"
    )
    assert kb.parse(text.format(" OPTIONAL")).decide({}, only=["price"]).outputs == {"price": 0}
    with pytest.raises(kb.RuleError, match="give 'extra' a DEFAULT"):
        kb.parse(text.format(""))


@pytest.mark.parametrize("test", ["coalesce(x, 0) > 12", "max(abs(x), 0) > 12", "x < -12"])
def test_a_percentage_is_not_compared_with_a_plain_number(test):
    with pytest.raises(kb.DataError, match="12%"):
        kb.parse(f"IF {test} THEN y = a").decide({"x": "15%"})


@pytest.mark.parametrize("test", ["card != home", "card STARTS WITH home"])
def test_a_column_without_its_input_line_is_not_taken_for_text(test):
    text, table = f"INPUT card: TEXT\nIF {test} THEN y = a", pd.DataFrame({"card": ["GB"], "home": ["GB"]})
    with pytest.raises(kb.DataError, match="which is meant"):
        kb.parse(text).run(table)
    assert len(kb.parse(print_file(kb.parse(text.replace("home", '"home"')).file)).run(table)) == 1


def test_deep_calendar_calls_take_no_time_for_their_depth():
    formula = "d"
    for _ in range(40):
        formula = f"d + weekday({formula})"
    base = kb.parse(f"INPUT d: DATE\nDECIDE y: DATE\nDEFAULT y = {formula}")
    assert base.predict(pd.DataFrame({"d": ["2026-01-01"]}))[0] is not None


def test_check_reads_an_expectation_as_a_rule_and_takes_long_fractions():
    squares = "\n".join(f"LET a{n + 1} = a{n} * a{n}" for n in range(30))
    rules = "IF s = t AND x > a30 THEN y = a\nDEFAULT y = b"
    text = f"INPUT s: TEXT\nINPUT t: TEXT\nINPUT x: NUMBER\nLET a0 = 1 / 3\n{squares}\n{rules}"
    assert kb.parse(f'{text}\nEXPECT y = b WHEN s != "GB" AND t = "GB"').check().proved == 1


def test_protected_covers_the_confidence():
    card = "DECIDE y: {a, b} BY POINTS\nALWAYS y = a WEIGHT 50\nIF sex = F THEN y = a WEIGHT 10"
    [error] = kb.parse(f"INPUT sex: {{F, M}} PROTECTED\n{card}").check().errors
    assert error.message.startswith("y.b depends on sex")


def test_yes_is_true_and_a_renamed_type_is_not_equivalent():
    rules = "IF x = true THEN y = a\nDEFAULT y = b"
    base = kb.parse(f"INPUT x: {{true, false}}\n{rules}")
    assert [base.decide({"x": cell}).value for cell in ("Yes", 1, "n", 0.0)] == list("aabb")
    assert base.predict(pd.DataFrame({"x": [1, 0]})).tolist() == list("ab")
    assert kb.diff(base, kb.parse(f"INPUT x: TEXT\n{rules}")).equivalent is False


def test_an_impossible_time_does_not_move_a_date():
    with pytest.raises(kb.DataError, match="needs a date"):
        value_of("d + 0", d="2026-03-01T99:99")


@pytest.mark.parametrize(
    ("text", "result"),
    [
        ("IF price > 50 THEN fee = 0\nDEFAULT fee = price", 7),
        ("INPUT price: NUMBER\nDECIDE fee\nIF price > 50 THEN fee = 0\nDEFAULT fee = price  [rows: 3]", 7),
        ("LET half = price / 2\nIF price > 50 THEN fee = 0\nDEFAULT fee = half", 3.5),
        ("LET usual = 4.99\nIF price > 50 THEN fee = 0\nDEFAULT fee = usual", 4.99),
        ("IF price > 50 THEN fee = 0\nDEFAULT fee = quote", "quote"),
        ("DECIDE fee: {0, price}\nIF price > 50 THEN fee = 0\nDEFAULT fee = price", "price"),
        ("IF price > 50 THEN fee = 0\nDEFAULT fee = price  [price: 3]", "price"),
        ("LET low = price < 9\nIF low THEN fee = low\nDEFAULT fee = 0", "low"),
        ("IF price > 5 OR cost > 5 THEN larger = price\nDEFAULT larger = cost", "price"),
    ],
)
def test_a_name_concluded_beside_a_number_is_its_value(text, result):
    base = kb.parse(text)
    assert base.decide({"price": 7}).value == result
    assert kb.parse(print_file(base.file)).decide({"price": 7}).value == result


@pytest.mark.parametrize(
    ("formula", "value"), [("60/12/10", 0.5), ("2000/10/4", 50), ("1 / 4 / 2000", 0.000125)]
)
def test_a_division_is_not_taken_for_a_date(formula, value):
    assert kb.parse(f"DEFAULT y = {formula}").decide({}).value == value
