import subprocess
import sys
from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from kb.learners.encode import encode
from kb.model import DataError, Kind, OptionError


def single(values, **options):
    """The domain of one input, and its values as the codes give them back."""
    data = encode(pd.DataFrame({"x": values, "y": "a"}), "y", columns=["x"], **options)
    domain = data.inputs[0].domain
    levels = data.levels[0].tolist() if domain.numeric else domain.values
    return domain, [None if code < 0 else domain.plain(levels[code]) for code in data.codes[0]]


def names(table, **options):
    return [each.name for each in encode(pd.DataFrame(table), "y", **options).inputs]


@pytest.mark.parametrize("size", [1, 50, 6000])
def test_codes_are_the_ranks_that_numpy_gives(size):
    chance = np.random.default_rng(size)
    for values in (
        chance.integers(-5, 5, size).astype(np.int8),
        chance.integers(0, 10**12, size),
        chance.integers(0, 9, size).astype(float),
        chance.normal(size=size).round(1),
        chance.normal(size=size).astype(np.float32),
        1 + chance.integers(0, 3, size) * 2.0**-52,
    ):
        data = encode(pd.DataFrame({"x": values, "y": "a"}), "y", columns=["x"])
        levels, ranks = np.unique(values.astype(str).astype(float), return_inverse=True)
        assert data.levels[0].tolist() == levels.tolist() and data.codes[0].tolist() == ranks.tolist()
        for array in (data.codes, data.y, data.weights, data.row_weights, data.levels[0]):
            assert array.flags.c_contiguous and array.flags.writeable


@pytest.mark.parametrize(
    ("values", "kind", "meant"),
    [
        ([3.0, np.nan, 1.0], Kind.INTEGER, [3, None, 1]),
        (pd.array([3, None], "Int64"), Kind.INTEGER, [3, None]),
        (pd.array([0.5, None], "double[pyarrow]"), Kind.NUMBER, [0.5, None]),
        ([3, 3.0, Decimal(3), np.int64(3), "3.00", None], Kind.INTEGER, [3, 3, 3, 3, 3, None]),
        (["1", "?", "2"], Kind.INTEGER, [1, None, 2]),
        ([True, False], Kind.SET, ["true", "false"]),
        (pd.array([True, None], "boolean"), Kind.SET, ["true", None]),
        (["007", "07", "7"], Kind.SET, ["007", "07", "7"]),
        (["b", " N/A", "None", "NA", ""], Kind.SET, ["b", None, "None", None, None]),
        (["EU", "NA", "AS"], Kind.SET, ["EU", "NA", "AS"]),
        (["M", "m", "e\u0301", "é"], Kind.SET, ["M", "m", "é", "é"]),
        (pd.Categorical(["NA", "", "x"]), Kind.SET, ["NA", None, "x"]),
        (pd.to_datetime(["1969-12-31 23:00", None]), Kind.DATETIME, ["1969-12-31T23:00", None]),
        (pd.to_datetime(["2024-01-31 23:00-08:00"]), Kind.DATETIME, ["2024-02-01T07:00"]),
        (pd.array([date(2024, 1, 31), None], "date32[pyarrow]"), Kind.DATE, ["2024-01-31", None]),
        ([date(2024, 1, 31), "2024-02-01"], Kind.DATE, ["2024-01-31", "2024-02-01"]),
    ],
)
def test_dtypes(values, kind, meant):
    domain, decoded = single(values)
    assert (domain.kind, decoded, domain.optional) == (kind, meant, None in meant)


def test_declared_categories_keep_their_order_and_text_is_sorted():
    domain, _ = single(pd.Categorical(["high"], ["low", "mid", "high"], ordered=True))
    assert domain.values == ("low", "mid", "high") and domain.ordered
    assert single(["b", "c", "a"])[0].values == ("a", "b", "c")
    assert single([10, 9], types={"x": "category"})[0].values == ("9", "10")


@pytest.mark.parametrize(
    ("values", "message"),
    [([1, np.inf], "row 2, column 'x': inf"), ([*range(12), "twelve"], "row 13.*'twelve'"), ([[1]], "row 1")],
)
def test_unusable_cells_are_named(values, message):
    with pytest.raises(DataError, match=message):
        single(values)


def test_numbers_that_stayed_text_do_not_pass_unnoticed(caplog):
    with pytest.raises(DataError, match="'2,5' does not fit"):
        single([*(f"{n}.5" for n in range(12)), "2,5"])
    single([f"{n} kg" for n in range(12)])
    assert "'x' is read as text; if '0 kg'" in caplog.text


def test_targets():
    def target(values, **options):
        return encode(pd.DataFrame({"y": values}), "y", **options)

    codes = target([10, 2, 0, 2])
    assert (codes.classes, codes.y.tolist(), codes.quoted) == (("0", "2", "10"), [2, 1, 0, 1], False)
    assert target(["1", "0"]).quoted
    assert target([True, False]).classes == ("false", "true")
    continuous = np.linspace(0, 1, 40)
    with pytest.raises(DataError, match="cart or linear"):
        target(continuous)
    assert target(continuous, numeric_target=None).numbers.tolist() == continuous.tolist()
    assert target([0, 1, 2], numeric_target=None).classes == ("0", "1", "2")
    assert len(target(continuous, types={"y": "category"}).classes) == 40
    with pytest.raises(DataError, match="'a' is no number"):
        target(["a"], numeric_target=True)
    with pytest.raises(DataError, match="blank in every row"):
        target([None, "?"])


def test_rows_without_a_label_or_a_weight_are_dropped(caplog):
    table = pd.DataFrame({"x": list("pqrs"), "w": [1, 1, 0, 5], "y": ["a", "?", "c", "b"]})
    data = encode(table, "y", counts="w")
    assert [each.domain.values for each in data.inputs] == [("p", "s")]
    assert (data.classes, data.row_weights.tolist()) == (("a", "b"), [1, 5])
    assert "dropped 1 row with no value for 'y'" in caplog.text
    with pytest.raises(DataError, match="row 2: the weight is -1"):
        encode(table, "y", weights=[1, -1, 1, 1])


def test_costs_and_balancing_change_only_the_learning_weights():
    table = pd.DataFrame({"y": list("aaab")})
    assert encode(table, "y", balanced=True).weights == pytest.approx([2 / 3, 2 / 3, 2 / 3, 2])
    data = encode(table, "y", costs={"b": {"a": 5}})
    assert data.weights == pytest.approx([0.5, 0.5, 0.5, 2.5])
    assert (data.costs.tolist(), data.row_weights.tolist()) == ([[0, 1], [5, 0]], [1] * 4)
    with pytest.raises(OptionError, match="no class 'c'"):
        encode(table, "y", costs={"c": {"a": 5}})


def test_identifiers_are_left_out_with_a_note(caplog):
    rows = range(60)
    table = {
        "record": [100 + n for n in rows],
        "CustomerID": [n * 7 for n in rows],
        "who": [f"p{n}" for n in rows],
        "remark": [f"this is remark number {n % 25}" for n in rows],
        "nothing": None,
        "income": [n * 37 % 61 for n in rows],
        "y": [n % 2 for n in rows],
    }
    assert names(table) == ["income"]
    assert "'who' (an identifier), 'remark' (free text), 'nothing' (empty)" in caplog.text
    assert names(table, types={"who": "category"}, ignore=["income"]) == ["who"]
    assert names(table, columns=["record"]) == ["record"]


def test_in_a_long_table_only_the_column_without_repeats_is_left_out():
    rows = pd.Series(range(30_000))
    table = {"who": rows.map("p{}".format), "shop": (rows // 3).map("s{}".format), "y": rows % 2}
    assert names(table) == ["shop"]


@pytest.mark.parametrize("rows", [4, 20, 1000])
def test_a_sorted_number_that_predicts_stays(rows):
    assert names({"x": range(rows), "y": np.arange(rows) >= rows * 0.9}) == ["x"]


def test_an_unknown_column_is_named_with_its_nearest_match():
    with pytest.raises(DataError, match="no column 'risc'; did you mean 'risk'"):
        encode(pd.DataFrame({"risk": ["a"]}), "risc")


def test_numba_is_not_loaded():
    code = "import sys, kb.learners.encode; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("weight", [1e98, 1e308])
def test_counts_too_large_to_count_are_refused(weight):
    with pytest.raises(DataError, match="scale them down"):
        encode(pd.DataFrame({"x": range(100), "y": [0, 1] * 50}), "y", counts=[weight] * 100)


@pytest.mark.parametrize("name", ["x", "number"])
def test_a_lone_input_is_kept_though_it_counts_the_rows(name):
    table = pd.DataFrame({name: range(100), "y": [0, 1] * 50})
    assert [each.name for each in encode(table, "y").inputs] == [name]
    assert [each.name for each in encode(table.assign(z=[1, 2, 3, 4] * 25), "y").inputs] == ["z"]
