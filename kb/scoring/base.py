"""What all scoring models share: reading rows, deciding from probabilities, and the file's text."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, cast, overload

import msgspec
import numpy as np
import pandas as pd

from kb.arrays import Floats
from kb.calls import public_methods
from kb.engine.columns import Column, Integers, Notes, bound_columns, column_notes, read_column
from kb.engine.outcome import Outcome, tie_note
from kb.engine.policies.base import TIE_MARGIN
from kb.engine.record import Engine, Facts
from kb.engine.table import joined_notes, label_dtype
from kb.files import StrPath, write_text
from kb.model import DataError, Decision, KbError, OptionError, RuleFile
from kb.model.spelling import plural, printable
from kb.progress import log, progress
from kb.scoring.explanation import Explanation, Reasons
from kb.scoring.file_format import model_text
from kb.scoring.header import Header, Part, require
from kb.scoring.values import column_values, fact_values
from kb.tables.frames import PandasOrPath, PolarsOrArrow, Record, Table, as_pandas, column_like, frame_like

if TYPE_CHECKING:
    from kb.views.picture import Picture

ModelExplanation = Explanation  # its name in `kb`, where `Explanation` is that of a rule base
_CHUNK = 16_384  # rows scored at a time


@dataclass(frozen=True)
class Scored:
    """A model's result for a table, read like the engine's `Decided`."""

    decision: Decision
    scores: Floats  # [row, class]; for a numeric target, one column of predictions
    costs: Floats | None

    @cached_property
    def leaders(self) -> np.typing.NDArray[np.bool_]:
        """[row, class]: the likeliest classes, or with costs those of least expected cost."""
        merit = self.scores if self.costs is None else -self.scores @ (self.costs / self.costs.max())
        return np.asarray(merit >= merit.max(axis=1, keepdims=True) - TIE_MARGIN)

    def classes(self) -> Integers:
        return np.asarray(self.leaders.argmax(axis=1))

    def shares(self) -> Floats:
        return self.scores

    def labels(self) -> Any:
        if self.decision.domain.numeric:
            return self.scores[:, 0]
        labels: Any = self.decision.labels
        return pd.array(labels, dtype=label_dtype(labels)).take(self.classes())

    def confidences(self) -> Floats:
        if self.decision.domain.numeric:
            return np.full(len(self.scores), np.nan)
        return self.scores[np.arange(len(self.scores)), self.classes()]

    def ties(self) -> Notes:
        tied = np.flatnonzero(self.leaders.sum(axis=1) > 1)
        codes, names = np.zeros(len(self.scores), np.intp), np.array(self.decision.classes, object)
        if not len(tied):
            return codes, [None]
        patterns, numbers = np.unique(self.leaders[tied], axis=0, return_inverse=True)
        codes[tied] = numbers.ravel() + 1
        return codes, [None, *(tie_note(names[pattern]) for pattern in patterns)]


@public_methods
class ScoringModel:
    """A model that gives each class a probability, or predicts a number, without rules.

    `kb.learn` and `kb.load` make one. The examples of its methods use this one:

    >>> model = kb.learn("examples/loans.csv", "loan", "bayes")

    Attributes:
        target: The name of the column that it decides.
        classes: The names of the classes. It is empty if the model predicts a number.
        inputs: The inputs that it reads. Each has a `name`.
    """

    # A subclass gives `Parameters`, `prepare` and `score`, and is listed in `saved.KINDS`.
    kind: ClassVar[str]  # its name in the file and in the `rule_X` column
    title: ClassVar[str]
    Parameters: ClassVar[type[Part]]
    numeric: ClassVar[bool] = False  # whether it predicts a number
    rows_held: ClassVar[str] = ""  # which training rows can be read from its file, if any

    def __init_subclass__(cls) -> None:
        public_methods(cls)

    def __init__(self, header: Header, parameters: Any) -> None:
        header.check()
        self.header = header
        self.parameters = parameters
        self.inputs = header.declared()
        self.target = header.target.name
        self.classes = header.target.values
        self.costs = header.costs or None
        wanted = "a number" if self.numeric else "classes"
        require(self.numeric != bool(self.classes), f"{self.kind} predicts {wanted}")
        self.decision = Decision(self.target, header.target.domain, (), quoted=header.text_labels)
        self._engine = Engine(RuleFile((*self.inputs, self.decision)))  # reads values as a rule file does
        with np.errstate(all="ignore"):
            self.prepare()

    def prepare(self) -> None:
        """Checks the parameters against the header (KbError), and makes the arrays that `score` needs."""

    def score(self, values: Floats) -> Floats:
        """From `values[input, row]` to probabilities by [row, class], or to one column of numbers."""
        raise NotImplementedError

    def reasons(self, values: Floats) -> Reasons:
        """How one row's result came about; `values` has one entry for each input."""
        return Reasons(f"A {self.title} gives no reasons; `kb learn --mimic` writes rules that imitate it.")

    def impossible(self, values: Floats) -> np.typing.NDArray[np.bool_]:
        """The rows that the model rules out altogether. They are scored as well as it can, and noted."""
        return np.zeros(values.shape[1], np.bool_)

    def by_class(self, numbers: Floats) -> dict[str, float | None]:
        pairs = zip(self.classes, numbers.tolist(), strict=True)
        return {name: number if np.isfinite(number) else None for name, number in pairs}

    def details(self) -> str:
        """A few words on its size or settings."""
        return ""

    def draw(self) -> Picture:
        """Returns a `Picture` of the model. Not every kind of model has one."""
        raise OptionError(
            f"a {self.title} has nothing to draw; `kb learn --mimic` writes rules that imitate it"
        )

    def probabilities(self, table: Table) -> Floats:
        """A row for each row of the table and a column for each class."""
        if self.numeric:
            raise OptionError(f"{self.target!r} is a number, and has no probabilities")
        return self.scored(table).scores

    def scored(self, table: Table) -> Scored:
        frame = self._inputs_in(table)
        return self._score_values(self._matrix(self._columns(frame), len(frame)))

    @overload
    def predict(self, table: PandasOrPath) -> pd.Series: ...
    @overload
    def predict(self, table: PolarsOrArrow) -> Any: ...
    def predict(self, table: Table) -> Any:
        """Returns one column, with the class or the number for each row.

        >>> model.predict("examples/loans.csv")[1]
        'refuse'

        Args:
            table: A pandas, Polars or Arrow table, or the path of a table file.
        """
        frame = self._inputs_in(table)
        labels: pd.Series = pd.Series(self.scored(frame).labels(), index=frame.index, name=self.target)
        return column_like(table, labels.astype(labels.dtype.type) if labels.dtype.kind in "bi" else labels)

    @overload
    def predict_proba(self, table: PandasOrPath) -> pd.DataFrame: ...
    @overload
    def predict_proba(self, table: PolarsOrArrow) -> Any: ...
    def predict_proba(self, table: Table) -> Any:
        """Returns a table with each class's probability for each row.

        >>> model.predict_proba("examples/loans.csv").shape
        (1000, 2)

        Args:
            table: A pandas, Polars or Arrow table, or the path of a table file.
        """
        frame = self._inputs_in(table)
        shares = pd.DataFrame(
            self.probabilities(frame), index=frame.index, columns=list(self.decision.labels)
        )
        return frame_like(table, shares)

    @overload
    def run(self, table: PandasOrPath) -> pd.DataFrame: ...
    @overload
    def run(self, table: PolarsOrArrow) -> Any: ...
    def run(self, table: Table) -> Any:
        """Returns a table with the columns `predicted_X`, `confidence_X`, `rule_X` and `note_X`.

        >>> list(model.run("examples/loans.csv"))
        ['predicted_loan', 'confidence_loan', 'rule_loan', 'note_loan']

        Args:
            table: A pandas, Polars or Arrow table, or the path of a table file.
        """
        return frame_like(table, self._run(self._inputs_in(table)))

    def _inputs_in(self, table: Table) -> pd.DataFrame:
        return as_pandas(table, self._engine.file.domains, needed=list(self._engine.readers))

    def _run(self, table: pd.DataFrame) -> pd.DataFrame:
        columns = self._columns(table)
        values = self._matrix(columns, len(table))
        scored = self._score_values(values)
        parts = self._own_notes(scored, values)
        parts += filter(None, map(column_notes, columns, self._engine.readers.values()))
        results = {
            "predicted": scored.labels(),
            "confidence": scored.confidences(),
            "rule": pd.array([self.kind], dtype="str").take(np.zeros(len(table), np.intp)),
            "note": joined_notes(parts),
        }
        return pd.DataFrame({f"{k}_{self.target}": each for k, each in results.items()}, index=table.index)

    def decide(self, record: Record) -> Outcome:
        """Decides one record, and returns an `Outcome`.

        >>> model.decide({"late_payments": 4}).value
        'refuse'

        Args:
            record: A value for each input, by name. An input that is left out is blank.
        """
        return self._outcome(self._engine.read(cast("Mapping[str, Any]", record)))

    def explain(self, record: Record) -> Explanation:
        """Says how the result for one record came about, as a `ModelExplanation`.

        >>> sorted(model.explain({"late_payments": 4}).probabilities)
        ['approve', 'refuse']

        Args:
            record: A value for each input, by name. An input that is left out is blank.
        """
        facts = self._engine.read(cast("Mapping[str, Any]", record))
        outcome = self._outcome(facts)
        with np.errstate(all="ignore"):
            reasons = self.reasons(self._values(facts))
        given = {each.name: each.domain.plain(facts[each.name]) for each in self.inputs}
        return Explanation(self.title, self.decision, given, outcome, reasons, self.costs)

    def read(self, record: Mapping[str, Any]) -> Floats:
        """A record as one value for each input."""
        return self._values(self._engine.read(record))

    @property
    def numbers(self) -> int:
        """Its size: how many numbers its parameters hold."""
        return _count(msgspec.to_builtins(self.parameters))

    def summary(self) -> str:
        """Its kind and size in words."""
        learned = f"learned from {plural(self.header.rows, 'row')}" if self.header.rows else ""
        facts = filter(None, [plural(len(self.inputs), "input"), self.details(), learned])
        return printable(f"{self.title} for {self.target}: {', '.join(facts)}")

    def save(self, path: StrPath) -> None:
        """Writes the model as JSON.

        >>> model.save("loans.model.json")

        Args:
            path: Where to write, replacing any file. `kb.load` knows a model by the ending `.json`.
        """
        write_text(path, str(self))
        self.warn_of_rows(str(path))

    def warn_of_rows(self, place: str) -> None:
        """Call it wherever the model is written, so that nobody passes a table on unawares."""
        if self.rows_held:
            log.warning(f"{place} holds {self.rows_held}; share it only with those who may see the table.")

    def __str__(self) -> str:
        return model_text(self.kind, self.header, self.parameters)

    def __repr__(self) -> str:
        return f"<{self.summary()}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.header, self.parameters)

    def _columns(self, table: pd.DataFrame) -> list[Column]:
        readers = self._engine.readers
        series = bound_columns(table, list(readers), [self.target])
        return [read_column(series[name], reader) for name, reader in readers.items()]

    def _values(self, facts: Facts) -> Floats:
        return np.array([fact_values([facts[column.name]], column.domain)[0] for column in self.inputs])

    def _matrix(self, columns: list[Column], rows: int) -> Floats:
        values = np.empty((len(columns), rows))
        for row, column, variable in zip(values, columns, self.inputs, strict=True):
            row[:] = column_values(column, variable.domain)
        return values

    def _own_notes(self, scored: Scored, values: Floats) -> list[Notes]:
        with np.errstate(all="ignore"):
            impossible = self.impossible(values).astype(np.intp)
        return [scored.ties(), (impossible, [None, "the model gives these values a probability of 0"])]

    def _score_values(self, values: Floats) -> Scored:
        rows = values.shape[1]
        scores = np.empty((rows, len(self.classes) or 1))
        with progress("Scoring", rows, "rows") as advance, np.errstate(all="ignore"):
            for start in range(0, rows, _CHUNK):
                scores[start : start + _CHUNK] = self.score(values[:, start : start + _CHUNK])
                advance(min(_CHUNK, rows - start))
        self._check_scores(scores, values)
        return Scored(self.decision, scores, None if self.costs is None else np.array(self.costs))

    def _check_scores(self, scores: Floats, values: Floats) -> None:
        sound = np.isfinite(scores[:, 0]) if self.numeric else np.abs(scores.sum(axis=1) - 1) < 1e-6
        if sound.all():
            return
        row = int(sound.argmin())
        infinite = np.isinf(values[:, row])
        if infinite.any():
            name = self.inputs[int(infinite.argmax())].name
            raise DataError(f"row {row + 1:,}: {name!r} is infinite, which this model cannot score")
        raise KbError(f"row {row + 1:,}: the model's numbers are too large to give a result")

    def _outcome(self, facts: Facts) -> Outcome:
        values = self._values(facts)[:, None]
        scored = self._score_values(values)
        notes = self._engine.notes(facts, facts)
        if self.numeric:
            number = float(scored.scores[0, 0])
            return Outcome(
                value=number, confidence=None, rules=(self.kind,), notes=notes, shares=None, fact=number
            )
        shares, best = scored.scores[0].tolist(), int(scored.classes()[0])
        own_notes = (texts[codes[0]] for codes, texts in self._own_notes(scored, values))
        return Outcome(
            value=self.decision.labels[best],
            confidence=shares[best],
            rules=(self.kind,),
            notes=(*filter(None, own_notes), *notes),
            shares=tuple(shares),
            fact=self.classes[best],
        )


def _count(item: object) -> int:
    """The numbers in a piece of JSON. A list of numbers may have nulls, for blanks."""
    if isinstance(item, dict):
        return sum(map(_count, item.values()))
    if isinstance(item, list | tuple):
        return len(item) if item and isinstance(item[0], int | float | None) else sum(map(_count, item))
    return isinstance(item, int | float)
