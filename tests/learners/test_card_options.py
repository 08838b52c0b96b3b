"""What `points` and `scorecard` are asked for: a positive class, directions and a scale."""

import numpy as np
import pandas as pd
import pytest

import kb
from kb.estimators import PointsClassifier, ScorecardClassifier
from kb.model import OptionError
from tests.learners.test_points import noisy
from tests.learners.test_scorecard import applicants

TABLE = applicants(2500)[0]
both = pytest.mark.parametrize("method", ["points", "scorecard"])


def learn(method, table=TABLE, **options):
    return kb.parse(str(kb.learn(table, "y", method, **options)))


def steps(base, table, name, label):
    """How the chance of a class changes from each value of an input to the next, for some rows."""
    values = table[name].dropna().drop_duplicates().sort_values()
    values = values.iloc[:: len(values) // 80 + 1]
    rows = table.head(40)
    sweep = rows.loc[rows.index.repeat(len(values))].assign(**{name: pd.concat([values] * len(rows)).array})
    return np.diff(base.predict_proba(sweep)[label].to_numpy().reshape(len(rows), -1))


@both
@pytest.mark.parametrize("rows", [600, 2500, 12_000])
def test_directions_hold_even_against_the_data_and_are_written_down(method, rows):
    table = applicants(rows)[0]
    base = learn(method, table, rises=["age", "grade"], falls="debt")
    assert [(each.name, each.rises, each.input) for each in base.file.trends] == [
        ("y.bad", True, "age"),
        ("y.bad", True, "grade"),
        ("y.bad", False, "debt"),
    ]
    assert steps(base, table, "age", "bad").min() > -1e-12 < steps(base, table, "grade", "bad").min()
    assert steps(base, table, "debt", "bad").max() < 1e-12
    assert rows < 1000 or steps(base, table, "age", "bad").max() > 0.03


def test_a_direction_holds_among_three_classes():
    table = noisy(3000)[0]
    base = learn("points", table, positive="b", rises="age", falls="x")
    assert steps(base, table, "age", "b").min() > -1e-12 and steps(base, table, "age", "b").max() > 0.1
    assert steps(base, table, "x", "b").max() < 1e-12


@both
def test_the_positive_class_is_the_one_that_a_high_score_speaks_against(method):
    assert learn(method, scale="600,50,20").file.goal.classes == ("good", "bad")
    base = learn(method, positive="good", falls="age")
    assert base.file.goal.classes == ("bad", "good") and base.file.trends[0].name == "y.good"


@both
def test_a_scale_changes_the_points_and_not_the_chances(method):
    bases = [learn(method, scale=scale) for scale in ("600 at 50 doubling 20", "-5.5, 0.5, 100")]
    usual, other = (base.predict_proba(TABLE)["bad"] for base in bases)
    assert np.abs(usual - other).max() < 0.04 and usual.mean() == pytest.approx(
        (TABLE.y == "bad").mean(), abs=0.01
    )
    record = TABLE.iloc[0].to_dict()
    fired = bases[0].decide(record).rules
    rules = [rule for rule in bases[0].file.goal.body if rule.name is None or rule.name in fired]
    points = sum(float(rule.weight) * (1 if rule.conclusion == "good" else -1) for rule in rules)
    assert (1 - usual[0]) / usual[0] == pytest.approx(50 * 2 ** ((points - 600) / 20))


@both
@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"positive": "bda"}, "no class 'bda'"),
        ({"rises": "job"}, "'job' have no order"),
        ({"rises": "age", "falls": ["debt", "age"]}, "both rises and falls"),
        ({"rises": "agee"}, "did you mean 'age'"),
        ({"falls": "age", "protected": ["age"]}, "not among the columns that are learned from"),
        ({"rises": 3}, "rises must be text"),
        ({"scale": "600"}, "write the scale as"),
        ({"scale": "600,0,20"}, "above 0"),
    ],
)
def test_a_wrong_request_is_refused(method, options, words):
    with pytest.raises(OptionError, match=words):
        learn(method, **options)


def test_a_scale_needs_two_classes():
    with pytest.raises(OptionError, match="has 3 classes"):
        learn("points", noisy(50)[0], scale="600,50,20")


@pytest.mark.parametrize("kind", [PointsClassifier, ScorecardClassifier])
def test_the_command_python_and_the_estimator_agree(kind, cli, tmp_path):
    table = TABLE.drop(columns="grade").rename(columns={"age": "age, years"}).assign(y=(TABLE.y == "bad") * 1)
    table.to_csv(tmp_path / "t.csv", index=False)
    options = {"positive": 0, "rises": ["age, years", "months"], "protected": ["job"], "fixed": ["debt"]}
    flags = (
        "--positive",
        "0",
        "--rises",
        "age, years",
        "--rises",
        "months",
        "--protected",
        "job",
        "--fixed",
        "debt",
    )
    printed = cli("learn", tmp_path / "t.csv", "-t", "y", "-m", kind.method, *flags).out
    fitted = kind(**options).fit(table.drop(columns="y"), table.y)
    assert kb.parse(printed).file == learn(kind.method, table, **options).file == fitted.rule_base_.file
    assert fitted.predict_proba(table.drop(columns="y"))[:, 1].mean() == pytest.approx(
        table.y.mean(), abs=0.01
    )
