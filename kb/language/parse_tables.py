"""Lark's parser for a grammar, kept as JSON beside Python's own compiled files.

Building it would take most of a small command's time. Lark's own cache is a pickle, which can hold code.
"""

import json
import zlib
from contextlib import suppress
from importlib.util import cache_from_source
from pathlib import Path
from typing import Any

import lark
from lark import Lark
from lark.grammar import Rule
from lark.lexer import TerminalDef

from kb.files import write_bytes

KEPT = Path(cache_from_source(__file__)).with_suffix(".tables")


def parser_for(grammar: str, kept: Path = KEPT) -> Lark:
    with suppress(OSError):
        checksum, _, tables = kept.read_bytes().partition(b"\n")
        if checksum == _checksum(grammar, tables):
            return Lark.load(json.loads(tables, object_pairs_hook=_with_numbers_as_keys))
    parser = Lark(grammar, parser="lalr", lexer="basic")
    data, memo = parser.memo_serialize([TerminalDef, Rule])
    tables = json.dumps({"data": data, "memo": memo}).encode()
    with suppress(OSError):  # where the folder cannot be written, each process builds its own
        kept.parent.mkdir(parents=True, exist_ok=True)
        write_bytes(kept, _checksum(grammar, tables) + b"\n" + tables)
    return parser


def _checksum(grammar: str, tables: bytes) -> bytes:
    """It no longer fits if the tables are damaged, or were made from another grammar or by another Lark."""
    return b"%d" % zlib.crc32(f"{lark.__version__}\n{grammar}".encode() + tables)


def _with_numbers_as_keys(pairs: list[tuple[str, Any]]) -> dict[Any, Any]:
    """JSON has made text of them."""
    return {int(key): value for key, value in pairs} if pairs and pairs[0][0].isdigit() else dict(pairs)
