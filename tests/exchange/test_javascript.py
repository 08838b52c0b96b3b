"""The exported module runs in Node, and is held to the interpreter and to the service's answers."""

import json
import math
import subprocess
from datetime import date
from fractions import Fraction

import pytest

import kb
from kb.cli.main import main
from kb.engine.reply import reply, version_of
from kb.exchange.javascript import to_script
from kb.exchange.javascript.lets import function_name
from kb.exchange.javascript.library import library_for
from kb.methods import METHODS
from kb.model import DataError, Function, KbError
from tests.exchange.business_cases import BUSINESS, RULES, business_case
from tests.exchange.growth_cases import WITH_CLASSES, many_classes
from tests.exchange.model_cases import MODELS, loan_rows, loans, model_case
from tests.exchange.sql_cases import FIXED, quoted, random_case
from tests.reference.generate import CALLS, decimal_records, random_formula_text
from tests.reference.interpreter import Interpreter, nearest

pytestmark = pytest.mark.external
RUNNER = """
import { readFileSync } from "node:fs";
const revive = (_, v) => (v?.long ? BigInt(v.long) : v?.double ? Number(v.double) : v);
const answers = [];
for (const [at, records] of JSON.parse(readFileSync(0, "utf8"), revive).entries()) {
  const { decide, RecordError } = await import(`./${at}.mjs`);
  answers.push(records.map((record) => {
    try { return decide(record); } catch (error) {
      if (error instanceof RecordError) return { error: error.message };
      throw error;
    }
  }));
}
console.log(JSON.stringify(answers, (_, v) => (typeof v === "bigint" ? { long: String(v) } : v)));
"""


def node(folder, script, given=""):
    (folder / "run.mjs").write_text(script, encoding="utf-8")
    done = subprocess.run(["node", "run.mjs"], input=given, cwd=folder, capture_output=True, encoding="utf-8")
    assert not done.returncode, done.stderr
    return json.loads(done.stdout, object_hook=lambda each: int(each["long"]) if "long" in each else each)


def sent(cell):
    if isinstance(cell, float) and not math.isfinite(cell):
        return {"double": json.dumps(cell)}
    if isinstance(cell, int) and abs(cell) >= 2**53:
        return {"long": str(cell)}
    return str(cell) if isinstance(cell, date) else cell


def served(base, record):
    engine = base.engine
    try:
        trace, outside = engine.run(record)
    except DataError as error:
        return {"error": str(error)}
    answer = reply(base.file, trace, outside, version_of(base.file, base.text))
    for name, value in answer["outputs"].items():  # only probabilities and means may differ by rounding
        if isinstance(value, float) and ("." in name or " BY TREE" in base.text):
            answer["outputs"][name] = pytest.approx(value, rel=1e-11)
    return answer


@pytest.fixture
def check(tmp_path):
    """Runs pairs of a rule base and its records in one process."""

    def run(jobs, interpreted=False):
        for at, (base, _) in enumerate(jobs):
            (tmp_path / f"{at}.mjs").write_text(base.to_javascript(), encoding="utf-8")
        given = [[{name: sent(cell) for name, cell in row.items()} for row in rows] for _, rows in jobs]
        for (base, rows), answers in zip(jobs, node(tmp_path, RUNNER, json.dumps(given)), strict=True):
            for record, answer in zip(rows, answers, strict=True):
                assert answer == served(base, record), f"{record}\n{base.text[:3000]}"
                if interpreted:
                    check_on_paper(base.file, record, answer)

    return run


def check_on_paper(file, record, answer):
    interpreter = Interpreter(file, record)
    for name, found in answer["outputs"].items():
        value, domain = interpreter.value(name), file.domains[name]
        if isinstance(value, Fraction):
            value = (
                pytest.approx(nearest(value), rel=1e-12) if domain.quantity else domain.spell(float(value))
            )
        assert (json.dumps(found) if isinstance(found, bool) else found) == value, f"{name}: {record}"
    assert answer["rules"] == {name: list(interpreter.decide(name)[2]) for name in file.decisions}


def parsed(cases):
    return [(kb.parse(case.text, folder=RULES), case.rows) for case in cases]


def test_awkward_cells_and_names(check):
    check(parsed(FIXED + BUSINESS))


def test_random_files(check):
    check(parsed(random_case(seed, 30, awkward=seed % 5 == 0) for seed in range(70)), interpreted=True)


def test_many_classes(check):
    check(parsed(many_classes(shape, 30) for shape in WITH_CLASSES))


def test_business_files(check):
    check(parsed(business_case(seed, 15) for seed in range(30)), interpreted=True)


def test_every_function_is_exact(check):
    texts = [random_formula_text(seed, each) + "OUTPUT k" for each in CALLS for seed in range(3)]
    texts.append(
        "INPUT a: NUMBER\nLET k = a * a * 1e30 / 7\nLET t = 1 / k / 1e300\nDEFAULT y = n\nOUTPUT k, t"
    )
    check([(kb.parse(text), [{"a": 3.7} | row for row in decimal_records(0, 20)]) for text in texts])


def test_every_function_has_its_javascript():
    assert all(f"const {function_name(each)} =" in library_for(function_name(each)) for each in Function)


def test_the_examples_on_their_generated_cases(check):
    bases = map(kb.load, sorted(RULES.glob("*.rules")))
    check([(base, [case.record for case in kb.make_cases(base)]) for base in bases])


def test_each_learners_rules(check):
    methods = [name for name, method in METHODS.items() if not (method.scoring or method.companion)]
    table = loans().head(150)
    check([(kb.learn(table, "loan", method), loan_rows(60)) for method in methods])


@pytest.mark.parametrize("name", MODELS)
def test_scoring_models(check, tmp_path, name):
    base, case = model_case(name, tmp_path)
    check([(base, case.rows)])


def test_other_models_are_refused(tmp_path):
    kb.learn(loans().head(25), "loan", "knn").save(tmp_path / "m.model.json")
    with pytest.raises(KbError, match="line 1: cannot export MODEL 'm': only a logistic or naive Bayes"):
        kb.parse('MODEL m FROM "m.model.json"\nDEFAULT loan FROM m', folder=tmp_path).to_javascript()


def test_records_are_read_and_refused_as_in_python(check):
    base = kb.parse(
        "INPUT income: INTEGER FROM 0 TO 90\nINPUT day: DATE OPTIONAL\nINPUT kind: {a, 1.1, 1.10}\n"
        "IF income > 5 AND kind = a OR day > 2020-01-01 THEN y = yes"
    )
    records = [{}, {" INCOME": 7}, {"Income": 1, "INCOME": 2}, {"incme": 7}, {"other": 7}, {"kind": 1.1}]
    records += [{"income": each} for each in ["three", "1,5", "12%", -1, 91, 2.5, True, "1e999", " 7 "]]
    records += [{"day": each} for each in ["2021-02-29", "0000-01-01", 20200101, "2020-01-01 23:00-02"]]
    records += [{"kind": each} for each in ["it's", "a\"'\\\n\u200b", 5, False]]
    spelled = kb.parse('INPUT x: TEXT\nIF x = "3" THEN y = a\nIF x ENDS WITH ".0" THEN y = b')
    check([(base, records), (spelled, [{"x": each} for each in ["3", "3.0", 3]])])


def test_the_script_keeps_hostile_text_as_text(tmp_path, check):
    words = ["</script><!--<script>", "*/ throw 1; /*", "\u2028throw 1", "`${x}`", "__proto__", "constructor"]
    text = "".join(
        f"LET t{at} = {quoted(word)}\nDECIDE {quoted(word + '!' * (at == 5))}\n"
        f"  IF constructor = {quoted(word)} THEN {quoted(word + '!' * (at == 5))} = {quoted(word)}\n"
        for at, word in enumerate(words)
    )
    base = kb.parse(text + "DECIDE last\n  IF t0 = constructor AND t1 != constructor THEN last = a\n")
    check([(base, [{}, *({"constructor": word} for word in words)])])
    script = to_script(base.file, base.text)
    assert "</" not in script and "<!" not in script
    call = f"console.log(JSON.stringify(rules.decide({json.dumps({'constructor': words[0]})})));"
    assert node(tmp_path, script + call) == served(base, {"constructor": words[0]})


def test_the_command_writes_the_module_and_its_types(tmp_path):
    for name in ("motor.mjs", "motor.d.mts"):
        assert main(["export", str(RULES / "motor.rules"), "-o", str(tmp_path / name), "--only", "age"]) == 0
    assert '"age": number | null' in (tmp_path / "motor.d.mts").read_text()
    call = 'decide({ born: new Date("2000-03-02"), start: "2026-03-01" }).outputs'
    script = f'import {{ decide }} from "./motor.mjs"; console.log(JSON.stringify({call}));'
    assert node(tmp_path, script) == {"age": 25}
