"""Edit rules in the browser, and see at once what they do.

The page is served to this computer only. Ctrl-C ends it.
"""

import argparse
import webbrowser
from pathlib import Path
from threading import Thread

from kb.cli.table_options import add_table_options, reading_options
from kb.model import OptionError
from kb.progress import log
from kb.workbench.server import Server
from kb.workbench.session import Setup

EXAMPLES = {
    "Try one of the built-in examples": "kb edit",
    "Start from a table, and learn rules": "kb edit loans.csv",
    "Edit a file, and measure it on a table as you type": "kb edit loans.rules --data loans.csv",
}


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", nargs="?", metavar="FILE", help="a rule file, or a table to learn from")
    add("--data", help="a table to measure the rules on; FILE may then be new")
    add("-t", "--target", metavar="COL", help="the column of right answers (default: the decision's name)")
    add("--port", type=int, help="the port to use (default: 7853, or a free one if that is taken)")
    add("--no-browser", action="store_true", help="only print the page's address")
    add_table_options(parser)


def run(args: argparse.Namespace) -> int:
    if args.file is None and (args.data or args.target):
        raise OptionError("name the rule file too, or start from the table with `kb edit TABLE`")
    reading = reading_options(args) | {"types": args.types}
    setup = None if args.file is None else Setup.of(Path(args.file), args.data, args.target, reading)
    server = Server(setup, args.port)
    print(server.address, flush=True)
    log.info("The workbench is at this address. Ctrl-C ends it.")
    if not args.no_browser:  # some browsers do not return until they are closed
        Thread(target=webbrowser.open, args=[server.address], daemon=True).start()
    server.run()
    return 0
