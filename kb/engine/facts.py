"""How what a user supplies becomes a fact: names are bound, and values are read by their domain."""

import math
import re
import sys
from collections.abc import Collection, Iterable
from datetime import date
from typing import Any

from kb.engine.outcome import NO_DECISION
from kb.model import DataError, Domain, Kind, Value
from kb.model.spelling import (
    BLANKS,
    Vocabulary,
    day_number,
    did_you_mean,
    fold,
    is_code,
    read_date,
    read_number,
    spell_label,
    spell_number,
)


class Reader:
    """Reads the values of one input. `known` holds the categories that the file declares or tests."""

    def __init__(self, name: str, domain: Domain, known: Iterable[str] = ()) -> None:
        self.name = name
        self.domain = domain
        self.numeric = domain.numeric
        self._known = frozenset([*domain.values, *known])
        self._declared = frozenset(domain.values)
        self._vocabulary = Vocabulary(self._known)
        self._forgiven: dict[str, str | None] = {}

    def read(self, given: Any) -> Value | None:
        if isinstance(given, str):
            return self._number(given) if self.numeric else self._category(given)
        if _is_blank(given):
            return None
        if not self.numeric:
            return self._category(_spelled(given))
        if self.domain.kind is Kind.DATE:
            return day_number(given) if isinstance(given, date) else self._number(str(given))
        try:
            return float(given)
        except (TypeError, ValueError, OverflowError):
            raise DataError(f"{self.name!r} needs a number, not {given!r}") from None

    def _number(self, text: str) -> float | None:
        text = text.strip()
        if self.domain.kind is Kind.DATE:
            number = read_date(text[:10] if text[10:11] in ("T", " ") else text)
        else:
            number = read_number(text)
        if number is None and fold(text) not in BLANKS:
            advice = "; write decimals with a point, and no separators" if "," in text else ""
            raise DataError(f"{self.name!r} needs {self.domain.wanted}, not {text!r}{advice}")
        return number

    def _category(self, text: str) -> str | None:
        if text in self._known:
            return text
        if text not in self._forgiven:
            if len(self._forgiven) >= 100_000:
                return self._forgive(text)
            self._forgiven[text] = self._forgive(text)
        return self._forgiven[text]

    def _forgive(self, text: str) -> str | None:
        found = self._vocabulary.find(text)
        if found is not None or fold(text) in BLANKS:
            return found
        number = None if is_code(text.strip()) else read_number(text.strip())
        if number is not None and spell_number(number) in self._known:
            return spell_number(number)  # the cell 3.00 is the category 3
        return text

    def note(self, value: Value | None) -> str | None:
        """Why a value lies outside the declared domain, if it does."""
        if isinstance(value, str):
            known = self.domain.kind is Kind.TEXT or value in self._declared
            return None if known else f"{self.name}: new value {value!r}"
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
            faults.append((f"{self.name}: not a whole number", numbers % 1 > 0))
        return faults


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


def _spelled(given: Any) -> str:
    if isinstance(given, date):
        return given.isoformat().removesuffix("T00:00:00")
    return spell_label(given)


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
        raise DataError("\n".join(f"the table has no column {n!r}{did_you_mean(n, spare)}" for n in absent))
    return bound
