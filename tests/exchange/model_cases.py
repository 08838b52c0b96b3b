"""Rule files that ask scoring models, and what each learner writes, with rows that have blanks."""

import json
import random
from functools import cache
from pathlib import Path

import pandas as pd

import kb

LOANS = Path(__file__).parents[2] / "examples" / "loans.csv"
ASKING = """MODEL m FROM "m.model.json"
DECIDE y: {refer, refuse, approve}
  young: IF age < 21 THEN y = refer BECAUSE "Young"
  sure:  IF m.approve > 0.9 THEN y = approve
  DEFAULT y FROM m
DECIDE z
  IF y = refuse AND y.refuse > 0.7 THEN z = letter
OUTPUT y, z, m.approve, y.refuse, y.reasons
"""
MODELS = {
    "logistic": ("logistic", {}),
    "bayes": ("bayes", {}),
    "unsmoothed": ("bayes", {"smoothing": 0}),
    "costs": ("logistic", {"costs": {"refuse": {"approve": 5}}}),
}


@cache
def loans():
    return pd.read_csv(LOANS)


def loan_rows(count):
    rng = random.Random(0)
    rows = json.loads(loans().drop(columns="loan").tail(count).to_json(orient="records"))

    def spoiled(cell):
        draw = rng.random()
        if draw < 0.2 and isinstance(cell, str):
            return rng.choice([None, "unheard of", f" {cell.upper()}"])
        return None if draw < 0.1 else cell

    return [{name: spoiled(cell) for name, cell in row.items()} for row in rows]


def asking(name, folder, inputs=""):
    """Few rows, so that without smoothing some factors are zero."""
    method, options = MODELS[name]
    kb.learn(loans().head(25), "loan", method, **options).save(folder / "m.model.json")
    return kb.parse(inputs + ASKING, folder=folder)
