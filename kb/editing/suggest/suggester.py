"""From a rule base and a table to suggestions."""

from collections.abc import Iterable, Mapping
from itertools import chain
from typing import assert_never

import numpy as np
import pandas as pd

from kb.editing.labels import Labelled, with_classes_of
from kb.editing.learning_table import is_learnable, learning_table, with_clocks
from kb.editing.limits import is_protected, why_not_editable
from kb.editing.suggest.additions import additions
from kb.editing.suggest.cuts import Cutter
from kb.editing.suggest.firing import Firing, Site
from kb.editing.suggest.forecast import ChoiceForecast, Forecast, TotalForecast, VoteForecast
from kb.editing.suggest.holdout import FEWEST_ROWS, Holdout
from kb.editing.suggest.moves import moves
from kb.editing.suggest.proposal import Search
from kb.editing.suggest.result import Suggestions
from kb.editing.suggest.revisions import revisions
from kb.editing.suggest.splits import splits
from kb.editing.suggest.trial import Trial
from kb.engine.facts import bind
from kb.engine.record import Engine
from kb.engine.table import Batch
from kb.learners.dataset import Dataset
from kb.learners.encode import encode
from kb.model import Decision, OptionError, Resolution, Role, RuleFile, written_rules
from kb.model.spelling import Vocabulary, did_you_mean, plural
from kb.progress import progress
from kb.rulebase import RuleBase
from kb.tables.names import find_columns
from kb.tables.weighting import Weighting

_MOST_ROWS = 200_000  # of more, a random sample is used
_MOST_CELLS = 100_000_000  # rows times rules; the search holds a few bytes for each


def suggestions(
    base: RuleBase,
    table: pd.DataFrame,
    name: str,
    column: str,
    weighting: Weighting,
    *,
    rule: str | None,
    on: str | None,
    top: int,
    seed: int,
    ignore: Iterable[str],
    types: Mapping[str, str] | None,
) -> Suggestions:
    """For the decision `name`, whose labels are in `column`."""
    decision = base.file.decisions[name]
    if reason := "`# kb: keep` protects it" if decision.source.kept else why_not_editable(decision):
        return Suggestions(
            name, (), (f"Nothing can be suggested for {name}: {reason}.",), np.zeros(len(table))
        )
    if on is not None and is_protected(Vocabulary(base.file.domains).find(on) or on, base.file):
        raise OptionError(
            f"{on} is PROTECTED, or is worked out from an input that is, so no edit may test it"
        )
    ignored = find_columns(ignore, list(map(str, table)))
    if on is not None and Vocabulary(ignored).find(on) is not None:
        raise OptionError(f"{on} is given to both on (--on) and ignore (--ignore); leave it out of one")
    decision = with_classes_of(decision, table, column, widen=False)
    file, random = base.file.with_decision(decision), np.random.default_rng(seed)
    rows = _sampled(Labelled.of(decision, table.reset_index(drop=True), column, weighting), file, random)
    batch = Batch(Engine(file), rows.table, *_testable(file, decision, table), rules=False)
    not_inputs = [column, *filter(None, [weighting.column]), *ignored]
    on, data = _learnable(learning_table(batch, rows, not_inputs), decision, on, types)
    firing = Firing(batch, decision)
    forecast = _forecast(file, rows, firing)
    holdout = Holdout.of(rows, forecast.losses, random)
    site, default_only = _named(decision, firing, rule)
    domains = {each.name: each.domain for each in data.inputs} | file.domains
    search = Search(
        file, holdout, domains, firing, forecast, Cutter(with_clocks(data, file)), site, default_only, on
    )

    trial = Trial(base, search)
    with progress("weighing edits", unit="edits") as advance:
        proposals = []
        for proposal in chain(moves(search), splits(search), revisions(search), additions(search)):
            proposals.append(proposal)
            advance(1)
        edits = trial.best(proposals, top)
    held_out = np.zeros(len(table))
    held_out[rows.table.index] = holdout.measuring
    return Suggestions(name, tuple(edits), tuple(_notes(holdout, trial, search, bool(edits))), held_out)


def _sampled(rows: Labelled, file: RuleFile, random: np.random.Generator) -> Labelled:
    most = min(_MOST_ROWS, _MOST_CELLS // max(len(rows.decision.rules), 1))
    if len(rows.table) <= most:
        return rows
    rows.run(file, voters=False)  # so that an error names the row of the whole table
    return rows.take(np.sort(random.choice(len(rows.table), most, replace=False)))


def _testable(file: RuleFile, decision: Decision, table: pd.DataFrame) -> list[str]:
    """The names that the decision reads, and the LETs that it could test with this table and no circle."""
    absent = file.inputs.keys() - bind(file.inputs, list(table.columns), file.domains, required=False)
    lets = (name for name, let in file.lets.items() if is_learnable(let, file))
    usable = [name for name in lets if file.needs(name).isdisjoint({decision.name, *absent})]
    return [*decision.names, *decision.computed, *usable] or [decision.name]


def _learnable(
    table: pd.DataFrame, decision: Decision, on: str | None, types: Mapping[str, str] | None
) -> tuple[str | None, Dataset]:
    """The name that `on` means, and the columns that new tests may use."""
    columns = None
    if on is not None:
        known = [*(str(name) for name in table if name != decision.name), *decision.names]
        meant = Vocabulary(dict.fromkeys(known)).find(on)
        if meant is None:
            raise OptionError(f"there is no input {on!r} to test{did_you_mean(on, known)}")
        on, columns = meant, [meant] if meant in table else []
    types = {name: kind for name, kind in (types or {}).items() if name in table and name != decision.name}
    return on, encode(
        table, decision.name, columns=columns, types=types, numeric_target=decision.domain.numeric
    )


def _forecast(file: RuleFile, rows: Labelled, firing: Firing) -> Forecast:
    match resolution := rows.decision.traits.resolution:
        case Resolution.FIRST | Resolution.UNIQUE | Resolution.TREE:
            return ChoiceForecast(file, rows, firing)
        case Resolution.VOTE:
            return VoteForecast(file, rows, firing)
        case Resolution.TOTAL:
            return TotalForecast(file, rows, firing)
        case Resolution.LIST:
            raise AssertionError("a list is not editable")
        case _:
            assert_never(resolution)


def _named(decision: Decision, firing: Firing, rule: str | None) -> tuple[Site | None, bool]:
    """The statement that a name or a line number means, and whether it is DEFAULT instead."""
    if rule is None:
        return None, False
    sites = firing.sites.values()
    others = [each for each in written_rules(decision.body) if each.role not in (Role.IF, Role.ELSE)]
    lines = {f"line {each.item.source.line}": each.item for each in sites}
    lines |= {f"line {each.source.line}": each for each in others}
    titles = {each.title: each.item for each in sites} | {each.title: each for each in others}
    known = lines | ({"DEFAULT": decision.default} if decision.default else {}) | titles
    vocabulary = Vocabulary(known)
    meant = vocabulary.find(rule) or vocabulary.find(f"line {rule}")
    if meant is None:
        advice = did_you_mean(rule, titles) or "; give a rule's name or its line number"
        raise OptionError(f"{decision.name} has no rule {rule!r}{advice}")
    item = known[meant]
    site = next((each for each in sites if each.item is item), None)
    if site is None and item.role is not Role.DEFAULT:
        raise OptionError(f"{meant} is an {item.role} rule, for which no edit is suggested")
    if site is not None and site.kept:
        raise OptionError(f"`# kb: keep` protects {meant}; remove that comment to get suggestions for it")
    return site, site is None


def _notes(holdout: Holdout, trial: Trial, search: Search, any_edit: bool) -> Iterable[str]:
    found, held = (plural(round(each.sum()), "row") for each in (holdout.finding, holdout.measuring))
    if not any_edit and search.on is not None:
        yield f"No test of {search.on} helps here."
    elif not any_edit:
        advice = (
            " To try a split all the same, choose its input with --on." if search.one_rule_decides else ""
        )
        yield f"No edit clearly helps.{advice}"
    if holdout.divided:
        yield f"Edits are found on {found} and measured on {held} held out."
    else:
        yield f"Edits are found and measured on the same {held}: under {FEWEST_ROWS}, none can be held out."
    for claim in trial.claims_in_the_way:
        yield f"An edit is left out because it would break: {claim}"
