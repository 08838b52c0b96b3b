"""A real client that talks to `kb lsp` over standard input and output."""

import asyncio
import itertools
import re
import sys

import pytest
from lsprotocol import types
from pygls.lsp.client import LanguageClient


class Editor:
    """One open file at a time. A ‸ in a text is the cursor. Columns are UTF-16 units, as in most editors."""

    def __init__(self, folder):
        self.folder = folder
        self.loop = asyncio.new_event_loop()
        self.client = LanguageClient("tests", "1")
        self.published = asyncio.Queue()
        self.numbers = itertools.count(1)
        self.uri = None
        self.client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)(
            lambda params: self.published.put_nowait(params)
        )
        self.wait(lambda: self.client.start_io(sys.executable, "-m", "kb", "lsp"))
        self.wait(lambda: self.client.initialize_async(types.InitializeParams(types.ClientCapabilities())))
        self.notify("initialized", types.InitializedParams())

    def wait(self, job):
        async def run():
            return await asyncio.wait_for(job(), 60)

        return self.loop.run_until_complete(run())

    def notify(self, method, params):
        async def send():
            self.client.protocol.notify(method, params)

        self.wait(send)

    def open(self, text):
        if self.uri:
            self.notify(types.TEXT_DOCUMENT_DID_CLOSE, types.DidCloseTextDocumentParams(self.file))
        self.uri = (self.folder / f"{next(self.numbers)}.rules").as_uri()
        self.file = types.TextDocumentIdentifier(self.uri)
        self._take(text)
        item = types.TextDocumentItem(self.uri, "rulewright", self.version, self.text)
        self.notify(types.TEXT_DOCUMENT_DID_OPEN, types.DidOpenTextDocumentParams(item))
        return self

    def change(self, text):
        self._take(text)
        file = types.VersionedTextDocumentIdentifier(version=self.version, uri=self.uri)
        whole = types.TextDocumentContentChangeWholeDocument(self.text)
        self.notify(types.TEXT_DOCUMENT_DID_CHANGE, types.DidChangeTextDocumentParams(file, [whole]))
        return self

    def _take(self, text):
        self.text, self.version = text.replace("‸", ""), next(self.numbers)
        before = text.partition("‸")[0].split("\n")
        self.cursor = types.Position(len(before) - 1, len(before[-1].encode("utf-16-le")) // 2)

    def diagnostics(self):
        """The next ones for this version: first what reading it found, then with what was proved."""
        while True:
            found = self.wait(self.published.get)
            if (found.uri, found.version) == (self.uri, self.version):
                return list(found.diagnostics)

    def proved(self):
        self.diagnostics()
        return self.diagnostics()

    def ask(self, method, **fields):
        params = types.METHOD_TO_TYPES[f"textDocument/{method}"][2](text_document=self.file, **fields)
        return self.wait(lambda: self.client.protocol.send_request_async(f"textDocument/{method}", params))

    def at_cursor(self, method, **fields):
        return self.ask(method, position=self.cursor, **fields)

    def fixes(self, diagnostic):
        """Each quick fix by its title, with the text that it leads to."""
        actions = self.ask(
            "codeAction", range=diagnostic.range, context=types.CodeActionContext([diagnostic])
        )
        return {each.title: self.edited(each.edit.changes[self.uri]) for each in actions}

    def offset(self, position):
        lines = re.findall(r".*\n?", self.text)
        start = lines[position.line].encode("utf-16-le")[: 2 * position.character].decode("utf-16-le")
        return sum(map(len, lines[: position.line])) + len(start)

    def marked(self, span):
        return self.text[self.offset(span.start) : self.offset(span.end)]

    def edited(self, edits):
        text = self.text
        for edit in sorted(edits, key=lambda each: -self.offset(each.range.start)):
            text = text[: self.offset(edit.range.start)] + edit.new_text + text[self.offset(edit.range.end) :]
        return text

    def quit(self):
        """Ends the server as an editor does, and gives its exit status and standard error."""
        self.wait(lambda: self.client.shutdown_async(None))
        self.notify("exit", None)
        process = self.client._server
        self.wait(self.client.stop)
        complaints = self.wait(process.stderr.read)
        self.loop.close()
        return process.returncode, complaints


@pytest.fixture(scope="session")
def editor(tmp_path_factory):
    editor = Editor(tmp_path_factory.mktemp("editor"))
    yield editor
    assert editor.quit() == (0, b"")
