import random

import pytest

import kb
from kb.workbench import examples
from kb.workbench.merging import combined
from kb.workbench.session import Session, Setup

RULE = "IF město = Brno THEN y = a\nDEFAULT y = b\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_saving_keeps_the_encoding_and_the_line_breaks(opened, folder, encoding, newline):
    (folder / "own.rules").write_text(RULE, encoding, newline=newline)
    ask, edited = opened("own.rules"), RULE.replace("Brno", "Plzeň")
    assert ask("open")["disk"] == RULE
    assert ask("save", text=edited, seen=RULE)["saved"]
    assert (folder / "own.rules").read_bytes() == edited.replace("\n", newline).encode(encoding)


@pytest.mark.parametrize("seen", [None, "# what it held before"])
def test_text_that_the_page_has_not_seen_is_never_overwritten(opened, folder, seen):
    ask = opened("new.rules")
    (folder / "new.rules").write_text(RULE, "utf-8")
    assert ask("save", text="# mine", seen=seen) == {"saved": False, "disk": RULE}
    assert (folder / "new.rules").read_text("utf-8") == RULE


def test_a_table_gets_a_free_name_for_its_rules(folder):
    (folder / "loans.rules").touch()
    assert Setup.of(folder / "loans.csv", None, None, {}).file == str(folder / "loans-2.rules")


@pytest.mark.parametrize(
    ("file", "data", "words"),
    [
        ("polisy.rules", None, "no such file"),
        ("policy.rules", "absent.csv", "no such file"),
        ("loans.csv", "loans.csv", "is a table"),
        ("new.csv", "loans.csv", "end the name"),
        ("absent/new.rules", "loans.csv", "no folder"),
    ],
)
def test_what_cannot_be_opened(folder, file, data, words):
    with pytest.raises(kb.KbError, match=words):
        Setup.of(folder / file, data and str(folder / data), None, {})


def test_a_used_file_is_watched_and_none_outside_the_folder_is_read(opened, folder):
    (folder / "inner").mkdir()
    (folder / "inner/part.rules").write_text("INPUT a: NUMBER")
    ask, text = opened("inner/new.rules"), 'USE "part.rules"\nIF a > 1 THEN y = b'
    assert ask("outline", text=text)["inputs"][0]["kind"] == "NUMBER"
    (folder / "inner/part.rules").write_text("INPUT a: INTEGER")
    assert ask("watch")["changes_seen"] == 1
    assert ask("outline", text=text)["inputs"][0]["kind"] == "INTEGER"
    assert "error" in ask("outline", text='USE "../policy.rules"\nIF age > 1 THEN y = b')


def test_edits_of_different_lines_are_both_kept():
    for seed in range(200):
        rng, lines = random.Random(seed), [[f"line {number}"] for number in range(11)]
        mine, theirs, both = lines.copy(), lines.copy(), lines.copy()
        for at in range(0, 11, 2):
            both[at] = rng.choice([mine, theirs])[at] = rng.choice(
                [[], [f"new {at}"], [*lines[at], f"new {at}"]]
            )
        original, *edits, expected = ("\n".join(sum(each, [])) for each in (lines, mine, theirs, both))  # noqa: RUF017
        assert combined(original, *edits) == expected


def test_edits_of_one_line_do_not_run_until_one_is_chosen():
    text = combined(RULE, RULE.replace("Brno", "Praha"), RULE.replace("Brno", "Zlín"))
    assert "Praha" in text and "Zlín" in text and text.count("DEFAULT") == 1
    with pytest.raises(kb.RuleError):
        kb.parse(text)


def test_every_example_opens_and_its_copy_keeps_edits(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in (each["name"] for each in examples.offer()["examples"] if each["name"] != "learned"):
        session = Session(examples.copied(name))
        assert session.rules(session.disk.read()).size.rules
        session.path.write_text("# edited")
        assert Session(examples.copied(name)).disk.read() == "# edited"
