"""Runs the service under uvicorn, until Ctrl-C or SIGTERM."""

import errno
import socket
from contextlib import suppress

import uvicorn

from kb.model import OptionError
from kb.progress import log
from kb.serving.app import Service

_SECONDS_TO_PART = 1  # after the signal, answers go on and tell each client to close its connection
_SECONDS_TO_FINISH = 20  # for the requests that are under way then
_BACKLOG = 2048


def listen(host: str, port: int) -> socket.socket:
    if not 0 <= port < 2**16:
        raise OptionError(f"a port is a number up to 65535, not {port}")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=_BACKLOG)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise OptionError(
                f"port {port} is in use; choose another, or --port 0 for any free one"
            ) from None
        raise
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each small answer waits 40 ms
    return listener


def run_server(service: Service, listener: socket.socket) -> None:
    host, port = listener.getsockname()[:2]
    address = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    config = uvicorn.Config(
        service,
        log_level="error",
        access_log=False,
        server_header=False,
        proxy_headers=False,
        ws="none",
        backlog=_BACKLOG,
        timeout_lame_duck=_SECONDS_TO_PART,
        timeout_graceful_shutdown=_SECONDS_TO_FINISH,
    )
    service.access.local_only = True
    for name, each in service.files.items():
        path, version = each.watched.path, each.watched.edition.version
        log.info(f"Serving {path}, version {version}, at {address}{service.prefixes[name]}/decide")
    with suppress(KeyboardInterrupt):  # uvicorn raises the signal again once it has finished
        uvicorn.Server(config).run([listener])
