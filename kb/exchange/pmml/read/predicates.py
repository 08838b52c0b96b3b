"""PMML predicates as conditions. A predicate is true, false or unknown, and each answer has its condition."""

import re
from collections.abc import Sequence
from typing import Literal, assert_never

from kb.engine.terms import Space
from kb.exchange import limits
from kb.exchange.building import Budget
from kb.exchange.float32 import compare_rounded, rounded
from kb.exchange.markup import Node
from kb.exchange.plain import both, either
from kb.exchange.pmml.read.fields import DEEPEST, Field, Fields
from kb.exchange.pmml.vocabulary import OPERATOR_WORDS
from kb.model import (
    FALSE,
    TRUE,
    Compare,
    Condition,
    Member,
    Missing,
    Test,
    Value,
    all_of,
    any_of,
    map_tests,
    negate,
    one_of,
)
from kb.model.spelling import did_you_mean

Answer = Literal["true", "false", "unknown"]
_PREDICATES = ("SimplePredicate", "SimpleSetPredicate", "CompoundPredicate", "True", "False")
_OPERATORS = {word: op for op, word in OPERATOR_WORDS.items()}
_ARRAY_ITEM = re.compile(r'"((?:\\"|[^"])*+)"|(\S+)')


class Predicates:
    def __init__(self, fields: Fields) -> None:
        self.fields = fields
        self.budget = Budget()
        self._steps = 0

    def condition(self, owner: Node, answer: Answer = "true") -> Condition:
        """The rows for which the predicate of a node or rule gives this answer."""
        predicate = owner.child(*_PREDICATES)
        if predicate is None:
            raise owner.error("it has no predicate")
        self._steps = 0
        return self.budget.spend(self._predicate(predicate, answer, 0))

    def by_surrogate(self, owner: Node) -> Condition:
        """The rows for which the predicate falls back on a surrogate, since its first part is unknown."""
        predicate = owner.child("CompoundPredicate")
        if predicate is None or predicate.get("booleanOperator") != "surrogate":
            return FALSE
        return self.condition(predicate, "unknown")

    def _predicate(self, node: Node, answer: Answer, depth: int) -> Condition:
        self._steps += 1
        if depth > DEEPEST or self._steps > limits.MAX_PREDICATE_TESTS:
            most = f"{DEEPEST} deep and {limits.MAX_PREDICATE_TESTS:,} tests, written out"
            raise node.error(f"a predicate may be at most {most}")
        if node.tag in ("True", "False"):
            return TRUE if answer == node.tag.lower() else FALSE
        if node.tag == "CompoundPredicate":
            return self._compound(node, answer, depth + 1)
        return self._simple(node, answer)

    def _all(self, parts: Sequence[Node], answer: Answer, depth: int) -> list[Condition]:
        return [self._predicate(part, answer, depth) for part in parts]

    def _compound(self, node: Node, answer: Answer, depth: int) -> Condition:
        parts = node.children(*_PREDICATES)
        match node.required("booleanOperator"):
            case "and" if parts:
                return self._junction(parts, "true", answer, depth)
            case "or" if parts:
                return self._junction(parts, "false", answer, depth)
            case "xor" if parts:
                if answer == "unknown":
                    return either(self._all(parts, "unknown", depth))
                return self._parity(parts, answer == "true", depth)
            case "surrogate" if parts:
                if answer == "unknown":
                    return both(self._all(parts, "unknown", depth))
                return self._surrogate(parts, answer, depth)
            case _:
                raise node.error("it needs predicates joined by and, or, xor or surrogate")

    def _junction(self, parts: Sequence[Node], unanimous: Answer, answer: Answer, depth: int) -> Condition:
        """`unanimous` is the answer that needs all the parts: true for an and, false for an or."""
        answers = self._all(parts, answer, depth)
        if answer != "unknown":
            return both(answers) if answer == unanimous else either(answers)
        if len(set(answers)) == 1:
            return answers[0]
        none_settles = map(either, zip(self._all(parts, unanimous, depth), answers, strict=True))
        return both([*none_settles, either(answers)])

    def _surrogate(self, parts: Sequence[Node], answer: Answer, depth: int) -> Condition:
        """The first part that is not unknown answers."""
        options = []
        for number, part in enumerate(parts):
            its_turn = self._all(parts[:number], "unknown", depth)
            if self.fields.sharing and part is not parts[-1]:
                # BY TREE must find this option false, and not unknown, when a later part answers.
                its_turn.append(opposite(self._predicate(part, "unknown", depth)))
            options.append(both([*its_turn, self._predicate(part, answer, depth)]))
        return either(options)

    def _parity(self, parts: Sequence[Node], odd: bool, depth: int) -> Condition:
        """That an odd, or an even, number of the parts are true and the rest false."""
        if len(parts) == 1:
            return self._predicate(parts[0], "true" if odd else "false", depth)
        first, second = parts[: len(parts) // 2], parts[len(parts) // 2 :]
        return either(
            both([self._parity(first, first_odd, depth), self._parity(second, first_odd != odd, depth)])
            for first_odd in (True, False)
        )

    def _simple(self, node: Node, answer: Answer) -> Condition:
        field = self.fields.field(node, node.required("field"))
        word = node.required("operator" if node.tag == "SimplePredicate" else "booleanOperator")
        blank = either([Missing(field.name), opposite(field.valid)])
        stays_blank = blank if field.replacement is None else FALSE
        if word in ("isMissing", "isNotMissing"):
            if answer == "unknown":
                return FALSE
            return stays_blank if (word == "isMissing") == (answer == "true") else opposite(stays_blank)
        if answer == "unknown":
            return stays_blank
        test = self._test(node, field, word)
        if test is None:  # an empty set
            return opposite(stays_blank) if (word == "isNotIn") == (answer == "true") else FALSE
        asked = test if answer == "true" else negate(test)
        if_filled = map_tests(asked, _in_float32) if field.float32 else asked
        if field.replacement is not None:
            if self._holds_for(asked, field, field.replacement):
                return either([if_filled, blank])
            return both([opposite(blank), if_filled])
        if field.valid == TRUE or accepts_only_valid(asked, field.valid):
            return if_filled
        return both([field.valid, if_filled])

    def _test(self, node: Node, field: Field, word: str) -> Compare | Member | None:
        if node.tag == "SimpleSetPredicate" and word in ("isIn", "isNotIn"):
            items = _ARRAY_ITEM.findall(node.required_child("Array").content)
            texts = [(quoted or bare).replace('\\"', '"') for quoted, bare in items]
            values = dict.fromkeys(self.fields.constant(node, field, text) for text in texts)
            return one_of(field.name, values, negated=word == "isNotIn") if values else None
        if node.tag != "SimplePredicate" or word not in _OPERATORS:
            raise node.error(f"there is no operator {word!r}{did_you_mean(word, _OPERATORS)}")
        op, domain = _OPERATORS[word], self.fields.domains[field.name]
        if op not in ("=", "!=") and not (domain.numeric or domain.ordered):
            raise node.error(f"{field.name!r} has no listed order, so {word} does not apply")
        return Compare(field.name, op, self.fields.constant(node, field, node.required("value")))

    def _holds_for(self, condition: Condition, field: Field, value: Value) -> bool:
        space = Space({field.name: self.fields.domains[field.name]}, [condition])
        cell = space.cells[field.name].cell(rounded(float(value)) if field.float32 else value)
        return space.term(condition).holds({field.name: cell})


def _in_float32(test: Test) -> Condition:
    match test:
        case Compare(name, op, value):
            return compare_rounded(name, op, float(value))
        case Member(name, values, negated):
            parts = [compare_rounded(name, "!=" if negated else "=", float(value)) for value in values]
            return all_of(parts) if negated else any_of(parts)
        case Missing():
            return test
        case _:
            assert_never(test)


def opposite(condition: Condition) -> Condition:
    """NOT a condition that is never unknown."""
    if condition == TRUE:
        return FALSE
    return TRUE if condition == FALSE else negate(condition)


def accepts_only_valid(condition: Condition, valid: Condition) -> bool:
    """Whether the condition does nothing but accept some valid categories."""
    accepted, listed = _categories(condition), _categories(valid)
    return accepted is not None and listed is not None and accepted <= listed


def _categories(condition: Condition) -> set[Value] | None:
    """Those that a condition lists, if that is all it does."""
    if isinstance(condition, Compare) and condition.op == "=" and isinstance(condition.value, str):
        return {condition.value}
    if isinstance(condition, Member) and not condition.negated and isinstance(condition.values[0], str):
        return set(condition.values)
    return None
