import re

import pandas as pd
import pytest

import kb
from tests.reference.business import business_records, business_text
from tests.report.test_page import RULES, SCRIPT, TABLE, tables, text_of

OLD = "INPUT x: NUMBER\nhigh: IF x > 4 THEN y = a\nlow: IF x < -5 THEN y = a\nDEFAULT y = b\n"
NEW = OLD.replace("> 4", "> 2").replace("-5", "-3")
ROWS = pd.DataFrame({"x": [1, 3, 4, 5], "y": list("baaa")})


def test_the_page_leads_with_the_rows_and_folds_away_the_other_regions():
    html = kb.diff(kb.parse(OLD), kb.parse(NEW), ROWS).report().html
    shown, folded = map(text_of, html.split("<details"))
    assert "y changes on 2 of 4 rows" in shown and "100.00% ▲ from 50.00%" in shown
    assert "Correct decisions go from 50.00% to 100.00%." in shown
    assert tables(html, "flips")[0][1:] == [["2", "b → a", "no longer DEFAULT; now high", "2 and 3"]]
    assert "2 < x <= 4" in shown and "-5 <= x < -3" in folded
    assert "Proved: y changes in no other case." in folded
    assert re.findall(r'<(del|ins) data-line="(\d)"', html) == [
        ("del", "2"),
        ("del", "3"),
        ("ins", "2"),
        ("ins", "3"),
    ]


@pytest.mark.parametrize(("new", "work_limit"), [(OLD + "# a remark\n", 10**6), (NEW, 0)])
def test_only_a_proof_is_called_one(new, work_limit):
    words = text_of(kb.diff(kb.parse(OLD), kb.parse(new), ROWS[:1], work_limit=work_limit).report().html)
    assert ("Proved" in words, "not proved" in words) == (work_limit > 0, work_limit == 0)


def test_text_stays_text_and_no_cell_is_shown():
    old, new = (
        kb.parse(text, name="/home/someone/a.rules") for text in (RULES, RULES.replace("< 10", "< 2"))
    )
    html = kb.diff(old, new, TABLE).report().html
    assert html.count("<script") == 1 and SCRIPT in text_of(html)
    assert not re.search("<b>light|<i>kind|secret|someone", html)


def test_the_command(cli, tmp_path):
    old, new, data, out = (tmp_path / name for name in ("old.rules", "new.rules", "a.csv", "a.html"))
    old.write_text(OLD)
    new.write_text(NEW)
    ROWS.to_csv(data, index=False)
    printed = cli("diff", old, new, "--data", data, "-o", out)
    assert printed.code == 1 and printed.out.startswith("y changes on 2 of 4 rows")
    assert "2 < x <= 4" in printed.out and "x < -3" not in printed.out and "no row is in" in printed.out
    assert "x < -3" in cli("diff", old, new, "--data", data, "--all").out
    assert "old.rules → new.rules" in text_of(out.read_text(encoding="utf-8"))
    assert cli("diff", old, new, "-o", new).code == 2
    assert new.read_text() == NEW


@pytest.mark.parametrize("seed", range(3))
def test_every_construct_has_a_page(seed):
    text = business_text(seed)
    old, new = kb.parse(text), kb.parse(text.replace(" > ", " <= "))
    found = kb.diff(old, new, pd.DataFrame(business_records(old.file, seed, 30)), work_limit=10**6)
    words = text_of(found.report().html)
    for name, effect in found.effects.items():
        if effect.flips:
            assert f"{name} changes on {effect.flipped} of 30 rows" in words
            assert f"changes on {effect.flipped} of 30 rows" in str(found)
    assert not re.search(r"\b(nan|None)\b", words)


def test_a_signature_covers_the_files_that_are_used(tmp_path):
    versions = []
    for limit in (4, 2):
        (tmp_path / "part.rules").write_text(f"INPUT x: NUMBER\nLET limit = {limit}\n")
        versions.append(kb.parse('USE "part.rules"\nIF x > limit THEN y = a\nDEFAULT y = b', folder=tmp_path))
    old, new = re.findall(r"fingerprint</span> <code>(\w+)<", kb.diff(*versions).report().html)
    assert old != new
    assert f'const version = "{new}"' in versions[1].to_javascript()
