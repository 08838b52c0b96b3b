"""The object that users hold. Each method hands over to the module that owns the job."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast, overload

from kb.analysis.prover.budget import WORK_LIMIT
from kb.calls import public_methods
from kb.engine.answer import Answer
from kb.engine.outputs import output_names
from kb.engine.record import Engine
from kb.files import StrPath, write_text
from kb.language.output_line import with_output_line
from kb.language.parser import parse_file
from kb.language.printer import print_file
from kb.model import Input, KbError, RuleError, RuleFile, Scorer, Size

if TYPE_CHECKING:
    import pandas as pd

    from kb.analysis.check.report import Report
    from kb.explain.explanation import Explanation
    from kb.tables.frames import PandasOrPath, PolarsOrArrow, Record, SparkFrame, Table
    from kb.views.picture import Picture

Names = str | Iterable[str]
_MOST_NARROWED = 32  # OUTPUT lists that are kept ready


@public_methods
class RuleBase:
    """A rule file, ready to run. `kb.learn`, `kb.load`, `kb.parse` and `kb.import_rules` make one.

    It never changes, so threads and forked workers may share it. The examples of its methods use this one:

    >>> base = kb.parse("IF late_payments >= 3 THEN loan = refuse\\nDEFAULT loan = approve")

    Attributes:
        name: What messages call it: usually the file's path.
    """

    def __init__(self, file: RuleFile, text: str | None = None, name: str = "<text>") -> None:
        """Given no text, it prints `file` and runs the parse of that: what a person reads is what runs."""
        self._given = file
        self._text = text
        self.name = name
        self._narrowed: dict[str | tuple[str, ...], RuleBase] = {}

    @cached_property
    def text(self) -> str:
        """The text of the rule file. `str(base)` gives it too."""
        return print_file(self._given) if self._text is None else self._text

    @cached_property
    def file(self) -> RuleFile:
        """The parsed file. Its `domains` give each name's type."""
        if self._text is not None:
            return self._given
        try:
            return self._parse(self.text)
        except RuleError as error:
            if error.findings[0].code != "limit":
                raise
            raise KbError(f"too large a result ({error.findings[0].message}); set max_rules") from None

    @cached_property
    def engine(self) -> Engine:
        return Engine(self.file)

    @cached_property
    def lenient_engine(self) -> Engine:
        """It lets a blank through in any input, for the estimators, which must predict every row."""
        return Engine(self.file.with_optional_inputs())

    @cached_property
    def _bare_words(self) -> dict[str, set[str]]:
        """For each undeclared input, the unquoted words that it is compared with."""
        from kb.tables.near_matches import bare_words

        return bare_words(self.file)

    @property
    def models(self) -> dict[str, Scorer]:
        """The scoring models that the file names, by path."""
        return self._given.scorers

    @property
    def size(self) -> Size:
        """How many rules and conditions it has, as a `Size`."""
        return self._given.size

    @property
    def inputs(self) -> tuple[Input, ...]:
        """The inputs that the decisions need. Each has a `name`."""
        return tuple(self.file.inputs[name] for name in self.engine.plan().inputs)

    @property
    def target(self) -> str:
        """The name of the last decision."""
        return self._given.goal.name

    def summary(self) -> str:
        """Its size in words, such as "4 rules, 7 conditions"."""
        return str(self.size)

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return f"<RuleBase for {self.target!r}: {self.summary()}>"

    def __reduce__(self) -> tuple[Any, ...]:
        """Copies and other processes get the file and not the caches."""
        return RuleBase, (self._given, self._text, self.name)

    def _repr_html_(self) -> str:
        from kb.views.notebook import rules_html

        return rules_html(self.file, self.text)

    def _parse(self, text: str) -> RuleFile:
        return parse_file(text, self.name, self.models.__getitem__, self._given.used.get)

    def with_text(self, text: str) -> RuleBase:
        """Returns a rule base for an edited text. It uses the same scoring models as this one.

        >>> base.with_text(base.text.replace("3", "2")).decide({"late_payments": 2}).value
        'refuse'

        Args:
            text: The whole of the new text.
        """
        return RuleBase(self._parse(text), text, self.name)

    def save(self, path: StrPath) -> None:
        """Writes the rule file. The scoring models and rule files that it names are written beside it.

        >>> base.save("copy.rules")

        Args:
            path: Where to write. An existing file is replaced.
        """
        file, text = self.file, self.text  # what cannot be read back is never written
        if file.used or self.models:
            from kb.companions import save_companions

            text = save_companions(file, text, Path(self.name), Path(path))
        write_text(path, text)

    def by(self, policy: str) -> RuleBase:
        """Returns the same rules with another policy for the last decision.

        It raises KbError if that would break an EXPECT which holds.

        >>> print(base.by("vote"))
        DECIDE loan: {refuse, approve} BY VOTE
        ...

        Args:
            policy: A word that may follow BY, such as "order" or "vote".
        """
        from kb.analysis.check.claims import Claims
        from kb.language.rewriting import with_policy

        if policy.upper() == self.file.goal.policy:
            return self
        other = RuleBase(with_policy(self.file, policy), name=self.name)
        advice = "`kb run --by` tries a policy and makes no file."
        Claims(self.file).require(other.file, f"BY {other.file.goal.policy}", advice)
        return other

    def only(self, names: Names) -> RuleBase:
        """Returns the same rules with another OUTPUT list, so that they give only these results.

        >>> bill = kb.parse("LET due = net * 1.2\\nIF due > 100 THEN size = large")
        >>> bill.only(["due"]).decide({"net": 90}).outputs
        {'due': 108.0}

        Args:
            names: Decisions, LETs and names such as `risk.points`, as a list or as `"a, b"`.
        """
        key = names if isinstance(names, str) or not isinstance(names, Iterable) else tuple(map(str, names))
        narrowed = self._narrowed.get(key)
        if narrowed is None:
            listed = output_names(self.file, key)
            if listed == self.file.outputs:
                return self
            if len(self._narrowed) >= _MOST_NARROWED:
                self._narrowed = {}
            narrowed = self._narrowed[key] = RuleBase(
                *with_output_line(self.file, self.text, listed), self.name
            )
        return narrowed

    def _giving(self, only: Names | None) -> RuleBase:
        return self if only is None else self.only(only)

    def decide(self, record: Record, decision: str | None = None, *, only: Names | None = None) -> Answer:
        """Decides one record, and returns an `Answer`. It does not load pandas.

        >>> base.decide({"late_payments": 4}).value
        'refuse'

        Args:
            record: A value for each input, by name. An input that is left out is blank.
            decision: The decision's name. By default, the last.
            only: The names in the answer's `outputs`, in place of the file's OUTPUT list.
        """
        base = self if only is None else self.only(only)
        return base.engine.decide(record, decision)  # type: ignore[arg-type]

    @overload
    def predict(self, table: PandasOrPath, decision: str | None = None) -> pd.Series: ...
    @overload
    def predict(self, table: PolarsOrArrow | SparkFrame, decision: str | None = None) -> Any: ...
    def predict(self, table: Table | SparkFrame, decision: str | None = None) -> Any:
        """Decides every row of a table, and returns one column. It is blank where there is no decision.

        >>> base.predict("examples/loans.csv").head(2).tolist()
        ['approve', 'refuse']

        Args:
            table: A pandas, Polars or Arrow table, or the path of a table file.
                A Spark table comes back with `predicted_X` added.
            decision: The decision's name. By default, the last.
        """
        from kb.engine.table import predict
        from kb.tables.frames import column_like, is_spark

        name = self.engine.decision_name(decision)
        if is_spark(table):
            return self._on_spark(table, name)
        return column_like(table, predict(self.engine, self._inputs_in(table, name), name))

    @overload
    def predict_proba(self, table: PandasOrPath, decision: str | None = None) -> pd.DataFrame: ...
    @overload
    def predict_proba(self, table: PolarsOrArrow, decision: str | None = None) -> Any: ...
    def predict_proba(self, table: Table, decision: str | None = None) -> Any:
        """Returns a table with each class's probability for each row. It is blank where there is no decision.

        Under BY ALL, each class in the row's list has 1, and the others 0.

        >>> base.predict_proba("examples/loans.csv").head(1)
           refuse  approve
        0     0.0      1.0

        Args:
            table: A pandas, Polars or Arrow table, or the path of a table file.
            decision: The decision's name. By default, the last.
        """
        from kb.engine.table import predict_proba
        from kb.tables.frames import frame_like

        name = self.engine.decision_name(decision)
        return frame_like(table, predict_proba(self.engine, self._inputs_in(table, name), name))

    @overload
    def run(self, table: PandasOrPath, *, only: Names | None = None) -> pd.DataFrame: ...
    @overload
    def run(self, table: PolarsOrArrow | SparkFrame, *, only: Names | None = None) -> Any: ...
    def run(self, table: Table | SparkFrame, *, only: Names | None = None) -> Any:
        """Decides every row, and returns a table of the results.

        Each decision X has the columns `predicted_X`, `confidence_X`, `rule_X` and `note_X`. If the file has
        an OUTPUT line, you get only what that lists. A LET in that list has one column, of its own name.

        >>> list(base.run("examples/loans.csv"))
        ['predicted_loan', 'confidence_loan', 'rule_loan', 'note_loan']

        Args:
            table: A pandas, Polars or Arrow table, or the path of a table file.
                A Spark table comes back with the results added, except for `note_X`.
            only: The results to give, in place of the file's OUTPUT list.
        """
        from kb.engine.table import run
        from kb.tables.frames import column_names, frame_like, is_spark
        from kb.tables.near_matches import refuse_column_words

        base = self._giving(only)
        if is_spark(table):
            return base._on_spark(table)
        frame = base._inputs_in(table, *base.file.outputs)
        results = run(base.engine, frame)
        refuse_column_words(base._bare_words, frame, column_names(table, frame))
        return frame_like(table, results)

    def _inputs_in(self, table: object, *decisions: str) -> pd.DataFrame:
        """A DataFrame with at least the columns that these decisions need, or that all do."""
        from kb.tables.frames import as_pandas

        return as_pandas(table, self.file.domains, needed=self.engine.plan(*decisions).inputs)

    def _on_spark(self, table: object, *decisions: str) -> Any:
        from kb.exchange.frames import on_spark

        return on_spark(self.engine, table, *decisions)

    def explain(
        self,
        record: Record,
        *,
        decision: str | None = None,
        why_not: object = None,
        fixed: Iterable[str] = (),
    ) -> Explanation:
        """Says why a record gets its decision and what would change it, as an `Explanation`.

        >>> base.explain({"late_payments": 4}).sufficient_condition
        'late_payments >= 3'

        Args:
            record: A value for each input, by name. An input that is left out is blank.
            decision: A decision or a LET. By default, the last decision.
            why_not: A class. The explanation says why the record does not get it.
            fixed: Inputs not to suggest changing.
        """
        from kb.explain.explanation import Explanation

        return Explanation(self.engine, cast("Mapping[str, Any]", record), decision, why_not, fixed)

    @overload
    def explain_table(
        self,
        table: PandasOrPath,
        *,
        decision: str | None = None,
        why_not: object = None,
        fixed: Iterable[str] = (),
    ) -> pd.DataFrame: ...
    @overload
    def explain_table(
        self,
        table: PolarsOrArrow,
        *,
        decision: str | None = None,
        why_not: object = None,
        fixed: Iterable[str] = (),
    ) -> Any: ...
    def explain_table(
        self, table: Table, *, decision: str | None = None, why_not: object = None, fixed: Iterable[str] = ()
    ) -> Any:
        """Explains every row. Returns a table of decisions, rules, reasons and changes that would alter them.

        >>> base.explain_table("examples/loans.csv")["reason_loan"][1]
        'late_payments >= 3'

        Args:
            table: A pandas, Polars or Arrow table, or the path of a table file.
            decision: A decision or a LET. By default, the last decision.
            why_not: A class. Each suggested change then leads to that class.
            fixed: Inputs not to suggest changing.
        """
        from kb.explain.goals import goal_named
        from kb.explain.tables import explain_table
        from kb.tables.frames import frame_like

        frame = self._inputs_in(table, goal_named(self.engine, decision))
        explained = explain_table(self.engine, frame, decision=decision, why_not=why_not, fixed=fixed)
        return frame_like(table, explained)

    def check(
        self, data: Table | None = None, *, work_limit: int = WORK_LIMIT, everything: bool = False
    ) -> Report:
        """Finds contradictions, gaps, rules that never apply and broken EXPECTs. Returns a `Report`.

        >>> base.check().errors
        ()

        Args:
            data: A table, or the path of one. Findings then say how many of its rows they touch.
            work_limit: The number of solver steps after which a proof is left undecided.
            everything: Also lists the overlaps and gaps that the policy allows, and all advice.
        """
        from kb.analysis.check.checker import check

        frame = None
        if data is not None:
            from kb.tables.frames import as_pandas
            from kb.tables.near_matches import refuse_column_words

            frame = as_pandas(data, self.file.domains)
            refuse_column_words(self._bare_words, frame, frame.columns)
        return check(
            self.file,
            data=frame,
            text=self.text,
            name=self.name,
            work_limit=work_limit,
            everything=everything,
        )

    def simplify(self, *, work_limit: int = WORK_LIMIT) -> RuleBase:
        """Returns a smaller rule base that is proved to make the same decisions.

        >>> kb.parse("IF age < 18 AND age < 65 THEN fare = half").simplify().size.conditions
        1

        Args:
            work_limit: The number of solver steps after which a proof is left undecided.
        """
        from kb.analysis.check.claims import Claims
        from kb.analysis.simplify.simplifier import simplify

        smaller = RuleBase(simplify(self.file, work_limit=work_limit), name=self.name)
        # The decisions are the same, but a type that comes from use can narrow, and a proof can get harder.
        advice = "Declare the inputs, or protect the rules that it rests on with `# kb: keep`."
        Claims(self.file, work_limit).require(smaller.file, "simplifying", advice)
        return smaller

    def draw(
        self,
        view: str | None = None,
        *,
        record: Record | None = None,
        decision: str | None = None,
        max_depth: int | None = None,
    ) -> Picture:
        """Draws the rules, and returns a `Picture`, which notebooks show.

        >>> base.draw("tree").write("loans.dot")

        Args:
            view: tree, rules, overlaps or dependencies. By default, the one that suits the file.
            record: A record whose way through the rules is highlighted.
            decision: The decision's name. By default, the last.
            max_depth: Draws the tree only this many tests deep.
        """
        from kb.views.diagrams import draw

        return draw(
            self.engine,
            view,
            record=cast("Mapping[str, Any] | None", record),
            decision=decision,
            max_depth=max_depth,
        )

    def to_frame(self) -> pd.DataFrame:
        """Returns a DataFrame with a row for each rule.

        >>> len(base.to_frame())
        2
        """
        from kb.views.frame import rules_frame

        return rules_frame(self.file)

    def to_sql(
        self,
        table: str = "t",
        dialect: str = "duckdb",
        *,
        clean: bool = False,
        only: Names | None = None,
        self_test: bool = False,
    ) -> str:
        """Returns a SELECT query that makes the same decisions.

        It gives the table's columns, then `predicted_X`, `confidence_X` and `rule_X` for each decision X.

        >>> "predicted_loan" in base.to_sql("applications", "sqlite")
        True

        Args:
            table: The table to select from, as TABLE or SCHEMA.TABLE.
            dialect: duckdb, sqlite, postgres, mysql or spark; sqlglot's others are untested.
            clean: Promises that blanks are NULL, numbers and dates have their own types, and categories are
                spelled as in the rules. The query is then shorter and faster.
            only: The results to give, in place of the file's OUTPUT list.
            self_test: Gives a query that tests your database instead. It returns no rows if all is well.
        """
        from kb.exchange.sql import to_self_test, to_sql

        file = self._giving(only).file
        if self_test:
            return to_self_test(file, dialect, clean=clean)
        return to_sql(file, table, dialect, clean=clean)

    def to_javascript(self, *, only: Names | None = None) -> str:
        """Returns the source of a JavaScript module. Its `decide(record)` answers as `kb serve` does.

        >>> "function decide(record)" in base.to_javascript()
        True

        Args:
            only: The results to give, in place of the file's OUTPUT list.
        """
        from kb.exchange.javascript import to_javascript

        return to_javascript(self._giving(only).file, self.text)

    def to_pmml(self) -> str:
        """Returns the rules as a PMML document. It raises KbError if PMML cannot express them.

        >>> print(base.to_pmml())
        <?xml ...
        """
        from kb.exchange.pmml.write import to_pmml

        return to_pmml(self.file)

    def to_dmn(self) -> str:
        """Returns the rules as a DMN document. It raises KbError if DMN cannot express them.

        >>> print(base.to_dmn())
        <?xml ...
        """
        from kb.exchange.dmn.write import to_dmn

        return to_dmn(self.file)
