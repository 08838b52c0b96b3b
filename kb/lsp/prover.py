"""Runs proofs in another process, so that a slow one never holds up typing and can be stopped."""

import asyncio
import json
import sys
from asyncio.subprocess import DEVNULL, PIPE, Process
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from kb.lsp.document import Document
from kb.model import Finding

_PAUSE = 0.15  # seconds without a keystroke before a proof starts
_GRACE = 0.3  # an outdated proof may take this long to end, which is cheaper than a new process
# -P keeps the editor's folder off the import path: opening a folder must not run code from it.
_START = "import sys; sys.path.append(sys.argv[1]); from kb.lsp.worker import serve; serve()"


class Prover:
    def __init__(self, done: Callable[[Document], None]) -> None:
        self.done = done
        self._waiting: dict[str, Document] = {}
        self._changed = asyncio.Event()
        self._current: str | None = None
        self._outdated = asyncio.Event()
        self._process: Process | None = None
        self._task: asyncio.Task[None] | None = None

    def submit(self, document: Document) -> None:
        self.forget(document.uri)
        self._waiting[document.uri] = document
        self._changed.set()
        self._task = self._task or asyncio.ensure_future(self._work())

    def forget(self, uri: str) -> None:
        self._waiting.pop(uri, None)
        if uri == self._current:
            self._outdated.set()

    async def _work(self) -> None:
        try:
            while True:
                self._process = self._process or await _started()
                if not self._waiting:
                    await self._changed.wait()
                while self._changed.is_set():
                    self._changed.clear()
                    await asyncio.sleep(_PAUSE)
                if self._waiting:
                    await self._prove(self._process, self._waiting.popitem()[1])
        finally:
            await self._stop()

    async def _prove(self, process: Process, document: Document) -> None:
        self._current = document.uri
        self._outdated.clear()
        answer = asyncio.ensure_future(_ask(process, document))
        outdated = asyncio.ensure_future(self._outdated.wait())
        await asyncio.wait([answer, outdated], return_when=asyncio.FIRST_COMPLETED)
        outdated.cancel()
        await asyncio.wait([answer], timeout=_GRACE)
        line = answer.result() if answer.done() else b""
        if not line:
            answer.cancel()
            await self._stop()
        if not self._outdated.is_set():
            stopped = {"code": "undecided", "severity": "warning", "message": "the proofs stopped early"}
            result: dict[str, Any] = json.loads(line) if line else {"findings": [stopped], "overlaps": []}
            document.findings = [Finding(**each) for each in result["findings"]]
            document.overlaps, document.proved = dict(result["overlaps"]), True
            self.done(document)

    async def _stop(self) -> None:
        process, self._process = self._process, None
        if process is not None:
            with suppress(ProcessLookupError):
                process.kill()
            await process.communicate()


async def _started() -> Process:
    command = sys.executable, "-P", "-c", _START, str(Path(__file__).parents[2])
    return await asyncio.create_subprocess_exec(
        *command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, limit=1 << 28
    )


async def _ask(process: Process, document: Document) -> bytes:
    """The worker's answer; nothing if it died."""
    assert process.stdin and process.stdout
    process.stdin.write(json.dumps({"text": document.text, "folder": str(document.folder)}).encode() + b"\n")
    with suppress(ConnectionError):
        await process.stdin.drain()
    return await process.stdout.readline()
