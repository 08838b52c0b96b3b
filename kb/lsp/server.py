"""Connects the protocol to the modules that do each job."""

import asyncio
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path

import kb
from kb.language.printer import print_file
from kb.lsp import hovering, navigation
from kb.lsp.colouring import LEGEND, semantic_tokens
from kb.lsp.completion import completions
from kb.lsp.diagnostics import diagnostics
from kb.lsp.document import Document
from kb.lsp.fixes import quick_fixes
from kb.lsp.prover import Prover
from kb.lsp.renaming import renamable, rename
from kb.model import KbError

_BURST = 0.003  # seconds in which changes that are already on their way arrive, and are read as one


class Server(LanguageServer):
    def __init__(self) -> None:
        # Whole texts: pygls applies partial changes by Python's idea of a line, which is not the protocol's.
        super().__init__("rulewright", kb.__version__, types.TextDocumentSyncKind.Full)
        self.documents: dict[str, Document] = {}
        self.prover = Prover(self.publish)

    def update(self, uri: str) -> None:
        opened = self.workspace.get_text_document(uri)
        folder = Path(to_fs_path(uri) or "untitled").parent
        document = Document(uri, opened.source, opened.version or 0, folder, self.workspace.position_codec)
        if uri in self.documents:
            document.carry_over(self.documents[uri])
        self.documents[uri] = document
        self.prover.submit(document)
        asyncio.get_running_loop().call_later(_BURST, self.publish, document)

    def publish(self, document: Document) -> None:
        if self.documents.get(document.uri) is document:
            found = types.PublishDiagnosticsParams(document.uri, diagnostics(document), document.version)
            self.text_document_publish_diagnostics(found)

    def opened(self, identifier: types.TextDocumentIdentifier) -> Document:
        if identifier.uri not in self.documents:
            raise JsonRpcException(f"{identifier.uri} is not open", types.LSPErrorCodes.RequestFailed)
        return self.documents[identifier.uri]


def _is_fault(record: logging.LogRecord) -> bool:
    """A refusal is an answer, and needs no traceback in the editor's log."""
    return not (record.exc_info and type(record.exc_info[1]) is JsonRpcException)


logging.getLogger("pygls.protocol.json_rpc").addFilter(_is_fault)
server = Server()


@server.feature(types.TEXT_DOCUMENT_DID_OPEN)
def did_open(params: types.DidOpenTextDocumentParams) -> None:
    server.update(params.text_document.uri)


@server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
def did_change(params: types.DidChangeTextDocumentParams) -> None:
    server.update(params.text_document.uri)


@server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
def did_close(params: types.DidCloseTextDocumentParams) -> None:
    uri = params.text_document.uri
    server.documents.pop(uri, None)
    server.prover.forget(uri)
    server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, []))


@server.feature(types.TEXT_DOCUMENT_COMPLETION, types.CompletionOptions(trigger_characters=[" ", "{", '"']))
def complete(params: types.CompletionParams) -> list[types.CompletionItem]:
    unasked = params.context is not None and params.context.trigger_character == " "
    return completions(server.opened(params.text_document), params.position, own_words=unasked)


@server.feature(types.TEXT_DOCUMENT_SEMANTIC_TOKENS_FULL, LEGEND)
def colours(params: types.SemanticTokensParams) -> types.SemanticTokens:
    return semantic_tokens(server.opened(params.text_document))


@server.feature(types.TEXT_DOCUMENT_HOVER)
def hover(params: types.HoverParams) -> types.Hover | None:
    return hovering.hover(server.opened(params.text_document), params.position)


@server.feature(types.TEXT_DOCUMENT_DEFINITION)
def definition(params: types.DefinitionParams) -> types.Location | None:
    return navigation.definition(server.opened(params.text_document), params.position)


@server.feature(types.TEXT_DOCUMENT_REFERENCES)
def references(params: types.ReferenceParams) -> list[types.Location]:
    document = server.opened(params.text_document)
    return navigation.references(document, params.position, params.context.include_declaration)


@server.feature(types.TEXT_DOCUMENT_DOCUMENT_SYMBOL)
def outline(params: types.DocumentSymbolParams) -> list[types.DocumentSymbol]:
    return navigation.outline(server.opened(params.text_document))


@server.feature(types.TEXT_DOCUMENT_PREPARE_RENAME)
def prepare_rename(params: types.PrepareRenameParams) -> types.Range:
    document = server.opened(params.text_document)
    with _refusals():
        mention = renamable(document, params.position)
    return document.range(mention.sentence.place(mention.at))


@server.feature(types.TEXT_DOCUMENT_RENAME)
def rename_all(params: types.RenameParams) -> types.WorkspaceEdit:
    document = server.opened(params.text_document)
    with _refusals():
        return types.WorkspaceEdit({document.uri: rename(document, params.position, params.new_name)})


@server.feature(types.TEXT_DOCUMENT_FORMATTING)
def formatting(params: types.DocumentFormattingParams) -> list[types.TextEdit]:
    document = server.opened(params.text_document)
    if document.reading.errors:  # the statements that have them would be lost
        return []
    text = print_file(document.reading.file).replace("\n", document.newline)
    whole = document.whole_lines(1, len(document.lines))
    return [] if text == document.text.removeprefix("\ufeff") else [types.TextEdit(whole, text)]


@server.feature(types.TEXT_DOCUMENT_CODE_ACTION, types.CodeActionOptions([types.CodeActionKind.QuickFix]))
def code_actions(params: types.CodeActionParams) -> list[types.CodeAction]:
    return quick_fixes(server.opened(params.text_document), params.range)


@contextmanager
def _refusals() -> Iterator[None]:
    """Turns a KbError into the protocol's failed request, whose message the editor shows."""
    try:
        yield
    except KbError as error:
        raise JsonRpcException(str(error), types.LSPErrorCodes.RequestFailed) from None
