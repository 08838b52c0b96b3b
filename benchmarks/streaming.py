"""Peak memory and time of `kb run` on synthetic CSV and Parquet of two sizes. Needs 3 GB of disk."""

import argparse
import os
import subprocess
import sys
import time
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

RULES = """\
INPUT age: INTEGER FROM 18 TO 120
INPUT income: NUMBER OPTIONAL
INPUT housing: {own, rent, free}

DECIDE risk: {good, bad} BY ORDER
  young: IF age < 25 AND housing = rent THEN risk = bad  [good: 3, bad: 41]
  poor:  IF income IS MISSING OR income < 12000 THEN risk = bad  [good: 20, bad: 60]
  DEFAULT risk = good  [good: 700, bad: 100]
"""
GROUP = 1_000_000


def write_table(path: Path, rows: int) -> None:
    import numpy as np
    import pyarrow as pa
    import pyarrow.csv
    import pyarrow.parquet

    random = np.random.default_rng(0)
    writer = None
    for start in range(0, rows, GROUP):
        size = min(GROUP, rows - start)
        table = pa.table(
            {
                "id": np.arange(start, start + size),
                "age": random.integers(18, 90, size),
                "income": pa.array(random.lognormal(10, 0.7, size).round(2), mask=random.random(size) < 0.02),
                "housing": pa.array(["own", "rent", "free"]).take(random.integers(0, 3, size)),
                "city": pa.array([f"city {n}" for n in range(500)]).take(random.integers(0, 500, size)),
            }
        )
        kind = pyarrow.csv.CSVWriter if path.suffix == ".csv" else pyarrow.parquet.ParquetWriter
        writer = writer or kind(path, table.schema)
        writer.write_table(table)
    writer.close()


def measure(rules: Path, data: Path, output: Path) -> tuple[float, float]:
    """Seconds and peak resident megabytes."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "kb", "run", rules, data, "-o", output]
    child = subprocess.Popen(command, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"kb run failed on {data}")
    return time.perf_counter() - start, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[2_000_000, 20_000_000])
    sizes = parser.parse_args().rows
    print("| Format | Rows | File (MB) | Peak memory (MB) | Seconds |\n|---|---:|---:|---:|---:|")
    for suffix in ("csv", "parquet"):
        for rows in sizes:
            with TemporaryDirectory() as folder:
                rules, data, output = (Path(folder, n) for n in ("r.rules", f"in.{suffix}", f"out.{suffix}"))
                rules.write_text(RULES)
                # A child starts with its parent's peak, so this process must stay small.
                with get_context("spawn").Pool(1) as pool:
                    pool.apply(write_table, (data, rows))
                seconds, peak = measure(rules, data, output)
                size = data.stat().st_size / 1e6
                print(f"| {suffix} | {rows:,} | {size:,.0f} | {peak:,.0f} | {seconds:.1f} |", flush=True)


if __name__ == "__main__":
    main()
