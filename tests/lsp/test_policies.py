"""The editor on files with USE, lists and dotted names."""

import pytest
from pygls.exceptions import JsonRpcException

CARD = """\
INPUT age: INTEGER
LET adult = age >= 18
DECIDE band: {young, old}
  IF age < 30 THEN band = young
  IF age < 20 THEN band = old
  DEFAULT band = old
"""
POLICY = """\
INPUT home: {own, rent, other}
LET settled = {own, rent}
DECIDE risk: {good, bad} BY POINTS
  IF home IN settled THEN risk = good WEIGHT 20
DECIDE action: {accept, refer}
  IF risk.bad < 30% AND risk.points > 0 THEN action = accept
  DEFAULT action = refer
OUTPUT action, risk.reasons
"""


@pytest.fixture
def using(editor):
    (editor.folder / "card.rules").write_text(CARD)
    return editor.open('USE "card.rules"\nIF ad‸ult AND band = old THEN y = a\nDEFAULT y = b\n')


def test_a_finding_in_a_used_file_stands_on_its_use_line(using):
    [found] = [each for each in using.proved() if each.code == "unreachable"]
    assert using.marked(found.range) == '"card.rules"'
    assert found.message.startswith("card.rules line 5: ")
    assert using.fixes(found) == {}


def test_a_used_name_leads_to_its_file_and_cannot_be_renamed(using):
    place = using.at_cursor("definition")
    assert (place.uri, place.range.start.line) == ((using.folder / "card.rules").as_uri(), 1)
    assert using.at_cursor("hover").contents.value.startswith("LET adult = age >= 18\nFrom card.rules")
    with pytest.raises(JsonRpcException, match="this one uses"):
        using.at_cursor("rename", new_name="grown")


@pytest.mark.parametrize(
    ("marked", "old", "new"),
    [("DECIDE ri‸sk", "risk", "score"), ("ba‸d}", "bad", "poor"), ("{own, re‸nt, ", "rent", "let")],
)
def test_renaming_reaches_dotted_names_and_lists(editor, marked, old, new):
    edits = editor.open(POLICY.replace(marked.replace("‸", ""), marked)).at_cursor("rename", new_name=new)
    assert editor.edited(edits.changes[editor.uri]) == POLICY.replace(old, new)


def test_a_file_of_declarations_has_no_error(editor):
    assert editor.open("INPUT age: INTEGER\nLET adult = age >= 18\n").proved() == []
