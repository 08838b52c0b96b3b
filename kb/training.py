"""From a table to a finished rule base or scoring model."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import pandas as pd

from kb.collector import collector_paused
from kb.learners.dataset import Dataset
from kb.learners.encode import encode
from kb.learners.leaks import warn_of_leaks
from kb.methods import DEFAULT_METHOD, imported, learner, make_options, method_named, options_of
from kb.model import Decision, Input, NamedModel, RuleFile, Scorer, Source, Statement, Trend
from kb.model.blank_codes import blank_sentence
from kb.model.spelling import plural, printable
from kb.options import Options
from kb.progress import log
from kb.rulebase import RuleBase
from kb.tables.names import OWN_BLANKS

if TYPE_CHECKING:
    from kb.scoring.base import ScoringModel

# The options that `encode` takes, which every method shares.
_WEIGHTING_OPTIONS = ("weights", "counts", "costs", "balanced")  # a file's opening comment names these
DATA_OPTIONS = (*_WEIGHTING_OPTIONS, "ignore", "columns", "protected", "fixed", "types", "numeric_target")

_ABOVE_UNUSED_INPUTS = Source(above=("", "# Inputs that no rule tests yet.  kb: ignore unused-input"))
_ABOVE_PROTECTED_INPUTS = Source(
    above=("", "# Inputs that no decision may depend on.  kb: ignore unused-input")
)
_COMMENT_WIDTH = 108  # with its "# ", a line is 110 wide


def learn(
    table: pd.DataFrame,
    target: str,
    method: str = DEFAULT_METHOD,
    *,
    origin: str | None = None,
    **options: Any,
) -> RuleBase | ScoringModel:
    """Learns `target` from the other columns. `origin` names the table in the file's opening comment."""
    data, own = prepare(table, target, method, options)
    learned = _learned(data, own, origin, options, table.attrs.get(OWN_BLANKS, ()))
    warn_of_leaks(data)
    return learned


def prepare(
    table: pd.DataFrame, target: str, method: str, options: Mapping[str, Any]
) -> tuple[Dataset, Options]:
    """The encoded table, and the method's own options."""
    own = make_options(method, options, DATA_OPTIONS)
    shared: dict[str, Any] = {"numeric_target": method_named(method).numeric_target}
    shared |= {name: options[name] for name in DATA_OPTIONS if options.get(name) is not None}
    return encode(table, target, **shared), own


def learn_from(
    data: Dataset,
    method: str,
    options: Mapping[str, Any],
    origin: str | None = None,
    shared: Mapping[str, Any] | None = None,
) -> RuleBase | ScoringModel:
    """Learns from an encoded table. `shared` are the options that it was encoded with, for the comment."""
    return _learned(data, make_options(method, options), origin, shared or {})


def _learned(
    data: Dataset, options: Options, origin: str | None, shared: Mapping[str, Any], blanks: Sequence[str] = ()
) -> RuleBase | ScoringModel:
    method = options.method
    if method_named(method).scoring:
        model: ScoringModel = learner(method)(data, options)
        return model
    with collector_paused():
        result = learner(method)(data, options)
    decision, scorer = result if isinstance(result, tuple) else (result, None)
    heading = _heading(options, shared, data.rows, origin)
    recalled = [blank_sentence(blanks)] if blanks else []
    comment = _as_comment([heading, *_how_to_read(decision, data), *recalled])
    trends = imported(path)(data, options) if (path := method_named(method).trends) else []
    return RuleBase(RuleFile(_statements(data, decision, scorer, trends), comment))


def _statements(
    data: Dataset, decision: Decision, scorer: Scorer | None, trends: list[Trend]
) -> tuple[Statement, ...]:
    """Inputs that no rule tests go last: out of the way, and ready for a rule added by hand."""
    tested = set(decision.names)
    models = []
    if scorer is not None and (name := decision.default_model) is not None:
        models.append(NamedModel(name, f"{name}.model.json", scorer))
        tested |= {column.name for column in scorer.inputs}
    used = [column for column in data.inputs if column.name in tested]
    unused = [column for column in data.inputs if column.name not in tested]
    unused, protected = _under(_ABOVE_UNUSED_INPUTS, unused), _under(_ABOVE_PROTECTED_INPUTS, data.protected)
    return (*used, *models, decision, *trends, *protected, *unused)


def _under(comment: Source, inputs: Sequence[Input]) -> list[Input]:
    return [each if place else replace(each, source=comment) for place, each in enumerate(inputs)]


def _heading(options: Options, shared: Mapping[str, Any], rows: int, origin: str | None) -> str:
    """Names the method, each option that is not at its default, and the table."""
    declared = options_of(options.method)
    changed = {name: value for name, value in vars(options).items() if value != declared[name].default}
    for name in _WEIGHTING_OPTIONS:
        if shared.get(name) is not None and shared[name] is not False:
            changed[name] = shared[name]
    settings = ", ".join(_setting(name, changed[name]) for name in sorted(changed))
    method = f"{options.method} ({settings})" if settings else options.method
    table = f" of {origin}" if origin else ""
    return f"Learned by {method} from {plural(rows, 'row')}{table}."


def _setting(name: str, value: object) -> str:
    """A number for each row is too long to show."""
    return f"{name}={value}" if isinstance(value, str | int | float | Mapping) else name


def _how_to_read(decision: Decision, data: Dataset) -> list[str]:
    if not decision.names:
        sentence = f"There are no rules, because {_why_no_rules(data)}."
        log.info(sentence)
        return [sentence]
    traits = decision.traits
    policy = decision.meaning[0].upper() + decision.meaning[1:]
    if traits.ordered:
        policy += "; DEFAULT takes the rest"
    verb = "covers" if traits.voting else "decided"
    return [f"{policy}.", f"In [brackets]: the training rows that the rule {verb}."]


def _as_comment(sentences: Iterable[str]) -> tuple[str, ...]:
    wrapper = textwrap.TextWrapper(_COMMENT_WIDTH, break_on_hyphens=False)
    return tuple(f"# {line}" for sentence in sentences for line in wrapper.wrap(printable(sentence)))


def _why_no_rules(data: Dataset) -> str:
    target = data.numbers if data.domain.numeric else data.y
    if target.min() == target.max():
        return f"every row has the same {data.target}"
    if not data.inputs:
        return "the table has no column that rules could test"
    if (data.codes.min(axis=1) == data.codes.max(axis=1)).all():
        return "the rows differ in no input"
    return "no rule did clearly better than one answer for every row"
