"""What an outside engine is given to run: the example files and each learner's output, with rows."""

import random
from datetime import date
from pathlib import Path

import pandas as pd
import pytest

import kb
from tests.exchange.sql_cases import lacks_required

RULES = Path(__file__).parents[2] / "rules"
EXAMPLES = sorted(path.stem for path in RULES.glob("*.rules"))
LEARNERS = ["ripper", "points", "c45", "id3", "cart", "c45rules", "cn2", "cn2-unordered", "aq", "regression"]


def learned(method):
    """From a synthetic table with blanks. `regression` is cart for a number."""
    rng, rows = random.Random(0), []
    for _ in range(150):
        age, gain, home = rng.randint(2, 7) * 10, rng.randint(0, 4) * 1.25, rng.choice(["own", "rent", "a b"])
        risk = (age < 35) + (gain < 2) + (home == "rent") + (rng.random() < 0.05)
        row = {"age": age, "capital-gain": gain, "home": home}
        row = {name: None if rng.random() < 0.02 else value for name, value in row.items()}
        rows.append(row | {"y": risk * 1.1 if method == "regression" else "bad" if risk > 1 else "good"})
    return kb.learn(pd.DataFrame(rows), target="y", method=method.replace("regression", "cart"))


def telling_rows(base, shuffled=30):
    """The prover's cases, and rows that mix their values at random with blanks."""
    rows, rng = [case.record for case in kb.make_cases(base)], random.Random(0)
    return rows + [
        {name: None if rng.random() < 0.1 else rng.choice(rows)[name] for name in rows[0]}
        for _ in range(shuffled)
    ]


def as_spelled(rows):
    """Only the rule file forgives letter case and outer spaces."""
    return [row | {"home": row["home"].strip().upper()} if row.get("home") else row for row in rows]


def assert_agrees(base, record, given):
    """`given` has an engine's outputs. It may withhold more where a required input is blank."""
    outputs = base.decide(record, only=list(given)).outputs
    for name, value in given.items():
        if value is not None or not lacks_required(base, record):
            assert value == _comparable(outputs[name]), f"{name}: {record}\n{base.text[:2000]}"


def _comparable(value):
    if isinstance(value, float):
        return pytest.approx(value, rel=1e-11)
    return value.isoformat() if isinstance(value, date) else value
