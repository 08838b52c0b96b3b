"""Parses one statement, and words what is wrong with one that does not parse."""

import re

from kb.language.grammar import RESERVED, STATEMENT_KEYWORDS, Node, Stuck, is_word, parse_shape
from kb.language.habits import foreign_sign, foreign_syntax, slashed_date
from kb.language.limits import MAX_ARITHMETIC, MAX_BRACKETS
from kb.language.scanner import Mistake, Sentence
from kb.model import Function
from kb.model.spelling import listed, nearest, printable, read_number

_DIGIT_COMMA = re.compile(r"\d,\d")
_OPERATORS = frozenset(each for each in Function if each.signature.precedence)
_CLOSERS = {"(": ")", "{": "}", "[": "]"}


def parse_sentence(sentence: Sentence) -> Node:
    """The statement's syntax tree. Raises Mistake."""
    kinds = sentence.kinds
    if "bad" in kinds:
        raise foreign_sign(sentence, kinds.index("bad")) or _bad_token(sentence, kinds.index("bad"))
    if "," in kinds and any(_DIGIT_COMMA.search(text) for _, text in sentence.lines):
        _refuse_digit_comma(sentence)
    if "/" in kinds and (mistake := slashed_date(sentence)):
        raise mistake
    if len(kinds) > MAX_BRACKETS:
        _refuse_depth(sentence)
    tree = parse_shape(tuple(kinds))
    if isinstance(tree, Stuck):
        raise foreign_syntax(sentence, tree.at) or _unexpected(sentence, tree)
    return tree


def _bad_token(sentence: Sentence, at: int) -> Mistake:
    token = sentence.tokens[at]
    if token in '"“”„':
        return sentence.error(at, "syntax", 'this quote is never closed; end the text with "')
    if token[0] in "'‘’‚":
        return sentence.error(at, "syntax", 'text goes in double quotes, as in "for free"')
    if token[0] in "−–—":
        return sentence.error(at, "syntax", "this dash is not a minus sign; write -", "-" + token[1:])
    if token.endswith(";") and at == len(sentence.tokens) - 1:
        return sentence.error(at, "syntax", "a statement ends with its line; remove the ;", token[:-1])
    odd = next(each for each in token if not is_word(each))
    message = f"{odd!r} cannot be part of a bare word; put the name or value in double quotes"
    return sentence.error(at, "syntax", message, f'"{token}"' if token.isprintable() else None)


def _refuse_digit_comma(sentence: Sentence) -> None:
    tokens = sentence.tokens
    for at in range(1, len(tokens) - 1):
        if tokens[at] == "," and _DIGIT_COMMA.match(f"{tokens[at - 1][-1]},{tokens[at + 1][0]}"):
            before, after = sentence.place(at - 1), sentence.place(at + 1)
            if before.line == after.line and before.column + before.length + 1 == after.column:
                message = (
                    "a comma between digits is ambiguous; write a number with a decimal point and no commas, "
                    "and put a space after a comma that separates values"
                )
                raise sentence.error(at, "digit-comma", message)


def _refuse_depth(sentence: Sentence) -> None:
    depths = [0]  # for each open bracket, how deep its contents lie
    nots = operators = 0
    for at, kind in enumerate(sentence.kinds):
        if kind == "(":
            depths.append(depths[-1] + nots + 1)
        elif kind == ")" and len(depths) > 1:
            depths.pop()
        nots = nots + 1 if kind == "NOT" else 0
        operators += kind in _OPERATORS and sentence.kinds[at - 1] not in ("{", ",", "compare")
        if depths[-1] + nots > MAX_BRACKETS:
            raise sentence.error(at, "limit", f"brackets and NOT may nest at most {MAX_BRACKETS} deep")
        if operators > MAX_ARITHMETIC:
            raise sentence.error(
                at, "limit", f"a statement may have at most {MAX_ARITHMETIC} operators; split it"
            )


def _unexpected(sentence: Sentence, stuck: Stuck) -> Mistake:
    at, expected = stuck
    kinds, tokens = sentence.kinds, sentence.tokens
    if at == 0 or (at == 1 and expected == {":"} and kinds[0] == "word"):
        return _unknown_start(sentence)
    if at == len(kinds):
        opener = _unclosed(kinds)
        if opener is not None and _CLOSERS[kinds[opener]] in expected:
            message = f"this {kinds[opener]} is never closed; add {_CLOSERS[kinds[opener]]}"
            return sentence.error(opener, "syntax", message)
        return sentence.error(at, "syntax", f"the statement stops early; expected {_describe(expected)}")
    token = tokens[at]
    message = f"expected {_describe(expected)}, not '{printable(token)}'"
    if kinds[at - 1] == "ELSE" and kinds[at] == "IF":
        message = (
            "there is no ELSE IF; write IF, since under BY ORDER the first rule that fires decides, "
            "or write ELSE: and indent the IF under it"
        )
        return sentence.error(at, "syntax", message)
    if kinds[at] in RESERVED and "word" in expected:
        return sentence.error(at, "syntax", f'{message}; as a name or value, write "{token}"')
    if kinds[at] == "word" and "word" not in expected:
        keyword = nearest(token, (kind for kind in expected if kind.isupper()))
        if keyword:
            return sentence.error(at, "syntax", f"{message}; did you mean {keyword}?", keyword)
        if "-" in expected and token[0] == "-":
            return sentence.error(at, "syntax", "minus needs spaces around it", f"- {token[1:]}")
        if kinds[at - 2 : at] == ["compare", "word"] and read_number(tokens[at - 1]) is not None:
            message += "; a number takes no unit, and text with spaces goes in double quotes"
        elif kinds[at - 1] == "word":
            message += "; a name or value with spaces goes in double quotes"
    elif kinds[at] in _OPERATORS:
        message += "; text with such a sign goes in double quotes"
    return sentence.error(at, "syntax", message)


def _unknown_start(sentence: Sentence) -> Mistake:
    keyword = nearest(sentence.tokens[0], sorted({"IF", "ELSE", *STATEMENT_KEYWORDS}))
    advice = f"did you mean {keyword}?" if keyword else "start a rule with IF and a comment with #"
    message = f"a statement cannot start with '{printable(sentence.tokens[0])}'; {advice}"
    return sentence.error(0, "syntax", message, keyword)


def _unclosed(kinds: list[str]) -> int | None:
    openers = []
    for at, kind in enumerate(kinds):
        if kind in _CLOSERS:
            openers.append(at)
        elif kind in _CLOSERS.values():
            openers.pop()
    return openers[-1] if openers else None


def _describe(expected: frozenset[str]) -> str:
    if "word" in expected:
        return "a condition" if {"NOT", "("} <= expected else "a name or value"
    if {"compare", "IS"} <= expected:
        return "a test such as =, <, IN or IS MISSING"
    if "THEN" in expected:
        return "AND, OR, THEN or ':'"
    expected -= {"(", "BECAUSE", *_OPERATORS}  # these could follow most words
    words = {"compare": "'='", "end": "the end of the line"}
    kinds = sorted(expected, key=lambda kind: (kind == "end", not kind.isupper(), kind))
    spelled = [words.get(kind, kind if kind.isupper() else f"'{kind}'") for kind in kinds]
    return listed(spelled, len(spelled), "or")
