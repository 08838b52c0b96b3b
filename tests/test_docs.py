"""What the README, the docs and the examples show is what the product does."""

import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import kb

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, *kinds):
    found = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)
    return [(kind, text) for kind, text in found if kind in kinds]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    shutil.copy(ROOT / "examples" / "loans.csv", tmp_path)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def follow_tutorial(cli, page="tutorial.md", edited="loans.rules"):
    """Runs the commands and makes the edits. Returns all that was printed."""
    seen = ""
    for kind, text in blocks(ROOT / "docs" / page, "console", "diff"):
        if kind == "diff":
            old, new = (
                "".join(line[1:] for line in text.splitlines(True) if line[0] in k) for k in (" -", " +")
            )
            before = Path(edited).read_text()
            assert old in before
            Path(edited).write_text(before.replace(old, new))
            continue
        for command, expected in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", text, re.MULTILINE):
            program, *arguments = shlex.split(command)
            if program == "kb":
                result = cli(*arguments)
                printed = result.out + re.sub(r"Compiling .*\n", "", result.err)
            else:
                printed = Path(arguments[0]).read_text() if program == "cat" else shutil.copy(*arguments)[:0]
            pattern = "(?:.*\n)*".join(map(re.escape, expected.split("...\n")))
            assert re.fullmatch(pattern, printed), f"$ {command}\n{printed}"
            seen += printed + Path(edited).read_text()
    return seen


def test_the_tutorial_and_what_the_readme_quotes_from_it(cli, folder):
    seen = follow_tutorial(cli)
    assert (folder / "loans.svg").exists() and (folder / "review.html").exists()
    for _, text in blocks(ROOT / "README.md", "rules", "text"):
        assert text in seen


def test_the_scorecard_tutorial(cli, folder):
    shutil.copy(ROOT / "examples" / "credit.csv", folder)
    [(_, policy)] = blocks(ROOT / "docs" / "scorecard-tutorial.md", "rules")
    (folder / "policy.rules").write_text(policy)
    assert "card.rules:" in follow_tutorial(cli, "scorecard-tutorial.md", "card.rules")


def test_the_python_page(folder):
    [(_, code)] = blocks(ROOT / "docs" / "python.md", "python")
    (folder / "page.py").write_text(code)
    assert runpy.run_path("page.py")["outcome"].value == "refuse"


@pytest.mark.parametrize("page", ["language.md", "formulas.md", "scores.md"])
def test_rule_files_in_the_reference_have_no_errors(page):
    for _, text in blocks(ROOT / "docs" / page, "rules"):
        assert not kb.parse(text).check().errors, text


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:|#)([^)#\s]+)", page.read_text(encoding="utf-8")):
        assert (page.parent / link).exists(), link


def test_the_main_job_example(tmp_path):
    printed = subprocess.check_output(
        [sys.executable, ROOT / "examples" / "main_job.py", tmp_path], text=True
    )
    assert "error[expectation]" in printed and "Sufficient reason" in printed
    assert (tmp_path / "loans.svg").exists()


@pytest.mark.parametrize("name", ["loans", "credit"])
def test_an_example_table_is_what_its_script_makes(name):
    made = subprocess.check_output([sys.executable, ROOT / "examples" / f"make_{name}.py"], text=True)
    assert made == (ROOT / "examples" / f"{name}.csv").read_text()
