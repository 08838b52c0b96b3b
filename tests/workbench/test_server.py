"""The guard, on a workbench that the test starts."""

from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from kb.cli.main import main
from tests.workbench.bench import serving


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    (folder / "own.rules").write_text("IF secret > 1 THEN y = a")
    with serving(folder, "own.rules") as address:
        yield urlsplit(address)


def request(address, method, path, **headers):
    connection = HTTPConnection(address.hostname, address.port)
    connection.request(method, path, b"{}" if method == "POST" else None, headers)
    with connection.getresponse() as response:
        return response.status, response.read().decode(), response.headers


def test_only_its_own_page_with_the_token_gets_the_file(address):
    own = {"Authorization": f"Bearer {address.fragment}", "Origin": f"http://{address.netloc}"}
    assert address.hostname == "127.0.0.1"
    assert "secret" in request(address, "POST", "/api/open", **own)[1]
    for wrong in [
        {"Authorization": ""},
        {"Authorization": "Bearer é"},
        {"Origin": "http://other.invalid"},
        {"Origin": "null"},
        {"Host": f"other.invalid:{address.port}", "Origin": f"http://other.invalid:{address.port}"},
    ]:
        assert request(address, "POST", "/api/open", **own | wrong)[0] == 403
    assert "missing required field" in request(address, "POST", "/api/save", **own)[1]


def test_a_get_gives_only_the_page(address):
    status, _, headers = request(address, "GET", "/")
    assert status == 200 and "default-src 'self'" in headers["Content-Security-Policy"]
    assert "--accent:" in request(address, "GET", "/style/theme.css")[1]
    for path in ("/api/open", "/own.rules", "/../server.py", "/codemirror/../codemirror.py"):
        assert request(address, "GET", path)[0] == 404


def test_a_port_in_use_is_refused_in_words(address, capsys):
    assert main(["edit", "--port", str(address.port), "--no-browser"]) == 2
    assert "is in use" in capsys.readouterr().err
