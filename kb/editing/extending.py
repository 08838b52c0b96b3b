"""Learns rules for the rows that a decision's own rules leave."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from kb.arrays import Flags
from kb.editing.joining import changes_default, with_learned_rules, with_new_inputs
from kb.editing.labels import Labelled
from kb.editing.learning_table import learning_table, with_clocks
from kb.engine.table import Decided
from kb.learners.dataset import Dataset
from kb.methods import DEFAULT_METHOD, imported, learner, method_named
from kb.model import NOWHERE, Decision, Input, OptionError, Role, RuleFile, Source, Trend, written_rules
from kb.model.spelling import Vocabulary, plural, spell_label
from kb.progress import log
from kb.tables.weighting import Weighting
from kb.training import prepare

_ABOUT_COLUMNS = {"types", "ignore"}  # these options mean the same to every method
_UNUSED = Source(comment="# kb: ignore unused-input")


def extended(
    file: RuleFile,
    rows: Labelled,
    column: str,
    weighting: Weighting,
    method: str | None,
    options: Mapping[str, Any],
) -> RuleFile:
    """The file with further rules. `column` holds the labels. Without `method`, one that suits is chosen."""
    file, options = _with_marks(file, options)
    decision = file.decisions[rows.decision_name]
    if decision.traits.scorecard and (decision.rules or decision.always):
        raise OptionError("BY POINTS decides every row, so none is left for further rules; use --tune")
    if decision.domain.numeric and not decision.domain.quantity:
        raise OptionError(
            f"{decision.name} is a {decision.domain.kind}, and no method learns one; use --tune"
        )
    batch = rows.run(file)
    left = _left_over(batch.decided[decision.name])
    if not left.any() or any(item.role is Role.ELSE for item in decision.body):
        log.info(f"The rules for {decision.name} leave no row to learn further ones from.")
        return file
    table = learning_table(batch, rows, not_inputs=[column, *filter(None, [weighting.column])])
    # The learner sees only the rows that are left, so it is among those that weights must average 1.
    counts = np.ones(len(left))
    counts[left] = replace(weighting, given=rows.weights[left]).amounts()
    given = dict(options)
    origin = given.pop("origin", None)
    settings = {**given, "counts": counts, "numeric_target": decision.domain.numeric}

    chosen = method or _usual_method(decision)
    data, learned, trends = _learn(file, table, left, decision, chosen, settings)
    free_to_choose = method is None and given.keys() <= _ABOUT_COLUMNS
    if free_to_choose and changes_default(decision, learned):
        chosen = _tree_method(decision)  # its leaves name every class, so the author's DEFAULT can stay
        data, learned, trends = _learn(file, table, left, decision, chosen, settings)
    source = f" of {origin}" if origin else ""
    comment = f"# Learned by {chosen} from the {plural(data.rows, 'row')}{source} that no other rule decides."
    protected = (replace(each, source=_UNUSED) for each in data.protected)
    file = with_new_inputs(
        file, with_learned_rules(decision, learned, chosen, comment), [*data.inputs, *protected]
    )
    return replace(file, statements=(*file.statements, *(each for each in trends if each not in file.trends)))


def _with_marks(file: RuleFile, options: Mapping[str, Any]) -> tuple[RuleFile, Mapping[str, Any]]:
    """The file with those of its inputs marked that the options name, and the options for other columns."""
    known, marked, left = Vocabulary(file.inputs), dict(file.inputs), dict(options)
    for mark in (mark for mark in ("fixed", "protected") if options.get(mark)):
        given = [options[mark]] if isinstance(options[mark], str) else list(map(spell_label, options[mark]))
        left[mark] = [name for name in given if known.find(name) is None]
        for name in filter(None, map(known.find, given)):
            each = (
                replace(marked[name], fixed=True)
                if mark == "fixed"
                else replace(marked[name], protected=True)
            )
            # An input of a used file gets its mark on a line of this one.
            marked[name] = replace(each, source=NOWHERE) if each.source.file else each
    if marked == file.inputs and not (left.get("fixed") or left.get("protected")):
        return file, left
    # A mark needs an INPUT line, and a file that has one must have all.
    statements = (
        replace(marked[each.name], declared=True) if isinstance(each, Input) else each
        for each in file.statements
    )
    return replace(file, statements=tuple(statements)), left


def _left_over(decided: Decided) -> Flags:
    """The rows that go to DEFAULT, or fire no rule."""
    rules = list(written_rules(decided.decision.body))
    by_outcome = [
        all(rules[place].role is Role.DEFAULT for place, _ in outcome.parts) for outcome in decided.outcomes
    ]
    left: Flags = np.array(by_outcome)[decided.numbers]
    return left


def _tree_method(decision: Decision) -> str:
    return "cart" if decision.domain.numeric else "c45"


def _usual_method(decision: Decision) -> str:
    """A list of rules where one can follow those that are there. A tree can join any."""
    takes_a_list = decision.traits.first_line_decides or not decision.rules
    return DEFAULT_METHOD if takes_a_list and not decision.domain.numeric else _tree_method(decision)


def _learn(
    file: RuleFile,
    table: pd.DataFrame,
    left: Flags,
    decision: Decision,
    method: str,
    options: Mapping[str, Any],
) -> tuple[Dataset, Decision, list[Trend]]:
    chosen = method_named(method)
    if chosen.scoring or chosen.companion:
        raise OptionError(f"{method} makes a scoring model, which cannot be added to existing rules")
    if decision.domain.numeric and chosen.numeric_target is False:
        raise OptionError(f"{decision.name!r} is a number, so further rules need the method cart")
    # The whole table is encoded, so that a new INPUT line lists the values of every row.
    data, own = prepare(table, decision.name, method, options)
    data = with_clocks(data, file).take(np.flatnonzero(left))
    return data, learner(method)(data, own), imported(chosen.trends)(data, own) if chosen.trends else []
