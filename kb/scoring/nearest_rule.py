"""RISE's way with a row that no rule covers: the nearest rule decides."""

from itertools import chain, count
from typing import Annotated, NamedTuple, assert_never

import numpy as np
from msgspec import Meta, structs
from numpy.typing import NDArray

from kb.arrays import Floats
from kb.display import decimal, grid
from kb.language.printer import print_condition
from kb.learners.dataset import Dataset
from kb.learners.options import RiseOptions
from kb.learners.rise.box import LEAST_DIFFERENCE, Box
from kb.model import TRUE, Compare, Condition, Decision, FromModel, Input, Missing, Policy, Role, Rule, all_of
from kb.model.spelling import plural, printable
from kb.scoring.base import ScoringModel
from kb.scoring.explanation import Reasons, spelled
from kb.scoring.header import Amount, Header, Part, Positive, require, shaped
from kb.scoring.values import positions

_BLOCK = 1 << 16  # distances worked out at a time, few enough to stay in the processor's cache
_LEAST_ROWS = 16  # in a block, however many rules there are
_LEAD = 1.001  # a rule's own class counts at least this much more than any other, so that it wins

Positions = NDArray[np.intp]
Share = Annotated[float, Meta(ge=0, le=1)]
# For a number, its lowest and highest value; for a category, its value, or null for a blank.
SavedTest = tuple[float, float] | str | None


class SavedRule(Part, frozen=True):
    then: str
    counts: list[Amount]  # the rows that it covers, by class
    tests: dict[str, SavedTest]


class Parameters(Part, frozen=True):
    scales: dict[str, Positive]  # for each number, one over its range
    profiles: dict[str, list[list[Share]]]  # for each category, the class shares of each value, then of blank
    rules: list[SavedRule]  # of rules equally near, the first decides


def learn(data: Dataset, options: RiseOptions) -> tuple[Decision, "NearestRule"]:
    """Rules widened from the rows themselves; a row that none covers goes to the nearest."""
    # Running a saved model must not load Numba.
    from kb.learners.rise.learner import generalise
    from kb.learners.rise.writing import written_rules

    learned = generalise(data)
    rules = [
        SavedRule(data.classes[box.label], totals, _saved_tests(data.inputs, box))
        for box, totals in zip(learned.boxes, learned.totals.tolist(), strict=True)
    ]
    scales, profiles = {}, {}
    for column, declared in enumerate(data.inputs):
        if declared.domain.numeric:
            scales[declared.name] = float(learned.scales[column])
        else:
            profiles[declared.name] = learned.profiles[column].tolist()
    # The rules' classes already follow from any costs, so the model must not apply them again.
    model = NearestRule(structs.replace(Header.of(data), costs=()), Parameters(scales, profiles, rules))
    default = Rule(TRUE, FromModel(_free_name(data)), role=Role.DEFAULT)
    return data.decision((*written_rules(data, learned.boxes), default), Policy.ORDER), model


def _saved_tests(inputs: tuple[Input, ...], box: Box) -> dict[str, SavedTest]:
    tests: dict[str, SavedTest] = {}
    for declared, low, high in zip(inputs, box.low.tolist(), box.high.tolist(), strict=True):
        if low == -np.inf:
            continue
        if declared.domain.numeric:
            tests[declared.name] = (low, high)
        else:
            values = declared.domain.values
            tests[declared.name] = values[int(low)] if low < len(values) else None
    return tests


def _free_name(data: Dataset) -> str:
    """A name for the model that no column has, even before a dot."""
    columns = [data.target, *(declared.name for declared in data.inputs)]
    taken = {name.partition(".")[0].lower() for name in columns}
    names = chain(["nearest"], (f"nearest{number}" for number in count(2)))
    return next(name for name in names if name not in taken)


class NearestRule(ScoringModel):
    kind = "nearest-rule"
    title = "nearest-rule model"
    rows_held = "training rows as its narrowest rules, and so may the rule file"
    parameters: Parameters
    Parameters = Parameters

    def prepare(self) -> None:
        rules = self.parameters.rules
        names = {declared.name for declared in self.inputs}
        require(rules, "there must be a rule")
        require(all(rule.then in self.classes for rule in rules), "a rule concludes an unknown class")
        require(all(names.issuperset(rule.tests) for rule in rules), "a rule tests an unknown input")
        self._tests = [
            self._number_tests(declared.name) if declared.domain.numeric else self._category_tests(declared)
            for declared in self.inputs
        ]
        self._shares = self._class_shares()

    def _class_shares(self) -> Floats:
        """[rule, class]: Laplace's estimate, but a rule's own class leads even if it is not the commonest."""
        rules, classes = self.parameters.rules, len(self.classes)
        counts = shaped([rule.counts for rule in rules], "the rules' counts", len(rules), classes) + 1
        is_own = np.array([self.classes.index(rule.then) for rule in rules])[:, None] == np.arange(classes)
        largest_other = np.where(is_own, 0, counts).max(axis=1)
        counts[is_own] = np.maximum(counts[is_own], largest_other * _LEAD)
        return np.asarray(counts / counts.sum(axis=1, keepdims=True))

    def _number_tests(self, name: str) -> "_NumberTests":
        spans = [rule.tests.get(name, (-np.inf, np.inf)) for rule in self.parameters.rules]
        proper = all(isinstance(span, tuple) and span[0] <= span[1] for span in spans)
        require(proper, f"each test of {name!r} must be its lowest and its highest value")
        require(name in self.parameters.scales, f"{name!r} needs a scale")
        low, high = np.array(spans).T.copy()
        return _NumberTests(low, high, self.parameters.scales[name])

    def _category_tests(self, declared: Input) -> "_CategoryTests":
        name, untested = declared.name, object()
        values = [*declared.domain.values, None]
        position_of = {value: position for position, value in enumerate([*values, untested])}
        wanted = [rule.tests.get(name, untested) for rule in self.parameters.rules]
        require(all(value in position_of for value in wanted), f"a rule gives {name!r} an unknown value")
        shares = self.parameters.profiles.get(name, [])
        profiles = shaped(shares, f"the profile of {name!r}", len(values), len(self.classes))
        tested, of_rule = np.unique([position_of[value] for value in wanted], return_inverse=True)
        return _CategoryTests(profiles, tested, of_rule)

    def _distances(self, values: Floats) -> Floats:
        """[row, rule]: the sum of the squared differences."""
        distances = np.zeros((values.shape[1], len(self._shares)))
        for tests, column in zip(self._tests, values, strict=True):
            distances += tests.squared_differences(column)
        return distances

    def score(self, values: Floats) -> Floats:
        step = max(_BLOCK // len(self._shares), _LEAST_ROWS)
        blocks = (values[:, start : start + step] for start in range(0, values.shape[1], step))
        return np.concatenate([self._shares[self._distances(block).argmin(axis=1)] for block in blocks])

    def reasons(self, values: Floats) -> Reasons:
        nearest = int(self._distances(values[:, None])[0].argmin())
        rule = self.parameters.rules[nearest]
        lines, differences = [], {}
        for declared, tests, value in zip(self.inputs, self._tests, values, strict=True):
            if declared.name in rule.tests:
                difference = float(np.sqrt(tests.squared_differences(np.array([value]))[0, nearest]))
                differences[declared.name] = difference
                condition = _spelled_test(declared, rule.tests[declared.name])
                lines.append([condition, spelled(declared, value), decimal(difference)])
        opening = printable(f"The nearest of {self.details()} concludes {rule.then}.")
        table = [grid([["its condition", "value", "difference"], *lines])] if lines else []
        facts = {"nearest": {"then": rule.then, "tests": rule.tests}, "differences": differences}
        return Reasons("\n".join([opening, *table]), facts)

    def details(self) -> str:
        return plural(len(self.parameters.rules), "rule")


def _spelled_test(declared: Input, test: SavedTest) -> str:
    name = declared.name
    condition: Condition
    match test:
        case None:
            condition = Missing(name)
        case str():
            condition = Compare(name, "=", test)
        case tuple():
            low, high = test
            between = all_of([Compare(name, ">=", low), Compare(name, "<=", high)])
            condition = between if low < high else Compare(name, "=", low)
        case _:
            assert_never(test)
    return print_condition(condition, {name: declared.domain})


class _NumberTests(NamedTuple):
    """What each rule asks of one number."""

    low: Floats
    high: Floats
    scale: float

    def squared_differences(self, values: Floats) -> Floats:
        """[row, rule]. `fmax` passes over NaN, so a blank is at no distance."""
        gaps = np.fmax(self.low - values[:, None], values[:, None] - self.high)
        np.fmax(gaps, 0, out=gaps)
        gaps *= self.scale
        gaps *= gaps
        return gaps


class _CategoryTests(NamedTuple):
    """What each rule asks of one category."""

    profiles: Floats  # [position, class]; the last position is that of a blank
    tested: Positions  # those that rules ask for; the one after a blank's stands for no test
    of_rule: Positions  # each rule's index in `tested`

    def squared_differences(self, values: Floats) -> Floats:
        """[row, rule]. Two values differ as much as the class shares among their rows do."""
        blank, untested = len(self.profiles) - 1, len(self.profiles)
        seen, of_row = np.unique(positions(values, blank), return_inverse=True)
        tested_profiles = self.profiles.take(self.tested, axis=0, mode="clip")  # `untested` has none
        gaps = np.abs(self.profiles[seen, None] - tested_profiles).sum(axis=2)
        squares = gaps * gaps + LEAST_DIFFERENCE * (seen[:, None] != self.tested)
        squares[:, self.tested == untested] = 0
        return np.asarray(squares.take(self.of_rule, axis=1).take(of_row, axis=0))
