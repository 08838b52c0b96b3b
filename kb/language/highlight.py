"""Colours for rule text: a Pygments lexer that cuts and classes tokens as the parser does."""

from collections.abc import Iterator
from typing import ClassVar

from pygments import highlight
from pygments.formatters.terminal import TerminalFormatter
from pygments.lexer import Lexer
from pygments.token import Comment, Error, Keyword, Name, Number, Operator, Punctuation, String, Text, Token
from pygments.token import _TokenType as TokenType

from kb.language.formulas import FUNCTION_NAMES, literal
from kb.language.grammar import RESERVED, STATEMENT_KEYWORDS, kind_of, token_pattern
from kb.language.scanner import split_lines
from kb.model import Function, Kind, Policy
from kb.model.spelling import printable

_OPERATORS = frozenset(each for each in Function if each.signature.precedence)
_NAMING = frozenset({"INPUT", "LET", "MODEL", "DECIDE"})
_TESTS = frozenset({"compare", "IN", "IS", "NOT", "STARTS", "ENDS", "CONTAINS", "HAS"})
_BEFORE_VALUE = frozenset({"compare", "WITH", "CONTAINS", "HAS", "BECAUSE", "USE", "FROM"})
# No name follows another, so a keyword after any of these is not one.
_BEFORE_KEYWORD = frozenset(
    {"word", "}", ")", "]", "OPTIONAL", "FIXED", "PROTECTED", "STARTS", "ENDS", "RISES", "FALLS"}
)
_TERMINAL = {
    Token: ("", ""),
    Comment: ("brightblack", "brightblack"),
    Keyword: ("blue", "brightblue"),
    Keyword.Type: ("cyan", "brightcyan"),
    Name.Label: ("magenta", "brightmagenta"),
    Name.Function: ("cyan", "brightcyan"),
    Number: ("green", "green"),
    String: ("green", "green"),
    Error: ("red", "brightred"),
}


class RulesLexer(Lexer):
    """Reads a line at a time, so a fragment of a file is coloured as it would be in place."""

    name = "Rulewright"
    aliases: ClassVar = ["rulewright", "rules"]
    filenames: ClassVar = ["*.rules"]

    def get_tokens_unprocessed(self, text: str) -> Iterator[tuple[int, TokenType, str]]:
        start = 0
        for line in text.split("\n"):
            found = list(token_pattern().finditer(line))
            done = 0
            for match, style in zip(found, _styles([each[0] for each in found]), strict=True):
                if match.start() > done:
                    yield start + done, Text, line[done : match.start()]
                yield start + match.start(), style, match[0]
                done = match.end()
            if rest := text[start + done : start + len(line) + 1]:
                yield start + done, Text, rest
            start += len(line) + 1


def highlighted(text: str) -> str:
    """The text with a terminal's colour codes."""
    lexer = RulesLexer(stripnl=False, ensurenl=False)
    return highlight("\n".join(shown_lines(text)), lexer, TerminalFormatter(colorscheme=_TERMINAL))


def shown_lines(text: str) -> list[str]:
    """The lines of a text, with every control character but the tab spelled out."""
    return ["\t".join(map(printable, line.split("\t"))) for line in split_lines(text)]


def _styles(tokens: list[str]) -> Iterator[TokenType]:
    kinds = ["comment" if token[0] == "#" else kind_of(token) for token in tokens]
    # Keywords that are not reserved are names and values too; their neighbours tell which.
    roles = [""]
    in_counts = False
    for at, (token, kind) in enumerate(zip(tokens, kinds, strict=True)):
        before, after = roles[-1], kinds[at + 1] if at + 1 < len(kinds) else ""
        in_counts = kind == "[" or (in_counts and before != "]")
        if kind.isupper() and kind not in RESERVED and not _is_keyword(kind, roles, after):
            kind = "word"
        roles.append(kind)
        if kind == "comment" or in_counts:
            yield Comment.Single if kind == "comment" else Comment.Special
        elif kind == "word":
            yield _word_style(token, roles, after)
        elif kind.isupper():
            yield Keyword
        elif kind == "bad":
            yield Error
        else:
            yield Operator if kind == "compare" or kind in _OPERATORS else Punctuation


def _is_keyword(kind: str, roles: list[str], after: str) -> bool:
    before = roles[-1]
    if before in _BEFORE_KEYWORD or (before == "NOT" and roles[-2] in _BEFORE_KEYWORD):
        return True
    if kind in ("WEIGHT", "BECAUSE"):
        return after == "word" and before in ("", ":", "-", "ELSE")
    is_name = after in ("", "comment", "compare", "IN", "IS", ":", ",", "}")
    return kind in STATEMENT_KEYWORDS and before in ("", ":") and not is_name


def _word_style(token: str, roles: list[str], after: str) -> TokenType:
    before, first = roles[-2], roles[1]
    if before in ("", "OVERRIDE") and after == ":":
        return Name.Label
    is_type = before == ":" and first in _NAMING and token.upper() in Kind.__members__
    if is_type or (before == "BY" and token.upper() in Policy.__members__):
        return Keyword.Type
    if literal(token) is not None:
        return Number
    if after == "(" and token.lower() in FUNCTION_NAMES:
        return Name.Function
    in_set = roles.count("{") > roles.count("}")
    is_name = after in _TESTS or after in _OPERATORS or (first == "LET" and token[0] not in '"“„')
    return String if in_set or (before in _BEFORE_VALUE and not is_name) else Name.Variable
