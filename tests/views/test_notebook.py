from datetime import date
from xml.etree import ElementTree

import kb

TEXT = """\
# <script>alert(1)</script>
DECIDE y: {0, 1} BY VOTE
  OVERRIDE IF "<b>" = "a&b" THEN y = 0
  IF x > 1:
    big: IF x > 5 THEN y = 1 WEIGHT 2.5  [0: 1, 1: 3]
    ELSE y = 0
  DEFAULT y = 0
"""


def test_a_notebook_shows_the_text_itself():
    page = ElementTree.fromstring(kb.parse(TEXT)._repr_html_())
    assert "".join(page.find("pre").itertext()) == TEXT.rstrip()
    assert {each.tag for each in page.find("pre")} == {"span"}


def test_a_long_file_is_cut_short_and_says_so():
    shown = kb.parse("".join(f"IF x = {n} THEN y = a\n" for n in range(600)))._repr_html_()
    assert "the first 500 of 600 lines" in shown
    assert ">499<" in shown
    assert ">500<" not in shown


def test_rules_come_as_a_frame():
    frame = kb.parse(TEXT).to_frame()
    assert frame["rule"].tolist() == ["line 3", "big", "line 6", "DEFAULT"]
    assert frame["kind"].tolist() == ["OVERRIDE", "IF", "IF", "DEFAULT"]
    assert frame["condition"].tolist()[1:3] == ["x > 5", "1 < x <= 5"]
    assert frame["conclusion"].tolist() == [0, 1, 0, 0]
    assert frame.loc[1, ["weight", "rows", "confidence", "counts"]].tolist() == [
        2.5,
        4,
        0.75,
        {"0": 1, "1": 3},
    ]
    assert frame["tests"].sum() == kb.parse(TEXT).size.conditions


def test_a_decision_without_rules_gives_an_empty_frame():
    assert kb.parse("DECIDE y: {a}").to_frame().shape == (0, 13)


def test_formulas_dates_wordings_and_used_files_in_the_frame_and_the_notebook(tmp_path):
    part = "INPUT start: DATE\nDECIDE due: DATE\n"
    part += "  IF year(start) > 1 THEN due = start + 30\n  DEFAULT due = 2026-03-01\n"
    (tmp_path / "part.rules").write_text(part)
    base = kb.parse('USE "part.rules"\nIF due > start THEN y = late BECAUSE "Overdue"', folder=tmp_path)
    frame = base.to_frame().fillna({"file": "", "because": ""})
    assert frame["conclusion"].tolist() == ["start + 30", date(2026, 3, 1), "late"]
    assert frame["file"].tolist() == ["part.rules", "part.rules", ""]
    assert frame.loc[2, ["condition", "because"]].tolist() == ["due > start", "Overdue"]
    used = ElementTree.fromstring(base._repr_html_()).find("details")
    assert "".join(used.itertext()) == f"part.rules{part.rstrip()}"
