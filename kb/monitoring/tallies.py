"""What is watched in a file, and how many rows of a table fall into each of its bins."""

from collections.abc import Iterator

import numpy as np

from kb.arrays import Flags
from kb.engine.columns import Integers, column_notes
from kb.engine.counting import rule_totals
from kb.engine.outcome import Listed
from kb.engine.outputs import output_names
from kb.engine.table import Batch
from kb.evaluation.attribution import NO_DECISION
from kb.language.printer import print_name, print_word
from kb.model import Decision, Points, Role, RuleFile, Share
from kb.model.definition import dotted_names
from kb.monitoring.binning import binning
from kb.monitoring.stability import Tallies, Tally, Topic

BLANK, AS_DECLARED = "(blank)", "as declared"


def with_scores(file: RuleFile) -> RuleFile:
    """The file with each scorecard's points, and each vote's shares, among its outputs."""
    scores = []
    for decision in file.decisions.values():
        if f"{decision.name}.points" in dotted_names(decision):
            scores.append(f"{decision.name}.points")
        elif decision.traits.voting:
            scores += [f"{decision.name}.{each}" for each in _telling(decision.classes)]
    return file.with_outputs([*file.outputs, *output_names(file, scores)]) if scores else file


def _telling(scores: tuple[str, ...]) -> tuple[str, ...]:
    """Of two probabilities, one says it all."""
    return scores[:1] if len(scores) == 2 else scores


def rule_tallies(decision: Decision, by_place: dict[int, float], rows: float) -> Tallies:
    """One for the decision if its rules divide the rows; otherwise one for each rule."""
    name, rules = print_name(decision.name), decision.written_out
    if decision.traits.one_rule_a_row:
        tally = {rules[place].title: count for place, count in by_place.items()}
        return {(Topic.RULES, name): {**tally, NO_DECISION: max(round(rows - sum(by_place.values()), 6), 0)}}
    return {
        (Topic.RULES, f"{name}, {rules[place].title}"): {"applies": count, "does not": max(rows - count, 0)}
        for place, count in by_place.items()
        if rules[place].role is not Role.ALWAYS
    }


class Tallier:
    """Counts rows in the bins of a baseline. Without one, an input is only inside or outside its type."""

    def __init__(self, batch: Batch, baseline: Batch | None) -> None:
        self.batch, self.file = batch, batch.engine.file
        self._binned: dict[tuple[Topic, str], tuple[list[str], Integers]] = {}  # the bins, and each row's
        for topic, name in self._watched():
            key, column, domain = (topic, print_name(name)), batch.columns[name], self.file.domains[name]
            if baseline is not None or (topic is Topic.DECISION and not domain.numeric):
                blank = NO_DECISION if topic is Topic.DECISION else BLANK
                bins = binning((baseline or batch).columns[name], domain, blank)
                self._binned[key] = bins.names, bins.codes(column)
            elif topic is Topic.INPUT and self.file.inputs[name].declared:
                outside = column_notes(column, batch.engine.readers[name])
                if outside:
                    self._binned[key] = [_fault(name, note) for note in outside[1]], outside[0]

    def _watched(self) -> Iterator[tuple[Topic, str]]:
        file, columns = self.file, self.batch.columns
        yield from ((Topic.DECISION, n) for n, each in file.decisions.items() if not each.traits.gives_list)
        for model in file.models.values():
            yield from ((Topic.SCORE, name) for name in _telling(model.scores) if name in columns)
        for name, let in file.lets.items():
            if name in columns and isinstance(let.definition, Share | Points):
                yield Topic.SCORE, name
            elif name in columns and not let.hidden and file.uses[name]:
                yield Topic.LET, name
        yield from ((Topic.INPUT, name) for name in file.inputs if name in columns)

    def tallies(self, rows: Flags) -> Tallies:
        found: Tallies = {}
        for key, (names, codes) in self._binned.items():
            found[key] = tally = dict.fromkeys(names, 0.0)
            for name, count in zip(
                names, np.bincount(codes[rows], minlength=len(names)).tolist(), strict=True
            ):
                tally[name] += count
        for name, decision in self.file.decisions.items():
            by_place = rule_totals(self.batch.decided[name].by_rules, np.where(rows, 0, -1))[:, 0]
            found |= rule_tallies(decision, dict(enumerate(by_place.tolist())), int(rows.sum()))
            if decision.traits.gives_list:
                found |= {
                    (Topic.DECISION, f"{print_name(name)} HAS {print_word(word)}"): self._has(
                        name, word, rows
                    )
                    for word in decision.classes
                }
        return found

    def _has(self, name: str, word: str, rows: Flags) -> Tally:
        decided = self.batch.decided[name]
        facts = (outcome.fact for outcome in decided.outcomes)
        codes = np.array([int(word not in fact.items) if isinstance(fact, Listed) else 2 for fact in facts])
        counts = np.bincount(codes[decided.numbers[rows]], minlength=3).tolist()
        return dict(zip(("true", "false", NO_DECISION), counts, strict=True))


def _fault(name: str, note: str | None) -> str:
    words = note.removeprefix(f"{name}: ") if note else AS_DECLARED
    return "a new value" if words.startswith("new value") else words
