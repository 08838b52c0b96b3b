import csv
import io
from pathlib import Path

import pytest

from kb.tables import opening


@pytest.fixture
def files():
    return Path(__file__).with_name("files")


@pytest.fixture
def saved(tmp_path):
    """Writes text to a file, and gives its path."""

    def save(text, name="t.csv"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return save


@pytest.fixture
def decided(cli, saved):
    """What `kb run` decides for y, row by row."""

    def run(rules, data, *options):
        code, out, err = cli(
            "run", saved(rules, "r.rules"), saved(data) if isinstance(data, str) else data, *options
        )
        assert code == 0, err
        return [row["predicted_y"] for row in csv.DictReader(io.StringIO(out))]

    return run


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr("kb.tables.text.BLOCK", 30)
    monkeypatch.setattr("kb.tables.text._HEAD", 20)
    monkeypatch.setattr(opening, "PARQUET_CELLS", 10)
