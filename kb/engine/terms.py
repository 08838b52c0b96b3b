"""Conditions as terms: three-valued logic brought down to masks of cells, which either hold or do not."""

from collections.abc import Collection, Iterable, Mapping
from enum import Enum
from typing import NamedTuple, assert_never

from kb.engine.bitsets import Mask
from kb.engine.cells import Cells, Truth
from kb.model import And, Condition, Domain, Kind, Missing, Not, Or, Test, tests

FLAG_DOMAIN = Domain(Kind.TEXT, optional=True)  # a flag is only ever asked whether it is missing
WIDEST_CACHED = 4096  # cells; caching wider masks would fill memory


class Term(NamedTuple):
    """A two-valued form of a condition, no larger than the condition itself.

    It holds when each name in `box` lies in its mask and each of the `choices` has a term that holds.
    """

    box: dict[str, Mask]
    choices: tuple[tuple["Term", ...], ...] = ()

    def holds(self, cells: Mapping[str, int]) -> bool:
        for name, mask in self.box.items():
            if not mask >> cells[name] & 1:
                return False
        for choice in self.choices:
            for term in choice:
                if term.holds(cells):
                    break
            else:
                return False
        return True


class Sense(Enum):
    """The question that a term answers about its condition."""

    TRUE = "is it true?"
    POSSIBLE = "is it true or unknown?"
    SHARED = "is it true or unknown, when a value outside a declared set is unknown too?"
    COULD_FIRE = "is it true, or unknown only because a required input is blank?"


class Space:
    """The cells of every name, fine enough for the given conditions.

    `blank_sources` and `blank_tolerant` are those of `RuleFile`; without them no input is required.
    """

    def __init__(
        self,
        domains: Mapping[str, Domain],
        conditions: Iterable[Condition],
        blank_sources: Mapping[str, tuple[str, ...]] | None = None,
        blank_tolerant: Collection[str] = (),
    ) -> None:
        self.blank_tolerant = blank_tolerant
        self.blank_sources = blank_sources or {}
        flags = {each for sources in self.blank_sources.values() for each in sources if each not in domains}
        domains = {**domains, **dict.fromkeys(sorted(flags), FLAG_DOMAIN)}
        used: dict[str, dict[Test, None]] = {name: {} for name in domains}
        for condition in conditions:
            for test in tests(condition):
                used[test.name][test] = None
        self.cells = {name: Cells(domain, used[name]) for name, domain in domains.items()}
        self._truths: dict[Test, Truth] = {}

    def term(self, condition: Condition, sense: Sense = Sense.TRUE, negated: bool = False) -> Term:
        """The term for a condition, or for NOT that condition."""
        if isinstance(condition, Not):
            return self.term(condition.part, sense, not negated)
        if isinstance(condition, And | Or):
            terms = [self.term(part, sense, negated) for part in condition.parts]
            needs_all = isinstance(condition, Or if negated else And)  # De Morgan's laws
            return conjoin(terms) if needs_all else disjoin(terms)
        return self._test_term(condition, sense, negated)

    def missing(self, name: str) -> Term:
        return Term({name: self.cells[name].blank})

    def ways_to_lack(self, name: str) -> list[Term]:
        """One of these holds where the name is missing for want of a required input."""
        blanks = [self.missing(source) for source in self.blank_sources.get(name, ())]
        if blanks and name in self.blank_tolerant:
            return [conjoin([self.missing(name), disjoin(blanks)])]
        return blanks

    def blank_sources_of(self, names: Iterable[str]) -> tuple[str, ...]:
        return tuple({source: None for name in names for source in self.blank_sources.get(name, ())})

    def _test_term(self, test: Test, sense: Sense, negated: bool) -> Term:
        name, cells = test.name, self.cells[test.name]
        truth = self._truths.get(test)
        if truth is None:
            truth = cells.truth(test)
            if cells.missing < WIDEST_CACHED:
                self._truths[test] = truth
        true, false = truth.negated() if negated else truth
        if sense is Sense.TRUE or isinstance(test, Missing):  # which is never unknown
            return Term({name: true})
        match sense:
            case Sense.POSSIBLE:
                return Term({name: cells.everything & ~false})
            case Sense.SHARED:
                return Term({name: (cells.everything & ~false) | cells.undeclared})
            case Sense.COULD_FIRE:
                return disjoin([Term({name: true}), *self.ways_to_lack(name)])
            case _:
                assert_never(sense)


def conjoin(terms: Iterable[Term]) -> Term:
    box: dict[str, Mask] = {}
    choices: list[tuple[Term, ...]] = []
    for term in terms:
        for name, mask in term.box.items():
            box[name] = box.get(name, -1) & mask  # -1 has every bit
        choices += term.choices
    return Term(box, tuple(choices))


def disjoin(terms: Iterable[Term]) -> Term:
    """Terms about one and the same name become one mask."""
    single: dict[str, Mask] = {}
    options = []
    for term in terms:
        if len(term.box) == 1 and not term.choices:
            [(name, mask)] = term.box.items()
            single[name] = single.get(name, 0) | mask
        else:
            options.append(term)
    options += [Term({name: mask}) for name, mask in single.items()]
    return options[0] if len(options) == 1 else Term({}, (tuple(options),))
