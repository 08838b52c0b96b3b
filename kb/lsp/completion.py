"""What may be typed next: the grammar says which kinds of token, and the file says which words."""

from collections.abc import Iterable

from lsprotocol import types
from lsprotocol.types import CompletionItemKind as Item

from kb.language.grammar import RESERVED, STATEMENT_KEYWORDS, accepted_after, kind_of, token_pattern
from kb.language.printer import print_domain, print_expression, print_value, print_word
from kb.language.scanner import Mistake, Place, Sentence, scan
from kb.lsp.document import Document
from kb.model import Kind, Policy

_LINES_BACK = 200  # of one statement
_BEFORE_TEST = ("IF", "AND", "OR", "NOT", "WHEN", "EXPECT", "(")

Offer = tuple[str, Item, str]  # the text, its kind, and a detail


def completions(document: Document, position: types.Position) -> list[types.CompletionItem]:
    line, column = document.cursor(position)
    text = document.lines[line - 1]
    start, end = _word_around(text, column - 1)
    if start is None:
        return []
    # A stand-in for the word being typed shows which statement it belongs to.
    earlier = document.lines[max(0, line - _LINES_BACK) : line - 1]
    sentences, _ = scan("\n".join([*earlier, f"{text[:start]} _"]))
    sentence = sentences[-1]
    kinds = tuple(sentence.kinds[:-1])
    accepted = accepted_after(kinds)
    try:
        words = list(_words(document, sentence, line)) if "word" in accepted else []
    except Mistake:
        words = []
    # Wherever a word may stand, the grammar also takes the keywords that are not reserved.
    starting = not kinds or kinds[1:] == (":",)
    allowed = RESERVED | STATEMENT_KEYWORDS if starting else RESERVED if "word" in accepted else accepted
    keywords = [(each, Item.Keyword, "") for each in sorted(accepted & allowed) if each.isupper()]
    replaced = document.range(Place(line, start + 1, end - start))
    quoting = text[start : start + 1] == '"'
    return [
        types.CompletionItem(
            word,
            kind=kind,
            detail=detail or None,
            sort_text=f"{number:05}",
            filter_text='"' * quoting + word.strip('"') + '"' * quoting,
            text_edit=types.TextEdit(replaced, word),
        )
        for number, (word, kind, detail) in enumerate(words + keywords)
    ]


def _word_around(text: str, cursor: int) -> tuple[int | None, int]:
    """The stretch that a completion replaces. In a comment there is none."""
    for token in token_pattern().finditer(text):
        if token.start() >= cursor:
            break
        if token[0] == '"':  # a quote that is not closed yet
            return token.start(), cursor
        if token[0][0] == "#":
            return None, cursor
        if token.end() >= cursor and (kind_of(token[0]) == "word" or token[0].isalpha()):
            return token.start(), token.end()
    return cursor, cursor


def _words(document: Document, sentence: Sentence, line: int) -> Iterable[Offer]:
    kinds, file = sentence.kinds[:-1], document.reading.file
    decision = document.decision_at(line)
    if not kinds:
        return []
    first, last = kinds[0], kinds[-1]
    if first == "LET":
        return _names(document, numbers=True) if "compare" in kinds else []
    if first in ("INPUT", "DECIDE", "MODEL"):
        scalars = [each for each in Kind if each is not Kind.SET] if first == "INPUT" else [Kind.NUMBER]
        choices: Iterable[str] = Policy if last == "BY" else scalars if last == ":" else []
        return [(str(each), Item.TypeParameter, "") for each in choices]
    if kinds.count("[") > kinds.count("]"):
        return _values(document, decision.name) if decision and last != ":" else []
    if kinds.count("{") > kinds.count("}"):
        at = len(kinds) - kinds[::-1].index("{") - 3
        listed = set(sentence.tokens[at + 3 : -1])
        return [
            each
            for each in _values(document, sentence.word(at - (kinds[at] == "NOT")))
            if each[0] not in listed
        ]
    if last == "compare":
        name = sentence.word(len(kinds) - 2)
        return _values(document, name) if name in file.domains else _names(document)
    if last == "FROM":
        return [(print_word(name), Item.Module, "MODEL") for name in file.models]
    if last in ("THEN", "ELSE", "DEFAULT", "ALWAYS"):
        return [each for each in _names(document) if decision and each[0] == print_expression(decision.name)]
    if last in _BEFORE_TEST:
        own = print_expression(decision.name) if decision and first != "EXPECT" else None
        return [each for each in _names(document) if each[0] != own]
    return []


def _names(document: Document, numbers: bool = False) -> list[Offer]:
    domains = document.reading.file.domains
    return [
        (print_expression(name), Item.Variable, print_domain(domain)[:80])
        for name, domain in domains.items()
        if domain.numeric or not numbers
    ]


def _values(document: Document, name: str) -> list[Offer]:
    """The declared values of a name; for text, those that the file already tests."""
    domain = document.reading.file.domains.get(name)
    if domain is None or domain.numeric:
        return []
    values = [print_value(value, domain) for value in domain.values] or [
        each.sentence.tokens[each.at]
        for each in document.mentions
        if each.name == name and each.value is not None
    ]
    return [(value, Item.EnumMember, name) for value in dict.fromkeys(values)]
