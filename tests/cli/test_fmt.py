import re

import pytest

import kb

UNTIDY = "if x>1 then y=a # why\ndefault y=b\n"
TIDY = "IF x > 1 THEN y = a  # why\nDEFAULT y = b\n"
NESTED = (
    "INPUT x: NUMBER OPTIONAL\nDECIDE y BY {}\nIF x > 1:\n  IF x > 2 THEN y = a\n  ELSE y = b\nELSE y = b\n"
)


@pytest.fixture
def path(tmp_path):
    (tmp_path / "f.rules").write_text(UNTIDY)
    return tmp_path / "f.rules"


def test_check_and_diff_change_nothing(cli, path):
    assert cli("fmt", "--check", path).code == 1
    assert "+IF x > 1 THEN y = a  # why" in cli("fmt", "--diff", path).out
    assert path.read_text() == UNTIDY


def test_in_place_keeps_mode_links_and_line_ends(cli, path):
    path.write_bytes(UNTIDY.replace("\n", "\r\n").encode("utf-16"))
    path.chmod(0o600)
    link = path.with_name("link.rules")
    link.symlink_to(path)
    assert cli("fmt", link).code == 0
    assert path.read_bytes() == TIDY.replace("\n", "\r\n").encode()
    assert (link.is_symlink(), path.stat().st_mode & 0o777) == (True, 0o600)
    assert cli("fmt", "--check", path).code == 0


def test_a_broken_file_is_left_alone_and_the_others_are_done(cli, path):
    broken = path.with_name("broken.rules")
    broken.write_text("IF x > THEN y = a")
    result = cli("fmt", broken, path.with_name("absent.rules"), path)
    assert (result.code, broken.read_text(), path.read_text()) == (2, "IF x > THEN y = a", TIDY)
    assert "broken.rules:1:8: error[syntax]" in result.err


def test_flat(cli, path):
    path.write_text(NESTED.format("ORDER"))
    assert cli("fmt", "--flat", path).code == 0
    assert path.read_text().endswith(
        "  IF x > 1 AND x > 2 THEN y = a\n  IF 1 < x <= 2      THEN y = b\n  IF x <= 1          THEN y = b\n"
    )


TREE = """\
INPUT a: {types}
INPUT b: NUMBER
DECIDE y BY TREE
  IF a = u:
    IF b <= 0 THEN y = p  [p: 1]
    IF b > 0 THEN y = q  [q: 50]
  IF a = v THEN y = q  [q: 10]
"""


@pytest.mark.parametrize("types", ["{u, v} OPTIONAL", "{u, v}"])  # a new category is shared as a blank is
def test_flat_shows_a_row_that_would_change_and_needs_force(cli, path, types):
    path.write_text(text := TREE.format(types=types))
    refused = cli("fmt", "--flat", path)
    assert (refused.code, path.read_text()) == (2, text)
    assert "would change y from p to q" in refused.err
    assert cli("fmt", "--flat", "--force", path).code == 0
    a, b = re.search(r"a=(\S*) b=(\S*)", refused.err).groups()
    assert [each.decide({"a": a, "b": b}).value for each in (kb.parse(text), kb.load(path))] == ["p", "q"]


def test_flat_needs_no_force_for_a_tree_that_is_proved_the_same(cli, path):
    path.write_text(TREE.format(types="{u, v} OPTIONAL").replace("[q: 10]", "[q: 99]"))
    undecided = cli("fmt", "--flat", "--work-limit", 0, path)
    assert undecided.code == 2 and "not proved" in undecided.err
    assert cli("fmt", "--flat", path) == (0, "", f"Formatted {path}\n")
    assert not kb.load(path).file.goal.nested


def test_force_does_not_break_an_expectation(cli, path):
    path.write_text(
        text := TREE.format(types="{u, v} OPTIONAL") + "EXPECT y = p WHEN a IS MISSING AND b <= 0\n"
    )
    result = cli("fmt", "--flat", "--force", path)
    assert (result.code, path.read_text()) == (2, text) and "break the EXPECT on line 8" in result.err


def test_a_legacy_encoding_is_named(cli, path):
    path.write_bytes("# a\nIF mesto = Košice THEN y = áno".encode("windows-1250"))
    assert "f.rules:2: this is not Unicode text" in cli("fmt", path).err


def test_a_diff_has_only_the_lines_of_the_file(cli, tmp_path):
    (tmp_path / "f.rules").write_text("if x>1 then y=a\n")
    printed = cli("fmt", "--diff", tmp_path / "f.rules").out
    assert printed.splitlines()[2:] == ["@@ -1 +1 @@", "-if x>1 then y=a", "+IF x > 1 THEN y = a"]
