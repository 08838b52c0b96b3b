"""Time to check synthetic ordered rules beside a Z3 baseline, a large learned tree and business policies,
and to diff a learned file after one edit.
"""

import argparse
import operator
import random
import re
import statistics
import subprocess
import sys
import time
from pathlib import Path

import z3

import kb
from benchmarks.timing import fastest, header, row
from kb.analysis.check.checker import check
from tests.reference.business import business_text

INPUTS = [f"x{number}" for number in range(20)]
SMALL = Path(__file__).resolve().parents[1] / "rules" / "loans.rules"
# Edits to a file learned from adult: a pattern, and what replaces one of its matches.
EDITS = [
    (r"(?<=[a-z] <= )\d+", lambda found: str(int(1.1 * int(found[0])) + 1)),  # a threshold
    (r'(?<=THEN class = ")(<=|>)', lambda found: "<=" if found[0] == ">" else ">"),  # a class
    (r"(?m)^ +(r\d+: +)?IF .* THEN .*\n(?! *ELSE)", lambda found: ""),  # a deleted rule
    (r"(?<=WEIGHT )\d+", lambda found: str(int(found[0]) + 3)),  # a rule's points
]


def random_rules(count, thresholds, width=10, inputs=20, seed=0):
    """Rules of `width` tests (input, operator, threshold), and a class."""
    rng = random.Random(seed)

    def test(name):
        return name, rng.choice(["<=", ">"]), rng.randint(1, thresholds)

    return [
        ([test(name) for name in rng.sample(INPUTS[:inputs], width)], rng.choice("abc")) for _ in range(count)
    ]


def as_text(rules):
    lines = [f"IF {' AND '.join(f'{n} {op} {t}' for n, op, t in tests)} THEN y = {y}" for tests, y in rules]
    return "\n".join([*lines, "DEFAULT y = a\n"])


def z3_unreachable(rules):
    """One incremental solver, asked rule by rule whether some input gets as far as the rule and fires it."""
    solver, inputs = z3.Solver(), {name: z3.Real(name) for name in INPUTS}
    compare = {"<=": operator.le, ">": operator.gt}
    dead = []
    for line, (tests, _) in enumerate(rules, 1):
        fires = z3.And([compare[op](inputs[name], threshold) for name, op, threshold in tests])
        if solver.check(fires) == z3.unsat:
            dead.append(line)
        solver.add(z3.Not(fires))
    return dead


def ordered_rules(count, thresholds, width=10, inputs=20):
    rules = random_rules(count, thresholds, width, inputs)
    text = as_text(rules)
    repeats = 3 if count <= 1000 else 1
    ours, report = fastest(lambda: kb.parse(text).check(), repeats)
    theirs, dead = fastest(lambda: z3_unreachable(rules), repeats)
    assert dead == [each.line for each in report.findings if each.code == "unreachable"]
    job = f"parse and check {count:,} rules of {width} tests on {inputs} inputs, {thresholds:,} thresholds"
    compared(f"{job}, {len(dead):,} dead", ours, "Z3, unreachable rules only", theirs)


def learned_tree():
    from benchmarks.peers import DATA

    table = kb.read_table(DATA / "speed" / "fars.parquet")
    text = str(kb.learn(table, target=table.columns[-1], method="c45"))
    loading, base = fastest(lambda: kb.parse(text))
    ours, report = fastest(lambda: check(base.file, text=text))
    assert report.exclusive and report.complete and not report.findings
    compared(f"check the C4.5 tree of fars ({base.size.rules:,} leaves)", ours, "loading it", loading)


def small_file():
    def command(*words):
        return fastest(lambda: subprocess.run([sys.executable, *words], capture_output=True, check=True), 5)[
            0
        ]

    compared(
        f"`kb check rules/{SMALL.name}`",
        command("-m", "kb", "check", SMALL),
        "importing pandas",
        command("-c", "import pandas"),
    )


def policies(count):
    """The motor policy, and how many synthetic files with formulas leave some question open."""
    motor = kb.load(SMALL.with_stem("motor"))
    seconds, report = fastest(motor.check)
    assert not report.findings
    row("check rules/motor.rules", f"{seconds:.3g} s", "", "", "")
    bases, start = [kb.parse(business_text(seed)) for seed in range(count)], time.perf_counter()
    undecided = sum(any(each.code == "undecided" for each in base.check().findings) for base in bases)
    job = f"check {count:,} synthetic files with formulas; {undecided} have an undecided question"
    row(job, f"{time.perf_counter() - start:.3g} s", "", "", "")


def edited(text, places):
    """Each kind of edit, at so many seeded places."""
    for pattern, replacement in EDITS:
        matches = list(re.finditer(pattern, text))
        for found in random.Random(0).sample(matches, min(places, len(matches))):
            yield text[: found.start()] + replacement(found) + text[found.end() :]


def diff_time(old, new, table, finish):
    return fastest(lambda: finish(kb.diff(old, new, table)), 1)[0]


def diffs(places=3):
    """From two loaded files and a DataFrame to what `kb diff` prints, and to its JSON with the regions."""
    from benchmarks.peers import DATA

    table = kb.read_table(DATA / "speed" / "adult.parquet")
    header("Diff with adult's rows", "Edits", "Result", "Median s", "Slowest s")
    for method in ("points", "c45"):
        old = kb.learn(table, target="class", method=method)
        versions = list(map(kb.parse, edited(str(old), places)))
        for title, finish in (("printed", str), ("as JSON", lambda found: found.to_json())):
            seconds = [diff_time(old, new, table, finish) for new in versions]
            figures = f"{statistics.median(seconds):.2f}", f"{max(seconds):.2f}"
            row(f"`{method}`, {old.size.rules} rules", len(versions), title, *figures)


def compared(job, ours, peer, theirs):
    row(job, f"{ours:.3g} s", peer, f"{theirs:.3g} s", f"{theirs / ours:.1f}x")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rules", type=int, nargs="+", default=[1000, 10_000])
    parser.add_argument("--files", type=int, default=500, help="how many synthetic files with formulas")
    parser.add_argument("--only-diffs", action="store_true")
    args = parser.parse_args()
    diffs()
    if args.only_diffs:
        return
    print()
    header("Job", "rulewright", "Peer", "Peer's time", "Ratio")
    for count in args.rules:
        for thresholds in (9, 99, 9999) if count <= 1000 else (99,):
            ordered_rules(count, thresholds)
    for width, inputs in ((6, 20), (5, 20), (4, 20), (4, 8)):  # ever more crowded, until most are dead
        ordered_rules(1000, 99, width, inputs)
    learned_tree()
    small_file()
    policies(args.files)


if __name__ == "__main__":
    main()
