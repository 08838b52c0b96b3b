"""The hand-written JavaScript in `runtime/`, of which a module gets only what it uses.

A piece is one declaration, with its comment. Blank lines stand between pieces, and never within one.
"""

import re
from functools import cache
from importlib.resources import files

_FILES = ("numbers", "dates", "reading", "deciding", "models")  # a constant's value uses only earlier ones
_DECLARED = re.compile(r"^(?:function|const|class) (\w+)", re.MULTILINE)
_NO_CODE = re.compile(r'"(?:[^"\\\n]|\\.)*"|// .*')
_USED = re.compile(r"(?:(?<=\.\.\.)|(?<![\w.]))\w+\b(?!:)")


@cache
def _pieces() -> dict[str, str]:
    folder = files("kb.exchange.javascript") / "runtime"
    source = "\n".join((folder / f"{name}.js").read_text(encoding="utf-8") for name in _FILES)
    return {_DECLARED.findall(piece)[0]: piece for piece in source.strip().split("\n\n")}


def library_for(code: str) -> str:
    pieces, needed, waiting = _pieces(), set[str](), [_NO_CODE.sub("", code)]
    while waiting:
        fresh = (set(_USED.findall(waiting.pop())) & pieces.keys()) - needed
        needed |= fresh
        waiting += [re.sub(r"// .*", "", pieces[name]) for name in fresh]
    return "\n\n".join(piece for name, piece in pieces.items() if name in needed)
