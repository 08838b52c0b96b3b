"""Decisions as JSON Lines, with the columns of `kb run`. A line is written before its answer is sent."""

import errno
import os
from collections.abc import Sequence
from datetime import UTC, datetime
from io import FileIO
from pathlib import Path
from threading import Lock
from typing import Any

import msgspec

from kb.engine.outputs import Part
from kb.engine.record import Trace
from kb.engine.reply import plain_values
from kb.files import require_folder
from kb.model import OptionError
from kb.serving.edition import Edition

_ENCODER = msgspec.json.Encoder()
_PREDICTED, _RULE = Part.PREDICTED.value, Part.RULE.value


def log_line(
    edition: Edition, record: dict[str, Any], answer: dict[str, Any], trace: Trace
) -> dict[str, Any]:
    """Of a record it keeps the file's inputs, as they are read."""
    file, facts = edition.base.file, trace.facts | edition.spare_facts(record)
    line = {"kb_time": datetime.now(UTC), "kb_version": answer["version"]}
    for name in file.inputs:
        line[name] = file.domains[name].plain(facts[name])
    for name, value in plain_values(file, trace, file.decisions).items():
        line[_PREDICTED + name], line[_RULE + name] = value, ", ".join(answer["rules"][name]) or None
    return line | {name: value for name, value in answer["outputs"].items() if name not in file.decisions}


class DecisionLog:
    def __init__(self, path: Path) -> None:
        if path.suffix != ".jsonl":
            raise OptionError(f"the log is JSON Lines, so its name must end in .jsonl, unlike {path}")
        require_folder(path)
        self.path = path
        self._lock = Lock()
        self._file = self._open()

    def write(self, lines: Sequence[dict[str, Any]]) -> None:
        """All or none, in one call, so that several processes can share the file."""
        content = _ENCODER.encode_lines(lines)
        with self._lock:
            written = self._file.write(content)
            if written < len(content):
                self._file.truncate(self._file.tell() - written)
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def follow(self) -> None:
        """Starts a new file if this one has been moved away, as logrotate does."""
        if not (self.path.exists() and os.path.samestat(self.path.stat(), os.fstat(self._file.fileno()))):
            fresh = self._open()
            with self._lock, self._file:
                self._file = fresh

    def close(self) -> None:
        with self._lock:
            self._file.close()

    def _open(self) -> FileIO:
        """It holds personal data, so only its owner may read a new one."""
        return FileIO(self.path, "a", opener=lambda path, flags: os.open(path, flags, 0o600))
