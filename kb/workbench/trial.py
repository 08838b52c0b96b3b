"""One version of the rules, run on some rows. It does less than `evaluate`, since it follows typing."""

from __future__ import annotations

import numpy as np
import pandas as pd

from kb.arrays import Flags, Floats
from kb.engine.columns import Coded, Integers
from kb.engine.counting import FOREIGN, UNLABELLED, actual_classes, actual_numbers
from kb.engine.facts import bind
from kb.engine.table import Batch, Decided
from kb.evaluation.answers import decided_numbers, renumbering
from kb.evaluation.subject import labelled_decision
from kb.model import Compare, Decision, RuleFile
from kb.rulebase import RuleBase
from kb.views.phrases import outcome_words


class Trial:
    """A row's answer is a position in `values`, or -1 for no decision; for a number, a float or NaN.

    The answers are those of `answering`: the measured decision, or the one that applies a cut-off to it.
    """

    def __init__(self, base: RuleBase, table: pd.DataFrame, decision: str | None, target: str | None) -> None:
        self.base, self.table, self._target = base, table, target
        self._subject = labelled_decision(base, table, None, target)
        self.decision = base.file.decisions.get(decision or "", self._subject)
        names = self._runnable()
        batch = Batch(base.engine, table, self.decision.name, *names, rules=False)
        self.decided = batch.decided
        self.results = {name: batch.columns[name] for name in (self.decision.name, *names)}
        self.answering = _last_cutoff(self.decision, base.file) or self.decision.name
        self.values, self.answers = _answers(self.decided[self.answering])
        self.undecided: Flags = np.isnan(self.answers) if self.decision.domain.numeric else self.answers < 0
        self.actual = self.labels(self.decision.name)

    def _runnable(self) -> list[str]:
        """The decisions, and the LETs after OUTPUT, that the table has the inputs for."""
        file, engine = self.base.file, self.base.engine
        present = set(bind(file.inputs, list(self.table.columns), file.domains, required=False))
        lets = [let.name for let in file.lets.values() if let.name in file.outputs and not let.hidden]
        return [name for name in (*file.decisions, *lets) if present.issuperset(engine.plan(name).inputs)]

    def label_column(self, name: str) -> str | None:
        if name == _last_cutoff(self._subject, self.base.file):
            name = self._subject.name
        wanted = self._target if self._target and name == self._subject.name else name
        column = bind([wanted], list(self.table.columns), required=wanted == self._target).get(wanted)
        return None if column is None or self.base.file.decisions[name].traits.gives_list else str(column)

    def labels(self, name: str) -> Integers | Floats | None:
        """A decision's true classes, as `actual_classes` gives them, or numbers. None if no row has one."""
        decision, column = self.base.file.decisions[name], self.label_column(name)
        if column is None:
            return None
        if decision.domain.numeric:
            numbers = actual_numbers(decision, self.table, column)
            return None if np.isnan(numbers).all() else numbers
        classes = actual_classes(decision, self.table, column)
        return classes if (classes >= 0).any() else None

    @property
    def classified(self) -> bool:
        """Whether a row can be right or wrong."""
        return self.actual is not None and not self.decision.domain.numeric

    @property
    def wrong(self) -> Flags:
        """As in `evaluate`, a labelled row without a decision is wrong."""
        if not self.classified:
            return np.zeros(len(self.table), np.bool_)
        return np.asarray((self.actual != UNLABELLED) & (self.answers != self.actual))

    def giving(self, value: str | None) -> Flags:
        """The rows with this answer; None is no decision."""
        if value is None:
            return self.undecided
        return np.asarray(self.answers == (self.values.index(value) if value in self.values else FOREIGN))

    def differs_from(self, other: Trial, name: str | None = None) -> Flags:
        """The rows where a result that both have differs. By default, where the answers do."""
        ours, theirs = (each.results[name or each.answering] for each in (self, other))
        numeric = {each.base.file.domains[name or each.answering].numeric for each in (self, other)}
        if numeric == {False}:
            assert isinstance(ours, Coded) and isinstance(theirs, Coded)
            words = [str(value) for value in (*ours.values, *theirs.values) if value is not None]
            first, second = (renumbering(each.values, words)[:-1][each.codes] for each in (ours, theirs))
            return np.asarray(first != second)
        unequal = ours.floats() != theirs.floats() if numeric == {True} else True
        return np.asarray(unequal & ~(ours.missing() & theirs.missing()))

    def words(self, name: str, rows: Integers) -> list[str]:
        """A result, for a few rows."""
        return [
            outcome_words(fact, self.base.file.domains[name])
            for fact in self.results[name].take(rows).facts()
        ]


def cuts_off(decision: Decision, score: str) -> bool:
    """Whether all it does is to hold a score, such as `risk.bad`, to one threshold."""
    bounds = [each for each in decision.conditions if isinstance(each, Compare) and each.is_bound]
    one_bound = len(bounds) == len(decision.conditions) and len({each.value for each in bounds}) == 1
    return one_bound and decision.names == (score,)


def _last_cutoff(scored: Decision, file: RuleFile) -> str | None:
    """The last decision that chooses between the same classes by a cut-off on the score of one."""
    alike = (each for each in reversed(file.decisions.values()) if each.classes == scored.classes)
    scores = [f"{scored.name}.{name}" for name in (*scored.classes, "points")] if scored.classes else []
    cutoffs = (each for each in alike if any(cuts_off(each, score) for score in scores))
    return next((each.name for each in cutoffs if not each.traits.gives_list), None)


def _answers(decided: Decided) -> tuple[tuple[str, ...], Integers | Floats]:
    if decided.decision.domain.numeric:
        return (), decided_numbers(decided)
    if not decided.decision.traits.gives_list:
        return decided.decision.classes, decided.classes()
    facts = [each.fact for each in decided.outcomes]
    lists = tuple(dict.fromkeys(fact for fact in facts if isinstance(fact, str)))
    return lists, renumbering(facts, lists)[decided.numbers]
