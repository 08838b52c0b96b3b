"""The workbench takes short cuts to its figures, so they are held to `evaluate`, `diff` and plain pandas."""

import pandas as pd
import pytest

import kb
from kb.display import decimal, figure, percent
from tests.reference.business import business_records, business_text


def tiles(figures):
    return {tile["label"]: tile for tile in figures["tiles"]}


def numbers(ask, **question):
    """Of all rows behind a selection."""
    first = ask("rows", **question)
    pages = [first, *(ask("rows", **question, page=n) for n in range(1, -(-first["total"] // 50)))]
    return [row["number"] for page in pages for row in page["rows"]]


@pytest.mark.parametrize("method", ["ripper", "c45", "cn2-unordered"])
def test_figures_of_learned_rules_are_those_of_the_held_out_rows(opened, folder, method):
    ask, table = opened("new.rules"), kb.read_table(folder / "loans.csv")
    inputs = [each["name"] for each in ask("columns")["columns"] if not each["left_out"]]
    text = ask("learn", target="loan", method=method, columns=inputs, held_share=0.2)["text"]
    held = [number - 1 for number in numbers(ask, text=text, saved=text)]
    assert len(held) == 200
    elsewhere = kb.learn(table.drop(held), "loan", method, ignore=["application"])
    assert kb.parse(text).file.goal == elsewhere.file.goal

    figures, expected = ask("figures", text=text, saved=text), kb.evaluate(elsewhere, table.loc[held])
    assert figures["fair"]
    assert tiles(figures)["Correct decisions"]["value"] == percent(expected.accuracy)
    assert tiles(figures)["“refuse” caught"]["value"] == percent(expected.classes[1].recall)
    if elsewhere.file.goal.traits.voting:
        assert tiles(figures)["Ranking (AUC)"]["value"] == decimal(expected.gains.auc)
    for part in ("learned", "all"):
        assert not ask("figures", text=text, saved=text, part=part)["fair"]

    # On the rows learned from, the figures beside a rule are its [counts].
    [(_, coverage)] = ask("figures", text=text, saved=text, part="learned")["coverage"]
    for (rows, precision), rule in zip(coverage, elsewhere.to_frame().itertuples(), strict=True):
        if rule.rows > 0:
            assert (rows, precision) == pytest.approx((rule.rows, rule.confidence), rel=0.03, abs=0.02)


@pytest.mark.parametrize(
    ("comment", "fair", "words"),
    [
        ("# Written by hand.", False, "does not say"),
        ("# Learned by c45 from 1,000 rows of loans.csv.", False, "learned from these rows"),
        ("# Learned by c45 (max_depth=2) from 9 rows of old loans.csv.", True, "another table"),
        ("# Learned by c45 from 6 rows of loans.csv, holding out 3 of its 9 rows.", False, "has changed"),
        (
            "# Learned by c45 from 900 rows of\n# loans.csv, holding out 100 of its 1,000 rows.",
            True,
            "not learned",
        ),
    ],
)
def test_it_says_whether_the_rows_were_learned_from(opened, comment, fair, words):
    text = f"{comment}\n\nIF late_payments >= 3 THEN loan = refuse\nDEFAULT loan = approve"
    figures = opened()("figures", text=text, saved=text)
    assert figures["fair"] == fair
    assert words in figures["verdict"]


def test_the_rows_behind_each_figure(opened, folder):
    ask, saved = opened(), (folder / "policy.rules").read_text()
    versions = {"text": saved.replace("age < 21", "age < 30").replace("2000", "1500"), "saved": saved}
    table = kb.read_table(folder / "loans.csv").set_axis(range(1, 1001))
    old, new = (kb.parse(versions[name]).run(table) for name in ("saved", "text"))
    refused, wrong = new.predicted_loan == "refuse", new.predicted_loan != table.loan
    for selection, expected in [
        ({"kind": "wrong"}, wrong),
        ({"kind": "changed"}, old.predicted_loan != new.predicted_loan),
        ({"kind": "flip", "was": "approve", "value": "refuse"}, refused & (old.predicted_loan == "approve")),
        ({"kind": "outcome", "value": "refuse", "only_wrong": True}, refused & wrong),
        ({"kind": "missed", "value": "refuse"}, ~refused & wrong),
        ({"kind": "rule", "decision": "loan", "rule": "young"}, new.rule_loan == "young"),
    ]:
        assert numbers(ask, **versions, selection=selection) == list(table.index[expected]) != []
    flips = ask("figures", **versions)["flips"]
    mended = sum(kind["mended"] - kind["broken"] for kind in flips["kinds"])
    assert mended == (old.predicted_loan != table.loan).sum() - wrong.sum()


@pytest.mark.parametrize("seed", range(12))
def test_flips_in_every_kind_of_decision(opened, folder, seed):
    saved = business_text(seed)
    text = saved.replace(" >= ", " < ").replace(" AND ", " OR ", 3)
    pd.DataFrame(business_records(kb.parse(saved).file, seed, 40)).to_csv(
        folder / "business.csv", index=False
    )
    ask, data = opened(data="business.csv"), folder / "business.csv"
    if "error" in ask("outline", text=text):
        text = saved.replace(" AND ", " OR ", 1)
    for name in kb.parse(text).file.decisions:
        old, new = (list(map(str, kb.parse(each).predict(data, name))) for each in (saved, text))
        expected = [row + 1 for row in range(40) if old[row] != new[row]]
        question = {"text": text, "saved": saved, "decision": name}
        assert ask("figures", **question)["flips"]["rows"] == len(expected)
        assert numbers(ask, **question, selection={"kind": "changed"}) == expected


def test_an_output_that_changes_is_shown_though_no_decision_does(opened, folder):
    saved = "LET fee = min(debt, 5000) * 1%\nIF age > 40 THEN y = a\nDEFAULT y = b\nOUTPUT y, fee"
    flips = opened()("figures", text=saved.replace("5000", "6000"), saved=saved)["flips"]
    debt = kb.read_table(folder / "loans.csv").debt
    means = [figure(debt.clip(upper=most).mean() / 100) for most in (5000, 6000)]
    assert (flips["rows"], flips["elsewhere"]) == (
        0,
        [{"name": "fee", "rows": sum(debt > 5000), "means": means}],
    )


def test_a_number_is_measured_against_a_column_of_another_name(opened, folder):
    text = "DECIDE guess: NUMBER\n  IF age > 40 THEN guess = age * 50\n  DEFAULT guess = 2000"
    figures = opened(target="income")("figures", text=text, saved=text)
    expected = kb.evaluate(kb.parse(text), folder / "loans.csv", target="income")
    assert tiles(figures)["Average error"]["value"] == figure(expected.mae)


@pytest.mark.parametrize("positive", ["refuse", "approve"])
def test_each_cutoff_takes_the_rows_that_it_shows(opened, folder, positive):
    ask, text = opened(), (folder / "scorecard.rules").read_text()
    table, question = kb.read_table(folder / "loans.csv"), {"text": text, "saved": text, "positive": positive}
    stops = ask("score", **question)["stops"]
    assert len(stops) > 10
    for stop in stops:
        cut = kb.parse(ask("cutoff", **question, probability=stop["probability"])["text"])
        taken = table.loan[cut.predict(table) == positive]
        assert (len(taken), (taken == positive).sum()) == (stop["rows"], stop["positives"])


def test_a_second_cutoff_moves_the_first(opened, folder):
    ask, text = opened(), (folder / "scorecard.rules").read_text()

    def cut(start, probability):
        return ask("cutoff", text=start, saved=text, positive="refuse", probability=probability)["text"]

    assert cut(cut(text, 0.2), 0.35) == cut(text, 0.35)


def test_the_figures_follow_a_cutoff(opened, folder):
    ask, saved = opened(), (folder / "scorecard.rules").read_text()
    text = ask("cutoff", text=saved, saved=saved, positive="refuse", probability=0.2)["text"]
    table, both = kb.read_table(folder / "loans.csv"), {"text": text, "saved": saved}
    was, now = (kb.parse(each).predict(table).astype(str) for each in (saved, text))
    figures = ask("figures", **both)
    assert (figures["decision"], figures["cutoff"], figures["has_score"]) == ("loan", "action", True)
    correct = tiles(figures)["Correct decisions"]
    assert [correct["was"], correct["value"]] == [percent((each == table.loan).mean()) for each in (was, now)]
    assert tiles(figures)["“refuse” caught"]["value"] == percent(
        (now[table.loan == "refuse"] == "refuse").mean()
    )
    assert tiles(figures)["Ranking (AUC)"]["step"] == 0
    assert figures["flips"]["rows"] == (was != now).sum() > 0
    for kind, flags in (("wrong", now != table.loan), ("changed", was != now)):
        assert numbers(ask, **both, selection={"kind": kind}) == list(table.index[flags] + 1)
    flipped = ask("rows", **both, selection={"kind": "changed"})["rows"]
    assert {(row["was"], row["answer"]) for row in flipped} == {("approve", "refuse")}
    assert tiles(ask("figures", **both, decision="action"))["Correct decisions"]["value"] == correct["value"]


def test_a_change_of_type_or_of_the_table_is_read(opened, folder):
    (folder / "codes.csv").write_text("code,y\n007,a\n7,b\nNA,b\n")
    ask = opened(data="codes.csv")

    def rows_of_rule(test):
        text = f"IF {test} THEN y = a\nDEFAULT y = b"
        return ask("figures", text=text, saved="")["coverage"][0][1][0][0]

    assert [rows_of_rule(test) for test in ("code > 6", 'code = "007"', 'code = "NA"')] == [2, 1, 1]
    (folder / "codes.csv").write_text("code,y\n8,a\n")
    assert ask("watch")["changes_seen"] == 1
    assert rows_of_rule("code > 6") == 1
    assert "no column 'cod'" in ask("figures", text="IF cod > 1 THEN y = a", saved="")["error"]


def test_held_out_rows_sway_neither_suggestions_nor_counts(opened, folder):
    head = "# Learned by hand from 500 rows of loans.csv, holding out 500 of its 1,000 rows.\n\n"
    text = f"{head}IF late_payments >= 4 THEN verdict = refuse\nDEFAULT verdict = approve\n"

    def improvements():
        ask = opened(target="loan")
        return ask("suggest", text=text, decision="verdict", line=3)["edits"], ask("recount", text=text)[
            "text"
        ]

    edits, counted = improvements()
    assert "late_payments >= 3" in edits[0]["text"]
    assert kb.parse(counted).to_frame().rows.sum() == 500
    table = kb.read_table(folder / "loans.csv")
    table.loc[[number - 1 for number in numbers(opened(), text=text, saved=text)], "loan"] = "refuse"
    table.to_csv(folder / "loans.csv", index=False)
    assert improvements() == (edits, counted)


def test_a_copy_of_the_table_keeps_its_held_out_rows_and_a_sorted_one_is_no_fair_test(opened, folder):
    text = opened("new.rules")("learn", target="loan", method="c45", columns=["age"], held_share=0.2)["text"]
    head, *lines = (folder / "loans.csv").read_text().splitlines(keepends=True)
    (folder / "loans.csv").rename(folder / "copy.csv")
    (folder / "loans.csv").write_text("".join([head, *reversed(lines)]))
    copied, resorted = (
        opened("new.rules", data)("figures", text=text, saved=text) for data in ("copy.csv", "loans.csv")
    )
    assert (copied["rows"], copied["fair"]) == (200, True)
    assert not resorted["fair"] and "may have been learned" in resorted["verdict"]
