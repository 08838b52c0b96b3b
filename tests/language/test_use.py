import pytest

import kb
from kb.cli.main import main

CARD = """\
INPUT age: INTEGER
LET adult = age >= 18
DECIDE band
  IF age < 30 THEN band = young
  DEFAULT band = old
"""
POLICY = """\
USE "parts/card.rules"

DECIDE y: {a, b} BY ORDER
  IF adult AND band = young THEN y = a
  DEFAULT y = b
"""


@pytest.fixture
def load(tmp_path):
    def load(text, **others):
        (tmp_path / "parts").mkdir(exist_ok=True)
        for name, content in {"card": CARD, **others}.items():
            (tmp_path / "parts" / f"{name}.rules").write_text(content)
        (tmp_path / "main.rules").write_text(text)
        return kb.load(tmp_path / "main.rules")

    return load


def test_it_brings_in_declarations_and_decisions_and_prints_only_its_own(load, tmp_path):
    base = load(POLICY)
    assert base.decide({"age": 20}).outputs == {"band": "young", "y": "a"}
    assert base.decide({"age": 20}, "band").rules == ("parts/card.rules line 4",)
    assert main(["fmt", "--check", str(tmp_path / "main.rules")]) == 0
    assert base.with_text(POLICY.replace("young", "old")).decide({"age": 20}).value == "b"


def test_a_file_that_two_others_use_comes_once(load):
    base = load(
        f'USE "parts/more.rules"\nINPUT age: INTEGER\n{POLICY}',
        more='USE "card.rules"\nEXPECT adult WHEN age > 20',
    )
    assert (list(base.file.inputs), len(base.file.expectations), base.size.rules) == (["age"], 1, 2)


@pytest.mark.parametrize(
    ("first_line", "more", "message"),
    [
        ("INPUT age: NUMBER", "", r"main.rules:1:7.*defined differently in parts/card.rules line 1"),
        ('USE "parts/more.rules"', "INPUT age: TEXT", r"main.rules:2:5.*defined differently in parts/more"),
        ('USE "parts/more.rules"', "\nLET x = 1 +", r"more.rules:2:12: error.*\n  2 \| LET x = 1 \+"),
        ('USE "parts/more.rules"', 'USE "more.rules"', "use each other"),
        ('USE "parts/more.rules"', 'USE "../main.rules"', "use each other"),
        ('USE "parts/more.rules"', 'USE "../../outside.rules"', "stay under the folder"),
        ('USE "/etc/x.rules"', "", "must be relative"),
        ('USE "absent.rules"', "", "no such file"),
    ],
)
def test_errors_name_the_right_file(load, first_line, more, message):
    with pytest.raises(kb.RuleError, match=message):
        load(f"{first_line}\n{POLICY}", more=more)


def test_a_link_cannot_lead_out_of_the_folder(load, tmp_path, tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside") / "card.rules"
    outside.write_text(CARD)
    (tmp_path / "link.rules").symlink_to(outside)
    with pytest.raises(kb.RuleError, match="leads out of the folder"):
        load(POLICY.replace("parts/card", "link"))


def test_a_file_of_declarations_is_formatted_and_checked_but_not_run(tmp_path):
    path = tmp_path / "inputs.rules"
    path.write_text("input age : integer")
    assert main(["fmt", str(path)]) == 0
    assert path.read_text() == "INPUT age: INTEGER\n"
    assert main(["check", "--strict", str(path)]) == 0
    path.write_text("INPUT age: INTEGER\nLET adult = age >= 18\nEXPECT adult\n")
    assert main(["check", str(path)]) == 1
    with pytest.raises(kb.RuleError, match="no rules"):
        kb.load(path)


def test_saving_elsewhere_brings_the_used_files_and_replaces_none(load, tmp_path_factory):
    base, folder = load(POLICY), tmp_path_factory.mktemp("elsewhere")
    base.save(folder / "copy.rules")
    assert kb.load(folder / "copy.rules").file == base.file
    (folder / "parts" / "card.rules").write_text(f"{CARD}# edited\n")
    with pytest.raises(kb.KbError, match="is different"):
        base.save(folder / "second.rules")
    assert not (folder / "second.rules").exists()
