"""The working of C4.5rules: each condition that a path loses, and then the choice among the rules."""

from collections.abc import Sequence

from kb.learners.c45rules import bitsets
from kb.learners.c45rules.bitsets import Pool, Rows, Trace
from kb.learners.c45rules.candidates import traced
from kb.learners.c45rules.paths import Path, Paths
from kb.learners.steps.parts import Amount, Line, Part, Table
from kb.learners.steps.recorder import Recorder
from kb.learners.steps.words import fraction, more, written
from kb.learners.trees.tree import TIE

_SHORTENING = (
    "The path to each node of two pruned trees is a rule: C4.5's tree, and one that tests one value at a "
    "time. A rule's error is Laplace's estimate, (wrong + 1) / (right + wrong + 2). The condition that it "
    "misses least is dropped, for as long as that does not raise the error."
)


class RulesSteps:
    def __init__(self, recorder: Recorder, paths: Paths) -> None:
        self.recorder, self.paths = recorder, paths

    def shortened(self, rows: Rows, max_length: int) -> None:
        """Shortens a few paths again, with a trace. Those of several conditions show more, and come first."""
        self.recorder.section("Dropping conditions", _SHORTENING)
        paths = sorted(self.paths.all, key=lambda path: len(path.clauses) == 1)
        if len(paths) > self.recorder.most:  # neighbours are much alike
            paths = [paths[len(paths) * place // self.recorder.most] for place in range(self.recorder.most)]
        for number, path in enumerate(paths, 1):
            self._path(number, path, *traced(self.recorder.data, rows, path, max_length), max_length)
        self.recorder.leave_out("path", len(self.paths.all) - len(paths))

    def chosen(
        self, rules: Sequence[Path], pool: Pool, chosen: Sequence[int], default: int, error_bits: float
    ) -> None:
        data = self.recorder.data
        places = {rule: f"r{place}" for place, rule in enumerate(chosen, 1)}
        others = [rule for rule in range(len(rules)) if rule not in places]
        lines = []
        for rule in [*chosen[: self.recorder.most], *others[: self.recorder.few]]:
            inside = pool.covered(rule)
            weights, right = data.weights[inside], data.y[inside] == rules[rule].label
            lines.append(
                {
                    "rule": self._rule(rules[rule]),
                    "right": Amount(weights[right].sum()),
                    "wrong": Amount(weights[~right].sum()),
                    "bits": float(pool.bits[rule]),
                    "chosen_as": places.get(rule),
                }
            )
        self.recorder.section(
            "Choosing rules",
            "Of rules with the same class and rows, one stays. Rules are then added to a list and dropped "
            f"from it while that saves bits. A row that the list gets wrong costs {written(error_bits)} "
            f"bits, and a rule costs about {bitsets.THEORY_WEIGHT} of the bits that name it. A rule that "
            "only agrees with the default saves nothing.",
        )
        self.recorder.add(
            "choice",
            "",
            Table("rules", lines),
            more(len(rules) - len(lines), "rule"),
            f"The rows that no rule covers get the default, {data.classes[default]}.",
            default=data.classes[default],
        )

    def _path(self, number: int, path: Path, trace: Trace, is_useful: bool, max_length: int) -> None:
        parts: list[Part] = []
        title, clauses = f"Path {number}: {self._rule(path)}", list(path.clauses)
        while True:
            length = len(clauses)
            *figures, information, price, weakest = trace.rules[length - 1].tolist()
            names = [self._condition(Path((clause,), path.label)) for clause in clauses]
            lines = [_line("(nothing)", *figures)]
            if length > 1:
                without = trace.without[length - 1].tolist()
                lines += [_line(name, *own) for name, own in zip(names, without, strict=False)]
                parts.append(Table("conditions", lines))
            elif not parts:
                right, wrong, error = (written(lines[0][key]) for key in ("right", "wrong", "error"))
                parts.append(f"Right {right}, wrong {wrong}, error {error}.")
            unpaid = f"tells {written(information)} bits about the class, but costs {written(price)}"
            if length == 1 or not trace.rules[length - 2, bitsets.ERROR]:
                break
            if lines[1 + int(weakest)]["error"] <= lines[0]["error"] * (1 + TIE):
                reason = "the error does not rise"
            else:
                reason = "the rule is too long" if length > max_length else f"the rule {unpaid}"
            parts.append(f"Drop {names[int(weakest)]}, since {reason}.")
            del clauses[int(weakest)]
        rule = self._rule(Path(tuple(clauses), path.label))
        if is_useful:
            parts.append(f"{'Each condition is needed. ' * (length > 1)}Candidate: {rule}")
        else:
            parts.append(
                f"Discard the rule: it {unpaid if information < price else 'is no better than a guess'}."
            )
        self.recorder.add("path", title, *parts, rule=rule if is_useful else None)

    def _condition(self, path: Path) -> str:
        return self.recorder.condition(self.paths.condition(path))

    def _rule(self, path: Path) -> str:
        return self.recorder.rule(self._condition(path), path.label)


def _line(dropped: str, right: float, wrong: float, error: float) -> Line:
    return {
        "dropping": dropped,
        "right": Amount(right),
        "wrong": Amount(wrong),
        "error": fraction(error, wrong + 1, right + wrong + 2),
    }
