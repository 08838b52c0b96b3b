"""Which decision a table's labels are for, and which other decisions sort its rows into bands."""

import numpy as np
import pandas as pd

from kb.engine.facts import bind
from kb.evaluation.answers import actual_labels
from kb.model import Decision
from kb.rulebase import RuleBase


def labelled_decision(base: RuleBase, table: pd.DataFrame, name: str | None, target: str | None) -> Decision:
    """The decision named, or the last; unless the labels are not for it, but for an earlier one.

    A file often ends in an action, while the table records the risk that the action rests on.
    """
    asked = base.file.decisions[base.engine.decision_name(name)]
    needed = base.file.needs(asked.name)
    earlier = [each for each in reversed(base.file.decisions.values()) if name is None or each.name in needed]
    if not asked.classes and target is not None and target not in base.file.decisions:
        return asked  # any column of numbers would fit it
    return next((each for each in (asked, *earlier) if _has_labels(each, table, target)), asked)


def _has_labels(decision: Decision, table: pd.DataFrame, target: str | None) -> bool:
    column = target or decision.name
    if decision.traits.gives_list or not bind([column], list(table.columns), required=False):
        return False
    if not decision.classes:
        return column == decision.name
    actual, _ = actual_labels(decision, table, column)
    return bool(np.any((actual >= 0) & (actual < len(decision.classes))))


def banding_decisions(base: RuleBase, table: pd.DataFrame, name: str) -> list[str]:
    """The decisions with classes that rest on the named one, if the table has their inputs."""
    found = []
    for each in base.file.decisions.values():
        if each.classes and each.name != name and name in base.file.needs(each.name):
            inputs = base.engine.plan(each.name).inputs
            if len(bind(inputs, list(table.columns), base.file.domains, required=False)) == len(inputs):
                found.append(each.name)
    return found
