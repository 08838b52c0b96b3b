"""What may differ between databases. sqlglot spells names, text and types."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache

from sqlglot import exp

from kb.exchange.sql.numerals import WITH_EXPONENT, Numerals
from kb.exchange.sql.syntax import call, chain
from kb.model import KbError
from kb.model.number import LARGEST
from kb.model.spelling import spell_number

_SHORT = 1e15  # whole numbers below this are read exactly by every database, as doubles too
_PLAIN_NAME = re.compile(r"[A-Za-z_][\w$]*", re.ASCII)


class Carry(Enum):
    """How the table's own columns reach the result without the working ones."""

    STAR = auto()  # `*`, less the working columns
    ROW = auto()  # one column that holds the whole row
    JSON = auto()  # a subquery for each row, which answers in JSON
    JOIN = auto()  # a join on the inputs
    HASH = auto()  # a join on a hash of their text, where `=` ignores case or accents


@dataclass(frozen=True, kw_only=True)
class Dialect:
    """In a template, `{x}` is an expression and `{message}` is text."""

    name: str  # the sqlglot dialect that the query is written in
    translate_to: str | None = None

    # The shape of the query.
    carry: Carry
    exclude: str = "EXCLUDE"  # leaves columns out of `*`
    fence: str = ""  # keeps the planner from pasting a step's expressions into every use
    nesting: int = 20  # the levels of a tree in one expression
    most_columns: int | None = None
    most_steps: int | None = None
    same: str = "{x} IS NOT DISTINCT FROM {y}"
    limit: str = "LIMIT {x}"
    uncounted: str | None = None  # hides how many rows a query has, for a planner that drops a needless limit
    no_table: str = ""  # ends a SELECT of constants
    casts: tuple[tuple[str, str], ...] = ()  # for some types, a template in place of the plain CAST
    wider_types: tuple[tuple[str, str], ...] = ()  # in a translation, for sqlglot's types that start in 1970
    ignores_case: bool = True  # in names
    capitalises_names: bool = False  # a table made without quotes has its names in capitals
    expands_variables: bool = False  # it replaces ${...} before it parses, inside quotes too
    bracket: str = "("  # opens a sum or a product that may nest deeply
    concat: str | None = None  # a function to use in place of ||
    fail: str  # stops the query

    # Text.
    is_text: str
    strip: str
    lower: str = "LOWER({x})"  # for every alphabet, and with accents composed if the database can
    trim_leading: str = "LTRIM({x}, {characters})"
    case_sensitive: str = "{x}"  # a column that ignores case must not pass that on to the rules
    exact_text: str = "{x}"  # nor must the connection, to text that is made of constants
    as_flag: str | None = None  # without booleans: the 1 or 0 that a column may hold for one
    empty_is_null: bool = False

    # Numbers.
    numerals: Numerals = WITH_EXPONENT
    read_number: str | None  # the number that lower-case text spells, or NULL
    read_whole: str = "CAST({x} AS DECIMAL(38, 0))"  # from text, with every digit
    longest_whole: int = 10**36  # a bound on the constants that `read_whole` is compared with
    has_decimals: bool = True  # of 38 digits
    has_unsigned_constants: bool = False  # a sum of them has no type in common with a negative number
    has_nan: bool = True
    is_float32: str | None = None
    is_finite: str = f"ABS({{x}}) <= {LARGEST!r}"
    greatest: str = "GREATEST"
    least: str = "LEAST"
    floor: str = "FLOOR({x})"
    nearest: str = "ROUND({x})"
    log10: str = "LOG10({x})"

    # Dates.
    date_constant: str = "DATE '{x}'"
    to_date: str = "CAST({x} AS DATE)"  # from a date or a timestamp
    read_date: str = "CAST({x} AS DATE)"  # from text such as 2020-01-31
    typed_dates: tuple[tuple[str, str], ...] = ()  # for some types of column, a test and their day in UTC
    days: str = "({x} - DATE '1970-01-01')"
    from_days: str = "(DATE '1970-01-01' + {x})"
    date_parts: tuple[str, ...] = tuple(f"EXTRACT({part} FROM {{x}})" for part in ("YEAR", "MONTH", "DAY"))

    # Times. Seconds count from 1970, in UTC.
    seconds: str | None = "FLOOR(EXTRACT(EPOCH FROM {x}))"  # from a timestamp or a time
    typed_seconds: tuple[tuple[str, str], ...] = ()  # for some types of column, a test and their seconds
    from_seconds: str = "(TIMESTAMP '1970-01-01' + {x} * INTERVAL '1 second')"
    time_of: str = "CAST({x} AS TIME)"

    @property
    def title(self) -> str:
        """The database that the user asked for."""
        return self.translate_to or self.name

    def identifier(self, name: str) -> str:
        if self.expands_variables and "${" in name:
            raise KbError(f"Spark would read the name {name!r} as a variable; rename it")
        if self.capitalises_names and _PLAIN_NAME.fullmatch(name):
            name = name.upper()
        return exp.to_identifier(_storable(name), quoted=True).sql(self.name)

    def text(self, text: str) -> str:
        spelled = exp.Literal.string(_storable(text)).sql(self.name)
        return spelled.replace("${", r"$\u007b") if self.expands_variables else spelled

    def cast(self, value: str, sql_type: str) -> str:
        if template := dict(self.casts).get(sql_type):
            return template.format(x=value)
        return f"CAST({value} AS {_type_name(sql_type, self.name)})"

    def number(self, number: float) -> str:
        """A constant to compare a double with. It is read as exactly this number."""
        if not number % 1 and abs(number) < _SHORT:
            return spell_number(number)
        return self.numerals.compared(number)

    def double(self, number: float, exact: bool = True) -> str:
        """A constant that is a double by itself."""
        spell = self.numerals.exact if exact else self.numerals.approximate
        return spell(float(number))

    def without_leading(self, text: str, characters: str) -> str:
        return self.trim_leading.format(x=text, characters=self.text(characters))

    def arithmetic(self, operator: str, parts: Sequence[str]) -> str:
        return chain(operator, parts, self.bracket)

    def concatenated(self, parts: Sequence[str]) -> str:
        return call(self.concat, parts) if self.concat else chain("||", parts)


@cache
def _type_name(sql_type: str, dialect: str) -> str:
    return exp.DataType.build(sql_type).sql(dialect)


def _storable(text: str) -> str:
    if any(character == "\0" or "\ud800" <= character <= "\udfff" for character in text):
        raise KbError(f"SQL cannot hold a character in {text!r}; remove it")
    return text
