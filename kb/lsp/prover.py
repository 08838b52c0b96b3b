"""Proves open documents in another process, whenever typing pauses."""

import asyncio
import json
from collections.abc import Callable
from typing import TYPE_CHECKING

from kb.lsp.document import Document
from kb.lsp.process import Worker
from kb.model import Finding

if TYPE_CHECKING:  # the server itself never loads the solver
    from kb.lsp.proofs import Proofs

_PAUSE = 0.15  # seconds without a keystroke before a proof starts
_GRACE = 0.3
_STOPPED = Finding("undecided", "warning", "the proofs stopped early")


class Prover:
    """Proves one document at a time, the latest first. `done` gets each once it holds its findings."""

    def __init__(self, done: Callable[[Document], None]) -> None:
        self.done = done
        self._waiting: dict[str, Document] = {}  # by URI
        self._changed = asyncio.Event()
        self._current: str | None = None  # the URI of the document being proved
        self._worker = proving_worker()
        self._task: asyncio.Task[None] | None = None

    def submit(self, document: Document) -> None:
        self.forget(document.uri)
        self._waiting[document.uri] = document
        self._changed.set()
        self._task = self._task or asyncio.ensure_future(self._work())

    def forget(self, uri: str) -> None:
        self._waiting.pop(uri, None)
        if uri == self._current:
            self._worker.outdate()

    async def _work(self) -> None:
        try:
            while True:
                await self._worker.start()
                if not self._waiting:
                    await self._changed.wait()
                while self._changed.is_set():  # until typing pauses
                    self._changed.clear()
                    await asyncio.sleep(_PAUSE)
                if self._waiting:
                    self._current, latest = self._waiting.popitem()
                    if await prove(self._worker, latest):
                        self.done(latest)
        finally:
            await self._worker.stop()


def proving_worker(grace: float = _GRACE) -> Worker:
    return Worker("kb.lsp.worker", grace)


async def prove(worker: Worker, document: Document) -> bool:
    """Gives the document its findings, unless the question is outdated first."""
    line = await worker.ask(json.dumps({"text": document.text, "folder": str(document.folder)}).encode())
    if line is None:
        return False
    if line:
        proofs: Proofs = json.loads(line)
        document.findings = [Finding(**fields) for fields in proofs["findings"]]
        document.overlaps = dict(proofs["overlaps"])
        document.conclusions = proofs["conclusions"]
    else:
        document.findings = [_STOPPED]
    document.proved = True
    return True
