"""Keeps a served file up to date. A change is taken up only once it has settled and passed `check`."""

import os
from pathlib import Path

from kb.engine.reply import version_of
from kb.loading import load_rules
from kb.model import KbError
from kb.progress import log
from kb.rulebase import RuleBase
from kb.serving.edition import Edition

_Stamps = dict[Path, tuple[int, ...] | None]
_LOOKS_BETWEEN_RETRIES = 8


class WatchedFile:
    """Requests read `edition` once each, and `look` replaces it whole, so they need no lock."""

    def __init__(self, path: Path, strict: bool) -> None:
        self.path = path
        self.refusal = ""  # why what is on disk is not being served
        base = load_rules(path)
        self.edition = Edition(base, strict)
        self._sources = self._sources_of(base)
        self._seen: _Stamps = {}  # at the last look
        self._judged: _Stamps = {}
        self._unreadable_for = 0  # looks; the cure may be in a file that `_sources` does not know of yet

    def look(self) -> None:
        stamps = _stamps(self._sources)
        # A file that is being written can be a shorter one that passes, so it must rest from look to look.
        settled, self._seen = stamps == self._seen, stamps
        self._unreadable_for += bool(self._unreadable_for)
        if not settled or (stamps == self._judged and self._unreadable_for < _LOOKS_BETWEEN_RETRIES):
            return
        self._judged, self._unreadable_for = stamps, 1
        try:
            base = load_rules(self.path)
            self._sources, self._unreadable_for = self._sources_of(base), 0
            if _stamps(self._sources) == stamps:  # or else a later look takes it
                self._take_up(base)
        except OSError as error:
            self._refuse(f"{error.filename}: {error.strerror}")
        except KbError as error:
            self._refuse(str(error))
        except Exception as error:  # a fault of the prover's must not end the watch
            self._refuse(f"this is a fault in kb ({type(error).__name__}: {error})")

    def _take_up(self, base: RuleBase) -> None:
        if version_of(base.file, base.text) != self.edition.version:
            self.edition = Edition(base, self.edition.strict)
            log.info(f"{self.path}: now serving version {self.edition.version}")
        self.refusal = ""

    def _refuse(self, reason: str) -> None:
        if reason != self.refusal:
            log.warning(f"{reason}\n{self.path}: still serving version {self.edition.version}")
        self.refusal = reason

    def _sources_of(self, base: RuleBase) -> list[Path]:
        return [self.path, *(self.path.parent / each for each in [*base.file.used, *base.models])]


def _stamps(paths: list[Path]) -> _Stamps:
    stamps: _Stamps = dict.fromkeys(paths)
    for path in paths:
        try:
            status = os.stat(path)
        except OSError:
            continue
        stamps[path] = status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino
    return stamps
