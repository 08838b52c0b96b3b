"""Requests a second of `kb serve`, beside GoRules ZEN behind FastAPI, with one uvicorn worker each.

It needs wrk on the PATH, and Linux, where it also reads each server's processor time.
"""

import argparse
import json
import os
import re
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.peers import tables
from benchmarks.running import as_text, as_zen, random_rules
from benchmarks.timing import header, row

SCRIPT = """
local bodies, requests, last = {}, {}, 0
for line in io.lines("%s") do bodies[#bodies + 1] = line end
function init()
  for at, body in ipairs(bodies) do
    requests[at] = wrk.format("POST", "/decide", {["Content-Type"] = "application/json"}, body)
  end
end
function request()
  last = last %% #requests + 1
  return requests[last]
end
"""
PEER = "ZEN behind FastAPI"


def workload():
    [(_, adult)] = tables("speed", ["adult"])
    adult = adult.iloc[:, :-1].rename(columns=lambda name: name.replace("-", "_"))
    records = adult.dropna().head(2000).to_json(orient="records", lines=True).splitlines()
    return random_rules(adult, 300, lengths=(10, 10)), list(adult.columns), records


def serve_peer(port):
    """The quickest plain use of FastAPI: no validation, no thread, and no encoder for the result."""
    import uvicorn
    from fastapi import FastAPI, Request
    from fastapi.responses import JSONResponse

    app, decision = FastAPI(), as_zen(*workload()[:2])

    @app.post("/decide")
    async def decide(request: Request):
        return JSONResponse({"outputs": decision.evaluate(await request.json())["result"]})

    uvicorn.run(app, port=port, log_level="error", access_log=False, server_header=False, proxy_headers=False)


@contextmanager
def started(*arguments):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    process = subprocess.Popen([sys.executable, "-m", *map(str, arguments), "--port", str(port)])
    try:
        while process.poll() is None:
            with suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", port)):
                break
            time.sleep(0.2)
        yield process.pid, port
    finally:
        process.terminate()
        process.wait()


def decisions(port, records):
    connection = HTTPConnection("127.0.0.1", port)
    for record in records:
        connection.request("POST", "/decide", record.encode())
        yield json.load(connection.getresponse())["outputs"]


def processor_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def measured(pid, port, script, seconds):
    """Requests a second, and the server's microseconds for one."""
    before = processor_seconds(pid)
    command = ["wrk", "-t1", "-c16", f"-d{seconds}s", "-s", script, f"http://127.0.0.1:{port}"]
    printed = subprocess.check_output(command, text=True)
    assert "Non-2xx" not in printed and "Socket errors" not in printed, printed
    requests = int(re.search(r"(\d+) requests in", printed)[1])
    return float(re.search(r"Requests/sec: +(\S+)", printed)[1]), (
        processor_seconds(pid) - before
    ) / requests * 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=3)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--port", type=int, help="only serve the peer, on this port")
    args = parser.parse_args()
    if args.port:
        return serve_peer(args.port)
    rules, _, records = workload()
    with TemporaryDirectory() as name, ExitStack() as stack:
        file, bodies, script = (Path(name) / each for each in ("f.rules", "bodies", "script.lua"))
        file.write_text(as_text(rules))
        bodies.write_text("\n".join(records))
        script.write_text(SCRIPT % bodies)
        commands = {
            PEER: ["benchmarks.serving"],
            "`kb serve`": ["kb", "serve", file],
            "`kb serve --log`": ["kb", "serve", file, "--log", file.with_suffix(".jsonl")],
        }
        servers = {title: stack.enter_context(started(*command)) for title, command in commands.items()}
        expected, *ours = (list(decisions(port, records[:300])) for _, port in servers.values())
        assert all(each == expected for each in ours)
        rounds = [
            {title: measured(*server, script, args.seconds) for title, server in servers.items()}
            for _ in range(args.rounds)
        ]
    medians = {
        title: [*map(median, zip(*(each[title] for each in rounds), strict=True))] for title in servers
    }
    header("Server", "Requests a second", "Ratio", "Processor time for one", "Ratio")
    for title, (rate, cost) in medians.items():
        peer_rate, peer_cost = medians[PEER]
        row(title, f"{rate:,.0f}", f"{rate / peer_rate:.1f}x", f"{cost:.0f} µs", f"{peer_cost / cost:.1f}x")
    return None


if __name__ == "__main__":
    main()
