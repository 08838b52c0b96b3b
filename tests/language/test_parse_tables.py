"""The parser that is kept on disk is the one that Lark would build."""

from pathlib import Path

import pytest

from kb.language.parse_tables import parser_for

GRAMMAR = (Path(__file__).parents[2] / "grammar" / "rules.lark").read_text(encoding="utf-8")
SMALL = 'start: "a"+'


def test_the_kept_parser_gives_the_same_trees(tmp_path):
    built, kept = (parser_for(GRAMMAR, tmp_path / "tables.json") for _ in range(2))
    assert kept.source_path != built.source_path
    for statement in ["IF a < 1 AND NOT b IN {c, d} THEN y = e [e: 3]", "LET x = min(a, 2) * (b + 1)"]:
        assert kept.parse(statement) == built.parse(statement)


@pytest.mark.parametrize("damage", ["", "{", "[]", "{}"])
def test_a_damaged_or_outdated_file_is_replaced(tmp_path, damage):
    path = tmp_path / "tables.json"
    path.write_text(damage)
    assert parser_for(SMALL, path).parse("aa") and parser_for(SMALL.replace('"a"', '"b"'), path).parse("bb")
    assert '\\"b\\"' in path.read_text()


def test_it_needs_no_folder_to_write_in(tmp_path):
    (tmp_path / "file").touch()
    assert parser_for(SMALL, tmp_path / "file" / "tables.json").parse("a")
