import csv
import io
import random
import subprocess
import sys
from datetime import date

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import kb
from kb.tables import writing
from kb.tables.running import run_file
from kb.tables.source import Options

RULES = """\
INPUT code: {007, 7, NA}
INPUT qty: NUMBER FROM 0
DECIDE y: {a, b} BY VOTE
  one:   IF code = 007 THEN y = a
  two:   IF code = NA THEN y = b
  three: IF qty = 3 THEN y = b
"""
DATA = 'note,qty,code\n"x, ""y""",1.50,007\n=1+1,3.00,007\n ? ,1e0,NA\n,-1,07\n'
RESULT = """\
note,qty,code,predicted_y,confidence_y,rule_y,note_y
"x, ""y\""",1.50,007,a,1,one,
'=1+1,3.00,007,a,0.5,"one, three",tie between a and b
 ? ,1e0,NA,b,1,two,
,-1,07,,,,no decision: no rule fires; code: new value '07'; qty: below 0
"""


@pytest.fixture
def run(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*options, rules=RULES, data=DATA):
        (tmp_path / "r.rules").write_text(rules)
        if isinstance(data, str):
            (tmp_path / "d.csv").write_text(data)
        else:
            pq.write_table(data, tmp_path / "d.parquet")
        return cli("run", "r.rules", "d.csv" if isinstance(data, str) else "d.parquet", *options)

    return run


def test_cells_pass_as_they_came_and_the_counts_follow(run):
    code, out, err = run()
    assert (code, out) == (0, RESULT)
    assert err.splitlines() == [
        "y: decided 3 of 4 rows (a: 2, b: 1)",
        "  1 row with no decision; note_y says why",
        "  1 tie, settled for the class declared first",
        "  1 row with values that the INPUT lines do not allow: code: new value '07' (1), qty: below 0 (1)",
    ]


def test_python_agrees_with_the_command():
    table = kb.read_table(io.StringIO("region,x\nNA,1\nEU,1\nNone,1\n,1\n"))
    base = kb.parse(
        "INPUT region: {NA, EU, None} OPTIONAL\nIF region IN {NA, None} THEN y = a\nDEFAULT y = b"
    )
    assert base.predict(table).tolist() == ["a", "b", "a", "b"]


@pytest.mark.parametrize("suffix", ["csv", "tsv", "parquet", "xlsx"])
def test_batches_give_the_result_of_the_whole(run, small_batches, suffix):
    header, rows = DATA.split("\n", 1)
    assert "decided 30 of 40 rows" in run("-o", f"o.{suffix}", data=f"{header}\n{rows * 10}").err
    written = kb.read_table(f"o.{suffix}")
    assert written["predicted_y"].fillna("-").tolist() == list("aab-") * 10
    assert written["code"].tolist()[:2] == ["007", "007"]


def test_an_error_in_a_late_batch_names_its_row_and_leaves_the_old_output(run, small_batches, tmp_path):
    for name in ("o.csv", "o.parquet", "o.xlsx"):
        (tmp_path / name).write_text("old")
        code, _, err = run("-o", name, "--force", data="qty,code\n" + "1,7\n" * 50 + "three,7\n")
        assert code == 2 and "row 51, column 'qty': 'three' is no number" in err
        assert (tmp_path / name).read_text() == "old"
    assert len(list(tmp_path.iterdir())) == 5


def test_a_late_cell_cannot_change_the_decimal_mark(run, small_batches):
    err = run(data="qty\tcode\n" + "1.234\t7\n" * 50 + "1.234,5\t7\n").err
    assert "row 51" in err and "--decimal" in err


def test_an_interrupted_run_leaves_nothing(tmp_path, small_batches):
    base, calls = kb.parse(RULES), []

    def decide(table):
        calls.append(table)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return base.run(table)

    with pytest.raises(KeyboardInterrupt):
        run_file(decide, base.file.domains, io.StringIO("qty,code\n" + "1,7\n" * 99), tmp_path / "o.csv")
    assert not list(tmp_path.iterdir())


def test_parquet_columns_keep_their_types(run, small_batches):
    table = pa.table(
        {
            "code": pa.array(["007", "7", None] * 3).dictionary_encode(),
            "qty": pa.array([3, None, 2**60] * 3),
            "day": [date(2024, 1, 31)] * 9,
            "tags": [[1, 2]] * 9,
        }
    )
    run("-o", "o.parquet", data=table)
    assert pq.read_table("o.parquet", columns=table.column_names).to_pylist() == table.to_pylist()
    first = next(csv.DictReader(io.StringIO(run(data=table).out)))
    assert (first["qty"], first["day"], first["tags"]) == ("3", "2024-01-31", "[1, 2]")


def test_a_sheet_holds_text_as_text(run, monkeypatch):
    run("-o", "o.xlsx", data="note,qty,code\n=1+1,1.50,007\nhttp://example.org,3,7\n")
    sheet = openpyxl.load_workbook("o.xlsx").active
    assert [(cell.value, cell.data_type) for cell in sheet[2][:3]] == [
        ("=1+1", "s"),
        (1.5, "n"),
        ("007", "s"),
    ]
    assert sheet["A3"].hyperlink is None
    monkeypatch.setattr(writing, "_SHEET_ROWS", 3)
    assert "write .csv or .parquet" in run("-o", "big.xlsx").err


def test_columns_are_bound_by_name(run):
    assert run(data="CODE , Qty\n007,1\n").out.splitlines()[1] == "007,1,a,1,one,"
    code, out, err = run(data="qty,codes\n1,7\n")
    assert (code, out) == (2, "") and "no column 'code'; did you mean 'codes'" in err


def test_a_table_without_rows_and_rules_without_inputs(run):
    assert run(data="qty,code\n").out == "qty,code,predicted_y,confidence_y,rule_y,note_y\n"
    assert run(rules="DEFAULT y = a", data="x\n1\n").out.splitlines()[1] == "1,a,,DEFAULT,"


def test_earlier_results_step_aside(run):
    again = pd.read_csv(io.StringIO(run(data=RESULT).out))
    assert again["previous_predicted_y"].equals(again["predicted_y"]) and len(again.columns) == 11


def test_the_input_is_replaced_only_with_force(run, tmp_path):
    assert run("-o", "./d.csv").code == 2 and (tmp_path / "d.csv").read_text() == DATA
    assert run("-o", "r.rules").code == 2
    assert run("-o", "d.csv", "--force").code == 0 and (tmp_path / "d.csv").read_text() == RESULT


def test_another_policy(run):
    assert run("--by", "order").out.splitlines()[2] == "'=1+1,3.00,007,a,,one,"


def test_a_value_that_no_row_holds_is_a_likely_typo(run, small_batches):
    rules = "IF sky IN {suny, rainy, foggy} THEN y = a\nDEFAULT y = b"
    err = run(rules=rules, data="sky\n" + "sunny\nrain\n" * 20 + "Rainy\n").err
    assert err.splitlines()[1:] == ["warning: no row has sky = 'suny'; did you mean 'sunny'?"]


def test_a_closed_pipe_ends_quietly(run, tmp_path):
    run(data="qty,code\n" + "1,7\n" * 20_000)
    command = [sys.executable, "-m", "kb", "run", "r.rules", "d.csv"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        child.stdout.close()
        assert (child.stderr.read(), child.wait()) == (b"", 141)


@pytest.mark.parametrize("seed", range(40))
def test_however_a_file_is_spelled_its_cells_leave_as_the_csv_module_writes_them(
    seed, small_batches, tmp_path
):
    chance = random.Random(seed)
    awkward = chance.sample([",", ";", '"', "\t", "\n", "é", " "], seed % 3)
    rows = [[f"w{chance.choice(['', '', '', *awkward])}w", str(n % 7), "k"] for n in range(30)]
    if seed % 4 == 0:
        rows[chance.randrange(30)][2] = "=1+1"
    spare, separator = [""] * (seed % 5 == 0), chance.choice(",;\t")
    with open(tmp_path / "in.csv", "w", newline="", encoding=chance.choice(["utf-8-sig", "utf-16"])) as file:
        csv.writer(
            file,
            delimiter=separator,
            lineterminator=chance.choice(["\n", "\r\n"] if "\n" in awkward else ["\n", "\r\n", "\r"]),
            quoting=chance.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        ).writerows(row + spare for row in [["note", "qty", "kind"], *rows])
    output = tmp_path / chance.choice(["out.csv", "out.tsv"])
    domains = {"qty": kb.parse(RULES).file.domains["qty"]}
    options = Options(separator=separator, header=1)
    run_file(
        lambda frame: (2 * frame).add_prefix("2"),
        domains,
        tmp_path / "in.csv",
        output,
        options,
    )
    expected = io.StringIO()
    csv.writer(expected, delimiter="," if output.suffix == ".csv" else "\t", lineterminator="\n").writerows(
        [["note", "qty", "kind", "2qty"], *([a, b, c.replace("=", "'="), 2 * int(b)] for a, b, c in rows)]
    )
    assert output.read_bytes().decode() == expected.getvalue()


@pytest.mark.parametrize(
    ("header", "advice"),
    [
        ("codes,qtys", "did you mean 'codes' and 'qtys'?"),
        ("codes,size", "it has 'codes' and 'size'"),
    ],
)
def test_columns_are_guessed_only_if_that_mends_the_table(run, header, advice):
    assert (
        run(data=f"{header}\n1,2\n").err == f"kb: d.csv: the table has no column 'code' or 'qty'; {advice}\n"
    )


def test_values_that_are_not_allowed_are_counted_once(run):
    err = run(rules=RULES + "DECIDE z\n  IF y = a THEN z = c\n  DEFAULT z = d\n").err
    assert "z: decided" in err and err.count("qty: below 0") == 1


@pytest.mark.parametrize("name", ["o.csv", "o.tsv", "o.parquet"])
@pytest.mark.parametrize("only", ["y", "twice", "y.a"])
def test_an_earlier_result_is_replaced(run, tmp_path, name, only):
    (tmp_path / name).touch()
    for _ in range(2):
        assert run("-o", name, "--only", only, rules=f"{RULES}LET twice = 2 * qty\n").code == 0


@pytest.mark.parametrize("content", [b"qty,code,y\n3,7,b\n", b"\xff\x00\x01"])
def test_another_table_is_replaced_only_with_force(run, tmp_path, content):
    (tmp_path / "cases.csv").write_bytes(content)
    assert "--force" in run("-o", "cases.csv").err and (tmp_path / "cases.csv").read_bytes() == content
    assert run("-o", "cases.csv", "--force").code == 0 and (tmp_path / "cases.csv").read_text() == RESULT
