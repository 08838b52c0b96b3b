"""Generated files in an untidy layout, each with a labelled table."""

import random
import re

import pandas as pd

import kb
from tests.reference.business import business_records, business_text
from tests.reference.generate import random_text, records

EDITABLE = ["ORDER", "CLASS", "UNIQUE", "TREE", "VOTE", "COUNTS", "POINTS"]
ROWS = 240
_SPACINGS = [" {} ", " {1} ", "\n          {} ", " {}\n   "]


def untidy(text, rng):
    """The same statements, with comments, broken lines and perhaps other line ends."""
    lines = []
    for number, line in enumerate(text.splitlines()):
        margin = line[: len(line) - len(line.lstrip())]
        if rng.random() < 0.3:
            lines.append(f"{margin}# above {number}")
        line = re.sub(
            " (AND|THEN) ", lambda joint: rng.choice(_SPACINGS).format(joint[1], joint[1].lower()), line
        )
        lines.append(line + rng.choice(["", f"  # beside {number}"]))
    return ("\n".join(lines) + rng.choice(["", "\n"])).replace("\n", rng.choice(["\n", "\r\n"]))


def labelled_file(seed, business=False):
    """The labels are the file's own decisions, except for some values of one column."""
    rng = random.Random(seed)
    if business:
        text = business_text(
            seed, rng.choice(["ORDER", "CLASS", "UNIQUE", "TREE", "VOTE", "SUM", "MIN", "MAX"])
        )
        rows = business_records(kb.parse(text).file, seed, ROWS, blanks=seed % 3 == 0)
    else:
        text = random_text(seed, EDITABLE[seed % len(EDITABLE)], chain=seed % 4 == 0)
        text = re.sub(r"IF \((\S+ \S+ \S+ (?:AND|OR) \S+ \S+ \S+)\)(?= THEN|:)", r"IF \1", text)
        rows = rng.choices(records(kb.parse(text).file, outside=seed % 3 == 0), k=ROWS)
    base, table = kb.parse(untidy(text, rng) if seed % 5 else text), pd.DataFrame(rows, dtype=object)
    values = base.file.goal.classes or [0.0, 1.5, 4.0]
    column = table[rng.choice(list(table))].astype(str)
    by_value = {value: rng.choice([None, *values]) for value in column.unique()}
    decided = [base.decide(row).value for row in rows]
    labels = [
        by_value[value] or (values[0] if own is None else own)
        for value, own in zip(column, decided, strict=True)
    ]
    return base, table.assign(y=labels)
