"""Bayesian networks in the Bayesian Interchange Format.

Probabilities keep all their digits, and states such as `<5` or `áno` their spelling.
"""

from __future__ import annotations

import json
import math
import re
from dataclasses import replace
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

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
_CUTS = re.compile(r'property\s+cuts\s*=\s*"(NUMBER|INTEGER|DATE)([^"]*)"')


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


def _network(tree: Tree[Token], target: str | None) -> BayesianNetwork:
    states: dict[str, tuple[str, ...]] = {}
    domains, cuts, marked = {}, {}, None
    blocks: list[Any] = [each for each in tree.children if isinstance(each, Tree)]
    for token, *rest in (block.children for block in blocks if block.data == "variable"):
        size, words = (each for each in rest if isinstance(each, Tree) or each.type != "PROPERTY")
        name, notes = _word(token), "".join(each for each in rest if isinstance(each, Token))
        if name in states:
            raise _Fault(token, f"{name!r} is declared twice")
        if read_number(size) != len(words.children):
            raise _Fault(size, f"{name!r} has {len(words.children)} states, not {printable(size)}")
        states[name] = tuple(map(_word, words.children))
        domains[name] = Domain(Kind.SET, states[name])
        marked = name if _TARGET.search(notes) else marked
        if found := _CUTS.search(notes):
            domains[name] = Domain(Kind(found[1]))
            cuts[name] = tuple(_number(token, each) for each in found[2].split())
    require(states, "it declares no variable")
    nodes = {}
    for words, *entries in (block.children for block in blocks if block.data == "probability"):
        name, *parents = (_known(token, states, "variable") for token in words.children)
        if name in nodes:
            raise _Fault(words.children[0], f"{name!r} has two tables")
        table = _table(words.children[0], len(states[name]), [states[each] for each in parents], entries)
        nodes[name] = Node(tuple(parents), table, cuts.get(name, ()))
    for name in states:
        require(name in nodes, f"{name!r} has no table of probabilities")
    goal = (marked or list(states)[-1]) if target is None else Vocabulary(states).find(target)
    if goal is None:
        raise OptionError(f"there is no variable {target!r}{did_you_mean(str(target), states)}")
    require(goal not in cuts, f"{goal!r} is a number, and cannot be the target")
    inputs = [Variable.of(name, replace(domains[name], optional=True)) for name in states if name != goal]
    return BayesianNetwork(Header(Variable.of(goal, domains[goal]), tuple(inputs)), Parameters(nodes))


def _known(token: Token, known: Any, what: str) -> str:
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
    count = math.prod(map(len, parents))
    if count * size > MAX_TABLE:
        raise _Fault(child, f"this table has more than {MAX_TABLE:,} cells, which is the limit")
    rows: dict[tuple[str, ...], list[float]] = {}
    default = None
    for entry in (each for each in entries if isinstance(each, Tree)):
        parts: list[Any] = entry.children
        tokens = parts[-1].children
        numbers = [_number(token, str(token)) for token in tokens]
        wanted = size * count if entry.data == "table" else size
        if len(numbers) != wanted or min(numbers) < 0:
            raise _Fault(tokens[0], f"expected {wanted} probabilities, none below 0")
        fresh = {}
        if entry.data == "default":
            default = numbers
        elif entry.data == "table":  # the variable's own state changes slowest
            fresh = {case: numbers[n::count] for n, case in enumerate(product(*parents))}
        elif len(parts[0].children) != len(parents):
            raise _Fault(parts[0].children[0], "a row must name one state for each parent")
        else:
            fresh = {tuple(map(_known, parts[0].children, parents, ["state"] * len(parents))): numbers}
        if any(case in rows for case in fresh):
            raise _Fault(tokens[0], "this case has a row already")
        rows |= fresh
    table = []
    for case in product(*parents):
        if (row := rows.get(case, default)) is None:
            raise _Fault(
                child, f"the table of {_word(child)!r} has no row for ({printable(', '.join(case))})"
            )
        table.append(row)
    return table


def bif_text(model: object) -> str:
    """A number becomes a variable whose states are its ranges, from the lowest."""
    if not isinstance(model, BayesianNetwork):
        raise OptionError("only a Bayesian network can be written as BIF; learn one with --method bayesnet")
    if model.costs:
        raise OptionError("BIF cannot keep this model's costs; learn it without them")
    nodes, lines = model.parameters.nodes, ["network unknown {", "}"]
    domains = {each.name: each.domain for each in model.variables}
    states = {
        name: list(map(_written, domain.values))
        or [f"range{n + 1}" for n in range(len(nodes[name].cuts) + 1)]
        for name, domain in domains.items()
    }
    for name in nodes:
        lines.append(f"variable {_written(name)} {{")
        lines.append(f"  type discrete [ {len(states[name])} ] {{ {', '.join(states[name])} }};")
        if name == model.target:
            lines.append('  property target = "yes";')
        if domains[name].numeric:
            cuts = " ".join([domains[name].kind, *map(spell_number, nodes[name].cuts)])
            lines.append(f'  property cuts = "{cuts}";')
        lines.append("}")
    for name, node in nodes.items():
        given = f" | {', '.join(map(_written, node.parents))}" if node.parents else ""
        lines.append(f"probability ( {_written(name)}{given} ) {{")
        for case, row in zip(product(*(states[each] for each in node.parents)), node.table, strict=True):
            start = f"({', '.join(case)})" if case else "table"
            lines.append(f"  {start} {', '.join(map(repr, row))};")
        lines.append("}")
    return "\n".join(lines) + "\n"


def _written(word: str) -> str:
    if '"' in word or not word.isprintable():
        raise OptionError(f"BIF cannot hold {word!r}, which has a quotation mark or a control character")
    return word if re.fullmatch(_WORD, word) else f'"{word}"'
