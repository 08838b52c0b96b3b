"""Time to learn beside a peer, in one run: warm, from a DataFrame to a rule base with its text."""

import argparse
import logging
import time

import numpy as np

import kb
from benchmarks.accuracy import parse_options
from benchmarks.peers import geometric_mean, holdout, measure, tables
from benchmarks.timing import fastest, header, row

# method: (peer, our options for the same job)
JOBS = {
    "c45": ("c50tree", {}),
    "cart": ("cart", {"prune": "none"}),
    "logistic": ("logistic", {}),
    "c45rules": ("c50rules", {}),
    "points": ("c50rules", {}),
    "ripper": ("jrip", {}),
    "cn2": ("cn2", {"criterion": "entropy", "beam_width": 10, "alpha": 1.0, "max_rule_conditions": 5}),
}
SLOW_PEERS = ("jrip", "cn2", "c50rules")  # fitted once
CN2_TABLES = ("credit-g", "segment", "sick", "vehicle", "soybean", "kr-vs-kp")


def ours(train, test, method, options):
    def job():
        base = kb.learn(train, train.columns[-1], method, **options)
        return base, str(base)

    job()
    start = time.process_time()
    seconds, (base, _) = fastest(job)
    cpu = (time.process_time() - start) / 3
    accuracy = (base.predict(test).astype(str) == test.iloc[:, -1].astype(str)).mean()
    return seconds, cpu, accuracy, base.size.conditions if isinstance(base, kb.RuleBase) else 0


def with_blanks(table, share):
    blank = np.random.default_rng(0).random(table.shape) < share
    blank[:, -1] = False
    return table.mask(blank)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("methods", nargs="+", choices=list(JOBS))
    parser.add_argument("--tables", nargs="*")
    parser.add_argument("--set", nargs="*", default=[], metavar="OPTION=VALUE")
    parser.add_argument(
        "--blanks", type=float, default=0, help="the share of the inputs' cells to make blank"
    )
    parser.add_argument("--alone", action="store_true", help="do not run the peer")
    args = parser.parse_args()
    logging.getLogger("kb").setLevel(logging.ERROR)
    measured = {}
    header(
        "Method",
        "Table",
        "Seconds",
        "CPU seconds",
        "Accuracy %",
        "Conditions",
        "Peer",
        "Its seconds",
        "Its accuracy %",
        "Its conditions",
        "Speed ratio",
    )
    for method in args.methods:
        peer, options = JOBS[method]
        ratios = []
        chosen = (
            tables("accuracy", args.tables or CN2_TABLES) if peer == "cn2" else tables("speed", args.tables)
        )
        for name, whole in chosen:
            table = with_blanks(whole, args.blanks)
            folds = holdout(table, 1 if peer in SLOW_PEERS else 3)
            train, test = (table.iloc[rows] for rows in folds[0])
            seconds, cpu, accuracy, conditions = ours(train, test, method, options | parse_options(args.set))
            cells = [method, name, f"{seconds:.3f}", f"{cpu:.3f}", f"{100 * accuracy:.2f}", conditions]
            if not args.alone:
                if (peer, name) not in measured:
                    measured[peer, name] = measure(peer, table, folds)
                runs = measured[peer, name]
                ratios.append(runs.fit_seconds.min() / seconds)
                cells += [peer, f"{runs.fit_seconds.min():.3f}", f"{100 * runs.accuracy.mean():.2f}"]
                cells += [f"{runs.conditions.mean():.0f}", f"{ratios[-1]:.1f}x"]
            row(*cells)
        if ratios:
            row(method, "geometric mean", *[""] * 8, f"{geometric_mean(ratios):.1f}x")


if __name__ == "__main__":
    main()
