"""The files that the workbench was opened on, and what it keeps of them from one question to the next."""

from __future__ import annotations

import errno
import itertools
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
from pygls.workspace import PositionCodec

from kb.files import file_error, require_folder
from kb.lsp.document import Document
from kb.model import KbError, OptionError
from kb.rulebase import RuleBase
from kb.workbench.disk import RulesOnDisk

if TYPE_CHECKING:
    from kb.workbench.table import TableFile

_TEXTS_KEPT = 8
_NOT_TABLES = (".rules", ".json", ".pmml", ".dmn", ".xml", ".bif", "")  # opening says what the others need


class Setup(msgspec.Struct):
    file: str  # it need not exist yet
    data: str | None = None
    target: str | None = None
    reading: dict[str, Any] = {}  # options of `read_table`

    @classmethod
    def of(cls, given: Path, data: str | None, target: str | None, reading: Mapping[str, Any]) -> Setup:
        """`given` is a rule file or a table. A table's rules get a free name beside it."""
        if data is None and given.suffix.lower() not in _NOT_TABLES:
            names = (f"{given.stem}{f'-{n}' if n > 1 else ''}.rules" for n in itertools.count(1))
            given, data = next(path for path in map(given.with_name, names) if not path.exists()), str(given)
        if not (needed := Path(data or given)).is_file():
            raise file_error(errno.ENOENT, "there is no such file", needed)
        if target is not None and data is None:
            raise OptionError("--target names a column of the table, so it needs --data")
        if not given.exists() and given.suffix.lower() != ".rules":
            raise OptionError(f"there is no {given}; end the name of a new rule file with .rules")
        require_folder(given)
        RulesOnDisk(given).read()
        return cls(str(given.absolute()), data and str(Path(data).absolute()), target, dict(reading))


class Session:
    """The page sends its text with each question, so nothing here is more than a cache."""

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.path = Path(setup.file)
        self.disk = RulesOnDisk(self.path)
        self.document = lru_cache(_TEXTS_KEPT)(self._document)
        self.rules = lru_cache(_TEXTS_KEPT)(self._rules)
        self.shown: Document | None = None  # the one that the editor last had underlined
        self.changes_seen = 0  # in the files that the figures rest on
        self._stamps: dict[Path, tuple[int, int] | None] = {}
        if setup.data:
            self._watch(Path(setup.data))

    @cached_property
    def table(self) -> TableFile:
        from kb.workbench.table import TableFile  # it loads pandas

        if self.setup.data is None:
            raise KbError("This needs a table. Start again with `kb edit FILE --data TABLE`.")
        return TableFile(Path(self.setup.data), self.setup.reading, self.setup.target)

    def _document(self, text: str) -> Document:
        return Document(self.path.as_uri(), text, 0, self.path.parent, PositionCodec())

    def _rules(self, text: str) -> RuleBase:
        reading = self.document(text).reading
        for named in (*reading.file.used, *reading.file.scorers):
            self._watch(self.path.parent / named)
        if reading.errors:
            raise KbError(f"Line {reading.errors[0].line}: {reading.errors[0].message}")
        if not reading.file.decisions:
            raise KbError("There are no rules yet.")
        return RuleBase(reading.file, text, self.path.name)

    def _watch(self, path: Path) -> None:
        self._stamps.setdefault(path, _stamp(path))

    def notice_changes(self) -> None:
        """Forgets what it knows if the table has changed, or a file that the rules name."""
        before = self._stamps.copy()
        now = {path: _stamp(path) for path in before}
        if now != before:
            self._stamps |= now
            self.document.cache_clear()
            self.rules.cache_clear()
            vars(self).pop("table", None)
            self.changes_seen += 1


def _stamp(path: Path) -> tuple[int, int] | None:
    with suppress(OSError):
        status = path.stat()
        return status.st_mtime_ns, status.st_size
    return None
