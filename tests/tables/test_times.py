"""Percentages, moments, times of day and durations, from every format."""

import copy
import io
import json
import random
import zipfile
from datetime import datetime, time, timedelta

import pandas as pd
import pytest
import xlsxwriter

import kb
from kb.model import DataError, Domain, Kind
from kb.model.spelling import as_moment, as_time, read_amount, read_moment, read_time
from kb.tables.columns import encode_column


def table(*written, kind=None, **options):
    text = "".join(f'"{cell}",k\n' for cell in ["x", *written])
    domains = {"x": Domain(kind)} if kind else None
    return kb.read_table(io.StringIO(text), header=1, totals=False, domains=domains, **options)


def cells(*written, **options):
    return [None if pd.isna(cell) else cell for cell in table(*written, **options).x]


@pytest.mark.parametrize("kind", [None, Kind.NUMBER])
def test_percentages_are_read_as_rules_read_them(kind):
    rng = random.Random(0)
    written = [
        f"{rng.uniform(-200, 200):.{rng.choice([1, 2, 4])}f}{rng.choice(['%', ' %'])}" for _ in range(1500)
    ]
    for some in (written, [*written[:9], "1e1%", "0", "0.12"]):
        read = table(*some, kind=kind)
        assert read.x.tolist() == list(map(read_amount, some))
        assert read.attrs["percentages"] == ["x"]
    assert cells("1,5 %", "", "(2,25\u00a0%)", "1.200,5%", kind=kind) == [0.015, None, -0.0225, 12.005]


@pytest.mark.parametrize(
    ("written", "kind", "message"),
    [
        (["12%", "15"], None, "row 2.*'15' has no percent sign"),
        (["1,500%", "2,250%"], None, "fraction or thousands"),
        (["12%", "5 kg"], Kind.NUMBER, "row 2.*keep to one unit"),
        (["1:30", "2:45"], Kind.NUMBER, "hours and minutes, or minutes and seconds"),
        (["09:30", "25:00"], Kind.TIME, "row 2.*'25:00' is no time"),
        (["2024-01-31"], Kind.TIME, "is no time"),
        (["2024-01-31 09:30", "2024-01-31 09:75"], Kind.DATETIME, "row 2.*not from 00:00"),
        (["01/02/2024 09:30"], None, "--date-order"),
    ],
)
def test_what_is_unclear_gets_a_message(written, kind, message):
    with pytest.raises(DataError, match=message):
        table(*written, kind=kind)


@pytest.mark.parametrize("kind", [None, Kind.DATETIME])
@pytest.mark.parametrize("day", ["%Y-%m-%d", "%d.%m.%Y", "%m/%d/%Y", "%d %b %Y", "%Y/%m/%d"])
@pytest.mark.parametrize("clock", ["09:30", "9:30:15 PM", "12:05 am", "23:59:59.9", "23:30-05:00", "00:10Z"])
def test_moments_and_times_are_read_as_rules_read_them(kind, day, clock):
    for date in (datetime(2024, 1, 31), datetime(1969, 12, 31)):
        meant = as_moment(read_moment(f"{date:%Y-%m-%d} {clock}"))
        assert cells(f"{date:{day}} {clock}", "", f"{date:{day}}", kind=kind) == [meant, None, date]
    assert cells(clock, "", kind=kind and Kind.TIME) == [as_time(read_time(clock)), None]


def test_a_type_takes_the_day_or_the_time_of_a_moment():
    assert cells("31.01.2024 09:30", kind=Kind.DATE) == [datetime(2024, 1, 31)]
    assert cells("31.01.2024 24:00", types={"x": "date"}) == [datetime(2024, 1, 31)]
    assert cells("31.01.2024 09:30", types={"x": "time"}) == [time(9, 30)]
    assert encode_column(table("2024-01-31 00:00", "2024-02-01 00:00").x).domain.kind is Kind.DATE


def test_durations_as_pandas_and_python_write_them():
    spans = [timedelta(seconds=each) for each in (5400, 95400.25, -3600, 0)]
    for written in (map(str, spans), map(str, map(pd.Timedelta, spans))):
        assert cells(*written, "") == [*spans, None]
    assert cells("1:30:00", "26:30:00") == [timedelta(hours=1.5), timedelta(hours=26.5)]
    assert cells("1:30:00", "-0:00:01.5", "", kind=Kind.NUMBER) == [5400, -1.5, None]


def test_times_and_percentages_can_still_be_categories():
    rules = kb.parse('DECIDE y: {a, b}\nIF x IN {"9:30", "5%"} THEN y = a\nDEFAULT y = b')
    for written in (["9:30", "09:30", "10:00"], ["5%", "6%", "7%"]):
        read = table(*written)
        read["x"] = copy.deepcopy(read.x.tolist())
        assert rules.predict(read).tolist() == ["a", "b", "b"]


MEANT = pd.DataFrame(
    {
        "at": [datetime(2024, 3, 5, 1, 15), datetime(2024, 3, 6), datetime(2024, 3, 7, 23, 59, 59)],
        "clock": [time(9, 30), time(0, 0), time(21, 10, 7)],
        "took": [timedelta(minutes=90), timedelta(hours=26), timedelta(seconds=7)],
        "rate": [0.015, 0.12, 1.0],
    }
)
DOMAINS = dict(zip(MEANT, map(Domain, [Kind.DATETIME, Kind.TIME, Kind.NUMBER, Kind.NUMBER]), strict=True))


def write_workbook(path):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        forms = ["yyyy-mm-dd hh:mm", "h:mm AM/PM", "[h]:mm:ss", "0.0%"]
        for place, (name, form) in enumerate(zip(MEANT, forms, strict=True), 2):
            sheet.write(1, place, name)
            sheet.write_column(2, place, MEANT[name].tolist(), book.add_format({"num_format": form}))


@pytest.mark.parametrize("domains", [None, DOMAINS])
@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet", "xlsx"])
def test_every_format_gives_the_same_values(suffix, domains, tmp_path):
    path, text = tmp_path / f"t.{suffix}", MEANT.astype(str).assign(rate=["1.5%", "12%", "100%"])
    {
        "csv": lambda: text.to_csv(path, index=False),
        "jsonl": lambda: path.write_text("\n".join(map(json.dumps, text.to_dict("records")))),
        "parquet": lambda: MEANT.to_parquet(path),
        "xlsx": lambda: write_workbook(path),
    }[suffix]()
    read = kb.read_table(path, domains=domains)
    meant = MEANT.assign(took=[5400, 93600, 7]) if domains else MEANT
    assert read.to_dict("list") == meant.to_dict("list")
    assert read.attrs.get("percentages") == (None if suffix == "parquet" else ["rate"])


def test_percentages_in_open_document(tmp_path):
    def row(*cells):
        return f"<table:table-row>{''.join(cells)}</table:table-row>"

    def number(kind, value, more=""):
        return f'<table:table-cell office:value-type="{kind}" office:value="{value}" {more}/>'

    names = (
        f'<table:table-cell office:value-type="string"><text:p>{n}</text:p></table:table-cell>' for n in "abc"
    )
    spaces = (
        f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "table", "text")
    )
    record = row(number("float", 3, 'table:number-columns-repeated="2"'), number("percentage", 0.12))
    with zipfile.ZipFile(tmp_path / "t.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest/>")
        book.writestr(
            "content.xml",
            f"<office:document-content {' '.join(spaces)}><office:body><office:spreadsheet>"
            f'<table:table table:name="S">{row(*names)}{record}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    read = kb.read_table(tmp_path / "t.ods")
    assert (read.c.tolist(), read.attrs["percentages"]) == ([0.12], ["c"])


@pytest.mark.parametrize(
    ("files", "meant"),
    [
        ({"t.arff": '@relation r\n@attribute x date "dd/MM/yyyy HH:mm"\n@data\n"05/03/2024 01:15"'}, "at"),
        ({"t.tab": "x\ty\ntime\tdiscrete\n\tclass\n09:30:00\ta\n"}, "clock"),
        ({"t.data": "09:30:00,a\n", "t.names": "a, b.\nx: time.\n"}, "clock"),
    ],
)
def test_formats_that_declare_their_types(files, meant, saved):
    first, *_ = [saved(text, name) for name, text in files.items()]
    assert kb.read_table(first).x.tolist() == [MEANT[meant][0]]
