"""Edit rules in the browser, and see at once what they do. See docs/workbench.md.

  kb edit loans.rules --data loans.csv    edit a file, measured on a table
  kb edit loans.csv                       start from a table, and learn rules
  kb edit                                 choose one of the examples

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


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", nargs="?", metavar="FILE", help="a rule file, or a table to learn from")
    add("--data", help="a table to measure the rules on; FILE may then be new")
    add("--target", metavar="COL", help="the column of true values, if not named as a decision")
    add("--port", type=int, help="by default 7853, or a free one if that is taken")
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
