"""The public tables and the peers' harness, which are kept beside the checkout or in $KB_SHARED."""

import importlib.util
import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd

SHARED = Path(os.environ.get("KB_SHARED", Path(__file__).resolve().parents[2] / "shared"))
DATA = SHARED / "data"
if not (SHARED / "peers" / "peers.py").exists():
    sys.exit(f"This benchmark needs the public tables and the peers' harness in {SHARED}; set KB_SHARED.")

_spec = importlib.util.spec_from_file_location("harness", SHARED / "peers" / "peers.py")
_harness = importlib.util.module_from_spec(_spec)
_spec.loader.exec_module(_harness)
cv_folds, holdout, measure = _harness.cv_folds, _harness.holdout, _harness.measure


def tables(folder, names=None):
    """(name, table) for the Parquet files of a folder; the last column is the class."""
    for path in sorted((DATA / folder).glob("*.parquet")):
        if not names or path.stem in names:
            yield path.stem, pd.read_parquet(path)


def reference():
    """The peers' cross-validated figures, by peer and table."""
    paths = [SHARED / "peers" / "reference.tsv", *Path(__file__).parent.glob("*.tsv")]
    return pd.concat(pd.read_csv(path, sep="\t") for path in paths).set_index(["peer", "table"]).sort_index()


def geometric_mean(values):
    return float(np.exp(np.mean(np.log(np.asarray(values, dtype=float)))))
