"""Serve an editor by the Language Server Protocol, over standard input and output. See docs/editors.md."""

import argparse
import os
import signal
import sys


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--stdio", action="store_true", help="the only transport; some editors pass it")


def run(args: argparse.Namespace) -> int:
    from kb.lsp.server import server

    # pygls would wait for its reader, which waits for the editor. The server has nothing to save.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.SIG_DFL)
    with open(os.dup(sys.stdout.fileno()), "wb") as output:  # pygls closes the stream that it is given
        server.start_io(stdout=output)
    return 0
