"""The service as an ASGI app, without a socket."""

import json
import os
import shutil
from datetime import date, time
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator
from openapi_spec_validator import validate
from starlette.applications import Starlette
from starlette.testclient import TestClient

import kb
from kb.serving.watching import WatchedFile
from tests.reference.business import business_records, business_text

ROOT = Path(__file__).parents[2]
LOANS, FRAUD = ROOT / "rules/loans.rules", ROOT / "rules/fraud.rules"
RECORD = {"age": 30, "income": 2400, "repayments": 300, "instalment": 500}
RECORD |= {"employment": "permanent", "housing": "rent", "missed_payments": 0}
TOKEN = "a-token-for-these-tests"


@pytest.fixture
def client():
    services = []

    def make(files, **options):
        services.append(kb.service(files, **options))
        return TestClient(services[-1])

    yield make
    for each in services:
        each.close()


@pytest.fixture(scope="module")
def loans():
    service = kb.service(LOANS, max_batch=50, max_body=20_000)
    yield TestClient(service)
    service.close()


def conforms(document, name, value):
    Draft202012Validator(document | {"$ref": f"#/components/schemas/{name}"}).validate(value)


def test_the_answer_in_the_docs(loans):
    shown = (ROOT / "docs/service.md").read_text().split("```json\n")[1].split("```")[0]
    answer = loans.post("/decide", json=RECORD).json()
    assert answer == json.loads(shown) | {"version": answer["version"]}
    assert loans.get("/health").json()["files"] == {"loans": {"version": answer["version"], "stale": False}}
    assert loans.post("/loans/decide", json=[RECORD] * 50).json() == [answer] * 50
    assert loans.post("/decide", json=[]).json() == []


@pytest.mark.parametrize("seed", range(6))
def test_it_answers_as_decide_does_and_as_its_description_says(seed, client, tmp_path, monkeypatch):
    monkeypatch.setattr(kb.RuleBase, "check", lambda _: kb.Report(*[()] * 9))  # random files have errors
    (tmp_path / "f.rules").write_text(business_text(seed))
    base, served = kb.load(tmp_path / "f.rules"), client(tmp_path / "f.rules", log=tmp_path / "log.jsonl")
    records = json.loads(json.dumps(business_records(base.file, seed, 40), default=str))
    document = served.get("/openapi.json").json()
    for record, answer in zip(records, served.post("/decide", json=records).json(), strict=True):
        conforms(document, "f.Answer", answer)
        decided = base.decide(record)
        assert answer["rules"]["y"] == list(decided.rules)
        for name, value in decided.outputs.items():
            given = answer["outputs"][name]
            assert value == (type(value).fromisoformat(given) if isinstance(value, date | time) else given)
    replayed = kb.test(base, tmp_path / "log.jsonl")
    assert (replayed.passed, replayed.cases, replayed.ignored) == (True, 40, ("kb_time", "kb_version"))


@pytest.mark.parametrize(
    ("body", "status", "field", "index"),
    [
        (RECORD | {"age": "old"}, 422, "age", None),
        (RECORD | {"age": True}, 422, "age", None),
        (RECORD | {"age": 10**400}, 422, "age", None),
        (RECORD | {"housing": ["own"]}, 422, "housing", None),
        ({"incme": 1}, 422, "income", None),
        ([RECORD, RECORD | {"income": {}}], 422, "income", 1),
        ([RECORD, 3], 422, None, 1),
        ("text", 422, None, None),
        ([{}] * 51, 413, None, None),
        ({"x": "x" * 20_000}, 413, None, None),
        ({"data": RECORD}, 422, None, None),
        ({"records": [RECORD]}, 422, None, None),
        (b"", 400, None, None),
        (b'{"age": NaN}', 400, None, None),
        (b'{"housing": "\xff"}', 400, None, None),
        (b"[" * 15_000, 400, None, None),
    ],
    ids=range(16),
)
def test_bad_requests(loans, body, status, field, index):
    response = loans.post("/decide", content=body if isinstance(body, bytes) else json.dumps(body))
    refusal = response.json()
    assert (response.status_code, refusal["field"], refusal["index"]) == (status, field, index)
    assert (field or "") in refusal["error"] and len(refusal["error"]) < 400


def test_outside_the_declared_types_is_noted_or_with_strict_refused(loans, client):
    odd = RECORD | {"age": 300, "repayments": None, "trace": {"id": 1}}
    answer = loans.post("/decide", json=odd).json()
    assert (answer["outputs"]["action"], answer["notes"][-2:]) == (
        None,
        ["age: above 100", "repayments: blank"],
    )
    strict = client(LOANS, strict=True)
    assert strict.post("/decide", json=odd).json()["field"] == "age"
    assert strict.post("/decide", json=RECORD | {"income": None}).status_code == 200


def test_explain(loans):
    answer = loans.post("/explain?why_not=approve&fixed=income&fixed=repayments", json=RECORD).json()
    expected = kb.load(LOANS).explain(RECORD, why_not="approve", fixed=["income", "repayments"])
    assert (answer["text"], list(answer["explanation"]["counterfactual"])) == (str(expected), ["instalment"])
    assert loans.post("/explain?decision=riks", json=RECORD).json()["error"].endswith("did you mean 'risk'?")
    assert loans.post("/explain", json=RECORD | {"age": "old"}).json()["field"] == "age"


def test_several_files_with_a_token_mounted_in_an_app(tmp_path):
    app, service = Starlette(), kb.service([LOANS, FRAUD], token=TOKEN, log=tmp_path / "log.jsonl")
    app.mount("/rules", service)
    stranger, holder = TestClient(app), TestClient(app, headers={"Authorization": f"Bearer {TOKEN}"})
    assert stranger.get("/rules/health").status_code == 200
    for path in ("loans/decide", "loans/explain", "openapi.json", "loans/health"):
        for headers in ({}, {"Authorization": f"Bearer {TOKEN}x"}):
            assert stranger.post(f"/rules/{path}", json=RECORD, headers=headers).status_code == 401
    assert "/fraud/decide" in holder.post("/rules/decide", json=RECORD).json()["error"]
    document = holder.get("/rules/openapi.json").json()
    validate(document)
    assert document["servers"] == [{"url": "/rules"}]
    conforms(document, "loans.Record", RECORD)
    assert document["components"]["schemas"]["loans.Record"]["properties"]["age"]["maximum"] == 100
    conforms(document, "loans.Answer", holder.post("/rules/loans/decide", json=RECORD).json())
    service.close()
    sizes = {each.name: len(each.read_text().splitlines()) for each in tmp_path.iterdir()}
    assert sizes == {"log.loans.jsonl": 1, "log.fraud.jsonl": 0}


def test_run_diff_and_drift_read_the_log(client, cli, tmp_path):
    log, cases = tmp_path / "log.jsonl", kb.make_cases(FRAUD)
    served = client(FRAUD, log=log)
    served.post("/decide", json=[case.record | {"password": "secret"} for case in cases])
    served.post("/decide", json=[cases.cases[0].record, {"amount": "much"}])
    assert "secret" not in log.read_text() and (os.name != "posix" or log.stat().st_mode & 0o077 == 0)
    assert kb.load(FRAUD).predict(log).fillna("").tolist() == [
        case.expected["action"] or "" for case in cases
    ]
    assert cli("run", FRAUD, log).out.count("\n") == len(cases) + 1
    (tmp_path / "new.rules").write_text(FRAUD.read_text().replace("amount > 50 ", "amount > 60 "))
    assert cli("diff", FRAUD, tmp_path / "new.rules", "--data", log, "--work-limit", 100_000).code == 1
    assert cli("drift", FRAUD, log, "--baseline", log).code == 0


def test_a_bad_value_of_an_input_that_no_rule_needs_does_not_spoil_the_log(client, cli, tmp_path):
    path, log = tmp_path / "f.rules", tmp_path / "log.jsonl"
    path.write_text(
        "INPUT x: NUMBER\nINPUT age: INTEGER\nINPUT job: TEXT\nIF x > 1 THEN y = a\nDEFAULT y = b\n"
    )
    spares = [{"age": each} for each in ("old", True, [1], " 7", 8)]
    spares += [{"AGE": 9, "job": {"password": "secret"}}]
    answers = client(path, log=log).post("/decide", json=[{"x": 2} | each for each in spares]).json()
    assert [each["outputs"] for each in answers] == [{"y": "a"}] * 6
    assert [json.loads(line)["age"] for line in log.read_text().splitlines()] == [None, None, None, 7, 8, 9]
    assert "secret" not in log.read_text()
    assert [cli("test", path, log).code, cli("drift", path, log, "--baseline", log).code] == [0, 0]


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_no_decision_is_given_that_cannot_be_logged(client, tmp_path):
    (tmp_path / "log.jsonl").symlink_to("/dev/full")
    assert client(LOANS, log=tmp_path / "log.jsonl").post("/decide", json=RECORD).status_code == 503


def test_a_file_with_a_model(client, tmp_path):
    shutil.copy(ROOT / "examples/loans.csv", tmp_path)
    model = kb.learn(tmp_path / "loans.csv", "loan", "bayes")
    model.save(tmp_path / "m.model.json")
    (tmp_path / "f.rules").write_text('MODEL m FROM "m.model.json"\nDEFAULT loan FROM m\n')
    record = {
        "age": 30,
        "income": 900,
        "debt": 20000,
        "housing": "rent",
        "years_employed": 0,
        "late_payments": 4,
    }
    answer = client(tmp_path / "f.rules").post("/decide", json=record).json()
    assert answer["outputs"] == {"loan": model.decide(record).value}
    kb.learn(tmp_path / "loans.csv", "loan", "bayes", smoothing=5).save(tmp_path / "m.model.json")
    assert WatchedFile(tmp_path / "f.rules", strict=False).edition.version != answer["version"]


def test_changes_to_a_file_and_to_what_it_uses(tmp_path):
    main, part = tmp_path / "f.rules", tmp_path / "part.rules"
    main.write_text('USE "part.rules"\nIF x > limit THEN y = a\nDEFAULT y = b\nEXPECT y = a WHEN x > 10\n')
    part.write_text("INPUT x: NUMBER\nLET limit = 1\n")
    watched = WatchedFile(main, strict=False)

    def after(looks):
        for _ in range(looks):
            watched.look()
        return watched.edition.decide({"x": 3})[0]["outputs"]["y"], bool(watched.refusal)

    assert after(3) == ("a", False)
    part.write_text("INPUT x: NUMBER\nLET limit = 5.0\n")
    assert (after(1), after(1)) == (("a", False), ("b", False))  # it may still be being written at first
    part.write_text("INPUT x: NUMBER\nLET limit = 50\n")
    assert after(2) == ("b", True)
    main.write_text(main.read_text().replace("part", "later"))
    assert after(2) == ("b", True)
    (tmp_path / "later.rules").write_text("INPUT x: NUMBER\nLET limit = 2\n")
    assert after(10) == ("a", False)
    main.unlink()
    assert after(2) == ("a", True)


def test_the_log_line_in_the_docs(client, tmp_path):
    shown = json.loads(
        (ROOT / "docs/service.md").read_text().split("```json decisions.jsonl\n")[1].split("```")[0]
    )
    client(LOANS, log=tmp_path / "log.jsonl").post("/decide", json=RECORD)
    logged = json.loads((tmp_path / "log.jsonl").read_text())
    assert logged == shown | {name: logged[name] for name in ("kb_time", "kb_version")}


def test_an_object_beside_the_inputs_is_ignored(loans):
    assert (
        loans.post("/decide", json=RECORD | {"partner": {"age": 17}}).json()["outputs"]["action"] == "review"
    )


def test_a_get_is_told_to_post(loans):
    response = loans.get("/decide")
    assert (response.status_code, response.headers["allow"]) == (405, "POST")
    assert "POST a record" in response.json()["error"]
