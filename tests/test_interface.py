"""The public Python interface is typed, and takes every kind of table."""

import ast
import doctest
import inspect
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import get_args, get_type_hints

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import kb
from kb import estimators
from kb.api import keywords
from kb.learners.encode import encode
from kb.methods import METHODS
from kb.report.page import report

ROOT = Path(__file__).resolve().parents[1]


def test_type_checkers_see_the_names_that_load_lazily():
    imports = [
        node for node in ast.walk(ast.parse(inspect.getsource(kb))) if isinstance(node, ast.ImportFrom)
    ]
    seen = {(node.module, alias.asname) for node in imports for alias in node.names if alias.asname}
    lazy = {(module, name) for module, names in kb._HOMES.items() for name in names}
    assert seen == lazy | {("kb", "estimators")}
    assert all(getattr(kb, name) for name in kb.__all__)


def alternatives(hint):
    """The types and literal values that an annotation allows."""
    return {part for member in get_args(hint) for part in alternatives(member)} or {hint}


@pytest.mark.parametrize(
    ("scoring", "names", "typed"),
    [
        (False, keywords.RuleMethod, keywords.RuleKeywords),
        (True, keywords.ScoringMethod, keywords.ScoringKeywords),
    ],
)
def test_the_keywords_of_learn_are_the_options_of_the_methods(scoring, names, typed):
    methods = {name: method for name, method in METHODS.items() if method.scoring == scoring}
    assert set(get_args(names)) == set(methods)
    declared = {}
    for method in methods.values():
        hints = get_type_hints(method.options)
        for name in inspect.signature(method.options).parameters:
            declared.setdefault(name, set()).update(alternatives(hints[name]))
    shared = {"origin", *keywords.DataKeywords.__annotations__}
    assert set(typed.__annotations__) == set(declared) | shared
    assert set(typed.__annotations__) <= set(inspect.signature(kb.learn).parameters)
    hints = get_type_hints(typed)
    declared["scale"] |= {str, bool}  # rule learners and scoring models each have an option of this name
    for name, allowed in declared.items():
        assert alternatives(hints[name]) - {type(None)} == allowed - {type(None)}, name
        assert alternatives(hints[name]) >= allowed, name


def test_the_keywords_that_every_method_takes_are_those_of_encode():
    assert list(keywords.DataKeywords.__annotations__) == list(inspect.signature(encode).parameters)[2:]


def test_the_defaults_in_the_signature_may_be_passed():
    call = inspect.signature(kb.learn).bind(TABLE, "risk", "bayes")
    call.apply_defaults()
    assert str(kb.learn(*call.args, **call.kwargs)) == str(kb.learn(TABLE, "risk", "bayes"))


def test_an_option_of_another_method_is_an_error():
    with pytest.raises(kb.OptionError, match="bayes has no option 'max_depth'; it takes smoothing"):
        kb.learn(TABLE, "risk", "bayes", max_depth=None)


PROGRAM = """
from pathlib import Path
from typing import assert_type

import pandas as pd
import polars as pl

import kb
from kb.estimators import C45Classifier

frame = kb.read_table("t.csv")
base = kb.learn(frame, "y", max_rules=3)
assert_type(base, kb.RuleBase)
assert_type(kb.learn("t.csv", target="y", method="cart", prune="none"), kb.RuleBase)
model = kb.learn(pl.LazyFrame(), "y", "knn", k=3)
assert_type(model, kb.ScoringModel)
assert_type(kb.learn(frame, frame["y"], input(), seed=1), kb.RuleBase | kb.ScoringModel)
assert_type(kb.learn(frame, mimic=model, columns=kb.select(frame, "y")), kb.RuleBase)
assert_type(kb.load_model("m.model.json"), kb.ScoringModel)
report: kb.Report = kb.load("x.rules").check("t.csv")
query: str = kb.load("x.rules").to_sql()
findings: tuple[kb.Finding, ...] = report.findings
assert_type(base.predict_proba(Path("t.csv")), pd.DataFrame)
assert_type(model.run(frame), pd.DataFrame)
assert_type(base.decide(frame.iloc[0]), kb.Answer)
assert_type(base.explain({"x": 1}), kb.Explanation)
assert_type(model.explain({"x": 1}), kb.ModelExplanation)
assert_type(kb.diff(base, "x.rules", pl.DataFrame()).changes[0], kb.Change)
assert_type(kb.refit("x.rules", "t.csv", extend=True, max_rules=2), kb.RuleBase)
assert_type(kb.evaluate(model, pl.DataFrame(), target=pl.Series()), kb.Evaluation)
assert_type(kb.compare(frame, "y", ["c45", ("knn", {"k": 3})], balanced=True)["c45"], kb.Standing)
assert_type(kb.import_rules("t.xlsx", sheet=2), kb.RuleBase)
estimator = C45Classifier(min_leaf=3, balanced=True).set_params(seed=1).fit(frame, frame["y"])
estimator.min_leaf = 4
assert_type(estimator.rule_base_, kb.RuleBase)
kb.estimators.CartRegressor().score(frame, frame["y"])

kb.laod("x.rules")  # wrong
kb.load("x.rules").chek()  # wrong
kb.learn(frame, "y", max_rule=3)  # wrong
kb.learn(frame, "y", max_rules="few")  # wrong
kb.learn(frame, "y", "c45", prune="hard")  # wrong
kb.learn(3, "y")  # wrong
model.to_sql()  # wrong
base.explain_table(frame, fix=[])  # wrong
kb.refit(base, frame, k=3)  # wrong
kb.compare(frame, "y", fold=3)  # wrong
kb.select(frame, "y", balance=True)  # wrong
kb.import_rules("t.xlsx", shet=2)  # wrong
C45Classifier(folds=3)  # wrong
C45Classifier(prune="hard")  # wrong
"""


def test_a_users_program_under_mypy(tmp_path):
    pytest.importorskip("mypy")
    pytest.importorskip("pandas-stubs")
    page = (ROOT / "docs" / "python.md").read_text(encoding="utf-8")
    (tmp_path / "page.py").write_text(doctest.script_from_examples(page))
    (tmp_path / "program.py").write_text(PROGRAM)
    # As for an installed package, errors within kb are not shown.
    flags = [
        "--strict",
        "--follow-imports=silent",
        "--config-file=",
        f"--cache-dir={ROOT / '.mypy_cache' / 'user'}",
    ]
    done = subprocess.run(
        [sys.executable, "-m", "mypy", *flags, "page.py", "program.py"],
        cwd=tmp_path,
        env=os.environ | {"MYPYPATH": str(ROOT)},
        capture_output=True,
        text=True,
    )
    wrong = {f"program.py:{n}" for n, line in enumerate(PROGRAM.split("\n"), 1) if line.endswith("# wrong")}
    assert set(re.findall(r"^(\S+:\d+): error", done.stdout, re.MULTILINE)) == wrong, (
        done.stdout + done.stderr
    )


TABLE = pd.DataFrame(
    {
        "x": [1, 2, 3, 7, 8, None] * 4,
        "code": ["007", "7", "007", "7", "7", "7"] * 4,
        "risk": (["low"] * 3 + ["high"] * 3) * 4,
    }
).astype({"x": "Int64"})
BASE = kb.parse('IF x < 3 THEN risk = low\nIF code = "007" THEN risk = low\nDEFAULT risk = high')


@pytest.fixture(params=["csv", "parquet", "polars", "lazy", "arrow"])
def table(request, tmp_path):
    """TABLE in another form."""
    TABLE.to_csv(tmp_path / "t.csv", index=False)
    TABLE.to_parquet(tmp_path / "t.parquet")
    return {
        "csv": str(tmp_path / "t.csv"),
        "parquet": tmp_path / "t.parquet",
        "polars": pl.from_pandas(TABLE),
        "lazy": pl.from_pandas(TABLE).lazy(),
        "arrow": pa.table(TABLE),
    }[request.param]


@pytest.mark.parametrize(
    "use",
    [
        lambda table: kb.learn(table, "risk", "c45"),
        lambda table: kb.learn(table, "risk", "bayes", types={"x": "category"}),
        lambda table: kb.learn(table, keep=kb.parse("IF x < 2 THEN risk = low"), method="c45"),
        lambda table: kb.learn(table, mimic=BASE, method="c45"),
        lambda table: kb.refit(BASE, table),
        lambda table: kb.evaluate(BASE, table),
        lambda table: kb.evaluate(kb.learn(TABLE, "risk", "bayes"), table),
        lambda table: kb.compare(table, "risk", ["bayes"], folds=2, jobs=1)["bayes"].accuracy,
        lambda table: kb.select(table, "risk", top=1),
        lambda table: kb.diff(BASE, BASE.with_text(BASE.text.replace("3", "9")), table),
        lambda table: BASE.check(table, everything=True),
        lambda table: re.sub(r" of t\.\w+", "", report(kb.learn(TABLE, "risk", "knn"), table).html),
    ],
)
def test_any_table_gives_what_pandas_does(use, table):
    assert str(use(table)) == str(use(TABLE))


@pytest.mark.parametrize(
    ("method", "call"),
    [
        *((None, call) for call in ("predict", "predict_proba", "run", "explain_table")),
        *(("bayes", call) for call in ("predict", "predict_proba", "run")),
    ],
)
def test_results_come_back_in_kind(method, call, table):
    answer = getattr(kb.learn(TABLE, "risk", method) if method else BASE, call)
    given, expected = answer(table), answer(TABLE)
    if isinstance(table, str | Path):
        assert given.equals(expected)
    elif call == "predict":
        assert isinstance(given, pa.Array if isinstance(table, pa.Table) else pl.Series)
        assert pl.Series(given).to_list() == expected.tolist()
    else:
        assert type(given) is type(table)
        collected = given.collect() if isinstance(given, pl.LazyFrame) else pl.DataFrame(given)
        assert collected.equals(pl.from_pandas(expected))


@pytest.mark.parametrize("make", [pl.from_pandas, pa.table])
def test_labels_may_be_a_column_of_the_table(make):
    table = make(TABLE)
    for labels in (table["risk"], table.select(["risk"])):
        assert kb.learn(table, labels, "c45").text == kb.learn(TABLE, "risk", "c45").text


def test_an_estimator_takes_any_table(table):
    labels = TABLE.risk.to_numpy()
    fitted = estimators.C45Classifier().fit(table, labels)
    assert fitted.rule_base_.text == estimators.C45Classifier().fit(TABLE, labels).rule_base_.text
    assert fitted.predict(table).tolist() == labels.tolist()


def test_a_file_is_read_by_the_types_of_the_rules(tmp_path):
    (tmp_path / "t.csv").write_text("code\n1.10\n1.1\n")
    base = kb.parse('INPUT code: TEXT\nIF code = "1.10" THEN y = a\nDEFAULT y = b')
    assert base.predict(tmp_path / "t.csv").tolist() == ["a", "b"]


def test_a_path_may_stand_for_rules_or_a_model(tmp_path):
    rules, saved, model = tmp_path / "a.rules", tmp_path / "a.model.json", kb.learn(TABLE, "risk", "knn")
    BASE.save(rules)
    model.save(saved)
    assert kb.refit(rules, TABLE).text == kb.refit(BASE, TABLE).text
    assert str(kb.evaluate(rules, TABLE)) == str(kb.evaluate(BASE, TABLE))
    assert str(kb.evaluate(saved, TABLE)) == str(kb.evaluate(model, TABLE))
    assert str(report(saved)) == str(report(model))
    with pytest.raises(kb.OptionError, match="expected a rule base or a scoring model"):
        kb.evaluate(TABLE, TABLE)


def test_the_answers_may_follow_the_table_as_they_do_in_learn():
    base = kb.parse("IF x > 1 THEN y = a\nDEFAULT y = b")
    X, y = pd.DataFrame({"x": [1, 2, 3, 4]}), ["b", "b", "a", "a"]
    assert kb.evaluate(base, X, y).accuracy == 0.75
    assert kb.evaluate(kb.refit(base, X, y, tune=True), X, y).accuracy == 1
    assert str(kb.suggest(base, X, y)) == str(kb.suggest(base, X.assign(y=y)))
