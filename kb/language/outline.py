"""Arranges a file's statements: rules under their DECIDE line, and blocks by indentation."""

from dataclasses import dataclass, field

from kb.language.grammar import DECLARATIONS, Node
from kb.language.limits import MAX_BLOCKS
from kb.language.scanner import Mistake, Sentence
from kb.language.syntax import parse_sentence

BROKEN: Node = ("broken",)


@dataclass(slots=True)
class Entry:
    """A statement with its syntax tree and the statements under it."""

    sentence: Sentence
    tree: Node
    kind: str  # the tree's name; for a broken statement, the declaration that it tries to be, or `broken`
    children: list["Entry"] = field(default_factory=list)

    def walk(self) -> list["Entry"]:
        """This entry and all under it, in file order."""
        found, waiting = [], [self]
        while waiting:
            found.append(waiting.pop())
            waiting += reversed(found[-1].children)
        return found


def outline(sentences: list[Sentence], mistakes: list[Mistake]) -> list[Entry]:
    """The top-level entries. Rules above any DECIDE line are put under an entry of kind `headless`."""
    top: list[Entry] = []
    decision: Entry | None = None
    blocks: list[Entry] = []
    for sentence in sentences:
        entry = _entry(sentence, mistakes)
        if entry.kind.upper() in DECLARATIONS or entry.kind == "trend":
            top.append(entry)
            decision = entry if entry.kind == "decide" else decision
            blocks.clear()
            continue
        if decision is None:
            decision = Entry(sentence, BROKEN, "headless")
            top.append(decision)
        while blocks and _indent(entry) <= _indent(blocks[-1]):
            blocks.pop()
        if blocks:
            _check_place(entry, blocks, mistakes)
        (blocks[-1] if blocks else decision).children.append(entry)
        if entry.kind in ("if_block", "else_block", "broken"):
            if len(blocks) < MAX_BLOCKS:
                blocks.append(entry)
            else:
                mistakes.append(sentence.error(0, "limit", f"blocks may nest at most {MAX_BLOCKS} deep"))
                entry.tree, entry.kind = BROKEN, "broken"
                break
    return top


def _entry(sentence: Sentence, mistakes: list[Mistake]) -> Entry:
    try:
        tree = parse_sentence(sentence)
    except Mistake as mistake:
        mistakes.append(mistake)
        first = sentence.kinds[0]
        declares = first in DECLARATIONS and sentence.kinds[1:2] != [":"]
        return Entry(sentence, BROKEN, first.lower() if declares else "broken")
    return Entry(sentence, tree, tree[0])


def _indent(entry: Entry) -> int:
    return len(entry.sentence.margin.expandtabs(8))


def _check_place(entry: Entry, blocks: list[Entry], mistakes: list[Mistake]) -> None:
    block = blocks[-1]
    if block.tree is BROKEN or entry.tree is BROKEN:
        return
    margin, outer = entry.sentence.margin, block.sentence.margin
    first = block.children[0].sentence if block.children else entry.sentence
    if entry.kind not in ("if_rule", "else_rule", "if_block", "else_block"):
        message = "only IF and ELSE can stand inside a block; move this line out to the left"
    elif ("\t" in margin or "\t" in outer) and not margin.startswith(outer):
        message = "tabs and spaces are mixed here, so the nesting is ambiguous; indent with one of them"
    elif margin.expandtabs(8) != first.margin.expandtabs(8):
        message = f"this line is not aligned with its sibling on line {first.line}"
    else:
        return
    mistakes.append(entry.sentence.error(0, "indentation", message))
