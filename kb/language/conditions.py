"""Turns the syntax of conditions into the model's values. A test that is no plain one gets a hidden LET."""

import re
from collections.abc import Sequence
from typing import Literal

from kb.language.formulas import ARITHMETIC, FormulaReader, describe, literal
from kb.language.grammar import Node
from kb.language.habits import clock_habit, dressed_constant
from kb.language.printer import (
    print_condition,
    print_expression,
    print_list,
    print_name,
    print_quoted,
    print_value,
)
from kb.language.scanner import Mistake, Sentence
from kb.language.scope import Scope, first_token
from kb.model import (
    Compare,
    Comparison,
    Condition,
    Definition,
    Domain,
    Formula,
    Has,
    Holds,
    Kind,
    Member,
    Missing,
    Not,
    Operator,
    Pattern,
    Position,
    Reasons,
    SameText,
    Value,
    all_of,
    any_of,
)
from kb.model.condition import ALONE, MIRRORED, OPPOSITE, named_list, written_text
from kb.model.domain import BOOLEAN
from kb.model.spelling import did_you_mean, fold, read_date

OPERATORS: dict[str, Operator] = {
    **{op: op for op in MIRRORED},
    "==": "=",
    "<>": "!=",
    "≠": "!=",
    "≤": "<=",
    "≥": ">=",
}
_AFFIRMED: dict[Operator, Literal["=", "<", ">"]] = {
    "=": "=",
    "!=": "=",
    "<": "<",
    ">=": "<",
    ">": ">",
    "<=": ">",
}
_POSITIONS = {each.split()[0]: each for each in Position}
_LIKE_A_DATE = re.compile(r"\d+[-./]\d+[-./]\d+")
_SIGMAS = ("\N{GREEK SMALL LETTER SIGMA}", "\N{GREEK SMALL LETTER FINAL SIGMA}")
_TEXT = Domain(Kind.TEXT)

Tree = Node | int


class ConditionReader:
    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.formulas = FormulaReader(scope)
        self._seen: dict[
            tuple[str, str, str], Condition
        ] = {}  # by its tokens; a large file repeats its tests

    def read(self, sentence: Sentence, tree: Tree) -> Condition:
        """A tree's leaves are token positions. The grammar's rules for conditions name its kinds."""
        if isinstance(tree, int):
            return self._alone(sentence, tree)
        kind = tree[0]
        if kind == "comparison":  # the commonest, so it does not wait for the match
            return self._comparison(sentence, tree[1], tree[2], tree[3])
        match tree:
            case ("conjunction", *parts):
                return all_of(self._read_each(sentence, parts))
            case ("condition", *parts):
                return any_of(self._read_each(sentence, parts))
            case ("negated", part):
                return Not(self.read(sentence, part))
            case ("range", low, first_sign, middle, second_sign, high):
                return self._range(sentence, low, first_sign, middle, second_sign, high)
            case ("missing", subject, not_at):
                return Missing(self._maybe_missing(sentence, subject), negated=not_at is not None)
            case ("membership", subject, not_at, values):
                name = self.subject(sentence, subject)
                return Member(name, self._list(sentence, values, name), negated=not_at is not None)
            case ("pattern", subject, not_at, position_at, texts):
                return self._pattern(sentence, subject, position_at, texts, negated=not_at is not None)
            case ("has", subject, not_at, value_at):
                return self._has(sentence, subject, value_at, negated=not_at is not None)
        if kind in ARITHMETIC or kind == "constants":
            raise sentence.error(
                first_token(tree), "type", "this is not a condition; compare it, as in x > 0"
            )
        raise AssertionError(f"the grammar's {kind!r} is not read")

    def _read_each(self, sentence: Sentence, trees: list[Tree]) -> list[Condition]:
        """Reads on after a mistake, so that each part reports its own."""
        parts = []
        for tree in trees:
            try:
                parts.append(self.read(sentence, tree))
            except Mistake as mistake:
                self.scope.mistakes.append(mistake)
        if len(parts) < len(trees):
            raise Mistake
        return parts

    def subject(self, sentence: Sentence, tree: Tree) -> str:
        """The name that a test is about."""
        if not isinstance(tree, int) or self._is_literal(sentence, tree):
            return self.formulas.name_of(self.formulas.read(sentence, tree))
        name = self.scope.name(sentence, tree)
        if name in self.scope.decisions and self.scope.decisions[name].traits.gives_list:
            message = f"{name!r} is a list; test it with HAS and a class, or with count({print_name(name)})"
            raise sentence.error(tree, "type", message)
        if name in self.scope.lists:
            raise sentence.error(
                tree, "type", f"{name!r} is a list; it goes after IN, STARTS WITH, ENDS WITH or CONTAINS"
            )
        if isinstance(name, Formula) and isinstance(name.definition, Reasons):
            raise sentence.error(
                tree, "type", f"{name} is wording for people; OUTPUT can list it, but no rule can test it"
            )
        return name

    def _is_literal(self, sentence: Sentence, at: int) -> bool:
        return sentence.word(at) not in self.scope.domains and literal(sentence.tokens[at]) is not None

    def _alone(self, sentence: Sentence, at: int) -> Condition:
        if not self.scope.knows(sentence.word(at)) and (mistake := self._short_list(sentence, at)):
            raise mistake
        name = self.subject(sentence, at)
        if not self.scope.domains[name].boolean:
            message = f"{name!r} is not true or false, so it needs a test such as =, <, IN or IS MISSING"
            raise sentence.error(at, "type", message)
        return Compare(name, "=", ALONE)

    def _short_list(self, sentence: Sentence, at: int) -> Mistake | None:
        """For the last word of `country = FR OR DE`."""
        if at < 4 or sentence.kinds[at - 1] != "OR" or sentence.tokens[at - 3] != "=":
            return None
        name, _, first, _, second = sentence.tokens[at - 4 : at + 1]
        domain = self.scope.domains.get(sentence.word(at - 4))
        if domain is None or not (sentence.word(at) in domain.values or self._spells_a_value(sentence, at)):
            return None
        return sentence.error(at, "syntax", f"OR joins whole tests; write {name} IN {{{first}, {second}}}")

    def _maybe_missing(self, sentence: Sentence, tree: Tree) -> str:
        if isinstance(tree, int):
            decision = self.scope.decisions.get(sentence.word(tree))
            if decision and decision.traits.gives_list:
                return self.formulas.count_of(self.scope.name(sentence, tree))
        if isinstance(tree, int) or tree[0] in ARITHMETIC:
            return self.subject(sentence, tree)
        condition = self.read(sentence, tree)
        if isinstance(condition, Compare) and isinstance(condition.name, Formula) and condition.name.denial:
            return condition.name
        return self.scope.hidden(
            f"({print_condition(condition, self.scope.domains)})", Holds(condition), BOOLEAN
        )

    def _comparison(self, sentence: Sentence, left: Tree, sign: int, right: Tree) -> Condition:
        if type(left) is not int or type(right) is not int or sentence.kinds[right - 1] == "(":
            return self._either_way(sentence, left, sign, right)
        tokens = sentence.tokens
        key = tokens[left], tokens[sign], tokens[right]
        if key not in self._seen or self.scope.mentions is not None:
            self._seen[key] = self._either_way(sentence, left, sign, right)
        return self._seen[key]

    def _either_way(self, sentence: Sentence, left: Tree, sign: int, right: Tree) -> Condition:
        """`5 < x` is `x > 5`."""
        op = _operator(sentence, sign)
        if self._is_fixed(sentence, left) and not self._is_fixed(sentence, right):
            return self._compare(sentence, right, MIRRORED[op], sign, left)
        return self._compare(sentence, left, op, sign, right)

    def _is_fixed(self, sentence: Sentence, tree: Tree) -> bool:
        """Whether it is one word, and not the name of something that varies."""
        if not isinstance(tree, int):
            return False
        word = sentence.word(tree)
        return word in self.scope.constants or (
            not self.scope.knows(word) and self._spells_a_value(sentence, tree)
        )

    def _spells_a_value(self, sentence: Sentence, at: int) -> bool:
        return sentence.quoted(at) or literal(sentence.tokens[at]) is not None

    def _compare(self, sentence: Sentence, left: Tree, op: Operator, sign: int, right: Tree) -> Condition:
        scope = self.scope
        name = self.subject(sentence, left)
        domain = scope.domains[name]
        if not domain.numeric and op not in ("=", "!="):
            scope.refuse_numeral_classes(sentence, first_token(left), name)
        if isinstance(right, int) and scope.is_constant(sentence, right, name):
            test = Compare(name, op, scope.constant(sentence, right, name))
            if test.is_bound and not (domain.numeric or domain.ordered):
                raise _no_order(sentence, test, domain, sign, right)
            return test
        if not domain.numeric:
            return self._two_categories(sentence, name, op, sign, right)
        other = self.formulas.read_like(sentence, right, name)
        constant = self.formulas.folded(other)
        if constant is not None:
            return Compare(name, op, constant)
        first, affirmed = self.formulas.read(sentence, left).expression, _AFFIRMED[op]
        texts = (
            f"{print_expression(first)} {each} {print_expression(other.expression)}"
            for each in (affirmed, OPPOSITE[affirmed])
        )
        return self._hidden_test(
            Comparison(first, affirmed, other.expression), *texts, negated=op != affirmed
        )

    def _two_categories(
        self, sentence: Sentence, name: str, op: Operator, sign: int, right: Tree
    ) -> Condition:
        if not isinstance(right, int):
            advice = (
                "for a list, write IN" if right[0] == "constants" else "text with signs goes in double quotes"
            )
            message = f"{name!r} is {describe(self.scope.domains[name])}, and this is not; {advice}"
            raise sentence.error(first_token(right), "type", message)
        other = self.subject(sentence, right)
        ours, theirs = self.scope.domains[name], self.scope.domains[other]
        if theirs.numeric:
            message = (
                f"{name!r} is {describe(ours)}, and {other!r} is {describe(theirs)}; for text, use quotes"
            )
            raise sentence.error(right, "type", message)
        spelled = print_name(other)
        spelled = spelled if spelled == other else f"({spelled})"  # quotes alone would make it text
        if op in ("=", "!="):
            texts = (f"{print_name(name)} {each} {spelled}" for each in ("=", "!="))
            return self._hidden_test(_sameness(name, ours, other, theirs), *texts, negated=op == "!=")
        if not (ours.ordered and theirs.ordered and ours.values == theirs.values):
            message = f"{op} needs {name!r} and {other!r} to be one ordered set, such as {{low < high}}"
            raise sentence.error(sign, "type", message)
        pairs = [all_of([Compare(name, op, value), Compare(other, "=", value)]) for value in ours.values]
        text = f"{print_name(name)} {op} {spelled}"
        return self._hidden_test(Holds(any_of(pairs)), text, f"NOT {text}", negated=False)

    def _hidden_test(self, definition: Definition, text: str, denial: str, *, negated: bool) -> Compare:
        return Compare(self.scope.hidden(text, definition, BOOLEAN, denial), "!=" if negated else "=", ALONE)

    def _range(
        self, sentence: Sentence, left: Tree, first: int, middle: Tree, second: int, right: Tree
    ) -> Condition:
        """`a <= x < b` or `b > x >= a`, as the lower bound and then the upper."""
        opening, closing = _operator(sentence, first), _operator(sentence, second)
        rising = {opening, closing} <= {"<", "<="}
        if not rising and not {opening, closing} <= {">", ">="}:
            raise sentence.error(second, "syntax", "a range runs one way, as in 10 <= x < 20")
        start = self._compare(sentence, middle, MIRRORED[opening], first, left)
        end = self._compare(sentence, middle, closing, second, right)
        return all_of([start, end] if rising else [end, start])

    def _list(self, sentence: Sentence, tree: Tree, name: str) -> tuple[Value, ...]:
        scope = self.scope
        if not isinstance(tree, int) and tree[0] == "constants":
            return tuple(scope.constant(sentence, at, name) for at in tree[1:])
        if isinstance(tree, int) and sentence.word(tree) in scope.lists:
            let = scope.name(sentence, tree)
            declaration, ats = scope.list_tokens.get(let, (sentence, ()))
            for at in () if scope.domains[name].numeric else ats:
                scope.mention(declaration, at, name, declaration.word(at))
            return named_list(
                let, [scope.read_word(sentence, tree, str(word), name) for word in scope.lists[let]]
            )
        if isinstance(tree, int) and sentence.word(tree) in scope.broken_names:
            raise Mistake
        known = did_you_mean(sentence.word(tree), scope.lists) if isinstance(tree, int) else ""
        message = f"IN needs a list, such as {{a, b}}, or the name of one{known}"
        raise sentence.error(first_token(tree), "type", message)

    def _pattern(
        self, sentence: Sentence, subject: Tree, position_at: int, tree: Tree, negated: bool
    ) -> Condition:
        name, position = self.subject(sentence, subject), _POSITIONS[sentence.kinds[position_at]]
        if self.scope.domains[name].numeric:
            raise sentence.error(position_at, "type", f"{position} needs text; declare {name!r} as TEXT")
        texts: tuple[str, ...]
        if isinstance(tree, int) and not sentence.quoted(tree) and sentence.word(tree) in self.scope.lists:
            let = self.scope.name(sentence, tree)
            texts, spelled = named_list(let, _with_sigmas(self.scope.lists[let])), print_name(let)
        elif isinstance(tree, int):
            texts = _with_sigmas([self._text(sentence, tree)])
            spelled = print_value(texts[0], _TEXT)
        elif tree[0] == "constants":
            written = [self._text(sentence, at) for at in tree[1:]]
            texts, spelled = _with_sigmas(written), print_list(written, _TEXT)
        else:
            raise sentence.error(first_token(tree), "type", f"{position} needs a text, or a list of texts")
        text, denial = (f"{print_name(name)} {word}{position} {spelled}" for word in ("", "NOT "))
        return self._hidden_test(Pattern(name, position, texts), text, denial, negated=negated)

    def _text(self, sentence: Sentence, at: int) -> str:
        """One text of a pattern."""
        scope, word = self.scope, sentence.word(at)
        if sentence.quoted(at):
            return written_text(word, print_quoted(word))
        if word not in scope.domains:
            return word
        if word not in scope.constants:
            message = f"{word!r} is a name, and a pattern must be a constant; for text, use quotes"
            raise sentence.error(at, "not-a-constant", message)
        value = scope.constants[scope.name(sentence, at)]
        text = value if isinstance(value, str) else print_value(value, scope.domains[word])
        return written_text(text, print_name(word), (word,))

    def _has(self, sentence: Sentence, subject: Tree, value_at: int, negated: bool) -> Condition:
        name = self.formulas.list_decision(sentence, subject, "HAS")
        value = self.scope.constant(sentence, value_at, name, "class")
        assert isinstance(value, str)
        text, denial = (
            f"{print_name(name)} {word} {print_value(value, _TEXT)}" for word in ("HAS", "NOT HAS")
        )
        return self._hidden_test(Has(name, value), text, denial, negated=negated)


def _with_sigmas(texts: Sequence[str]) -> tuple[str, ...]:
    """A Greek Σ has two lower cases, and a pattern's last letter need not be the last of a word."""
    stems = [text.lower()[:-1] for text in texts if text.lower().endswith(_SIGMAS)]
    return (*texts, *(stem + sigma for stem in stems for sigma in _SIGMAS))


def _sameness(left: str, ours: Domain, right: str, theirs: Domain) -> Definition:
    """Letter case is forgiven, unless it is all that tells two members of a set apart."""
    for domain in (ours, theirs):
        if len(set(map(fold, domain.values))) < len(domain.values):
            shared = [
                v
                for v in domain.values
                if all(each.kind is Kind.TEXT or v in each.values for each in (ours, theirs))
            ]
            return Holds(
                any_of(all_of([Compare(left, "=", value), Compare(right, "=", value)]) for value in shared)
            )
    return SameText(left, right)


def _no_order(sentence: Sentence, test: Compare, domain: Domain, sign_at: int, value_at: int) -> Mistake:
    text = str(test.value)
    if domain.kind is Kind.TEXT and _LIKE_A_DATE.fullmatch(text) and read_date(text) is None:
        return sentence.error(value_at, "type", f"{text!r} is not {Domain(Kind.DATE).scale.wanted}")
    if domain.kind is Kind.TEXT and (mistake := dressed_constant(sentence, value_at)):
        return mistake
    advice = "declare the order of its values, as in {low < medium < high}"
    message = f"{test.name!r} has no order, so {test.op} does not apply; {advice}"
    return clock_habit(sentence, value_at) or sentence.error(sign_at, "type", message)


def _operator(sentence: Sentence, at: int) -> Operator:
    token = sentence.tokens[at]
    if token in OPERATORS:
        return OPERATORS[token]
    guess = next((op for op in ("<=", ">=", "!=") if op[0] in token), "=")
    raise sentence.error(at, "syntax", f"unknown operator {token!r}; did you mean {guess!r}?", guess)
