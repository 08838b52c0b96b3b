"""The rule file itself. The page sees it with plain line breaks, and it keeps its own."""

import json
from pathlib import Path
from threading import Lock

from kb.files import write_bytes
from kb.language.scanner import newline_of, split_lines
from kb.loading import texts_under


class RulesOnDisk:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._saving = Lock()  # two pages may be open

    def read(self) -> str | None:
        """None if there is no such file."""
        return "\n".join(split_lines(self._as_written())) if self._path.exists() else None

    def save(self, text: str, seen: str | None) -> bool:
        """Writes the text, unless the file now holds something other than what the page has `seen`."""
        with self._saving:
            there = self.read()
            if there is None:
                data = text.encode()
            elif there == seen:
                encoding = json.detect_encoding(self._path.read_bytes())
                data = text.replace("\n", newline_of(self._as_written())).encode(encoding)
            else:
                return there == text
            write_bytes(self._path, data)
            return True

    def _as_written(self) -> str:
        real = self._path.resolve()
        return str(texts_under(real.parent)(real.name))
