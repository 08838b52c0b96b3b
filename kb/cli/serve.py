"""Answer decisions over HTTP.

POST a record as JSON to /decide or /explain. GET /openapi.json describes the
service, and /health says whether it is up. With several files, each has its
name in the path, as in /loans/decide.

When a file changes, the new version is used as soon as it passes `kb check`.
To serve other machines you need a token, in KB_TOKEN or --token-file.
"""

import argparse
import os
from contextlib import closing
from pathlib import Path

from kb.api.serving import service
from kb.cli.status import FINE
from kb.model import OptionError
from kb.serving.access import is_loopback
from kb.serving.endpoints import MAX_BATCH, MAX_BODY
from kb.serving.server import listen, run_server

EXAMPLES = {
    "Serve a file on this machine, and keep a log of its decisions": (
        "kb serve loans.rules --log decisions.jsonl"
    ),
}


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help="rule files")
    add("--port", type=int, default=8000, help="the port; 0 takes any free one (default: %(default)s)")
    add("--host", default="127.0.0.1", metavar="ADDRESS", help="where to listen (default: %(default)s)")
    add("--token-file", metavar="FILE", help="a file with the token that callers must send")
    add("--log", metavar="FILE", help="add each decision to this .jsonl file, which run, diff and drift read")
    add(
        "--strict",
        action="store_true",
        help="refuse a record with a value that its INPUT line does not allow",
    )
    add(
        "--max-body",
        type=int,
        default=MAX_BODY,
        metavar="BYTES",
        help="the largest request allowed (default: %(default)s)",
    )
    add(
        "--max-batch",
        type=int,
        default=MAX_BATCH,
        metavar="N",
        help="the most records in one request (default: %(default)s)",
    )


def run(args: argparse.Namespace) -> int:
    token = os.environ.get("KB_TOKEN")
    if args.token_file:
        token = Path(args.token_file).read_text("utf-8-sig", "replace").strip()
    if token is None and not is_loopback(args.host):
        raise OptionError(
            f"other machines can reach {args.host!r}, so it needs a token: KB_TOKEN or --token-file"
        )
    limits = {"max_body": args.max_body, "max_batch": args.max_batch}
    with (
        closing(service(args.files, log=args.log, token=token, strict=args.strict, **limits)) as app,
        listen(args.host, args.port) as listener,
    ):
        run_server(app, listener)
    return FINE
