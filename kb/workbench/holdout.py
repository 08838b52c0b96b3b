"""Which rows of a table the rules were learned from. The file's opening comment says so, and nothing else."""

import re
from typing import Literal, NamedTuple, assert_never

import numpy as np

from kb.engine.columns import Integers
from kb.language.opening_comment import learned
from kb.model import RuleFile
from kb.model.spelling import printable

Part = Literal["held", "learned", "all"]
_HOLDING = re.compile(
    r", holding out (?P<held>\d[\d,]*) of its (?P<rows>\d[\d,]*) rows(?: \(checksum (?P<checksum>\w+)\))?"
)


class Holdout(NamedTuple):
    rows: int  # of the whole table
    held: int = 0

    def positions(self, part: Part) -> Integers | slice:
        if part == "all" or not self.held:
            return slice(None)
        # Of NumPy's generators, only this one is promised to give the same numbers in every version.
        held = np.random.RandomState(0).permutation(self.rows) < self.held
        return np.flatnonzero(held if part == "held" else ~held)

    def origin(self, table: str, checksum: str) -> str:
        """For the opening comment, from which `provenance` reads it back."""
        split = f", holding out {self.held:,} of its {self.rows:,} rows (checksum {checksum})"
        return table + split if self.held else table


class Provenance(NamedTuple):
    holdout: Holdout
    source: Literal["this table", "another table", "edited table", "changed table", "unknown"]

    def verdict(self, part: Part) -> tuple[bool, str]:
        """Whether figures on this part are known to be a fair test, and that in a sentence."""
        match self.source:
            case "this table":
                if self.holdout.held and part == "held":
                    return True, "The rules were not learned from these rows."
                which = "some of these rows" if self.holdout.held and part == "all" else "these rows"
                return False, f"The rules were learned from {which}, so expect less on new ones."
            case "another table":
                return True, "The file says that it was learned from another table."
            case "edited table":
                return False, "The table has been edited, so the rules may have been learned from these rows."
            case "changed table":
                return (
                    False,
                    "The table has changed since the rules were learned from it, so no row is held out.",
                )
            case "unknown":
                return False, "The file does not say whether it was made from these rows."
            case _:
                assert_never(self.source)


def provenance(file: RuleFile, table: str, rows: int, checksum: str) -> Provenance:
    how = learned(file)
    if how is None or not how.origin:
        return Provenance(Holdout(rows), "unknown")
    origin, name = how.origin, printable(table)
    holding = _HOLDING.search(origin)
    is_copy = holding is not None and holding["checksum"] == checksum
    if not is_copy and not origin.startswith((f"{name}.", f"{name},")):
        return Provenance(Holdout(rows), "another table")
    if holding is None:
        return Provenance(Holdout(rows), "this table")
    held, then = (int(holding[group].replace(",", "")) for group in ("held", "rows"))
    if then != rows or held >= rows:
        return Provenance(Holdout(rows), "changed table")
    # A table that was sorted has other rows in the held-out places.
    edited = holding["checksum"] not in (None, checksum)
    return Provenance(Holdout(rows, held), "edited table" if edited else "this table")
