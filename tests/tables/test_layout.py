"""Names, units and totals are told from records by evidence, and no record is lost."""

import io
import os
import random
from concurrent.futures import ThreadPoolExecutor

import openpyxl
import pandas as pd
import pytest

import kb

CLAIMS = "id,damage,note,amount\n1,minor,a,1200\n2,major,b,8450\n3,minor,c,730\n"
BY_DAMAGE = "INPUT damage: {minor, major, total}\nIF damage = total THEN y = scrap\nDEFAULT y = mend"


def read(text, **options):
    return kb.read_table(io.StringIO(text), **options)


@pytest.mark.parametrize("last", ["4,total,,20000", "4,total,,10380", ",total,,"])
def test_no_row_is_dropped_for_a_word(decided, last):
    assert decided(BY_DAMAGE, f"{CLAIMS}{last}\n") == ["mend", "mend", "mend", "scrap"]


@pytest.mark.parametrize(
    "text",
    [
        f"{CLAIMS}Razem,,,10380\n",
        f"{CLAIMS},Součet,,10380\n",
        f"{CLAIMS},,,10380\n",
        f"{CLAIMS}4,合計,,10380\n",
        "who,n\na,10\nb,20\nc,30\nRazem,60\n",
        "who,n\nAnn,1200\nBob,850\nCecil,430\nRazem,2480\n,\n,\n",
        "a,b\n12,30\n25,41\n33,17\n70,88\n",
        "who;paid\nAnn;1 200,50 zł\nBob;-80 zł\nCecil;3 000,25 zł\nRazem;4 120,75 zł\n",
        "who,n,mean\nAnn,1234,0.5\nBob,567,0.7\nCecil,89,0.3\nAll,1890,0.5\n",
        "who,age,rate,n\nAnn,30,1.5,1200\nBob,50,2.5,3100\nCecil,25,2,550\nTotal,35,2,4850\n",
        "day,who,n\n2024-01-02,Ann,1200\n2024-01-05,Bob,3170\n2024-01-31,Cy,551\n2024-01-31,Total,4921\n",
        "who,m,n\nAnn,3,120\nBob,5,300\nCecil,2,55\nTotal,10,475\nSource: the ledger,,\n",
        "who,share\nAnn,33.33\nBob,33.33\nCecil,33.33\nYhteensä,100.00\n",
    ],
)
def test_sums_show_a_row_of_totals_in_any_language(text, caplog):
    assert len(read(text)) == 3
    assert "skipped the last row" in caplog.text


@pytest.mark.parametrize(
    "text",
    [
        "x\n1\n2\n3\n",
        "x,y\n1,a\n2,b\n3,\n",
        "a,b\n1,10\n2,20\n3,30\n",
        "who,n\nAnn,10\nBob,20\nCecil,30\n",
        "kind,n\ncat,1234\ndog,567\ncat,1801\n",
        "who,n\nAnn,45210\nBob,38000\nCecil,83215\n",
        "id,who,n\n1,Ann,12\n2,Bob,30\n3,Cy,5000000\n4,Di,17\n5,Eve,5000000\n",
        "who,n\nAnn,12\nBob,30\nCecil,17\nDan van Loon,\n",
        "who,n\nAnn,0\nBob,0\nTotal,0\n",
        "city,n\nKyiv,3\nLviv,1\nSumy,4\n",
        f"{CLAIMS}4,total,,20000\n",
    ],
)
def test_a_record_that_equals_a_sum_by_chance_stays(text):
    assert len(read(text)) == text.count("\n") - 1


@pytest.mark.parametrize(
    "text",
    [
        "id,kind,n\n1,in,1234.56\n2,in,789.10\n3,in,55.25\n4,out,2078.91\n",
        "who,n\nAnn,0\nBob,700\nTotal,700\n",
        "who,n\nAnn,120\nBob,-50\nCy,-70\nTotal,0\n",
        "where,n\nNorth,1000\nSouth,2000\nEast,1000\nAll regions,4000\n",
        "a,b,n\nN,x,1203\nN,y,3401\nN,All,4604\nS,x,5157\nS,All,5157\nAll,All,9761\n",
        "who,age\nAnn,25\nBob,31\nCy,19\nDee,75\n",
        "who,n\nAnn,120\nBob,340\nCy,515\nTotal,975\nAverage,325\n",
        "who,note,n\nAnn,-,1203\nBob,late,3401\nCy,-,5150\nAll,-,9754\n",
        "who,age,n\nAnn,30,1000\nBob,41,2000\nCecil,52,1500\nDana,,4500\n",
        "where,who,n\nN,Ann,120\nN,Bob,300\nN all,,420\nS,Cy,55\nS,Dan,71\nS all,,126\nGrand Total,,546\n",
    ],
)
def test_a_row_that_may_be_either_stops_the_reading(text):
    with pytest.raises(kb.DataError, match="--no-totals"):
        read(text)
    assert len(read(text, totals=False)) == text.count("\n") - 1


@pytest.mark.parametrize("totals", [None, True])
@pytest.mark.parametrize("notes", ["Confidential,,\n", ",see the ledger,\n", "a note,,\n" * 7])
def test_footnotes_go_with_the_totals(notes, totals):
    records = "who,m,n\nAnn,3,120\nBob,5,340\nCy,2,515\n"
    assert len(read(f"{records}Total,10,975\n{notes}", totals=totals)) == 3
    assert len(read(f"{records}Yhteensä,,\n", totals=totals)) == (3 if totals else 4)


def test_a_word_that_the_rules_test_marks_a_record(decided):
    rules = "IF damage = total THEN y = a\nDEFAULT y = b"
    text = "damage,n\nminor,500\nmajor,1500\ntotal,2000\n"
    assert decided(rules, text) == list("bba")
    assert len(read(text, domains=kb.parse(rules).file.domains)) == 3
    assert decided("IF size = L THEN y = a\nDEFAULT y = b", "size\nL\n38\n40\n") == list("abb")


def test_a_label_settles_a_short_table_whose_sums_hold():
    assert len(read("who,n\nAnn,100\nBob,250\nTotal,350\n")) == 2
    assert len(read("who,n\nAnn,100\nBob,250\nTotal,351\n")) == 3


def test_random_records_are_never_taken_for_totals():
    chance, stops = random.Random(0), 0
    for _ in range(600):
        low, high = chance.choice([(0, 1), (-1, 1), (0, 5), (-9, 9), (1, 40)])
        rows = [[chance.randint(low, high) for _ in range(3)] for _ in range(chance.randint(3, 8))]
        table = pd.DataFrame(rows, columns=["a", "b", "c"]).iloc[:, : chance.randint(1, 3)]
        try:
            assert len(read(table.to_csv(index=False))) == len(table)
        except kb.DataError:
            stops += 1
    assert stops < 6


def test_unclear_totals_are_settled_by_an_option(cli, saved, decided):
    text, rules = "who,n\nAnn,10\nBob,20\nCecil,30\nDan,60\n", "IF n > 25 THEN y = a\nDEFAULT y = b"
    code, out, err = cli("run", saved(rules, "r.rules"), saved(text))
    assert (code, out) == (2, "") and "--totals" in err and "--no-totals" in err
    assert decided(rules, text, "--totals") == list("bba")
    assert decided(rules, text, "--no-totals") == list("bbaa")


@pytest.mark.parametrize("rows", [*range(20, 26), 300])
def test_totals_are_found_across_batches(decided, small_batches, rows):
    amounts = [n * 37 % 101 for n in range(rows)]
    text = "who,n,m\n" + "".join(f"p{at},{n},{n - 50}\n" for at, n in enumerate(amounts)) + ",,\n"
    rules = "IF n > 50 THEN y = a\nDEFAULT y = b"
    assert len(decided(rules, f"{text}Razem,{sum(amounts)},\n")) == rows
    assert len(decided(rules, f"{text}Razem,,{sum(amounts) - 50 * rows}\n")) == rows
    assert len(decided(rules, f"{text}Total,{sum(amounts[-3:])},\n")) == rows + 1


def test_totals_are_found_in_a_pipe(small_batches):
    text = "who,n\n" + "".join(f"p{n},{n}\n" for n in range(50)) + f"Razem,{sum(range(50))}\n"
    out, into = os.pipe()
    with open(out, "rb") as pipe, ThreadPoolExecutor(1) as pool:
        pool.submit(lambda: (os.write(into, text.encode()), os.close(into)))
        assert kb.read_table(pipe)["n"].tolist() == list(range(50))


def test_totals_and_blank_records_in_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    for row in [["id", "paid"], [1, 12.5], [None, None], [2, 40], [3, 7.25], ["Celkem", 59.75]]:
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")
    assert kb.read_table(tmp_path / "t.xlsx").fillna(0).to_dict("list") == {
        "id": [1, 0, 2, 3],
        "paid": [12.5, 0, 40, 7.25],
    }


BODY = "p,30,70.5\nq,41,80\nr,52,66\n"


@pytest.mark.parametrize("units", [",years,kg", ",roky,kg", ",[let],[kila]", ",,(kg)", "unit,years,kg"])
def test_a_row_of_units_is_skipped(units):
    assert read(f"who,age,mass\n{units}\n{BODY}")["age"].tolist() == [30, 41, 52]


@pytest.mark.parametrize("first", [",unknown,", ",unknown,unknown", ",(none),", "s,old,heavy"])
def test_a_first_record_with_words_is_no_row_of_units(cli, saved, first):
    text = f"who,age,mass\n{first}\n{BODY}"
    assert len(read(text)) == 4
    assert "row 1, column 'age'" in cli("run", saved("IF age > 1 THEN y = a", "r.rules"), saved(text)).err


@pytest.mark.parametrize("words", [("unknown", "refused"), ("-", "-")])
def test_unclear_units_are_settled_by_an_option(words):
    text = f"who,age,mass\n,{','.join(words)}\n{BODY}"
    with pytest.raises(kb.DataError, match=r"--units.*--no-units"):
        read(text)
    assert (len(read(text, units=True)), len(read(text, units=False))) == (3, 4)
    assert len(read(text, blank=words)) == 4


def test_a_column_without_a_name(files, cli):
    pd.testing.assert_frame_equal(
        kb.read_table(files / "unnamed-column.csv"), pd.read_csv(files / "unnamed-column.csv")
    )
    base = kb.parse(cli("import", files / "unnamed-column.xlsx", "--target", "carrier").out)
    assert base.decide({"weight": 1, "zone": "north", "Unnamed: 3": "light"}).value == "post"


@pytest.mark.parametrize(
    ("text", "first", "rows"),
    [
        ("a,,c,d\nk,,,l\nm,n,o,p\nq,r,s,t\nu,v,w,x\n", "a", 4),
        ("Report\n,age,dose,sick\n0,61,,no\n1,47,2,yes\n2,35,1,no\n", "Unnamed: 0", 3),
        ("By:,Ann,,\nRows:,2,,\nwho,age,dose,sick\nk,1,2,no\nl,3,4,yes\n", "who", 2),
        ("#id,who\nk,l\nm,n\n", "#id", 2),
        ("# made by Ann, today\nid,who\nk,l\nm,n\n", "id", 2),
        ("sky,smoker\nsun,smoker\nsun,no\nrain,no\nrain,smoker\n", "sky", 4),
        ("age,spam\n1,spam\n2,ham\n", "age", 2),
        ("text,spam\nwin a prize now,spam\nsee you at six,ham\n", "text", 2),
        ("where,2019,2020\nN,1850,3100\nS,2400,1700\n", "where", 2),
        (",,v\na,x,1\na,y,2\nb,x,3\n", "Unnamed: 0", 3),
        ('"x" "y"\n"1" 5 "a b"\n"2" 6 "c"\n', "Unnamed: 0", 2),
        ("C#a,D#b,cD#y\n1.5,1,p\n2.5,2,q\n", "a", 2),
        ("kind,400,450\nk,0.1,0.2\nl,0.3,0.4\n", "kind", 2),
    ],
)
def test_the_names_are_found(text, first, rows):
    table = read(text)
    assert (table.columns[0], len(table)) == (first, rows)


def test_a_table_without_names_is_refused(files):
    walk = (files / "walk.data").read_text()
    named = "".join(f"p{n},{line}" for n, line in enumerate(walk.splitlines(True)))
    short = [
        "Ann,,Rome\nBob,340,Oslo\nCy,515,Bern\n",
        "Rome,12,3\nOslo,31,4\nBern,20,9\n",
        "Ann,30,yes\nBob,41,no\nCy,22,no\n",
    ]
    for text in (walk, walk * 2, named, *short, "1950,2000,yes\n1800,3100,no\n2500,1200,no\n"):
        with pytest.raises(kb.DataError, match="--header 0"):
            read(text)
        assert len(read(text, header=0)) == text.count("\n")


def test_a_rule_file_vouches_for_a_name_that_recurs(decided):
    assert decided("IF spam = ham THEN y = a\nDEFAULT y = b", "spam\nspam\nham\n") == ["b", "a"]
