"""A text file in blocks of whole lines, as UTF-8 whatever its encoding."""

import codecs
import io
import json
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any

from kb.model import OptionError

BLOCK = 1 << 22  # bytes, or characters in another encoding
_HEAD = 1 << 18


class Text:
    """`head` is the first lines, from which the format and the layout are told."""

    def __init__(self, raw: Any, encoding: str | None, rewinds: bool, stack: ExitStack) -> None:
        start = raw.peek(64)
        try:
            encoding = codecs.lookup(encoding or json.detect_encoding(start[:64])).name
            # Decoding UTF-8 would be wasted on Arrow. But `readline` on bytes knows no bare \r.
            stored_so = encoding.startswith("utf-8") and b"\n" in start
            self._stream = raw if stored_so else io.TextIOWrapper(raw, encoding, newline="")
        except LookupError:
            raise OptionError(f"there is no encoding {encoding!r}") from None
        if not stored_so:
            stack.callback(self._stream.detach)  # or it would close a stream that belongs to the caller
        self.head = self._read(_HEAD).decode().removeprefix("\ufeff")
        self.rewinds = rewinds
        self._mark = self._stream.tell() if rewinds else 0

    def rest(self) -> Iterator[bytes]:
        """What follows the head. Unless it `rewinds`, as a pipe does not, this can be asked for only once."""
        if self.rewinds:
            self._stream.seek(self._mark)
        return iter(lambda: self._read(BLOCK), b"")

    def whole(self) -> str:
        return self.head + b"".join(self.rest()).decode()

    def _read(self, size: int) -> bytes:
        lines: bytes | str = self._stream.read(size) + self._stream.readline()
        return lines.encode() if isinstance(lines, str) else lines
