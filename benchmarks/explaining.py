"""Time for a whole explanation, and how much shorter sufficient reasons are than a tree's paths."""

import logging
import time

import numpy as np

import kb
from benchmarks.peers import tables
from benchmarks.running import as_text, random_rules
from benchmarks.timing import header, row
from kb.explain.tables import explanations
from kb.model import tests


def latency():
    [(_, adult)] = tables("speed", ["adult"])
    rules = random_rules(adult.iloc[:, :-1], 100)
    bases = {
        f"100 synthetic rules, `{policy}`": kb.parse(as_text(rules, policy)) for policy in ("ORDER", "VOTE")
    }
    bases["`c45`, 100 leaves"] = kb.learn(adult, adult.columns[-1], "c45", max_rules=100)
    bases["`points`"] = kb.learn(adult, adult.columns[-1], "points")
    header("File over adult's columns", "Rules", "Median ms", "Slowest of 100, ms")
    for name, base in bases.items():
        seconds = []
        for record in adult.sample(101, random_state=0).to_dict("records"):
            start = time.perf_counter()
            str(base.explain(record))
            seconds.append(time.perf_counter() - start)
        row(name, base.size.rules, f"{1000 * np.median(seconds[1:]):.0f}", f"{1000 * max(seconds[1:]):.0f}")


def lengths():
    """Means over up to 100 rows of each table that reach one leaf, in distinct inputs."""
    means = []
    for _, table in tables("accuracy"):
        base = kb.learn(table, table.columns[-1], "c45")
        figures = []
        for why in explanations(base.engine, table.sample(min(100, len(table)), random_state=0)):
            if not why.firing.shared:
                path = list(tests(why.firing.deciding[0][0].condition))
                figures.append((len(path), len({test.name for test in path}), len(why.sufficient)))
        steps, inputs, reason = np.array(figures).T
        means.append((steps.mean(), inputs.mean(), reason.mean(), (reason < inputs).mean()))
    steps, inputs, reason, shorter = np.mean(means, axis=0)
    header(
        "Tables",
        "Tests on the path",
        "Inputs on the path",
        "Inputs in the reason",
        "Rows with a shorter reason",
    )
    row(len(means), f"{steps:.2f}", f"{inputs:.2f}", f"{reason:.2f}", f"{shorter:.0%}")


if __name__ == "__main__":
    logging.getLogger("kb").setLevel(logging.ERROR)
    latency()
    print()
    lengths()
