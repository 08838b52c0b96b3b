"""Follows a page of the manual as a reader would: block by block, in one folder, in this process.

The folder starts with `rules/` and `examples/` as in a clone, and the example tables beside them.
The words after a block's opening fence say what it is. GitHub shows none of them.

    console         Each `$ command` is run; a backslash at its end continues it. The lines under it must be
                    what it prints, where `...` stands for any lines, or inside a line for any text.
                    A command with nothing shown under it only has to succeed. `Shell` lists the programs.
                    A command that asks gets the answers that are shown after its prompts.
    python          Run, sharing its names with the page's other blocks. With `>>>` it is a doctest.
    rules           Parsed and checked: it must have no error.
    KIND FILE       Saved as FILE, as in `rules policy.rules` or `csv new.csv`. The prose should name it too.
    KIND from FILE  A quotation: FILE must hold this text, where `...` stands for any lines.
    diff FILE       Edits FILE. A block of nothing but `+` lines adds them at its end.

Other blocks are not run. `sh` is for what cannot be: an install, a server or a browser.
"""

import doctest
import re
import runpy
import shlex
import shutil
import sys
from contextlib import redirect_stderr
from functools import partial
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import kb

ROOT = Path(__file__).resolve().parents[2]
NOT_RUN = {"sh", "text", "json", "yaml", "toml", "lua", "js", "ts", "sql", "xml", "html", "csv", "math"}
FENCED = re.compile(r"^```(.*)\n((?:.*\n)*?)```$", re.MULTILINE)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)


class Block(NamedTuple):
    line: int
    words: list[str]
    text: str


def blocks(page):
    text = page.read_text(encoding="utf-8")
    return [
        Block(text.count("\n", 0, found.start()) + 1, found[1].split(), found[2])
        for found in FENCED.finditer(text)
    ]


def furnish(folder):
    for name in ("rules", "examples"):
        shutil.copytree(ROOT / name, folder / name)
    for table in ROOT.glob("examples/*.csv"):
        shutil.copy(table, folder)


def pattern(shown):
    return "".join(
        r"(?:.*\n)*?" if line.strip() == "..." else ".*".join(map(re.escape, line.split("..."))) + r"\n"
        for line in shown.splitlines()
    )


def read(name):
    return Path(name).read_text(encoding="utf-8")


class Shell:
    """The few programs that the manual's commands use."""

    def __init__(self, cli, capfd):
        self.cli, self.capfd, self.status = cli, capfd, 0

    def run(self, command):
        """Returns what a terminal would show."""
        previous, self.status = self.status, 0
        match shlex.split(command.replace("\\\n", " "), comments=True):
            case ["kb", "serve" | "edit" | "lsp" as name, *rest] if "--help" not in rest:
                raise AssertionError(f"`kb {name}` does not end, so it belongs in an sh block")
            case ["kb", *arguments, ">", name]:
                self.status, out, err = self.cli(*arguments)
                Path(name).write_text(out, encoding="utf-8")
                return err
            case ["kb", *arguments]:
                with redirect_stderr(sys.stdout):
                    self.status, out, _ = self.cli(*arguments)
                return out
            case ["python", script]:
                self.capfd.readouterr()
                runpy.run_path(script, run_name="__main__")
                return self.capfd.readouterr().out
            case ["cat", name]:
                return read(name)
            case ["head", "-n", count, name]:
                return "".join(read(name).splitlines(True)[: int(count)])
            case ["cp", source, target]:
                shutil.copy(source, target)
                return ""
            case ["echo", "$?"]:
                return f"{previous}\n"
            case _:
                raise AssertionError(f"the manual's shell cannot run: {command}")


class Reader:
    def __init__(self, shell):
        self.shell, self.names = shell, {"__name__": "__main__"}

    def follow(self, page):
        for block in blocks(page):
            try:
                self.take(block)
            except Exception as error:
                error.add_note(f"in the block at {page.name}:{block.line}")
                raise

    def take(self, block):
        text = block.text
        match block.words:
            case ["console"]:
                self.type_commands(text)
            case ["python"]:
                self.run_python(text)
            case ["rules"]:
                errors = kb.parse(text).check().errors
                assert not errors, errors
            case ["diff", name]:
                edit(name, text)
            case [_, name]:
                Path(name).write_text(text, encoding="utf-8")
            case [_, "from", name]:
                assert re.search(pattern(text), read(name)), f"{name} holds:\n{read(name)}"
            case []:
                pass
            case [kind] if kind in NOT_RUN:
                pass
            case _:
                raise AssertionError(f"unknown kind of block: {block.words}")

    def type_commands(self, text):
        assert text.startswith("$ "), "a console block starts with a command"
        for command, shown in COMMAND.findall(text):
            with patch("builtins.input", partial(answer, iter(shown.splitlines()))):
                printed = self.shell.run(command).replace("\r\n", "\n")
            printed = re.sub(r"(?m)^Compiling .*\n| +$", "", printed)
            if shown.replace("...", "").strip():
                assert re.fullmatch(pattern(shown), printed), f"$ {command}\n{printed}"
            else:
                assert self.shell.status == 0, f"$ {command}\n{printed}"

    def run_python(self, text):
        if ">>> " not in text:
            exec(text, self.names)
            return
        test = doctest.DocTestParser().get_doctest(text, self.names, "the block", None, 0)
        runner = doctest.DocTestRunner(
            verbose=False, optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
        )
        report = []
        failed = runner.run(test, out=report.append, clear_globs=False).failed
        assert not failed, "".join(report)
        self.names = test.globs


def answer(lines, prompt):
    """Types the rest of the next line that starts with the prompt."""
    for line in lines:
        if line.startswith(prompt):
            print(line)
            return line.removeprefix(prompt)
    raise AssertionError(f"the page shows no answer to {prompt!r}")


def edit(name, diff):
    lines = [line or " " for line in diff.splitlines()]
    old, new = ("".join(f"{line[1:]}\n" for line in lines if line[0] in marks) for marks in (" -", " +"))
    before = read(name)
    assert before.count(old) == 1 or not old, f"{name} must hold the old lines once:\n{before}"
    Path(name).write_text(before.replace(old, new) if old else before + new, encoding="utf-8")
