"""The table. It is read again only when an edit changes how one of its columns is to be read."""

import hashlib
from collections.abc import Mapping
from functools import cached_property, lru_cache
from pathlib import Path
from threading import Lock
from typing import Any

import pandas as pd

from kb.evaluation.metrics import require_rows
from kb.evaluation.subject import labelled_decision
from kb.loading import labelled_domains
from kb.model import Domain
from kb.model.spelling import BLANKS, fold
from kb.rulebase import RuleBase
from kb.tables.names import by_column, find_columns
from kb.tables.reading import read_table
from kb.workbench.holdout import Holdout, Part, Provenance, provenance
from kb.workbench.trial import Trial

_READINGS_KEPT = 2  # for the saved version and the edited one
_TRIALS_KEPT = 4
_FEW_WORDS = 1000  # among more, the engine searches plain text faster


class TableFile:
    def __init__(self, path: Path, options: Mapping[str, Any], target: str | None) -> None:
        self.path = path
        self.target = target
        self.types: Mapping[str, str] = options.get("types") or {}
        self.trial = lru_cache(_TRIALS_KEPT)(self._trial)
        self._options = options
        self._columns: list[str] = []
        self._readings: dict[object, dict[tuple[Holdout, Part] | None, pd.DataFrame]] = {}
        self._reading = Lock()  # so that two questions at once read it once

    def frame(self, base: RuleBase | None, part: tuple[Holdout, Part] | None = None) -> pd.DataFrame:
        """As these rules read it. A part keeps the row numbers of the whole as its index."""
        domains = labelled_domains(base, self.target) if base else {}
        with self._reading:
            parts = self._readings.pop(self._way(domains), None) or {None: self._read(domains)}
            self._readings = dict([*self._readings.items(), (self._way(domains), parts)][-_READINGS_KEPT:])
            if part is not None and part not in parts:
                parts[part] = parts[None].iloc[part[0].positions(part[1])]
            return parts[part]

    @cached_property
    def checksum(self) -> str:
        with self.path.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()[:8]

    def provenance(self, base: RuleBase) -> Provenance:
        return provenance(base.file, self.path.name, len(self.frame(base)), self.checksum)

    def for_learning(self, base: RuleBase) -> pd.DataFrame:
        """The rows that are not held out, with their labels under the name of the decision."""
        frame = self.frame(base, (self.provenance(base).holdout, "learned"))
        if self.target is None:
            return frame
        name = labelled_decision(base, frame, None, self.target).name
        [column] = find_columns([self.target], self._columns)
        return frame.drop(columns=column).assign(**{name: frame[column]})

    def _trial(self, base: RuleBase, decision: str | None, holdout: Holdout, part: Part) -> Trial:
        return Trial(base, self.frame(base, (holdout, part)), decision, self.target)

    def _read(self, domains: Mapping[str, Domain]) -> pd.DataFrame:
        frame = read_table(self.path, domains=domains, **self._options)
        require_rows(frame)
        self._columns = list(map(str, frame.columns))
        for name, domain in by_column(domains, self._columns).items():
            is_text = not domain.numeric and isinstance(frame[name].dtype, pd.StringDtype)
            if is_text and frame[name].nunique() <= _FEW_WORDS:
                frame[name] = frame[name].astype("category")  # or each run would look the words up anew
        return frame

    def _way(self, domains: Mapping[str, Domain]) -> object:
        """All that reading depends on: each column's kind, and its categories that look like blanks."""
        return tuple(
            (name, domain.kind, frozenset(word for word in domain.words if fold(word) in BLANKS))
            for name, domain in by_column(domains, self._columns).items()
        )
