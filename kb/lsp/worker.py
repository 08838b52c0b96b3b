"""The process that proves: a line of JSON in for each text, and a line of findings out."""

import json
from pathlib import Path

from kb.lsp.process import answer_lines
from kb.lsp.proofs import proofs


def serve() -> None:
    answer_lines(_answer, niceness=10)


def _answer(question: bytes) -> bytes:
    asked = json.loads(question)
    return json.dumps(proofs(asked["text"], Path(asked["folder"]))).encode()
