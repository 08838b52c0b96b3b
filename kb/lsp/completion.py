"""What may be typed next: the grammar says which kinds of token, and the file says which words."""

from collections.abc import Iterable
from typing import NamedTuple

from lsprotocol import types
from lsprotocol.types import CompletionItemKind as ItemKind

from kb.language.formulas import FUNCTION_NAMES
from kb.language.grammar import RESERVED, STATEMENT_KEYWORDS, accepted_after, kind_of, token_pattern
from kb.language.printer import print_domain, print_expression, print_quoted, print_value, print_word
from kb.language.scanner import Mistake, Place, Sentence, scan
from kb.lsp.document import Document
from kb.model import Items, Kind, Policy, RuleFile
from kb.model.definition import dotted_names

_LINES_BACK = 200  # in which to look for the start of the statement
_LONGEST_DETAIL = 80  # characters
_BEFORE_TEST = ("IF", "AND", "OR", "NOT", "WHEN", "EXPECT", "(")
_WITH = ("STARTS", "ENDS", "RISES", "FALLS")
_IN_A_FORMULA = ("compare", "+", "-", "*", "/", ",")
_BEFORE_CONCLUSION = ("THEN", "ELSE", "DEFAULT", "ALWAYS")


class _Offer(NamedTuple):
    text: str
    kind: ItemKind
    detail: str | None = None


_FUNCTIONS = [_Offer(name, ItemKind.Function) for name in FUNCTION_NAMES]


def completions(document: Document, position: types.Position, own_words: bool) -> list[types.CompletionItem]:
    """With `own_words`, only those of the file: no keywords or functions."""
    line, column = document.cursor(position)
    text = document.lines[line - 1]
    word = _word_around(text, column - 1)
    if word is None:
        return []
    # A stand-in for the word being typed shows which statement it belongs to.
    earlier = document.lines[max(0, line - _LINES_BACK) : line - 1]
    sentences, _ = scan("\n".join([*earlier, f"{text[: word.start]} _"]))
    replaced = document.range(Place(line, word.start + 1, len(word)))
    quote = '"' if text.startswith('"', word.start) else ""  # the editor filters by what is typed
    return [
        types.CompletionItem(
            offer.text,
            kind=offer.kind,
            detail=offer.detail or None,
            sort_text=f"{number:05}",
            filter_text=quote + offer.text.strip('"') + quote,
            text_edit=types.TextEdit(replaced, offer.text),
        )
        for number, offer in enumerate(_offers(document, sentences[-1], line))
        if not own_words or offer.kind not in (ItemKind.Keyword, ItemKind.Function)
    ]


def _word_around(text: str, cursor: int) -> range | None:
    """The stretch of a line that a completion replaces. In a comment there is none."""
    for token in token_pattern().finditer(text):
        word = token[0]
        if token.start() >= cursor:
            break
        if word == '"':  # a quote that is not closed yet
            return range(token.start(), cursor)
        if word.startswith("#"):
            return None
        if token.end() >= cursor and (kind_of(word) == "word" or word.isalpha()):
            return range(token.start(), token.end())
    return range(cursor, cursor)


def _offers(document: Document, sentence: Sentence, line: int) -> list[_Offer]:
    """For the last token of the sentence: the file's own words, and then keywords."""
    typed = tuple(sentence.kinds[:-1])
    accepted = accepted_after(typed)
    try:
        words = _words(document, sentence, line) if typed and "word" in accepted else []
    except Mistake:
        words = []
    # Wherever a word may stand, the grammar also takes the keywords that are not reserved, as mere words.
    if not typed or typed[1:] == (":",):  # at the start, or after a rule's name
        accepted &= RESERVED | STATEMENT_KEYWORDS
    elif "word" in accepted:
        accepted &= RESERVED
    keywords = [f"{kind} WITH" if kind in _WITH else kind for kind in sorted(accepted) if kind.isupper()]
    return words + [_Offer(keyword, ItemKind.Keyword) for keyword in keywords]


def _words(document: Document, sentence: Sentence, line: int) -> list[_Offer]:
    typed, file = sentence.kinds[:-1], document.reading.file
    first, last = typed[0], typed[-1]
    decision = document.decision_at(line)
    if first in ("INPUT", "DECIDE", "MODEL"):
        return [_Offer(str(word), ItemKind.TypeParameter) for word in _declaration_words(first, last)]
    if first == "USE":
        paths = sorted(path.name for path in document.folder.glob("*.rules") if path.as_uri() != document.uri)
        return [_Offer(print_quoted(path), ItemKind.File) for path in paths]
    if first == "OUTPUT":
        dotted = [name for each in file.decisions.values() for name in dotted_names(each)]
        return _named(
            file, [name for name in [*_names(file), *dotted] if name not in {*file.inputs, *sentence.tokens}]
        )
    if typed.count("[") > typed.count("]"):  # in counts
        return _values(document, decision.name) if decision and last != ":" else []
    if typed.count("{") > typed.count("}"):
        return _further_members(document, sentence)
    if typed[-2:] in (["RISES", "WITH"], ["FALLS", "WITH"]):
        return _named(
            file, [n for n, each in file.inputs.items() if each.domain.numeric or each.domain.ordered]
        )
    if last in ("IN", "WITH", "CONTAINS"):
        return _named(file, [name for name, let in file.lets.items() if isinstance(let.definition, Items)])
    if last == "FROM":
        return [_Offer(print_word(name), ItemKind.Module, "MODEL") for name in file.models]
    own_name = decision.name if decision and first not in ("EXPECT", "LET") else None
    if last in _BEFORE_CONCLUSION:
        return _named(file, [own_name] if own_name else [])
    names = [name for name in _names(file) if name != own_name]  # a rule cannot use its own decision
    scores = [
        n
        for d in file.decisions.values()
        if d.traits.voting and d.name != own_name
        for n in dotted_names(d)[:-1]
    ]
    starts_let = first == "LET" and len(typed) == 3
    if last in _BEFORE_TEST or starts_let:
        return _named(file, names + scores) + _FUNCTIONS
    left = sentence.word(len(typed) - 2) if last in ("compare", "HAS") else None
    if left in file.domains and not file.domains[left].numeric:
        return _values(document, left)
    if last in _IN_A_FORMULA:
        return (
            _named(file, [name for name in names if file.domains[name].numeric and name != left]) + _FUNCTIONS
        )
    return []


def _declaration_words(keyword: str, last: str) -> Iterable[Policy | Kind]:
    if last == "BY":
        return Policy
    if last != ":":
        return []
    if keyword == "INPUT":
        return [kind for kind in Kind if kind is not Kind.SET]  # a set is written as its members
    return [Kind.NUMBER, Kind.DATE, Kind.DATETIME, Kind.TIME]


def _further_members(document: Document, sentence: Sentence) -> list[_Offer]:
    """In `name [NOT] IN {a, b, `: the values of the name that are not listed yet."""
    brace = max(at for at, kind in enumerate(sentence.kinds) if kind == "{")
    name_at = brace - 3 if sentence.kinds[brace - 2] == "NOT" else brace - 2
    listed = set(sentence.tokens[brace + 1 : -1])
    return [offer for offer in _values(document, sentence.word(name_at)) if offer.text not in listed]


def _names(file: RuleFile) -> list[str]:
    """Those that can be tested."""
    untested = {name for name, let in file.lets.items() if let.hidden or isinstance(let.definition, Items)}
    return [name for name in file.domains if name not in untested]


def _named(file: RuleFile, names: Iterable[str]) -> list[_Offer]:
    details = {name: print_domain(file.domains[name]) if name in file.domains else "" for name in names}
    return [
        _Offer(print_expression(name), ItemKind.Variable, detail[:_LONGEST_DETAIL])
        for name, detail in details.items()
    ]


def _values(document: Document, name: str) -> list[_Offer]:
    """The declared values of a name; for text, those that the file already tests."""
    domain = document.reading.file.domains.get(name)
    if domain is None or domain.numeric:
        return []
    values = [print_value(value, domain) for value in domain.values] or [
        mention.sentence.tokens[mention.at]
        for mention in document.mentions
        if mention.name == name and mention.value is not None
    ]
    return [_Offer(value, ItemKind.EnumMember, name) for value in dict.fromkeys(values)]
