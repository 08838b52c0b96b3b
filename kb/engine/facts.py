"""How what a user supplies becomes a fact: names are bound, and values are read by their domain."""

import math
import re
import sys
from collections.abc import Callable, Collection, Iterable
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import cached_property
from typing import Any, assert_never

from kb.engine.outcome import NO_DECISION
from kb.model import DataError, Domain, Kind, Value
from kb.model.number import LONG, Written, from_float, nearest_number
from kb.model.spelling import (
    BLANKS,
    Vocabulary,
    day_number,
    fold,
    is_code,
    listed,
    moment_number,
    nearest,
    python_value,
    read_amount,
    read_number,
    spell_label,
    spell_number,
    time_number,
)

_MOST_CACHED = 100_000  # spellings of one input
_MOST_LISTED = 12  # names in a message
LONGEST_CACHED = 200  # characters; long texts would fill the memory of a service
WHOLE_NUMBER = re.compile(r"[+-]?\d+(\.0*)?", re.ASCII)


class Reader:
    """Reads the values of one input. `threshold` finds its `plain_threshold`."""

    def __init__(
        self, name: str, domain: Domain, threshold: Callable[[], float | None] | None = None
    ) -> None:
        self._find_threshold = threshold
        self.name = name
        self.domain = domain
        self.numeric = domain.numeric
        self.known = domain.words
        self._declared = frozenset(domain.values)
        self._vocabulary = Vocabulary(self.known)
        self._forgiven: dict[str, str | None] = {}

    def read(self, given: Any) -> Value | None:
        if isinstance(given, str):
            return self._number(given) if self.numeric else self._category(given)
        if _is_blank(given):
            return None
        return self._read_typed(given)

    @cached_property
    def _read_typed(self) -> Callable[[Any], Value | None]:
        """The reader for cells that are neither text nor blank."""
        match kind := self.domain.kind:
            case Kind.NUMBER | Kind.INTEGER:
                return self._number_of
            case Kind.DATE:
                return self._day_of
            case Kind.DATETIME:
                return self._moment_of
            case Kind.TIME:
                return self._time_of
            case Kind.TEXT | Kind.SET:
                return self._category_of
            case _:
                assert_never(kind)

    def _day_of(self, given: Any) -> float | None:
        return day_number(given) if isinstance(given, date) else self._number(str(given))

    def _moment_of(self, given: Any) -> float | None:
        return moment_number(given) if isinstance(given, date) else self._number(str(given))

    def _time_of(self, given: Any) -> float | None:
        return time_number(given) if isinstance(given, time | datetime) else self._number(str(given))

    def _number_of(self, given: Any) -> float:
        if isinstance(given, timedelta):
            return given.total_seconds()
        try:
            number = float(given if type(given) in (float, int) else python_value(given))
        except (TypeError, ValueError, OverflowError):
            raise DataError(f"{self.name!r} needs a number, not {given!r}") from None
        if LONG <= abs(number) < math.inf:
            given = python_value(given)
            return nearest_number(given) if isinstance(given, int | Decimal) else from_float(number)
        return number

    @cached_property
    def numerals(self) -> dict[float, list[str]]:
        """The known categories that spell a number, by that number. A code such as 007 spells none."""
        found: dict[float, list[str]] = {}
        for word in () if self.domain.verbatim else sorted(self.known):
            if not is_code(word) and (number := read_number(word)) is not None:
                found.setdefault(number, []).append(word)
        return found

    @cached_property
    def _read_cell(self) -> Callable[[str], float | None]:
        return self.domain.scale.read_cell

    def _number(self, text: str) -> float | None:
        text = text.strip()
        number = self._read_cell(text)
        if number is None and fold(text) not in BLANKS:
            advice = "; write decimals with a point, and no separators" if "," in text else ""
            raise DataError(f"{self.name!r} needs {self.domain.scale.wanted}, not {text!r}{advice}")
        if text.endswith("%"):
            self.accept_percentages(text)
        return number

    @cached_property
    def _threshold(self) -> float | None:
        return self._find_threshold() if self._find_threshold and self.domain.quantity else None

    def accept_percentages(self, example: str | None = None) -> None:
        """Raises DataError if the rules seem to take 40% for 40."""
        if self._threshold is not None:
            plain = spell_number(self._threshold)
            has = f"is {example!r}" if example else "has percent signs"
            raise DataError(
                f"{self.name!r} {has}, and the rules compare it with {plain}; {plain}% is read as "
                f"{spell_number(read_amount(f'{plain}%') or 0)}, so write {plain}% in the rules"
            )

    def _category_of(self, given: Any) -> str | None:
        """For a cell that is not text. A number has no spelling, so 1.1 may be the category `1.10`."""
        if isinstance(given, Written):
            return self._category(given.text)
        if isinstance(given, date):
            return self._category(given.isoformat().removesuffix("T00:00:00"))
        text = spell_label(given)
        number = read_number(text) if self.numerals else None
        spellings = [] if number is None else self.numerals.get(number, [])
        if len(spellings) > 1 and isinstance(python_value(given), float):
            raise DataError(
                f"the number {text} in {self.name!r} could be {' or '.join(map(repr, spellings))}; "
                "give it as text"
            )
        return spellings[0] if len(spellings) == 1 else self._category(text)

    def _category(self, text: str) -> str | None:
        if text in self.known:
            return text
        if text not in self._forgiven:
            if len(self._forgiven) >= _MOST_CACHED or len(text) > LONGEST_CACHED:
                return self._forgive(text)
            self._forgiven[text] = self._forgive(text)
        return self._forgiven[text]

    def _forgive(self, text: str) -> str | None:
        found = self._vocabulary.find(text)
        if found is not None or fold(text) in BLANKS:
            return found
        if aliases := self.domain.aliases:
            return aliases.get(fold(text), text)
        # Programs write the category 3 as 3.0. Other digits are codes: 1.10 is not 1.1.
        digits = text.strip()
        if WHOLE_NUMBER.fullmatch(digits) and not is_code(digits) and (n := read_number(digits)) is not None:
            plain = str(int(n))
            return plain if self.numerals.get(n) == [plain] else text
        return text

    def note(self, value: Value | None) -> str | None:
        """Why a value lies outside the declared domain, if it does."""
        if isinstance(value, str):
            known = self.domain.kind is Kind.TEXT or value in self._declared
            return None if known else f"{self.name}: new value {value!r}"
        domain = self.domain
        if value is not None and domain.low <= value <= domain.high and not value % 1:
            return None
        for note, applies in self.faults(math.nan if value is None else value):
            if applies:
                return note
        return None

    def faults(self, numbers: Any) -> list[tuple[str, Any]]:
        """Each note that could apply to a number, or to an array of them, and where it does."""
        domain, faults = self.domain, []
        if not domain.optional:
            faults.append((f"{self.name}: blank", numbers != numbers))
        if domain.low > -math.inf:
            faults.append((f"{self.name}: below {domain.spell(domain.low)}", numbers < domain.low))
        if domain.high < math.inf:
            faults.append((f"{self.name}: above {domain.spell(domain.high)}", numbers > domain.high))
        if domain.kind is Kind.INTEGER:
            faults.append((f"{self.name}: not a whole number", _have_fractions(numbers)))
        return faults


def _have_fractions(numbers: Any) -> Any:
    if not hasattr(numbers, "dtype") or numbers.dtype.kind != "f":
        return numbers % 1 > 0
    return abs(numbers - numbers.round()) > 0  # ten times as fast as the remainder


def outside_notes(notes: str) -> list[str]:
    """Those of a row's joined notes that `Reader.note` worded."""
    return re.findall(
        rf"(?:^|; )((?!{NO_DECISION})[^;]*: (?:new value|blank|below|above|not a whole)[^;]*)", notes
    )


def _is_blank(given: Any) -> bool:
    pandas = sys.modules.get("pandas")  # its NA can only be here if it is loaded
    if given is None or (pandas is not None and given is pandas.NA):
        return True
    try:
        return bool(given != given)  # NaN and NaT
    except (ValueError, ArithmeticError):
        return False


def bind(
    names: Iterable[str], given: Collection[Any], taken: Collection[str] = (), required: bool = True
) -> dict[str, Any]:
    """For each name, the column or key that holds it. A key that is itself in `taken` is not free."""
    keys = {str(key): key for key in given}
    vocabulary = Vocabulary(keys)
    wanted = list(names)
    claimed = {*wanted, *taken}
    bound, absent = {}, []
    for name in wanted:
        found = vocabulary.find(name)
        if found is not None and (found == name or found not in claimed):
            bound[name] = keys[found]
            continue
        alike = [key for key in keys if fold(key) == fold(name) and key not in claimed]
        if alike:
            raise DataError(f"{name!r} could be {' or '.join(map(repr, alike))}; rename one to match exactly")
        absent.append(name)
    if absent and required:
        spare = [key for key in keys if key not in claimed]
        raise DataError(_lacking(absent, spare, list(keys)))
    return bound


def _lacking(absent: list[str], spare: list[str], columns: list[str]) -> str:
    """A guess is made only if it would mend the table. With more amiss, it is likely the wrong table."""
    guesses = [nearest(name, spare) for name in absent]
    message = f"the table has no column {listed(list(map(repr, absent)), _MOST_LISTED, 'or')}"
    if None not in guesses and len(set(guesses)) == len(guesses):
        return f"{message}; did you mean {listed(list(map(repr, guesses)), _MOST_LISTED)}?"
    return f"{message}; it has {listed(list(map(repr, columns)), _MOST_LISTED) or 'none'}"
