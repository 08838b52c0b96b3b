import pytest

import kb
from kb.views.phrases import result_words
from tests.workbench.bench import ROOT


def nodes(tree):
    return [tree, *(node for child in tree["children"] for node in nodes(child))]


@pytest.mark.parametrize("name", ["motor", "fraud", "irrigation", "tickets"])
def test_a_made_up_case_gets_its_decision_and_one_path(opened, name):
    path = ROOT / "rules" / f"{name}.rules"
    ask, base = opened(path, data=None), kb.load(path)
    outline = ask("outline", text=base.text)
    record = {each["name"]: each["sample"] for each in outline["inputs"]}
    for decision in base.file.decisions:
        question = {"text": base.text, "record": record, "decision": decision}
        case, expected = ask("case", **question), base.decide(record, decision)
        assert expected.value is not None and case["value"] == result_words(expected.value)
        assert "Why" in [section["title"] for section in case["sections"]]
        tree = nodes(ask("diagram", **question, view="tree")["tree"])
        assert sum(node["on_path"] and not node["children"] for node in tree) == 1


def test_each_node_of_a_written_tree_leads_to_its_own_line(opened):
    path = ROOT / "rules" / "irrigation.rules"
    text = path.read_text("utf-8")
    tree = opened(path, data=None)("diagram", text=text, decision="water", view="tree")["tree"]
    first = text.split("\n").index("DECIDE water: {no, yes} BY TREE") + 2
    assert [line for node in nodes(tree) for line in node["lines"]] == list(range(first, first + 10))
