"""XML in and out. Reading expands no entity, fetches nothing, and keeps each element's line."""

import re
from collections.abc import Iterable
from typing import Any, BinaryIO, cast
from xml.etree.ElementTree import Element, ParseError, TreeBuilder, indent, tostring

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import DefusedXMLParser

from kb.exchange import limits
from kb.model import KbError
from kb.model.spelling import read_number

_ILLEGAL = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def element(tag: str, children: Iterable[Element] = (), text: str | None = None, **given: Any) -> Element:
    """An element to write. Attributes that are None are left out."""
    made = Element(tag, {name: str(value) for name, value in given.items() if value is not None})
    made.extend(children)
    made.text = text
    return made


def document(root: Element) -> str:
    indent(root, " ")
    text = tostring(root, encoding="unicode")
    if found := _ILLEGAL.search(text):
        around = text[max(found.start() - 20, 0) : found.end() + 20]
        raise KbError(f"XML cannot hold the character {found[0]!r} in {around!r}; remove it")
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n'


class Node(Element):
    """An element that was read. Its tag has no namespace, since each version of a format has its own."""

    __slots__ = ("line",)
    line: int

    def error(self, message: str) -> KbError:
        name = self.get("name") or self.get("id")
        return KbError(f"line {self.line}: {self.tag}{f' {name[:60]!r}' if name else ''}: {message}")

    def all(self, *tags: str) -> list["Node"]:
        return [child for child in self if isinstance(child, Node) and child.tag in tags]

    def one(self, *tags: str) -> "Node | None":
        return next(iter(self.all(*tags)), None)

    def part(self, tag: str) -> "Node":
        found = self.one(tag)
        if found is None:
            raise self.error(f"it has no {tag}")
        return found

    def need(self, attribute: str) -> str:
        if attribute not in self.attrib:
            raise self.error(f"it has no {attribute}")
        return self.attrib[attribute]

    def choice(self, attribute: str, *allowed: str) -> str:
        """An attribute's value, which is the first of `allowed` when it is absent."""
        value = self.get(attribute, allowed[0])
        if value not in allowed:
            raise self.error(f"{attribute}={value!r} cannot be kept; rules can keep {', '.join(allowed)}")
        return value

    def number(self, attribute: str, default: float | None = None) -> float:
        if default is not None and attribute not in self.attrib:
            return default
        number = read_number(self.need(attribute).strip())
        if number is None:
            raise self.error(f"{attribute} needs a number, not {self.get(attribute)!r}")
        return number


class _Builder(TreeBuilder):
    def __init__(self) -> None:
        super().__init__(element_factory=Node)
        self.parser: Any = None
        self.depth = self.elements = 0

    def start(self, tag: Any, attributes: Any, /) -> Any:
        node: Any = super().start(tag.rpartition("}")[2], attributes)
        node.line = self.parser.CurrentLineNumber
        self.depth += 1
        self.elements += 1
        if self.depth > limits.MAX_DEPTH:
            raise node.error(f"elements may nest at most {limits.MAX_DEPTH} deep")
        if self.elements > limits.MAX_ELEMENTS:
            raise node.error(f"a file may hold at most {limits.MAX_ELEMENTS:,} elements")
        return node

    def end(self, tag: Any, /) -> Any:
        self.depth -= 1
        return super().end(tag.rpartition("}")[2])


def read_document(stream: BinaryIO) -> Node:
    data = stream.read(limits.MAX_BYTES + 1)
    if len(data) > limits.MAX_BYTES:
        raise KbError(f"a file to import may hold at most {limits.MAX_BYTES:,} bytes")
    builder = _Builder()
    parser = DefusedXMLParser(target=builder)
    builder.parser = parser.parser
    try:
        parser.feed(data.lstrip(b" \t\r\n"))
        root = cast(Node, parser.close())
    except KbError:
        raise
    except DefusedXmlException:
        raise KbError(
            f"line {builder.parser.CurrentLineNumber}: XML entities are not read; write them out"
        ) from None
    except (ParseError, LookupError, ValueError) as error:
        raise KbError(f"this is not well-formed XML ({error})") from None
    return root
