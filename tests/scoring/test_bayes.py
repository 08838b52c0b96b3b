import json
import runpy

import numpy as np
import pandas as pd
import pytest
from sklearn.naive_bayes import CategoricalNB, GaussianNB

import kb
from tests.scoring.samples import EXAMPLES, numbers

CUSTOMER = ["vek=<=30", "príjem=stredný", "študent=áno", "kreditné hodnotenie=priemerné"]


def test_the_worked_example(cli, tmp_path):
    path = tmp_path / "pocitac.model.json"
    cli(
        "learn", EXAMPLES / "pocitac.csv", "-t", "kúpi počítač", "-m", "bayes", "--smoothing", "0", "-o", path
    )
    lines = [" ".join(line.split()) for line in cli("explain", path, *CUSTOMER).out.splitlines()]
    assert lines[0].startswith("kúpi počítač = áno")
    for line in (
        "nie áno",
        "prior 5/14 = 0.357 9/14 = 0.643",
        "vek = <=30 3/5 = 0.600 2/9 = 0.222",
        "likelihood 0.019 0.044",
        "prior x likelihood 0.007 0.028",
    ):
        assert line in lines
    products = json.loads(cli("explain", path, *CUSTOMER, "--json").out)["products"]
    assert products["áno"] == pytest.approx(9 / 14 * 2 / 9 * 4 / 9 * 6 / 9 * 6 / 9)
    assert products["nie"] == pytest.approx(5 / 14 * 3 / 5 * 2 / 5 * 1 / 5 * 2 / 5)


def test_fractions_are_shown_only_where_they_are_exact():
    table = pd.DataFrame({"x": list("aabba"), "y": list("pppqq")})
    smoothed = kb.learn(table, "y", "bayes", smoothing=0.5).explain({"x": "a"})
    assert smoothed.to_json()["fractions"] == {"x": {"p": "2.5/4", "q": "1.5/3"}}
    weighted = kb.learn(table, "y", "bayes", weights=[1, 2, 3, 4, 7]).explain({"x": "a"})
    assert weighted.to_json()["fractions"] == {"x": {"p": None, "q": None}}
    assert "/" not in str(weighted)


def test_the_example_script_prints_what_the_manual_shows(capsys):
    runpy.run_path(str(EXAMPLES / "naive_bayes.py"))
    printed = capsys.readouterr().out
    assert printed.startswith("kúpi počítač = áno, probability 0.805")
    assert printed in (EXAMPLES.parent / "docs" / "teaching.md").read_text(encoding="utf-8")


def test_numbers_match_scikit_learn():
    table, y = numbers()
    weights = np.random.default_rng(0).uniform(0.5, 3, len(y))
    ours = kb.learn(table.assign(y=y), "y", "bayes", counts=weights).predict_proba(table)
    assert np.allclose(ours, GaussianNB(var_smoothing=0).fit(table, y, weights).predict_proba(table))


@pytest.mark.parametrize("smoothing", [0.3, 1])
def test_categories_match_scikit_learn(smoothing):
    codes = np.random.default_rng(0).integers(0, 4, (60, 4))
    table = pd.DataFrame(np.array(list("pqrs"))[codes[:, :3]], columns=list("abc")).assign(y=codes[:, 3])
    ours = kb.learn(table, "y", "bayes", smoothing=smoothing).predict_proba(table)
    theirs = CategoricalNB(alpha=smoothing).fit(codes[:, :3], codes[:, 3])
    assert np.allclose(ours, theirs.predict_proba(codes[:, :3]))


@pytest.mark.parametrize("smoothing", [0, 1])
def test_an_unseen_value_and_a_number_constant_within_a_class(smoothing):
    table = pd.DataFrame({"c": list("ppqpqq"), "x": [5, 5, 5, 1, 7, 9], "y": list("aaabbb")})
    model = kb.learn(table, "y", "bayes", smoothing=smoothing)
    for x, wanted in ((5, "a"), (5.001, "a"), (8, "b"), (1e200, None)):
        outcome = model.decide({"c": "new", "x": x})
        assert sum(outcome.shares) == pytest.approx(1) and wanted in (outcome.value, None)
        assert outcome.shares == model.decide({"x": x}).shares


def test_when_every_product_is_zero_the_fewest_zeros_win():
    table = pd.DataFrame({"c": list("pq"), "d": list("pq"), "e": list("pq"), "y": list("ab")})
    why = kb.learn(table, "y", "bayes", smoothing=0).explain({"c": "q", "d": "q", "e": "p"})
    assert why.probabilities == {"a": 0, "b": 1}
    assert "Every product is 0" in str(why) and "probability of 0" in why.outcome.notes[0]


def test_hundreds_of_factors_do_not_underflow():
    table, y = numbers(60, 2, 2)
    wide = pd.DataFrame(np.tile(table.to_numpy() * 1e6, 200)).add_prefix("x")
    assert np.allclose(kb.learn(wide.assign(y=y), "y", "bayes").predict_proba(wide).sum(axis=1), 1)
