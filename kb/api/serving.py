"""The decision service, for a user's own server or app."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from kb.calls import public
from kb.files import StrPath
from kb.model import OptionError
from kb.serving.app import Service
from kb.serving.endpoints import MAX_BATCH, MAX_BODY, Limits


@public
def service(
    files: StrPath | Sequence[StrPath],
    *,
    log: StrPath | None = None,
    token: str | None = None,
    strict: bool = False,
    max_body: int = MAX_BODY,
    max_batch: int = MAX_BATCH,
) -> Service:
    """Makes the web service that `kb serve` runs, for use in your own server.

    >>> from starlette.applications import Starlette
    >>> app = Starlette()
    >>> app.mount("/rules", kb.service("rules/loans.rules"))

    Args:
        files: The path of a rule file, or several. A changed file is used once it passes `check`.
        log: A .jsonl file, to which each decision is added.
        token: What callers must send as `Authorization: Bearer`. Without one, your app must guard it.
        strict: Refuses a record with a value outside its declared type, or a blank in a required input.
        max_body: The most bytes in a request.
        max_batch: The most records in a list.

    Returns:
        An ASGI app. If a file fails `check`, it raises RuleError instead.
    """
    paths: Any = files if isinstance(files, list | tuple) else [files]
    if not all(isinstance(path, str | os.PathLike) for path in paths):
        raise OptionError("the service watches files, so it needs their paths; `save` writes a rule base")
    limits = Limits(max_body, max_batch)
    return Service(list(map(Path, paths)), None if log is None else Path(log), token, strict, limits)
