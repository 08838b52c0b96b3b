"""Synthetic rule files with many classes or many columns, and rows for them."""

import random

from tests.exchange.sql_cases import Case

WITH_CLASSES = ["ORDER", "VOTE", "COUNTS", "POINTS", "deep tree", "wide tree", "tree of subsets"]
WITH_COLUMNS = ["ORDER", "UNIQUE", "VOTE", "POINTS", "TREE"]
READS_Y = "DECIDE z\nIF y IS MISSING THEN z = refer\nDEFAULT z = go"


def many_classes(shape, count):
    """`k` has as many categories as `y` has classes."""
    rng = random.Random(0)

    def then(number):
        return f"THEN y = c{number} [c{number}: {rng.randint(5, 9)}, c{(number + 1) % count}: 2]"

    def halves(start, stop, margin):
        middle = (start + stop) // 2
        for op, low, high in ("<", start, middle), (">=", middle, stop):
            test = f"x {op} {middle}" if shape == "deep tree" else f"k IN {listed('k', low, high)}"
            if high - low == 1:
                yield f"{margin}IF {test} {then(low)}"
            else:
                yield f"{margin}IF {test}:"
                yield from halves(low, high, margin + "  ")

    if shape == "wide tree":
        rules = [f"IF k = k{n}:\n  IF x < {n} {then(n)}\n  IF x >= {n} {then(n // 2)}" for n in range(count)]
    elif "tree" in shape:
        rules = list(halves(0, count, ""))
    else:
        rules = [f"IF x < {n} AND k != k{n} {then(n)}" for n in range(count)]
        if shape in ("VOTE", "POINTS"):
            rules = [rule.replace(" [", f" WEIGHT {rng.randint(1, 4)} [") for rule in rules]
    head = f"INPUT x: NUMBER OPTIONAL\nINPUT k: {listed('k', 0, count)} OPTIONAL\n"
    head += f"DECIDE y: {listed('c', 0, count)} BY {'TREE' if 'tree' in shape else shape}\n"
    rows = [{"x": x, "k": k} for x in (3, count - 9, None) for k in ("k7", "new", None)]
    return Case(f"{shape} of {count} classes", head + "\n".join(rules), rows)


def listed(letter, start, stop):
    return "{" + ", ".join(f"{letter}{n}" for n in range(start, stop)) + "}"


def many_columns(policy, count):
    """Every tenth input is required."""
    rng = random.Random(0)

    def branches(number, margin):
        for op, below, label in ("<", 2 * number + 1, "a"), (">=", 2 * number + 2, "b"):
            if below < count:
                yield f"{margin}IF x{number} {op} 50:"
                yield from branches(below, margin + "  ")
            else:
                yield f"{margin}IF x{number} {op} 50 THEN y = {label} [{label}: {rng.randint(1, 99)}]"

    rules = [f'IF x{n} < 1 THEN y = {rng.choice("ab")} BECAUSE "low {n}"' for n in range(count)]
    if policy == "TREE":
        rules = list(branches(0, ""))
    elif policy != "POINTS":
        rules = ["OVERRIDE IF x1 > 90 THEN y = a", *rules, "DEFAULT y = b"]
    head = [f"INPUT x{n}: NUMBER{' OPTIONAL' if n % 10 else ''}" for n in range(count)]
    rows = [
        {f"x{n}": None if rng.random() < 2 / count else rng.randrange(100) for n in range(count)}
        for _ in range(20)
    ]
    text = "\n".join([*head, f"DECIDE y: {{a, b}} BY {policy}", *rules])
    return Case(f"{policy} of {count} columns", text, rows)


def crowded(policy, count):
    """Most pairs of rules can disagree, and `z` reads the outcome. FEEL has a function called `count`."""
    rng, names = random.Random(0), ["count", *(f"x{n}" for n in range(9))]
    rules = [
        f"IF {rng.choice(names)} = {rng.randrange(50)} THEN y = {rng.choice('abcde')}" for _ in range(count)
    ]
    text = "\n".join([f"DECIDE y BY {policy}", *rules, "DEFAULT y = a", READS_Y])
    rows = [{name: None if rng.random() < 0.05 else rng.randrange(50) for name in names} for _ in range(40)]
    return Case(f"crowded {policy}", text, rows)
