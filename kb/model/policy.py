"""The policies, and all that the rest of the package may know about each.

Other modules never ask which policy they have. They ask one of its `Traits`, or match on the class of its
judge, so a new policy cannot be taken for an old one.
"""

from enum import Enum, StrEnum, auto
from typing import NamedTuple, assert_never

from kb.model.functions import Function


class Resolution(Enum):
    """How the rules that fire come to one decision. Each has a judge in `kb.engine.policies`."""

    FIRST = auto()
    UNIQUE = auto()
    TREE = auto()
    VOTE = auto()
    LIST = auto()
    TOTAL = auto()


class Ranking(Enum):
    """The order in which a policy prefers its rules."""

    BY_LINE = auto()
    BY_CLASS = auto()  # and then by line


class Traits(NamedTuple):
    """There are no defaults: a policy answers every question."""

    resolution: Resolution
    meaning: str  # how it decides, as a clause for a reader
    decides_classes: bool
    decides_numbers: bool
    decides_dates: bool  # and times
    ordered: bool  # a rule that fires hides those ranked after it
    ranking: Ranking
    exclusive: bool  # its rules promise never to fire together
    shares_rows: bool  # a row with a blank is divided among branches, by their counts
    voting: bool  # every rule that fires has a say, and its counts are the rows that it covers
    weighted: bool  # its rules take a WEIGHT
    votes_with_counts: bool  # a rule's counts are its votes
    # Classes start from ALWAYS, weights are log odds of either sign, and a class needs no rule to win.
    # So every row is decided, and there is no DEFAULT.
    scorecard: bool
    collects: bool  # every rule that fires is part of the result, so no two rules conflict
    combines: Function | None  # what makes one value of the conclusions of ALWAYS and the rules that fire

    @property
    def gives_list(self) -> bool:
        return self.resolution is Resolution.LIST

    @property
    def one_rule_a_row(self) -> bool:
        """Whether its rules divide the rows among them, as they do not where several have a part."""
        return not (self.voting or self.collects)

    @property
    def takes_always(self) -> bool:
        return self.scorecard or self.combines is not None

    @property
    def first_line_decides(self) -> bool:
        """Whether a rule that fires hides all those written below it."""
        return self.ordered and self.ranking is Ranking.BY_LINE


class Policy(StrEnum):
    ORDER = "ORDER"
    CLASS = "CLASS"
    UNIQUE = "UNIQUE"
    TREE = "TREE"
    VOTE = "VOTE"
    COUNTS = "COUNTS"
    POINTS = "POINTS"
    ALL = "ALL"
    SUM = "SUM"
    MIN = "MIN"
    MAX = "MAX"

    @property
    def traits(self) -> Traits:
        match self:
            case Policy.ORDER:
                return _ORDER
            case Policy.CLASS:
                return _CLASS
            case Policy.UNIQUE:
                return _UNIQUE
            case Policy.TREE:
                return _TREE
            case Policy.VOTE:
                return _VOTE
            case Policy.COUNTS:
                return _COUNTS
            case Policy.POINTS:
                return _POINTS
            case Policy.ALL:
                return _ALL
            case Policy.SUM:
                return _SUM
            case Policy.MIN:
                return _MIN
            case Policy.MAX:
                return _MAX
            case _:
                assert_never(self)


_ORDER = Traits(
    Resolution.FIRST,
    "the first rule that fires decides",
    decides_classes=True,
    decides_numbers=True,
    decides_dates=True,
    ordered=True,
    ranking=Ranking.BY_LINE,
    exclusive=False,
    shares_rows=False,
    voting=False,
    weighted=False,
    votes_with_counts=False,
    scorecard=False,
    collects=False,
    combines=None,
)
_CLASS = _ORDER._replace(
    meaning="of the classes with a rule that fires, the one declared first wins",
    decides_numbers=False,
    decides_dates=False,
    ranking=Ranking.BY_CLASS,
)
_UNIQUE = _ORDER._replace(
    resolution=Resolution.UNIQUE, meaning="the one rule that fires decides", ordered=False, exclusive=True
)
_TREE = _UNIQUE._replace(
    resolution=Resolution.TREE,
    meaning="a row follows the branch that is true; with a blank, it is shared among the branches",
    decides_dates=False,
    shares_rows=True,
)
_VOTE = _ORDER._replace(
    resolution=Resolution.VOTE,
    meaning="every rule that fires adds its WEIGHT to its class; the largest sum wins",
    decides_numbers=False,
    decides_dates=False,
    ordered=False,
    voting=True,
    weighted=True,
)
_COUNTS = _VOTE._replace(
    meaning="the counts of all the rules that fire are added; the largest wins",
    weighted=False,
    votes_with_counts=True,
)
_POINTS = _VOTE._replace(
    meaning="every rule that fires adds its WEIGHT to its class",
    scorecard=True,
)
_ALL = _ORDER._replace(
    resolution=Resolution.LIST,
    meaning="the classes of all the rules that fire are listed, in file order",
    decides_numbers=False,
    decides_dates=False,
    ordered=False,
    collects=True,
)
_MIN = _ORDER._replace(
    resolution=Resolution.TOTAL,
    meaning="of ALWAYS and the rules that fire, the least value is taken",
    decides_classes=False,
    ordered=False,
    collects=True,
    combines=Function.MIN,
)
_MAX = _MIN._replace(
    meaning="of ALWAYS and the rules that fire, the greatest value is taken", combines=Function.MAX
)
_SUM = _MIN._replace(
    meaning="the values of ALWAYS and the rules that fire are added",
    decides_dates=False,
    combines=Function.ADD,
)

POINTS_TO_DOUBLE = 10  # on a scorecard without SCALE, the points that double the odds
