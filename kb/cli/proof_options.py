"""The option of every command that proves something."""

import argparse

from kb.analysis.prover.budget import WORK_LIMIT


def add_work_limit(parser: argparse.ArgumentParser) -> None:
    text = f"give up on a proof after this many steps (default: {WORK_LIMIT:,})"
    parser.add_argument("--work-limit", type=int, default=WORK_LIMIT, metavar="STEPS", help=text)
