"""RuleFile -> text, in the one style that learners and `kb fmt` write."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import assert_never

from kb.collector import collector_paused
from kb.language.grammar import RESERVED, is_word
from kb.language.layout import (
    GAP,
    JOINT,
    LINE_WIDTH,
    RuleText,
    aligned,
    comment_line,
    commented,
    ended,
    unwrapped,
    wrap,
)
from kb.model import (
    FALSE,
    TRUE,
    And,
    Block,
    Body,
    CalendarCall,
    Call,
    Compare,
    Comparison,
    Computed,
    Condition,
    Count,
    Counts,
    Decision,
    Domain,
    Expect,
    Expression,
    Formula,
    FromModel,
    Has,
    Holds,
    Input,
    Items,
    Kind,
    Let,
    Member,
    Missing,
    NamedModel,
    Not,
    Or,
    Output,
    Pattern,
    Points,
    Reasons,
    Role,
    Rule,
    RuleFile,
    SameText,
    Share,
    Test,
    Text,
    Trend,
    Use,
    Value,
    constants,
)
from kb.model.condition import MIRRORED, NamedList
from kb.model.decision import PLAIN_SCALE
from kb.model.expression import unguarded
from kb.model.number import Written
from kb.model.spelling import read_date, read_number, spell_number


@collector_paused()
def print_file(file: RuleFile) -> str:
    printer = _Printer(file.domains)
    lines = [*map(comment_line, file.head), ""]
    previous: type | None = None
    for statement in file.statements:
        if statement.source.file or (isinstance(statement, Input) and not statement.declared):
            continue
        sort = Expect if isinstance(statement, Trend) else type(statement)
        if sort is not previous or previous is Decision:
            lines.append("")
        previous = sort
        if isinstance(statement, Decision):
            lines += printer.decision(statement)
        else:
            text = wrap(printer.declaration(statement), LINE_WIDTH, 4)
            lines += commented(text, statement.source, "")
    lines += map(comment_line, file.tail)
    # No empty line opens the file, or follows another.
    kept = [line for before, line in pairwise(["", *lines]) if line or before]
    return "\n".join(kept).rstrip("\n") + "\n"


def print_condition(condition: Condition, domains: Mapping[str, Domain]) -> str:
    return unwrapped(_Printer(domains).condition(condition))


def print_rule(rule: Rule, decision: Decision, domains: Mapping[str, Domain]) -> str:
    """One rule on one line, without its comments."""
    start, then, counts, because = _Printer(domains).rule(rule, decision, 0)
    return unwrapped(ended(f"{start} {then}" if then else start, counts, because))


def print_declaration(
    statement: Input | Let | NamedModel | Expect | Trend | Use | Output, domains: Mapping[str, Domain]
) -> str:
    return unwrapped(_Printer(domains).declaration(statement))


def print_definition(let: Let, domains: Mapping[str, Domain]) -> str:
    """What follows the `=` of a LET."""
    return unwrapped(_Printer(domains).definition(let))


def print_conclusion(conclusion: Value | Computed, domain: Domain) -> str:
    return (
        print_name(conclusion.name) if isinstance(conclusion, Computed) else print_value(conclusion, domain)
    )


def print_value(value: Value, domain: Domain) -> str:
    if isinstance(value, Written) and value.text:
        return value.text
    return print_word(value) if isinstance(value, str) else domain.spell(value)


def print_list(values: Sequence[Value], domain: Domain) -> str:
    return unwrapped(_list(values, [print_value(value, domain) for value in values]))


def _list(values: Sequence[Value], texts: Sequence[str]) -> str:
    return print_name(values.name) if isinstance(values, NamedList) else "{" + f",{GAP}".join(texts) + "}"


def print_counts(counts: Counts) -> str:
    return f"[{', '.join(map(_count, counts))}]"


@lru_cache(maxsize=1 << 14)
def _count(count: tuple[str, float]) -> str:
    return f"{print_word(count[0])}: {spell_number(count[1])}"


def print_expression(expression: Expression, binding: int = 0) -> str:
    """`binding` is the precedence of the operator around it. Operators group from the left."""
    expression = unguarded(expression)
    if isinstance(expression, Call) and (own := expression.function.signature.precedence):
        left, right = expression.arguments
        text = f"{print_expression(left, own)} {expression.function} {print_expression(right, own + 1)}"
        return f"({text})" if own < binding else text
    if isinstance(expression, Call | CalendarCall):
        name = expression.function if isinstance(expression, Call) else expression.name
        return f"{name}({', '.join(map(print_expression, expression.arguments))})"
    if not isinstance(expression, str):
        return print_value(expression, Domain(Kind.NUMBER))
    return print_quoted(expression) if expression == "-" else print_name(expression)


def print_domain(domain: Domain, quoted: bool = False) -> str:
    return unwrapped(_domain(domain, quoted))


def print_word(text: str) -> str:
    """A name or category, in quotes unless it is a bare word. A formula prints as it is."""
    if isinstance(text, Formula) and not isinstance(text.definition, Share | Points | Reasons):
        return text
    return _word(str(text))


@lru_cache(maxsize=1 << 16)
def _word(text: str) -> str:
    return text if is_word(text) and text.upper() not in RESERVED else print_quoted(text)


def print_name(name: str) -> str:
    return print_word(name) if isinstance(name, Formula) else _plain_name(name)


@lru_cache(maxsize=1 << 12)
def _plain_name(name: str) -> str:
    return print_word(name) if read_number(name) is None and read_date(name) is None else print_quoted(name)


def print_quoted(text: str) -> str:
    escaped = json.dumps(text, ensure_ascii=False)
    return "".join(each if each.isprintable() else json.dumps(each)[1:-1] for each in escaped)


def _domain(domain: Domain, quoted: bool = False) -> str:
    if domain.kind is Kind.SET:
        words = map(print_quoted if quoted else print_word, domain.values)
        return "{" + (f" <{GAP}" if domain.ordered else f",{GAP}").join(words) + "}"
    bounds = (("FROM", domain.low), ("TO", domain.high))
    ends = [f" {word} {print_value(end, domain)}" for word, end in bounds if math.isfinite(end)]
    return domain.kind + "".join(ends)


class _Printer:
    def __init__(self, domains: Mapping[str, Domain]) -> None:
        self.domains = domains

    def declaration(self, statement: Input | Let | NamedModel | Expect | Trend | Use | Output) -> str:
        match statement:
            case Input(name, domain):
                marks = {
                    "OPTIONAL": domain.optional,
                    "FIXED": statement.fixed,
                    "PROTECTED": statement.protected,
                }
                return " ".join([f"INPUT {print_name(name)}: {_domain(domain)}", *filter(marks.get, marks)])
            case Let(name):
                return f"LET {print_name(name)} = {self.definition(statement)}"
            case NamedModel(name, path):
                return f"MODEL {print_name(name)} FROM {print_quoted(path)}"
            case Expect(conclusion, when):
                return f"EXPECT {self.condition(conclusion)}{self._when(when)}"
            case Trend(name, rises, given, when):
                claim = f"{print_name(name)} {'RISES' if rises else 'FALLS'} WITH {print_name(given)}"
                return f"EXPECT {claim}{self._when(when)}"
            case Use(path):
                return f"USE {print_quoted(path)}"
            case Output(names):
                return f"OUTPUT {', '.join(map(print_name, names))}"
            case _:
                assert_never(statement)

    def _when(self, when: Condition) -> str:
        return "" if when == TRUE else f" WHEN {self.condition(when)}"

    def definition(self, let: Let) -> str:
        match definition := let.definition:
            case float() | int() | str() | Call() | CalendarCall():
                return print_expression(definition)
            case Text(value):
                return print_quoted(value)
            case Items(words):
                return _list(words, [print_value(word, let.domain) for word in words])
            case Holds(condition) if condition in (TRUE, FALSE):
                return "true" if condition == TRUE else "false"
            case Holds(condition):
                return self.condition(condition)
            case Comparison() | SameText() | Pattern() | Has() | Count() | Share() | Points() | Reasons():
                return print_name(let.name)  # only hidden LETs have these
            case _:
                assert_never(definition)

    def decision(self, decision: Decision) -> Iterator[str]:
        if decision.headed:
            domain = f": {_domain(decision.domain, decision.quoted)}" if decision.declared else ""
            header = f"DECIDE {print_name(decision.name)}{domain} BY {decision.policy}"
            header += "" if decision.scale == PLAIN_SCALE else f" {decision.scale}"
            yield from commented(wrap(header, LINE_WIDTH, 4), decision.source, "")
        lines: list[str] = []
        self._body(decision.body, decision, "  " if decision.headed else "", lines)
        yield from lines

    def _body(self, body: Body, decision: Decision, margin: str, lines: list[str]) -> None:
        run: list[Rule] = []  # rules that are aligned together
        for item in body:
            if run and (isinstance(item, Block) or "" in item.source.above):
                lines += self._aligned(run, decision, margin)
                run = []
            if isinstance(item, Rule):
                run.append(item)
                continue
            opener = "ELSE" if item.role is Role.ELSE else f"IF {self.condition(item.condition)}"
            lines += commented(
                wrap(ended(opener, "", _because(item)) + ":", LINE_WIDTH, 4), item.source, margin
            )
            self._body(item.body, decision, margin + "  ", lines)
        if run:
            lines += self._aligned(run, decision, margin)

    def _aligned(self, run: list[Rule], decision: Decision, margin: str) -> list[str]:
        labels = [len(print_word(rule.name)) + len(": ") for rule in run if rule.name is not None]
        label_width = max(labels, default=0)
        texts = [self.rule(rule, decision, label_width) for rule in run]
        return aligned(texts, [rule.source for rule in run], label_width, margin)

    def rule(self, rule: Rule, decision: Decision, label_width: int) -> RuleText:
        label = "" if rule.name is None else f"{print_word(rule.name)}: ".ljust(label_width)
        value = rule.conclusion
        if isinstance(value, FromModel):
            return RuleText(f"{label}DEFAULT {print_name(decision.name)} FROM {print_word(value.model)}")
        spelled = print_quoted(str(value)) if decision.quoted else print_conclusion(value, decision.domain)
        conclusion = f"{print_name(decision.name)} = {spelled}"
        if rule.weight is not None:
            conclusion += f" WEIGHT {rule.weight:f}"
        counts = "" if rule.counts is None else print_counts(rule.counts)
        if rule.role not in (Role.IF, Role.OVERRIDE):
            return RuleText(f"{label}{rule.role} {conclusion}", "", counts, _because(rule))
        keyword = "IF" if rule.role is Role.IF else "OVERRIDE IF"
        return RuleText(
            f"{label}{keyword} {self.condition(rule.condition)}", f"THEN {conclusion}", counts, _because(rule)
        )

    def condition(self, condition: Condition) -> str:
        if isinstance(condition, And):
            return f"{JOINT}AND ".join(self._conjuncts(condition.parts))
        if isinstance(condition, Or):
            return f"{JOINT}OR ".join(map(self._alternative, condition.parts))
        if isinstance(condition, Not):
            inner = self.condition(condition.part)
            return f"NOT ({inner})" if isinstance(condition.part, And | Or) else f"NOT {inner}"
        return self._test(condition)

    def _alternative(self, part: Condition) -> str:
        """AND binds tighter than OR, but brackets spare the reader from knowing that."""
        text = self.condition(part)
        return f"({text})" if isinstance(part, And) and JOINT in text else text

    def _conjuncts(self, parts: Sequence[Condition]) -> list[str]:
        """A lower bound and the upper bound after it are printed as one range."""
        texts: list[str] = []
        lower: Compare | None = None
        for part in parts:
            text = self.condition(part)
            if lower and isinstance(part, Compare) and part.name == lower.name and part.is_upper_bound:
                texts[-1] = f"{self._value(lower.value, lower.name)} {MIRRORED[lower.op]} {text}"
            else:
                texts.append(f"({text})" if isinstance(part, Or) else text)
            lower = part if isinstance(part, Compare) and part.is_lower_bound else None
        return texts

    def _test(self, test: Test) -> str:
        name = print_name(test.name)
        if isinstance(test.name, Formula) and test.name.denial is not None:
            return _formula_test(test, test.name, test.name.denial)
        if isinstance(test, Compare):
            if isinstance(test.value, Written) and not test.value.text:  # ALONE
                return name if test.op == "=" else f"NOT {name}"
            return f"{name} {test.op} {self._value(test.value, test.name)}"
        if isinstance(test, Member):
            values = _list(test.values, [self._value(value, test.name) for value in test.values])
            return f"{name} {'NOT IN' if test.negated else 'IN'} {values}"
        if isinstance(test, Missing):
            return f"{name} {'IS NOT' if test.negated else 'IS'} MISSING"
        assert_never(test)

    def _value(self, value: Value, name: str) -> str:
        domain = name.domain if isinstance(name, Formula) else self.domains[name]
        # Bare, these would read as a name, a number or a date.
        if domain.kind is Kind.TEXT and isinstance(value, str) and not isinstance(value, Written):
            misread = value in self.domains or read_number(value) is not None or read_date(value) is not None
            return print_quoted(value) if misread else print_word(value)
        return print_value(value, domain)


def _formula_test(test: Test, text: str, denial: str) -> str:
    """For a formula that is itself a test. Only the prover's regions ask for more than true or false."""
    if isinstance(test, Missing):
        return f"({text}) {'IS NOT' if test.negated else 'IS'} MISSING"
    excludes = test.negated if isinstance(test, Member) else test.op == "!="
    true, false = ((value in constants(test)) != excludes for value in ("true", "false"))
    if true == false:
        return f"({text}) IS NOT MISSING" if true else f"({text} AND {denial})"
    return text if true else denial


def _because(item: Rule | Block) -> str:
    return "" if item.because is None else f"BECAUSE {print_quoted(item.because)}"
