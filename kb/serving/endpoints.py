"""The endpoints of one rule file."""

from dataclasses import dataclass
from http import HTTPStatus
from typing import Any

import anyio
import msgspec
from starlette.requests import Request
from starlette.responses import Response

from kb.model import OptionError
from kb.progress import log
from kb.serving.decision_log import DecisionLog, log_line
from kb.serving.edition import Edition
from kb.serving.refusal import Refusal, json_response
from kb.serving.watching import WatchedFile

MAX_BODY, MAX_BATCH = 1_000_000, 1_000
_SMALL_BODY = 8_000  # bytes; a larger one is decided in a thread, so that others need not wait for it
_TOO_LARGE = HTTPStatus.REQUEST_ENTITY_TOO_LARGE


@dataclass(frozen=True)
class Limits:
    max_body: int = MAX_BODY  # bytes
    max_batch: int = MAX_BATCH  # records

    def __post_init__(self) -> None:
        for name, limit in vars(self).items():
            if type(limit) is not int or limit < 1:
                raise OptionError(f"{name} must be a whole number from 1, not {limit!r}")


class Endpoints:
    def __init__(self, watched: WatchedFile, decisions: DecisionLog | None, limits: Limits) -> None:
        self.watched, self.log, self.limits = watched, decisions, limits
        self._provers = anyio.CapacityLimiter(1)  # explanations queue up, and leave time for decisions

    async def decide(self, request: Request) -> Response:
        body, edition = await self._body(request), self.watched.edition
        if len(body) <= _SMALL_BODY and not edition.base.file.models:
            return self._decided(edition, body)
        return await anyio.to_thread.run_sync(self._decided, edition, body)

    async def explain(self, request: Request) -> Response:
        record, query = _parsed(await self._body(request)), request.query_params
        options = query.get("decision"), query.get("why_not"), query.getlist("fixed")
        explain = self.watched.edition.explain
        return json_response(await anyio.to_thread.run_sync(explain, record, *options, limiter=self._provers))

    def _decided(self, edition: Edition, body: bytes) -> Response:
        given = _parsed(body)
        records = given if type(given) is list else [given]
        if len(records) > self.limits.max_batch:
            raise Refusal(_TOO_LARGE, f"a list may hold at most {self.limits.max_batch:,} records")
        answers: list[dict[str, Any]] = []
        lines = []
        for record in records:
            try:
                answer, trace = edition.decide(record)
            except Refusal as refusal:
                refusal.index = len(answers) if records is given else None
                raise
            answers.append(answer)
            if self.log:
                lines.append(log_line(edition, record, answer, trace))
        response = json_response(answers if records is given else answers[0])
        if self.log:
            try:
                self.log.write(lines)
            except OSError as error:
                log.error(f"kb: {self.log.path}: {error.strerror}")
                message = "the log cannot be written, so no decision is given"
                raise Refusal(HTTPStatus.SERVICE_UNAVAILABLE, message) from None
        return response

    async def _body(self, request: Request) -> bytes:
        body = bytearray()
        async for chunk in request.stream():
            body += chunk
            if len(body) > self.limits.max_body:
                raise Refusal(_TOO_LARGE, f"a body may hold at most {self.limits.max_body:,} bytes")
        return bytes(body)


def _parsed(body: bytes) -> Any:
    try:
        return msgspec.json.decode(body)
    except (ValueError, RecursionError) as error:
        reason = "it is nested too deeply" if isinstance(error, RecursionError) else error
        raise Refusal(HTTPStatus.BAD_REQUEST, f"the body cannot be read as JSON: {reason}") from None
