import csv
import gzip
import io
import json
import random
from datetime import date

import openpyxl
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from kb.model import DataError, Domain, KbError, Kind, OptionError
from kb.tables.describing import describe_types
from kb.tables.reading import read_table

CLEAN = """name,age,income,opened,region,member
Ján,34,1234.5,2020-03-14,EU,true
Žofia,51,52000.25,2019-11-02,NA,false
"Smith, Al",28,-980,2021-01-25,AS,true
Bo,45,,2018-07-30,EU,false
"""
HEADER, BODY = CLEAN.split("\n", 1)
EXPECTED = pd.DataFrame(
    {
        "name": ["Ján", "Žofia", "Smith, Al", "Bo"],
        "age": [34, 51, 28, 45],
        "income": [1234.5, 52000.25, -980, None],
        "opened": pd.to_datetime(["2020-03-14", "2019-11-02", "2021-01-25", "2018-07-30"]).as_unit("ms"),
        "region": ["EU", "NA", "AS", "EU"],
        "member": [True, False, True, False],
    }
)


def read(content, **options):
    return read_table(io.BytesIO(content.encode() if isinstance(content, str) else content), **options)


def cells(*values, **options):
    """One column, read from a table with a second one beside it."""
    column = read("x\tother\n" + "".join(f"{value}\tword\n" for value in values), **options)["x"]
    return [None if pd.isna(cell) else cell for cell in column]


def separated(separator, **options):
    out = io.StringIO()
    csv.writer(out, delimiter=separator, **options).writerows(csv.reader(io.StringIO(CLEAN)))
    return out.getvalue()


SAVED = {
    "clean": CLEAN,
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": separated("\t").encode("utf-16"),
    "gzip": gzip.compress(CLEAN.encode()),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "decimal commas": separated(";").replace(".", ","),
    "pipes": separated("|"),
    "all quoted": separated(",", quoting=csv.QUOTE_ALL),
    "padded": separated(";", quoting=csv.QUOTE_ALL).replace(";", " ; "),
    "sep line": "sep=;\n" + separated(";"),
    "title": "Report,,,,,\n,,,,,\n" + CLEAN,
    "details": "# Exported: today\nSource:,survey\n\n" + CLEAN,
    "groups": "Person,,Account,,,\n" + CLEAN,
    "units": f"{HEADER}\n,years,EUR,,,\n{BODY}",
    "empty rows": CLEAN.replace("Bo,", "\n  \n,,,,,\nBo,") + ",,,,,\n\n",
    "totals": CLEAN + "Total,158,52254.75,,,\n",
    "last separator": CLEAN.replace("\n", ",\n"),
    "fence": f"```csv\n{CLEAN}```\n",
    "blank words": CLEAN.replace("45,,", "45, n/a ,"),
    "upper-case truths": CLEAN.replace("true", "TRUE"),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_table_as_people_save_it_gives_the_clean_result(form):
    assert_frame_equal(read(SAVED[form]), EXPECTED)


def test_another_encoding_is_named_and_then_read():
    content = CLEAN.encode("windows-1250")
    with pytest.raises(DataError, match="--encoding"):
        read(content)
    assert_frame_equal(read(content, encoding="windows-1250"), EXPECTED)


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (["1,5", "2"], [1.5, 2]),
        (["1,234.5", "12"], [1234.5, 12]),
        (["1.234,5", "1.000"], [1234.5, 1000]),
        (["1\xa0234,5", "1 000"], [1234.5, 1000]),
        (["1,234,567", "1,000"], [1234567, 1000]),
        (["12,34,567.5", "1'000"], [1234567.5, 1000]),
        (["1.234", "5.678"], [1.234, 5.678]),
        (["0,123", "1,234"], [0.123, 1.234]),
        (["(12)", "12-", "−12", "１２", "+1e2"], [-12, -12, -12, 12, 100]),
        (["$1,200.50", "-$3"], [1200.5, -3]),
        (["$.50", "$2", "-$3"], [0.5, 2, -3]),
        (["$.50", "$2"], [0.5, 2]),
        (["Rs500", "Rs.500", "Rs20"], [500, 500, 20]),
        (["Rs.500", "Rs500", "Rs. 20"], [500, 500, 20]),
        (["$1", "€1"], ["$1", "€1"]),
        (["10²", "3"], ["10²", "3"]),
        (["007", "07", "7"], ["007", "07", "7"]),
        (["9007199254740993", "?"], [9007199254740993, None]),
        (["12345678901234567890123", "1"], ["12345678901234567890123", "1"]),
        (["1.0000000000000002", "2e-9"], [1.0000000000000002, 2e-9]),
        (["0x10", "1"], ["0x10", "1"]),
        (["None", "low", "NA", "?"], ["None", "low", None, None]),
    ],
)
def test_cells(written, meant):
    assert cells(*written, header=1) == meant


def test_a_doubtful_mark_is_settled_by_another_column_or_by_the_user():
    assert read("a;b\n1.234;0,5\n2.000;1,5\n")["a"].tolist() == [1234, 2000]
    assert read("a;b\n1,234;0,5\n2,000;1,5\n")["a"].tolist() == [1.234, 2]
    for text in ("a;b\n1.234;x\n2.000;y\n", 'a,b\n"1,234",x\n5,y\n', 'a,b\n1.234,"1,2"\n2.000,"1,3"\n'):
        with pytest.raises(DataError, match=r"row 1, column 'a'.*--decimal"):
            read(text)
    assert cells("1,234", decimal=".") == [1234]
    assert cells("1,234", decimal=",") == [1.234]


@pytest.mark.parametrize(
    "written",
    ["31/01/2024", "1/31/2024", "31.1.2024", "31. 1. 2024", "2024/01/31", "31 Jan 2024", "January 31, 2024",
     "31-Jan-2024", "2024-01-31 23:59:00", "2024-01-30T23:59:00-08:00", "1/31/2024 11:59 PM"],
)  # fmt: skip
def test_dates(written):
    day, blank = cells(written, "")
    assert (day.date(), blank) == (date(2024, 1, 31), None)


def test_doubtful_dates_are_settled_by_another_cell_or_by_the_user():
    assert cells("01/02/2024", "13/02/2024")[0] == pd.Timestamp("2024-02-01")
    assert cells("01/02/2024", date_order="mdy") == [pd.Timestamp("2024-01-02")]
    with pytest.raises(DataError, match=r"2024-02-01 or 2024-01-02.*--date-order"):
        cells("01/02/2024")


def test_a_rule_file_says_how_to_read_a_column():
    assert cells("7", "3.00", domains={"X": Domain(Kind.TEXT)}) == ["7", "3.00"]
    assert cells("NA", "None", "?", domains={"x": Domain(Kind.SET, ("NA", "None"))}) == ["NA", "None", None]
    assert cells("007", "NA", domains={"x": Domain(Kind.INTEGER)}) == [7, None]
    assert cells("01/02/2024", domains={"other": Domain(Kind.TEXT)}) == ["01/02/2024"]


@pytest.mark.parametrize(
    ("kind", "written", "message"),
    [
        (Kind.NUMBER, ["1", "three", "4"], "row 2, column 'x': 'three' is no number"),
        (Kind.NUMBER, ["three", "1", "4"], "row 1, column 'x': 'three' is no number"),
        (Kind.NUMBER, ["1", "inf"], "row 2.*no finite number"),
        (Kind.NUMBER, ["1.5", "2,5"], "row 2.*decimal mark"),
        (Kind.DATE, ["13/01/2024", "01/13/2024"], "row 2.*order"),
        (Kind.DATE, ["1/2/45"], "century"),
        (Kind.DATE, ["45000"], "day number"),
        (Kind.DATE, ["2023-02-30"], "no date"),
    ],
)
def test_a_cell_that_its_type_cannot_hold_is_named(kind, written, message):
    with pytest.raises(DataError, match=message):
        cells(*written, domains={"x": Domain(kind)})


def test_types_override_the_guess():
    table = read("zip,n\n10,007\n9,1\n", types={"zip": "category", "n": "number"})
    assert table["zip"].dtype == "category" and table["zip"].tolist() == ["10", "9"]
    assert table["n"].tolist() == [7, 1]
    with pytest.raises(DataError, match="did you mean 'zip'"):
        read("zip\n1\n", types={"zipp": "text"})
    with pytest.raises(OptionError, match="no type"):
        read("zip\n1\n", types={"zip": "word"})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("a,b\n1,2\n3,4,5\n6,7\n", "line 3 has 3 cells"),
        ("a,b\n1,2\n3,4,5\n", "line 3 has 3 cells"),
        ("a,b\n1,2\n3\n", "line 3 has 1 cell"),
        ('a,b\n1,x\n2,"y\n3,z\n', "line 3: a quote"),
        ('a,b\n1,"x\n2,"y"\n3,z\n', "line 2: a quote"),
        ('a,b\n1,x\n2,"y\n', "line 3: a quote"),
        ("a,a\n1,2\n", "several columns are named 'a'"),
        ("5.1,3.5,setosa\n4.9,3.0,setosa\n", "--header 0"),
        ('{"a": 1}\n{"a": \n', "line 2 is not JSON"),
        ("@relation r\n@attribute a {x, y}\n@data\nx\nz\n", "line 5, attribute 'a': 'z' is not declared"),
        ("PAR1\x15 and no more", "damaged"),
        ("PK\x03\x04 and no more", "no workbook"),
    ],
)
def test_a_broken_file_is_refused_with_its_place(text, message):
    with pytest.raises(DataError, match=message):
        read(text)


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        (",a,b\n0,x,y\n1,z,w\n", ["Unnamed: 0", "a", "b"], 2),
        (",a\nr,x\ns,z\n", ["Unnamed: 0", "a"], 2),
        ("0,1,2\n5,3,8\n4,4,1\n", ["0", "1", "2"], 2),
        ("city,2020,2022\nRome,1,2\nOslo,3,4\n", ["city", "2020", "2022"], 2),
        ("#,a\n1,x\n2,y\n", ["#", "a"], 2),
        ("a,b\n", ["a", "b"], 0),
        ("a\n", ["a"], 0),
        ("a\n1\n\n2\n\n", ["a"], 3),
        ("a\n1,5\n2,5\n3\n", ["a"], 3),
        ("a,b\n,\n1,2\n", ["a", "b"], 2),
        ("a,b,c\n1,,\n2,,\n3,4,5\n", ["a", "b", "c"], 3),
        ("a,tags\n1,x;y;z\n2,x;y;w\n", ["a", "tags"], 2),
        ("firm,sales\nShell,5\nBP,4\nTotal,3\n", ["firm", "sales"], 3),
        ('size,n\n5" pipe,1\n6" pipe,2\n', ["size", "n"], 2),
    ],
)
def test_no_row_or_name_is_lost(text, names, rows):
    table = read(text)
    assert (list(table.columns), len(table)) == (names, rows)


def test_a_bare_number_among_percentages_is_named():
    with pytest.raises(DataError, match=r"row 1.*'3' has no percent sign"):
        read("a,rate\nx,3\ny,7.5 %\n", types={"rate": "number"})


def test_header_option():
    assert read("1,5\n3,4\n", header=0).to_dict("list") == {"column1": [1, 3], "column2": [5, 4]}
    assert read("x,y\na,b\n1,2\n", header=2).to_dict("list") == {"a": [1], "b": [2]}


@pytest.mark.parametrize("seed", range(20))
def test_blocks_cut_anywhere_give_what_the_csv_module_wrote(seed, monkeypatch):
    chance = random.Random(seed)
    monkeypatch.setattr("kb.tables.text.BLOCK", chance.randint(1, 90))
    monkeypatch.setattr("kb.tables.text._HEAD", 20)
    pieces = ["x", "y z", ",", '"', "é", ";", *(["\n", "\r\n"] if seed % 2 else [])]
    rows = [["w" + "".join(chance.choices(pieces, k=2)) + "w" for _ in range(3)] for _ in range(40)]
    out = io.StringIO()
    csv.writer(out, lineterminator=chance.choice(["\n", "\r\n"])).writerows([["a", "b", "c"], *rows])
    assert read(out.getvalue(), separator=",").to_numpy().tolist() == rows


def workbook(**sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(content := io.BytesIO())
    return content.getvalue()


def test_excel():
    rows = [[None if pd.isna(cell) else cell for cell in row] for row in EXPECTED.to_numpy().tolist()]
    content = workbook(notes=[["About"]], data=[["Report"], [], list(EXPECTED), *rows[:2], [], *rows[2:]])
    assert_frame_equal(read(content), EXPECTED)


def test_excel_sheets_errors_and_mixed_cells():
    content = workbook(
        one=[["x", "y"], [1, "007"], ["#DIV/0!", 7]], two=[["x", "d"], [1.5, date(2024, 1, 2)]]
    )
    with pytest.raises(DataError, match=r"'one', 'two'.*--sheet"):
        read(content)
    assert read(content, sheet="one")["y"].tolist() == ["007", "7"]
    assert read(content, sheet="two")["d"].tolist() == [pd.Timestamp("2024-01-02")]
    with pytest.raises(DataError, match="row 2, column 'x': '#DIV/0!' is no number"):
        read(content, sheet="one", domains={"x": Domain(Kind.NUMBER)})


def test_parquet_keeps_its_types():
    grade = pd.Categorical(["low", "high"], ["low", "mid", "high"], ordered=True)
    table = pd.DataFrame({"grade": grade, "code": ["1", "NA"], "n": [1.5, None]})
    assert_frame_equal(read(table.set_axis([7, 3]).to_parquet()), table)


@pytest.mark.parametrize("lines", [True, False])
def test_json(lines):
    records = json.loads(EXPECTED.astype({"opened": str}).to_json(orient="records"))
    del records[3]["income"]
    assert_frame_equal(read("\n".join(map(json.dumps, records)) if lines else json.dumps(records)), EXPECTED)


def test_arff():
    table = read(
        "% note\n@RELATION r\n@attribute 'a b' {z, 'x, y', NA, '?'}\n@attribute n REAL\n@attribute s string\n"
        "@data\n'x, y', 1.5, 'it\\'s' % note\nNA,?,007\n'?',2,?\n{1 3, 2 w}\n"
    )
    assert list(table["a b"].cat.categories) == ["z", "x, y", "NA", "?"]
    assert table.astype(object).fillna("-").to_numpy().tolist() == [
        ["x, y", 1.5, "it's"], ["NA", "-", "007"], ["?", 2, "-"], ["z", 3, "w"],
    ]  # fmt: skip


def test_standard_input(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode())))
    assert_frame_equal(read_table("-"), EXPECTED)


def test_published_files_agree_with_pandas(shared):
    for name, options in {
        "bank.csv": {"sep": ";"},
        "titanic.csv": {},
        "penguins.csv": {},
        "synchronous_machine.csv": {"sep": ";", "decimal": ","},
    }.items():
        theirs = pd.read_csv(shared / "files" / name, **options)
        theirs = theirs.apply(lambda column: column.str.strip() if column.dtype == "str" else column)
        assert_frame_equal(read_table(shared / "files" / name), theirs)


def test_damaged_files_raise_only_our_errors():
    chance = random.Random(0)
    samples = [
        CLEAN.encode(),
        b'{"a": 1, "b": [2]}\n{"a": "x"}\n',
        b"@relation r\n@attribute a {x,'y z'}\n@attribute n real\n"
        b"@attribute d date\n@data\nx,1,2020-01-01\n{1 2}\n",
    ]
    outcomes = set()
    for _ in range(400):
        content = bytearray(chance.choice(samples))
        for _ in range(chance.randint(1, 4)):
            at = chance.randrange(len(content) + 1)
            content[at : at + chance.choice([0, 1, 9])] = bytes([chance.choice(b"\",;\n\r\0'{}[-.0e \xff\\")])
        try:
            outcomes.add(type(read(bytes(content))))
        except KbError as error:
            outcomes.add(type(error))
    assert outcomes == {pd.DataFrame, DataError}


def test_types_are_described():
    assert describe_types(EXPECTED).splitlines() == [
        "number:   income",
        "integer:  age",
        "date:     opened",
        "category: name, region, member",
    ]


def test_a_table_that_was_read_can_be_changed_in_place():
    table = read("a,b,c\n1,2.5,x\n3,4.5,y\n")
    table.loc[0, ["a", "b"]] = [7, 0.5]
    assert table.to_dict("list") == {"a": [7, 3], "b": [0.5, 4.5], "c": ["x", "y"]}


def test_a_fault_below_cells_of_several_lines_is_named_by_its_line(small_batches):
    with pytest.raises(DataError, match="line 42 has 1 cell"):
        read("a,b\n" + 'x,"one\ntwo"\n' * 20 + "y\n", header=1)
