"""Rule bases and scoring models from files, from text and from other tools."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Protocol, TypedDict, Unpack

from kb.calls import public, public_with_keywords
from kb.files import StrPath
from kb.loading import load_any, parse_rules
from kb.rulebase import RuleBase

if TYPE_CHECKING:
    from kb.scoring.base import ScoringModel
    from kb.tables.source import DateOrder, Mark


@public
def load(path: StrPath) -> RuleBase | Any:
    """Opens a rule file, or a scoring model if the name ends in `.json`.

    >>> kb.load("rules/loans.rules").target
    'action'

    Args:
        path: The file; "-" is standard input. Errors in its rules raise RuleError.

    Returns:
        A `RuleBase` or a `ScoringModel`. A type checker assumes the first, so typed code should open a model
        with `kb.load_model`.
    """
    return load_any(path)


@public
def load_model(path: StrPath) -> ScoringModel:
    """Opens a scoring model.

    >>> kb.learn("examples/loans.csv", "loan", "bayes").save("loans.model.json")
    >>> kb.load_model("loans.model.json").target
    'loan'

    Args:
        path: A file that a scoring model's `save` wrote.

    Returns:
        A `ScoringModel`.
    """
    from kb.scoring import saved

    return saved.load_model(path)


@public
def parse(text: str, *, name: str = "<text>", folder: StrPath = ".") -> RuleBase:
    """Reads rules from a string.

    >>> kb.parse("IF age < 18 THEN fare = half").decide({"age": 9}).value
    'half'

    Args:
        text: Rules, as in a rule file. Errors in them raise RuleError.
        name: What messages call the text.
        folder: Where to find the files that its MODEL and USE lines name.

    Returns:
        A `RuleBase`.
    """
    return parse_rules(text, name, folder)


class FittedTree(Protocol):
    """A scikit-learn DecisionTreeClassifier or DecisionTreeRegressor."""

    def get_depth(self) -> Any: ...


class ImportKeywords(TypedDict, total=False):
    criterion: str | None
    decision: str | None
    feature_names: Sequence[str] | None
    target: str | Sequence[str] | None
    policy: str | None
    separator: str | None
    decimal: Mark | None
    encoding: str | None
    sheet: str | int | None
    date_order: DateOrder | None
    header: int | None
    century: int | None
    blank: str | Sequence[str]
    units: bool | None
    totals: bool | None


@public_with_keywords(ImportKeywords)
def import_rules(source: StrPath | FittedTree, **options: Unpack[ImportKeywords]) -> RuleBase:
    """Turns a PMML or DMN file, a spreadsheet's decision table, or a fitted scikit-learn tree into rules.

    If rules cannot make the same decisions, it raises KbError and says where the trouble is.

    >>> from sklearn.tree import DecisionTreeClassifier
    >>> tree = DecisionTreeClassifier().fit([[9], [40]], ["half", "full"])
    >>> kb.import_rules(tree, feature_names=["age"], target="fare").decide({"age": 12}).value
    'half'

    Args:
        source: The path of a file, or a tree. An option that is not for this kind of source is an error.
        criterion: For a PMML rule set: firstHit, weightedMax or weightedSum. By default, its first.
        decision: For DMN: only this decision and those that it needs.
        feature_names: For a tree: the names of its inputs.
        target: For a tree, the decision's name; for a spreadsheet, the output columns.
        policy: For a spreadsheet: FIRST (the default), UNIQUE or ANY.

    The other options are for a spreadsheet, and are those of `kb.read_table`.

    Returns:
        A `RuleBase`.
    """
    from kb.exchange import importing

    return RuleBase(importing.import_rules(source, **options))
