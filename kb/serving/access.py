"""Who may ask: the holder of the token, or without one, a program on this machine that is no web page."""

import hmac
import ipaddress
from http import HTTPStatus

from starlette.types import Scope

from kb.model import OptionError
from kb.serving.refusal import Refusal

SHORTEST_TOKEN = 16


def is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


class Access:
    def __init__(self, token: str | None) -> None:
        if token is not None and not (len(token) >= SHORTEST_TOKEN and all("!" <= c <= "~" for c in token)):
            raise OptionError(
                f"a token needs at least {SHORTEST_TOKEN} ASCII characters and no spaces; "
                "`openssl rand -hex 24` makes one"
            )
        self._token = None if token is None else token.encode()
        self.local_only = False  # the server sets it; an app that mounts the service answers for its callers
        self._local_host = b"localhost"  # the last one let in, since parsing an address is slow

    def require(self, scope: Scope) -> None:
        headers = dict(scope["headers"])
        if self._token is not None:
            scheme, _, given = headers.get(b"authorization", b"").partition(b" ")
            if scheme.lower() != b"bearer" or not hmac.compare_digest(given.strip(), self._token):
                raise Refusal(HTTPStatus.UNAUTHORIZED, "send the token, as `Authorization: Bearer TOKEN`")
        elif self.local_only and (
            b"origin" in headers or not self._is_local(headers.get(b"host", b"localhost"))
        ):
            # Any web page can post to loopback, and by rebinding its own name can read the answer too.
            message = "without a token, only programs on this machine are served, and no web page"
            raise Refusal(HTTPStatus.FORBIDDEN, message)

    def _is_local(self, host: bytes) -> bool:
        if host != self._local_host:
            text = host.decode("latin-1")
            if not is_loopback(
                text[1:].partition("]")[0] if text.startswith("[") else text.partition(":")[0]
            ):
                return False
            self._local_host = host
        return True
