"""DMN exports and imports in Drools, the engine of Kogito, which Apache KIE builds as a small server."""

import json
import os
import re
import socket
import subprocess
import sys
import tarfile
import time
from decimal import Decimal
from http.client import HTTPConnection
from pathlib import Path
from xml.etree import ElementTree
from xml.sax.saxutils import escape

import pytest

import kb
from kb.exchange.dmn import enumeration, write
from kb.model import KbError
from tests.exchange.business_cases import BUSINESS, business_case
from tests.exchange.dmn_files import (
    DATE_EXPRESSIONS,
    DATE_INPUTS,
    DATE_ROWS,
    EXPRESSION_ROWS,
    EXPRESSIONS,
    decision,
    dmn,
    with_expression,
)
from tests.exchange.engine_cases import (
    EXAMPLES,
    LEARNERS,
    RULES,
    as_spelled,
    assert_agrees,
    learned,
    telling_rows,
)
from tests.exchange.growth_cases import READS_Y, crowded, many_classes, many_columns
from tests.exchange.sql_cases import FIXED, random_case

pytestmark = pytest.mark.external
PACKAGE = "@kie-tools/jitexecutor-native@999.0.0-20240505-SNAPSHOT"


@pytest.fixture(scope="module")
def drools(tmp_path_factory):
    """Evaluates a model on a record. The server listens on loopback only."""
    program = Path(os.environ.get("KB_DROOLS") or fetched(tmp_path_factory.mktemp("drools")))
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    options = ["-Dquarkus.http.host=127.0.0.1", f"-Dquarkus.http.port={port}"]

    def evaluate(model, record):
        connection = HTTPConnection("127.0.0.1", port, timeout=120)
        body = json.dumps({"model": model, "context": record}, default=str)
        connection.request("POST", "/jitdmn/dmnresult", body, {"Content-Type": "application/json"})
        reply = connection.getresponse().read()
        connection.close()
        assert reply.startswith(b'{"namespace'), reply[:2000]
        return {each["decisionName"]: each for each in json.loads(reply)["decisionResults"]}

    with subprocess.Popen(
        [program, *options], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as server:
        try:
            while server.poll() is None and not listens(port):
                time.sleep(0.05)
            yield evaluate
        finally:
            server.terminate()


def fetched(folder):
    subprocess.run(["npm", "pack", "--silent", PACKAGE], cwd=folder, check=True, capture_output=True)
    with tarfile.open(next(folder.glob("*.tgz"))) as archive:
        program = folder / "jitexecutor"
        program.write_bytes(archive.extractfile(f"package/dist/{sys.platform}/jitexecutor").read())
    program.chmod(0o700)
    return program


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def in_batches(drools, model, records):
    """Drools compiles the model for every request, so a further decision runs it on each record."""
    root = ElementTree.fromstring(model)
    inputs, decisions = root.findall("{*}inputData"), root.findall("{*}decision")
    links = [f'<outputDecision href="#{each.get("id")}"/>' for each in decisions]
    links += [f'<inputData href="#{each.get("id")}"/>' for each in inputs]
    calls = ", ".join(f"all_of_it({', '.join(feel(record, each) for each in inputs)})" for record in records)
    added = (
        f'<decisionService id="service" name="all_of_it"><variable name="all_of_it"/>{"".join(links)}'
        '</decisionService><decision id="batch" name="batch"><variable name="batch"/><knowledgeRequirement>'
        '<requiredKnowledge href="#service"/></knowledgeRequirement>'
        f"<literalExpression><text>[{escape(calls)}]</text></literalExpression></decision></definitions>"
    )
    blank = {each.get("name"): None for each in inputs}
    batch = drools(model.replace("</definitions>", added), blank)["batch"]
    assert batch["evaluationStatus"] == "SUCCEEDED", batch["messages"][:3]
    return (
        batch["result"] if decisions[1:] else [{decisions[0].get("name"): each} for each in batch["result"]]
    )


def feel(record, node):
    value, kind = record.get(node.get("label", node.get("name"))), node.find("{*}variable").get("typeRef")
    if value is None or kind == "boolean":
        return json.dumps(value).strip('"')
    if kind == "number":
        return f"{Decimal(str(value)):f}"
    if kind == "string":
        return json.dumps(value, ensure_ascii=False)
    text = re.sub(r"(?<![\d:])(\d\d:\d\d)$", r"\1:00", str(value).replace(" ", "T"))
    return f'{kind}("{text}")'


def assert_decides_alike(drools, base, rows):
    model = base.to_dmn()
    labels = {each.get("label", each.get("name")): each.get("name") for each in ElementTree.fromstring(model)}
    for record, results in zip(rows, in_batches(drools, model, rows), strict=True):
        assert_agrees(base, record, {name: results[labels[name]] for name in base.file.outputs})


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_decides_the_same(drools, either_form, name):
    base = kb.load(RULES / f"{name}.rules")
    assert_decides_alike(drools, base, telling_rows(base))


@pytest.mark.parametrize("method", LEARNERS)
def test_what_is_learned_decides_the_same(drools, method):
    base = learned(method)
    assert_decides_alike(drools, base, telling_rows(base))


@pytest.fixture(params=["tables", "expressions"])
def either_form(request, monkeypatch):
    """A large decision is no table, and with this a small one is none either."""
    if request.param == "expressions":
        monkeypatch.setattr(enumeration, "_MOST_KINDS", 0)
        monkeypatch.setattr(write, "_WIDEST_TABLE", 0)


@pytest.mark.parametrize(
    "case", [each for each in FIXED if "truths" in each.name], ids=lambda case: case.name
)
def test_truths_are_read(drools, either_form, case):
    base = kb.parse(case.text)
    for record in case.rows:
        found = drools(base.to_dmn(), record)["y"]
        if (case.name, record["x"], found["evaluationStatus"]) != ("other truths", "maybe", "FAILED"):
            assert found["result"] == base.decide(record).value, record


@pytest.mark.parametrize(
    "case",
    [many_classes("wide tree", 45), many_columns("ORDER", 110), many_columns("UNIQUE", 110)],
    ids=lambda case: case.name,
)
def test_a_large_file_decides_the_same(drools, monkeypatch, case):
    monkeypatch.setattr(enumeration, "_MOST_KINDS", 0)
    outputs = "\nOUTPUT y, y.reasons" if "ORDER" in case.name else ""
    assert_decides_alike(drools, kb.parse(case.text + outputs), case.rows)


@pytest.mark.parametrize("policy", ["UNIQUE", "TREE"])
def test_rules_that_disagree_leave_the_next_decision_a_blank(drools, policy):
    few = f"DECIDE y BY {policy}\nIF x0 > 9 THEN y = a\nIF x0 > 29 THEN y = b\n{READS_Y}"
    case = crowded(policy, 60)
    for text in few, case.text:
        assert_decides_alike(drools, kb.parse(text), case.rows)


def test_a_list_may_be_empty(drools, either_form):
    text = "DECIDE f BY ALL\n  IF x > 1 THEN f = a\nDECIDE y\n  IF count(f) = 0 THEN y = clear\nOUTPUT f, y"
    assert_decides_alike(drools, kb.parse(text), [{"x": 0}, {"x": 2}])


def test_random_exports_decide_the_same(drools, either_form):
    for case in map(random_case, range(14)):
        assert_decides_alike(drools, kb.parse(case.text), case.rows)


def test_arithmetic_is_as_on_paper(drools):
    assert_decides_alike(drools, kb.parse(BUSINESS[0].text), BUSINESS[0].rows[:150])


def test_a_date_that_leaves_the_calendar_is_null(drools):
    [case] = [each for each in BUSINESS if each.name == "the ends of the calendar"]
    text = re.sub(r"([-+]) n\b", r"\1 2", case.text)  # DMN takes only a constant number of days
    assert_decides_alike(drools, kb.parse(text), case.rows)


def test_a_day_or_a_moment_centuries_away_keeps_its_value(drools):
    base = kb.parse(
        "INPUT a: DATE\nINPUT b: DATETIME\nLET day = a - 30\nLET moment = max(b, 1000-01-01T00:00)\n"
        "IF day > 2000-01-01 THEN y = late\nDEFAULT y = early\nOUTPUT y, day, moment"
    )
    days = ["9999-12-31", "2400-03-30", "2170-01-31", "2026-03-01", "1770-01-01", "1600-03-30"]
    assert_decides_alike(drools, base, [{"a": day, "b": f"{day}T23:59:58"} for day in days])


def test_a_business_file_is_refused_or_decides_the_same(drools, either_form):
    exported = 0
    for case in map(business_case, range(24)):
        base = kb.parse(case.text.split("OUTPUT")[0] + "OUTPUT y")
        try:
            base.to_dmn()
        except KbError as error:
            assert "cannot export" in str(error)
            continue
        assert_decides_alike(drools, base, as_spelled(case.rows))
        exported += 1
    assert exported > 10


@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_an_import_decides_the_same(drools, imported, expression):
    model = with_expression(expression)
    base = imported(model)
    for record, results in zip(EXPRESSION_ROWS, in_batches(drools, model, EXPRESSION_ROWS), strict=True):
        assert base.decide(record, "y").value == pytest.approx(results["y"]), f"{record}\n{base}"


@pytest.mark.parametrize("expression", DATE_EXPRESSIONS)
def test_imported_dates_come_out_the_same(drools, imported, expression):
    model = with_expression(expression, DATE_INPUTS)
    base = imported(model)
    for record, results in zip(DATE_ROWS, in_batches(drools, model, DATE_ROWS), strict=True):
        assert base.decide(record, "y").value == results["y"], f"{record}\n{base}"


def test_a_lone_output_has_the_type_of_its_decision(drools, imported):
    model = dmn(decision("y", {"1": "number"}, ['-|"a"'])).replace('name="out1"', 'typeRef="boolean"')
    model = model.replace("<decisionTable", '<variable name="y" typeRef="string"/><decisionTable')
    assert imported(model).decide({}).value == drools(model, {})["y"]["result"] == "a"


def test_spiffworkflow_opens_an_export():
    """Its cells are Python, not FEEL, so it runs only those that the two spell alike."""
    from SpiffWorkflow.dmn.parser.BpmnDmnParser import BpmnDmnParser

    parser = BpmnDmnParser()
    parser.add_dmn_str(kb.parse("IF x > 1 THEN y = a\nDEFAULT y = b").to_dmn().encode())
    [opened] = parser.dmn_parsers.values()
    opened.parse()
    assert len(opened.decision.decisionTables[0].rules) == 2
