"""What docs/architecture.md promises, and neither mypy nor import-linter can see."""

import ast
from pathlib import Path
from typing import get_args

import duckdb
import pandas as pd
import pytest

import kb
from kb import model
from kb.language.grammar import keywords
from kb.language.printer import print_file
from kb.model import Policy
from tests.reference.generate import FUNCTIONS, decimal_records, random_formula_text, random_text
from tests.reference.interpreter import Interpreter

PACKAGE = Path(kb.__file__).parent


@pytest.fixture(scope="module")
def modules():
    return {
        path.relative_to(PACKAGE).as_posix(): ast.parse(path.read_bytes()) for path in PACKAGE.rglob("*.py")
    }


def names_a_policy(node):
    return any(
        isinstance(each, ast.Attribute)
        and getattr(each.value, "id", "") == "Policy"
        and each.attr in Policy.__members__
        for each in ast.walk(node)
    )


def test_only_its_home_asks_which_policy_it_has(modules):
    askers = {
        name
        for name, tree in modules.items()
        for node in ast.walk(tree)
        if isinstance(node, ast.Compare | ast.MatchValue) and names_a_policy(node)
    }
    assert askers == {"model/policy.py"}


def test_the_generator_writes_every_kind_of_test():
    files = [kb.parse(random_text(seed)).file for seed in range(30)]
    written = {type(test) for file in files for each in file.goal.conditions for test in model.tests(each)}
    assert written == set(get_args(model.Test))


def test_every_keyword_is_reserved_or_serves_as_a_name():
    for word in keywords():
        text = f'IF "{word.lower()}" = "{word.lower()}" THEN y = "{word.lower()}"'
        file = kb.parse(text).file
        assert kb.parse(print_file(file)).file == file, word


def test_the_editors_grammar_knows_every_policy():
    assert "|".join(Policy) in (Path(__file__).parents[1] / "grammar/vscode/rules.tmLanguage.json").read_text(
        "utf-8"
    )


@pytest.mark.parametrize("function", FUNCTIONS)
def test_a_formula_is_the_same_when_printed_and_wherever_it_runs(function):
    for seed in range(10):
        base, records = kb.parse(random_formula_text(seed, function)), decimal_records(seed, 12)
        assert kb.parse(print_file(base.file)).file == base.file
        meant = ["a" if (Interpreter(base.file, row).value("k") or 0) > 0 else "" for row in records]
        table = pd.DataFrame(records)
        by_sql = duckdb.from_df(table).query("t", base.to_sql()).df()["predicted_y"]
        assert [base.decide(row).value or "" for row in records] == meant
        assert base.predict(table).astype(object).fillna("").tolist() == meant
        assert by_sql.astype(object).fillna("").tolist() == meant
