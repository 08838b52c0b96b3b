"""`check` on formulas, patterns, lists and scores: by example, and against the plain interpreter."""

import random
from dataclasses import replace

import pytest

import kb
from kb.analysis.check.claims import Claims, objection
from kb.analysis.check.context import Inspection
from kb.analysis.prover.budget import Work
from kb.analysis.prover.solver import Solver
from kb.model import Block, KbError, Role
from tests.reference.business import VALUES, business_records, business_text
from tests.reference.interpreter import Interpreter


def messages(text, code=None, **options):
    return [each.message for each in kb.parse(text).check(**options).findings if code in (None, each.code)]


def without(body, title):
    return tuple(
        replace(item, body=without(item.body, title)) if isinstance(item, Block) else item
        for item in body
        if isinstance(item, Block) or item.title != title
    )


def fired(run, decision):
    return {rule.title for rule in run.firing(decision.body)}


def hold_to_interpreter(file, finding, runs):
    decision = file.decisions.get(finding.decision)
    example = finding.example and Interpreter(file, finding.example)
    if finding.code == "impossible":
        [rule] = [each for each in decision.written_out if each.title == finding.rules[0]]
        assert not any(run.truth(rule.condition) for run in runs)
    elif finding.code == "unreachable":
        assert not any(finding.rules[0] in [rule.title for rule in deciders(run, decision)] for run in runs)
    elif finding.code == "redundant":
        smaller = file.with_decision(replace(decision, body=without(decision.body, finding.rules[0])))
        for run in runs:
            assert Interpreter(smaller, run.record).value(decision.name) == run.value(decision.name)
    elif finding.code in ("overlap", "conflict") and example:
        assert set(finding.rules) <= fired(example, decision)
    elif finding.code == "gap":
        assert example.value(decision.name) is None
    elif finding.code == "unused-class":
        name = finding.message.partition(":")[0].split()[-1]
        values = [run.value(decision.name) for run in runs]
        assert not any(name in value if isinstance(value, list) else name == value for value in values)


def deciders(run, decision):
    made = run.value(decision.name) is not None
    return [rule for rule in run.deciders[decision.name] if rule.role is not Role.DEFAULT] if made else []


@pytest.mark.parametrize("seed", range(16))
def test_no_record_contradicts_a_finding(seed):
    base = kb.parse(business_text(seed))
    file, report = base.file, base.check()
    runs = [Interpreter(file, each) for each in business_records(file, seed, 60, blanks=False)]
    for finding in report.findings:
        if finding.code != "unreachable" or not file.decisions[finding.decision].traits.shares_rows:
            hold_to_interpreter(file, finding, runs)
    for name, (exclusive, complete) in report.decisions.items():
        decision = file.decisions[name]
        counts = [len(fired(run, decision)) for run in runs]
        assert not exclusive or max(counts) < 2
        assert not complete or decision.traits.shares_rows or min(counts) > 0


def pairs(file, seed, name):
    """Records that differ only in one input, the one with the lower value first."""
    for record in business_records(file, seed, 15, blanks=False):
        runs = [Interpreter(file, record | {name: value}) for value in VALUES[name]]
        runs.sort(key=lambda run: run.value(name))
        yield from ((low, high) for at, low in enumerate(runs) for high in runs[at + 1 :])


@pytest.mark.parametrize("seed", range(16))
def test_trends_and_protection_are_proved_or_really_broken(seed):
    text, rng = business_text(seed), random.Random(seed)
    file = kb.parse(text).file
    name = rng.choice([each for each in file.outputs if file.domains[each].numeric])
    given = rng.choice(
        sorted(file.needs(name) & {"p", "q", "r", "n"}) or sorted(file.inputs.keys() & set("pqrn"))
    )
    declaration, rises = next(line for line in text.splitlines() if f"INPUT {given}:" in line), seed % 2
    text = text.replace(declaration, f"{declaration} PROTECTED")
    file = kb.parse(f"{text}EXPECT {name} {'RISES' if rises else 'FALLS'} WITH {given}\n").file

    def breaks_trend(low, high):
        before, after = low.value(name), high.value(name)
        return None not in (before, after) and (after < before if rises else after > before)

    def differs(low, high):
        return any(low.value(each) != high.value(each) for each in file.outputs)

    inspection = Inspection(file, Work())
    for claim, breaks in ((file.trends[0], breaks_trend), (file.inputs[given], differs)):
        note = objection(inspection, claim)
        if note is None:
            assert not any(breaks(*pair) for pair in pairs(file, seed, given))
        elif note.code != "undecided":
            finding = note.finding(file)
            low, high = (Interpreter(file, each) for each in (finding.example, finding.other_example))
            assert {key for key in low.record if low.record[key] != high.record[key]} == {given}
            assert breaks(low, high)
            assert breaks is differs or low.value(given) < high.value(given)


INPUTS = """\
INPUT a: NUMBER
INPUT b: NUMBER
INPUT born: DATE
INPUT start: DATE
INPUT paid: DATETIME
INPUT code: TEXT
INPUT home: TEXT
"""


@pytest.mark.parametrize(
    ("condition", "possible"),
    [
        ("round(a, 2) = 1.01 AND a <= 1.005", True),
        ("round(a, 2) = 1.01 AND a < 1.005", False),
        ("round(a) = -3 AND a >= -2.5", True),
        ("round(a) = -3 AND a > -2.5", False),
        ("floor(a) = ceil(a) AND 0 < a < 1", False),
        ("a - 50.10 - 50.20 < 0 AND a >= 100.30", False),
        ("a / 3 > 0.3333333333333333 AND a <= 1", True),
        ("a / 3 >= 0.33333333333333337 AND a <= 1", False),
        ("a * a = 2", False),
        ("a * a = 2.25 AND a < 0", True),
        ("a * b > 12 AND 0 <= a <= 3 AND b <= 4", False),
        ("years(born, start) = 21 AND born = 2004-02-29 AND start < 2025-03-01", False),
        ("years(born, start) = 21 AND born = 2004-02-29 AND start <= 2025-03-01", True),
        ("years(born, start) >= 1 AND born > start", False),
        ("month(born) = 2 AND month(born + 28) = 2", True),
        ("month(born) = 2 AND month(born + 29) = 2 AND year(born) = 2024", False),
        ("weekday(born) = 7 AND weekday(born + 1) != 1", False),
        ("hour(paid) = 23 AND year(paid) = 1969", True),
        ("code STARTS WITH E14 AND NOT code STARTS WITH e1", False),
        ("code STARTS WITH E1 AND code STARTS WITH B8", False),
        ("code STARTS WITH E1 AND code ENDS WITH AN AND NOT code CONTAINS x AND code != E1AN", True),
        ("code = home AND code = SK AND home != sk", False),
        ("code = home AND code STARTS WITH E AND NOT home CONTAINS e", False),
        ("code != home AND code STARTS WITH E1 AND home STARTS WITH E1", True),
    ],
)
def test_edges(condition, possible):
    base = kb.parse(f"{INPUTS}IF {condition} THEN y = yes\n")
    solver = Solver(base.engine)
    answer = solver.find(solver.encoding.verdict("y").value("yes"))
    assert answer.possible is possible
    assert not possible or Interpreter(base.file, answer.example.record).value("y") == "yes"


def test_the_work_limit_bounds_z3():
    text = "INPUT a: INTEGER FROM 2\nINPUT b: INTEGER FROM 2\nIF a * b = 1000000000000037 THEN y = yes\n"
    solver = Solver(kb.parse(text).engine, work=Work(2_000_000))
    assert solver.find(solver.encoding.verdict("y").value("yes"), share=1).possible is None
    assert solver.work.spent < 2_100_000


FEE = """\
INPUT debt: NUMBER FROM 0
INPUT income: NUMBER FROM 0
LET least = 100
LET idle = {a, b}
LET burden = debt / income
DECIDE fee: NUMBER BY MAX
  ALWAYS fee = least
  IF debt > 10 THEN fee = 50
  IF debt > 20 THEN fee = burden * 100
"""


def test_a_collecting_decision():
    assert messages(FEE, everything=True) == [
        "no rule uses idle",
        "line 8 changes no decision: wherever it fires, another gives as much",
        "the formula of line 9 has no value when burden divides by zero, so fee gets no decision",
    ]
    assert "no rule uses fee, and OUTPUT does not list it" in messages(f"{FEE}OUTPUT burden\n")


def test_a_rule_that_only_gives_a_reason_is_not_redundant():
    text = 'INPUT x: NUMBER\nIF x > 1 THEN y = no BECAUSE "High"\nDEFAULT y = no\n'
    assert messages(text, "redundant") and not messages(f"{text}OUTPUT y, y.reasons\n", "redundant")


CARD = """\
INPUT late: INTEGER FROM 0
INPUT sex: {F, M} PROTECTED
DECIDE risk: {good, bad} BY POINTS SCALE 600 AT 50 DOUBLING 20
  ALWAYS risk = good WEIGHT 450
  IF late = 0 THEN risk = good WEIGHT 60
  IF late = 1 THEN risk = good WEIGHT 20
  IF sex = F THEN risk = good WEIGHT 0
EXPECT risk.points FALLS WITH late
EXPECT risk.bad RISES WITH late
"""


def test_a_card_is_monotone_and_blind_until_an_edit():
    base = kb.parse(CARD)
    report = base.check()
    assert (report.proved, report.blind_to, report.errors) == (2, ("sex",), ())
    assert "2 of 2 expectations proved.\nNo decision depends on sex." in str(report)
    jumpy, biased = CARD.replace("late = 1", "late = 2"), CARD.replace("WEIGHT 0\n", "WEIGHT 20\n")
    assert messages(jumpy, "expectation")[0].endswith("as late goes from 1 to 2")
    [finding] = kb.parse(biased).check().errors
    assert finding.code == "protected" and finding.example["late"] == finding.other_example["late"] == 1
    for edited, claim in ((jumpy, "EXPECT on line 8"), (biased, "PROTECTED on line 2")):
        with pytest.raises(KbError, match=f"it would break the {claim}"):
            Claims(base.file).require(kb.parse(edited).file, "it", "")


def test_a_large_card_with_bands_is_proved_monotone():
    rng = random.Random(0)
    rules = [
        f"  IF x{name} >= {cut} THEN risk = good WEIGHT {rng.randint(1, 40)}\n"
        for name in range(15)
        for cut in range(4)
    ]
    text = (
        f"DECIDE risk: {{good, bad}} BY POINTS SCALE 600 AT 1 DOUBLING 20\n{''.join(rules)}"
        "DECIDE action: {decline < refer < approve}\n"
        "  IF risk.points >= 700 THEN action = approve\n"
        "  IF risk.bad < 30% AND risk = good THEN action = refer\n"
        "  DEFAULT action = decline\n"
        "EXPECT action RISES WITH x3\nEXPECT risk.bad FALLS WITH x7\n"
    )
    assert Claims(kb.parse(text).file).breach(kb.parse(text.replace("x3 >= 2", "x3 < 2")).file).example
    assert kb.parse(text).check().proved == 2


def test_a_finding_in_a_used_file_names_it(tmp_path):
    part = "INPUT age: INTEGER\nINPUT spare: TEXT\nDECIDE band BY UNIQUE\n  IF age < 30 THEN band = young\n"
    (tmp_path / "part.rules").write_text(part)
    (tmp_path / "main.rules").write_text('USE "part.rules"\n\nDEFAULT y = a  # kb: ignore\n')
    report = kb.load(tmp_path / "main.rules").check()
    assert [(each.code, each.file, each.line) for each in report.findings] == [("gap", "part.rules", 3)]
    assert "part.rules:3:1: error[gap]" in str(report) and "3 | DECIDE band BY UNIQUE" in str(report)
    (tmp_path / "part.rules").write_text(f"# kb: ignore gap\n\n{part}")
    assert not kb.load(tmp_path / "main.rules").check().findings
