"""The ASGI app: routes, access, and the thread that watches the files."""

import re
from collections.abc import Sequence
from contextlib import suppress
from http import HTTPStatus
from pathlib import Path
from threading import Event, Thread

from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route, Router
from starlette.types import Receive, Scope, Send

from kb.model import OptionError
from kb.serving.access import Access
from kb.serving.decision_log import DecisionLog
from kb.serving.endpoints import Endpoints, Limits
from kb.serving.openapi import description
from kb.serving.refusal import Refusal, json_response
from kb.serving.watching import WatchedFile

_SECONDS_BETWEEN_LOOKS = 0.25


class Service:
    """The decision service, as an ASGI app. `kb.service` makes one."""

    def __init__(
        self, paths: Sequence[Path], log: Path | None, token: str | None, strict: bool, limits: Limits
    ) -> None:
        self.access, self._limits, self._secured = Access(token), limits, token is not None
        watched = {name: WatchedFile(path, strict) for name, path in _by_name(paths).items()}
        self.files: dict[str, Endpoints] = {}
        for name, each in watched.items():
            # Each file has its own inputs, so each needs its own table.
            path = log.with_suffix(f".{name}{log.suffix}") if log and len(paths) > 1 else log
            self.files[name] = Endpoints(each, DecisionLog(path) if path else None, limits)
        self.prefixes = {name: f"/{name}" if len(paths) > 1 else "" for name in self.files}
        routes = [
            Route(f"{prefix}/{endpoint.__name__}", endpoint, methods=["POST"])
            for name, each in self.files.items()
            for prefix in dict.fromkeys([self.prefixes[name], f"/{name}"])
            for endpoint in (each.decide, each.explain)
        ]
        routes += [Route(each.path, _needs_post) for each in routes]
        routes += [Route("/health", self._health), Route("/openapi.json", self._openapi)]
        self._router = Router(routes, redirect_slashes=False, default=self._not_found)
        self._closed = Event()
        self._watcher: Thread | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # A mounted app is told of no start-up, and a server may fork after it has made the app.
        if self._watcher is None:
            self._watcher = Thread(target=self._watch, name="kb-watcher", daemon=True)
            self._watcher.start()
        try:
            if scope["type"] == "http" and not scope["path"].endswith("/health"):
                self.access.require(scope)
            await self._router(scope, receive, send)
        except Refusal as refusal:
            await refusal.response()(scope, receive, send)
        except ClientDisconnect:
            return

    def close(self) -> None:
        """Stops watching the files, and closes the logs. Nothing is lost without it."""
        self._closed.set()
        if self._watcher is not None:
            self._watcher.join(_SECONDS_BETWEEN_LOOKS)  # a long check is not waited for
        for each in self.files.values():
            if each.log:
                each.log.close()

    def _watch(self) -> None:
        while not self._closed.wait(_SECONDS_BETWEEN_LOOKS):
            for each in self.files.values():
                if each.log:
                    with suppress(OSError):  # the lines go on to the old file meanwhile
                        each.log.follow()
                each.watched.look()

    async def _health(self, request: Request) -> Response:
        files = {
            name: {"version": each.watched.edition.version, "stale": bool(each.watched.refusal)}
            for name, each in self.files.items()
        }
        return json_response({"status": "ok", "files": files})

    async def _openapi(self, request: Request) -> Response:
        editions = {self.prefixes[name]: (name, each.watched.edition) for name, each in self.files.items()}
        root = request.scope.get("root_path", "")
        return json_response(description(editions, self._limits, self._secured, root))

    async def _not_found(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._router.not_found(scope, receive, send)
        known = [f"{prefix}/{job}" for prefix in self.prefixes.values() for job in ("decide", "explain")]
        self.access.require(scope)
        raise Refusal(HTTPStatus.NOT_FOUND, f"the paths are {', '.join(known)}, /health and /openapi.json")


async def _needs_post(request: Request) -> Response:
    """For whoever opens the address that `kb serve` prints."""
    raise Refusal(HTTPStatus.METHOD_NOT_ALLOWED, "POST a record here as JSON; /openapi.json lists its inputs")


def _by_name(paths: Sequence[Path]) -> dict[str, Path]:
    """A file's name in a URL is its own, without the ending."""
    if not paths or Path("-") in paths:
        raise OptionError(
            "the service needs the path of at least one rule file, and cannot read standard input"
        )
    names: dict[str, Path] = {}
    for path in paths:
        name = re.sub(r"[^A-Za-z0-9_.-]", "_", path.stem)
        if name in names:
            raise OptionError(f"{names[name]} and {path} would both be served as /{name}; rename one")
        names[name] = path
    return names
