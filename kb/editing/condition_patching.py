"""Writes a changed condition into its statement, touching only the tests that differ."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from kb.editing.thresholds import is_threshold
from kb.editing.token_edits import TokenEdits
from kb.language.conditions import OPERATORS
from kb.language.formulas import literal
from kb.language.grammar import Node
from kb.language.printer import print_condition, print_value
from kb.language.scanner import Sentence
from kb.language.syntax import parse_sentence
from kb.model import And, Compare, Condition, Domain, Or, Test, all_of, conjuncts, map_tests, tests


class _Clause(NamedTuple):
    """The tokens between two ANDs, and the parts of the condition that they stand for. A range has two."""

    tokens: range
    parts: tuple[Condition, ...]


def patch_condition(
    edits: TokenEdits, sentence: Sentence, old: Condition, new: Condition, domains: Mapping[str, Domain]
) -> None:
    """Thresholds have moved, or else one run of the parts that AND joins was added, dropped or replaced."""
    if _without_thresholds(old) == _without_thresholds(new):
        places = _constant_places(sentence, parse_sentence(sentence)[2])
        for was, now, candidates in zip(tests(old), tests(new), places, strict=True):
            if was != now and isinstance(now, Compare):
                at = next(at for at in candidates if literal(sentence.tokens[at]))
                edits.replace_constant(sentence, at, print_value(now.value, domains[now.name]))
        return
    clauses = _clauses(sentence, old)
    joint = " and " if "if" in sentence.tokens else " AND "

    def printed(parts: tuple[Condition, ...]) -> str:
        text = print_condition(all_of(parts), domains)
        return f"({text})" if isinstance(all_of(parts), Or) and len(conjuncts(new)) > 1 else text

    first, end = clauses[0].tokens.start, clauses[-1].tokens.stop
    wanted = conjuncts(new)
    while clauses and wanted[: len(clauses[0].parts)] == clauses[0].parts:
        wanted = wanted[len(clauses.pop(0).parts) :]
    while clauses and wanted[-len(clauses[-1].parts) :] == clauses[-1].parts:
        wanted = wanted[: -len(clauses.pop().parts)]
    if not clauses:
        bare_or = any(sentence.kinds[at] == "OR" for at in _outside_brackets(sentence, range(first, end)))
        if bare_or:
            edits.replace(sentence, first, first + 1, f"({sentence.tokens[first]}")
        edits.replace_joining(sentence, end, end, f"{')' * bare_or}{joint}{printed(wanted)}")
        return
    start, stop = clauses[0].tokens.start, clauses[-1].tokens.stop
    if wanted and start == first:
        edits.replace_joining(sentence, start, stop, f" {printed(wanted)}")
    elif wanted:
        edits.replace_joining(sentence, start - 1, stop, f" {sentence.tokens[start - 1]} {printed(wanted)}")
    elif start > first:
        edits.replace_joining(sentence, start - 1, stop, "")
    else:  # the token after the first AND moves up to the IF
        edits.replace_joining(sentence, start, stop + 2, f" {sentence.tokens[stop + 1]}")


def condition_end(sentence: Sentence) -> int:
    """The position of a rule's THEN, or of the BECAUSE or the colon that follows a block's condition."""
    match parse_sentence(sentence):
        case ("if_block", _, _, ("because", int(wording_at)), _):
            return wording_at - 1
        case ("if_block", *_):
            return sentence.kinds.index(":")
    return sentence.kinds.index("THEN")


def _without_thresholds(condition: Condition) -> Condition:
    def blanked(test: Test) -> Test:
        return replace(test, value=0.0) if is_threshold(test) else test

    return map_tests(condition, blanked)


def _clauses(sentence: Sentence, condition: Condition) -> list[_Clause]:
    """A single one, if brackets hide which tokens stand for which parts."""
    whole = range(sentence.kinds.index("IF") + 1, condition_end(sentence))
    joints = [at for at in _outside_brackets(sentence, whole) if sentence.kinds[at] == "AND"]
    spans = list(map(range, [whole.start, *(at + 1 for at in joints)], [*joints, whole.stop]))
    sizes = [2 if _is_range(sentence, span) else 1 for span in spans]
    parts = list(conjuncts(condition))
    if not isinstance(condition, And) or sum(sizes) != len(parts):
        return [_Clause(whole, tuple(parts))]
    return [
        _Clause(span, tuple(parts.pop(0) for _ in range(size)))
        for span, size in zip(spans, sizes, strict=True)
    ]


def _is_range(sentence: Sentence, span: range) -> bool:
    kinds = [sentence.kinds[at] for at in _outside_brackets(sentence, span)]
    return kinds.count("compare") == 2 and "NOT" not in kinds


def _outside_brackets(sentence: Sentence, span: range) -> Iterator[int]:
    depth = 0
    for at in span:
        depth += (sentence.kinds[at] in ("(", "{")) - (sentence.kinds[at] in (")", "}"))
        if not depth:
            yield at


def _constant_places(sentence: Sentence, tree: Node | int) -> Iterator[list[int]]:
    """For each of a condition's `tests`, the tokens that may be its threshold, the likelier first."""
    sides: Sequence[Sequence[Node | int]]
    match tree:
        case ("condition" | "conjunction" | "negated", *parts):
            for part in parts:
                yield from _constant_places(sentence, part)
            return
        case ("comparison", left, _, right):
            sides = [[right, left]]
        case ("range", left, sign, _, _, right):
            rising = OPERATORS[sentence.tokens[sign]].startswith("<")
            sides = [[left], [right]] if rising else [[right], [left]]
        case _:
            sides = [[]]
    yield from ([side for side in each if isinstance(side, int)] for each in sides)
