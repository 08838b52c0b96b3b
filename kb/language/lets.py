"""Reads a LET: a formula, a constant, a list or a condition."""

from kb.language.conditions import ConditionReader
from kb.language.formulas import ARITHMETIC, FormulaReader, Typed, literal
from kb.language.outline import Entry
from kb.language.scanner import Sentence
from kb.language.scope import Scope, expect_equals
from kb.model import FALSE, TRUE, CalendarCall, Call, Definition, Domain, Holds, Items, Kind, Let, Text
from kb.model.condition import written_text
from kb.model.domain import BOOLEAN
from kb.model.spelling import read_amount

_TEXT = Domain(Kind.TEXT)


def in_working_order(lets: list[Entry]) -> list[Entry]:
    """Each after the LETs that it names, as far as a circle allows. Circles are reported later."""
    unvisited = {entry.sentence.word(1): entry for entry in reversed(lets)}
    ordered = []
    while unvisited:
        _, first = unvisited.popitem()
        path = [(first, _words(first.sentence))]
        while path:
            _, words = path[-1]
            if not words:
                ordered.append(path.pop()[0])
            elif named := unvisited.pop(words.pop(), None):
                path.append((named, _words(named.sentence)))
    return ordered


def _words(sentence: Sentence) -> list[str]:
    """The words of a LET's definition, but for the names of functions."""
    kinds = [*sentence.kinds, ""]
    return [sentence.word(at) for at in range(3, len(sentence.tokens)) if kinds[at + 1] != "("]


def is_arithmetic(let: Entry) -> bool:
    """Whether a LET is a formula or a plain number."""
    tree = let.tree[3]
    if isinstance(tree, int):
        return read_amount(let.sentence.tokens[tree]) is not None
    return tree[0] in ARITHMETIC


def read_let(entry: Entry, conditions: ConditionReader) -> Let:
    sentence, (_, name_at, equals_at, tree) = entry.sentence, entry.tree
    expect_equals(sentence, equals_at)
    definition: Definition
    if isinstance(tree, int):
        definition, domain = _one_word(sentence, tree, conditions)
    elif tree[0] in ARITHMETIC:
        definition, domain = conditions.formulas.read(sentence, tree)
    elif tree[0] == "constants":
        conditions.scope.list_tokens[sentence.word(name_at)] = sentence, tree[1:]
        definition, domain = Items(tuple(_item(sentence, at, conditions.scope) for at in tree[1:])), _TEXT
    else:
        definition, domain = Holds(conditions.read(sentence, tree)), BOOLEAN
    return Let(sentence.word(name_at), definition, sentence.source, domain)


def _one_word(sentence: Sentence, at: int, conditions: ConditionReader) -> tuple[Definition, Domain]:
    scope, word = conditions.scope, sentence.word(at)
    is_name = scope.knows(word) and (
        word not in scope.domains or scope.domains[word].numeric or not sentence.quoted(at)
    )
    if word in scope.domains and scope.domains[word].boolean:
        return Holds(conditions.read(sentence, at)), BOOLEAN
    if sentence.quoted(at) and not is_name:
        return Text(word), _TEXT
    if not is_name and word.lower() in BOOLEAN.values:
        return Holds(TRUE if word.lower() == "true" else FALSE), BOOLEAN
    return conditions.formulas.read(sentence, at)


def _item(sentence: Sentence, at: int, scope: Scope) -> str:
    word = sentence.word(at)
    if not sentence.quoted(at) and (word in scope.constants or word in scope.lists):
        message = (
            f"{word!r} is a LET, and a named list holds only values; write its value, or for text use quotes"
        )
        raise sentence.error(at, "not-a-constant", message)
    return (
        written_text(word, sentence.tokens[at])
        if literal(sentence.tokens[at]) or word in scope.domains
        else word
    )


def remember(let: Let, scope: Scope) -> None:
    """Lets the statements that are read after it use it."""
    name, definition = let.name, let.definition
    scope.lets.add(name)
    scope.domains[name] = let.domain
    if isinstance(definition, Text):
        scope.constants[name] = definition.value
    elif isinstance(definition, Items):
        scope.lists[name] = definition.words
    elif isinstance(definition, float | int):
        scope.constants[name] = definition
    elif isinstance(definition, Call | CalendarCall):
        constant = FormulaReader(scope).folded(Typed(definition, let.domain))
        if constant is not None:
            scope.constants[name] = constant + 0
