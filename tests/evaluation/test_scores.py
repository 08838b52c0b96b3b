"""Ranking, calibration, cut-offs, bins, bands and groups."""

import json
import math

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest, ks_2samp
from sklearn import metrics

import kb
from tests.scoring.samples import mixed

CARD = """
INPUT x: NUMBER
INPUT job: {a, b, c, d} OPTIONAL
INPUT late: INTEGER FROM 0

DECIDE risk: {good, bad} BY POINTS
  ALWAYS risk = good WEIGHT 25
  IF x < -1          THEN risk = bad WEIGHT 21
  IF -1 <= x < 0.5   THEN risk = bad WEIGHT 8
  IF job IN {a, b}   THEN risk = good WEIGHT 5
  IF job IS MISSING  THEN risk = bad WEIGHT 3
  IF late = 1        THEN risk = bad WEIGHT 9
  IF late >= 2       THEN risk = bad WEIGHT 20
"""
BANDS = """
DECIDE action: {approve, refer, decline, unused}
  IF risk = bad THEN action = decline
  IF late > 0   THEN action = refer
  DEFAULT action = approve
"""
COSTS = {"bad": {"good": 5}}
BASE = kb.parse(CARD)


def applicants(rows=600, seed=0):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "x": random.normal(size=rows),
            "job": random.choice(["a", "b", "c", "d", None], rows),
            "late": random.poisson(0.6, rows),
            "sex": random.choice(["F", "M", "X"], rows, p=[0.49, 0.49, 0.02]),
            "n": random.integers(0, 4, rows),
        }
    )
    return table.assign(risk=np.where(random.random(rows) < BASE.predict_proba(table).bad, "bad", "good"))


TABLE = applicants()
BAD, SCORES = TABLE.risk == "bad", BASE.predict_proba(TABLE).bad
EVERYTHING = {"costs": COSTS, "bins": True, "by_group": "sex", "top": "7%"}


def flat(thing):
    if isinstance(thing, dict):
        return flat(list(thing.values()))
    return [leaf for each in thing for leaf in flat(each)] if isinstance(thing, list | tuple) else [thing]


def test_the_headline_matches_scikit_learn_and_scipy():
    result = kb.evaluate(BASE, TABLE)
    assert result.positive == "bad"
    assert result.gains.auc == pytest.approx(metrics.roc_auc_score(BAD, SCORES))
    assert result.gains.ks == pytest.approx(ks_2samp(SCORES[BAD], SCORES[~BAD]).statistic)
    taken = result.gains.ks_at <= SCORES
    assert taken[BAD].mean() - taken[~BAD].mean() == pytest.approx(result.gains.ks)
    assert result.log_loss == pytest.approx(metrics.log_loss(BAD, SCORES))
    assert f"{metrics.log_loss(BAD, [BAD.mean()] * len(BAD)):.3f} for the classes' shares" in str(result)
    assert np.allclose(
        result.gains.curve, np.transpose(metrics.roc_curve(BAD, SCORES, drop_intermediate=False)[:2])
    )


def test_the_interval_is_delongs():
    wins = (np.sign(np.subtract.outer(SCORES[BAD].to_numpy(), SCORES[~BAD].to_numpy())) + 1) / 2
    variance = wins.mean(1).var(ddof=1) / BAD.sum() + wins.mean(0).var(ddof=1) / (~BAD).sum()
    expected = wins.mean() + np.array([-1.959964, 1.959964]) * math.sqrt(variance)
    assert kb.evaluate(BASE, TABLE).gains.auc_interval == pytest.approx(expected)


def test_each_band_is_a_cut_off_that_parts_no_tie():
    gains = kb.evaluate(BASE, TABLE).gains
    assert 5 < len(gains.bands) <= 10 and gains.to_frame().rows.sum() == len(TABLE)
    gap = 0
    for band in gains.bands:
        inside, above = SCORES.between(band.lowest, band.highest), band.lowest <= SCORES
        assert (band.rows, band.positives) == (inside.sum(), BAD[inside].sum())
        assert (band.predicted, band.actual) == pytest.approx((SCORES[inside].mean(), BAD[inside].mean()))
        assert band.interval == pytest.approx(
            binomtest(BAD[inside].sum(), inside.sum()).proportion_ci(method="wilson")
        )
        assert (band.top, band.caught) == pytest.approx((above.mean(), above[BAD].mean()))
        assert band.lift == pytest.approx(BAD[above].mean() / BAD.mean())
        gap += abs((SCORES - BAD)[inside].sum())
    assert gains.calibration_error == pytest.approx(gap / len(TABLE))


@pytest.mark.parametrize(("top", "rows"), [(None, 60), ("5%", 30), (0.25, 150), ("45", 45), (9999, 600)])
def test_the_top_shares_a_tie_evenly(top, rows):
    expected = BAD.groupby(SCORES).transform("mean")[SCORES.nlargest(rows).index].sum()
    found = kb.evaluate(BASE, TABLE, top=top).gains.top
    assert (found.rows, found.positives) == pytest.approx((rows, expected))
    assert found.lift == pytest.approx(expected / rows / BAD.mean())
    assert found.lowest == SCORES.nlargest(rows).min()


def test_counts_are_repeats_and_the_unit_of_weights_is_nothing():
    base = kb.parse(CARD + BANDS)
    counted = kb.evaluate(base, TABLE, counts="n", **EVERYTHING).to_json()
    repeated = kb.evaluate(base, TABLE.loc[TABLE.index.repeat(TABLE.n)], **EVERYTHING).to_json()
    assert flat(counted) == pytest.approx(flat(repeated))
    small, large = (kb.evaluate(base, TABLE, weights=TABLE.n * unit, **EVERYTHING) for unit in (0.1, 1e6))
    assert flat(small.to_json()) == pytest.approx(flat(large.to_json()))
    assert small.gains.auc == pytest.approx(metrics.roc_auc_score(BAD, SCORES, sample_weight=TABLE.n))
    assert np.ptp(small.gains.auc_interval) > np.ptp(counted["gains"]["auc_interval"])


def test_undecided_and_unlabelled_rows_are_not_ranked():
    table = TABLE.copy()
    table.loc[:19, "x"], table.loc[20:29, "risk"] = None, None
    result, rest = (kb.evaluate(kb.parse(CARD + BANDS), each, costs=COSTS) for each in (table, TABLE[30:]))
    assert str(result.gains) == str(rest.gains)
    assert (result.log_loss, result.auc) == pytest.approx((rest.log_loss, rest.auc))
    assert result.cutoff.cost == rest.cutoff.cost + np.where(BAD[:20], 5, 1).sum()
    assert result.outcome_rates[0]["(undecided)"].rows == result.undecided == 20
    nothing = kb.evaluate(BASE, TABLE.assign(x=np.nan), **EVERYTHING)
    assert nothing.gains is nothing.cutoff is nothing.log_loss is None and "600  counted as wrong" in str(
        nothing
    )


@pytest.mark.parametrize("miss", [0, 0.01, 1, 5, 1000])
def test_no_cut_off_is_cheaper(miss):
    def cost(taken):
        return miss * (BAD & ~taken).sum() + (~BAD & taken).sum()

    cutoff = kb.evaluate(BASE, TABLE, costs={"bad": {"good": miss}}).cutoff
    assert cutoff.cost == pytest.approx(min(cost(each <= SCORES) for each in [*set(SCORES), 2]))
    assert cutoff.cost == pytest.approx(cost(cutoff.probability <= SCORES))
    assert cutoff.break_even_cost == pytest.approx(cost(1 / (1 + miss) <= SCORES))


def test_the_break_even_point_is_chosen_where_the_rows_allow_it():
    base = kb.parse("IF x > 0 THEN y = bad [good: 6, bad: 4]\nDEFAULT y = good [good: 19, bad: 1]")
    table = pd.DataFrame({"x": [1, 1, 0, 0, 0], "y": ["bad", *["good"] * 4]})
    assert "  IF y.bad >= 16.7% THEN action = bad\n" in kb.evaluate(base, table, costs=COSTS).cutoff.rules


def test_rules_without_counts_have_no_ranking_to_show():
    base = kb.parse("IF late > 1 THEN risk = bad\nDEFAULT risk = good")
    result = kb.evaluate(base, TABLE, costs=COSTS)
    assert result.cutoff is result.log_loss is None and result.gains.auc == pytest.approx(result.auc)
    assert "Every probability is 0 or 1" in str(result) and "Gains" not in str(result)


def test_more_than_two_classes_are_ranked_on_request():
    table = mixed()
    model = kb.learn(table, "y", "bayes")
    shares = model.predict_proba(table).sort_index(axis=1)
    plain = kb.evaluate(model, table, costs={"low": {"mid": 2}})
    assert plain.log_loss == pytest.approx(metrics.log_loss(table.y, shares))
    assert plain.gains is None and "A cut-off needs two classes." in plain.notes
    with pytest.raises(kb.OptionError, match="--positive"):
        plain.plot()
    ranked = kb.evaluate(model, table, positive="MID")
    assert ranked.gains.auc == pytest.approx(metrics.roc_auc_score(table.y == "mid", shares.mid))


def test_weight_of_evidence_in_the_files_own_bins():
    evidence = kb.evaluate(kb.parse(CARD + BANDS.replace("late > 0", "late > 2")), TABLE, bins=True).evidence
    x, job, late = TABLE.x, TABLE.job, TABLE.late
    expected = {
        "x": {"x < -1": x < -1, "-1 <= x < 0.5": (x >= -1) & (x < 0.5), "x >= 0.5": x >= 0.5},
        "job": {
            "job IN {a, b}": job.isin(["a", "b"]),
            "job IN {c, d}": job.isin(["c", "d"]),
            "job IS MISSING": job.isna(),
        },
        "late": {"late = 0": late == 0, "late = 1": late == 1, "late >= 2": late >= 2},
    }
    assert len(evidence.inputs) == 3 and len(evidence.to_frame()) == 9
    for each in evidence.inputs:
        assert [bin.condition for bin in each.bins] == list(expected[each.name])
        goods, bads = (
            np.array([rows[side].mean() for rows in expected[each.name].values()]) for side in (~BAD, BAD)
        )
        assert [bin.woe for bin in each.bins] == pytest.approx(np.log(goods / bads))
        assert each.iv == pytest.approx((goods - bads) @ np.log(goods / bads))


def test_a_bin_with_one_class_and_one_with_no_rows():
    base = kb.parse("INPUT x: NUMBER\nIF x > 9 THEN y = b\nIF x > 2 THEN y = b\nDEFAULT y = a")
    table = pd.DataFrame({"x": [1, 1, 1, 1, 3], "y": list("aaabb")})
    _, pure, empty = kb.evaluate(base, table, bins=True).evidence.inputs[0].bins
    assert pure.woe == pytest.approx(math.log((0.5 / 3) / (1.5 / 2))) and empty.woe is None


@pytest.mark.parametrize("options", [{}, {"target": "risk"}, {"decision": "action", "target": "risk"}])
def test_the_outcome_rate_of_each_band(options):
    base = kb.parse(CARD + BANDS)
    result = kb.evaluate(base, TABLE, **options)
    [rates] = result.outcome_rates
    assert result.target == "risk" and result.accuracy == kb.evaluate(BASE, TABLE).accuracy
    assert rates.to_frame().rate.dropna().to_dict() == pytest.approx(
        BAD.groupby(base.predict(TABLE)).mean().to_dict()
    )
    assert rates["unused"].rate is None and "The rate of bad in each class of action" in str(result)


def test_a_band_whose_inputs_the_table_lacks_is_left_out():
    base = kb.parse("INPUT amount: NUMBER" + CARD + BANDS.replace("late > 0", "amount > 0"))
    result = kb.evaluate(base, TABLE)
    assert not result.outcome_rates and "no labels for 'action', so 'risk' is measured" in str(result)


def test_a_stray_label_is_not_taken_for_the_rare_class():
    assert kb.evaluate(BASE, TABLE, target=["bda", *TABLE.risk[1:]]).gains.positive == "bad"


def test_bands_that_rest_on_no_probability():
    base = kb.parse("IF late > 0 THEN grade = B\nDEFAULT grade = A")
    with pytest.raises(kb.DataError, match="name it with --positive"):
        kb.evaluate(base, TABLE, target="risk")
    result = kb.evaluate(base, TABLE, target="risk", positive="bad", by_group="sex", bins=True)
    assert result.outcome_rates[0]["B"].rate == pytest.approx(BAD[TABLE.late > 0].mean())
    assert result.groups["F"].error is None and len(result.plot().axes) == 3
    assert not {"accuracy", "rmse"} & set(result.to_json()) and "accuracy" not in str(result)


def test_groups_match_scikit_learn():
    base = kb.parse(CARD + BANDS)
    groups = kb.evaluate(base, TABLE, by_group="sex").groups
    decided, approved = (
        BASE.predict(TABLE) == "bad",
        (base.predict(TABLE) == "approve").groupby(TABLE.sex).mean(),
    )
    for name in "FM":
        rows, group = TABLE.sex == name, groups[name]
        (_, false_positive), (false_negative, _) = metrics.confusion_matrix(
            BAD[rows], decided[rows], normalize="true"
        )
        assert (group.false_positive.rate, group.false_negative.rate) == pytest.approx(
            (false_positive, false_negative)
        )
        assert group.error.rate == pytest.approx(metrics.zero_one_loss(BAD[rows], decided[rows]))
        assert group.auc == pytest.approx(metrics.roc_auc_score(BAD[rows], SCORES[rows]))
        assert group.selection["risk"]["bad"].rate == pytest.approx(decided[rows].mean())
    assert groups["X"].actual.few and not groups["F"].actual.few
    ratios = groups.to_frame()["action=approve ratio"]
    assert ratios.to_dict() == pytest.approx((approved / approved[["F", "M"]].max()).to_dict())


def test_numbers_are_grouped_in_ranges_and_blanks_apart():
    table = TABLE.assign(age=[None] * 100 + list(range(100)) * 5)
    groups = kb.evaluate(BASE, table, by_group="age").groups.to_frame().rows
    assert groups.to_dict() == {f"{n} to {n + 19}": 100 for n in range(0, 100, 20)} | {"(blank)": 100}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"positive": "bda"}, "unknown class 'bda'"),
        *(({"top": top}, "top must be") for top in ("ten", "0%", "150%", -1, 2.5, math.nan, math.inf)),
        ({"by_group": "sx"}, "no column 'sx'"),
        ({"by_group": "id"}, "600 different values"),
        ({"target": "fine", "positive": "bad"}, "no row of the table has"),
        ({"target": "fine", "bins": True}, "needs rows of another class"),
    ],
)
def test_bad_calls(options, message):
    with pytest.raises(kb.KbError, match=message):
        kb.evaluate(BASE, TABLE.assign(id=[f"p{n}" for n in TABLE.index], fine="good"), **options)


def test_what_a_number_or_a_model_lacks():
    with pytest.raises(kb.OptionError, match="has no classes, so there is no use for top"):
        kb.evaluate(kb.parse("DECIDE n: NUMBER\n  IF x > 0 THEN n = 1"), TABLE, top="5%")
    with pytest.raises(kb.OptionError, match="scoring model has none"):
        kb.evaluate(kb.learn(TABLE, "risk", "bayes"), TABLE, bins=True)


def test_the_command_and_its_plot(cli, tmp_path):
    (tmp_path / "r.rules").write_text(CARD + BANDS)
    TABLE.replace({"F": "$\\x_$", "M": "\x1b[2J"}).to_csv(tmp_path / "t.csv", index=False)
    start = "evaluate", tmp_path / "r.rules", tmp_path / "t.csv"
    options = "--positive", "good", "--top", "20%", "--bins", "--by-group", "sex", "--cost", "bad:good=5"
    found = json.loads(cli(*start, *options, "--json").out)
    assert found["gains"]["top"]["rows"] == 120 and found["positive"] == "good"
    assert {"cutoff", "evidence", "groups", "outcome_rates"} <= set(found)
    text = cli(*start, *options, "-o", tmp_path / "p.svg").out
    assert text.endswith(found["cutoff"]["rules"]) and "DECIDE action_2:" in text and "\x1b" not in text
    assert "$\\x_$" in (tmp_path / "p.svg").read_text()
    assert "must end in .svg" in cli(*start, "-o", tmp_path / "p.csv").err
    assert "top 10%" in cli(*start).out and "top 10%" in kb.evaluate(BASE, TABLE)._repr_html_()
    assert kb.evaluate(BASE, TABLE).plot()._repr_png_().startswith(b"\x89PNG")


def test_a_cards_table_gives_each_bins_points_and_rate_and_blames_no_rule():
    card = kb.parse("""
DECIDE risk: {good, bad} BY POINTS
  ALWAYS risk = good WEIGHT -10
  veto: OVERRIDE IF x > 9 THEN risk = bad
  low:  IF x <= 1 THEN risk = good WEIGHT 30
  high: IF x > 2  THEN risk = bad WEIGHT 5
""")
    table = pd.DataFrame({"x": [1] * 5 + [2] * 3 + [3] * 2, "risk": ["bad"] + ["good"] * 8 + ["bad"]})
    lines = [" ".join(line.split()) for line in str(kb.evaluate(card, table)).split("\n\n")[-1].split("\n")]
    assert lines == [
        "rule then points covers coverage rate of bad lift",
        "ALWAYS good -10 10 100.0% 20.0% 1.00",
        "veto bad - 0 0.0% - -",
        "low good +30 5 50.0% 20.0% 1.00",
        "high bad +5 2 20.0% 50.0% 2.50",
        "A rule covers the rows that meet its condition.",
    ]
