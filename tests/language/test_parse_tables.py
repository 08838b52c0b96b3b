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


@pytest.mark.parametrize("damage", [(b'"a"', b'"b"'), (b'"memo"', b"\xff"), (b"\n", b"")])
def test_a_damaged_file_is_replaced(tmp_path, damage):
    path = tmp_path / "tables.json"
    built = parser_for(SMALL, path)
    path.write_bytes(path.read_bytes().replace(*damage))
    rebuilt, kept = parser_for(SMALL, path), parser_for(SMALL, path)
    assert built.source_path == rebuilt.source_path != kept.source_path
    assert built.parse("aa") == rebuilt.parse("aa") == kept.parse("aa")


def test_the_tables_of_another_grammar_are_not_used(tmp_path):
    parser_for(SMALL, tmp_path / "tables.json")
    assert parser_for(SMALL.replace('"a"', '"b"'), tmp_path / "tables.json").parse("bb")


def test_it_needs_no_folder_to_write_in(tmp_path):
    (tmp_path / "file").touch()
    assert parser_for(SMALL, tmp_path / "file" / "tables.json").parse("a")
