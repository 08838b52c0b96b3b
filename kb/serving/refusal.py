"""A request that gets no decision, and JSON responses."""

from collections.abc import Mapping
from http import HTTPStatus

import msgspec
from starlette.responses import Response

_REQUIRED_HEADERS = {
    HTTPStatus.UNAUTHORIZED: {"WWW-Authenticate": "Bearer"},
    HTTPStatus.METHOD_NOT_ALLOWED: {"Allow": "POST"},
}


def json_response(content: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(msgspec.json.encode(content), status, headers, "application/json")


class Refusal(Exception):
    def __init__(self, status: HTTPStatus, message: str, field: str | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.field = field
        self.index: int | None = None  # of the record, in a list

    def response(self) -> Response:
        content = {"error": str(self), "field": self.field, "index": self.index}
        return json_response(content, self.status, _REQUIRED_HEADERS.get(self.status))
