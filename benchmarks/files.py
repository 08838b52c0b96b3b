"""Time to read a synthetic CSV file, beside pandas, and to decide it into another, beside DuckDB."""

import argparse
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import polars as pl

import kb
from benchmarks.timing import fastest, header, row

DUCKDB = """
import sys, duckdb
query, data, output = sys.argv[1:]
duckdb.execute("SET enable_progress_bar = false")
duckdb.read_csv(data).create_view("t")
duckdb.sql(open(query).read()).write_csv(output)
"""


def synthetic_table(rows, decimals, counts, words):
    """So many columns of each kind, and a class. `decimals` has each column's number of places."""
    random = np.random.default_rng(0)
    columns = {f"x{n}": random.normal(size=rows).round(places) for n, places in enumerate(decimals)}
    score = sum(list(columns.values())[:3]) + random.normal(size=rows)
    for n in range(counts):
        columns[f"n{n}"] = random.integers(1000, size=rows)
    for n in range(words):
        codes = random.integers(3 + n, size=rows)
        columns[f"c{n}"] = pd.Categorical.from_codes(codes, [f"kind {k}" for k in range(3 + n)])
        score += (codes == 1) / (n + 1)
    return pd.DataFrame(columns).assign(y=np.where(score > 1, "bad", "good"))


KINDS = {
    "numbers and words": ([2] * 8, 6, 6),
    "mostly words": ([2] * 3, 3, 14),
    "floats of 17 digits": ([17] * 20, 0, 0),
}


def process(*arguments):
    subprocess.run([sys.executable, *arguments], check=True, stderr=subprocess.DEVNULL)


def time_file(kind, table, folder):
    data, rules, query, ours, theirs = (folder / n for n in ("in.csv", "r.rules", "r.sql", "a.csv", "b.csv"))
    pl.from_pandas(table).write_csv(data)
    kb.learn(table[:20_000], target="y", method="c45rules").save(rules)
    process("-m", "kb", "export", rules, "--clean", "-o", query)
    jobs = {
        ("`kb run`", "DuckDB"): (
            lambda: process("-m", "kb", "run", rules, data, "-o", ours),
            lambda: process("-c", DUCKDB, query, data, theirs),
        ),
        ("`read_table`", "pandas"): (lambda: len(kb.read_table(data)), lambda: len(pd.read_csv(data))),
    }
    for (job, peer), pair in jobs.items():
        turns = [[fastest(each, 1)[0] for each in pair] for _ in range(5)]
        mine, its = np.min(turns, axis=0)
        row(
            job,
            kind,
            f"{data.stat().st_size / 1e6:.0f}",
            f"{mine:.2f}",
            peer,
            f"{its:.2f}",
            f"{its / mine:.1f}x",
        )
    decided = [pl.read_csv(path, columns=["predicted_y"]) for path in (ours, theirs)]
    assert decided[0].equals(decided[1])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    rows = parser.parse_args().rows
    header("Job", "Columns", "File (MB)", "Seconds", "Peer", "Its seconds", "Ratio")
    for kind, columns in KINDS.items():
        with TemporaryDirectory() as folder:
            time_file(kind, synthetic_table(rows, *columns), Path(folder))


if __name__ == "__main__":
    main()
