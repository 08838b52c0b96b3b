"""The public tables, the folds, and the peers measured on them. Run `install`, beside this file, first.

Tables are Parquet files whose last column is the class, in `accuracy/` and `speed/` under $KB_DATA.
"""

import os
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import RepeatedStratifiedKFold

HERE = Path(__file__).resolve().parent
DATA = Path(os.environ.get("KB_DATA", HERE.parents[2] / "shared" / "data"))
HOME = Path(os.environ.get("KB_PEERS", Path.home() / ".cache/kb-peers"))
WEKA = ["java", "-Xmx8g", "-cp", HOME / "r/lib/R/library/RWekajars/java/weka.jar", HERE / "WekaPeer.java"]
C50 = [HOME / "r/bin/Rscript", HERE / "c50_peer.R"]
PYTHON = [HOME / "py/bin/python", HERE / "python_peer.py"]
COMMANDS = {
    "j48": WEKA, "jrip": WEKA, "part": WEKA,
    "c50tree": C50, "c50rules": C50,
    "cart": PYTHON, "logistic": PYTHON, "cn2": PYTHON, "wittgenstein": PYTHON,
}  # fmt: skip
FIGURES = ["accuracy", "rules", "conditions", "fit_seconds"]

Fold = tuple[np.ndarray, np.ndarray]


def cv_folds(table: pd.DataFrame, repeats: int = 3) -> list[Fold]:
    """Row positions (train, test) behind reference.tsv."""
    splitter = RepeatedStratifiedKFold(n_splits=10, n_repeats=repeats, random_state=0)
    with warnings.catch_warnings(action="ignore"):  # some classes have under ten rows
        return list(splitter.split(table, table.iloc[:, -1].astype(str)))


def holdout(table: pd.DataFrame, repeats: int = 3) -> list[Fold]:
    """One shuffled 80/20 split, repeated so that a JIT compiler is warm for the later fits."""
    rows = np.random.default_rng(0).permutation(len(table))
    cut = len(table) * 4 // 5
    return [(rows[:cut], rows[cut:])] * repeats


def measure(peer: str, table: pd.DataFrame, folds: Iterable[Fold]) -> pd.DataFrame:
    """One row of FIGURES per fold. Reading files and starting the peer are not timed."""
    table = _plain_names(table)
    suffix, write = (
        (".parquet", pd.DataFrame.to_parquet) if COMMANDS[peer] is PYTHON else (".arff", _write_arff)
    )
    with tempfile.TemporaryDirectory() as folder:
        stems = []
        for number, (train, test) in enumerate(folds):
            stems.append(f"{folder}/{number}")
            write(table.iloc[train], f"{stems[-1]}.train{suffix}")
            write(table.iloc[test], f"{stems[-1]}.test{suffix}")
        done = subprocess.run([*COMMANDS[peer], peer, *stems], capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{peer} failed: {done.stderr[-500:]}")
    return pd.DataFrame([line.split() for line in done.stdout.splitlines()], columns=FIGURES).astype(float)


def _plain_names(table: pd.DataFrame) -> pd.DataFrame:
    """Rename columns and values, since some peers cannot take punctuation in them."""
    table = table.set_axis([f"a{i}" for i in range(table.shape[1])], axis=1)
    for name in table.select_dtypes("category"):
        values = [f"v{i}" for i in range(len(table[name].cat.categories))]
        table[name] = table[name].cat.rename_categories(values)
    return table


def _write_arff(table: pd.DataFrame, path: str) -> None:
    with open(path, "w") as out:
        out.write("@relation r\n")
        for name, column in table.items():
            kind = "{" + ",".join(column.cat.categories) + "}" if column.dtype == "category" else "numeric"
            out.write(f"@attribute {name} {kind}\n")
        out.write("@data\n")
        table.to_csv(out, header=False, index=False, na_rep="?")


def tables(folder, names=None):
    """(name, table) for the tables of a folder."""
    if not (DATA / folder).is_dir():
        sys.exit(f"This benchmark needs the public tables in {DATA / folder}; set KB_DATA.")
    for path in sorted((DATA / folder).glob("*.parquet")):
        if not names or path.stem in names:
            yield path.stem, pd.read_parquet(path)


def reference():
    """The peers' cross-validated figures, by peer and table. They are repeatable, so they are kept."""
    files = [pd.read_csv(path, sep="\t") for path in sorted(HERE.parent.rglob("*.tsv"))]
    return pd.concat(files).set_index(["peer", "table"]).sort_index()


def geometric_mean(values):
    return float(np.exp(np.mean(np.log(np.asarray(values, dtype=float)))))
