"""Renames a name or a category everywhere. The result is read back before it is offered."""

import unicodedata

from lsprotocol import types

from kb.language.printer import print_word
from kb.language.scanner import Place
from kb.language.scope import Mention
from kb.lsp.document import Document
from kb.model import KbError, RuleFile
from kb.model.definition import dotted_names, facet


def rename(document: Document, position: types.Position, wanted: str) -> list[types.TextEdit]:
    """Raises KbError if the file would not mean the same afterwards."""
    mention = renamable(document, position)
    new = unicodedata.normalize("NFC", wanted.strip())
    if len(new) > 1 and new[0] == new[-1] == '"':
        new = new[1:-1]
    if not new:
        raise KbError("The new name is empty.")
    changes = [(use, new) for use in document.mentions_like(mention)]
    for old_name, new_name in _dotted_renames(document.reading.file, mention, new).items():
        changes += [(use, new_name) for use in document.mentions if use.name == old_name]
    # Quotes are kept where they had a meaning, and added where a bare word would be read as something else.
    old = mention.name if mention.value is None else mention.value
    reason = "it is already in use"
    for quote_all in (False, True):
        edits = {
            use.sentence.place(use.at): _spelled(word, quoted=quote_all or _quoted_by_choice(use, old))
            for use, word in changes
        }
        after = document.read(_applied(document.lines, edits), mentions=True)
        if after.errors:
            reason = after.errors[0].message
        elif _tokens_by_meaning(after.mentions) == _tokens_by_meaning(document.mentions):
            return [types.TextEdit(document.range(place), word) for place, word in edits.items()]
    raise KbError(f"Cannot rename {old!r} to {new!r}: {reason}.")


def renamable(document: Document, position: types.Position) -> Mention:
    """The name or category at a position. Raises KbError if there is none that can be renamed."""
    mention, file = document.mention_at(position), document.reading.file
    if mention is None:
        raise KbError("Only an input, a LET, a model, a decision or a category can be renamed.")
    if errors := document.reading.errors:
        raise KbError(f"Correct the error on line {errors[0].line} first, or some uses would be missed.")
    for model in file.models.values():
        if mention.name in (*model.scores, *file.uses[model.name]):
            raise KbError(f"The model {model.name!r} fixes this name, so it cannot be renamed here.")
    if facet(mention.name, file.decisions) and mention.name not in file.inputs:
        raise KbError("Rename the decision or its class, and this name follows.")
    others = RuleFile(tuple(each for each in file.statements if each.source.file))
    if mention.name in {*others.inputs, *others.derived}.union(*others.uses.values()):
        raise KbError(f"A file that this one uses has {mention.name!r} too, so it cannot be renamed here.")
    return mention


def _dotted_renames(file: RuleFile, mention: Mention, new: str) -> dict[str, str]:
    """The dotted names that follow from a model, a decision or a class."""
    owner = mention.name
    if mention.value is not None:
        return {f"{owner}.{mention.value}": f"{owner}.{new}"} if owner in file.decisions else {}
    names = dotted_names(file.decisions[owner]) if owner in file.decisions else []
    names += file.models[owner].scores if owner in file.models else ()
    return {name: new + name.removeprefix(owner) for name in names if name not in file.inputs}


def _quoted_by_choice(mention: Mention, word: str) -> bool:
    return mention.sentence.quoted(mention.at) and print_word(word) == word


def _spelled(word: str, quoted: bool) -> str:
    spelled = print_word(word)
    return f'"{word}"' if quoted and spelled == word else spelled


def _applied(lines: list[str], edits: dict[Place, str]) -> str:
    lines = lines.copy()
    for (line, column, length), word in sorted(edits.items(), reverse=True):
        text, start = lines[line - 1], column - 1
        lines[line - 1] = text[:start] + word + text[start + length :]
    return "\n".join(lines)


def _tokens_by_meaning(mentions: list[Mention]) -> set[frozenset[tuple[int, int]]]:
    """Which tokens mean the same thing. A sound rename leaves this as it was."""
    groups: dict[tuple[str, str | None], set[tuple[int, int]]] = {}
    for mention in mentions:
        groups.setdefault((mention.name, mention.value), set()).add((mention.sentence.line, mention.at))
    return set(map(frozenset, groups.values()))
