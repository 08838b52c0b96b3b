import itertools

import kb

UNIQUE = """\
INPUT load: NUMBER
DECIDE level: {low, mid, high} BY UNIQUE
  IF load < 10 THEN level = low
  middle: IF 10 < load <= 50 THEN level = mid
  IF load >= 45 THEN level = high
"""


def codes(diagnostics):
    return sorted((each.range.start.line + 1, each.code) for each in diagnostics)


def test_a_half_typed_line_does_not_silence_the_other_errors(editor):
    editor.open("INPUT width: NUMBER\nIF width > AND\nIF widht > 2 THEN y = a\n")
    assert codes(editor.diagnostics()) == [(2, "syntax"), (3, "unknown-input")]


def test_a_typo_is_marked_and_corrected_in_utf16_units(editor):
    text = (
        '\ufeffINPUT "😀": {a}  # \u2028\r\nINPUT width: NUMBER\r\nIF "😀" = a AND widht > 2 THEN y = a\r\n'
    )
    [typo] = editor.open(text).diagnostics()
    assert editor.marked(typo.range) == "widht"
    assert editor.fixes(typo) == {"Change to width": text.replace("widht", "width")}


def test_a_byte_order_mark_counts_as_a_column(editor):
    [typo] = editor.open("\ufeffIF x > 2 THN y = a").diagnostics()
    assert editor.marked(typo.range) == "THN"


def test_proofs_follow_with_examples_that_reproduce(editor):
    gap, conflict = sorted(editor.open(UNIQUE).proved(), key=lambda each: each.range.start.line)
    assert (gap.code, conflict.code) == ("gap", "conflict")
    for finding in (gap, conflict):
        load = finding.message.partition("example: load=")[2]
        assert load
        assert kb.parse(UNIQUE).decide({"load": load}).value is None


def test_findings_move_with_their_lines_until_the_next_proof(editor):
    editor.open(UNIQUE).proved()
    assert codes(editor.change("# Note\n" + UNIQUE).diagnostics()) == [(3, "gap"), (6, "conflict")]
    assert editor.change(UNIQUE.replace(">= 45", "> 50").replace("< 10 T", "<= 10 T")).proved() == []


def test_beside_a_broken_line_only_what_is_sure_is_reported(editor):
    found = editor.open(UNIQUE + "  IF load = 10 THEN\n").proved()
    assert codes(found) == [(5, "conflict"), (6, "syntax")]


def test_an_else_without_its_broken_sibling_raises_no_false_alarm(editor):
    text = "IF x > 0:\n  IF x > 5 THEN y = a\n  IF z > THEN y = a\n  ELSE y = b\n"
    assert codes(editor.open(text + "IF x > 1 AND z > 0 THEN y = a\nDEFAULT y = c").proved()) == [
        (3, "syntax")
    ]


def test_files_that_cannot_run_get_their_errors_and_nothing_else(editor):
    for text, code in [
        ("", "no-rules"),
        ("LET a = b\nLET b = a\nIF a > 1 THEN y = c", "cycle"),
        ("INPUT x: NUMBER\nLET a = z\nIF a > 1 THEN y = c", "unknown-input"),
        ('MODEL m FROM "absent.model.json"\nIF m.a > 0.5 THEN y = c', "model"),
    ]:
        assert [each.code for each in editor.open(text).proved()] == [code]


def test_a_gap_is_mended_by_a_rule_or_a_default(editor):
    gap = next(each for each in editor.open(UNIQUE).proved() if each.code == "gap")
    fixes = editor.fixes(gap)
    assert fixes["Add IF load = 10 THEN level = mid"] == UNIQUE + "  IF load = 10 THEN level = mid\n"
    assert len(fixes) == 6
    assert all(kb.parse(text).decide({"load": 10}).value for text in fixes.values())


def test_a_gap_rule_under_counts_has_counts(editor):
    text = "DECIDE y: {a} BY COUNTS\n  IF x > 1 THEN y = a [a: 3]"
    [gap] = editor.open(text).proved()
    assert kb.parse(editor.fixes(gap)["Add IF x <= 1 THEN y = a  [a: 1]"]).check().complete


def test_a_dead_rule_is_removed_with_its_block_or_silenced(editor):
    dead = "IF x > 5:\n  dead: IF z > 1\n    THEN y = b\n"
    text = f"IF x > 0 THEN y = a\n{dead}IF x < -5 THEN y = b\nDEFAULT y = c\n"
    [finding] = editor.open(text).proved()
    fixes = editor.fixes(finding)
    assert fixes["Remove dead"] == text.replace(dead, "")
    assert editor.change(fixes["Silence unreachable on this line"]).proved() == []


def test_a_rule_before_an_else_is_not_removed(editor):
    found = editor.open("IF x > 0 THEN y = a\nIF x > 5 AND z > 0 THEN y = a\nELSE y = c").proved()
    [finding] = [each for each in found if each.code == "unreachable"]
    assert list(editor.fixes(finding)) == ["Silence unreachable on this line"]


def test_a_hard_proof_neither_blocks_requests_nor_outlives_its_text(editor):
    # Sixteen pigeons in fifteen holes: that every input fires a rule is true, and far too hard to prove.
    holes = [f"h{n}" for n in range(15)]
    lines = [f"INPUT p{n}: {{{', '.join(holes)}}}" for n in range(16)]
    pairs = itertools.combinations(range(16), 2)
    lines += [f"IF p{a} = {hole} AND p{b} = {hole} THEN y = a" for a, b in pairs for hole in holes]
    assert editor.open("\n".join(lines)).diagnostics() == []
    assert len(editor.ask("documentSymbol")) == len(lines)
    assert editor.published.empty()
    assert codes(editor.change(UNIQUE).proved()) == [(2, "gap"), (5, "conflict")]
