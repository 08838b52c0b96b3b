import pandas as pd
import pytest

import kb
from kb.engine.table import matches
from kb.learners.encode import encode
from kb.learners.sampling import merged
from tests.reference import covering as textbook
from tests.reference.covering import Table, synthetic


@pytest.mark.parametrize("seed", range(5))
def test_rules_cover_the_rows_that_the_textbook_ones_do(seed):
    table = synthetic(seed, 60).round(1)
    data = encode(table, "y")
    plain = Table(data)
    rules = textbook.aq(Table(merged(data)), width=seed + 1)
    expected = [(plain.covered(rule, plain.rows), data.classes[label]) for rule, label in rules]
    file = kb.learn(table, target="y", method="aq", max_star=seed + 1).file
    [(_, fired)] = matches(file, table, [rule.condition for rule in file.goal.rules])
    found = zip(fired.T, file.goal.rules, strict=True)
    assert [(rows.nonzero()[0].tolist(), rule.conclusion) for rows, rule in found] == expected


def test_fits_noise_and_blanks_exactly():
    table = synthetic(0, 300, noise=0.4, blanks=0.2)
    table["other"] = table["other"].fillna(pd.Series(range(300)))  # so that no two rows are alike
    base = kb.learn(table, target="y", method="aq")
    assert base.predict(table).tolist() == list(table.y)
    assert all(len(rule.counts) == 1 for rule in base.file.goal.rules)


def test_rows_that_nothing_tells_apart_go_to_their_commonest_class():
    table = pd.DataFrame({"x": list("aaabbbcc"), "y": list("ppqqqprr")})
    assert "".join(kb.learn(table, target="y", method="aq").predict(table)) == "pppqqqrr"


def test_min_cover_drops_weak_rules():
    rules = kb.learn(synthetic(0, 200), target="y", method="aq", min_cover=5).file.goal.rules
    assert min(rule.support for rule in rules) >= 5
