"""A page that is wrong must fail, or the manual's tests would prove nothing."""

import pytest

from tests.manual.reader import Reader, Shell

SAVED = "```rules a.rules\nIF x > 1 THEN y = a\nDEFAULT y = b\n```\n"


@pytest.mark.parametrize(
    ("kind", "right", "wrong"),
    [
        ("console", "$ kb explain a.rules x=2\ny = a.\n...", "$ kb explain a.rules x=2\ny = b.\n..."),
        ("console", "$ kb check a.rules", "$ kb check missing.rules"),
        ("console", "$ kb check a.rules\n...", "$ kb check missing.rules\n..."),
        ("python", ">>> 1 + 1\n2", ">>> 1 + 1\n3"),
        ("rules", "IF x > 1 THEN y = a", "IF x > 1 THEN y = a\nEXPECT y = a"),
        ("rules from a.rules", "DEFAULT y = b", "DEFAULT y = a"),
        ("diff a.rules", "-DEFAULT y = b", "-DEFAULT y = a"),
    ],
)
def test_a_wrong_block_fails(kind, right, wrong, cli, capfd, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def follow(text):
        page = tmp_path / "page.md"
        page.write_text(f"{SAVED}```{kind}\n{text}\n```\n")
        Reader(Shell(cli, capfd)).follow(page)

    follow(right)
    with pytest.raises(AssertionError):
        follow(wrong)
