"""Reads declared domains."""

import math
from dataclasses import replace

from kb.language.grammar import Node
from kb.language.habits import foreign_type
from kb.language.scanner import Sentence
from kb.language.scope import Scope, as_typed, unknown
from kb.model import Domain, Kind
from kb.model.spelling import fold

_SCALARS = [kind.value for kind in Kind if kind is not Kind.SET]


def read_domain(sentence: Sentence, tree: Node, name: str, scope: Scope) -> Domain:
    if tree[0] == "scalar":
        return _scalar(sentence, *tree[1:])
    assert tree[0] in ("set", "ordered_set")
    ordered = tree[0] == "ordered_set"
    value_ats, sign_ats = (tree[1::2], tree[2::2]) if ordered else (tree[1][1:], ())
    for at in sign_ats:
        if sentence.tokens[at] != "<":
            raise sentence.error(at, "syntax", "an ordered set runs upward, as in {low < medium < high}")
    values: dict[str, None] = {}
    for at in value_ats:
        value = sentence.word(at)
        if value in values:
            raise sentence.error(at, "duplicate", f"{value!r} is listed twice; remove one")
        values[value] = None
        scope.mention(sentence, at, name, value, declares=True)
    return Domain(Kind.SET, tuple(values), ordered)


def _scalar(sentence: Sentence, word: int, low: int | None, high: int | None) -> Domain:
    if sentence.word(word).upper() not in _SCALARS:
        advice = f"use {', '.join(_SCALARS)} or a set {{a, b}}"
        raise foreign_type(sentence, word) or unknown(sentence, word, "type", _SCALARS, advice)
    domain = Domain(Kind(sentence.word(word).upper()))
    bounds = [-math.inf, math.inf]
    for side, at in enumerate((low, high)):
        if at is None:
            continue
        if not domain.numeric:
            raise sentence.error(at, "type", "TEXT has no range; remove FROM and TO")
        bound = domain.scale.read_constant(sentence.word(at))
        if bound is None or (domain.whole and bound % 1):
            wanted = "a whole number" if domain.kind is Kind.INTEGER else domain.scale.wanted
            raise sentence.error(at, "type", f"this bound must be {wanted}")
        bounds[side] = as_typed(bound, sentence.word(at), domain)
    if high is not None and bounds[0] > bounds[1]:
        raise sentence.error(high, "type", "the range is empty; put the lower bound after FROM")
    return replace(domain, low=bounds[0], high=bounds[1])


def check_case(sentence: Sentence, at: int, spellings: dict[str, str], plural: str) -> None:
    """Without a declaration, two spellings of one word are more likely a slip than two things."""
    word = sentence.word(at)
    first = spellings.setdefault(fold(word), word)
    if first != word:
        message = f"{word!r} and {first!r} differ only in case; use one spelling, or declare both {plural}"
        raise sentence.error(at, "letter-case", message, first if not sentence.quoted(at) else None)
