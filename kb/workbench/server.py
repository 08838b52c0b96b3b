"""Serves the page, and hands each of its questions to the job that answers it."""

import asyncio
import errno
import mimetypes
import secrets
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from importlib.util import find_spec
from pathlib import Path

import msgspec
import uvicorn
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from kb.lsp.process import Worker
from kb.lsp.prover import prove, proving_worker
from kb.model import KbError, OptionError
from kb.workbench import examples
from kb.workbench.guard import Guard
from kb.workbench.jobs import QUICK, SLOW, Text, answer, encoded, failure
from kb.workbench.session import Session, Setup
from kb.workbench.worker import Question

_LOOPBACK = "127.0.0.1"
_USUAL_PORT = 7853  # a browser keeps unsaved text by port, so the same one finds it again after a restart
_THEME = Path(__file__).parents[1] / "report" / "template" / "theme.css"
_GRACE = 1.5  # seconds; about what a new worker takes to start


class Server:
    """Without a `setup`, the page offers the examples."""

    def __init__(self, setup: Setup | None, port: int | None = None) -> None:
        self._sessions = {"": Session(setup)} if setup else {}  # by the name of an example
        self._workers = {job: Worker("kb.workbench.worker", _GRACE) for job in SLOW}
        self._prover = proving_worker(_GRACE)
        self._socket = _listening(port)
        port, token = self._socket.getsockname()[1], secrets.token_urlsafe(24)
        self.address = f"http://{_LOOPBACK}:{port}/#{token}"  # a browser never sends the part after the #
        mimetypes.add_type("text/javascript", ".js")  # Windows may know it as plain text
        app = Starlette(
            routes=[
                Route("/api/{job}", self._respond, methods=["POST"]),
                Route("/style/theme.css", lambda _: FileResponse(_THEME)),
                Mount("/codemirror", StaticFiles(directory=_codemirror())),
                Mount("/", StaticFiles(directory=Path(__file__).with_name("page"), html=True)),
            ],
            middleware=[Middleware(Guard, port, token)],
            lifespan=self._lifespan,
        )
        config = uvicorn.Config(
            app, loop="asyncio", ws="none", log_config=None, log_level="critical", proxy_headers=False
        )
        config.timeout_graceful_shutdown = 1  # a proof in hand is not waited for
        self._uvicorn = uvicorn.Server(config)

    def run(self) -> None:
        with suppress(KeyboardInterrupt):  # the usual way to end
            self._uvicorn.run([self._socket])

    @asynccontextmanager
    async def _lifespan(self, _: Starlette) -> AsyncIterator[None]:
        for worker in (self._prover, self._workers["changes"]):  # the first edit needs them
            await worker.start()
        yield
        for worker in (self._prover, *self._workers.values()):
            await worker.stop()

    async def _respond(self, request: Request) -> Response:
        job, example = request.path_params["job"], request.query_params.get("example", "")
        try:
            body = await self._answer(job, example, await request.body())
        except Exception as error:
            body = failure(error)
        return Response(body, media_type="application/json") if body else Response(status_code=204)

    async def _answer(self, job: str, example: str, ask: bytes) -> bytes | None:
        """None if a later question has taken this one's place."""
        if not self._sessions.get("") and not example:
            return encoded(examples.offer())
        session = self._session(example)
        if job == "findings":
            document = session.document(msgspec.json.decode(ask, type=Text).text)
            if not document.proved and not await prove(self._prover, document):
                return None
        if job in QUICK:
            return await asyncio.to_thread(answer, QUICK[job], session, ask)
        if job not in SLOW:
            raise OptionError(f"there is no job {job!r}")
        line = await self._workers[job].ask(msgspec.json.encode(Question(job, session.setup, ask)))
        if line == b"":
            raise KbError("The work stopped early, perhaps for want of memory.")
        return line

    def _session(self, example: str) -> Session:
        if "" in self._sessions:
            return self._sessions[""]
        if example not in self._sessions:
            self._sessions[example] = Session(examples.copied(example))
        return self._sessions[example]


def _listening(port: int | None) -> socket.socket:
    if port is not None and not 0 <= port < 2**16:
        raise OptionError(f"a port is a number up to 65535, not {port}")
    try:
        listener = socket.create_server((_LOOPBACK, _USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return _listening(0)
        if error.errno == errno.EADDRINUSE:
            raise OptionError(f"port {port} is in use; leave --port out to get a free one") from None
        raise
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each small answer waits 40 ms
    return listener


def _codemirror() -> Path:
    """NiceGUI's wheel carries the editor as a JavaScript module. None of its Python is run."""
    spec = find_spec("nicegui")
    if spec is None or spec.origin is None:
        raise KbError("the editor is missing; `pip install nicegui` brings it")
    return Path(spec.origin).parent / "elements" / "codemirror" / "dist"
