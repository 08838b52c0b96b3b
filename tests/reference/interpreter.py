"""The language's meanings, written as plainly as possible. It shares nothing with the engine."""

from fractions import Fraction

import numpy as np

from kb.model import (
    And,
    Block,
    Comparison,
    Computed,
    Count,
    Decision,
    Has,
    Holds,
    Kind,
    Let,
    Member,
    Missing,
    Not,
    Or,
    Pattern,
    Points,
    Reasons,
    SameText,
    Share,
    Text,
    constants,
    tests,
)
from tests.reference.formulas import OPS, calculate, exact, read_moment

BLANKS = {"", "?", "na", "n/a", "#n/a", "nan", "null"}
CLASS_POLICIES = ("ORDER", "CLASS", "UNIQUE", "TREE", "VOTE", "COUNTS", "POINTS")
TOTALS = {"SUM": sum, "MIN": min, "MAX": max}
PATTERNS = {"STARTS WITH": str.startswith, "ENDS WITH": str.endswith, "CONTAINS": str.__contains__}


class Interpreter:
    """Numbers are Fractions, as dates and times are too. A condition is "true" or "false"."""

    def __init__(self, file, record):
        self.file, self.record = file, record
        self.shares, self.points, self.deciders = {}, {}, {}  # by decision, once it is made
        self._values = {}

    def value(self, name):
        if name not in self._values:
            self._values[name] = self._value(name)
        return self._values[name]

    def _value(self, name):
        derived = self.file.derived.get(name)
        if isinstance(derived, Decision):
            return self.decide(name)[0]
        if isinstance(derived, Let):
            value = self.defined(derived.definition)
            return str(value).lower() if isinstance(value, bool) else value
        value, domain = self.record.get(name), self.file.domains[name]
        if value is None:
            return None
        if domain.kind in (Kind.DATE, Kind.DATETIME, Kind.TIME):
            return read_moment(value, domain.kind)
        if domain.numeric:
            return exact(float(str(value)) if isinstance(value, np.float32) else value)
        return self.category(name, str(value).lower() if isinstance(value, bool) else value)

    def defined(self, definition):
        match definition:
            case Text(value):
                return value
            case Holds(condition):
                return self.truth(condition)
            case Comparison(left, op, right):
                left, right = self.calculate(left), self.calculate(right)
                return None if None in (left, right) else OPS[op](left, right)
            case SameText(left, right):
                left, right = self.value(left), self.value(right)
                return None if None in (left, right) else left.strip().lower() == right.strip().lower()
            case Pattern(name, position, texts):
                text = self.value(name)
                return text and any(PATTERNS[position](text.strip().lower(), each.lower()) for each in texts)
            case Has() | Count() | Share() | Points() | Reasons() if self.value(definition.decision) is None:
                return None
            case Has(decision, value):
                return value in self.value(decision)
            case Count(decision):
                return Fraction(len(self.value(decision)))
            case Share(decision, value):
                return exact(float(self.shares[decision][self.file.decisions[decision].classes.index(value)]))
            case Points(decision):
                return self.points.get(decision)
            case Reasons(decision):
                return self.reasons(self.file.decisions[decision])
        return self.calculate(definition)

    def reasons(self, decision):
        """For a scorecard, only where each rule tests one input."""
        rules = self.deciders[decision.name]
        if decision.policy == "POINTS" and not any(rule.role == "OVERRIDE" for rule in rules):
            return self.points_lost(decision)
        if decision.policy in ("MIN", "MAX") or (decision.classes and decision.policy != "ALL"):
            rules = [rule for rule in rules if self.concluded(rule) == self.value(decision.name)]
        wordings = dict(worded(decision.body))
        return list(dict.fromkeys(filter(None, (wordings[rule.source] for rule in rules))))

    def points_lost(self, decision):
        from tests.reference.business import VALUES

        def gain(interpreter, rules):
            fired = [rule for rule in rules if interpreter.truth(rule.condition)]
            return sum(rule.vote if rule.conclusion == decision.classes[0] else -rule.vote for rule in fired)

        losses = []
        for name in decision.names:
            rules = [
                rule for rule in decision.rules if {test.name for test in tests(rule.condition)} == {name}
            ]
            values = VALUES[name] + [None] * self.file.domains[name].optional
            loss = max(gain(Interpreter(self.file, {name: each}), rules) for each in values) - gain(
                self, rules
            )
            worded_rules = sorted((r for r in rules if r.because), key=lambda r: not self.truth(r.condition))
            if loss > 0:
                losses.append((loss, worded_rules[0].because if worded_rules else f"Points lost on {name}"))
        return list(dict.fromkeys(text for _, text in sorted(losses, key=lambda pair: -pair[0])))[:4]

    def category(self, name, cell):
        named = set(self.file.domains[name].values)
        if not named:
            used = (test for each in self.file.conditions for test in tests(each) if test.name == name)
            named.update(value for test in used for value in constants(test))
        alike = [word for word in named if word.strip().lower() == cell.strip().lower()]
        if cell in named or len(alike) == 1:
            return cell if cell in named else alike[0]
        return None if cell.strip().lower() in BLANKS else cell

    def calculate(self, expression):
        return calculate(expression, self.value, self.file.domains)

    def concluded(self, rule):
        if isinstance(rule.conclusion, Computed):
            return self.value(rule.conclusion.name)
        return rule.conclusion if isinstance(rule.conclusion, str) else exact(rule.conclusion)

    def truth(self, condition, new_is_unknown=False):
        """True, False, or None for unknown."""
        if isinstance(condition, And | Or):
            parts = [self.truth(part, new_is_unknown) for part in condition.parts]
            decisive = isinstance(condition, Or)
            return decisive if decisive in parts else None if None in parts else not decisive
        if isinstance(condition, Not):
            inner = self.truth(condition.part, new_is_unknown)
            return None if inner is None else not inner
        value, domain = self.value(condition.name), self.file.domains[condition.name]
        if isinstance(condition, Missing):
            return (value is None) != condition.negated
        new = domain.kind is Kind.SET and value not in domain.values
        if value is None or (new and new_is_unknown):
            return None
        # A word in an EXPECT is read as a cell would be. Those in rules are known, and stay as they are.
        named = [
            self.category(condition.name, c) if isinstance(c, str) else exact(c) for c in constants(condition)
        ]
        if isinstance(condition, Member):
            return (value in named) != condition.negated
        if domain.ordered and condition.op not in ("=", "!="):
            rank = domain.values.index
            return not new and OPS[condition.op](rank(value), rank(condition.value))
        return OPS[condition.op](value, named[0])

    def lacks(self, name):
        """Whether a name is missing for want of a required input."""
        return self.value(name) is None and self.rests_on_a_blank(name)

    def rests_on_a_blank(self, name):
        derived = self.file.derived.get(name)
        if isinstance(derived, Decision):
            self.value(name)
            formulas = [
                rule.conclusion for rule in self.deciders[name] if isinstance(rule.conclusion, Computed)
            ]
            return self.withheld_by(derived) is not None or any(self.lacks(each.name) for each in formulas)
        if isinstance(derived, Let):
            return any(map(self.rests_on_a_blank, self.file.uses[name]))
        given = self.file.inputs[name]
        return given.declared and not given.domain.optional and self.value(name) is None

    def could_be(self, wanted, condition):
        """Whether a condition has this truth, if each test on a lacking name goes the way that helps."""
        if isinstance(condition, And | Or):
            needs = all if isinstance(condition, And) == wanted else any
            return needs(self.could_be(wanted, part) for part in condition.parts)
        if isinstance(condition, Not):
            return self.could_be(not wanted, condition.part)
        truth = self.truth(condition)
        return self.lacks(condition.name) if truth is None else truth == wanted

    def paths(self, body, above=()):
        for condition, item in self.branches(body):
            if isinstance(item, Block):
                yield from self.paths(item.body, (*above, condition))
            else:
                yield And((*above, condition)), item

    def withheld_by(self, decision):
        """The rule that a blank in a required input leaves unknown, if the policy must consult one."""
        for rule in decision.overrides:
            truth = self.truth(rule.condition)
            if truth is not False:
                lacking = any(self.lacks(test.name) for test in tests(rule.condition))
                return rule if truth is None and lacking else None
        paths = [] if decision.policy == "TREE" else list(self.paths(decision.body))
        if decision.policy == "CLASS":
            paths.sort(key=lambda pair: decision.classes.index(pair[1].conclusion))
        for condition, rule in paths:
            if not self.truth(condition) and self.could_be(True, condition):
                return rule
            if self.truth(condition) and decision.policy in ("ORDER", "CLASS"):
                break
        return None

    def branches(self, body):
        items = [item for item in body if item.role in ("IF", "ELSE")]
        for number, item in enumerate(items):
            earlier = Or(tuple(each.condition for each in items[:number]))
            yield (item.condition if item.role == "IF" else Not(earlier)), item

    def firing(self, body):
        fired = []
        for condition, item in self.branches(body):
            if self.truth(condition):
                fired += self.firing(item.body) if isinstance(item, Block) else [item]
        return fired

    def decide(self, name=None):
        """(value, confidence, titles of the rules)."""
        decision = self.file.decisions[name] if name else self.file.goal
        classes, policy = list(decision.classes), decision.policy
        assert policy in (*CLASS_POLICIES, "ALL", *TOTALS)
        self.deciders[decision.name] = []

        def by(*rules):
            return self.conclude(decision, [(rule, 1) for rule in rules])

        for rule in decision.overrides:
            if self.truth(rule.condition) is None:
                return None, None, (rule.title,)
            if self.truth(rule.condition):
                return by(rule)
        if unknown := self.withheld_by(decision):
            return None, None, (unknown.title,)
        fired = self.firing(decision.body)
        titles = tuple(rule.title for rule in fired)
        if policy in ("ALL", *TOTALS):
            rules = sorted([*decision.always, *fired], key=lambda rule: rule.source.line)
            rules = rules or [decision.default] * bool(decision.default)
            return by(*rules) if rules or policy == "ALL" else (None, None, ())
        if policy == "POINTS" or (fired and policy in ("VOTE", "COUNTS")):
            score = dict.fromkeys(classes, Fraction(0))
            for rule in [*fired, *decision.always]:
                own = [(rule.conclusion, 1 if rule.weight is None else rule.weight)]
                for label, amount in rule.counts if policy == "COUNTS" else own:
                    score[label] += Fraction(str(amount))
            standing = [c for c in classes if policy == "POINTS" or any(r.conclusion == c for r in fired)]
            if policy == "POINTS":
                points, odds, doubling = map(Fraction, decision.scale)
                if len(classes) == 2:
                    self.points[decision.name] = score[classes[0]] - score[classes[1]]
                score[classes[0]] -= points
                top = max(score.values())
                score = {label: 2 ** float((each - top) / doubling) for label, each in score.items()}
                score[classes[0]] *= float(odds)
            winner, total = max(standing, key=score.get), sum(score.values())
            self.deciders[decision.name] = fired
            self.shares[decision.name] = [score[c] / total if total else c == winner for c in classes]
            return winner, float(score[winner] / total) if total else None, titles
        if fired and policy == "CLASS":
            return by(min(fired, key=lambda rule: classes.index(rule.conclusion)))
        if fired:
            agree = policy == "ORDER" or len({rule.conclusion for rule in fired}) == 1
            return by(fired[0]) if agree else (None, None, titles)
        leaves = self.share(decision.body, Fraction(1)) if policy == "TREE" else []
        if leaves:
            return self.conclude(decision, leaves) if not classes else self.blend(decision, leaves)
        return by(decision.default) if decision.default else (None, None, ())

    def conclude(self, decision, parts):
        """From the rules that decide, each with its part of the row."""
        rules = self.deciders[decision.name] = [rule for rule, _ in parts]
        values, titles = list(map(self.concluded, rules)), tuple(rule.title for rule in rules)
        if None in values:
            empty = [rule for rule, value in zip(rules, values, strict=True) if value is None]
            return None, None, (min(empty, key=lambda rule: not self.lacks(rule.conclusion.name)).title,)
        if decision.policy == "ALL":
            return values, None, titles
        if decision.policy in TOTALS:
            return TOTALS[decision.policy](values), None, titles
        if len(rules) > 1:
            mean = sum(value * part for value, (_, part) in zip(values, parts, strict=True))
            return mean / sum(part for _, part in parts), None, titles
        if not decision.classes:
            return values[0], None, titles
        self.shares[decision.name], counts = (
            probabilities(rules[0], decision.classes),
            dict(rules[0].counts or ()),
        )
        return (
            values[0],
            counts.get(values[0], 0) / sum(counts.values()) if any(counts.values()) else None,
            titles,
        )

    def blend(self, decision, leaves):
        total, titles = sum(part for _, part in leaves), tuple(rule.title for rule, _ in leaves)
        score = dict.fromkeys(decision.classes, Fraction(0))
        for rule, part in leaves:
            counts = {label: Fraction(str(count)) for label, count in rule.counts or ()}
            if not any(counts.values()) or counts.get(rule.conclusion, 0) < max(counts.values()):
                counts = {rule.conclusion: Fraction(1)}
            for label, count in counts.items():
                score[label] += part * count / sum(counts.values())
        winner = max(score, key=score.get)
        self.deciders[decision.name] = [rule for rule, _ in leaves]
        self.shares[decision.name] = [each / total for each in score.values()]
        counted = any(rule.counts is not None for rule, _ in leaves)
        return winner, float(score[winner] / total) if counted else None, titles

    def share(self, body, part):
        options = list(self.branches(body))
        taken = [item for condition, item in options if self.truth(condition)]
        taken = taken or [item for condition, item in options if self.truth(condition, True) is not False]
        total = sum(map(weight, taken))
        leaves = []
        for item in taken:
            own = part * (weight(item) / total if total else Fraction(1, len(taken)))
            if own:
                leaves += self.share(item.body, own) if isinstance(item, Block) else [(item, own)]
        return leaves


def weight(item):
    if isinstance(item, Block):
        return sum(map(weight, item.body))
    return Fraction(1) if item.counts is None else sum(Fraction(str(count)) for _, count in item.counts)


def worded(body, wording=None):
    """Each rule's place, with its own wording or that of its nearest block."""
    for item in body:
        if isinstance(item, Block):
            yield from worded(item.body, item.because or wording)
        else:
            yield item.source, item.because or wording


def probabilities(rule, classes):
    counts = dict(rule.counts or ())
    counts = counts if any(counts.values()) else {rule.conclusion: 1}
    return [counts.get(label, 0) / sum(counts.values()) for label in classes]


def decide(file, record, name=None):
    """As `Interpreter.decide`, with a number as the nearest float, or whole if it is too long for one."""
    value, confidence, titles = Interpreter(file, record).decide(name)
    return nearest(value), confidence, titles


def nearest(value):
    if not isinstance(value, Fraction):
        return value
    return float(value) if abs(value) < 2**53 else round(value)
