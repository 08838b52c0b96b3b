"""What docs/teaching.md shows is what the product does."""

import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest

import kb

ROOT = Path(__file__).resolve().parents[1]
PAGE = (ROOT / "docs" / "teaching.md").read_text(encoding="utf-8")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    shutil.copy(ROOT / "examples" / "pocitac.csv", tmp_path)
    monkeypatch.chdir(tmp_path)


def test_the_commands(cli):
    shown = re.findall(r"^```console\n\$ kb (.*?)\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL)
    assert len(shown) == PAGE.count("$ kb")
    for command, expected in shown:
        printed = cli(*shlex.split(command)).out
        assert re.fullmatch("(?:.*\n)*".join(map(re.escape, expected.split("...\n"))), printed), printed


def test_the_program():
    Path("page.py").write_text(re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1], encoding="utf-8")
    assert isinstance(runpy.run_path("page.py")["base"], kb.RuleBase)


def test_what_the_reader_is_told_to_try():
    def steps(method, **options):
        return kb.learn("pocitac.csv", "kúpi počítač", method, steps=True, **options)

    assert "Of 5 leaves, it keeps 1." in str(steps("c45", confidence_factor=0.01))
    assert kb.evaluate(steps("cn2", alpha=1).learned, "pocitac.csv").accuracy == 1
    assert re.search(r"31\.\.40 +1/8 =", str(steps("bayes")))
