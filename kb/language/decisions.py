"""Reads a DECIDE line and the rules under it, refusing what its policy would ignore or cannot use."""

from collections.abc import Container, Iterable
from dataclasses import replace
from decimal import Decimal
from typing import NamedTuple

from kb.language.conditions import ConditionReader
from kb.language.declarations import check_case, read_domain
from kb.language.grammar import Node
from kb.language.limits import MAX_CONDITIONS, MAX_COUNT, MAX_WEIGHT_DIGITS
from kb.language.outline import BROKEN, Entry
from kb.language.printer import print_word
from kb.language.rewriting import misfit
from kb.language.scanner import Mistake, Sentence
from kb.language.scope import Scope, expect_equals, first_token, unknown
from kb.model import (
    TRUE,
    Block,
    Body,
    Computed,
    Conclusion,
    Condition,
    Counts,
    Decision,
    Domain,
    Finding,
    FromModel,
    Kind,
    NamedModel,
    PointScale,
    Policy,
    Role,
    Rule,
    Source,
)
from kb.model.spelling import read_amount, read_date, read_number

_EXPONENT_LENGTH = 4  # characters; Decimal refuses a much longer exponent
_PLAIN_DOMAINS = tuple(map(Domain, (Kind.NUMBER, Kind.DATE, Kind.DATETIME, Kind.TIME)))
_TEST_COUNTERS = (("compare", "IN", "IS"), ("IF", "AND", "OR"))  # a name alone is a test without a sign
_ROLES = {
    "if_rule": Role.IF,
    "if_block": Role.IF,
    "else_rule": Role.ELSE,
    "else_block": Role.ELSE,
    "override_rule": Role.OVERRIDE,
    "default_rule": Role.DEFAULT,
    "model_rule": Role.DEFAULT,
    "always_rule": Role.ALWAYS,
}


class _Conclusion(NamedTuple):
    """The grammar's `conclusion`: token positions and trees."""

    name_at: int
    equals_at: int
    value: Node | int
    weight_at: int | None
    endings: tuple[Node, ...]  # its counts and its BECAUSE, in either order

    @staticmethod
    def of(rule: Entry) -> "_Conclusion":
        tree = rule.tree[-1]
        return _Conclusion(tree[1], tree[2], tree[3], tree[4], tree[5:])


def read_header(entry: Entry, models: dict[str, NamedModel], scope: Scope) -> Decision:
    """The decision without its rules."""
    sentence = entry.sentence
    rules = [each for each in entry.walk() if each.kind.endswith("_rule")]
    if entry.kind == "headless":
        if not rules:
            raise Mistake
        name = rules[0].sentence.word(_target(rules[0]))
        domain, quoted = _domain_from_use(rules, name, models, scope)
        source = Source(file=sentence.file)
        return Decision(name, domain, (), Policy.ORDER, quoted, declared=False, headed=False, source=source)
    _, name_at, domain_tree, policy_at, scale_tree = entry.tree
    name = sentence.word(name_at)
    word = "ORDER" if policy_at is None else sentence.word(policy_at).upper()
    if word not in Policy.__members__:
        raise unknown(sentence, policy_at, "policy", list(Policy.__members__))
    policy = Policy(word)
    if domain_tree is None:
        if not rules:
            raise sentence.error(name_at, "no-rules", f"{name!r} has no rules and no classes; add some")
        domain, quoted = Domain(Kind.NUMBER), False
        if policy.traits.decides_classes:
            domain, quoted = _domain_from_use(rules, name, models, scope)
    else:
        domain = read_domain(sentence, domain_tree, name, scope)
        quoted = any(map(sentence.quoted, range(name_at + 1, policy_at or len(sentence.tokens))))
    if domain.kind is not Kind.SET and domain not in _PLAIN_DOMAINS:
        message = "a decision is a set of classes, or a plain NUMBER, DATE, DATETIME or TIME"
        if domain.kind is Kind.INTEGER:
            message += "; write NUMBER"
        raise sentence.error(domain_tree[1], "type", message)
    if reason := misfit(policy, domain):
        raise sentence.error(policy_at, "policy", reason)
    if domain.kind is Kind.DATE:  # a rule may conclude `start + 0.5`
        domain = replace(domain, fractional=any(not _is_date(rule) for rule in rules))
    header = Decision(name, domain, (), policy, quoted, domain_tree is not None, source=sentence.source)
    return header if scale_tree is None else replace(header, scale=_scale(sentence, scale_tree, header))


def _is_date(rule: Entry) -> bool:
    value = None if rule.kind == "model_rule" else _Conclusion.of(rule).value
    return isinstance(value, int) and read_date(rule.sentence.word(value)) is not None


def _scale(sentence: Sentence, tree: Node, header: Decision) -> PointScale:
    keyword = sentence.kinds.index("SCALE", 2 if sentence.kinds[1] == "SCALE" else 0)
    if not header.traits.scorecard or len(header.classes) != 2:
        raise sentence.error(keyword, "policy", "SCALE needs BY POINTS and two classes")
    scale = PointScale(*(_decimal(sentence, at, "SCALE") for at in tree[1:]))
    for at, number in zip(tree[2:], scale[1:], strict=True):
        if number <= 0:
            raise sentence.error(
                at, "type", "the odds after AT and the points after DOUBLING must be positive"
            )
    return scale


def _decimal(sentence: Sentence, at: int, keyword: str) -> Decimal:
    text = sentence.word(at)
    if read_number(text) is None or len(text.lower().partition("e")[2]) > _EXPONENT_LENGTH:
        raise sentence.error(at, "type", f"{keyword} needs a number, not {text!r}")
    number = Decimal(text)
    whole_digits, decimals = number.adjusted() + 1, -int(number.as_tuple().exponent)
    if max(whole_digits, decimals) > MAX_WEIGHT_DIGITS:
        message = f"a {keyword} may have {MAX_WEIGHT_DIGITS} digits on each side of the point"
        raise sentence.error(at, "limit", message)
    return number


def _only(sentence: Sentence, trees: Iterable[Node | None], kind: str) -> Node | None:
    found = [tree for tree in trees if tree is not None and tree[0] == kind]
    if len(found) > 1:
        what = "BECAUSE" if kind == "because" else "list of counts"
        raise sentence.error(first_token(found[1]), "duplicate", f"there is already a {what}; remove one")
    return found[0] if found else None


def _wording(sentence: Sentence, trees: Iterable[Node | None]) -> str | None:
    because = _only(sentence, trees, "because")
    return None if because is None else sentence.word(because[1])


def _target(rule: Entry) -> int:
    """The position of the name that a rule concludes."""
    at: int = rule.tree[2] if rule.kind == "model_rule" else _Conclusion.of(rule).name_at
    return at


def _domain_from_use(
    rules: list[Entry], name: str, models: dict[str, NamedModel], scope: Scope
) -> tuple[Domain, bool]:
    """The classes that rules conclude, then those that they only count; and whether any is in quotes.

    If a rule concludes a formula, it is a NUMBER.
    """
    concluded: list[str] = []
    counted: list[str] = []
    spellings: dict[str, str] = {}
    quoted = False
    for rule in rules:
        sentence = rule.sentence
        with scope:
            if sentence.word(_target(rule)) != name:
                continue
            if rule.kind == "model_rule":
                model = models.get(sentence.word(rule.tree[3]))
                counted += model.scorer.classes if model else ()
                continue
            conclusion = _Conclusion.of(rule)
            if not isinstance(conclusion.value, int):
                return Domain(Kind.NUMBER), False
            concluded.append(sentence.word(conclusion.value))
            counts = _only(sentence, conclusion.endings, "counts") or ()
            counted += [sentence.word(class_at) for _, class_at, _ in counts[1:]]
            quoted |= sentence.quoted(conclusion.value)
            check_case(sentence, conclusion.value, spellings, "classes")
    return Domain(Kind.SET, tuple(dict.fromkeys(concluded + counted))), quoted


def concludes_numbers(entry: Entry, header: Decision, numbers: Container[str], scope: Scope) -> bool:
    """Whether `fee = price` beside `fee = 0` means a number, and not the classes `price` and `0`.

    `numbers` are the names that hold one.
    """
    if header.declared or header.domain.numeric or not header.traits.decides_numbers:
        return False
    are_names = set()
    for rule in (each for each in entry.walk() if each.kind.endswith("_rule")):
        if rule.kind == "model_rule":
            return False
        sentence, (_, _, value, _, endings) = rule.sentence, _Conclusion.of(rule)
        counted = [count[1] for ending in endings if ending[0] == "counts" for count in ending[1:]]
        if not isinstance(value, int) or any(sentence.word(at).lower() != "rows" for at in counted):
            return False
        word = sentence.word(value)
        is_name = read_amount(word) is None
        if is_name and word not in numbers and not scope.is_subtraction(word):
            return False
        are_names.add(is_name)
    return len(are_names) == 2  # names alone may well be classes, as in `largest = width`


class RuleReader:
    """Reads the statements under one decision."""

    def __init__(self, header: Decision, conditions: ConditionReader, models: dict[str, NamedModel]) -> None:
        self.header = header
        self.conditions = conditions
        self.scope = conditions.scope
        self.models = models
        self.taken: dict[object, int] = {}  # what may stand only once, with its line
        self.written_out = 0

    def decision(self, entry: Entry) -> Decision:
        decision = replace(self.header, body=self._body(entry.children, 0))
        if decision.always and decision.default:
            message = "with ALWAYS there is always a value, so DEFAULT would be ignored; remove it"
            source = decision.default.source
            self.scope.mistakes.append(
                Mistake(Finding("policy", "error", message, source.line, source.column, file=source.file))
            )
        return decision

    def _body(self, entries: list[Entry], tests_on_path: int) -> Body:
        body: list[Rule | Block] = []
        after_if = after_else = False
        earlier_tests = 0  # an ELSE written out repeats them all
        for entry in entries:
            role, sentence = _ROLES.get(entry.kind), entry.sentence  # a broken statement has no role
            own_tests = max(sum(map(sentence.kinds.count, words)) for words in _TEST_COUNTERS)
            size = tests_on_path + own_tests + (earlier_tests if role is Role.ELSE else 0)
            inner = self._body(entry.children, size) if entry.children else ()
            with self.scope:
                if role in (Role.IF, Role.ELSE) and after_else:
                    raise sentence.error(0, "else", "ELSE must come last; move this line above it")
                if role is Role.ELSE and not after_if:
                    raise sentence.error(0, "else", "ELSE needs an IF above it, at the same indentation")
                self._count(sentence, 0 if entry.children else size)
                if role is not None:
                    is_block = entry.kind.endswith("_block")
                    body.append(self._block(entry, role, inner) if is_block else self._rule(entry, role))
            after_if |= role is Role.IF or entry.tree is BROKEN
            after_else |= role is Role.ELSE
            earlier_tests += own_tests
        return tuple(body)

    def _count(self, sentence: Sentence, conditions: int) -> None:
        """Only the statement that passes the limit gets the error."""
        self.written_out += conditions
        if self.written_out - conditions <= MAX_CONDITIONS < self.written_out:
            message = f"with blocks and ELSE written out, a decision may hold {MAX_CONDITIONS:,} conditions"
            raise sentence.error(0, "limit", message)

    def _block(self, entry: Entry, role: Role, body: Body) -> Block:
        sentence = entry.sentence
        condition = self.conditions.read(sentence, entry.tree[2]) if role is Role.IF else TRUE
        if entry.tree[1] is not None:
            raise sentence.error(0, "syntax", "a block takes no name; name the rules inside it")
        if not entry.children:
            message = "this block is empty; indent its rules under it, or write THEN for the colon"
            raise sentence.error(len(sentence.tokens) - 1, "indentation", message)
        because = _wording(sentence, entry.tree[3 if role is Role.IF else 2 :])
        return Block(condition, body, role, sentence.source, because)

    def _rule(self, entry: Entry, role: Role) -> Rule:
        sentence, tree, scope = entry.sentence, entry.tree, self.scope
        name = None if tree[1] is None else sentence.word(tree[1])
        # It stays None after a mistake in it, and the rest of the rule is still checked.
        condition: Condition | None = None if role in (Role.IF, Role.OVERRIDE) else TRUE
        with scope:
            if name is not None:
                self._once(name, sentence, tree[1], f"there is already a rule named {name!r}", "rename one")
        with scope:
            condition = condition or self.conditions.read(sentence, tree[2])
        self._check_target(sentence, _target(entry))
        if role is Role.DEFAULT:
            self._once(("DEFAULT",), sentence, 0, "there is already a DEFAULT", "remove one")
            if self.header.traits.scorecard:
                message = "POINTS decides every row, so DEFAULT would be ignored; use ALWAYS with a WEIGHT"
                raise sentence.error(0, "policy", message)
        if entry.kind == "model_rule":
            model = self._model(sentence, tree[3])
            return Rule(TRUE, FromModel(model), None, role, name, source=sentence.source)
        _, equals, value, weight_at, endings = _Conclusion.of(entry)
        expect_equals(sentence, equals)
        conclusion = self._conclusion(sentence, value)
        if role is Role.ALWAYS:
            if not self.header.traits.takes_always:
                raise sentence.error(0, "policy", "ALWAYS needs BY POINTS, SUM, MIN or MAX; use DEFAULT")
            if self.header.traits.scorecard:
                self._once(
                    ("ALWAYS", conclusion), sentence, 0, "this class already has an ALWAYS", "add them up"
                )
        counts_tree = _only(sentence, endings, "counts")
        weight = None if weight_at is None else self._weight(sentence, weight_at, role)
        counts = None if counts_tree is None else self._counts(sentence, counts_tree)
        if counts is None and self.header.traits.votes_with_counts and role in (Role.IF, Role.ELSE):
            message = f"BY COUNTS needs counts on each rule; add [{print_word(str(conclusion))}: 10] or so"
            raise sentence.error(len(sentence.tokens), "policy", message)
        if condition is None:
            raise Mistake
        return Rule(
            condition, conclusion, counts, role, name, weight, sentence.source, _wording(sentence, endings)
        )

    def _conclusion(self, sentence: Sentence, tree: Node | int) -> Conclusion:
        name, domain, formulas = self.header.name, self.header.domain, self.conditions.formulas
        if isinstance(tree, int) and (not domain.numeric or self.scope.is_constant(sentence, tree, name)):
            return self.scope.constant(sentence, tree, name, "class")
        if not domain.numeric:
            message = f"{name!r} has classes, and takes no formula; write DECIDE {print_word(name)}: NUMBER"
            raise sentence.error(first_token(tree), "type", message)
        typed = formulas.read_like(sentence, tree, name)
        constant = formulas.folded(typed)
        return Computed(formulas.name_of(typed)) if constant is None else constant

    def _once(self, key: object, sentence: Sentence, at: int, what: str, advice: str) -> None:
        line = sentence.line
        if self.taken.setdefault(key, line) != line:
            raise sentence.error(at, "duplicate", f"{what}, on line {self.taken[key]}; {advice}")

    def _check_target(self, sentence: Sentence, at: int) -> None:
        name, word = self.header.name, sentence.word(at)
        if word != name:
            message = (
                f"this rule concludes {word!r} among the rules for {name!r}; "
                "correct the name, or give each decision its own DECIDE line"
            )
            raise sentence.error(at, "wrong-decision", message, print_word(name))
        self.scope.mention(sentence, at, name)

    def _model(self, sentence: Sentence, at: int) -> str:
        name = sentence.word(at)
        if name in self.scope.broken_names:
            raise Mistake
        if name not in self.models:
            raise unknown(sentence, at, "model", list(self.models), 'add MODEL name FROM "its.model.json"')
        if self.header.traits.gives_list:
            raise sentence.error(
                at, "policy", "a model gives one class, so it cannot be the DEFAULT of BY ALL"
            )
        foreign = [each for each in self.models[name].scorer.classes if each not in self.header.classes]
        if foreign:
            message = f"the model's class {foreign[0]!r} is not a class of {self.header.name!r}; declare it"
            raise sentence.error(at, "unknown-class", message)
        self.scope.mention(sentence, at, name)
        return name

    def _weight(self, sentence: Sentence, at: int, role: Role) -> Decimal:
        policy = self.header.policy
        keyword = at - 2 if sentence.kinds[at - 1] == "+" else at - 1
        if not policy.traits.weighted:
            message = f"BY {policy} would ignore this WEIGHT; remove it, or decide BY VOTE or BY POINTS"
            raise sentence.error(keyword, "policy", message)
        if role in (Role.OVERRIDE, Role.DEFAULT):
            raise sentence.error(keyword, "policy", f"{role} does not vote; remove its WEIGHT")
        weight = _decimal(sentence, at, "WEIGHT")
        if not policy.traits.scorecard and weight <= 0:
            raise sentence.error(at, "policy", "a vote must be positive; BY POINTS takes either sign")
        return weight

    def _counts(self, sentence: Sentence, tree: Node) -> Counts:
        counts: dict[str, float] = {}
        for _, key, amount in tree[1:]:
            if not self.header.domain.numeric:
                name = str(self.scope.constant(sentence, key, self.header.name, "class"))
            elif (name := sentence.word(key).lower()) != "rows":
                raise sentence.error(key, "type", "a rule for a number counts [rows: n]", "rows")
            number = read_number(sentence.tokens[amount])
            if number is None or not 0 <= number < MAX_COUNT:
                raise sentence.error(amount, "type", "a count is a number, zero or more")
            if name in counts:
                raise sentence.error(key, "duplicate", f"{name!r} is counted twice; remove one")
            counts[name] = float(number)
        return tuple(counts.items())
