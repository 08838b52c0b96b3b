"""Amounts, dates and blanks as people write them, and numbers that floats would change."""

import io
import json
from datetime import UTC, datetime, timedelta, timezone
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import kb
from kb.model import Domain, Kind

NUMBER = {"x": Domain(Kind.NUMBER)}


def cells(*values, **options):
    text = "x\tother\n" + "".join(f"{value}\tword\n" for value in values)
    return [None if pd.isna(cell) else cell for cell in kb.read_table(io.StringIO(text), **options)["x"]]


@pytest.mark.parametrize("domains", [None, NUMBER])
@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (["25 000,-", "12,50", "-3,-", "7,50-"], [25000, 12.5, -3, -7.5]),
        (["25.000,-", "1.500,--"], [25000, 1500]),
        (["Fr. 1'200.–", "Fr. 3.50"], [1200, 3.5]),
        (["1 500 Kč", "25\xa0000,-\xa0Kč", "0", "-2 kč"], [1500, 25000, 0, -2]),
        (["12 zł", "3,5zł"], [12, 3.5]),
        (["1 000 Ft", "(20 Ft)"], [1000, -20]),
        (["EUR 5", "EUR -6", "-EUR 7", "8 EUR"], [5, -6, -7, 8]),
        (["R$ 1.200,50", "R$ 3"], [1200.5, 3]),
        (["₹12,34,567", "₹5"], [1234567, 5]),
        (["1 500 сом", "20 сом"], [1500, 20]),
        (["3.5 kg", "4kg"], [3.5, 4]),
        (["55 m²", "70 m²"], [55, 70]),
    ],
)
def test_amounts_in_one_unit_are_numbers(written, meant, domains):
    assert cells(*written, domains=domains) == meant


@pytest.mark.parametrize(
    "written",
    [
        ["5 EUR", "6 USD"],
        ["5 kg", "6 g"],
        ["Room 5", "Room 6"],
        ["12B", "13B"],
        ["5 mil.", "6 mil."],
        ["1", "4 plus"],
    ],
)
def test_other_words_beside_numbers_stay_text(written):
    assert cells(*written) == written
    with pytest.raises(kb.DataError, match="is no number"):
        cells(*written, domains=NUMBER)


def test_a_later_batch_cannot_change_the_unit(cli, saved, small_batches):
    data = saved("x,z\n" + "$5,a\n" * 40 + "€5,a\n" * 40)
    assert "row 41" in cli("run", saved("IF x > 1 THEN y = a", "r.rules"), data).err


def test_learning_names_an_amount_in_another_currency():
    table = pd.DataFrame({"x": [*(f"{n} Kč" for n in range(30)), "5 EUR"], "y": "a"})
    with pytest.raises(kb.DataError, match=r"row 31.*'5 EUR' does not fit"):
        kb.learn(table, "y")


def test_a_price_with_three_decimals_is_in_doubt():
    with pytest.raises(kb.DataError, match="--decimal"):
        cells("1.500 €", "20 €")


def test_money_is_never_called_an_identifier(caplog):
    rows = range(40)
    table = {"mixed": [f"{n * 7} {('Kč', 'EUR')[n % 2]}" for n in rows], "€": [n * 37 % 41 for n in rows]}
    base = kb.learn(pd.DataFrame({**table, "y": [n % 2 for n in rows]}), "y")
    assert list(base.file.inputs) == ["€"]
    assert "'mixed' (amounts" in caplog.text and "identifier" not in caplog.text


@pytest.mark.parametrize(
    "written",
    ["2023. 01. 18.", "2023.01.18", "18JAN2023", "18JAN2023:00:00:00", "2023-Jan-18", "2023年1月18日",
     "Wed, 18th January 2023", "Jan. 18, 2023", "01.18.2023"],
)  # fmt: skip
def test_dates(written):
    assert cells(written, "") == [pd.Timestamp("2023-01-18"), None]


@pytest.mark.parametrize("written", ["18-Jan-23", "18.01.23", "18JAN23", "18/01/23", "1/18/23"])
def test_two_digit_years_need_their_century(written):
    with pytest.raises(kb.DataError, match="--century 2000 if it is 2023-01-18"):
        cells(written)
    assert cells(written, century=2000) == cells(written, century=1950) == [pd.Timestamp("2023-01-18")]
    assert cells(written, century=1900) == [pd.Timestamp("1923-01-18")]


def test_a_two_digit_year_may_come_first(decided):
    with pytest.raises(kb.DataError, match="--date-order ymd"):
        cells("23-01-18", century=2000)
    options = "--century", "2000", "--date-order", "ymd"
    assert decided("IF d > 2020-01-01 THEN y = new", "d,z\n23-01-18,a\n", *options) == ["new"]


@pytest.mark.parametrize("word", [".", "-", "--"])
@pytest.mark.parametrize("form", ["{}", "{}.5", "{} Kč", "{} kg"])
def test_the_message_for_a_blank_word_names_an_option_that_works(cli, saved, decided, word, form):
    text = "x,y\n" + "".join(f"{form.format(n % 5)},{'ab'[n % 5 > 2]}\n" for n in range(20)) + f"{word},a\n"
    rules = "IF x IS MISSING THEN y = blank\nIF x > 2 THEN y = b\nDEFAULT y = a"
    option = ["--blank=--"] if word == "--" else ["--blank", word]
    assert " ".join(option) in cli("learn", saved(text), "-t", "y").err
    assert " ".join(option) in cli("run", saved(rules, "r.rules"), saved(text)).err
    assert "OPTIONAL" in cli("learn", saved(text), "-t", "y", *option).out
    assert decided(rules, text, *option)[-2:] == ["b", "blank"]


def test_blanks_may_be_several_and_numbers_but_no_declared_value():
    assert cells("1", " . ", "-999.0", "Unknown", blank=[".", -999, "unknown"]) == [1, None, None, None]
    assert cells("+", "-", blank="-", domains={"x": Domain(Kind.SET, ("+", "-"))}) == ["+", "-"]
    table = pd.DataFrame({"n": [1, -999], "c": pd.Categorical(["a", "-999"])})
    assert kb.read_table(io.BytesIO(table.to_parquet()), blank="-999").isna().to_numpy().tolist() == [
        [0, 0],
        [1, 1],
    ]


@pytest.mark.parametrize("domains", [None, NUMBER])
@pytest.mark.parametrize("number", [2**53 + 1, -(2**53) - 1, 2**64 - 1, 10**25 + 1])
def test_long_whole_numbers_are_not_rounded(number, domains):
    def exact(column):
        return [None if pd.isna(cell) else Decimal(str(cell)) for cell in column]

    meant = [number, None, number - 1]
    for form in ("{}", "{:,}", "{}.0"):
        assert exact(cells(form.format(number), "", form.format(number - 1), domains=domains)) == meant
    assert exact(cells(number, "0.5", domains=domains)) == [number, 0.5]
    pq.write_table(pa.table({"x": pa.array(meant, pa.decimal128(38, 2))}), parquet := io.BytesIO())
    lines = "".join(json.dumps({"x": each}) + "\n" for each in meant)
    arff = f"@relation r\n@attribute x numeric\n@data\n{number}\n?\n{number - 1}\n"
    for content in (parquet.getvalue(), lines.encode(), arff.encode()):
        column = kb.read_table(io.BytesIO(content), domains=domains)["x"]
        assert exact(column) == meant and not any(isinstance(cell, Decimal) for cell in column)


@pytest.mark.parametrize("number", [2**53, 10**25])
@pytest.mark.parametrize("form", ["{}", "{:,}"])
def test_learning_keeps_long_codes_apart(saved, number, form):
    rows = "".join(f"{form.format(number + n % 2)}\t{form.format(number + 1 - n % 2)}\n" for n in range(20))
    table = kb.read_table(saved(f"x\ty\n{rows}"))
    base = kb.learn(table, "y", "c45")
    assert len(base.file.goal.classes) == 2 and kb.evaluate(base, table).accuracy == 1


@pytest.mark.parametrize("dtype", ["float32", "Float32", "float32[pyarrow]"])
def test_float32_is_learned_as_its_csv(saved, dtype):
    x = np.random.default_rng(0).integers(0, 30, 200) / 10
    table = pd.DataFrame(
        {"x": x, "big": 123456789 + 8 * x // 1 * 8, "y": np.where(x > 1.3, 0.1, 0.7)}
    ).astype(dtype)
    plain = kb.read_table(saved(table.astype("float32").to_csv(index=False)))
    for options in ({"method": "c45"}, {"method": "cart", "types": {"y": "number", "x": "category"}}):
        assert str(kb.learn(table, "y", **options)) == str(kb.learn(plain, "y", **options))
    assert kb.read_table(io.BytesIO(table.to_parquet()))["x"].dtype == "float32"


@pytest.mark.parametrize("form", ["%Y-%m-%dT%H:%M:%S%z", "%d.%m.%Y %H:%M %z", "%d %b %Y %I:%M %p %z"])
def test_a_moment_with_an_offset_has_its_day_in_utc(form):
    zones = [timezone(timedelta(hours=hours)) for hours in (-12, -5, 0, 5.5, 14)]
    moments = [datetime(2026, 1, 1, hour, 15, tzinfo=zone) for zone in zones for hour in (0, 5, 12, 19, 23)]
    days = [pd.Timestamp(each.astimezone(UTC).date()) for each in moments]
    assert cells(*(each.strftime(form) for each in moments), types={"x": "date"}) == days
    plain = moments[4].replace(tzinfo=None).strftime(form)
    assert cells(plain, moments[4].strftime(form), "") == [
        datetime(2026, 1, 1, 23, 15),
        datetime(2026, 1, 2, 11, 15),
        None,
    ]


def test_learning_takes_moments_in_utc():
    local = pd.Series(pd.date_range("2026-01-01 23:30", periods=20, tz="America/New_York"))
    labels = ["a"] * 10 + ["b"] * 10
    in_utc = str(
        kb.learn(pd.DataFrame({"t": pd.date_range("2026-01-02 04:30", periods=20), "y": labels}), "y", "c45")
    )
    arrow = local.astype(pd.ArrowDtype(pa.timestamp("us", "America/New_York")))
    for column in (local, local.astype(object), local.astype(str), arrow):
        assert str(kb.learn(pd.DataFrame({"t": column, "y": labels}), "y", "c45")) == in_utc
