"""Finding one's way in a file: definitions, references and the outline."""

from lsprotocol import types
from lsprotocol.types import SymbolKind

from kb.language.outline import Entry
from kb.language.scope import Mention
from kb.lsp.document import Document, last_line
from kb.model import Derived, Input

_DECLARATIONS = {
    "use": SymbolKind.File,
    "input": SymbolKind.Field,
    "let": SymbolKind.Variable,
    "model": SymbolKind.Module,
    "decide": SymbolKind.Class,
}
# In characters:
_LONGEST_NAME, _LONGEST_DETAIL = 80, 120
_TELLING_NAME = 20  # a longer name that starts the statement needs no detail beside it


def references(document: Document, position: types.Position, declarations: bool) -> list[types.Location]:
    mention = document.mention_at(position)
    found = document.mentions_like(mention) if mention else []
    return [_location(document, other) for other in found if declarations or other.role == "use"]


def definition(document: Document, position: types.Position) -> types.Location | None:
    """Where a name or a category is declared; if nowhere, its first use. A dotted name leads to its owner."""
    mention = document.mention_at(position)
    if mention is None:
        return None
    file = document.reading.file
    alike = document.mentions_like(mention)
    named = {each.name: each for each in file.statements if isinstance(each, Input | Derived)}
    is_score = mention.name not in named
    statement = named.get(mention.name) or named.get(mention.name.partition(".")[0])
    if statement and statement.source.file:
        start = types.Position(max(statement.source.line - 1, 0), 0)
        return types.Location(
            (document.folder / statement.source.file).absolute().as_uri(), types.Range(start, start)
        )
    owners = (other for other in document.mentions if mention.name.startswith(f"{other.name}."))
    declarations = (other for other in (owners if is_score else alike) if other.role == "declaration")
    return _location(document, next(declarations, alike[0]))


def _location(document: Document, mention: Mention) -> types.Location:
    return types.Location(document.uri, document.range(mention.sentence.place(mention.at)))


def outline(document: Document) -> list[types.DocumentSymbol]:
    entries = []
    for top in document.reading.entries:
        entries += top.children if top.kind == "headless" else [top]
    return [_symbol(document, entry) for entry in entries]


def _symbol(document: Document, entry: Entry) -> types.DocumentSymbol:
    sentence = entry.sentence
    statement = " ".join(word for _, text in sentence.lines for word in text.split())
    name_at = _name_token(entry)
    name = statement[:_LONGEST_NAME] if name_at is None else sentence.tokens[name_at]
    name_tells_all = len(name) > _TELLING_NAME and statement.startswith(name[:_LONGEST_NAME])
    return types.DocumentSymbol(
        name,
        _symbol_kind(entry),
        range=types.Range(document.position(sentence.line, 1), document.position(last_line(entry))),
        selection_range=document.range(sentence.place(name_at or 0)),
        detail=None if name_tells_all else statement[:_LONGEST_DETAIL],
        children=[_symbol(document, child) for child in entry.children],
    )


def _name_token(entry: Entry) -> int | None:
    """Which token names the statement, if one does."""
    if entry.kind in _DECLARATIONS and len(entry.sentence.tokens) > 1:
        return 1
    if entry.kind.endswith("_rule"):
        label: int | None = entry.tree[1]
        return label
    return None


def _symbol_kind(entry: Entry) -> SymbolKind:
    if entry.kind in _DECLARATIONS:
        return _DECLARATIONS[entry.kind]
    if entry.kind in ("expect", "trend", "output"):
        return SymbolKind.Event
    return SymbolKind.Namespace if entry.children else SymbolKind.Method
