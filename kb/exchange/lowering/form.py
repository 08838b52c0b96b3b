"""What a decision is lowered to. Every condition here is plain.

A row is settled by the first of these that applies:

1. the first override that stops it;
2. the withholding, which leaves it undecided;
3. the selection;
4. the default.

If a clause that is involved in that concludes a formula without a value, there is no decision.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from kb.engine.reasons import Account
from kb.exchange.lowering.clauses import Clause, Override
from kb.exchange.lowering.formulas import Formula
from kb.exchange.lowering.withholding import Withheld
from kb.model import Condition, Decision, Function, PointScale, Value

# For a format without arithmetic, which must list its cases: what several clauses together make of a row,
# given as its cell of each name. None where an override, a leaf that fires or the default settles the row.
Evaluate = Callable[[Mapping[str, int]], Value | None]


@dataclass(frozen=True)
class FirstHit:
    """The first of the clauses that fires decides."""

    clauses: Sequence[Clause]


@dataclass(frozen=True)
class OnlyHit:
    """The first of the clauses that fires decides, if all that fire agree. If not, there is no decision."""

    clauses: Sequence[Clause]
    # For a table, which cannot compare conclusions as it runs: for each clause, those that may disagree with
    # it. It is a proof, so it is made only on request. None if there are too many to write out.
    conflicts: Callable[[], Mapping[Clause, Sequence[Clause]] | None]


@dataclass(frozen=True)
class Listing:
    """The classes of all the clauses that fire, in their order."""

    clauses: Sequence[Clause]
    may_be_empty: bool  # or else a row that fires none goes to the default


@dataclass(frozen=True)
class Total:
    """One number for those of all the clauses that fire. A row that fires none goes to the default."""

    clauses: Sequence[Clause]
    function: Function  # ADD, MIN or MAX; see `Calculator.total`


class Vote(NamedTuple):
    """What a clause adds to a class when it fires."""

    clause: Clause
    candidate: str
    amount: int


class Candidate(NamedTuple):
    """A class in a tally."""

    name: str
    start: int  # its total before any vote
    backers: Sequence[Clause]  # unless any class may win, one of these must fire for this one to


class Eligible(Enum):
    """Which classes may win a tally."""

    ANY = auto()
    BACKED = auto()  # those with a backer that fires; no total is negative
    POSITIVE = auto()  # the same, and they are also just those whose total is above zero


class Scorecard(NamedTuple):
    """How totals stand for odds. `kb.exchange.lowering.scores` makes formulas of it."""

    scale: PointScale
    units: int  # in a point
    handicap: int  # a part of the second class's start that is no points
    accounts: Callable[[], Sequence[Account]]  # for its reasons


@dataclass(frozen=True)
class Tally:
    """The eligible class with the largest total wins, and in a tie the earlier one.

    With none eligible the row goes to the default. Amounts are whole units, and must be added exactly.
    """

    clauses: Sequence[Clause]  # all that fire are named as the row's rules
    votes: Sequence[Vote]  # in the order of the clauses
    candidates: Sequence[Candidate]
    eligible: Eligible
    scale: int  # the units in a weight of 1
    largest_total: int  # a bound on the size of any sum of totals
    scorecard: Scorecard | None  # without one, a class's probability is its share of the totals
    evaluate: Evaluate


class Share(NamedTuple):
    """The part of a row that goes down a branch when a condition holds."""

    when: Condition
    part: Formula


class Branch(NamedTuple):
    target: "Split | Clause"
    true: Condition
    shares: Sequence[Share]  # no two hold together


class Split(NamedTuple):
    branches: Sequence[Branch]
    exclusive: bool  # no two branches are true together


@dataclass(frozen=True)
class Blend:
    """Each class's shares are summed over the leaves, weighted by their parts of the row.

    The first class within `tie_margin` of the best wins, and its share is the confidence. Both are measured
    against the sum over all classes.
    """

    shares: Mapping[str, Mapping[int, float]]  # by class, then by the place of the leaf; none is zero
    tie_margin: float
    counted: Sequence[int] | None  # a row has a confidence only if it reaches one of these; None for any leaf


@dataclass(frozen=True)
class Mean:
    """The mean of the leaves' numbers, weighted by their parts of the row. It has no confidence."""

    values: Mapping[int, float | str]  # by the place of the leaf, as `Clause.expression`


@dataclass(frozen=True)
class Tree:
    """A row that fires a leaf is decided by `leaves`. Any other is shared among the leaves that it reaches.

    `kb.exchange.lowering.folding` makes formulas of it.
    """

    root: Split
    definitions: Mapping[str, Formula]  # what the shares refer to; each may use those before it
    leaves: OnlyHit
    exclusive: bool  # no row fires two leaves
    sharing: Blend | Mean | None  # None if no row can be shared
    evaluate: Evaluate


Selection = FirstHit | OnlyHit | Listing | Total | Tally | Tree


class Wording(Enum):
    """What a decision's reasons are. Each wording stands once."""

    INVOLVED = auto()  # those of the clauses that are involved
    AGREEING = auto()  # of those, only the ones that conclude what was decided
    LOSSES = auto()  # those of the scorecard's accounts that lost most, unless an override decides


@dataclass(frozen=True)
class Lowered:
    decision: Decision  # for its name, its classes and its line
    clauses: Sequence[Clause]  # all of them, by place
    overrides: Sequence[Override]
    withheld: Withheld
    selection: Selection
    default: Clause | None
    wording: Wording
    current: bool  # see `kb.exchange.embedded`

    @property
    def only_hit(self) -> OnlyHit | None:
        """The clauses that must agree, if a row may fire several."""
        if isinstance(self.selection, Tree):
            return None if self.selection.exclusive else self.selection.leaves
        return self.selection if isinstance(self.selection, OnlyHit) else None
