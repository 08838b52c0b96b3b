import json
import shutil

import pytest

from kb.workbench.jobs import QUICK, SLOW, answer
from kb.workbench.session import Session, Setup
from tests.workbench.bench import ROOT


@pytest.fixture
def folder(tmp_path):
    """It holds policy.rules, scorecard.rules and loans.csv."""
    shutil.copytree(ROOT / "kb/workbench/examples", tmp_path, dirs_exist_ok=True)
    shutil.copy(ROOT / "examples/loans.csv", tmp_path)
    return tmp_path


@pytest.fixture
def opened(folder):
    """Opens files of the folder, and gives a function that asks what the page would."""

    def opening(file="policy.rules", data="loans.csv", target=None):
        session = Session(Setup.of(folder / file, data and str(folder / data), target, {}))
        return lambda job, **ask: json.loads(answer((QUICK | SLOW)[job], session, json.dumps(ask).encode()))

    return opening
