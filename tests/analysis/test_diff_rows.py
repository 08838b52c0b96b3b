"""A diff with a table: what it prints without waiting for every region."""

import math
import re

import numpy as np
import pandas as pd
import pytest

import kb
from kb.analysis.diff.listing import Listing
from tests.reference.generate import POLICIES, random_text, records
from tests.reference.interpreter import decide


def meets(file, condition, record):
    declarations = [line for line in str(file).splitlines() if line.startswith("INPUT")]
    optional = [line if "OPTIONAL" in line else f"{line} OPTIONAL" for line in declarations]
    test = kb.parse("\n".join([*optional, f"IF {condition} THEN inside = yes", "DEFAULT inside = no"]))
    return decide(test.file, record)[0] == "yes"


def test_the_rows_do_not_wait_for_the_regions(monkeypatch):
    rules = "".join(f"IF x > 5 AND z = {n} THEN y = c{n}\n" for n in range(20)) + "DEFAULT y = d\n"
    old, new = kb.parse(rules.replace("x > 5", "x > 7")), kb.parse(rules)
    with monkeypatch.context() as patched:
        patched.delattr(Listing, "list_regions")
        found = kb.diff(old, new, pd.DataFrame({"x": 6, "z": range(15)}))
        assert found.equivalent is False
        assert str(found).startswith("y changes on 15 of 15 rows")
        assert str(found).endswith("it changes only where 5 < x <= 7 AND 0 <= z <= 19.")
    assert {change.region for change in found.changes} == {each.region for each in kb.diff(old, new).changes}
    assert [change.rows for change in found.changes[:16]] == [1] * 15 + [0]


def test_a_list_that_is_cut_short_holds_the_rows(monkeypatch):
    monkeypatch.setattr("kb.analysis.diff.listing.MOST_REGIONS", 4)
    rules = "".join(f"IF x > 5 AND z = {n} THEN y = c{n}\n" for n in range(40)) + "DEFAULT y = d\n"
    old, new = kb.parse(rules.replace("x > 5", "x > 7")), kb.parse(rules)
    found = kb.diff(old, new, pd.DataFrame({"x": 6, "z": [3, 17, 17, 31]}))
    assert ("y", None) in found.unlisted
    assert [change.rows for change in found.changes if not change.needs] == [2, 1, 1, 0]


def test_a_change_that_no_row_meets_is_still_a_change():
    old, new = (kb.parse(f"IF x > {limit} THEN y = a\nDEFAULT y = b") for limit in (1, 2))
    found = kb.diff(old, new, pd.DataFrame({"x": [0, 3]}))
    assert found.equivalent is False
    assert str(found).startswith("y changes on 0 of 2 rows.") and "only where 1 < x <= 2" in str(found)
    assert kb.diff(old, old, pd.DataFrame({"x": [0, 3]})).equivalent


@pytest.mark.parametrize("policy", POLICIES)
def test_what_is_printed_holds_for_every_record(policy):
    for seed in range(6):
        text = random_text(seed, policy, inputs=2)
        old, new = kb.parse(text), kb.parse(text.replace("THEN y = a", "THEN y = b", 1))
        rows = records(old.file)
        changed = [row for row in rows if decide(old.file, row)[0] != decide(new.file, row)[0]]
        found = kb.diff(old, new, pd.DataFrame(rows))
        assert found.effects["y"].flipped == len(changed)
        assert found.equivalent == kb.diff(old, new).equivalent
        if counts := re.findall(r"\[(\d+) rows?\]", str(found)):
            assert sum(map(int, counts)) >= len(changed) or "more; --json" in str(found)
        unchanged = pd.DataFrame([row for row in rows if row not in changed], columns=list(rows[0]))
        if scope := re.search(r"it changes only where (.*)\.", str(kb.diff(old, new, unchanged))):
            declared = (row for row in changed if None not in row.values() and not old.decide(row).notes)
            assert all(meets(old, scope[1], row) for row in declared)


def majority_tree(inputs, least, depth=0, total=0):
    if depth == inputs:
        return f" THEN y = {'a' if total >= least else 'b'}\n"
    branches = (
        f"{'  ' * (depth + 1)}IF x{depth} {op} 0{majority_tree(inputs, least, depth + 1, total + gain)}"
        for op, gain in (("<=", 0), (">", 1))
    )
    return (":\n" if depth else "DECIDE y: {a, b} BY TREE\n") + "".join(branches)


def test_rows_with_blanks_leave_room_for_every_ordinary_region():
    old, new = (kb.parse(majority_tree(8, least)) for least in (5, 4))
    cells = np.random.default_rng(0).choice([0, 1, np.nan], (3000, 8))
    found = kb.diff(old, new, pd.DataFrame(cells).add_prefix("x"))
    assert sum(change.needs is None for change in found.changes) == math.comb(8, 4)
