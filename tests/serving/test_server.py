"""`kb serve` as a real process, on loopback."""

import json
import signal
import socket
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest

import kb
from kb.engine.reply import version_of
from kb.files import write_text

TOKEN = "a-token-for-these-tests"
CLIENTS, MOST_REQUESTS = 8, 100_000
BAD = {1: ('{"n": ', 400), 2: ('{"n": "many"}', 422), 3: (f'"{"x" * 5000}"', 413)}


def rules(modulus):
    return f"INPUT n: INTEGER\nIF n - {modulus} * floor(n / {modulus}) = 0 THEN y = a\nDEFAULT y = b\n"


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGTERM")
def test_reloads_bad_bodies_and_sigterm_lose_no_request_and_no_log_line(serve, tmp_path):
    path, log = tmp_path / "f.rules", tmp_path / "log.jsonl"
    versions = {version_of(kb.parse(rules(m)).file, rules(m)): m for m in (2, 3, 5)}
    path.write_text(rules(2))
    server = serve(path, "--log", log, "--max-body", 1000)
    numbers, answers = count(), {}

    def client():
        """Any error but a refused connection fails the test."""
        connection = server.connect()
        while (n := next(numbers)) < MOST_REQUESTS:
            body, status = BAD.get(n % 20, (json.dumps({"n": n}), 200))
            try:
                connection.request("POST", "/decide", body.encode())
            except ConnectionRefusedError:
                return
            response = connection.getresponse()
            answer = json.loads(response.read())
            assert response.status == status
            if status == 200:
                answers[n] = answer["version"], answer["outputs"]["y"]
            if response.will_close:  # as a load balancer would, it takes its requests elsewhere
                return
            time.sleep(0.005)

    def served():
        return versions[answers[max(list(answers))][0]] if answers else None

    with ThreadPoolExecutor(CLIENTS) as pool:
        clients = [pool.submit(client) for _ in range(CLIENTS)]
        try:
            wait_for(lambda: served() == 2)
            write_text(path, rules(3))
            wait_for(lambda: served() == 3)
            write_text(path, rules(7) + "EXPECT y = a\n")
            wait_for(lambda: server.ask("/health")[1]["files"]["f"]["stale"])
            log.rename(tmp_path / "rotated.jsonl")
            path.write_text(rules(5))
            wait_for(lambda: served() == 5)
        finally:
            server.process.send_signal(signal.SIGTERM)
        for each in clients:
            each.result()
    told = server.process.communicate(timeout=60)[1]
    assert (server.process.returncode, "Traceback" in told, "error[expectation]" in told) == (0, False, True)
    assert all(y == "ab"[bool(n % versions[version])] for n, (version, y) in answers.items())
    lines = [json.loads(line) for each in tmp_path.glob("*.jsonl") for line in each.read_text().splitlines()]
    assert Counter(line["n"] for line in lines) == Counter(list(answers))
    assert {line["n"]: (line["kb_version"], line["predicted_y"]) for line in lines} == answers
    assert log.stat().st_size
    print(f"{next(numbers) - 1:,} requests")


def test_without_a_token_no_web_page_is_served(serve):
    server = serve("rules/parcels.rules")
    assert server.ask("/openapi.json", Host="localhost:1")[0] == 200
    assert server.ask("/decide", {"weight": 1}, Origin="https://example.com")[0] == 403
    assert server.ask("/decide", {"weight": 1}, Host="example.com")[0] == 403


def test_the_token_from_the_environment(serve):
    server = serve("rules/parcels.rules", KB_TOKEN=TOKEN)
    assert server.ask("/decide", {"weight": 1})[0] == 401
    assert server.ask("/decide", {"weight": 1}, Authorization=f"Bearer {TOKEN}", Host="example.com")[0] == 200


def test_what_stops_it_from_starting(cli, tmp_path, monkeypatch):
    monkeypatch.delenv("KB_TOKEN", raising=False)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "f.rules").write_text(rules(2))
    (tmp_path / "wrong.rules").write_text(rules(2) + "EXPECT y = a\n")
    (tmp_path / "token").write_text("short\n")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = ["--port", taken.getsockname()[1]]
        assert "is in use" in cli("serve", "f.rules", *port).err
        monkeypatch.setattr("kb.cli.serve.listen", lambda *_: pytest.fail("it went on to listen"))
        for arguments, message in [
            (["f.rules", "--host", "0.0.0.0"], "needs a token"),
            (["f.rules", "--host", ""], "needs a token"),
            (["f.rules", "--token-file", "token"], "at least 16"),
            (["f.rules", "--log", "f.rules"], "must end in .jsonl"),
            (["f.rules", "--max-batch", "0"], "from 1"),
            (["f.rules", "./f.rules"], "both be served as /f"),
            (["wrong.rules"], "not served until it passes"),
        ]:
            result = cli("serve", *arguments, *port)
            assert (result.code, message in result.err) == (2, True), result.err
