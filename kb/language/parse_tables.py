"""Lark's parser for a grammar, kept as JSON beside Python's own compiled files.

Building it would take most of a small command's time. Lark's own cache is a pickle, which can hold code.
"""

import json
from contextlib import suppress
from importlib.util import cache_from_source
from pathlib import Path
from typing import Any

import lark
from lark import Lark
from lark.grammar import Rule
from lark.lexer import TerminalDef

from kb.files import write_text

KEPT = Path(cache_from_source(__file__)).with_suffix(".json")


def parser_for(grammar: str, kept: Path = KEPT) -> Lark:
    made_from = [lark.__version__, grammar]
    with suppress(OSError, ValueError, KeyError, TypeError):  # it is not there, or it is damaged
        tables = json.loads(kept.read_bytes(), object_pairs_hook=_with_numbers_as_keys)
        if tables["made from"] == made_from:
            return Lark.load(tables)
    parser = Lark(grammar, parser="lalr", lexer="basic")
    data, memo = parser.memo_serialize([TerminalDef, Rule])
    with suppress(OSError):  # where the folder cannot be written, each process builds its own
        kept.parent.mkdir(parents=True, exist_ok=True)
        write_text(kept, json.dumps({"made from": made_from, "data": data, "memo": memo}))
    return parser


def _with_numbers_as_keys(pairs: list[tuple[str, Any]]) -> dict[Any, Any]:
    """JSON has made text of them."""
    return {int(key): value for key, value in pairs} if pairs and pairs[0][0].isdigit() else dict(pairs)
