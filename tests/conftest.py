from pathlib import Path
from typing import NamedTuple

import pytest

from kb.cli.main import main

SHARED = Path(__file__).resolve().parents[2] / "shared" / "data"


class Result(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def cli(capfd, monkeypatch):
    """Runs a `kb` command in this process."""
    monkeypatch.setenv("KB_DEBUG", "1")

    def run(*argv):
        capfd.readouterr()
        return Result(main([str(each) for each in argv]), *capfd.readouterr())

    return run


@pytest.fixture(scope="session")
def shared():
    """The folder of public tables, which is not part of the project."""
    if not SHARED.is_dir():
        pytest.skip("the public tables are not beside this checkout")
    return SHARED
