"""What the page can ask. A job is a function of the session and of an `ask`, whose annotation checks it."""

from functools import cache
from pkgutil import resolve_name
from typing import Any, get_type_hints

import msgspec

from kb.files import FileError
from kb.model import KbError
from kb.workbench.session import Session

# Jobs are named and not imported, so that a worker loads only the libraries that it needs.
QUICK = {
    "open": "saving:opened",
    "watch": "saving:watch",
    "save": "saving:save",
    "combine": "saving:combine",
    "read": "language:read",
    "complete": "language:complete",
    "hover": "language:hover",
    "fixes": "language:fixes",
    "findings": "language:findings",
    "outline": "outline:outline",
    "figures": "figures:figures",
    "rows": "rows:rows",
    "score": "score:score",
    "cutoff": "score:cutoff",
    "columns": "learning:columns",
}
# Each of these has a process, where a new question stops the one before.
SLOW = {
    "changes": "changes:changes",
    "diagram": "diagram:diagram",
    "download": "diagram:download",
    "case": "case:case",
    "learn": "learning:learn",
    "suggest": "improving:suggest",
    "recount": "improving:recount",
}


class Nothing(msgspec.Struct):
    pass


class Text(msgspec.Struct):
    text: str


def answer(job: str, session: Session, ask: bytes) -> bytes:
    try:
        function, ask_type = _job(job)
        return encoded(function(session, msgspec.json.decode(ask, type=ask_type)))
    except Exception as error:
        return failure(error)


@cache
def _job(name: str) -> tuple[Any, type]:
    function = resolve_name(f"{__name__}.{name}")
    return function, get_type_hints(function)["ask"]


def failure(error: Exception) -> bytes:
    if isinstance(error, OSError) and error.errno:
        error = FileError(error.errno, error.strerror, error.filename)
    known = isinstance(error, KbError | msgspec.DecodeError)
    return encoded(
        {"error": str(error) if known else f"This is a fault in kb ({type(error).__name__}: {error})"}
    )


def encoded(result: object) -> bytes:
    return msgspec.json.encode(result, enc_hook=_plain)


def _plain(value: Any) -> object:
    """The model has its own kinds of str and float, and so has NumPy."""
    if isinstance(value, str):
        return "".join(value)
    return float(value) if isinstance(value, float) else value.item()
