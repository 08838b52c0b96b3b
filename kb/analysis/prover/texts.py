"""Patterns, and whether two names hold the same text.

For open text each is a free literal. An assignment is then either spelled out as texts, or refuted. A blank
has some text all the same, which nothing reads.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, count, islice
from typing import NamedTuple, assert_never

from kb.analysis.prover.circuit import YES, Assignment, Circuit, Literal
from kb.analysis.prover.variables import Category
from kb.engine.lets import matcher
from kb.model import Pattern, Position, Value
from kb.model.spelling import BLANKS, fold

_MOST_TRIED = 60  # texts for one group of names
_NEUTRAL = "\ue000"  # a character for private use, which no pattern will name


class _Is(NamedTuple):
    variable: Category
    word: str


class _Fits(NamedTuple):
    variable: Category
    pattern: Pattern


class _Same(NamedTuple):
    left: Category
    right: Category


class _Claim(NamedTuple):
    literal: Literal  # as it holds in the assignment
    statement: _Is | _Fits | _Same
    true: bool


class Spelling(NamedTuple):
    contradiction: list[Literal]  # literals of the assignment that cannot hold together
    texts: dict[Category, str]  # or else texts for the variables that have no named value


class Texts:
    def __init__(self, circuit: Circuit, absorbs: Callable[[Category, str], bool]) -> None:
        """`absorbs` tells whether every spelling of a word is read as that word."""
        self.circuit = circuit
        self.free: dict[_Fits | _Same, Literal] = {}
        self._absorbs = absorbs
        self._matchers: dict[Pattern, Callable[[str], bool]] = {}

    def fits(self, variable: Category, pattern: Pattern) -> Literal:
        pattern = replace(pattern, name="", texts=tuple(sorted(set(pattern.texts))))
        if variable.closed:
            return self.circuit.any([each for word, each in _words(variable) if self._fits(word, pattern)])
        return self._free(_Fits(variable, pattern))

    def same(self, left: Category, right: Category) -> Literal:
        if left is right:
            return YES
        if not (left.closed and right.closed):
            return self.free.get(_Same(right, left)) or self._free(_Same(left, right))
        alike: dict[str, list[Literal]] = {}
        for word, literal in _words(right):
            alike.setdefault(fold(word), []).append(literal)
        both = ([literal, self.circuit.any(alike.get(fold(word), ()))] for word, literal in _words(left))
        return self.circuit.any(map(self.circuit.all, both))

    def spell(self, assignment: Assignment, preferred: Mapping[Category, Value | None]) -> Spelling:
        def claim(statement: _Is | _Fits | _Same, literal: Literal) -> _Claim:
            return _Claim(literal if literal in assignment else -literal, statement, literal in assignment)

        claims = [claim(statement, literal) for statement, literal in self.free.items()]
        words = [
            claim(_Is(each, word), literal) for each in _groups(claims) for word, literal in _words(each)
        ]
        held = {fold(each.statement[1]) for each in words if each.true and isinstance(each.statement, _Is)}
        claims += [each for each in words if fold(str(each.statement[1])) in held]
        if not self._contradictory(claims):
            return Spelling([], self._texts(claims, preferred))
        for spare in claims.copy():
            if self._contradictory(fewer := [each for each in claims if each is not spare]):
                claims = fewer
        return Spelling([each.literal for each in claims], {})

    def _free(self, statement: _Fits | _Same) -> Literal:
        if statement not in self.free:
            self.free[statement] = self.circuit.fresh()
        return self.free[statement]

    def _fits(self, text: str, pattern: Pattern) -> bool:
        if pattern not in self._matchers:
            self._matchers[pattern] = matcher(pattern)
        return self._matchers[pattern](text)

    def _contradictory(self, claims: Sequence[_Claim]) -> bool:
        """True is a proof."""
        groups = _groups(claims)
        folds = {group: {fold(word) for word in _held(group, claims)} for group in set(groups.values())}
        for group, fixed in folds.items():
            patterns = _patterns(group, claims)
            if len(fixed) > 1 or (not fixed and self._pieces(patterns) is None):
                return True
            if any(self._fits(text, pattern) != true for text in fixed for pattern, true in patterns):
                return True
        for _, statement, true in claims:
            if isinstance(statement, _Same) and not true:
                one, other = groups[statement.left], groups[statement.right]
                if one == other or folds[one] & folds[other]:
                    return True
            elif isinstance(statement, _Is) and not true:
                is_spelled = fold(statement.word) in folds[groups[statement.variable]]
                if is_spelled and self._absorbs(*statement):
                    return True
        return False

    def _pieces(self, patterns: Sequence[tuple[Pattern, bool]]) -> list[str] | None:
        """A start, some middles and an end that fit the patterns when kept apart. None if none do."""
        refused = [pattern for pattern, true in patterns if not true]

        def piece(position: Position, wanted: Sequence[Pattern]) -> str | None:
            for text in [text for pattern in wanted for text in pattern.texts] if wanted else [""]:
                padded = _padded(text, position)
                if (
                    padded == padded.strip()
                    and all(self._fits(padded, pattern) for pattern in wanted)
                    and not any(self._fits(padded, pattern) for pattern in refused)
                ):
                    return text
            return None

        def at(position: Position) -> list[Pattern]:
            return [pattern for pattern, true in patterns if true and pattern.position is position]

        start, end = (piece(position, at(position)) for position in (Position.START, Position.END))
        lacking = [
            each
            for each in at(Position.ANYWHERE)
            if not self._fits(f"{start or ''}{_NEUTRAL}{end or ''}", each)
        ]
        middles = [piece(Position.ANYWHERE, [pattern]) for pattern in lacking]
        pieces = [start, *middles, end]
        return None if None in pieces else [str(each) for each in pieces]

    def _texts(
        self, claims: Sequence[_Claim], preferred: Mapping[Category, Value | None]
    ) -> dict[Category, str]:
        """As good as it can do. The engine has the last word."""
        groups = _groups(claims)
        texts = {group: words[0] for group in groups.values() if (words := _held(group, claims))}
        apart = [
            {groups[statement.left], groups[statement.right]}
            for _, statement, true in claims
            if isinstance(statement, _Same) and not true
        ]
        for group in groups.values():
            if group not in texts:
                patterns = _patterns(group, claims)
                taken = {
                    fold(texts[other]) for pair in apart if group in pair for other in pair & texts.keys()
                }
                taken |= BLANKS | {fold(word) for each in group for word, _ in _words(each)}
                liked = [str(preferred[each]) for each in groups if each in group and preferred.get(each)]
                for text in islice(chain(liked, _joined(self._pieces(patterns) or [])), _MOST_TRIED):
                    if fold(text) not in taken and all(self._fits(text, p) == true for p, true in patterns):
                        texts[group] = text
                        break
        return {
            each: texts[group] + " " * (texts[group] in each.literals)  # a spelling that is not the named one
            for each, group in groups.items()
            if group in texts and not _held(frozenset([each]), claims)
        }


_Group = frozenset[Category]  # variables that hold the same text


def _words(variable: Category) -> list[tuple[str, Literal]]:
    return [(str(word), literal) for word, literal in variable.literals.items() if word is not None]


def _groups(claims: Sequence[_Claim]) -> dict[Category, _Group]:
    groups: dict[Category, _Group] = {}
    for _, statement, true in claims:
        own = [groups.setdefault(each, frozenset([each])) for each in statement if isinstance(each, Category)]
        if true and len(own) == 2:
            groups |= dict.fromkeys(own[0] | own[1], own[0] | own[1])
    return groups


def _held(group: _Group, claims: Sequence[_Claim]) -> list[str]:
    return [
        each.word for _, each, true in claims if true and isinstance(each, _Is) and each.variable in group
    ]


def _patterns(group: _Group, claims: Sequence[_Claim]) -> list[tuple[Pattern, bool]]:
    return [
        (each.pattern, true) for _, each, true in claims if isinstance(each, _Fits) and each.variable in group
    ]


def _padded(text: str, position: Position) -> str:
    match position:
        case Position.START:
            return text + _NEUTRAL
        case Position.END:
            return _NEUTRAL + text
        case Position.ANYWHERE:
            return _NEUTRAL + text + _NEUTRAL
        case _:
            assert_never(position)


def _joined(pieces: Sequence[str]) -> Iterator[str]:
    """Texts made of the pieces, the most natural first."""
    bare = " ".join(filter(None, pieces))
    if not bare:
        yield from ("other", "another")
    elif bare[0].isalnum() and bare[-1].isalnum():
        yield bare
    for filler in chain("xyz_#~", map(str, count())):
        yield filler.join(pieces)
