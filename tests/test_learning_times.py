"""Every method learns from percentages, moments, times of day and durations."""

from datetime import datetime, timedelta

import pandas as pd
import pytest

import kb
from kb.learners.thresholds import readable_threshold
from kb.methods import METHODS
from kb.model import Domain, Kind

STEPS = [*range(-20, -2), *range(3, 21)]  # the classes part at 0
SIX = datetime(2024, 3, 5, 6)
# Each has a different cell in every row: the type, the threshold, and the cells.
COLUMNS = {
    "percent": ("NUMBER", "150%", [f"{150 + n / 10:.1f} %".replace(".", ",") for n in STEPS]),
    "stamp": ("DATETIME", "2024-03-05T06:00", [f"{SIX + timedelta(seconds=433 * n + 99)}" for n in STEPS]),
    "clock": ("TIME", "06:00", [f"{SIX + timedelta(minutes=7 * n + 4):%I:%M %p}" for n in STEPS]),
    "duration": ("NUMBER", "7200", [str(pd.Timedelta(seconds=7100 + 61 * n)) for n in STEPS]),
}
LABELS = ["early" if n < 0 else "late" for n in STEPS]


@pytest.mark.parametrize("method", [name for name in METHODS if name != "linear"])
@pytest.mark.parametrize("column", COLUMNS)
def test_what_is_learned_from_a_file_is_saved_and_decides_its_rows(method, column, tmp_path):
    kind, threshold, cells = COLUMNS[column]
    data, scoring = tmp_path / "t.csv", METHODS[method].scoring
    pd.DataFrame({"x": cells, "y": LABELS}).to_csv(data, sep=";", index=False)
    learned, path = kb.learn(data, "y", method), tmp_path / ("m.model.json" if scoring else "m.rules")
    learned.save(path)
    again, text = kb.load(path), path.read_text()
    decided = again.predict(kb.read_table(data))
    assert learned.predict(data).tolist() == decided.tolist()
    assert (decided != LABELS).sum() <= (method == "ripper")  # it grows a rule on two thirds of the rows
    assert (f'"{kind}"' if scoring else f"INPUT x: {kind}\n") in text
    if method in ("c45", "cart", "c45rules", "cn2", "points"):
        assert f" {threshold} " in text
    if column == "percent" and not scoring:
        assert "%" in text
    assert LABELS[0] in str(again.explain(kb.read_table(data).iloc[0]))


def test_the_hours_of_one_day_are_told_apart(cli, tmp_path):
    rows = [f"2024-03-05 {hour:02}:15:00,{'night' if hour < 7 else 'day'}" for hour in range(1, 13)]
    data, rules = tmp_path / "stamps.csv", tmp_path / "f.rules"
    data.write_text("\n".join(["taken,light", *rows]))
    for options, threshold in (([], "2024-03-05T07:00"), (["--type", "taken=time", "--force"], "07:00")):
        assert cli("learn", data, "-t", "light", "-m", "c45", "-o", rules, *options).code == 0
        assert f"taken <= {threshold} " in rules.read_text()
        decided = cli("run", rules, data).out.splitlines()[1:]
        assert [line.split(",")[2] for line in decided] == ["night"] * 6 + ["day"] * 6


@pytest.mark.parametrize(
    ("cells", "declared"),
    [
        (pd.to_timedelta([7100 + 61 * n for n in STEPS], "s"), "NUMBER"),
        (pd.Series(pd.to_datetime(COLUMNS["stamp"][2])).dt.tz_localize("Asia/Tokyo"), "DATETIME"),
        (pd.to_datetime(COLUMNS["stamp"][2]).time, "TIME"),
        (COLUMNS["stamp"][2], "DATETIME"),
        (COLUMNS["clock"][2], "TIME"),
        ([f"{150 + n}%" for n in STEPS], "NUMBER"),
    ],
)
def test_columns_of_a_data_frame(cells, declared):
    table = pd.DataFrame({"x": cells, "y": LABELS})
    base = kb.learn(table, "y", "c45")
    assert f"INPUT x: {declared}\n" in str(base)
    assert base.predict(table).tolist() == LABELS
    numbered = table.assign(y=STEPS)
    assert kb.learn(numbered, "y", "linear").predict(numbered).tolist() == pytest.approx(STEPS, abs=1)


@pytest.mark.parametrize(
    ("below", "above", "threshold"),
    [
        ("05:15", "06:15", "06:00"),
        ("05:00", "06:00", "05:30"),
        ("08:41", "08:44", "08:42"),
        ("08:59", "09:00", "08:59"),
        ("08:59:01", "08:59:02", "08:59:01"),
    ],
)
def test_thresholds_on_times_are_round(below, above, threshold):
    domain = Domain(Kind.TIME)
    read = domain.scale.read_constant
    assert domain.spell(readable_threshold(read(below), read(above), domain)) == threshold
