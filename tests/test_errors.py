"""Every error about a call or a file is a KbError, and points the right way."""

import errno
import inspect
import pickle

import numpy as np
import pandas as pd
import pytest

import kb
from kb.cli.help import COMMANDS
from kb.estimators import CartRegressor, RipperClassifier
from kb.report.page import report

TABLE = pd.DataFrame({"x": [1, 2, 3, 7, 8, 9] * 4, "risk": (["low"] * 3 + ["high"] * 3) * 4})
X, Y = TABLE[["x"]], TABLE.risk
BASE = kb.parse("IF x < 5 THEN risk = low\nDEFAULT risk = high")


def model(method="bayes"):
    return kb.learn(TABLE, "risk", method)


@pytest.mark.parametrize(
    ("call", "meant"),
    [
        (lambda: kb.read_table("t.csv", sep=";"), "separator"),
        (lambda: kb.load(pth="t.rules"), "path"),
        (lambda: kb.parse("", nme="a"), "name"),
        (lambda: kb.diff(BASE, BASE, cost={}), "costs"),
        (lambda: kb.evaluate(BASE, TABLE, weight="x"), "weights"),
        (lambda: kb.learn(TABLE, trget="risk"), "target"),
        (lambda: kb.learn(TABLE, "risk", methd="c45"), "method"),
        (lambda: kb.learn(TABLE, "risk", "c45", depth=2), "max_depth"),
        (lambda: kb.learn(TABLE, "risk", count="x"), "counts"),
        (lambda: kb.learn(TABLE, keep=BASE, max_rule=1), "max_rules"),
        (lambda: kb.refit(BASE, TABLE, tun=True), "tune"),
        (lambda: kb.compare(TABLE, "risk", fold=3), "folds"),
        (lambda: kb.compare(TABLE, "risk", [("knn", {"distanse": "mixed"})]), "distance"),
        (lambda: kb.select(TABLE, "risk", balance=True), "balanced"),
        (lambda: kb.import_rules(object(), features=[]), "feature_names"),
        (lambda: BASE.check(work_limt=1), "work_limit"),
        (lambda: BASE.draw(depth=1), "max_depth"),
        (lambda: BASE.to_sql(dialekt="sqlite"), "dialect"),
        (lambda: BASE.decide({}, decison="risk"), "decision"),
        (lambda: BASE.explain_table(TABLE, fix=[]), "fixed"),
        (lambda: report(BASE, TABLE, row=True), "rows"),
        (lambda: model("bayesnet").posteriors(evidense={}), "evidence"),
        (lambda: RipperClassifier(max_rule=3), "max_rules"),
        (lambda: CartRegressor().fit(X, X.x, sample_weights=None), "sample_weight"),
    ],
)
def test_a_mistyped_option(call, meant):
    with pytest.raises(kb.OptionError, match=f"did you mean '{meant}'") as caught:
        call()
    assert isinstance(caught.value, TypeError)
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


def test_no_public_function_or_method_is_left_out():
    functions = [each for name in kb.__all__ if inspect.isfunction(each := getattr(kb, name))]
    for thing in (BASE, model(), model("logistic"), model("knn"), BASE.check(), kb.evaluate(BASE, TABLE)):
        functions += [each for name, each in inspect.getmembers(thing, inspect.ismethod) if name[0] != "_"]
    for function in functions:
        with pytest.raises(kb.KbError, match=r"no option 'zzz'|missing a required argument"):
            function(zzz=1)


def test_a_type_error_from_elsewhere_is_not_blamed_on_the_call():
    class Teacher:
        def predict(self, table):
            raise TypeError("its own")

    with pytest.raises(TypeError, match="its own") as caught:
        kb.learn(X, mimic=Teacher())
    assert not isinstance(caught.value, kb.KbError)


@pytest.mark.parametrize(
    "use",
    [
        lambda path: kb.load(path / "a.rules"),
        lambda path: kb.load(path / "a.model.json"),
        lambda path: kb.read_table(path / "a.csv"),
        lambda path: kb.import_rules(path / "a.pmml"),
        lambda path: kb.diff(BASE, path / "a.rules"),
        lambda path: kb.learn(TABLE, keep=path / "a.rules"),
        lambda path: BASE.save(path / "no" / "a.rules"),
        lambda path: model().save(path / "no" / "a.model.json"),
        lambda path: BASE.draw().write(path / "no" / "a.dot"),
        lambda path: report(model("knn")).save(path / "no" / "a.html"),
    ],
)
def test_a_file_that_cannot_be_used(tmp_path, use):
    with pytest.raises(FileNotFoundError, match=r"a\.\w+") as caught:
        use(tmp_path)
    for error in (caught.value, pickle.loads(pickle.dumps(caught.value))):
        assert isinstance(error, kb.KbError) and isinstance(error, FileNotFoundError)
        assert error.errno == errno.ENOENT and error.filename.startswith(str(tmp_path))
    for name in ("a.rules", "a.model.json", "a.csv", "a.pmml", "a.dot", "a.html"):
        (tmp_path / name).mkdir()
        (tmp_path / "no" / name).mkdir(parents=True)
    with pytest.raises(IsADirectoryError) as caught:
        use(tmp_path)
    assert isinstance(caught.value, kb.KbError)


@pytest.mark.parametrize("command", COMMANDS)
def test_an_unknown_flag_gets_no_far_fetched_suggestion(cli, command):
    result = cli(command, "--trace")
    assert result.code == 2 and "has no option --trace; see kb" in result.err


@pytest.mark.parametrize(
    ("argv", "meant"),
    [
        (["learn", "--forse"], "--force"),
        (["learn", "--max_rules=3"], "--max-rules"),
        (["run", "--sep"], "--separator"),
        (["check", "--strikt"], "--strict"),
    ],
)
def test_a_mistyped_flag(cli, argv, meant):
    assert f"did you mean {meant}?" in cli(*argv).err


def test_labels_may_be_given_apart_from_the_table():
    expected = kb.learn(TABLE, "risk").file
    for table, labels in [(X, Y), (TABLE, Y), (X, TABLE[["risk"]]), (X, Y.set_axis(Y.index + 99))]:
        assert kb.learn(table, labels).file == expected
    for labels in (Y.to_numpy(), list(Y), Y.to_numpy()[:, None]):
        base = kb.learn(X.rename(columns={"x": "y"}), labels)
        assert (base.target, base.decide({"y": 1}).value) == ("y_", "low")
        assert kb.evaluate(BASE, X, target=labels).accuracy == 1
        assert kb.learn(X, labels, keep=BASE).target == "risk"
    assert kb.compare(X, Y, ["c45"], folds=2)["c45"].accuracy == 1
    assert list(kb.select(X, Y, top=1)) == ["x"]
    assert list(X.columns) == ["x"]


@pytest.mark.parametrize(
    ("labels", "message"),
    [(Y[:5], "5 labels for 24 rows"), (Y[::-1], "another order"), (np.zeros((24, 2)), "one column, not 2")],
)
def test_labels_that_do_not_fit_the_table(labels, message):
    with pytest.raises(kb.DataError, match=message):
        kb.learn(X, labels)
