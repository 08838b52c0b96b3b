"""An edit that looks good on the rows that it was found on, and what the searches for one share."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from typing import Literal, NamedTuple

import numpy as np

from kb.arrays import Flags, Floats
from kb.editing.labels import Labelled
from kb.editing.suggest.cuts import Cutter
from kb.editing.suggest.firing import Firing, Level, Path, Site
from kb.editing.suggest.forecast import ChoiceForecast, Forecast
from kb.editing.suggest.growing import PRICE_OF_A_TEST
from kb.editing.suggest.holdout import Holdout
from kb.engine.columns import Integers
from kb.language.printer import print_condition, print_value
from kb.model import (
    FALSE,
    Block,
    Body,
    Condition,
    Counts,
    Decision,
    Domain,
    Rule,
    RuleFile,
    Value,
    all_of,
    conjuncts,
    written_rules,
)
from kb.model.decision import shown_counts

EditKind = Literal[
    "split",
    "add-condition",
    "drop-condition",
    "move-threshold",
    "change-conclusion",
    "remove-rule",
    "add-rule",
]
_MOST_REMEMBERED = 20_000  # rows, in the gains of one edit
Allowed = Callable[[RuleFile], bool]


class Proposal(NamedTuple):
    kind: EditKind
    rule: str | None  # the title of what it changes
    summary: str
    decision: Decision
    promise: float  # the loss that it saves in the search, less a price for each new test
    groups: Sequence[Flags] = ()  # the rows that its new tests tell apart
    grows_a_tree: bool = False  # so purer leaves are worth having, even if no decision gets better
    restrained: "Callable[[Allowed], Proposal | None] | None" = None  # as much of it as is allowed


class Gains(NamedTuple):
    """The rows that an edit changes, and the loss that each is spared."""

    rows: Integers
    amounts: Floats

    @property
    def total(self) -> float:
        return float(self.amounts.sum())


@dataclass(frozen=True)
class Search:
    file: RuleFile
    holdout: Holdout
    domains: dict[str, Domain]  # with those of the columns that the file does not know yet
    firing: Firing
    forecast: Forecast
    cutter: Cutter
    site: Site | None  # the statement that the person named
    default_only: bool  # they named DEFAULT
    on: str | None  # the input that they named
    # A threshold that passes every row is the same as no test, or no rule, so most questions come twice.
    _known: dict[object, Gains] = field(default_factory=dict, init=False)

    @property
    def decision(self) -> Decision:
        return self.forecast.decision

    @cached_property
    def found(self) -> Labelled:
        """All the rows, with no weight on those held out."""
        return replace(self.holdout.rows, weights=self.holdout.finding)

    @cached_property
    def searched(self) -> Flags:
        return self.forecast.open & (self.holdout.finding > 0)

    @cached_property
    def losses(self) -> Floats:
        return self.forecast.losses * self.holdout.finding

    @cached_property
    def price(self) -> float:
        """Of a new test, as a loss. For a number, a row counts for the mean loss of one."""
        is_number = self.decision.domain.numeric
        return PRICE_OF_A_TEST * (float(self.losses.sum() / self.holdout.finding.sum()) if is_number else 1)

    @property
    def one_rule_decides(self) -> bool:
        return isinstance(self.forecast, ChoiceForecast)

    def gains(self, level: Level, conditions: Mapping[int, Condition]) -> Gains:
        """If these IFs of one level had these conditions."""
        plain = (
            (at, FALSE if FALSE in conjuncts(each) else all_of(conjuncts(each)))
            for at, each in conditions.items()
        )
        key = level.path, tuple(plain)
        gains = self._known.get(key) or self._gains(self.firing.changed(level, conditions))
        if len(gains.rows) <= _MOST_REMEMBERED:
            self._known[key] = gains
        return gains

    def _gains(self, fires: Mapping[int, Flags]) -> Gains:
        differs = reduce(np.logical_or, (flags ^ self.firing.fires[at] for at, flags in fires.items()))
        rows = np.flatnonzero(differs & self.searched)
        spared = self.forecast.losses[rows] - self.forecast.losses_with(fires, rows)
        rows, spared = rows[spared != 0], spared[spared != 0]
        return Gains(rows, spared * self.holdout.finding[rows])

    def includes(self, path: Path) -> bool:
        """Whether a statement is the one that the person named, or lies within it."""
        return path[: len(self.site.path)] == self.site.path if self.site else not self.default_only

    def sites(self) -> Iterator[Site]:
        """Those that may be edited."""
        return (site for path, site in self.firing.sites.items() if self.includes(path) and not site.kept)

    def kept_rows(self) -> Flags:
        """Those that a rule marked `# kb: keep` decides."""
        kept = (site for site in self.firing.sites.values() if site.kept and self.one_rule_decides)
        return reduce(np.logical_or, map(self.forecast.scope, kept), ~self.firing.everywhere)

    def replaced(self, path: Path, *items: Rule | Block) -> Decision:
        """The decision with these statements in place of the one at `path`."""
        return self._spliced(path, 1, items)

    def inserted(self, path: Path, *items: Rule | Block) -> Decision:
        return self._spliced(path, 0, items)

    def _spliced(self, path: Path, removed: int, items: Body) -> Decision:
        def within(body: Body, path: Path) -> Body:
            at, block = path[0], body[path[0]] if len(path) > 1 else None
            if isinstance(block, Block):
                return (*body[:at], replace(block, body=within(block.body, path[1:])), *body[at + 1 :])
            return (*body[:at], *items, *body[at + removed :])

        return replace(self.decision, body=within(self.decision.body, path))

    def best_answer(self, rows: Flags) -> Value | None:
        """The commonest class among the searched ones of these rows, or their mean."""
        chosen = np.flatnonzero(rows & self.searched)
        if not len(chosen):
            return None
        weights = self.found.weights[chosen]
        if self.decision.domain.numeric:
            return self.rounded_mean(self.found.numbers[chosen], weights)
        return self.decision.classes[np.bincount(self.found.classes[chosen], weights).argmax()]

    def rounded_mean(self, numbers: Floats, weights: Floats) -> float:
        """To four digits; or more, if the numbers lie close together far from 0, as years do."""
        mean = float(np.average(numbers, weights=weights))
        size = min(abs(mean), np.ptp(numbers)) or abs(mean) or 1
        return round(mean, 0 if self.decision.domain.whole else 3 - math.floor(math.log10(size)))

    def gain_of_answer(self, rows: Flags, value: Value) -> float:
        chosen = np.flatnonzero(rows & self.searched)
        return float((self.losses[chosen] - self.found.errors(self.found.answer(value), chosen)).sum())

    def counts(self, rows: Flags, conclusion: Value) -> Counts | None:
        """For a new rule that takes these rows. A file whose rules have no counts gets none."""
        decision = self.decision
        written = written_rules(decision.body)
        if (decision.rules or decision.always) and all(rule.counts is None for rule in written):
            return None
        names, weights = decision.classes or ("rows",), self.holdout.rows.weights
        if decision.traits.votes_with_counts:  # the votes must not know the labels that they are measured on
            weights = self.found.weights * weights.sum() / self.found.weights.sum()
        totals = np.bincount(self.found.classes[rows], weights[rows], len(names))
        return shown_counts(names, totals.tolist(), conclusion)

    def spell(self, condition: Condition) -> str:
        return print_condition(condition, self.domains)

    def spell_answer(self, value: Value) -> str:
        return print_value(value, self.decision.domain)
