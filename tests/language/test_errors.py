import random
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kb
from kb.language.parser import parse_file
from kb.language.printer import print_file
from tests.reference.generate import random_text

FIXTURE = Path(__file__).with_name("errors.txt").read_text(encoding="utf-8")
CASES = re.findall(r"((?:^== .*\n)+)((?:^(?!== ).*\n)+)", FIXTURE, re.MULTILINE)


@pytest.mark.parametrize(("heads", "text"), CASES, ids=[heads.split("\n")[0][3:] for heads, _ in CASES])
def test_each_error_has_its_place_code_and_advice(heads, text):
    with pytest.raises(kb.RuleError) as raised:
        kb.parse(text)
    expected = re.findall(r"== (\d+):(\d+) (\S+): (.*)", heads)
    found = raised.value.findings
    assert [(str(f.line), str(f.column), f.code) for f in found] == [each[:3] for each in expected]
    for finding, (*_, words) in zip(found, expected, strict=True):
        assert words in finding.message


def test_message_shows_the_line_with_a_caret():
    with pytest.raises(kb.RuleError) as raised:
        kb.parse(
            "INPUT 温度: NUMBER\nINPUT width: NUMBER\nIF 温度 > 1 AND widht > 3 THEN y = a", name="f.rules"
        )
    assert str(raised.value).split("\n") == [
        "f.rules:3:15: error[unknown-input]: unknown input 'widht'; did you mean 'width'?",
        "  3 | IF 温度 > 1 AND widht > 3 THEN y = a",
        "    |                 ^^^^^",
    ]


def test_control_characters_do_not_reach_the_terminal():
    with pytest.raises(kb.RuleError) as raised:
        kb.parse("IF x = \x1b[2J THEN y = a")
    assert "\x1b" not in str(raised.value)


@pytest.mark.parametrize(
    "text",
    [
        "IF " + "(" * 5000 + "x > 1" + ")" * 5000 + " THEN y = a",
        "IF " + "NOT " * 5000 + "x > 1 THEN y = a",
        "IF " + "NOT NOT NOT (" * 40 + "x > 1" + ")" * 40 + " THEN y = a",
        "LET z = " + " + ".join(["x"] * 5000) + "\nIF z > 1 THEN y = a",
        "".join(f"{' ' * depth}IF x > {depth}:\n" for depth in range(500))
        + " " * 500
        + "IF x > 0 THEN y = a",
        "DECIDE y BY VOTE\nIF x > 1 THEN y = a WEIGHT 1e-300",
        "IF x > 1 THEN y = a\n" * 2500 + "ELSE:\n" + "  IF x > 1 THEN y = a\n" * 2500,
    ],
    ids=["brackets", "not", "both", "arithmetic", "blocks", "weight", "else"],
)
def test_past_a_limit_is_refused(text):
    with pytest.raises(kb.RuleError, match=r"error\[limit\]"):
        kb.parse(text)


def test_just_inside_the_limits_runs():
    inner = "x > 0"
    for depth in range(49):
        inner = f"(z = {depth} {'OR' if depth % 2 else 'AND'} {inner})"
    blocks = "".join(f"{' ' * depth}IF x > {-depth}:\n" for depth in range(100))
    base = kb.parse(f"DECIDE y BY TREE\n{blocks}{' ' * 100}IF z = 99 OR {inner} THEN y = a")
    assert base.decide({"x": 1, "z": 99}).value == "a"
    assert parse_file(print_file(base.file)) == base.file


def survives(text):
    """Only our own error may come out, and what parses must print, parse again and run."""
    try:
        base = kb.parse(text)
    except kb.RuleError as error:
        assert error.findings
        return
    printed = print_file(base.file)
    assert parse_file(printed) == base.file, text
    assert print_file(parse_file(printed)) == printed, text
    base.decide({})


PIECES = [
    *[
        "IF",
        "THEN",
        "ELSE",
        "AND",
        "OR",
        "NOT",
        "IN",
        "IS",
        "MISSING",
        "WHEN",
        "INPUT",
        "LET",
        "MODEL",
        "FROM",
        "TO",
        "DECIDE",
        "BY",
        "EXPECT",
        "DEFAULT",
    ],
    *[
        "OVERRIDE",
        "ALWAYS",
        "WEIGHT",
        "OPTIONAL",
        "NUMBER",
        "DATE",
        "TEXT",
        "TREE",
        "POINTS",
        "n",
        "x",
        "y",
        "a",
        "1",
        "-2",
        "1e+9",
        "1e999",
        "007",
    ],
    *[
        ":",
        ",",
        "{",
        "}",
        "[",
        "]",
        "(",
        ")",
        "=",
        "<",
        ">=",
        "!=",
        "+",
        "-",
        "*",
        "/",
        '"',
        "“",
        "#",
        "\\",
        '"\\ud800"',
        '""',
        '"a\\nb"',
        "2020-02-30",
        "é",
    ],
    *["\n", "\n  ", "\t", "\r", "\0"],
]


def test_damaged_files():
    rng = random.Random(0)
    for seed in range(1500):
        text = random_text(seed, chain=seed % 2)
        text = re.sub(r"INPUT.*\n", "", text) if seed % 3 == 0 else text
        words = re.findall(r"\s+|\S+", text)
        for _ in range(rng.randint(1, 2)):
            at = rng.randrange(len(words))
            words[at : at + rng.choice([0, 1, 1, 4])] = rng.sample(PIECES, rng.randint(0, 1))
        survives("".join(words))


@settings(max_examples=300, derandomize=True, database=None, deadline=None)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=14))
def test_any_text(pieces):
    survives(" ".join(pieces))
