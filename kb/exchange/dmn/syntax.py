"""The part of FEEL that rules may be able to keep, as trees. Other text is refused here."""

import re
from collections.abc import Iterable
from functools import cache

from lark import Lark, Token, Tree
from lark.exceptions import LarkError

from kb.exchange.dmn.feel import KEYWORDS, LITERAL, excerpt
from kb.model import KbError

Syntax = Tree[Token]

_DEEPEST = 100  # operators, one inside another
_NO_KEYWORD = rf"(?!(?:{'|'.join(sorted(KEYWORDS))})\b)"
_WORDS = rf"{_NO_KEYWORD}[^\W\d]\w*(?:\s+{_NO_KEYWORD}\w+)*"
_STEP = rf"(?:`[^`]+`|{_WORDS})"
_NAME = rf"{_STEP}(?:\s*\.\s*{_STEP})*"  # such as `Applicant.Monthly Income`
_GRAMMAR = rf"""
tests: test ("," test)*
?test: expression | SIGN sum -> bound
?expression: disjunction | "if" expression "then" expression "else" expression -> choice
?disjunction: conjunction ("or" conjunction)*
?conjunction: relation ("and" relation)*
?relation: sum
    | sum SIGN sum -> comparison
    | sum "between" sum "and" sum -> between
    | sum "in" atom -> within
?sum: product | sum (PLUS | MINUS) product -> arithmetic
?product: power | product (TIMES | OVER) power -> arithmetic
?power: signed | power "**" signed -> raised
?signed: atom | MINUS signed -> negative
?atom: LITERAL -> literal
    | NAME -> name
    | "?" -> subject
    | call
    | call "." NAME -> part
    | "(" expression ")" "." NAME -> part
    | "not" "(" expression ")" -> negation
    | "(" expression ")"
    | "(" test ("," test)+ ")" -> items
    | "[" expression ("," expression)* "]" -> items
    | range
call: NAME "(" [expression ("," expression)*] ")"
!range: ("[" | "(" | "]") sum ".." sum ("]" | ")" | "[")

LITERAL.2: /{LITERAL}|(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)?|(?:true|false|null)\b/
NAME: /{_NAME}/
SIGN: /<=|>=|!=|[<>=]/
PLUS: "+"
MINUS: "-"
TIMES: "*"
OVER: "/"
%ignore /\s+|\/\/[^\n]*|\/\*(?:.|\n)*?\*\//
"""


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr", start=["expression", "tests"], maybe_placeholders=False)


def parse(text: str, start: str, known: Iterable[str]) -> Syntax:
    """`start` is `expression` or `tests`. As in FEEL, a `known` name may hold signs and keywords."""
    odd = sorted((name for name in known if name and not re.fullmatch(_NAME, name)), key=len, reverse=True)
    marked = text
    if odd:
        pattern = rf"{LITERAL}|`[^`]*`|(?<!\w)({'|'.join(map(re.escape, odd))})(?!\w)"
        marked = re.sub(pattern, lambda found: f"`{found[1]}`" if found[1] else found[0], text)
    try:
        tree = _parser().parse(marked, start)
    except LarkError:
        reason = "rules keep arithmetic, comparisons, `and`, `or`, `not` and `if`"
        raise KbError(f"{excerpt(text)!r} cannot be kept: {reason}") from None
    level = [tree]
    for _ in range(_DEEPEST):
        level = [part for each in level for part in parts(each)]
    if level:
        raise KbError(f"{excerpt(text)!r} is nested over {_DEEPEST} deep")
    return tree


def parts(tree: Syntax) -> list[Syntax]:
    return [child for child in tree.children if isinstance(child, Tree)]


def words(tree: Syntax) -> list[str]:
    return [str(child) for child in tree.children if isinstance(child, Token)]


def named(path: str) -> Syntax:
    return Tree("name", [Token("NAME", f"`{path.replace('`', '')}`")])


def function_of(tree: Syntax) -> str:
    """Empty for any but a call."""
    return path_of(tree) if tree.data == "call" else ""


def path_of(name: Syntax) -> str:
    """A name without its backticks and spare spaces."""
    return ".".join(" ".join(step.strip("`").split()) for step in re.findall(_STEP, words(name)[0]))
