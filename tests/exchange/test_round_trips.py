import re
from contextlib import suppress
from pathlib import Path
from xml.sax.saxutils import unescape

import pytest

import kb
from kb.model import KbError
from tests.exchange.growth_cases import READS_Y, crowded, many_classes, many_columns
from tests.exchange.pmml_files import CARD, CARD_ENDINGS, CARD_OUTPUT
from tests.exchange.sql_cases import (
    FIXED,
    grown_tree,
    lacks_required,
    many_rules,
    nested_condition,
    number_rows,
)
from tests.reference.generate import POLICIES, random_text, records

CASES = {case.name: case for case in FIXED}


def without_rule_text(text):
    """The export without the rule text that it carries, so that the model itself must be read."""
    bare, count = re.subn(r"<(Extension|extensionElements)\b.*?</\1>", "", text, flags=re.DOTALL)
    assert count == 1
    return bare


def assert_decide_alike(base, back, rows):
    for record in rows:
        for name in base.file.decisions:
            value = back.decide(record, name).value
            if value is not None or not lacks_required(base, record):
                assert value == base.decide(record, name).value, f"{record}\n{base}\n{back}"


def assert_proved_alike(base, back):
    for change in kb.diff(base, back).changes:
        assert change.new is None and lacks_required(base, change.example)


@pytest.mark.parametrize("policy", POLICIES)
def test_pmml_comes_back_as_it_was(imported, policy):
    for seed in range(6):
        base = kb.parse("# secret\n\n" + random_text(seed, policy, chain=seed % 2))
        text = base.to_pmml()
        assert "secret" not in text
        assert imported(text).file == base.file
    assert kb.diff(base, imported(text)).equivalent


@pytest.mark.parametrize("policy", [each for each in POLICIES if each != "TREE"])
def test_the_pmml_model_alone_is_equivalent(imported, policy):
    compared = 0
    for seed in range(30):
        base = kb.parse(random_text(seed, policy, overrides=policy != "POINTS"))
        if "day" not in base.file.inputs:
            back = imported(without_rule_text(base.to_pmml()))
            assert_decide_alike(base, back, records(base.file, outside=True))
            if seed <= 8:
                assert_proved_alike(base, back)
            compared += 1
    assert compared > 9


@pytest.mark.parametrize("policy", POLICIES)
def test_dmn_comes_back_as_it_was_and_its_tables_alone_are_equivalent(imported, policy):
    for seed in range(16):
        base = kb.parse(random_text(seed, policy, chain=seed % 2))
        if "LET" not in base.text:
            text = base.to_dmn()
            assert imported(text).file == base.file
            back = imported(without_rule_text(text))
            assert_decide_alike(base, back, records(base.file, outside=True))
            if seed <= 4:
                assert_proved_alike(base, back)


@pytest.mark.parametrize("export", ["to_pmml", "to_dmn"])
@pytest.mark.parametrize("name", ["awkward values", "thresholds", "booleans for a set", "only a default"])
def test_text_and_numbers_survive(imported, export, name):
    base = kb.parse(CASES[name].text)
    text = getattr(base, export)()
    assert imported(text).file == base.file
    assert_decide_alike(base, imported(without_rule_text(text)), CASES[name].rows)


def test_rules_that_only_a_search_can_prove_apart(imported):
    choices = " AND ".join(f"(a{n} > 0 OR b{n} > 0)" for n in range(12))
    base = kb.parse(
        f"DECIDE y BY UNIQUE\n  IF {choices} AND p > 0 THEN y = a\n"
        "  IF (p <= 0 AND q <= 0) OR (p < -1 AND q > 1) THEN y = b\n"
    )
    assert kb.diff(base, imported(without_rule_text(base.to_pmml()))).equivalent


def test_a_name_that_feel_cannot_spell_is_kept_as_a_label(imported, caplog):
    base = kb.parse(CASES["awkward names"].text)
    text = base.to_dmn()
    assert 'name="_R_D_5_" label="R&amp;D &lt;5%"' in text and 'name="a_b" label="a-b"' in text
    assert "'R&D <5%'" in caplog.text
    assert imported(text).file == imported(base.to_pmml()).file == base.file


@pytest.mark.parametrize(
    ("export", "old", "new"), [("to_pmml", '"10"', '"20"'), ("to_dmn", "<text>&gt; 10", "<text>&gt; 20")]
)
def test_an_edit_made_elsewhere_wins_over_the_carried_text(imported, export, old, new):
    text = getattr(kb.parse("IF x > 10 THEN y = a\nDEFAULT y = b"), export)()
    assert imported(text.replace(old, new)).decide({"x": 15}).value == "b"


@pytest.mark.parametrize("text", [grown_tree(99, comb=True), nested_condition(49)], ids=["tree", "brackets"])
def test_the_deepest_files_come_back(imported, text):
    base = kb.parse(text)
    assert imported(base.to_pmml()).file == base.file


@pytest.mark.parametrize(
    ("export", "text", "message"),
    [
        (
            "to_dmn",
            "wide: IF " + " AND ".join(f"(a{n} > 0 OR b{n} > 0)" for n in range(20)) + " THEN y = a",
            "line 1: cannot export rule 'wide': with each OR",
        ),
        ("to_dmn", "IF x > 1 THEN y = a\nOUTPUT y.a", "line 2: cannot export `y.a`.*probability"),
        ("to_pmml", "DECIDE y: NUMBER\nIF x > 1 THEN y = x * 2", "line 2: cannot export this rule.*formula"),
        ("to_pmml", "DECIDE y: DATE\nDEFAULT y = 2026-01-01", "line 1: cannot export DECIDE 'y'.*DATE"),
        ("to_pmml", "IF x STARTS WITH E1 THEN y = a", "line 1: cannot export `x STARTS WITH.*pattern"),
        ("to_pmml", "INPUT x: DATE\nIF year(x) > 1 THEN y = a", r"line 2: cannot export `year\(x\)`"),
        ("to_pmml", CASES["decimal ties"].text, "line 1: cannot export DECIDE 'y': its weights"),
        ("to_pmml", 'IF x = "a\\u0007" THEN y = a', "XML cannot hold the character"),
    ],
    ids=lambda each: each[:20],
)
def test_what_a_format_cannot_keep_is_refused(export, text, message):
    with pytest.raises(KbError, match=message):
        getattr(kb.parse(text), export)()


@pytest.mark.parametrize("export", ["to_pmml", "to_dmn"])
def test_a_scoring_model_is_refused(tmp_path, export):
    import pandas as pd

    table = pd.DataFrame({"x": list("aabb"), "y": list("ppqq")})
    kb.learn(table, target="y", method="bayes").save(tmp_path / "m.model.json")
    base = kb.parse('MODEL m FROM "m.model.json"\nDEFAULT y FROM m', folder=tmp_path)
    with pytest.raises(KbError, match="line 1: cannot export MODEL 'm'"):
        getattr(base, export)()


@pytest.mark.parametrize("export", ["to_pmml", "to_dmn"])
def test_a_used_file_is_carried_along_and_named_in_refusals(tmp_path, imported, export):
    part = tmp_path / "part.rules"
    part.write_text("LET limit = 12%\nIF x > limit AND c = red THEN big = yes\n")
    text = 'USE "part.rules"\nINPUT x: NUMBER\nIF big = yes THEN y = a BECAUSE "Big"\nDEFAULT y = b\n'
    base = kb.parse(text, folder=tmp_path)
    exported = getattr(base, export)()
    part.write_text("INPUT x: NUMBER\nIF x > 1 THEN big = yes\nLET sure = big.yes\n")
    assert "BECAUSE" in imported(exported).text and kb.diff(base, imported(exported)).equivalent
    with pytest.raises(KbError, match=r"part\.rules line 3: cannot export `big.yes`"):
        getattr(kb.parse(text.replace("big = yes", "sure > 0"), folder=tmp_path), export)()


def test_an_edited_export_comes_back_with_its_true_names(tmp_path):
    text = 'DECIDE "y?"\nIF "Alcohol (%)" > 13 THEN "y?" = a\nDECIDE z\nIF "y?" = a THEN z = b'
    (tmp_path / "f.dmn").write_text(
        kb.parse(text).to_dmn().replace("13</text>", "14</text>"), encoding="utf-8"
    )
    assert kb.diff(kb.import_rules(tmp_path / "f.dmn"), kb.parse(text.replace("13", "14"))).equivalent


@pytest.mark.parametrize("more", ["whole", "fractions"])
def test_a_scorecard_alone_keeps_points_scale_and_reasons(imported, more):
    base = kb.parse(CARD + CARD_ENDINGS[more] + CARD_OUTPUT)
    back = imported(re.sub(r'<Extension[^>]*"rules">.*?</Extension>', "", base.to_pmml(), flags=re.DOTALL))
    assert back.file != base.file and "baselines" not in back.text
    for case in kb.make_cases(base):
        assert back.decide(case.record, only=base.file.outputs).outputs == base.decide(case.record).outputs


def test_an_edited_dmn_export_keeps_its_declared_sets(imported):
    text = kb.parse("INPUT c: {u, v, w}\nINPUT x: NUMBER\nIF c = u AND x > 13 THEN y = a").to_dmn()
    assert "INPUT c: {u, v, w}" in imported(text.replace("13</text>", "14</text>")).text


def test_a_tree_of_many_classes_does_not_repeat_itself_for_each():
    def size(classes):
        counts = ", ".join(f"c{number}: 1" for number in range(classes))
        tree = re.sub(r"b \[.*", f"c0 [{counts}]", grown_tree(5)).replace(": {a, b}", "")
        return kb.parse(tree).to_pmml().count("isNotMissing")

    assert size(20) == size(2)


@pytest.mark.parametrize("export", ["to_pmml", "to_dmn"])
def test_a_model_that_reads_truths_comes_back(imported, export):
    base = kb.parse(CASES["other truths"].text)
    text = getattr(base, export)()
    assert imported(text).file == base.file
    assert_decide_alike(base, imported(without_rule_text(text)), [{"x": True}, {"x": False}])


def test_a_list_that_may_be_empty_comes_back(imported):
    base = kb.parse("DECIDE y BY ALL\n  IF x > 1 THEN y = a")
    assert imported(base.to_dmn()).file == base.file
    assert_decide_alike(base, imported(without_rule_text(base.to_dmn())), [{"x": 0}, {"x": 2}])


def test_a_long_list_of_leaves_is_read_in_order(imported):
    """With a required input, ordered rules go out as a tree of one level."""
    inputs = "".join(f"INPUT x{n}: NUMBER\n" for n in range(6))
    base = kb.parse(inputs + many_rules(150, "ORDER") + "OVERRIDE IF x0 > 95 THEN y = a\nDEFAULT y = b")
    back = imported(without_rule_text(base.to_pmml()))
    assert len(back.text) < 5 * len(base.text)
    assert_decide_alike(base, back, number_rows(300))


@pytest.mark.parametrize("export", ["to_pmml", "to_dmn"])
def test_a_large_export_comes_back(imported, export):
    for case in many_classes("wide tree", 50), many_columns("ORDER", 110):
        base = kb.parse(case.text)
        assert imported(getattr(base, export)()).file == base.file


def test_rules_that_disagree_in_many_ways_decide_nothing_there(imported):
    case = crowded("UNIQUE", 60)
    base = kb.parse(case.text.removesuffix(READS_Y))
    assert {base.decide(row).value for row in case.rows} == {None, *"abcde"}
    assert_decide_alike(base, imported(without_rule_text(base.to_pmml())), case.rows)
    for export in base.to_pmml, base.to_dmn:
        assert imported(export()).file == base.file


def test_a_table_that_is_read_cannot_break_its_hit_policy():
    text = "DECIDE y BY UNIQUE\nIF x > 1 THEN y = a\nIF x > 2 THEN y = b\n"
    assert re.findall(r'hitPolicy="(\w+)', kb.parse(text).to_dmn()) == ["ANY"]
    assert re.findall(r'hitPolicy="(\w+)', kb.parse(text + READS_Y).to_dmn()) == ["FIRST", "FIRST"]


@pytest.mark.parametrize("name", ["count", "concatenate"])
def test_no_input_hides_a_function_that_a_wide_decision_calls(name):
    text = many_columns("UNIQUE", 110).text.replace("x7:", f"{name}:").replace("x7 ", f"{name} ")
    assert f'name="_{name}" label="{name}"' in kb.parse(text).to_dmn()


EARLIER = Path(__file__).parent / "earlier"


@pytest.mark.parametrize("name", sorted(path.name for path in EARLIER.iterdir()))
def test_an_earlier_versions_export_comes_back_unless_it_was_edited(imported, caplog, name):
    text = (EARLIER / name).read_text(encoding="utf-8")
    carried = re.search(r'(?:name="rules"|urn:rulewright")>(.*?)</', text, re.DOTALL)[1]
    assert imported(text).file == kb.parse(unescape(carried)).file and not caplog.text
    head, _, model = text.partition(carried)
    for number in set(re.findall(r"\b1[37]\b", carried)):
        caplog.clear()
        with suppress(KbError):
            imported(head + carried + re.sub(rf"\b{number}\b", "19", model))
        assert "was changed" in caplog.text
