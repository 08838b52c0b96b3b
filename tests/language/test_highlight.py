"""The Pygments lexer and the TextMate grammar, against the parser's own idea of each token."""

import json
import re
from pathlib import Path

import pytest
from pygments.token import Comment, Error, Keyword, Name, Number, String

from kb.language.grammar import RESERVED, keywords, token_pattern
from kb.language.highlight import RulesLexer, highlighted
from kb.language.parser import read_text
from kb.loading import texts_under

ROOT = Path(__file__).parents[2]
EXTENSION = ROOT / "grammar" / "vscode"
AWKWARD = """\
INPUT weight: NUMBER FROM 0 TO 1e+16 OPTIONAL  # a "comment"
INPUT default: {to, "# 4", "THEN", "5\\" pipe", 温度, 30-39}
INPUT in-stock: DATE
LET model = weight * 2
decide class: {by, always} by vote
  override: if weight > 5 AND default = to THEN class = always WEIGHT 2  [by: 1, always: 2]
  OVERRIDE IF default NOT IN {to, "# 4"} OR in-stock >= 2020-01-31 THEN class = by
  IF 1 < model <= 3:
    IF weight IS MISSING THEN class = by
    ELSE:
      IF default = 30-39 THEN class = by
  DEFAULT class = by
EXPECT class = by WHEN weight < 1
INPUT at: TIME OPTIONAL FIXED
INPUT has: TEXT PROTECTED
INPUT use: NUMBER
DECIDE scale: {good, bad} BY POINTS SCALE 600 AT 50 DOUBLING 20
  IF at > 09:30 AND has NOT STARTS WITH {a, b} THEN scale = good WEIGHT 5  [good: 1] BECAUSE "Late"
  IF has CONTAINS "x" OR max(use, weight) > 12% BECAUSE "Heavy":
    IF use IN {1, 2} THEN scale = bad
      BECAUSE "Used"
OUTPUT scale, scale.points
EXPECT scale.bad RISES WITH use
"""
TEXTS = [pytest.param(AWKWARD, id="awkward")] + [
    pytest.param(path.read_text(encoding="utf-8"), id=path.name)
    for path in sorted(ROOT.glob("rules/*.rules"))
]


def parsed_keywords(text):
    """The line and column of each token that is spelled as a keyword and is not used as a name or value."""
    reading = read_text(text, mentions=True, files=texts_under(ROOT / "rules"))
    assert not reading.errors
    words = {each.sentence.place(each.at) for each in reading.mentions}
    found = set()
    for sentence in (each.sentence for top in reading.entries for each in top.walk()):
        for at, kind in enumerate(sentence.kinds):
            is_label = kind not in RESERVED and sentence.kinds[at + 1 : at + 2] == [":"]
            if kind in keywords() and sentence.place(at) not in words and not is_label:
                found.add(sentence.place(at)[:2])
    return found


def textmate_scopes(line):
    """A grammar of `match` rules works so: the leftmost match wins, and of those the first."""
    rules = json.loads((EXTENSION / "rules.tmLanguage.json").read_text(encoding="utf-8"))["patterns"]
    at = 0
    while found := [(m, rule) for rule in rules if (m := re.compile(rule["match"]).search(line, at))]:
        match, rule = min(found, key=lambda pair: pair[0].start())
        for group, scope in rule.get("captures", {"0": rule}).items():
            if match[int(group)]:
                yield match.start(int(group)) + 1, scope["name"]
        at = match.end()


@pytest.mark.parametrize("text", TEXTS)
def test_the_lexer_marks_exactly_the_keywords_and_loses_nothing(text):
    tokens = list(RulesLexer().get_tokens_unprocessed(text))
    assert "".join(word for _, _, word in tokens) == text
    assert all(text.startswith(word, at) and style is not Error for at, style, word in tokens)
    marked = {
        (text.count("\n", 0, at) + 1, at - text.rfind("\n", 0, at)) for at, s, _ in tokens if s is Keyword
    }
    assert marked == parsed_keywords(text)


@pytest.mark.parametrize("text", TEXTS)
def test_the_textmate_grammar_marks_exactly_the_keywords_and_comments(text):
    lines = list(enumerate(text.split("\n"), 1))
    scopes = [((n, column), scope) for n, line in lines for column, scope in textmate_scopes(line)]
    marked = {place for place, scope in scopes if scope.startswith(("keyword.control", "keyword.other"))}
    assert marked == parsed_keywords(text)
    comments = {
        (n, m.start() + 1) for n, line in lines for m in token_pattern().finditer(line) if m[0][0] == "#"
    }
    assert {place for place, scope in scopes if scope.startswith("comment.line")} == comments


def test_names_values_and_counts_differ():
    styles = {
        word: style for style, word in RulesLexer().get_tokens("r1: IF a < 2 AND b = c THEN y = z [q: 7] # x")
    }
    assert [styles[word] for word in ("r1", "a", "2", "c", "7", "# x")] == [
        Name.Label, Name.Variable, Number, String, Comment.Special, Comment.Single,
    ]  # fmt: skip


def test_terminal_text_is_the_same_text_without_its_control_characters():
    coloured = highlighted("\nIF a = 1 THEN y = b # \x1b]0;title\x07\n\n")
    assert "\x1b[" in coloured
    assert re.sub(r"\x1b\[[\d;]*m", "", coloured) == "\nIF a = 1 THEN y = b # \\x1b]0;title\\x07\n\n"


def test_the_extension_names_files_that_exist():
    package = json.loads((EXTENSION / "package.json").read_text())
    [language], [grammar] = package["contributes"]["languages"], package["contributes"]["grammars"]
    assert (EXTENSION / package["main"]).is_file()
    assert json.loads((EXTENSION / language["configuration"]).read_text(encoding="utf-8"))["comments"]
    assert (
        json.loads((EXTENSION / grammar["path"]).read_text(encoding="utf-8"))["scopeName"]
        == grammar["scopeName"]
    )
