"""The column that holds each name, and plain conditions and formulas over those columns."""

from collections import Counter
from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple, assert_never

from kb.exchange.lowering.arithmetic import Calculator
from kb.exchange.lowering.formulas import (
    Apply,
    Choice,
    Coalesce,
    Concat,
    Constant,
    Formula,
    Named,
    Operation,
    Product,
    Quotient,
    Sum,
)
from kb.exchange.plain import not_plain
from kb.exchange.sql.dialect import Dialect
from kb.exchange.sql.long_numbers import is_long, long_constant
from kb.exchange.sql.steps import Steps
from kb.exchange.sql.syntax import ALWAYS, NEVER, call, case, chain
from kb.model import (
    And,
    Compare,
    Condition,
    Domain,
    Kind,
    Member,
    Missing,
    Not,
    Or,
    Test,
    Value,
    as_number,
    constants,
    one_of,
)
from kb.model.functions import DAYS_IN_CALENDAR_MONTH
from kb.model.spelling import spell_date

_DEEPEST_BRACKETS = 4  # in a condition; a deeper part gets a column, since databases limit the depth
# A test of a longer set than this gets a column, once it has printed so many members.
_SHORT_SET, _MOST_REPEATED = 8, 200


class Column(NamedTuple):
    name: str
    kind: Kind
    all_digits: str | None = None  # a second column, for an input that is compared with long numbers
    is_date: bool = False  # it has the type DATE; any other column holds a date or a time as a number


class Nested(NamedTuple):
    text: str
    depth: int  # of its brackets


class Columns:
    def __init__(self, dialect: Dialect, domains: Mapping[str, Domain]) -> None:
        self.sql = dialect
        self.steps = Steps(dialect)
        self.of: dict[str, Column] = {}  # by the name that conditions and formulas use
        self.calculator = Calculator(domains, lambda hint, formula: self.named(hint, self.formula(formula)))
        self._tests: dict[Test, Nested] = {}
        self._members_printed: Counter[Test] = Counter()
        self._remembered: dict[Condition, str] = {}

    def hold(self, name: str, expression: str, kind: Kind) -> None:
        """Gives a name of the file its column."""
        if kind.scale is None:
            expression = self.sql.exact_text.format(x=expression)
        self.of[name] = Column(self.steps.define(name, expression), kind)

    def named(self, hint: str, expression: str) -> Named:
        """A column with a number, for formulas to use."""
        return self.operand(self.steps.define(hint, expression))

    def operand(self, number: str) -> Named:
        """A column or an expression in brackets, for formulas to use."""
        name = f"\0{number}"  # no file can use it
        self.of[name] = Column(number, Kind.NUMBER)
        return Named(name)

    def remember(self, hint: str, plain: Condition) -> str:
        """As `condition`, but it is worked out only once, however often it is asked from now on."""
        condition = self.condition(plain)
        return condition if isinstance(plain, Test) else self._once(hint, plain, condition)

    def _once(self, hint: str, plain: Condition, condition: str) -> str:
        if plain not in self._remembered:
            self._remembered[plain] = self.steps.define(hint, case([(condition, "1")])) + " = 1"
        return self._remembered[plain]

    def filled(self, template: str, argument: str) -> str:
        """One of the dialect's templates. An argument that it repeats gets a column."""
        repeats = template.count("{x}") > 1
        return template.format(
            x=self.steps.define(self.calculator.subject, argument) if repeats else argument
        )

    def date(self, days: Formula) -> str:
        """A whole number of days since 1970, as a DATE."""
        if isinstance(days, Named) and self.of[days.name].is_date:
            return self.of[days.name].name
        return self.sql.from_days.format(x=self.sql.cast(self.formula(days), "INT"))

    def condition(self, plain: Condition) -> str:
        """For use after WHEN, so it has no outer brackets."""
        if self._remembered and plain in self._remembered:
            return self._remembered[plain]
        text, depth = self._condition(plain)
        return text[1:-1] if depth else text

    def formula(self, formula: Formula | None) -> str:
        match formula:
            case None:
                return "NULL"
            case float():
                return self.sql.double(formula, exact=False)
            case Choice(cases, otherwise):
                whens = [(self.condition(when), self.formula(then)) for when, then in cases]
                return case(whens, None if otherwise is None else self.formula(otherwise))
            case str():
                return self.sql.text(formula)
            case int():
                return str(formula)
            case Named(name):
                column = self.of[name]
                return (
                    self.sql.cast(self.sql.days.format(x=column.name), "DOUBLE")
                    if column.is_date
                    else column.name
                )
            case Constant(number):
                return self.sql.double(number)
            case Apply():
                return self._applied(formula)
            case Sum(parts):
                return self.sql.arithmetic("+", list(map(self.formula, parts)))
            case Product(left, right):
                return self.sql.arithmetic("*", [self.formula(left), self.formula(right)])
            case Quotient(dividend, divisor):
                return self.sql.arithmetic("/", [self.formula(dividend), self.formula(divisor)])
            case Concat(parts):
                return self.sql.concatenated(list(map(self.formula, parts)))
            case Coalesce(parts):
                return call("COALESCE", list(map(self.formula, parts)))
            case _:
                assert_never(formula)

    def _applied(self, formula: Apply) -> str:
        sql, operation = self.sql, formula.operation
        if operation is Operation.CALENDAR:
            date = self.steps.define(self.calculator.subject, self.date(*formula.arguments))
            year, month, day = (part.format(x=date) for part in sql.date_parts)
            return sql.cast(f"(12 * {year} + {month} - 1) * {DAYS_IN_CALENDAR_MONTH} + {day} - 1", "DOUBLE")
        arguments = list(map(self.formula, formula.arguments))
        match operation:
            case Operation.ADD:
                return sql.arithmetic("+", arguments)
            case Operation.SUBTRACT:
                return sql.arithmetic("-", arguments)
            case Operation.MULTIPLY:
                return sql.arithmetic("*", arguments)
            case Operation.DIVIDE:
                return sql.arithmetic("/", arguments)
            case Operation.LEAST:
                return call(sql.least, arguments)
            case Operation.GREATEST:
                return call(sql.greatest, arguments)
            case Operation.POWER | Operation.ABS:
                return f"{operation.name}({', '.join(arguments)})"
            case Operation.LOG10:
                return self.filled(sql.log10, *arguments)
            case Operation.FLOOR:
                return self.filled(sql.floor, *arguments)
            case Operation.NEAREST:
                return self.filled(sql.nearest, *arguments)
            case Operation.FINITE:
                return self.filled(case([(sql.is_finite, "{x}")]), *arguments)
            case _:
                assert_never(operation)

    def _condition(self, plain: Condition) -> Nested:
        if isinstance(plain, Test):
            printed = self._tests.get(plain)
            if printed is None:
                printed = self._tests[plain] = Nested(self._test(plain), 0)
            if isinstance(plain, Member) and len(plain.values) > _SHORT_SET:
                self._members_printed[plain] += len(plain.values)
                if self._members_printed[plain] > max(_MOST_REPEATED, len(plain.values)):
                    return Nested(self._once(plain.name, plain, printed.text), 0)
            return printed
        if isinstance(plain, And):
            return self._joined("AND", plain.parts) if plain.parts else Nested(ALWAYS, 0)
        if isinstance(plain, Or):
            return self._joined("OR", plain.parts) if plain.parts else Nested(NEVER, 0)
        if isinstance(plain, Not):
            not_plain(plain)
        assert_never(plain)

    def _joined(self, operator: str, parts: tuple[Condition, ...]) -> Nested:
        texts, depths = zip(*map(self._condition, parts), strict=True)
        text = chain(operator, texts)
        if max(depths) < _DEEPEST_BRACKETS:
            return Nested(text, max(depths) + 1)
        return Nested(self.steps.define("holds", case([(text, "1")])) + " = 1", 0)

    def _test(self, test: Test) -> str:
        column = self.of[test.name]
        if column.all_digits and (long := [value for value in constants(test) if is_long(value, self.sql)]):
            short = [value for value in constants(test) if not is_long(value, self.sql)]
            if isinstance(test, Member) and short:
                parts = [self._test(one_of(test.name, values, test.negated)) for values in (short, long)]
                return chain("AND" if test.negated else "OR", parts)
            return _test_on(column.all_digits, test, lambda value: long_constant(as_number(value), self.sql))
        return _test_on(column.name, test, partial(self._constant, column))

    def _constant(self, column: Column, value: Value) -> str:
        match kind := column.kind:
            case Kind.NUMBER | Kind.INTEGER:
                return self.sql.number(as_number(value))
            case Kind.DATE if column.is_date:
                return self.sql.date_constant.format(x=spell_date(as_number(value)))
            case Kind.DATE | Kind.DATETIME | Kind.TIME:
                return f"{self.sql.number(as_number(value))} /* {Domain(kind).spell(value)} */"
            case Kind.TEXT | Kind.SET:
                return self.sql.text(str(value))
            case _:
                assert_never(kind)


def _test_on(column: str, test: Test, constant: Callable[[Value], str]) -> str:
    match test:
        case Compare(_, op, value):
            return f"{column} {'<>' if op == '!=' else op} {constant(value)}"
        case Member(_, values, negated):
            return f"{column} {'NOT IN' if negated else 'IN'} ({', '.join(map(constant, values))})"
        case Missing(_, negated):
            return f"{column} {'IS NOT NULL' if negated else 'IS NULL'}"
        case _:
            assert_never(test)
