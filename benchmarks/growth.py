"""How time and peak memory grow with ten times the rows, columns, categories or classes (synthetic data)."""

import argparse
import logging
import multiprocessing
import time
from pathlib import Path

import numpy as np
import pandas as pd

import kb
from benchmarks.timing import header, row

SHAPES = {
    "rows: 100,000 to 1,000,000": ((100_000, 10, 8), (1_000_000, 10, 8)),
    "columns: 50 to 500": ((20_000, 50, 8), (20_000, 500, 8)),
    "categories: 1,000 to 10,000": ((200_000, 10, 1_000), (200_000, 10, 10_000)),
}
EXTREMES = {
    "columns: 200 to 2,000": ((2_000, 200, 8), (2_000, 2_000, 8)),
    "classes: 100 to 1,000": ((10_000, 20, 8, 100), (10_000, 20, 8, 1_000)),
}


def synthetic(rows, columns, categories, classes=2):
    """Numbers and one category, with a class that follows three rules but for 5% of noise.

    More classes divide those two by ranges of one more number.
    """
    rng = np.random.default_rng(0)
    table = pd.DataFrame({f"x{number}": rng.normal(size=rows).round(3) for number in range(columns - 1)})
    codes = rng.integers(categories, size=rows)
    table["kind"] = pd.Categorical.from_codes(codes, [f"k{number}" for number in range(categories)])
    positive = ((table.x0 > 0.5) & (table.x1 < 0)) | (table.x2 > 1.2) | ((codes % 4 == 0) & (table.x3 > 0))
    y = (positive != (rng.random(rows) < 0.05)) + 2 * pd.qcut(table.x4, classes // 2, labels=False)
    table["y"] = pd.Categorical.from_codes(y, [f"c{number}" for number in range(classes)])
    return table


def _status(field):
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) * 1024 for line in lines if line.startswith(field))


def learn_once(method, shape):
    """Seconds, and the peak above what was in use before, in tables. Run it in a process of its own."""
    logging.getLogger("kb").setLevel(logging.ERROR)
    kb.learn(synthetic(2000, 10, 8), "y", method)
    table = synthetic(*shape)
    Path("/proc/self/clear_refs").write_text("5")  # Linux: forget the peak so far
    before, start = _status("VmRSS"), time.perf_counter()
    str(kb.learn(table, "y", method))
    return time.perf_counter() - start, (_status("VmHWM") - before) / table.memory_usage(deep=True).sum()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("methods", nargs="*", default=["ripper", "c45", "cart", "c45rules", "points"])
    parser.add_argument("--extremes", action="store_true", help="very many columns, and very many classes")
    args = parser.parse_args()
    chosen = EXTREMES if args.extremes else SHAPES
    header("Method", *(f"{name}; seconds, peak" for name in chosen))
    for method in args.methods:
        cells = []
        for shapes in chosen.values():
            with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
                (small, _), (large, peak) = (pool.apply(learn_once, (method, shape)) for shape in shapes)
            cells.append(f"{small:.2f} to {large:.2f}; {peak:.1f}x")
        row(f"`{method}`", *cells)


if __name__ == "__main__":
    main()
