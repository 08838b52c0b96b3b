"""A derived field that gives each category a number, as an ordinal or one-hot encoder does."""

from typing import NamedTuple

from kb.exchange.markup import Node
from kb.model.spelling import read_number

TAGS = ("MapValues", "NormDiscrete")


class Codes(NamedTuple):
    field: str
    by_category: dict[str, float]
    other: float | None  # for a category that is not listed
    blank: float | None


def read_codes(node: Node) -> Codes:
    blank = _optional(node, "mapMissingTo")
    if node.tag == "NormDiscrete":
        return Codes(node.required("field"), {node.required("value"): 1.0}, 0.0, blank)
    pair, *others = node.children("FieldColumnPair") or [node.required_child("FieldColumnPair")]
    if others:
        raise node.error("rules can keep a table of one field")
    # A column's name may have a prefix, which its cells' tags have lost.
    key, result = (
        name.rpartition(":")[2] for name in (pair.required("column"), node.required("outputColumn"))
    )
    by_category: dict[str, float] = {}
    for row in node.required_child("InlineTable").children("row"):
        if (number := read_number(row.required_child(result).content)) is None:
            raise row.error(f"its {result} needs a number")
        by_category.setdefault(row.required_child(key).content, number)
    return Codes(pair.required("field"), by_category, _optional(node, "defaultValue"), blank)


def _optional(node: Node, attribute: str) -> float | None:
    return node.number(attribute) if attribute in node.attrib else None
