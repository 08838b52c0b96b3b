"""The rows that a blank in a required input leaves undecided. This lowers `kb.engine.withholding`."""

from collections.abc import Sequence
from functools import cached_property

from kb.engine.withholding import Withholding
from kb.exchange.lowering.clauses import Clause
from kb.exchange.plain import Plain
from kb.model import Condition, RuleFile
from kb.model.rule_file import withheld_flag


class Withheld:
    """A format that can search uses `sources` and `search`, and is exact. Any other uses `inputs`."""

    def __init__(
        self, file: RuleFile, withholding: Withholding, clauses: Sequence[Clause], plain: Plain
    ) -> None:
        self._file = file
        self._withholding = withholding
        self._clauses = clauses
        self._plain = plain
        self._name = withholding.judge.decision.name
        self.possible = self._name in file.blank_sources
        self.sources = withholding.sources  # only a row that misses one of these names can be withheld
        self.flag = withheld_flag(self._name)  # later decisions test this name, missing in a withheld row

    @cached_property
    def search(self) -> list[tuple[Condition, Clause]]:
        """A row is withheld at the first of these that holds, unless that clause decides it."""
        pairs = zip(self._withholding.terms, self._withholding.places, strict=True)
        return [(self._plain.term(term), self._clauses[place]) for term, place in pairs]

    @cached_property
    def inputs(self) -> list[str]:
        """The required inputs whose blank can withhold this decision, or one that it reads.

        To leave every row with such a blank undecided, even before the overrides, withholds more than the
        file does, but never gives another decision.
        """
        file = self._file
        needed = file.needs(self._name)
        tested = [
            name
            for decision in file.decisions.values()
            if decision.name in needed and not decision.traits.shares_rows
            for name in decision.names
        ]
        read = file.needs(*(name for name in tested if name in file.blank_sources))
        return [name for name in file.inputs if name in read and name in file.blank_sources]
