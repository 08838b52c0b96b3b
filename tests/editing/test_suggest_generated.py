"""On generated files: a patch says what was proposed, and does what is stated."""

import random
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import kb
from benchmarks import suggesting
from kb.editing.joining import with_new_inputs
from kb.editing.labels import Labelled
from kb.editing.patching import spliced
from kb.editing.suggest import measuring, trial
from kb.editing.suggest.tally import tallied_answers
from kb.tables.weighting import Weighting
from tests.editing.generated import labelled_file
from tests.reference.generate import random_text, records

CASES = [(seed, business) for business in (False, True) for seed in range(14)]


@pytest.fixture
def proposals(monkeypatch):
    """Every edit that is weighed, whether or not it is offered."""
    seen, best = [], trial.Trial.best

    def watched(self, proposed, most):
        seen.extend(proposed)
        return best(self, proposed, most)

    monkeypatch.setattr(trial.Trial, "best", watched)
    return seen


def by_record(base, table):
    """Each row's error and loss, by the record engine, which suggestions do not use."""
    goal, errors, losses = base.file.goal, [], []
    for row in table.to_dict("records"):
        outcome = base.decide(row)
        if goal.domain.numeric:
            errors.append(np.nan if outcome.value is None else (outcome.value - row["y"]) ** 2)
        else:
            errors.append(float(outcome.value != row["y"]))
        share = outcome.shares[goal.rank[row["y"]]] if outcome.shares else 0
        losses.append(-np.log(max(share, np.finfo(float).eps)) if goal.traits.scorecard else errors[-1])
    return np.array(errors), np.array(losses)


def decides(base, table):
    return np.array([base.decide(row).value is not None for row in table.to_dict("records")])


def score(measure, losses):
    return {"accuracy": 1 - losses.mean(), "log loss": losses.mean()}.get(measure, losses.mean() ** 0.5)


@pytest.mark.parametrize(("seed", "business"), CASES)
def test_the_stated_effect_is_that_of_the_patched_text(seed, business, proposals, monkeypatch):
    monkeypatch.setattr(measuring, "_MANY_OUTCOMES", 500 * (seed % 2))  # both ways of running a trial
    base, table = labelled_file(seed, business)
    found = kb.suggest(base, table)
    held = table[found.held_out > 0]
    errors, losses = by_record(base, held)
    for edit in found:
        new_errors, new_losses = by_record(kb.parse(edit.base.text), held)
        effect = edit.effect
        if not np.isnan([errors, new_errors]).any():  # a number that is not decided has no error of its own
            assert (effect.better, effect.worse) == (sum(new_errors < errors), sum(new_errors > errors))
            counted = (decides(base, held) & decides(edit.base, held)) | (effect.measure == "accuracy")
            assert effect.before == pytest.approx(score(effect.measure, losses[counted]))
            assert effect.after == pytest.approx(score(effect.measure, new_losses[counted]))
        assert edit.base.file.goal.overrides == base.file.goal.overrides

    for proposal in proposals:
        meant = with_new_inputs(base.file, proposal.decision, ())
        text = spliced(base.text, base.file, meant)
        assert kb.parse(text).file == meant, f"{proposal.summary}\n{text}"
        comments = "# above \\d+" if proposal.kind == "remove-rule" else "# \\w+ \\d+"
        assert re.findall(comments, text) == re.findall(comments, base.text)
        assert ("\r\n" in text) == ("\r\n" in base.text) == ("\n" not in text.replace("\r\n", ""))


@pytest.mark.parametrize("seed", range(8))
def test_refit_keeps_formulas_and_names_as_written(seed):
    base, table = labelled_file(seed, business=True)
    new = kb.refit(base, table, tune=True)

    def without_numbers(text):
        text = re.sub(r"\[.*?\]|WEIGHT \S+", "", text)
        return re.sub(r"[-\d.%:T]*\d%?", "0", text).split()

    assert without_numbers(new.text) == without_numbers(base.text)
    for pattern in (r"[-+*/,] [\d.]+%?", "LET .*"):  # the numbers within formulas
        assert re.findall(pattern, re.sub(r"\[.*?\]", "", new.text)) == re.findall(pattern, base.text)
    before, after = (np.nan_to_num(by_record(each, table)[0], nan=1e9).sum() for each in (base, new))
    assert after <= before or base.file.goal.traits.shares_rows or base.file.goal.domain.numeric


@pytest.fixture(scope="module")
def loans():
    return kb.read_table(Path(__file__).parents[2] / "examples/loans.csv").drop(columns="application")


def test_the_first_suggestion_wins_back_what_spoiling_lost(loans):
    cases = [
        case
        for method in ("ripper", "c45")
        for seed in (0, 1)
        for case in suggesting.repairs(loans, method, seed)
    ]
    assert len({spoiler for spoiler, _, _ in cases}) == 3
    assert np.mean([min(won / lost, 1) for _, lost, won in cases]) >= 0.8


@pytest.mark.parametrize("method", ["ripper", "c45"])
def test_shuffled_labels_get_no_new_rule_or_condition(loans, method):
    assert sum(suggesting.additions_on_noise(loans, method, runs=10)) <= 1


@pytest.mark.parametrize("seed", range(40))
def test_a_tally_of_columns_decides_as_each_record_is_decided(seed):
    base, chance = kb.parse(random_text(seed, "COUNTS", chain=seed % 3 == 0)), random.Random(seed)
    goal, some = base.file.goal, chance.choices(records(base.file, outside=True), k=100)
    table = pd.DataFrame(some, dtype=object).assign(y=goal.classes[0])
    rows = Labelled.of(goal, table, "y", Weighting.of(table))
    expected = [rows.answer(base.decide(record).value) for record in some]
    np.testing.assert_array_equal(tallied_answers(base.file, rows), expected)
