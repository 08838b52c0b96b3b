"""Serve an editor by the Language Server Protocol, over standard input and output. See docs/editors.md."""

import argparse


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--stdio", action="store_true", help="the only transport; some editors pass it")


def run(args: argparse.Namespace) -> int:
    from kb.lsp.server import server

    server.start_io()
    return 0
