import itertools
import random
import re
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import graphviz
import pandas as pd
import pygraphviz
import pytest

import kb
from kb.views.diagrams import VIEWS
from kb.views.layout import resolution
from tests.reference.generate import POLICIES, random_text, records
from tests.reference.interpreter import Interpreter

WEATHER = """\
INPUT outlook: {sunny, overcast, rainy}
INPUT humidity: NUMBER OPTIONAL
DECIDE play: {yes, no} BY TREE
  IF outlook = sunny:
    IF humidity <= 75 THEN play = yes  [yes: 1]
    ELSE play = no  [no: 3]
  IF outlook = overcast THEN play = yes  [yes: 4]
  IF outlook = rainy THEN play = yes  [yes: 3, no: 2]
"""
CHAIN = """\
INPUT debt: NUMBER
INPUT income: NUMBER
INPUT spare: TEXT
LET burden = debt / income
DECIDE risk: {good, bad} BY ORDER
  high: IF burden > 0.4 THEN risk = bad
  poor: IF income < 10 THEN risk = bad
  DEFAULT risk = good
DECIDE action: {approve, refuse} BY POINTS
  ALWAYS action = approve WEIGHT 0.5
  IF risk = bad THEN action = approve WEIGHT -3
"""
AWKWARD = ["red, dark", "THEN", "# 4", '5" pipe', "<0", "1<=X<4", "end\\", "温度", "\\N &amp; <b>", "]"]


def laid_out(picture):
    """Each node's and edge's name, words and whether it is bold, as Graphviz drew them."""
    found = {}
    for group in ElementTree.fromstring(picture.pipe("svg")).iterfind(".//{*}g[@class]"):
        words = [each.text or "" for each in group.iterfind(".//{*}text")]
        bold = any(each.get("stroke-width") == "2.6" for each in group)
        found[group.find("{*}title").text] = (words, bold)
    return found


def parsed(picture):
    """Keep the result in a variable: its nodes and edges die with it."""
    return pygraphviz.AGraph(string=picture.source)


def words_of(item):
    return " ".join(re.sub("<[^>]*>", " ", item.attr["label"] or "").split())


def test_a_tree_has_labelled_edges_counts_and_class_colours():
    picture = kb.parse(WEATHER).draw()
    drawn = laid_out(picture)
    assert isinstance(picture, graphviz.Digraph)
    assert drawn["n0"][0] == ["outlook", "13 rows"]
    assert [drawn[edge][0] for edge in ("n0->n1", "n1->n2", "n1->n3")] == [["= sunny"], ["≤ 75"], ["> 75"]]
    assert drawn["n5"][0] == ["yes", "yes: 3, no: 2"]
    graph = parsed(picture)
    fills = [graph.get_node(name).attr["fillcolor"] for name in ("n2", "n3", "n4")]
    assert fills[0] == fills[2] != fills[1]


def test_a_blank_shares_the_highlighted_path():
    drawn = laid_out(kb.parse(WEATHER).draw(record={"outlook": "sunny", "humidity": None}))
    assert {name for name, (_, bold) in drawn.items() if bold and "->" in name} == {
        "n0->n1",
        "n1->n2",
        "n1->n3",
    }
    assert drawn["n1->n3"][0] == ["> 75", "(75% of the record)"]
    assert "humidity is blank" in drawn["n1"][0]


def test_a_ladder_is_bold_down_to_the_rule_that_decides():
    drawn = laid_out(kb.parse(CHAIN).draw(decision="risk", record={"debt": 1, "income": 5}))
    assert {name for name, (_, bold) in drawn.items() if bold} == {
        "test0", "test0->test1", "test1", "test1->result1", "result1",
    }  # fmt: skip


def test_points_and_votes_show_their_weights():
    graph = parsed(kb.parse(CHAIN).draw("rules"))
    assert list(map(words_of, graph.nodes())) == ["always +0.5 approve risk = bad −3 approve"]
    fine = parsed(kb.parse("DECIDE y BY VOTE\nIF x > 1 THEN y = a WEIGHT 1.0000005").draw("rules"))
    assert list(map(words_of, fine.edges())) == ["+1.0000005"]


def test_several_decisions_show_their_dependencies():
    graph = parsed(kb.parse(CHAIN).draw(record={"debt": 1, "income": 2}))
    name = {node: words_of(node).split()[0] for node in graph.nodes()}
    assert {(name[a], name[b]) for a, b in graph.edges()} == set(kb.parse(CHAIN).file.graph.edges)
    labels = " | ".join(map(words_of, graph.nodes()))
    assert all(each in labels for each in ("burden = 0.5", "risk = bad", "by high", "spare TEXT not used"))


def test_a_flattened_tree_is_drawn_as_a_tree_again():
    flat = "IF q < 1 AND p < 1 THEN y = a\nIF q >= 1 AND p < 1 THEN y = b\nIF p >= 1 THEN y = a"
    graph = parsed(kb.parse(f"DECIDE y BY TREE\n{flat}").draw())
    assert [words_of(node) for node in graph.nodes() if graph.out_degree(node)] == ["p", "q"]


@pytest.mark.parametrize("policy", POLICIES)
def test_overlaps_agree_with_enumeration(policy):
    for seed in range(12):
        base = kb.parse(random_text(seed, policy, blocks=False))
        rules, expected = base.file.goal.rules, set()
        for record in records(base.file):
            fired = [
                n for n, rule in enumerate(rules) if Interpreter(base.file, record).truth(rule.condition)
            ]
            for a, b in itertools.combinations(fired, 2):
                expected.add((f"rule{a}", f"rule{b}", rules[a].conclusion == rules[b].conclusion))
        graph = parsed(base.draw("overlaps"))
        assert {(*edge, edge.attr["style"] == "dashed") for edge in graph.edges()} == expected


@pytest.mark.parametrize("policy", POLICIES)
def test_every_view_of_a_random_file_can_be_laid_out(policy):
    for seed, view in itertools.product(range(5), VIEWS):
        base = kb.parse(random_text(seed, policy, chain=seed % 2))
        record = random.Random(seed).choice(records(base.file, outside=True)) if seed > 1 else None
        svg = parsed(base.draw(view, record=record)).draw(format="svg", prog="dot")
        assert ElementTree.fromstring(svg).find(".//{*}g[@class='node']") is not None


@pytest.mark.parametrize("method", ["c45", "ripper"])
def test_text_that_looks_like_syntax_stays_text(method):
    table = pd.DataFrame({"R&D <5%": AWKWARD * 10, "if": AWKWARD[::-1] * 10})
    base = kb.learn(table, target="if", method=method, types={"R&D <5%": "category", "if": "category"})
    words = {word for each, _ in laid_out(base.draw("tree")).values() for word in each}
    assert {*AWKWARD, "R&D <5%"} <= words
    assert set(AWKWARD) <= {word for each, _ in laid_out(base.draw("rules")).values() for word in each}


@pytest.mark.parametrize(
    "text",
    [
        "DEFAULT y = a",
        "DECIDE y: {a} BY TREE",
        "DECIDE y: {a, b} BY POINTS",
        "DECIDE y: {a} BY TREE\nDEFAULT y = a",
        "DECIDE y: NUMBER BY TREE\nOVERRIDE IF z = 1 THEN y = -1e308\nIF x > 1 THEN y = 2.5 [rows: 3]",
        f'IF "" = "" AND x = "\\u0000\\u001b" THEN " " = "{"long " * 9000}" ["": 0]',
    ],
    ids=range(6),
)
def test_degenerate_files_are_drawn(text):
    for view in VIEWS:
        svg = parsed(kb.parse(text).draw(view)).draw(format="svg", prog="dot")
        assert 0 < len(ElementTree.fromstring(svg).findall(".//{*}text")) < 300


@pytest.fixture(scope="module")
def large():
    rng = random.Random(0)
    rules = [
        f"r{n}: IF "
        + " AND ".join(f"x{j} {rng.choice('<>')} {rng.randrange(99)}" for j in rng.sample(range(9), 4))
        for n in range(1500)
    ]
    return kb.parse("".join(f"{rule} THEN y = {rng.choice('ab')}\n" for rule in rules))


@pytest.mark.parametrize(
    ("view", "note"),
    [("tree", "Cut short at depth"), ("rules", "first 600 of 1,500"), ("overlaps", "of 1,500 rules")],
)
def test_a_large_file_gives_a_bounded_picture_that_says_so(large, view, note):
    picture = large.draw(view)
    assert note in picture.graph_attr["label"]
    assert len(picture.body) < 1000
    assert "r1499" not in picture.source


def test_a_wide_tree_folds_its_last_branches_but_not_the_records():
    base = kb.parse("DECIDE y BY TREE\n" + "".join(f"IF x = v{n} THEN y = c{n % 3}\n" for n in range(900)))
    source = base.draw(record={"x": "v800"}).source
    assert "<b>= v800</b>" in source
    assert "… 836 paths" in source


def test_a_depth_limits_a_written_tree():
    graph = parsed(kb.parse(WEATHER).draw(max_depth=1))
    assert len(graph) == 4
    assert words_of(graph.get_node("n1")) == "yes or no yes: 1, no: 3 … 2 paths"


def test_rendering_needs_no_graphviz_on_the_path_and_works_from_threads(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    picture = kb.parse(WEATHER).draw()
    with ThreadPoolExecutor(2) as pool:
        png, bundle = pool.submit(picture.pipe, "png"), pool.submit(picture._repr_mimebundle_)
    assert png.result().startswith(b"\x89PNG")
    assert "= sunny" in bundle.result()["image/svg+xml"]
    assert picture.render("tree", tmp_path, format="pdf") == str(tmp_path / "tree.pdf")
    assert [path.read_bytes()[:4] for path in tmp_path.iterdir()] == [b"%PDF"]
    with pytest.raises(kb.KbError, match="could not draw this as docx"):
        picture.pipe("docx")


def test_a_huge_png_gets_fewer_dots_an_inch():
    assert resolution("0,0,500,500") == 144
    assert resolution("0,0,500,72000") * 1000 < 32_767  # the most that cairo draws


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"view": "overlap"}, "did you mean 'overlaps'"),
        ({"max_depth": 0}, "1 or more"),
        ({"view": "rules", "max_depth": 2}, "limits the tree view"),
        ({"decision": "pay"}, "did you mean 'play'"),
        ({"record": {"humidity": "wet"}}, "needs a number"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(kb.KbError, match=message):
        kb.parse(WEATHER).draw(**options)


def test_the_command(cli, tmp_path):
    rules, data = tmp_path / "w.rules", tmp_path / "w.csv"
    rules.write_text(WEATHER)
    data.write_text("outlook,humidity\nrainy,70\nsunny,90\n")
    done = cli("draw", rules, "--data", data, "--row", 2, "-o", tmp_path / "w.SVG")
    assert (done.code, done.out, done.err) == (0, "", f"Wrote {tmp_path / 'w.SVG'}\n")
    assert "play = no" in (tmp_path / "w.SVG").read_text()
    assert cli("draw", rules, "-o", tmp_path / "w.dot").code == 0
    assert cli("draw", rules).out == (tmp_path / "w.dot").read_text(encoding="utf-8")
    assert "end its name with .svg" in cli("draw", rules, "-o", rules).err
    assert "--data needs --row" in cli("draw", rules, "--data", data).err
    assert rules.read_text() == WEATHER


def test_a_scoring_model_is_drawn_alone_or_as_a_default(cli, tmp_path):
    table = pd.DataFrame({"size": [1.0, 2, 3, 7, 8, 9], "y": list("aaabbb")})
    kb.learn(table, target="y", method="bayes").save(tmp_path / "m.model.json")
    assert cli("draw", tmp_path / "m.model.json", "-o", tmp_path / "m.svg").code == 0
    assert "size" in (tmp_path / "m.svg").read_text()
    assert cli("draw", tmp_path / "m.model.json", "--view", "tree").code == 2
    base = kb.parse('MODEL m FROM "m.model.json"\nIF m.a > 0.9 THEN y = a\nDEFAULT y FROM m', folder=tmp_path)
    for view in ("tree", "rules"):
        graph = parsed(base.draw(view, record={"size": 8}))
        bold = [words_of(n) for n in graph.nodes() if n.attr["penwidth"]]
        assert "model m" in bold[-1]


def test_saving_under_a_pictures_name_gives_a_picture(tmp_path):
    picture = kb.parse("IF x > 1 THEN y = a").draw()
    assert picture.save(tmp_path / "rules.png") == str(tmp_path / "rules.png")
    assert (tmp_path / "rules.png").read_bytes().startswith(b"\x89PNG")
    picture.save("rules.gv", tmp_path)
    assert (tmp_path / "rules.gv").read_text() == picture.source


def test_a_class_that_is_a_number_is_told_from_the_figures_beside_it():
    card = kb.parse("DECIDE y: {0, 1} BY POINTS\n  IF x > 1 THEN y = 0 WEIGHT 7  [0: 9, 1: 161]")
    source = card.draw(record={"x": 2}).source
    for words in ("class 0: 9, class 1: 161", "speaks for class 0", "7 points for class 0", ">class 0<"):
        assert words in source
