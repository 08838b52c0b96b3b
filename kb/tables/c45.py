"""C4.5's pair of files: `.names` declares the classes and attributes, and `.data` or `.test` holds the rows.

The later form of C5.0, whose first entry names the attribute to decide, is read too.
"""

import re
from pathlib import Path

from kb.model import DataError
from kb.progress import log
from kb.tables.attributes import Attribute, Cells, declared_table, keep_text, read_numbers
from kb.tables.clocks import read_times
from kb.tables.dates import DateReader
from kb.tables.source import Options, Source

_COMMENT = re.compile(r"(?<!\\)\|.*")
# An entry ends at a full stop before a space, or with its line unless a comma or a colon leaves it open.
_ENTRY = re.compile(r"(?=\S)((?:\\.|[,:]\s*|\.(?!\s|$)|[^.\n])+)\.?")


def attributes_beside(data: Path, options: Options) -> list[Attribute] | None:
    """What the `.names` file beside a file of rows declares. None if there is none, or it holds prose."""
    names = data.with_suffix(".names")
    if not names.is_file():
        return None
    text = _COMMENT.sub("", names.read_text(options.encoding or "utf-8-sig", errors="replace"))
    try:
        return _attributes(text, options)
    except DataError as error:
        log.info("%s is not used, because it is not in C4.5's form (%s)", names.name, error)
        return None


def read_c45(text: str, attributes: list[Attribute], options: Options) -> Source:
    rows: dict[int, Cells] = {}
    for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        if line := _COMMENT.sub("", line).strip():
            words = _words(line if line.endswith("\\.") else line.removesuffix("."))
            rows[number] = [None if word in ("?", "") else word for word in words]
    return declared_table(attributes, rows, options)


def _words(text: str) -> list[str]:
    if "\\" not in text:
        return [" ".join(word.split()) for word in text.split(",")]
    return [re.sub(r"\\(.)", r"\1", " ".join(word.split())) for word in re.split(r"(?<!\\),", text)]


def _attributes(text: str, options: Options) -> list[Attribute]:
    entries = list(_ENTRY.finditer(text))
    if len(entries) < 2:
        raise DataError("it needs the classes, and then a line for each attribute")
    attributes = []
    for entry in entries[1:]:
        parts = re.split(r"(?<!\\):", entry[1])
        attribute = _attribute(",".join(_words(parts[0])), parts[1], options) if len(parts) == 2 else None
        if attribute is None:
            line = text.count("\n", 0, entry.start()) + 1
            raise DataError(f"line {line} is not NAME: continuous, NAME: ignore or NAME: VALUE, VALUE")
        attributes.append(attribute)
    classes, names = _words(entries[0][1]), [each.name for each in attributes]
    if len(classes) == 1 and classes[0] in names:
        return attributes
    if len(classes) == 1:
        raise DataError("it does not start with the classes")
    return [*attributes, Attribute("class_" if "class" in names else "class", None, classes)]


def _attribute(name: str, kind: str, options: Options) -> Attribute | None:
    match _words(kind.strip().removeprefix("[ordered]")):
        case ["continuous"]:
            return Attribute(name, read_numbers)
        case ["date" | "timestamp"]:
            return Attribute(name, DateReader("ymd", options.century).read)
        case ["time"]:
            return Attribute(name, read_times)
        case ["ignore" | "label"]:
            return Attribute(name, keep_text, is_input=False)
        case [word] if re.fullmatch(r"discrete( \d+)?", word):
            return Attribute(name, None)
        case [word] if word.startswith("=") or not word:  # a formula of C5.0's, or nothing
            return None
        case values:
            return Attribute(name, None, values)
