"""Whether `kb.suggest` repairs spoiled files, stays quiet on noise, and is quick.

python -m benchmarks.suggesting [repair] [noise] [speed] [--methods ripper c45] [--tables car vote]
"""

import argparse
import logging
import time
from dataclasses import replace

import numpy as np
import pandas as pd

import kb
from benchmarks.peers import tables
from benchmarks.timing import header, row
from kb.editing.thresholds import movable_thresholds
from kb.language.rewriting import flattened
from kb.model import Block, Policy, Role, Rule, all_of, conjuncts, walk

METHODS = ["ripper", "c45", "cart", "cn2", "points"]
ADDITIONS = {"add-rule", "add-condition", "split"}
LEAST_LOSS = 0.01  # of held-out accuracy; a smaller loss is mostly the luck of the rows
SEEDS = 2, 3  # the limits in `trial.py` were chosen on 0 and 1
TRIES = 20  # to find a spoiling that loses that much


def with_statement(file, old, *new):
    def within(body):
        items = (each for item in body for each in (new if item is old else [item]))
        return tuple(
            replace(item, body=within(item.body)) if isinstance(item, Block) else item for item in items
        )

    return file.with_decision(replace(file.goal, body=within(file.goal.body)))


def one_of(items, random):
    return items[random.integers(len(items))] if items else None


def move_a_threshold(file, table, random):
    """To the value of a random row, short of the constants around it."""
    if threshold := one_of(list(movable_thresholds(file.goal, file)), random):
        low, high = threshold.room(file)
        values = pd.to_numeric(table[threshold.name])
        cut = one_of(values[(low < values) & (values < high)].tolist(), random)
        return None if cut is None else threshold.moved(file, cut)
    return None


def delete_a_rule(file, table, random):
    levels = [file.goal.body, *(item.body for item in walk(file.goal.body) if isinstance(item, Block))]
    rules = [
        item
        for body in levels
        for item in body
        if isinstance(item, Rule)
        and (
            item.role is Role.ELSE
            or (item.role is Role.IF and sum(each.role is Role.IF for each in body) > 1)
        )
    ]
    return (rule := one_of(rules, random)) and with_statement(file, rule)


def drop_a_condition(file, table, random):
    if item := one_of([item for item in walk(file.goal.body) if len(conjuncts(item.condition)) > 1], random):
        parts = list(conjuncts(item.condition))
        del parts[random.integers(len(parts))]
        return with_statement(file, item, replace(item, condition=all_of(parts)))
    return None


SPOILERS = [move_a_threshold, delete_a_rule, drop_a_condition]


def accuracy(base, table):
    return kb.evaluate(base, table).accuracy


def learned(table, method):
    """It lets blanks through, since the rows put by may have some where the others have none."""
    base = kb.learn(table, table.columns[-1], method)
    return kb.RuleBase(base.file.with_optional_inputs())


def repairs(table, method, seed=0):
    """For each spoiler: the accuracy lost, and that won back, on 30% of the rows that nothing else sees."""
    random = np.random.default_rng(seed)
    put_by = random.random(len(table)) < 0.3
    seen, unseen = table[~put_by], table[put_by]
    base = learned(seen, method)
    intact = accuracy(base, unseen)
    for spoiler in SPOILERS:
        for _ in range(TRIES):
            if file := spoiler(base.file, seen, random):
                spoiled = kb.RuleBase(file)
                if intact - (left := accuracy(spoiled, unseen)) >= LEAST_LOSS:
                    found = kb.suggest(spoiled, seen)
                    won = accuracy(found.apply(1), unseen) - left if found else 0.0
                    yield spoiler.__name__.replace("_", " "), intact - left, won
                    break


def additions_on_noise(table, method, runs):
    """For each shuffle of the labels, whether a rule or condition is suggested for the learned file."""
    base, target = learned(table, method), table.columns[-1]
    for seed in range(runs):
        labels = table[target].sample(frac=1, random_state=seed).array
        yield any(edit.kind in ADDITIONS for edit in kb.suggest(base, table.assign(**{target: labels})))


def synthetic_table(rows, seed=0):
    """12 numbers and 8 categories. The class depends on most of them, with noise."""
    random = np.random.default_rng(seed)
    numbers, codes = random.normal(size=(rows, 12)).round(3), random.integers(5, size=(rows, 8))
    score = np.sin(2 * numbers).sum(axis=1) + (numbers[:, :8] * (codes - 2)).sum(axis=1) / 3
    columns = {f"x{n}": numbers[:, n] for n in range(12)}
    columns |= {f"c{n}": np.array(list("pqrst"))[codes[:, n]] for n in range(8)}
    return pd.DataFrame(columns | {"y": np.where(score + random.normal(size=rows) > 0, "yes", "no")})


def synthetic_file(table, policy, rules, seed=0):
    """Rules of three random tests and a random class; or where rules must not overlap, a learned tree."""
    if Policy(policy).traits.exclusive:
        tree = kb.learn(table, "y", "cart", max_rules=rules, prune="none")
        return tree if policy == "TREE" else kb.RuleBase(flattened(tree.file)).by(policy)
    random = np.random.default_rng(seed)
    lines = [f"DECIDE y: {{yes, no}} BY {policy}"]
    for _ in range(rules):
        tests = [
            f"x{n} {random.choice(['<=', '>'])} {random.normal():.2f}" for n in random.choice(12, 2, False)
        ]
        tests.append(f"c{random.integers(8)} = {random.choice(list('pqrst'))}")
        weight = f" WEIGHT {random.integers(1, 9)}" if policy in ("VOTE", "POINTS") else ""
        lines.append(f"  IF {' AND '.join(tests)} THEN y = {random.choice(['yes', 'no'])}{weight}")
    return kb.refit(kb.parse("\n".join(lines).replace("BY COUNTS", "BY VOTE")), table).by(policy)


def show_repair(chosen, methods):
    results = pd.DataFrame(
        [
            (len(table), method, *result)
            for table in chosen.values()
            for method in methods
            for seed in SEEDS
            for result in repairs(table, method, seed)
        ],
        columns=["rows", "method", "spoiler", "lost", "won"],
    )
    results["share"] = (results.won / results.lost).clip(upper=1)
    results["size"] = np.where(results.rows < 1000, "under 1,000 rows", "1,000 rows or more")
    header("Files", "Cases", "Mean share won back", "Of all the lost accuracy")
    groups = [group for key in ("spoiler", "method", "size") for group in results.groupby(key)]
    for name, group in [*groups, ("all", results)]:
        row(name, len(group), f"{group.share.mean():.0%}", f"{group.won.sum() / group.lost.sum():.0%}")


def show_noise(chosen, methods):
    header("Method", "Runs", "With no new rule or condition")
    for method in methods:
        runs = [added for table in chosen.values() for added in additions_on_noise(table, method, 3)]
        row(method, len(runs), f"{1 - np.mean(runs):.0%}")


def show_speed():
    table = synthetic_table(50_000)
    header("Policy", "Rules", "CPU seconds for 50,000 rows")
    for policy in ("ORDER", "CLASS", "UNIQUE", "TREE", "VOTE", "COUNTS", "POINTS"):
        base, seconds = synthetic_file(table, policy, 100), []
        for _ in range(3):
            start = time.process_time()
            str(kb.suggest(base, table))
            seconds.append(time.process_time() - start)
        row(policy, base.size.rules, f"{min(seconds):.2f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["repair", "noise", "speed"])
    parser.add_argument("--methods", nargs="*", default=METHODS)
    parser.add_argument("--tables", nargs="*")
    args = parser.parse_args()
    logging.disable(logging.WARNING)
    for name, show in (("repair", show_repair), ("noise", show_noise)):
        if name in args.parts:
            show(dict(tables("accuracy", args.tables)), args.methods)
    if "speed" in args.parts:
        show_speed()


if __name__ == "__main__":
    main()
