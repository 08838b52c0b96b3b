"""The `kb` command: picks a subcommand, and turns every failure into a message.

A subcommand is a module of this package with `configure(parser)` and `run(args)`. Its help starts with its
docstring and ends with its `EXAMPLES`.
"""

import argparse
import atexit
import gc
import io
import logging
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from keyword import iskeyword

import kb
from kb.cli.help import COMMANDS, complete_help, overview, unknown_command
from kb.cli.status import INTERRUPTED, PIPE_CLOSED, UNUSABLE
from kb.cli.unknown_options import refuse_unknown_options
from kb.model import KbError, OptionError, RuleError
from kb.model.spelling import printable
from kb.progress import log


def main(argv: Sequence[str] | None = None) -> int:
    """Runs a command and returns its exit status. Without `argv`, it takes the process for its own."""
    owns_process = argv is None
    if owns_process:
        _set_up_process()
    with _notes_shown():
        return _run_reporting_errors(list(sys.argv[1:] if argv is None else argv), owns_process)


@contextmanager
def _notes_shown() -> Iterator[None]:
    handler, level = logging.StreamHandler(), log.level
    handler.setFormatter(_PrintableFormatter())
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)


def _run_reporting_errors(argv: list[str], owns_process: bool) -> int:
    try:
        try:
            return _dispatch(argv)
        finally:
            sys.stdout.flush()  # a full disk or a closed pipe may show only now
    except SystemExit as stop:  # argparse ends this way, after its own message
        return stop.code if isinstance(stop.code, int) else UNUSABLE
    except RuleError as error:
        log.error(str(error))
    except BrokenPipeError:
        _drop_output()
        return PIPE_CLOSED
    except KbError as error:
        log.error(f"kb: {error}")
    except KeyboardInterrupt:
        log.error("kb: interrupted")
        return INTERRUPTED
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        log.error(f"kb: {place}{error.strerror or error}")
        if owns_process:
            _drop_output()
    except MemoryError:
        log.error("kb: out of memory")
    except Exception as error:
        if os.environ.get("KB_DEBUG"):
            raise
        log.error(f"kb: this is a fault in kb ({type(error).__name__}: {error}); KB_DEBUG=1 shows where")
    return UNUSABLE


def _dispatch(argv: list[str]) -> int:
    if not argv:
        print(overview(), file=sys.stderr)
        return UNUSABLE
    name, *rest = argv
    if name in ("-h", "--help", "help"):
        if rest and rest[0] in COMMANDS:
            return _dispatch([*rest, "--help"])
        print(overview())
        return 0
    if name == "--version":
        print(f"rulewright {kb.__version__}")
        return 0
    if name not in COMMANDS:
        raise KbError(unknown_command(name))
    command = import_module(f"kb.cli.{name}_" if iskeyword(name) else f"kb.cli.{name}")
    parser = argparse.ArgumentParser(
        f"kb {name}",
        description=command.__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    command.configure(parser)
    if hasattr(command, "configure_further"):  # options that depend on other options
        command.configure_further(parser, rest)
    complete_help(parser, command.EXAMPLES)
    refuse_unknown_options(parser, rest, name, parser.prog)
    args, stray = parser.parse_known_intermixed_args(rest)
    if stray:
        from kb.cli.stray_words import stray_word

        raise OptionError(stray_word(stray[0], args, name))
    status: int = command.run(args)
    return status


def _set_up_process() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    for name in ("SIGTERM", "SIGHUP"):  # end as on Ctrl-C, so that scratch files are removed
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) == signal.SIG_DFL:
            signal.signal(getattr(signal, name), signal.default_int_handler)
    gc.set_threshold(200_000, 20, 100)  # parsing and importing make many objects and little garbage
    atexit.register(gc.freeze)  # or Python would search all of them for cycles as it ends
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")  # NumPy's idle threads would spin for 0.1 s


def _drop_output() -> None:
    """Python flushes standard output at exit, which would fail again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


class _PrintableFormatter(logging.Formatter):
    """Keeps the control characters of a file or a table from reaching the terminal."""

    def format(self, record: logging.LogRecord) -> str:
        return "\n".join(map(printable, record.getMessage().split("\n")))
