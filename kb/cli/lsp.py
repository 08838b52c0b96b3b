"""Run the language server, which checks rule files in your editor as you type.

Your editor starts it, and talks to it over standard input and output.
docs/editors.md says how to set that up.
"""

import argparse
import os
import signal
import sys

EXAMPLES = {
    "The command to put in your editor's settings": "kb lsp",
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--stdio", action="store_true", help="changes nothing; some editors pass it")


def run(args: argparse.Namespace) -> int:
    from kb.lsp.server import server

    # pygls would wait for its reader, which waits for the editor. The server has nothing to save.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.SIG_DFL)
    with open(os.dup(sys.stdout.fileno()), "wb") as output:  # pygls closes the stream that it is given
        server.start_io(stdout=output)
    return 0
