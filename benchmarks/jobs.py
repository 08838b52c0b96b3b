"""Time of the jobs that have no peer, small and large, in Python and as whole commands."""

import logging
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification

import kb
from benchmarks.peers import tables
from benchmarks.running import as_text, random_rules
from benchmarks.timing import fastest, header, row
from kb.language.printer import print_file

LOANS = Path(__file__).resolve().parents[1] / "examples" / "loans.csv"


def command(*words, **settings):
    run = [sys.executable, "-m", "kb", *map(str, words)]
    assert subprocess.run(run, capture_output=True, env=os.environ | settings).returncode < 2, words


def show(job, sizes, make, repeats=2):
    """`make(size)` prepares the job and returns what is to be timed."""
    cells = [(f"{size:,}", f"{fastest(make(size), repeats)[0]:.3f}") for size in sizes]
    row(job, *(cell for pair in cells for cell in pair))


def in_python(adult, folder):
    target = adult.columns[-1]
    rules = random_rules(adult.iloc[:, :-1], 10_000)
    learned = {method: kb.learn(adult, target, method) for method in ("c45", "points", "ripper")}

    def rows(count, blanks=0.0):
        table = adult.sample(count, replace=count > len(adult), random_state=0).reset_index(drop=True)
        return table.mask(np.random.default_rng(0).random(table.shape) < blanks) if blanks else table

    def base(count, policy="ORDER"):
        return kb.parse(as_text(rules[:count], policy))

    def csv(count):
        rows(count).to_csv(folder / "rows.csv", index=False)
        return folder / "rows.csv"

    def diff(count):
        return partial(kb.diff, base(count), kb.parse(as_text(rules[1:count])))

    long, many = (100_000, 1_000_000), (1_000, 10_000)
    header("Job in Python", "Size", "Seconds", "Size", "Seconds")
    show("`read_table`, CSV rows", long, lambda n: partial(kb.read_table, csv(n)))
    show("pandas' `read_csv`, for scale", long, lambda n: partial(pd.read_csv, csv(n)))
    show("Parse, rules", many, lambda n: partial(kb.parse, as_text(rules[:n])))
    show("Print, rules", many, lambda n: partial(print_file, base(n).file))
    show("`predict` 100,000 rows, rules", many, lambda n: partial(base(n).predict, rows(100_000)))
    show("`diff` after deleting a rule, rules", (100, 1_000), diff, 1)
    show("`draw` to SVG, rules", (200, 10_000), lambda n: partial(lambda b: b.draw().pipe("svg"), base(n)), 1)
    show("`predict` by `VOTE`, 300 rules, rows", long, lambda n: partial(base(300, "VOTE").predict, rows(n)))
    show("`run` of the `points` file, rows", long, lambda n: partial(learned["points"].run, rows(n)))
    show("`predict` of the `c45` tree, rows", long, lambda n: partial(learned["c45"].predict, rows(n)))
    show("The same with 10% blanks", long, lambda n: partial(learned["c45"].predict, rows(n, 0.1)), 1)
    show(
        "`explain_table`, `ripper`, rows",
        (100, 1_000),
        lambda n: partial(learned["ripper"].explain_table, rows(n)),
        1,
    )
    for method in ("aq", "rise"):
        show(f"`{method}`, rows", (500, 5_000), lambda n, m=method: partial(kb.learn, rows(n), target, m))
    knn = kb.learn(adult, target, "knn", k=5)
    show("`knn` over all of adult, rows decided", many, lambda n: partial(knn.predict, rows(n)))


def as_commands(adult, folder):
    adult.to_csv(folder / "adult.csv", index=False)
    files = [
        (LOANS, "loan", folder / "small.rules"),
        (folder / "adult.csv", adult.columns[-1], folder / "large.rules"),
    ]
    jobs = {
        "learn": lambda data, y, rules: ("learn", data, "-t", y, "-o", rules, "--force"),
        "check": lambda data, y, rules: ("check", rules),
        "run": lambda data, y, rules: ("run", rules, data, "-o", folder / "out.csv"),
        "explain --row 1": lambda data, y, rules: ("explain", rules, "--data", data, "--row", 1),
        "draw": lambda data, y, rules: ("draw", rules, "-o", folder / "out.svg"),
        "report --data": lambda data, y, rules: ("report", rules, "--data", data, "-o", folder / "out.html"),
        "compare": lambda data, y, rules: ("compare", data, "-t", y),
    }
    header("Command", "loans (1,000 rows), seconds", "adult (48,842 rows), seconds")
    for name, words in jobs.items():
        times = [fastest(partial(command, *words(*each)), 1 if name == "compare" else 2)[0] for each in files]
        row(f"`kb {name}`", *(f"{each:.2f}" for each in times))


def many_classes():
    """The closer the classes lie, the more rules a card takes."""
    header("5,600 rows, 64 numbers, 10 classes", "`points`, seconds", "`c45rules`, seconds", "Times as long")
    for name, apart, clusters in (("Classes well apart", 2, 1), ("Classes mixed", 1, 2)):
        shape = {"n_informative": 30, "n_classes": 10, "n_clusters_per_class": clusters, "class_sep": apart}
        inputs, y = make_classification(5_600, 64, **shape, random_state=0)
        table = pd.DataFrame(inputs).add_prefix("x").assign(y=y.astype(str))
        card, rules = (fastest(partial(kb.learn, table, "y", each), 2)[0] for each in ("points", "c45rules"))
        row(name, f"{card:.2f}", f"{rules:.2f}", f"{card / rules:.1f}")


def first_runs(folder):
    header("Method", "First `kb learn`, seconds", "Later ones")
    for method in ("ripper", "c45", "c45rules", "cn2", "points"):

        def learn(method=method):
            command("learn", LOANS, "-t", "loan", "-m", method, NUMBA_CACHE_DIR=str(folder / method))

        row(f"`{method}`", *(f"{fastest(learn, 1)[0]:.1f}" for _ in range(2)))


if __name__ == "__main__":
    logging.getLogger("kb").setLevel(logging.ERROR)
    [(_, table)] = tables("speed", ["adult"])
    with tempfile.TemporaryDirectory() as scratch:
        for part in (in_python, as_commands):
            part(table, Path(scratch))
            print()
        many_classes()
        print()
        first_runs(Path(scratch))
