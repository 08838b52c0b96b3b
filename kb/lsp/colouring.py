"""Semantic tokens, for editors that cannot use the TextMate grammar."""

from functools import lru_cache

from lsprotocol import types
from pygls.workspace import PositionCodec
from pygments.token import Comment, Keyword, Name, Number, Operator, String

from kb.language.highlight import RulesLexer
from kb.lsp.document import Document

_TYPES = {
    Keyword: "keyword",
    Keyword.Type: "type",
    Name.Label: "function",
    Name.Variable: "variable",
    Number: "number",
    String: "string",
    Operator: "operator",
    Comment.Single: "comment",
    Comment.Special: "comment",
}
LEGEND = types.SemanticTokensLegend(list(dict.fromkeys(_TYPES.values())), [])
_NUMBERS = {style: LEGEND.token_types.index(name) for style, name in _TYPES.items()}


def semantic_tokens(document: Document) -> types.SemanticTokens:
    """Five numbers a token: line and start (each from the token before), length, type, modifiers."""
    data: list[int] = []
    last_line = 0
    for line, text in enumerate(document.lines):
        start = document.position(line + 1, 1).character
        for offset, *rest in _line_tokens(text, document.codec):
            data += [line - last_line, start + offset, *rest]
            last_line, start = line, 0
    return types.SemanticTokens(data)


@lru_cache(maxsize=50_000)  # an edit changes one line, and the editor asks for them all
def _line_tokens(text: str, codec: PositionCodec) -> list[tuple[int, int, int, int]]:
    tokens, step = [], 0
    for _, style, word in RulesLexer().get_tokens_unprocessed(text):
        width = len(word) if word.isascii() else codec.client_num_units(word)
        if style in _NUMBERS:
            tokens.append((step, width, _NUMBERS[style], 0))
            step = 0
        step += width
    return tokens
