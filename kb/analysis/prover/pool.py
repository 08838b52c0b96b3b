"""What the files in one solver share: the circuit, the inputs, and all that they compute alike.

Some variables are *free*: the circuit does not work them out, and lets them take any value. They are the
steps of formulas, patterns, a model's scores and choices, and a tree's blends. So what the solver rules out
is proved, but what it finds is only a candidate until the engine has run it.
"""

from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cached_property

from kb.analysis.prover.arithmetic import Arithmetic
from kb.analysis.prover.circuit import NO, Circuit, Literal
from kb.analysis.prover.texts import Texts
from kb.analysis.prover.variables import Category, Number, Values, Variable, exact
from kb.analysis.regions.examples import accepted
from kb.analysis.regions.vocabulary import distinct_spellings
from kb.engine.record import Engine
from kb.model import Domain, KbError, Kind, Scorer, Value, as_number
from kb.model.spelling import fold
from kb.model.statements import SCORE_DOMAIN


class Pool:
    def __init__(
        self, circuit: Circuit, engines: Sequence[Engine], declared: bool, twins: Mapping[str, str]
    ) -> None:
        self.circuit = circuit
        self.arithmetic = Arithmetic(circuit)
        self.domains = _joint_domains(engines)  # of the inputs
        self.domains |= {twin: self.domains[name] for name, twin in twins.items()}
        self.texts = Texts(circuit, self._absorbs)
        # These hold what has been encoded so far.
        self.inputs: dict[str, Variable] = {}
        self.scorers: list[Scorer] = []
        self.has_blends = False
        self.lemmas: set[tuple[Literal, ...]] = set()
        # Literals that compare two variables, each with what it means for their facts.
        self.comparisons: dict[
            tuple[Literal, Variable, Variable], Callable[[Value | None, Value | None], bool]
        ] = {}
        self._unknowns: dict[Hashable, Literal] = {}
        self._free_numbers: dict[Hashable, Number] = {}
        self.twins = twins  # for each input in which a second record may differ, its name there
        self.originals = {twin: name for name, twin in twins.items()}
        self.engines = engines
        self._declared = declared
        self._scores: dict[Hashable, list[Number]] = {}
        self._free_classes: dict[Hashable, Category] = {}
        self._decided_numbers: dict[Hashable, Number] = {}
        self._signatures: dict[Hashable, int] = {}

    @property
    def exact(self) -> bool:
        """Whether nothing encoded so far is free."""
        free = self.arithmetic.free, self.texts.free, self.scorers, self._unknowns, self._free_numbers
        return not (self.has_blends or any(free))

    def input(self, name: str) -> Variable:
        if name not in self.inputs:
            domain = self.domains[name] if self._declared else accepted(self.domains[name])
            variable_class = Number if domain.numeric else Category
            self.inputs[name] = variable_class(self.circuit, domain)
        return self.inputs[name]

    @cached_property
    def spellings(self) -> dict[str, list[str]]:
        """For each input that several files read as categories, the words that tell their readings apart."""
        spellings = {}
        for name, domain in self.domains.items():
            readers = [engine.readers[name] for engine in self.engines if name in engine.readers]
            if len(readers) > 1 and not domain.numeric:
                spellings[name] = distinct_spellings(readers)
        return spellings

    def add_lemma(self, clause: tuple[Literal, ...], arithmetical: bool = False) -> None:
        """Adds a clause about free variables that holds for every input. Z3 needs no arithmetical one."""
        if clause not in self.lemmas:
            self.lemmas.add(clause)
            (self.circuit.imply if arithmetical else self.circuit.require)(clause)

    def scores(self, scorer: Scorer, reads: Hashable = ()) -> list[Number]:
        """A model's probability for each of its classes. `reads` tells records apart that differ for it."""
        key = self._scorer_number(scorer), reads
        if key not in self._scores:
            self._scores[key] = [Number(self.circuit, SCORE_DOMAIN) for _ in scorer.classes]
            self.arithmetic.distributions.append(self._scores[key])
            self.arithmetic.free.update(self._scores[key])
        return self._scores[key]

    def model_choice(self, scorer: Scorer, classes: tuple[str, ...], reads: Hashable = ()) -> Category:
        """The class that a model gives. The order of the classes settles its ties."""
        return self._free_class(("model", self._scorer_number(scorer), reads), classes)

    def free_number(self, source: Hashable, domain: Domain) -> Number:
        """A number of which only lemmas tell. It is never missing."""
        if source not in self._free_numbers:
            self._free_numbers[source] = Number(self.circuit, domain, NO)
        return self._free_numbers[source]

    def unknown(self, source: Hashable) -> Literal:
        """A literal of which nothing tells."""
        if source not in self._unknowns:
            self._unknowns[source] = self.circuit.fresh()
        return self._unknowns[source]

    def blend(self, signature: int, classes: tuple[str, ...]) -> Category:
        """The class that a tree with this signature gives to a row that its leaves share."""
        return self._free_class(("tree", signature), classes)

    def decided_number(
        self, domain: Domain, values: Values, signature: int | None = None, averaged: Literal = NO
    ) -> Number:
        """A number that has each value where its literal holds. A tree adds its signature, for its means."""
        key = frozenset(values.items()), signature
        if key not in self._decided_numbers:
            cases = [(each, exact(as_number(value))) for value, each in values.items() if value is not None]
            means = [] if averaged == NO else [(averaged, None)]
            number = self.arithmetic.decided([*cases, *means], values[None], domain)
            self._decided_numbers[key] = number
            for value, literal in values.items():
                self.circuit.imply([-literal, number.equals(value)])
        return self._decided_numbers[key]

    def signature(self, subtree: Hashable) -> int:
        """A number that stands for the description of a subtree."""
        return self._signatures.setdefault(subtree, len(self._signatures))

    def _absorbs(self, variable: Category, word: str) -> bool:
        """Whether every file reads every spelling of a word as that word."""
        names = [self.originals.get(name, name) for name, each in self.inputs.items() if each is variable]
        readers = [
            engine.readers[name] for name in names for engine in self.engines if name in engine.readers
        ]
        alike = ([known for known in reader.known if fold(known) == fold(word)] for reader in readers)
        # A word that no file knows is from an EXPECT, which reads it so; no rule tells its spellings apart.
        return bool(readers) and list(alike) in ([[word]] * len(readers), [[]] * len(readers))

    def _free_class(self, source: Hashable, classes: tuple[str, ...]) -> Category:
        if (source, classes) not in self._free_classes:
            self._free_classes[source, classes] = Category(self.circuit, Domain(Kind.SET, classes))
        return self._free_classes[source, classes]

    def _scorer_number(self, scorer: Scorer) -> int:
        """The same number for the same model in any of the files."""
        for number, known in enumerate(self.scorers):
            if known is scorer or str(known) == str(scorer):  # the text of its file
                return number
        self.scorers.append(scorer)
        return len(self.scorers) - 1


def _joint_domains(engines: Sequence[Engine]) -> dict[str, Domain]:
    """Each input's domain. Where one file reads numbers, only rows with numbers run through all of them."""
    domains: dict[str, Domain] = {}
    for engine in engines:
        for name, declaration in engine.file.inputs.items():
            own = declaration.domain
            earlier = domains.setdefault(name, own)
            if own is earlier or not own.numeric:
                continue
            if not earlier.numeric:
                domains[name] = own
            elif accepted(earlier) != accepted(own):
                raise KbError(
                    f"{name!r} is {_kind(earlier)} in one file and {_kind(own)} in the other, "
                    "so no row fits both"
                )
    return domains


def _kind(domain: Domain) -> str:
    return domain.scale.wanted.partition(" such as")[0]
