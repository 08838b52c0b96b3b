"""Pictures of formulas, lists, totals and scorecards."""

import re
from xml.etree import ElementTree

import pytest

import kb
from kb.views.diagrams import VIEWS
from kb.views.palette import Palette
from kb.views.unfolding import equivalent_tree
from tests.reference.business import business_records, business_text
from tests.reference.interpreter import Interpreter, nearest
from tests.views.test_diagrams import parsed, words_of
from tests.views.test_unfolding import walk

CARD = """\
INPUT age: INTEGER
INPUT sex: {female, male}
DECIDE risk: {good, bad} BY POINTS SCALE 600 AT 50 DOUBLING 20
  ALWAYS risk = good WEIGHT 560
  IF age >= 30 THEN risk = good WEIGHT 40 BECAUSE "Youth"
  IF sex != female THEN risk = bad WEIGHT 10
  IF age < 20 AND sex = male THEN risk = bad WEIGHT 5
  IF age < 18 THEN risk = good WEIGHT -20
"""


def test_every_view_of_every_decision_can_be_laid_out():
    for seed in range(6):
        base = kb.parse(business_text(seed))
        record = business_records(base.file, seed, 1)[0] if seed % 3 else None
        for name in base.file.decisions:
            for view in VIEWS:
                picture = base.draw(view, decision=name, record=record)
                svg = parsed(picture).draw(format="svg", prog="dot")
                assert ElementTree.fromstring(svg).find(".//{*}g[@class='node']") is not None


@pytest.mark.parametrize("policy", ["ORDER", "UNIQUE", "ALL", "SUM", "MIN", "MAX"])
def test_the_equivalent_tree_gives_what_the_interpreter_does(policy):
    for seed in range(10):
        base = kb.parse(business_text(seed, policy))
        root = equivalent_tree(base.engine, "y", None, 10_000)
        for record in business_records(base.file, seed, 12, blanks=False):
            [shown] = walk(root, base.file, record).outcomes
            value = nearest(Interpreter(base.file, record).value("y"))
            if isinstance(shown, str) and base.file.goal.domain.numeric:  # a formula: work it out
                file = kb.parse(f"{base.text}LET shown = {shown}").file
                shown = nearest(Interpreter(file, record).value("shown"))
            assert shown == ("; ".join(value) if isinstance(value, list | tuple) else value), (seed, record)


def test_dependencies_have_constants_origins_and_outputs_but_no_formulas():
    base = kb.load("rules/motor.rules")
    graph = parsed(base.draw())
    name = {node: words_of(node).split()[0] for node in graph.nodes()}
    declared = [each.name for each in base.file.statements if hasattr(each, "domain")]
    assert sorted(name.values()) == sorted(declared)
    arrows = {(name[tail], name[head]) for tail, head in graph.edges()}
    assert {
        ("tax", "premium"),
        ("rural", "loading"),
        ("book_value", "flags"),
        ("claims", "loading"),
    } <= arrows
    doubled = {name[node] for node in graph.nodes() if node.attr["peripheries"] == "2"}
    assert doubled == {"outcome", "premium", "excess", "flags"}
    assert any(
        words_of(node) == "serious {DR10, DR20, DD40} in parts/drivers.rules" for node in graph.nodes()
    )


def test_rules_that_collect_never_conflict():
    graph = parsed(kb.load("rules/motor.rules").draw("overlaps", decision="excess"))
    assert {edge.attr["style"] for edge in graph.edges()} == {"dashed"}
    assert "disagree" not in graph.graph_attr["label"]


def test_a_scorecard_is_a_table_by_input_with_bars_to_scale():
    graph = parsed(kb.parse(CARD).draw())
    [card] = graph.nodes()
    assert words_of(card) == (
        "always +560 good age ≥ 30 +40 good “Youth” &lt; 18 −20 good sex = male +10 bad "
        "Combinations age &lt; 20 AND sex = male +5 bad"
    )
    bars = re.findall(r'align="(\w+)" width="(\d+)"', card.attr["label"])
    assert bars == [("left", "90"), ("right", "45"), ("right", "22"), ("right", "11")]
    scored = kb.parse(CARD).draw(record={"age": 30, "sex": "female"})
    assert "In all 600 points for good: good 98.0%, bad 2.0%" in scored.source


def test_branches_name_the_other_value_and_answer_a_formula():
    tree = "INPUT sex: {female, male}\nDECIDE y BY TREE\nIF sex = female THEN y = a\nELSE y = b"
    graph = parsed(kb.parse(tree).draw())
    assert list(map(words_of, graph.edges())) == ["= female", "= male"]
    assert "≠ female" in kb.parse(tree).draw(record={"sex": "unknown"}).source
    graph = parsed(
        kb.parse("INPUT a: NUMBER\nINPUT b: NUMBER\nIF a > b THEN y = p\nDEFAULT y = q").draw("tree")
    )
    assert list(map(words_of, graph.edges())) == ["yes", "no"]


@pytest.mark.parametrize("classes", ["approve, refer, refuse", "Refuse, x, approve", "a, b, c, bad, good"])
def test_a_colour_never_contradicts_a_name(classes):
    decision = kb.parse(f"DECIDE y: {{{classes}}}").file.goal
    colours = {name.lower(): Palette(decision).colour(name) for name in decision.classes}
    assert len(set(colours.values())) == len(colours)
    for name, colour in colours.items():
        red, green, blue = bytes.fromhex(colour[1:])
        assert (green > max(red, blue)) == (name in ("approve", "good"))
        assert (red > 2 * max(green, blue)) == (name in ("refuse", "bad"))
