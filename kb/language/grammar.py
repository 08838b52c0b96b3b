"""The Lark grammar at work: token kinds, and the syntax tree of a sequence of them.

A long file repeats a few shapes of statement, so each shape is parsed once. The leaves of its tree are
token positions, which fit every statement of that shape.
"""

import re
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from lark import Lark, Token, Tree
from lark.exceptions import UnexpectedToken

from kb.language.parse_tables import parser_for

RESERVED = frozenset({"IF", "THEN", "ELSE", "AND", "OR", "NOT", "IN", "IS", "WHEN", "MISSING"})
DECLARATIONS = frozenset({"USE", "INPUT", "LET", "MODEL", "DECIDE", "OUTPUT", "EXPECT"})
STATEMENT_KEYWORDS = DECLARATIONS | {"OVERRIDE", "DEFAULT", "ALWAYS"}
# Words with marks in them: 1e+5, 12%, and times, which are the only tokens that hold a colon.
_MARKED_WORD = re.compile(r"-?[\d.]+(?:[eE]\+\d+|%)|\d.*:.*")

_AFTER_A_CLASS = (("WEIGHT", "word"), ("WEIGHT", "+"), ("BECAUSE", "word"))

# A rule's name followed by its children: nodes, token positions, or None for an absent option.
Node = tuple[Any, ...]


class Stuck(NamedTuple):
    """Where a statement stops making sense, and the kinds of token that could have stood there."""

    at: int
    expected: frozenset[str]


@cache
def _parser() -> Lark:
    # A wheel carries the grammar beside this module. A checkout has it at the top level.
    installed = Path(__file__).with_name("rules.lark")
    path = installed if installed.exists() else Path(__file__).parents[2] / "grammar" / "rules.lark"
    return parser_for(path.read_text(encoding="utf-8"))


@cache
def token_pattern() -> re.Pattern[str]:
    """Matches each token of a line. A character that starts no token is matched alone."""
    names = ("WORD", "COMPARE", "STRING", "COMMENT")
    return re.compile("|".join([*(_parser().get_terminal(name).pattern.value for name in names), r"\S"]))


@cache
def _terminals() -> dict[str, str]:
    """Lark's name for each kind of token. A keyword's or a mark's kind is its own spelling."""
    fixed = {each.pattern.value: each.name for each in _parser().terminals if each.pattern.type == "str"}
    return fixed | {"word": "WORD", "compare": "COMPARE"}


def keywords() -> list[str]:
    return [kind for kind in _terminals() if kind.isupper()]


def kind_of(token: str) -> str:
    """A keyword in capitals, a mark, or one of `word`, `compare` and `bad`."""
    if token.isascii() and token.upper() in _terminals():
        return token.upper()
    if token[0] in "<>=!≠≤≥":
        return "compare"
    if token[0] in '"“”„':
        return "word" if len(token) > 1 else "bad"
    return "word" if is_word(token) or _MARKED_WORD.fullmatch(token) else "bad"


def is_word(text: str) -> bool:
    """Whether text is made of letters of any script with their marks, digits, `_`, `-` and `.`."""
    from unicodedata import category

    return bool(text) and all(category(each)[0] == "M" for each in re.sub(r"[\w.-]", "", text))


@lru_cache(maxsize=20_000)
def parse_shape(kinds: tuple[str, ...]) -> Node | Stuck:
    state = _parser().parse_interactive()
    terminals = _terminals()
    for at, kind in enumerate(kinds):
        # In `y = - WEIGHT 2`, the minus is a class. One token of look-ahead cannot tell that.
        is_class = kind == "-" and kinds[at + 1 : at + 3] in _AFTER_A_CLASS
        try:
            state.feed_token(Token(terminals["word" if is_class else kind], kind, start_pos=at))
        except UnexpectedToken:
            return Stuck(at, accepted_after(kinds[:at]))
    try:
        tree: Node = _plain(state.feed_eof())
    except UnexpectedToken:
        return Stuck(len(kinds), accepted_after(kinds))
    return tree


def accepted_after(kinds: tuple[str, ...]) -> frozenset[str]:
    """The kinds of token that may follow these, with `end` if the statement may stop."""
    state = _parser().parse_interactive()
    terminals = _terminals()
    try:
        for kind in kinds:
            state.feed_token(Token(terminals[kind], kind))
    except (UnexpectedToken, KeyError):
        return frozenset()
    names = state.accepts()
    return frozenset(kind for kind, name in (terminals | {"end": "$END"}).items() if name in names)


def _plain(tree: Tree[Token] | Token | None) -> Any:
    if isinstance(tree, Tree):
        return (str(tree.data), *map(_plain, tree.children))
    return None if tree is None else tree.start_pos
