import io
import zipfile

import openpyxl
import pytest

import kb
from kb.model import KbError, OptionError

TABLE = """\
age,housing,member,since,risk
< 25,"rent, for free",-,,bad
[25..60),not(rent),TRUE,< 2020-01-31,good
>= 60.5,Rent,,,review
-,-,-,-,bad
"""
RULES = """\
INPUT age: NUMBER
INPUT housing: TEXT
INPUT member: {true, false}
INPUT since: DATE
DECIDE risk: {bad, good, review} BY ORDER
  r1: IF age < 25 AND housing IN {rent, "for free"} THEN risk = bad
  r2: IF 25 <= age < 60 AND housing != rent AND member = true AND since < 2020-01-31 THEN risk = good
  r3: IF age >= 60.5 AND housing = rent THEN risk = review
  r4: DEFAULT risk = bad
"""


def test_a_table_in_csv(imported):
    assert imported(TABLE, "csv").file == kb.parse(RULES).file


def test_semicolons_decimal_commas_and_a_title(imported):
    text = TABLE.replace(",", ";").replace("; ", ", ").replace("60.5", "60,5").replace(">=", "≥")
    assert imported(f"Loan policy;;;;\r\n;;;;\r\n{text}".encode("utf-16"), "csv").file == kb.parse(RULES).file


def test_a_workbook_with_a_policy_names_remarks_and_two_outputs(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["U", "IF qty", "IF code", "THEN discount", "THEN free", "Comment"])
    book.active.append(["small", "1..9", "007", 0, False, "too few\nto matter"])
    book.active.append(["ten", 10, "“A, B”", 0.15, True, None])
    book.save(tmp_path / "t.xlsx")
    base = kb.import_rules(tmp_path / "t.xlsx")
    assert "BY UNIQUE" in base.text and "# too few to matter" in base.text
    assert base.decide({"qty": 10, "code": "A, B"}, "discount")[:3] == (0.15, None, ("ten",))
    assert base.decide({"qty": 9, "code": "007"}).value is False
    book.active.merge_cells("C2:C3")
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(KbError, match="rows 2 to 3 have merged cells"):
        kb.import_rules(tmp_path / "t.xlsx")


def test_an_opendocument_sheet(imported):
    def workbook(span):
        rows = [["x", "y"], ["p", "a"], ["q", "b"]]
        cell = f'<table:table-cell office:value-type="string" table:number-rows-spanned="{span}">'
        cells = ["".join(f"{cell}<text:p>{text}</text:p></table:table-cell>" for text in row) for row in rows]
        table = "".join(f"<table:table-row>{each}</table:table-row>" for each in cells)
        with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
            archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
            archive.writestr("META-INF/manifest.xml", "<manifest/>")
            archive.writestr("content.xml", f'<table:table table:name="s">{table}</table:table>')
        return data.getvalue()

    assert imported(workbook(1), "ods").decide({"x": "q"}).value == "b"
    with pytest.raises(KbError, match="merged across rows"):
        imported(workbook(2), "ods")


def test_outputs_can_be_named(imported):
    text = "band,x\nlow,< 1\nhigh,>= 1\n"
    assert imported(text, "csv", target="Band", policy="unique").decide({"x": 1}).value == "high"
    with pytest.raises(OptionError, match="no column 'bend'; did you mean 'band'"):
        imported(text, "csv", target="bend")
    with pytest.raises(OptionError, match="a spreadsheet has no option 'criterion'"):
        imported(text, "csv", criterion="firstHit")


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ('"> 8,195"', "'8,195' could be one number or several"),
        ("18-25", "'18-25' is no number or date"),
        ("65+", "is no number or date"),
        ("> $5", "is no number or date"),
        ("< 01/02/2020", "is no number or date"),
        (">= 18 and < 65", "is not a list of values"),
    ],
)
def test_an_ambiguous_cell_is_named(imported, cell, message):
    with pytest.raises(KbError, match=f"rule 2, column 'x': .*{message}"):
        imported(f"x,y\n1,a\n{cell},b\n", "csv")


def test_a_point_among_decimal_commas_is_not_guessed(imported):
    with pytest.raises(KbError, match=r"'8\.195' could be thousands"):
        imported("x;y\n< 1,5;a\n> 8.195;b\n", "csv")


def test_an_empty_output_is_not_guessed(imported):
    with pytest.raises(KbError, match="rule 2 has an empty output"):
        imported("x,y\n1,a\n2,\n", "csv")
