"""A process that answers one question at a time, so that slow work can be stopped and holds nothing up."""

import asyncio
import os
import sys
from asyncio.subprocess import DEVNULL, PIPE, Process
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from threading import Thread

_START = "import sys; sys.path.append(sys.argv[1]); from {module} import serve; serve()"
_LONGEST_ANSWER = 2**28  # bytes


class Worker:
    """Runs `serve` of a module, which calls `answer_lines`.

    An outdated question has `grace` seconds to end, which is cheaper than a new process.
    """

    def __init__(self, module: str, grace: float) -> None:
        self._module, self._grace = module, grace
        self._process: Process | None = None
        self._turn = asyncio.Lock()
        self._outdated = asyncio.Event()  # of the latest question

    async def start(self) -> Process:
        if self._process is None:
            # -P keeps the editor's folder off the import path: opening a folder must not run code from it.
            script, home = _START.format(module=self._module), str(Path(__file__).parents[2])
            self._process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-c", script, home),
                stdin=PIPE,
                stdout=PIPE,
                stderr=DEVNULL,
                limit=_LONGEST_ANSWER,
            )
        return self._process

    def outdate(self) -> None:
        self._outdated.set()

    async def ask(self, question: bytes) -> bytes | None:
        """The answer; empty if the process died, and None if `outdate` or another question came first."""
        self.outdate()
        outdated = self._outdated = asyncio.Event()
        async with self._turn:
            if outdated.is_set():
                return None
            answer = asyncio.ensure_future(_exchange(await self.start(), question))
            dropped = asyncio.ensure_future(outdated.wait())
            await asyncio.wait([answer, dropped], return_when=asyncio.FIRST_COMPLETED)
            dropped.cancel()
            await asyncio.wait([answer], timeout=self._grace)
            line = answer.result() if answer.done() else b""
            if not line:
                answer.cancel()
                await self.stop()
        return None if outdated.is_set() else line

    async def stop(self) -> None:
        process, self._process = self._process, None
        if process is not None:
            with suppress(ProcessLookupError):
                process.kill()
            await process.wait()


async def _exchange(process: Process, question: bytes) -> bytes:
    assert process.stdin and process.stdout
    process.stdin.write(question + b"\n")
    with suppress(ConnectionError):
        await process.stdin.drain()
    return await process.stdout.readline()


def answer_lines(answer: Callable[[bytes], bytes], niceness: int) -> None:
    """The worker's side: a line in for each question, and a line out."""
    if hasattr(os, "nice"):
        os.nice(niceness)  # typing comes first
    answers, sys.stdout = sys.stdout.buffer, sys.stderr  # a stray print must not pass for an answer
    questions: SimpleQueue[bytes] = SimpleQueue()
    Thread(target=_listen, args=[questions], daemon=True).start()
    while True:
        answers.write(answer(questions.get()) + b"\n")
        answers.flush()


def _listen(questions: SimpleQueue[bytes]) -> None:
    """On a thread of its own, so that the end of the input is seen during long work too."""
    for line in sys.stdin.buffer:
        questions.put(line)
    os._exit(0)  # the server is gone, so nobody waits for the answer in hand
