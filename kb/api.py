"""The functions of the `kb` namespace that join several layers."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

from kb.files import StrPath
from kb.loading import load, load_rules
from kb.methods import DEFAULT_METHOD
from kb.model import OptionError
from kb.rulebase import RuleBase

if TYPE_CHECKING:
    import pandas as pd

    from kb.analysis.changes import Diff


def learn(
    table: pd.DataFrame,
    target: str | None = None,
    method: str = DEFAULT_METHOD,
    *,
    keep: RuleBase | StrPath | None = None,
    mimic: Any = None,
    **options: Any,
) -> Any:
    """Learn a RuleBase, or a scoring model, that decides `target` from the other columns.

    Every method takes `weights`, `costs`, `balanced`, `ignore`, `columns` and `types`, and has options of
    its own. `keep` starts from existing rules. `mimic` learns to imitate a fitted classifier.
    """
    if keep is not None and mimic is not None:
        raise OptionError("keep and mimic cannot be used together")
    if mimic is not None:
        from kb.evaluation.mimic import mimic as imitate

        teacher = load(mimic) if isinstance(mimic, str | os.PathLike) else mimic
        return imitate(teacher, table, target=target, method=method, **options)
    if keep is not None:
        from kb.editing.keep import learn_around

        base = _rules(keep)
        return learn_around(
            base, table, target=base.target if target is None else target, method=method, **options
        )
    if target is None:
        raise OptionError("name the column to decide with target (--target COL)")
    from kb import training

    return training.learn(table, target, method, **options)


def diff(
    old: RuleBase | StrPath, new: RuleBase | StrPath, data: pd.DataFrame | None = None, **options: Any
) -> Diff:
    """Prove two rule bases equivalent, or find the regions where their decisions differ."""
    from kb.analysis.diff import diff as compare

    return compare(_rules(old).file, _rules(new).file, data=data, **options)


def import_rules(source: Any, **options: Any) -> RuleBase:
    """Rules from a PMML or DMN file, a decision table in a spreadsheet, or a fitted scikit-learn tree."""
    from kb.exchange.importing import import_rules as convert

    return RuleBase(convert(source, **options))


def _rules(given: RuleBase | StrPath) -> RuleBase:
    if isinstance(given, str | os.PathLike):
        return load_rules(given)
    if not isinstance(given, RuleBase):
        raise OptionError(f"expected a rule base or the path of one, not {type(given).__name__}")
    return given
