"""Values as JavaScript spells them. No text can end a string, a comment or an HTML script element."""

import json
import re
from collections.abc import Iterable, Mapping

from kb.model.number import LONG, from_float
from kb.model.spelling import printable, spell_number

_IDENTIFIER = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_MARKUP = re.compile(r"<(?=[/!])|(?<=\*)/")
_LINE_WIDTH = 100


def text(value: str) -> str:
    spelled = "".join(
        each if each.isprintable() else json.dumps(each)[1:-1]
        for each in json.dumps(value, ensure_ascii=False)
    )
    return _MARKUP.sub(lambda found: f"\\u{ord(found[0]):04x}", spelled)


def comment(words: str) -> str:
    return "// " + _MARKUP.sub(r"\g<0> ", printable(words))


def number(value: float) -> str:
    """As the facts hold it: a long one is a BigInt."""
    if abs(value) < LONG:
        return spell_number(value)
    return f"{from_float(value) if isinstance(value, float) else int(value)}n"


def double(value: float) -> str:
    return repr(float(value)).removesuffix(".0")


def literal(value: str | float) -> str:
    if isinstance(value, bool):
        return "true" if value else "false"
    return text(value) if isinstance(value, str) else number(value)


def key(name: str) -> str:
    """In an object, a plain `__proto__` would set its prototype."""
    if name == "__proto__":
        return f"[{text(name)}]"
    return name if _IDENTIFIER.fullmatch(name) else text(name)


def fact(name: str) -> str:
    """Where a name's value is kept."""
    if name == "__proto__":
        name += "\0"
    return f"f.{name}" if _IDENTIFIER.fullmatch(name) else f"f[{text(name)}]"


def array(items: Iterable[str]) -> str:
    return _enclosed("[", list(items), "]")


def texts(words: Iterable[str]) -> str:
    return array(map(text, words))


def doubles(values: Iterable[float]) -> str:
    return array(map(double, values))


def record(fields: Mapping[str, str | None], one_line: bool = False) -> str:
    """An object, without the fields that are None."""
    items = [f"{key(name)}: {value}" for name, value in fields.items() if value is not None]
    return f"{{ {', '.join(items)} }}" if one_line else _enclosed("{ ", items, " }")


def indented(code: str) -> str:
    return "  " + code.replace("\n", "\n  ")


def _enclosed(opener: str, items: list[str], closer: str) -> str:
    line = ", ".join(items)
    is_code = any("=>" in item or "\n" in item or item.startswith("{") for item in items)
    if len(line) < _LINE_WIDTH and not is_code:
        return f"{opener}{line}{closer}"
    lines: list[str] = []
    for item in items:  # a list of constants fills its lines
        if lines and opener == "[" and not is_code and len(lines[-1]) + len(item) < _LINE_WIDTH:
            lines[-1] += f" {item},"
        else:
            lines.append(f"{item},")
    return "\n".join([opener.strip(), *map(indented, lines), closer.strip()])
