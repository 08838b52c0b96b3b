"""The main job on every public table that has a class."""

import io
import json

import pandas as pd
import pytest

import kb
from tests.conftest import SHARED

TARGETS = {
    "bank.csv": "y",
    "titanic.csv": "Survived",
    "penguins.csv": "species",
    "penguins-raw.csv": "Species",
}
PATHS = sorted([*SHARED.glob("files/*"), *SHARED.glob("accuracy/*")])


@pytest.mark.parametrize("method", ["ripper", "c45"])
@pytest.mark.parametrize(
    "path", [each for each in PATHS if "machine" not in each.name], ids=lambda path: path.name
)
def test_learn_check_run_explain_draw(cli, tmp_path, path, method):
    table, rules = kb.read_table(path), tmp_path / "f.rules"
    target = TARGETS.get(path.name, table.columns[-1])
    assert cli("learn", path, "--target", target, "--method", method, "-o", rules).code == 0
    checked = cli("check", rules, "--json", "--strict")
    assert (checked.code, json.loads(checked.out)["findings"]) == (0, [])
    result = pd.read_csv(io.StringIO(cli("run", rules, path).out), dtype=str, sep=None, engine="python")
    predicted, actual = result[f"predicted_{target}"], table[target].astype(str)
    assert (predicted == actual).mean() >= actual.value_counts(normalize=True).max()
    why = json.loads(cli("explain", rules, "--data", path, "--row", 1, "--json").out)
    assert str(why["value"]) == predicted[0]
    assert cli("draw", rules, "-o", tmp_path / "f.svg").code == 0
    assert "<svg" in (tmp_path / "f.svg").read_text(encoding="utf-8")
