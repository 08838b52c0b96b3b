"""Whole numbers with more digits than a double holds, such as account numbers, which are compared exactly."""

from kb.exchange.sql.dialect import Dialect
from kb.exchange.sql.syntax import case
from kb.model import Value, is_number
from kb.model.number import LONG
from kb.model.spelling import spell_number

_MARGIN = 1.01  # a double this far past a limit stands for a number past it, however it was rounded


def is_long(value: Value, sql: Dialect) -> bool:
    """Past 64 bits, a round number such as 1e25 is a quantity, and is compared as a double."""
    if not is_number(value) or not LONG <= abs(value) < sql.longest_whole:
        return False
    return abs(value) < 2**64 or "e" not in spell_number(value)


def long_constant(number: float, sql: Dialect) -> str:
    return sql.read_whole.format(x=f"'{int(number)}'")


def all_digits(double: str, text: str, sql: Dialect) -> str:
    """From a cell as a double and as text: its number if that is long, or one on the same side of those."""
    beyond = sql.number(_MARGIN * sql.longest_whole)
    return case(
        [
            (f"ABS({double}) < 1e15", long_constant(0, sql)),
            (f"{double} > {beyond}", long_constant(sql.longest_whole, sql)),
            (f"-{double} > {beyond}", long_constant(-sql.longest_whole, sql)),
            (f"{double} IS NOT NULL", sql.read_whole.format(x=text)),
        ]
    )
