import http.client
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


class Server:
    """`kb serve` in a process of its own, on a free port of loopback."""

    def __init__(self, *arguments, **environment):
        command = [sys.executable, "-m", "kb", "serve", *map(str, arguments), "--port", "0"]
        environment = {k: v for k, v in os.environ.items() if k != "KB_TOKEN"} | environment
        self.process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, cwd=ROOT, env=environment)
        first = self.process.stderr.readline()
        self.port = int(re.search(r"http://127\.0\.0\.1:(\d+)/", first)[1])

    def connect(self):
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)

    def ask(self, path, body=None, **headers):
        connection = self.connect()
        try:
            connection.request("GET" if body is None else "POST", path, body and json.dumps(body), headers)
            response = connection.getresponse()
            return response.status, json.loads(response.read())
        finally:
            connection.close()


@pytest.fixture
def serve():
    servers = []

    def start(*arguments, **environment):
        servers.append(Server(*arguments, **environment))
        return servers[-1]

    yield start
    for server in servers:
        server.process.kill()
        server.process.communicate()
