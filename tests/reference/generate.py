"""Seeded random rule files over domains small enough to enumerate."""

import itertools
import random

import numpy as np

from kb.language.formulas import FUNCTION_NAMES
from kb.model.calendar import CalendarFunction
from tests.reference.interpreter import CLASS_POLICIES, Interpreter

POLICIES = list(CLASS_POLICIES)  # `business` has those that collect
CLASSES = ["a", "b", "c"]

# name: (type, constants that tests use, a value from every cell inside the domain, values outside it)
INPUTS = {
    "n": ("INTEGER FROM 0 TO 4", ["1", "2", "3"], [0, 1, 2, 3, 4], [-1, 1.5, 2.5, 9]),
    "x": ("NUMBER", ["0", "2.5"], [-1, 0, 1, 2.5, 3], []),
    "colour": ("{red, green, blue}", ["red", "green", "blue"], ["red", "green", "blue"], ["pink"]),
    "grade": ("{low < mid < high}", ["low", "mid", "high"], ["low", "mid", "high"], ["top"]),
    "city": ("TEXT", ["Košice", '"New York"'], ["Košice", "New York", "Oslo"], []),
    "day": ("DATE", ["2020-01-31"], ["2020-01-30", "2020-01-31", "2020-02-01"], []),
}
# Inputs that are easy to misread: words that differ in case or look like blanks, long numbers, and float32.
AWKWARD = {
    "unit": ("TEXT", ["MB", "mb", "NA"], ["MB", "mb", "Mb", "NA", "kB"], ["na", "null", " MB"]),
    "region": ("{NA, EU, M, m}", ["NA", "EU", "M", "m"], ["NA", "EU", "M", "m"], ["na", "eu", "?", "m "]),
    "account": (
        "INTEGER",
        [str(2**53), str(2**53 + 1), str(2**53 + 3)],
        [2**53 + n for n in range(-1, 5)],
        [],
    ),
    "rate": ("NUMBER", ["0.1", "0.70"], list(np.float32([0, 0.1, 0.5, 0.7, 1])), [0.1, 0.7]),
}
EVERY_INPUT = INPUTS | AWKWARD

# The functions of numbers. A new one fails until it is in CALLS, and the interpreter and the prover know it.
FUNCTIONS = [*"+-*/", *(name for name in FUNCTION_NAMES if name not in (*CalendarFunction, "count"))]
CALLS = {sign: f"({{}} {sign} {{}})" for sign in "+-*/"}
CALLS |= {name: name + "({}, {})" for name in ("min", "max", "coalesce")}
CALLS |= {"abs": "abs({})", "round": "round({}, 1)", "floor": "floor({})", "ceil": "ceil({})"}
DECIMAL_INPUTS = ["p", "q", "r"]
DECIMALS = [-2.7, 0, 0.1, 0.2, 0.3, 1.1, 3, 100.3, 0.25, 1.005]  # most have no exact float


def random_text(
    seed, policy=None, *, inputs=3, rules=4, blocks=True, overrides=True, chain=False, awkward=False
):
    """A valid file that decides `y`. With `chain`, `y` also tests a decision `first`, and a LET if it can."""
    rng = random.Random(seed)
    pool = [*AWKWARD, "n"] if awkward else list(INPUTS)
    names = sorted(rng.sample(pool, inputs), key=pool.index)
    lines = [f"INPUT {name}: {EVERY_INPUT[name][0]}{rng.choice(['', ' OPTIONAL'])}" for name in names]
    constants = {name: EVERY_INPUT[name][1] for name in names}
    if chain:
        if "n" in names:
            lines.append(f"LET k = {rng.choice(['n * 2 - 1', '6 / n', '3 - n', 'n + n'])}")
            constants["k"] = ["1", "3"]
        lines += _decision(rng, "first", rng.choice(POLICIES), constants, 3, blocks, overrides)
        constants["first"] = CLASSES
    lines += _decision(rng, "y", policy or rng.choice(POLICIES), constants, rules, blocks, overrides)
    return "\n".join(lines) + "\n"


def records(file, outside=False):
    """A record from every cell of the declared domains; with `outside`, of all that `run` accepts."""
    columns = []
    for name, each in file.inputs.items():
        inside, beyond = EVERY_INPUT[name][2:]
        if not (outside or each.domain.optional):  # NA is a blank unless the file names it
            inside = [cell for cell in inside if Interpreter(file, {name: cell}).value(name) is not None]
        columns.append(inside + (beyond if outside else []) + [None] * (outside or each.domain.optional))
    return [dict(zip(file.inputs, row, strict=True)) for row in itertools.product(*columns)]


def random_formula_text(seed, function):
    """A valid file with a LET `k` over decimal inputs. Its formula is a call of `function`, around others."""
    lines = [f"INPUT {name}: NUMBER" for name in DECIMAL_INPUTS]
    lines += [f"LET k = {_call(random.Random(seed), function, depth=2)}", "IF k > 0 THEN y = a"]
    return "\n".join(lines) + "\n"


def decimal_records(seed, count):
    rng = random.Random(seed)
    return [{name: rng.choice(DECIMALS) for name in DECIMAL_INPUTS} for _ in range(count)]


def _call(rng, function, depth):
    def argument():
        if depth and rng.random() < 0.6:
            return _call(rng, rng.choice(FUNCTIONS), depth - 1)
        return rng.choice([*DECIMAL_INPUTS, *DECIMAL_INPUTS, "0.1", "2"])

    template = CALLS[function]
    return template.format(*(argument() for _ in range(template.count("{}"))))


def random_condition(rng, constants, depth=2):
    roll = rng.random()
    if depth and roll < 0.5:
        word = "AND" if roll < 0.35 else "OR"
        return "(" + f" {word} ".join(random_condition(rng, constants, depth - 1) for _ in range(2)) + ")"
    if depth and roll < 0.58:
        return f"NOT {random_condition(rng, constants, depth - 1)}"
    name = rng.choice(list(constants))
    values, roll = constants[name], rng.random()
    ordered = name not in ("colour", "city", "unit", "region", "first")
    if roll < 0.08:
        return f"{name} IS {rng.choice(['', 'NOT '])}MISSING"
    if roll < 0.25:
        return f"{name} {rng.choice(['', 'NOT '])}IN {{{', '.join(rng.sample(values, min(2, len(values))))}}}"
    if roll < 0.35 and ordered:
        return f"{values[0]} {rng.choice(['<', '<='])} {name} {rng.choice(['<', '<='])} {values[-1]}"
    return f"{name} {rng.choice(['=', '!='] + ['<', '<=', '>', '>='] * ordered)} {rng.choice(values)}"


def _decision(rng, name, policy, constants, rules, blocks, overrides):
    def conclusion(votes=True):
        text = f"{name} = {rng.choice(CLASSES)}"
        if votes and policy in ("VOTE", "POINTS") and rng.random() < 0.8:
            text += (
                f" WEIGHT {rng.choice(['0.1', '0.2', '0.3', '1', '2'] + ['-1', '10'] * (policy == 'POINTS'))}"
            )
        if policy == "COUNTS" or rng.random() < 0.7:
            counted = rng.sample(CLASSES, rng.randint(1, 3))
            text += " [" + ", ".join(f"{each}: {rng.choice([0, 1, 2, 2.5, 7])}" for each in counted) + "]"
        return text

    def level(margin, count, depth):
        for number in range(count):
            opener = f"IF {random_condition(rng, constants, rng.randint(0, 2))}"
            if number and number == count - 1 and rng.random() < 0.3:
                opener = "ELSE"
            if blocks and depth and rng.random() < (0.5 if policy == "TREE" else 0.15):
                yield f"{margin}{opener}:"
                yield from level(margin + "  ", rng.randint(1, 3), depth - 1)
            else:
                label = f"r{next(labels)}: " if rng.random() < 0.5 else ""
                yield f"{margin}{label}{opener}{'' if opener == 'ELSE' else ' THEN'} {conclusion()}"

    labels = itertools.count(1)
    lines = [f"DECIDE {name}: {{a, b, c}} BY {policy}"]
    while overrides and rng.random() < 0.25:
        lines.append(f"  OVERRIDE IF {random_condition(rng, constants, 1)} THEN {conclusion(votes=False)}")
    lines += level("  ", rng.randint(1, rules), 2)
    if rng.random() < 0.6:
        lines.append(f"  {'ALWAYS' if policy == 'POINTS' else 'DEFAULT'} {conclusion(policy == 'POINTS')}")
    return lines
