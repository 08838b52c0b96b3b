"""What `kb.learn(..., steps=True)` returns: the working, and what was learned."""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING, Any

import pandas as pd

from kb.display import Readable
from kb.learners.steps.layout import as_frame, as_html, as_text
from kb.learners.steps.parts import Section, Table
from kb.methods import method_named
from kb.model import OptionError
from kb.model.spelling import listed, unknown_choice
from kb.rulebase import RuleBase

if TYPE_CHECKING:
    from kb.scoring.base import ScoringModel

WITH_STEPS = ("id3", "c45", "cart", "c45rules", "ripper", "cn2", "cn2-unordered", "aq", "rise", "bayes")
_NOTHING = "There are no steps, because nothing was left to learn."


@dataclass(frozen=True, repr=False)
class Steps(Readable):
    """A learner's working. It prints as text, and shows as tables in a notebook.

    Attributes:
        method: The name of the learning method.
        sections: The working itself. `tables` and `to_json` are easier ways into it.
        learned: The rule base or the model, just as `kb.learn` gives it without `steps`.
    """

    method: str
    sections: tuple[Section, ...]
    learned: RuleBase | ScoringModel

    def tables(self, name: str) -> list[pd.DataFrame]:
        """The tables of one name, such as "candidates" or "pruning", as DataFrames with unrounded figures."""
        parts = (part for section in self.sections for step in section.steps for part in step.parts)
        tables = [part for part in parts if isinstance(part, Table)]
        if name not in (names := dict.fromkeys(table.name for table in tables)):
            raise OptionError(unknown_choice("table", name, names) if names else "these steps have no tables")
        return [as_frame(table) for table in tables if table.name == name]

    def to_json(self) -> dict[str, Any]:
        """What `kb learn --steps --json` prints."""
        return {
            "method": self.method,
            "sections": [section.to_json() for section in self.sections],
            "rules": self.learned.text if isinstance(self.learned, RuleBase) else None,
        }

    def __str__(self) -> str:
        return as_text(self.sections) or _NOTHING

    def _repr_html_(self) -> str:
        working = as_html(self.sections) if self.sections else super()._repr_html_()
        if isinstance(self.learned, RuleBase):
            return f"{working}\n<h3>Result</h3>\n{self.learned._repr_html_()}"
        return working


def check_request(method: str, steps: object, max_steps: object) -> None:
    """Refuses, before any long work, steps that cannot be shown."""
    if steps not in (True, False):
        raise OptionError(f"steps must be True or False, not {steps!r}; max_steps sets how many are shown")
    if max_steps is not None:
        if not steps:
            raise OptionError("max_steps needs steps (--steps)")
        if not isinstance(max_steps, Integral) or int(max_steps) < 1:
            raise OptionError(f"max_steps must be a whole number of at least 1, not {max_steps!r}")
    if steps and method not in WITH_STEPS:
        method_named(method)  # a misspelt name has a better message
        raise OptionError(f"{method} has no steps to show; {listed(WITH_STEPS, len(WITH_STEPS))} have")
