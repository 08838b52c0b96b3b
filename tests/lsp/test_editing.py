import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcException

import kb
from kb.language.formulas import FUNCTION_NAMES
from kb.language.grammar import STATEMENT_KEYWORDS
from kb.lsp.colouring import LEGEND
from kb.model import Policy
from tests.reference.business import business_text
from tests.reference.generate import random_text

HEAD = """\
# In years.
INPUT age: INTEGER FROM 18 TO 120
INPUT housing: {own, rent, "for free"}
INPUT "home 😀": TEXT
LET months = age * 12
DECIDE risk: {good, bad} BY ORDER
  young: IF age < 25 AND housing = rent THEN risk = bad  [good: 3, bad: 41]
  IF "home 😀" = Košice AND 30 <= age < 60 THEN risk = good
  IF housing = rent THEN risk = good
"""
NAMES = ["age", "housing", '"home 😀"', "months"]


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("IF ‸", [*NAMES, *FUNCTION_NAMES, "NOT"]),
        ("IF age > 3 AND\n  ho‸", [*NAMES, *FUNCTION_NAMES, "NOT"]),
        ("IF 3 < ‸", ["age", "months", *FUNCTION_NAMES]),
        ("IF housing = ‸", ["own", "rent", '"for free"']),
        ("IF housing NOT IN {own, ‸}", ["rent", '"for free"']),
        ('IF "home 😀" != ‸', ["Košice"]),
        ("IF age > ‸", ["months", *FUNCTION_NAMES]),
        ("IF housing NOT ‸", ["CONTAINS", "ENDS WITH", "HAS", "IN", "STARTS WITH"]),
        ("IF age > 3 ‸", ["AND", "BECAUSE", "OR", "THEN"]),
        ("IF age > 3 THEN ‸", ["risk"]),
        ("IF age > 3 THEN risk = b‸", ["good", "bad"]),
        ("IF age > 3 THEN risk = bad [‸", ["good", "bad"]),
        ("LET x = 2 * ‸", ["age", "months", *FUNCTION_NAMES]),
        ("LET owned = {own}\nIF housing IN ‸", ["owned"]),
        ("DECIDE flags: {a, b} BY ALL\nIF age > 1 THEN flags = a\nEXPECT flags HAS ‸", ["a", "b"]),
        ("EXPECT risk.bad RISES WITH ‸", ["age"]),
        ("OUTPUT risk, ‸", ["months", "risk.good", "risk.bad", "risk.reasons"]),
        ("INPUT x: ‸", ["NUMBER", "INTEGER", "DATE", "DATETIME", "TIME", "TEXT"]),
        ("INPUT x: TEXT ‸", ["FIXED", "FROM", "OPTIONAL", "PROTECTED", "TO"]),
        ("DECIDE z BY ‸", list(Policy)),
        ("DE‸", sorted([*STATEMENT_KEYWORDS, "ELSE", "IF"])),
        ("# IF ‸", []),
    ],
)
def test_completion(editor, typed, offered):
    assert [each.label for each in editor.open(HEAD + typed).at_cursor("completion")] == offered


def test_completion_replaces_an_open_quote(editor):
    items = editor.open(HEAD + 'IF "home 😀" = x AND housing = "for f‸').at_cursor("completion")
    assert editor.edited([items[2].text_edit]).endswith('AND housing = "for free"')


@pytest.mark.parametrize("text", [random_text(4, chain=True), business_text(3)], ids=["plain", "formulas"])
def test_every_request_is_answered_at_every_place_of_a_half_typed_file(editor, text):
    for end in range(0, len(text), 23):
        editor.open(f"{text[:end]}‸\n{text[end + 9 :]}")
        for item in editor.at_cursor("completion"):
            assert item.text_edit.range.start <= editor.cursor <= item.text_edit.range.end
        editor.at_cursor("hover")
        editor.at_cursor("definition")
        assert all(each.name for each in editor.ask("documentSymbol"))


def test_hover_gives_the_declaration_the_counts_and_the_overlaps(editor):
    editor.open(HEAD.replace("IF age < 25", "IF a‸ge < 25")).proved()
    assert editor.at_cursor("hover").contents.value.split("\n") == [
        "# In years.",
        "INPUT age: INTEGER FROM 18 TO 120",
        "",
        "Rule young",
        "Decided 44 training rows [good: 3, bad: 41]; confidence 93.2%",
        "Overlaps, with another result: line 9",
    ]


def test_definition_and_references(editor):
    editor.open(HEAD.replace("AND housing = rent", "AND housing = re‸nt"))
    found = editor.at_cursor("definition").range
    assert (found.start.line, editor.marked(found)) == (2, "rent")
    uses = editor.at_cursor("references", context=types.ReferenceContext(False))
    assert [each.range.start.line for each in uses] == [6, 8]


@pytest.mark.parametrize(
    ("old", "cursor", "new", "spelled"),
    [
        ("age", "AND 30 <= ‸age", "years old", '"years old"'),
        ("age", "AND 30 <= ‸age", "12", '"12"'),
        ("risk", "DECIDE ri‸sk", "if", '"if"'),
        ("bad", "= bad‸", "poor", "poor"),
        ('"home 😀"', 'IF "ho‸me', "city", "city"),
    ],
)
def test_rename(editor, old, cursor, new, spelled):
    editor.open(HEAD.replace(cursor.replace("‸", ""), cursor))
    edits = editor.at_cursor("rename", new_name=new).changes[editor.uri]
    assert editor.edited(edits) == HEAD.replace(old, spelled)


@pytest.mark.parametrize(
    ("text", "new", "reason"),
    [
        (HEAD.replace("INPUT age", "INPUT a‸ge"), "housing", "already defined"),
        ("IF a‸ > 1 AND b > 1 THEN y = c", "b", "already in use"),
        ("IF a = p‸ THEN y = c\nIF a = q THEN y = d", "q", "already in use"),
        ("IF a‸ > 1 THEN y = c\nIF a > THEN y = d", "b", "error on line 2"),
        ("I‸F a > 1 THEN y = c", "b", "Only an input"),
    ],
)
def test_a_rename_that_would_change_the_meaning_is_refused(editor, text, new, reason):
    with pytest.raises(JsonRpcException, match=reason):
        editor.open(text).at_cursor("rename", new_name=new)


def test_semantic_tokens(editor):
    data = editor.open('\ufeff# a\n\n  IF "😀" > 2.5').ask("semanticTokens/full").data
    line, start, found = 0, 0, []
    for down, across, length, kind, _ in zip(*[iter(data)] * 5, strict=True):
        line, start = line + down, across + (0 if down else start)
        span = types.Range(types.Position(line, start), types.Position(line, start + length))
        found.append(f"{editor.marked(span)} {LEGEND.token_types[kind]}")
    assert found == ["# a comment", "IF keyword", '"😀" variable', "> operator", "2.5 number"]


def test_outline(editor):
    symbols = editor.open(HEAD).ask("documentSymbol")
    assert [each.name for each in symbols] == [*NAMES, "risk"]
    assert [each.name for each in symbols[-1].children][::2] == [
        "young",
        "IF housing = rent THEN risk = good",
    ]
    assert symbols[-1].range.end.line == 8


def test_formatting_is_that_of_fmt_and_leaves_a_broken_file_alone(editor):
    options = types.FormattingOptions(4, True)
    edits = editor.open("if x>1 then y=a # why\r\ndefault y=b").ask("formatting", options=options)
    assert editor.edited(edits) == "IF x > 1 THEN y = a  # why\r\nDEFAULT y = b\r\n"
    assert not editor.open("if x>1 then y=a\nif x> then y=b").ask("formatting", options=options)


def test_a_model_beside_the_file_gives_its_scores(editor):
    import pandas as pd

    table = pd.DataFrame({"x": [1.0, 2, 3, 7, 8, 9], "y": list("aaabbb")})
    kb.learn(table, target="y", method="bayes").save(editor.folder / "m.model.json")
    text = 'MODEL m FROM "m.model.json"\nIF m.a > 0.9 THEN y = a\nDEFAULT y FROM m'
    assert editor.open(text.replace("MODEL m", "MODEL m‸")).diagnostics() == []
    edits = editor.at_cursor("rename", new_name="nb").changes[editor.uri]
    assert editor.edited(edits) == 'MODEL nb FROM "m.model.json"\nIF nb.a > 0.9 THEN y = a\nDEFAULT y FROM nb'
    assert editor.change(text.replace("m.a", "m.‸a")).at_cursor("definition").range.start.line == 0
