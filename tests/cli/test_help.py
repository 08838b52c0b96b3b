"""The help fits a terminal, and its examples work."""

import io
import re
import shlex
from pathlib import Path

import pytest

import kb
from kb.cli.help import COMMANDS

LOANS = Path(__file__).parents[2] / "examples" / "loans.csv"
SERVERS = ("edit", "serve", "lsp")
FIND_A_DIFFERENCE = ("kb diff ", "kb test draft.rules ")


@pytest.fixture(scope="module")
def files():
    """Those that the examples name."""
    base = kb.learn(LOANS, "loan")
    draft = base.text.replace("late_payments > 2", "late_payments > 4")
    assert draft != base.text
    lines = LOANS.read_text().splitlines(True)
    return {
        "loans.csv": "".join(lines),
        "new.csv": "".join(lines[:500]),
        "loans.rules": base.text,
        "draft.rules": draft,
        "model.pmml": base.to_pmml(),
    }


def examples_in(text):
    _, examples = re.split(r"\nexamples?:\n", text)
    assert re.fullmatch(r"(  # .+\n  kb .+\n\n?)+", examples)
    return re.findall(r"^  (kb .*)", examples, re.MULTILINE)


@pytest.mark.parametrize("command", COMMANDS)
def test_a_commands_help_fits_a_terminal_and_ends_with_an_example(cli, command, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    result = cli(command, "--help")
    assert result.code == 0 and re.match(rf"usage: kb {command} .*\[options]\n", result.out)
    assert [line for line in result.out.splitlines() if len(line) > 80] == []
    assert all(example.split()[1] == command for example in examples_in(result.out))
    assert cli("help", command) == result


def test_the_overview_lists_every_command(cli):
    folder = Path(kb.__file__).parent / "cli"
    modules = {path.stem.rstrip("_") for path in folder.glob("*.py") if "\ndef run(" in path.read_text()}
    assert set(re.findall(r"^  (\w+)  ", cli("--help").out, re.MULTILINE)) == modules


@pytest.mark.parametrize("command", ["--help", *(name for name in COMMANDS if name not in SERVERS)])
def test_the_examples_work(cli, command, files, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.stdin", io.StringIO("?\n" * 10))  # the answers to `kb ask`
    for name, text in files.items():
        Path(name).write_text(text)
    for example in examples_in(cli(command, "--help").out):
        result = cli(*shlex.split(example)[1:])
        assert result.code == example.startswith(FIND_A_DIFFERENCE), f"{example}\n{result.err}"
