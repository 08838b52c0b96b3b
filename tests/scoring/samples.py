"""Small synthetic tables, and the ways to learn each kind of model."""

from pathlib import Path

import numpy as np
import pandas as pd

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
SAVED = Path(__file__).with_name("saved")

CLASSIFIERS = {
    "bayes": {"method": "bayes"},
    "bayesnet": {"method": "bayesnet"},
    "logistic": {"method": "logistic"},
    "knn": {"method": "knn"},
    "nearest-mean": {"method": "knn", "class_means": True, "distance": "mahalanobis"},
    "svm": {"method": "svm"},
    "mlp": {"method": "mlp", "hidden": 4, "max_iterations": 40},
}


def mixed(rows=120, classes=3, seed=0):
    """Numbers, a date and categories, with blanks. `size` and `soil` decide `y`."""
    random = np.random.default_rng(seed)
    size, soil = random.normal(50, 10, rows).round(1), random.choice(["clay", "sand", "loam"], rows)
    score = (size - 50) / 10 + 2 * (soil == "clay") + random.normal(0, 0.3, rows)
    labels = np.searchsorted(np.quantile(score, np.arange(1, classes) / classes), score)
    table = pd.DataFrame(
        {
            "size": size,
            "soil": soil,
            "count": random.integers(0, 5, rows),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 300, rows), "D"),
            "y": np.array(["low", "mid", "high", "top"])[labels],
        }
    )
    table.loc[::17, "size"] = np.nan
    table.loc[5::19, "soil"] = None
    return table


def numbers(rows=150, columns=3, classes=3, seed=0):
    """Correlated numbers in different units, and the classes 0, 1, ..."""
    random = np.random.default_rng(seed)
    y = np.arange(rows) % classes
    values = random.normal(size=(rows, columns)) + random.normal(size=(classes, columns))[y]
    values = values @ random.normal(size=(columns, columns)) * 3.0 ** np.arange(columns)
    return pd.DataFrame(values, columns=[f"x{n}" for n in range(columns)]), y
