"""Semantic tokens, for editors that cannot use the TextMate grammar."""

from functools import lru_cache
from typing import NamedTuple

from lsprotocol import types
from pygls.workspace import PositionCodec
from pygments.token import Comment, Keyword, Name, Number, Operator, String

from kb.language.highlight import RulesLexer
from kb.lsp.document import Document

_TYPES = {
    Keyword: "keyword",
    Keyword.Type: "type",
    Name.Label: "function",
    Name.Function: "method",
    Name.Variable: "variable",
    Number: "number",
    String: "string",
    Operator: "operator",
    Comment.Single: "comment",
    Comment.Special: "comment",
}
LEGEND = types.SemanticTokensLegend(list(dict.fromkeys(_TYPES.values())), [])
_TYPE_NUMBERS = {style: LEGEND.token_types.index(name) for style, name in _TYPES.items()}
_NO_MODIFIERS = 0


class _Token(NamedTuple):
    """In the editor's units."""

    step: int  # from the start of the token before it, or of the line
    length: int
    type: int


def semantic_tokens(document: Document) -> types.SemanticTokens:
    """Five numbers a token: line and start (each from the token before), length, type, modifiers."""
    data: list[int] = []
    previous_line = 0
    for line, text in enumerate(document.lines):
        margin = document.position(line + 1, 1).character  # not 0 after a byte order mark
        for step, length, token_type in _line_tokens(text, document.codec):
            data += [line - previous_line, margin + step, length, token_type, _NO_MODIFIERS]
            previous_line, margin = line, 0
    return types.SemanticTokens(data)


@lru_cache(maxsize=50_000)  # an edit changes one line, and the editor asks for them all
def _line_tokens(text: str, codec: PositionCodec) -> list[_Token]:
    tokens, step = [], 0
    for _, style, word in RulesLexer().get_tokens_unprocessed(text):
        length = len(word) if word.isascii() else codec.client_num_units(word)
        if style in _TYPE_NUMBERS:
            tokens.append(_Token(step, length, _TYPE_NUMBERS[style]))
            step = 0
        step += length
    return tokens
