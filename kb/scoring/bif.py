"""Bayesian networks in the Bayesian Interchange Format.

Probabilities keep all their digits. Other programs read only plain words, so a name or a state such as `<5`
or `áno` is written as one, and its spelling travels in a property.
"""

from __future__ import annotations

import json
import math
import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

from lark import Lark, Token, Tree, UnexpectedInput

from kb.files import StrPath
from kb.model import Domain, KbError, Kind, OptionError
from kb.model.spelling import Vocabulary, did_you_mean, printable, read_number, spell_label, spell_number
from kb.scoring.bayesnet import BayesianNetwork, Node, Parameters
from kb.scoring.header import Header, Variable, require
from kb.scoring.structure import MAX_TABLE

MAX_BYTES = 20_000_000
_WORD = r'(?:(?!\/\/|\/\*)[^\s,;|"(){}\[\]])+'
_GRAMMAR = rf"""
    start: ("network" _word* "{{" PROPERTY* "}}")? (variable | probability)*
    variable: "variable" _word "{{" PROPERTY* _states PROPERTY* "}}"
    _states: "type" "discrete" "[" WORD "]" "{{" words "}}" ";"
    probability: "probability" "(" words ")" "{{" (row | table | default | PROPERTY)* "}}"
    row: "(" words ")" words ";"
    table: "table" words ";"
    default: "default" words ";"
    words: _word+
    _word: WORD | QUOTED
    WORD: /{_WORD}/
    QUOTED: /"[^"\n]*"/
    PROPERTY: /property\s(?:"[^"\n]*"|[^;"])*;/
    %ignore /[\s,|]+/ | /\/\/[^\n]*/ | /\/\*[\s\S]*?\*\//
"""
# What BIF has no words for travels in properties, which other programs pass over.
_TARGET = re.compile(r'property\s+target\s*=\s*"yes"')
_NUMERIC_KINDS = "|".join(kind for kind in Kind if kind.scale is not None)
_CUTS = re.compile(rf'property\s+cuts\s*=\s*"(?P<kind>{_NUMERIC_KINDS})(?P<cuts>[^"]*)"')
_SPELLING = re.compile(r'property\s+spelling\s*=\s*"([^"]*)"')  # the name and the states, encoded as in a URL
_PLAIN_NAME = re.compile(r"[A-Za-z_][\w.-]*", re.ASCII)
_PLAIN_STATE = re.compile(rf"{_PLAIN_NAME.pattern}|-?\d+", re.ASCII)
_KEYWORDS = frozenset("network variable probability property type discrete table default".split())
_SIGNS = str.maketrans({"<": "lt", ">": "gt", "=": "eq", "+": "plus"})


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr")


def read_bif(path: StrPath, target: str | None = None) -> BayesianNetwork:
    """`target` is the variable to decide: by default the one that the file marks, or else the last."""
    with Path(path).open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    require(len(content) <= MAX_BYTES, f"{path} is larger than 20 MB, the limit for a BIF file")
    try:
        return parse_bif(content.decode(json.detect_encoding(content)), target, str(path))
    except UnicodeDecodeError:
        raise KbError(f"{path} is not Unicode text; save it with UTF-8 encoding") from None


def parse_bif(text: str, target: str | None = None, name: str = "<text>") -> BayesianNetwork:
    try:
        return _network(_parser().parse(re.sub(r"\r\n?", "\n", text)), target)
    except UnexpectedInput as error:
        found = getattr(error, "token", None) or getattr(error, "char", "")
        problem = f"{printable(str(found))[:40]!r} is not BIF here" if found else "the file ends too soon"
        raise KbError(f"{name}:{error.line}:{error.column}: {problem}") from None
    except _Fault as fault:
        raise KbError(f"{name}:{fault.token.line}:{fault.token.column}: {fault}") from None
    except KbError as error:
        raise type(error)(f"{name}: {error}") from None


class _Fault(Exception):
    def __init__(self, token: Token, message: str) -> None:
        super().__init__(message)
        self.token = token


def _word(token: Token) -> str:
    return spell_label(token.strip('"'))


class _Declaration(NamedTuple):
    name: str  # as it is spelled
    states: tuple[str, ...]  # as the tables have them
    domain: Domain
    cuts: tuple[float, ...]
    is_target: bool


def _network(tree: Tree[Token], target: str | None) -> BayesianNetwork:
    blocks: list[Any] = [child for child in tree.children if isinstance(child, Tree)]
    declared: dict[str, _Declaration] = {}
    for token, *parts in (block.children for block in blocks if block.data == "variable"):
        if (name := _word(token)) in declared:
            raise _Fault(token, f"{name!r} is declared twice")
        declared[name] = _declaration(token, parts)
    require(declared, "it declares no variable")

    nodes = {}
    for family, *entries in (block.children for block in blocks if block.data == "probability"):
        name, *parents = (_known(token, declared, "variable") for token in family.children)
        child = family.children[0]
        if name in nodes:
            raise _Fault(child, f"{name!r} has two tables")
        parent_states = [declared[parent].states for parent in parents]
        table = _table(child, len(declared[name].states), parent_states, entries)
        nodes[name] = Node(tuple(declared[parent].name for parent in parents), table, declared[name].cuts)
    for name in declared:
        require(name in nodes, f"{name!r} has no table of probabilities")
    spelled = {declaration.name: declaration for declaration in declared.values()}
    require(len(spelled) == len(declared), "two variables have one spelling")
    parameters = Parameters({declared[name].name: node for name, node in nodes.items()})
    return BayesianNetwork(_header(spelled, target), parameters)


def _declaration(name: Token, parts: list[Any]) -> _Declaration:
    """From a `variable` block: its size and its list of states, among any properties."""
    size, words = (part for part in parts if isinstance(part, Tree) or part.type != "PROPERTY")
    if read_number(size) != len(words.children):
        raise _Fault(size, f"{_word(name)!r} has {len(words.children)} states, not {printable(size)}")
    states = tuple(map(_word, words.children))
    properties = "".join(part for part in parts if isinstance(part, Token))
    is_target = bool(_TARGET.search(properties))
    own_name, *values = _word(name), *states
    if spelling := _SPELLING.search(properties):
        own_name, *values = (spell_label(unquote(each)) for each in spelling[1].split(" "))
        if len(values) != len(states):
            raise _Fault(name, f"the spelling of {_word(name)!r} must have its name and each of its states")
    if found := _CUTS.search(properties):
        cuts = tuple(_number(name, cut) for cut in found["cuts"].split())
        return _Declaration(own_name, states, Domain(Kind(found["kind"])), cuts, is_target)
    return _Declaration(own_name, states, Domain(Kind.SET, tuple(values)), (), is_target)


def _header(declared: dict[str, _Declaration], target: str | None) -> Header:
    if target is None:
        marked = [name for name, declaration in declared.items() if declaration.is_target]
        goal = (marked or list(declared))[-1]
    elif (found := Vocabulary(declared).find(target)) is not None:
        goal = found
    else:
        raise OptionError(f"there is no variable {target!r}{did_you_mean(str(target), declared)}")
    require(not declared[goal].domain.numeric, f"{goal!r} is a number, and cannot be the target")
    inputs = tuple(
        Variable.of(name, replace(declaration.domain, optional=True))
        for name, declaration in declared.items()
        if name != goal
    )
    return Header(Variable.of(goal, declared[goal].domain), inputs)


def _known(token: Token, known: Collection[str], what: str) -> str:
    word = _word(token)
    if word not in known:
        raise _Fault(token, f"unknown {what} {word!r}{did_you_mean(word, known)}")
    return word


def _number(token: Token, text: str) -> float:
    number = read_number(text)
    if number is None:
        raise _Fault(token, f"{text!r} is not a number")
    return number


def _table(child: Token, size: int, parents: list[tuple[str, ...]], entries: list[Any]) -> list[list[float]]:
    """A row of `size` probabilities for each case of the parents, from a `probability` block's entries."""
    count = math.prod(map(len, parents))
    if count * size > MAX_TABLE:
        raise _Fault(child, f"this table has more than {MAX_TABLE:,} cells, which is the limit")
    rows: dict[tuple[str, ...], list[float]] = {}
    default = None
    for entry in entries:
        if isinstance(entry, Token):  # a property
            continue
        tokens = entry.children[-1].children
        match entry.data:
            case "default":
                default = _probabilities(tokens, size)
                continue
            case "table":  # the variable's own state changes slowest
                numbers = _probabilities(tokens, size * count)
                given = {case: numbers[n::count] for n, case in enumerate(product(*parents))}
            case "row":
                numbers = _probabilities(tokens, size)
                given = {_case(entry.children[0].children, parents): numbers}
            case other:
                raise AssertionError(f"the grammar has no entry {other}")
        if any(case in rows for case in given):
            raise _Fault(tokens[0], "this case has a row already")
        rows |= given
    table = []
    for case in product(*parents):
        if (row := rows.get(case, default)) is None:
            raise _Fault(
                child, f"the table of {_word(child)!r} has no row for ({printable(', '.join(case))})"
            )
        table.append(row)
    return table


def _probabilities(tokens: list[Token], count: int) -> list[float]:
    numbers = [_number(token, str(token)) for token in tokens]
    if len(numbers) != count or min(numbers) < 0:
        raise _Fault(tokens[0], f"expected {count} probabilities, none below 0")
    return numbers


def _case(tokens: list[Token], parents: list[tuple[str, ...]]) -> tuple[str, ...]:
    if len(tokens) != len(parents):
        raise _Fault(tokens[0], "a row must name one state for each parent")
    return tuple(_known(token, states, "state") for token, states in zip(tokens, parents, strict=True))


def bif_text(model: object) -> str:
    """A number becomes a variable whose states are its ranges, from the lowest."""
    if not isinstance(model, BayesianNetwork):
        raise OptionError("only a Bayesian network can be written as BIF; learn one with --method bayesnet")
    if model.costs:
        raise OptionError("BIF cannot keep this model's costs; learn it without them")
    nodes, lines = model.parameters.nodes, ["network unknown {", "}"]
    domains = {variable.name: variable.domain for variable in model.variables}
    values = {
        name: [*domain.values] or [f"range{n + 1}" for n in range(len(nodes[name].cuts) + 1)]
        for name, domain in domains.items()
    }
    names = dict(zip(nodes, _plain(list(nodes), _PLAIN_NAME), strict=True))
    states = {name: _plain(words, _PLAIN_STATE) for name, words in values.items()}
    for name in nodes:
        lines.append(f"variable {names[name]} {{")
        lines.append(f"  type discrete [ {len(states[name])} ] {{ {', '.join(states[name])} }};")
        if (spelling := [name, *values[name]]) != [names[name], *states[name]]:
            encoded = " ".join(quote(word, safe="") for word in spelling)
            lines.append(f'  property spelling = "{encoded}";')
        if name == model.target:
            lines.append('  property target = "yes";')
        if domains[name].numeric:
            cuts = " ".join([domains[name].kind, *map(spell_number, nodes[name].cuts)])
            lines.append(f'  property cuts = "{cuts}";')
        lines.append("}")
    for name, node in nodes.items():
        given = f" | {', '.join(names[parent] for parent in node.parents)}" if node.parents else ""
        lines.append(f"probability ( {names[name]}{given} ) {{")
        for case, row in zip(product(*(states[parent] for parent in node.parents)), node.table, strict=True):
            start = f"({', '.join(case)})" if case else "table"
            lines.append(f"  {start} {', '.join(map(repr, row))};")
        lines.append("}")
    return "\n".join(lines) + "\n"


def _plain(words: Sequence[str], pattern: re.Pattern[str]) -> list[str]:
    """Distinct words that fit the pattern. One that already does stays as it is."""
    kept = {word for word in words if pattern.fullmatch(word) and word not in _KEYWORDS}
    taken, written = {*kept, *_KEYWORDS}, []
    for word in words:
        if word not in kept:
            bare = "".join(c for c in unicodedata.normalize("NFKD", word) if not unicodedata.combining(c))
            stem = re.sub(r"[^\w.-]+", "_", bare.translate(_SIGNS), flags=re.ASCII)
            stem = stem if pattern.fullmatch(stem) else f"_{stem}"
            word, number = stem, 1
            while word in taken:
                number += 1
                word = f"{stem}_{number}"
            taken.add(word)
        written.append(word)
    return written
