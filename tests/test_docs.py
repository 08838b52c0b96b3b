"""What the README, the docs and the examples show is what the product does.

`tests/manual/reader.py` says how the blocks are run. For one page: `pytest tests/test_docs.py -k drift.md`.
"""

import re
import subprocess
import sys
from urllib.parse import unquote

import pytest

from tests.manual.reader import FENCED, ROOT, Reader, Shell, blocks, furnish

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@each_page
def test_the_examples_on_a_page(page, cli, capfd, tmp_path, monkeypatch):
    furnish(tmp_path)
    monkeypatch.chdir(tmp_path)
    Reader(Shell(cli, capfd)).follow(page)


def test_the_readme_opens_with_the_rules_that_the_tutorial_learns():
    assert blocks(ROOT / "README.md")[0].text in (ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8")


def prose(page):
    return FENCED.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or unquote(anchor) in anchors(target), f"{path}#{anchor}"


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
