import re
from html import unescape

import pandas as pd
import pytest

import kb
from kb.report.page import report
from tests.reference.business import business_records, business_text
from tests.reference.generate import POLICIES, random_text, records
from tests.reference.interpreter import decide

SCRIPT = "</pre><script>document.title='run'</script>"
RULES = f"""\
# {SCRIPT}

INPUT load: NUMBER
INPUT "<i>kind</i>": {{plain, "{SCRIPT}"}}
DECIDE level: {{low, "{SCRIPT}"}} BY UNIQUE
  "<b>light": IF load < 10 THEN level = low  [low: 2]
  heavy: IF load > 10 AND "<i>kind</i>" != plain THEN level = "{SCRIPT}"
  never: IF load > 99 AND "<i>kind</i>" = plain THEN level = low
"""
TABLE = pd.DataFrame(
    {
        "patient": ["secret"] * 5,
        "load": [1, 2, 3, 10, 20],
        "<i>kind</i>": ["plain", "plain", SCRIPT, "plain", SCRIPT],
        "level": ["low", "low", SCRIPT, "low", SCRIPT],
    }
)


def tables(html, kind):
    """The rows of each table of a kind, as text."""
    return [
        [
            [text_of(cell) for cell in re.findall(r"<t[hd]\b[^>]*>(.*?)</t[hd]>", row, re.DOTALL)]
            for row in table.split("<tr")[1:]
            if 'class="mistakes"' not in row
        ]
        for table in re.findall(rf'<table class="{kind}"[^>]*>(.*?)</table>', html, re.DOTALL)
    ]


@pytest.fixture(scope="module")
def page():
    return report(kb.parse(RULES, name="/home/someone/load.rules"), TABLE, rows=True)


@pytest.fixture
def without_figures(monkeypatch):
    monkeypatch.setattr("kb.report.figures._inline", lambda picture: "")


def test_the_page_has_findings_a_confusion_matrix_and_the_wrong_rows(page):
    assert re.search(r"For example</span> <code>load=10<", page.html)
    [confusion] = tables(page.html, "confusion")
    assert [row[:4] for row in confusion] == [
        ["Truly ↓ Decided →", "low", SCRIPT, "no decision"],
        ["low", "2", "0", "1"],
        [SCRIPT, "1", "1", "0"],
    ]
    assert [each[1:] for each in tables(page.html, "rows")] == [
        [["3", SCRIPT, "low", "3", SCRIPT]],
        [["4", "low", "no decision", "10", "plain"]],
    ]
    assert page.html.count("<svg") == 3


def test_the_page_loads_nothing_and_gives_nothing_else_away(page):
    markup, _, script = page.html.partition("<script>")
    assert script.startswith("// Moving about") and script.count("</script") == 1 and "<!--" not in script
    assert not re.search(r"<(b>light|i>|link|img)|\bsrc=|href=\"[^#]", markup)
    assert re.search(r"script-src 'sha256-[^' ]+';", markup)
    assert "secret" not in page.html
    assert "someone" not in page.html
    assert unescape(re.search('srcdoc="([^"]*)"', page._repr_html_())[1]) == str(page)


@pytest.mark.parametrize("policy", POLICIES)
def test_every_wrong_row_is_listed_and_no_other(policy, without_figures):
    for seed in range(3):
        base = kb.parse(random_text(seed, policy, inputs=2, chain=seed == 2))
        rows = records(base.file)
        labels = ["abc"[n % 3] if n % 7 else None for n in range(len(rows))]
        html = report(base, pd.DataFrame(rows).assign(y=labels)).html
        listed = [int(n) for each in re.findall(r'"row-numbers">Rows? (.*?)<', html) for n in each.split(",")]
        pairs = enumerate(zip(rows, labels, strict=True), 1)
        wrong = [n for n, (row, label) in pairs if label and decide(base.file, row)[0] != label]
        assert sorted(listed) == wrong
        assert sum(map(int, re.findall(r"Wrong on (\d+)", html))) == len(wrong)
        result = kb.evaluate(base, pd.DataFrame(rows).assign(y=labels))
        assert sum(each.wrong for each in result.rules) + result.undecided == len(wrong)
        assert sum(each.decides for each in result.rules) + result.undecided == result.rows
        assert all(each.decides <= each.covers for each in result.rules)


def mistakes(html):
    """How many rows each line of the rule table is wrong on."""
    rules = (re.search(r"(.*?)</th>.*Wrong on (\d+)", each, re.DOTALL) for each in html.split('"rule">')[1:])
    return {text_of(each[1]): int(each[2]) for each in rules if each}


def test_a_shared_row_is_no_mistake_of_the_leaves(without_figures):
    text = "DECIDE y BY TREE\nu: IF x = u THEN y = a [a: 5]\nv: IF x = v THEN y = b [b: {}]\n"
    table = pd.DataFrame({"x": ["v", "w", "w"], "y": ["a", "b", "b"]})
    for count in (2, 0):  # with 0, the whole of a shared row ends in the leaf u
        base = kb.parse("INPUT x: {u, v}\n" + text.format(count))
        assert mistakes(report(base, table).html) == {"v": 1, "(shared)": 2}


def test_a_vote_goes_to_its_strongest_rule_and_always_gets_its_own(without_figures):
    base = kb.parse(
        "DECIDE y: {a, b} BY POINTS\nALWAYS y = a WEIGHT 5\n"
        "weak: IF x > 1 THEN y = b WEIGHT 6\nstrong: IF x > 2 THEN y = b WEIGHT 9\n"
    )
    table = pd.DataFrame({"x": [0, 0, 0, 2, 3, 3], "y": list("bbbaaa")})
    assert mistakes(report(base, table).html) == {"line 2": 3, "weak": 1, "strong": 2}
    scores = kb.evaluate(base, table).rules
    assert [(each.name, each.covers, each.wrong) for each in scores] == [
        ("ALWAYS", 6, 3),
        ("weak", 3, 1),
        ("strong", 2, 2),
    ]


PRIVATE = pd.DataFrame(
    {
        "town": ["Brnno", "Brnno", "Brnno"],
        "kind": ["plain", "Zelenka", "plain"],
        "pay": [73519, 48611, 90127],
        "y": ["b", "Rabies", "a"],
    }
)


@pytest.mark.parametrize("rows", [False, True])
def test_the_page_holds_cells_only_when_asked(cli, tmp_path, rows):
    rules, data = tmp_path / "a.rules", tmp_path / "a.csv"
    rules.write_text(
        "INPUT town: TEXT\nINPUT kind: {plain, odd}\nINPUT pay: NUMBER\n"
        "IF town = Brno THEN y = b\nIF kind = odd OR pay > 5 THEN y = a\nDEFAULT y = b\n"
    )
    PRIVATE.to_csv(data, index=False)
    html = cli("report", rules, "--data", data, *["--rows"] * rows).out
    assert "near-match" in html and "outside the declared inputs" in html
    assert [cell in html for cell in ("Brnno", "Zelenka", "73519", "48611", "Rabies")] == [rows] * 5
    model = kb.learn(PRIVATE.drop(index=1), "y", "bayes", columns=["kind"])
    html = report(model, PRIVATE, rows=rows).html
    assert [cell in html for cell in ("Zelenka", "Rabies")] == [rows] * 2


def test_a_number_lists_its_worst_rows_first(without_figures):
    table = pd.DataFrame({"x": [1, 2, 3, 4], "true": [5.5, 5, 9, None]})
    html = report(kb.parse("DECIDE p: NUMBER\nIF x > 0 THEN p = 5"), table, target="true", rows=True).html
    assert tables(html, "rows")[0][1:] == [["3", "9", "5", "3"], ["1", "5.5", "5", "1"]]


def test_a_table_without_labels_gives_how_many_rows_each_rule_decides(without_figures):
    html = report(kb.parse(RULES), TABLE.drop(columns="level")).html
    assert [row[-1] for row in tables(html, "rules")[0]] == ["Rows", "3", "1", "0", "1"]
    with pytest.raises(kb.DataError, match="no column 'levle'"):
        report(kb.parse(RULES), TABLE, target="levle")


def test_the_command(cli, tmp_path, without_figures):
    rules, data, out = tmp_path / "a.rules", tmp_path / "a.csv", tmp_path / "a.html"
    rules.write_text(RULES)
    TABLE.to_csv(data, index=False)
    assert cli("report", rules, "--data", data, "-o", out).code == 0
    assert "Correct decisions 60.0%" in text_of(out.read_text(encoding="utf-8"))
    assert "5 rows of a.csv" in out.read_text(encoding="utf-8")
    assert cli("report", rules, "-o", rules).code == 2
    assert rules.read_text() == RULES
    kb.learn(TABLE[["load", "level"]], target="level", method="bayes").save(tmp_path / "m.model.json")
    assert tables(cli("report", tmp_path / "m.model.json", "--data", data).out, "confusion")


def text_of(html):
    return " ".join(
        unescape(re.sub(r"<(style|script|svg)\b.*?</\1>|<[^>]*>", " ", html, flags=re.DOTALL)).split()
    )


def test_the_page_opens_with_what_is_decided_and_proved(without_figures):
    opening = text_of(report("rules/motor.rules").html.partition("</header>")[0])
    assert "outcome decline refer accept outcome.reasons the reasons for outcome premium a number" in opening
    assert "From 17 inputs born licensed" in opening
    assert "6 of 6" in opening and "premium RISES WITH claims" in opening


CLAIMS = (
    "INPUT x: NUMBER\nIF x > 1 THEN y = a\nDEFAULT y = b\nEXPECT y = a WHEN x > 2\nEXPECT y = a WHEN x > 0"
)


@pytest.mark.parametrize(
    ("ending", "standings"), [("", ["broken", "proved"]), ("  # kb: ignore expectation", ["open", "open"])]
)
def test_a_broken_expectation_is_never_shown_as_proved(without_figures, ending, standings):
    html = report(kb.parse(CLAIMS + ending)).html
    assert re.findall(r'<li class="(\w+)">.*<code>y = a', html) == standings


def test_a_finding_in_a_used_file_leads_to_that_file(without_figures, tmp_path):
    (tmp_path / "part.rules").write_text(
        "INPUT x: NUMBER\nDECIDE size\nIF x > 1 THEN size = big\n"
        "IF x > 2 THEN size = huge\nDEFAULT size = small\n"
    )
    (tmp_path / "a.rules").write_text('USE "part.rules"\nDECIDE y\nIF size = big THEN y = a\nDEFAULT y = b\n')
    html = report(tmp_path / "a.rules", pd.DataFrame({"x": [0, 3, 4], "size": "big", "y": "a"})).html
    anchor = re.search(r'href="#([^"]*)">Line 4 of part.rules', html)[1]
    assert "size = huge" in text_of(re.search(f'id="{anchor}">(.*)', html)[1])
    assert set(re.findall('href="#([^"]*)"', html)) <= set(re.findall(' id="([^"]*)"', html))
    assert [[row[3] for row in table[1:]] for table in tables(html, "rules")] == [["2", "2", "1"], ["2", "1"]]


def test_a_scorecard_has_its_gains_and_its_bands(without_figures):
    base = kb.parse(
        "DECIDE risk: {good, bad} BY POINTS SCALE 600 AT 1 DOUBLING 20\nALWAYS risk = good WEIGHT 620\n"
        "IF x > 1 THEN risk = bad WEIGHT 40\n"
        "DECIDE action\nIF risk.points < 600 THEN action = decline\nDEFAULT action = accept\n"
    )
    table = pd.DataFrame({"x": [0, 0, 0, 2, 2], "truth": ["good", "good", "good", "bad", "good"]})
    html = report(base, table, target="truth").html
    assert tables(html, "bands")[0][1:] == [
        ["580", "2", "66.7%", "50.0%", "100.0%"],
        ["620", "3", "33.3%", "0.0%", "100.0%"],
    ]
    assert [row[::3] for row in tables(html, "plain rates")[0]] == [
        ["decline", "1 of 2"],
        ["accept", "0 of 3"],
    ]


def test_dates_are_measured_in_days(without_figures):
    base = kb.parse("INPUT x: NUMBER\nDECIDE due: DATE\nIF x > 0 THEN due = 2026-01-10")
    html = report(base, pd.DataFrame({"x": [1, 2], "due": ["2026-01-10", "2026-01-14"]}), rows=True).html
    assert "Average error 2 days" in text_of(html)
    assert tables(html, "rows")[0][1:] == [["2", "2026-01-14", "2026-01-10", "2"]]


@pytest.mark.parametrize("seed", range(4))
def test_every_construct_has_a_page_with_and_without_true_values(seed, without_figures):
    base = kb.parse(business_text(seed))
    table = pd.DataFrame(business_records(base.file, seed, 30))
    single = [name for name, decision in base.file.decisions.items() if not decision.traits.gives_list]
    labelled = table.assign(**{name: base.predict(table, decision=name)[::-1].to_numpy() for name in single})
    for html in (
        report(base, each, rows=each is labelled, work_limit=10**5).html for each in (table, labelled)
    ):
        assert len(tables(html, "rules")) == len(base.file.decisions)
        assert not re.search(r"\b(nan|None)\b", text_of(html))
