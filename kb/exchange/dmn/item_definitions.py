"""The types that a DMN file declares, and the FEEL text in its elements."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

from kb.exchange.dmn.feel import Cell, read_cell
from kb.exchange.dmn.tables import Column, FeelType
from kb.exchange.markup import Node
from kb.model import KbError

Read = TypeVar("Read")
TypeRef = str | Node  # a type's name, empty when the file does not say; or a component of a structure

_INTEGER_TYPES = ("integer", "long")
_BUILT_IN: dict[str, FeelType | None] = {
    **dict.fromkeys(["number", "decimal", "double", *_INTEGER_TYPES], FeelType.NUMBER),
    "string": FeelType.STRING,
    "boolean": FeelType.BOOLEAN,
    **dict.fromkeys(["date", "feelDate"], FeelType.DATE),
    **dict.fromkeys(["date and time", "dateTime"], FeelType.MOMENT),
    "time": FeelType.TIME,
    "Any": None,
    "": None,
}


def text_of(node: Node | None) -> str:
    text = None if node is None else node.child("text")
    return "" if text is None else text.content


def read_feel(node: Node | None, read: Callable[[str], Read]) -> Read:
    """Reads an element's text, and places any error at the element. An absent one has empty text."""
    if node is None:
        return read("")
    if "feel" not in (node.get("expressionLanguage") or "feel").lower():
        raise node.error(f"only FEEL is read, not {node.get('expressionLanguage')!r}")
    try:
        return read(text_of(node))
    except KbError as error:
        raise node.error(str(error)) from None


class ItemDefinitions:
    def __init__(self, root: Node) -> None:
        self._by_name = {item.required("name"): item for item in root.children("itemDefinition")}
        self.part_names = {part.get("name", "") for part in root.iter("itemComponent")}

    def is_single_value(self, reference: TypeRef) -> bool:
        """Whether the type is known to be no structure."""
        item = self._definition(reference)
        named = None if item is None else item.child("typeRef")
        return _BUILT_IN.get(_without_prefix(str(reference) if named is None else named.content)) is not None

    def is_structure(self, reference: TypeRef) -> bool:
        return any(item.children("itemComponent") for item in self._aliases(reference))

    def component(self, reference: TypeRef, path: Iterable[str]) -> TypeRef:
        """The type of a part of a structure."""
        for step in path:
            items = list(self._aliases(reference))
            if any(item.get("isCollection") == "true" for item in items):
                raise KbError(f"{step!r} is taken from each item of a list, and rules test single values")
            parts = items[-1].children("itemComponent") if items else []
            reference = next((part for part in parts if part.get("name") == step), "")
        return reference

    def column(
        self,
        name: str,
        node: Node,
        listed: Node | None,
        references: Sequence[TypeRef],
        *,
        items: bool = False,
    ) -> Column:
        """For an input or output and its `listed` values. Where its types differ, the first counts.

        With `items`, the type of a list stands for that of its items.
        """
        column = Column(name, f"line {node.line}", allowed=read_feel(listed, read_cell))
        for reference in references:
            seen = set()
            while (item := self._definition(reference)) is not None:
                if (
                    item in seen
                    or (item.get("isCollection") == "true" and not items)
                    or item.children("itemComponent")
                ):
                    raise node.error(f"{name!r} is a list or a structure, and rules test single values")
                seen.add(item)
                if column.allowed == Cell():
                    allowed = read_feel(item.child("allowedValues", "typeConstraint"), read_cell)
                    column = replace(column, allowed=allowed)
                reference = _named_type(item)
            word = _without_prefix(str(reference))
            if word not in _BUILT_IN:
                reason = (
                    f"{name!r} has the type {word!r}; rules have numbers, text, truth values, dates and times"
                )
                raise node.error(reason)
            feel_type, whole = column.feel_type or _BUILT_IN[word], column.whole or word in _INTEGER_TYPES
            column = replace(column, feel_type=feel_type, whole=whole)
        return column

    def _aliases(self, reference: TypeRef) -> Iterator[Node]:
        """A type's definition, then that of the type which it names, and so on."""
        seen = set()
        while (item := self._definition(reference)) is not None and item not in seen:
            seen.add(item)
            yield item
            reference = _named_type(item)

    def _definition(self, reference: TypeRef) -> Node | None:
        if isinstance(reference, Node):
            return reference
        return self._by_name.get(reference, self._by_name.get(_without_prefix(reference)))


def _named_type(item: Node) -> str:
    named = item.child("typeRef")
    return item.get("typeRef", "") if named is None else named.content


def _without_prefix(name: str) -> str:
    return name.rpartition(":")[2]
