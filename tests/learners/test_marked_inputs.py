"""Inputs that are protected or fixed, and those that give the target away."""

import numpy as np
import pytest

import kb
from kb.methods import METHODS
from kb.model import DataError, OptionError
from tests.learners.test_scorecard import applicants

TABLE = applicants(300)[0]


@pytest.mark.parametrize("method", [name for name in METHODS if name != "linear"])
def test_no_learner_sees_a_protected_input(method):
    table = TABLE.head(120).assign(twin=TABLE.y)
    learned = kb.learn(table, "y", method, protected=["twin"], fixed=["age"])
    assert learned.predict_proba(table).equals(
        kb.learn(table, "y", method, ignore=["twin"]).predict_proba(table)
    )
    if isinstance(learned, kb.RuleBase):
        assert (
            "INPUT twin: {bad, good} PROTECTED" in learned.text and "INPUT age: INTEGER FIXED" in learned.text
        )


def test_a_protected_input_stays_out_when_it_is_listed_among_the_columns():
    base = kb.learn(TABLE, "y", "id3", columns=["job", "age"], protected="job")
    assert set(base.file.goal.names) == {"age"} and base.file.inputs["job"].protected


@pytest.mark.parametrize("option", ["protected", "fixed"])
def test_the_name_must_be_an_input(option):
    with pytest.raises(DataError, match="no column 'agee'"):
        kb.learn(TABLE, "y", **{option: ["agee"]})
    with pytest.raises(OptionError, match="is the target"):
        kb.learn(TABLE, "y", **{option: ["y"]})


@pytest.mark.parametrize("rate", [0.005, 0.4])
@pytest.mark.parametrize("kind", ["amount", "blank", "word"])
def test_an_input_that_gives_the_target_away_draws_a_warning(kind, rate, caplog):
    table, random = applicants(6000)[0], np.random.default_rng(1)
    bad = random.random(6000) < rate
    table["y"] = bad
    kb.learn(table, "y", "scorecard")
    assert "gives away" not in caplog.text
    told = bad ^ (random.random(6000) < 0.01) & ~bad
    table["recovered"] = {
        "amount": told + random.random(6000),
        "blank": np.where(told, random.random(6000), np.nan),
        "word": np.where(told, "closed", table.job),
    }[kind]
    kb.learn(table, "y", "scorecard")
    assert "'recovered' alone all but gives away 'y'" in caplog.text


def test_a_number_that_gives_a_number_away(caplog):
    table = TABLE.assign(y=TABLE.noise * 100 + TABLE.age)
    kb.learn(table, "y", "linear")
    assert "gives away" not in caplog.text
    kb.learn(table.assign(with_tax=table.y * 1.2), "y", "linear")
    assert "'with_tax' alone all but gives away 'y'" in caplog.text
