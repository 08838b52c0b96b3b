import os
import subprocess
import sys
from pathlib import Path

import pytest

from kb.files import replacing

RULES = (
    "INPUT x: NUMBER\nINPUT c: {p, q}\nIF x > 1 AND c = p THEN y = a\nIF x > 0 THEN y = b\nDEFAULT y = a\n"
)


@pytest.fixture
def path(tmp_path):
    (tmp_path / "f.rules").write_text(RULES)
    return tmp_path / "f.rules"


def test_unusable_calls(cli, path, tmp_path):
    assert cli().code == 2
    assert "did you mean 'check'?" in cli("chek").err
    assert "did you mean 'run'?" in cli("predict").err
    assert "it is for --method c45, id3 or cart" in cli("learn", "t.csv", "--max-depth", "2").err
    assert "--write would make it" in cli("test", path, tmp_path / "cases.csv").err
    assert cli("check", tmp_path / "absent.rules").code == 2
    assert "is a table" in cli("explain", "data.csv").err
    assert "`kb import`" in cli("explain", "asia.bif").err


@pytest.mark.parametrize("arguments", [["fmt"], ["check"], ["explain", "x=1", "c=p"]])
def test_editing_commands_load_no_heavy_library(path, arguments):
    command = [sys.executable, "-X", "importtime", "-m", "kb", arguments[0], path, *arguments[1:]]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "lark" in loaded
    assert not loaded & {"numpy", "pandas", "networkx", "numba", "z3", "pyarrow"}


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_full_disk_and_a_closed_pipe_give_no_traceback(path):
    command = [sys.executable, "-m", "kb", "explain", path, "x=1"]
    with open("/dev/full", "w") as full:
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr) == (2, "kb: No space left on device\n")
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, "")


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_a_failed_write_leaves_the_old_file_and_nothing_else(path, failure):
    with pytest.raises(type(failure)), replacing(path) as scratch:
        scratch.write_text("half")
        raise failure
    assert (path.read_text(), list(path.parent.iterdir())) == (RULES, [path])


@pytest.mark.skipif(sys.platform != "linux", reason="needs a memory cap")
def test_past_a_limit_is_refused_under_a_memory_cap(path):
    import resource

    def capped():
        resource.setrlimit(resource.RLIMIT_AS, (400 << 20, 400 << 20))

    def run(file):
        command = [sys.executable, "-m", "kb", "fmt", "--check", file]
        return subprocess.run(command, capture_output=True, text=True, preexec_fn=capped).stderr

    assert "too large" in run("/dev/zero")
    path.write_text("IF " + "(" * 1_000_000 + "x > 1 THEN y = a")
    assert "error[limit]" in run(path)


@pytest.mark.parametrize(
    ("command", "advice"),
    [
        ("report f.rules t.csv", "give the table as --data t.csv"),
        ("diff f.rules f.rules t.xlsx", "give the table as --data t.xlsx"),
        ("explain f.rules t.csv --row 1", "give the table as --data t.csv"),
        ("draw f.rules f.png", "give the file to write as -o f.png"),
        ("evaluate f.rules t.csv roc.png", "give the file to write as -o roc.png"),
        ("evaluate f.rules --data t.csv", "leave out --data; kb evaluate takes that file without an option"),
        ("learn t.csv y", "write --target y"),
        ("learn t.csv -t y --ignore a b", "learn did not expect 'b'; put a name that has spaces in quotes"),
        ("learn t.csv u.csv", "learn did not expect 'u.csv'; see kb learn --help"),
        ("learn t.csv -x", "learn did not expect '-x'; see kb learn --help"),
        ("compare f.rules f.rules", "`kb diff` compares two rule files"),
    ],
)
def test_a_word_in_the_wrong_place_is_told_where_it_goes(cli, path, monkeypatch, command, advice):
    monkeypatch.chdir(path.parent)
    result = cli(*command.split())
    assert result.code == 2 and advice in result.err


@pytest.mark.parametrize(
    ("command", "start", "name"), [("draw", "digraph", "f.svg"), ("report", "<!DOCTYPE", "f.html")]
)
def test_markup_goes_down_a_pipe_but_not_to_a_terminal(cli, path, monkeypatch, command, start, name):
    assert cli(command, path).out.startswith(start)
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert cli(command, path) == (2, "", f"kb: name a file to write, as in -o {name}\n")
    assert cli(command, path, "-o", path.with_name(name)).code == 0


def test_an_option_of_one_format_chooses_it(cli):
    rules = Path(__file__).parents[2] / "rules/loans.rules"
    assert cli("export", rules, "--dialect", "sqlite") == cli(
        "export", rules, "--to", "sql", "--dialect", "sqlite"
    )
