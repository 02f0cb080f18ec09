"""An editor for the tests: pygls's client, with `flowjit lsp` behind it."""

import asyncio
import os

import pytest
from lsprotocol import types
from pygls.lsp.client import LanguageClient

CURSOR = "‸"


def utf16_position(before):
    lines = before.splitlines(keepends=True)
    lines += [""] if not lines or lines[-1][-1] in "\r\n" else []
    return types.Position(len(lines) - 1, len(lines[-1].encode("utf-16-le")) // 2)


class Editor:
    def __init__(self, folder):
        self.folder = folder
        self.loop = asyncio.new_event_loop()
        self.client = LanguageClient("tests", "1")
        self.published = {}
        self.texts = {}
        self.version = 0

        @self.client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
        def take(params):
            self.published[params.uri] = params

        self.wait(lambda: self.client.start_io(os.environ["FLOWJIT"], "lsp"))
        self.capabilities = self.ask(
            "initialize", types.InitializeParams(types.ClientCapabilities())
        ).capabilities
        self.client.initialized(types.InitializedParams())

    def wait(self, start):
        async def go():
            return await asyncio.wait_for(start(), 60)

        return self.loop.run_until_complete(go())

    def ask(self, method, params):
        return self.wait(lambda: self.client.protocol.send_request_async(method, params))

    def quit(self):
        self.ask("shutdown", None)
        self.client.exit(None)
        self.wait(self.client.stop)
        self.loop.close()

    def uri(self, name):
        return name if ":" in name else (self.folder / name).as_uri()

    def save(self, name, text):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text)

    def type(self, text, name="q.flow"):
        """Makes the buffer hold `text`. Gives what a request about its cursor needs."""
        uri = self.uri(name)
        place = types.TextDocumentIdentifier(uri), utf16_position(text.split(CURSOR)[0])
        text = text.replace(CURSOR, "")
        self.version += 1
        if uri in self.texts:
            change = types.TextDocumentContentChangeWholeDocument(text)
            document = types.VersionedTextDocumentIdentifier(version=self.version, uri=uri)
            self.client.text_document_did_change(
                types.DidChangeTextDocumentParams(document, [change])
            )
        else:
            item = types.TextDocumentItem(uri, "flowjit", self.version, text)
            self.client.text_document_did_open(types.DidOpenTextDocumentParams(item))
        self.texts[uri] = text
        self.published.clear()
        return place

    def close(self, name):
        del self.texts[self.uri(name)]
        self.published.clear()
        document = types.TextDocumentIdentifier(self.uri(name))
        self.client.text_document_did_close(types.DidCloseTextDocumentParams(document))

    def diagnostics(self, name="q.flow"):
        """Those that come after the last change."""

        async def published():
            # The answer comes after all that was published before the change was read.
            await self.client.text_document_formatting_async(
                self.formatting(next(iter(self.texts)))
            )
            while self.uri(name) not in self.published:
                await asyncio.sleep(0.002)
            return list(self.published[self.uri(name)].diagnostics)

        return self.wait(published)

    def problems(self, text):
        """The marked text and the kind of each."""
        self.type(text)
        return [(self.marked(self.uri("q.flow"), d.range), d.code) for d in self.diagnostics()]

    def marked(self, uri, span):
        text = self.texts.get(uri)
        if text is None:
            text = next(p for p in self.folder.rglob("*") if p.as_uri() == uri).read_text()
        lines = [line.encode("utf-16-le") for line in text.splitlines(keepends=True)] + [b""]
        begin, end = (
            len(b"".join(lines[: at.line])) + 2 * at.character for at in (span.start, span.end)
        )
        return b"".join(lines)[begin:end].decode("utf-16-le")

    def hover(self, text):
        found = self.ask("textDocument/hover", types.HoverParams(*self.type(text)))
        return found and found.contents.value

    def items(self, text):
        return self.ask("textDocument/completion", types.CompletionParams(*self.type(text))).items

    def offered(self, text, *kinds):
        return [i.label for i in self.items(text) if not kinds or i.kind in kinds]

    def definition(self, text):
        """The file, the line from 1, and the text there."""
        found = self.ask("textDocument/definition", types.DefinitionParams(*self.type(text)))
        if found is None:
            return None
        name = found.uri.removeprefix(self.folder.as_uri() + "/")
        return name, found.range.start.line + 1, self.marked(found.uri, found.range)

    def formatting(self, uri):
        options = types.FormattingOptions(tab_size=2, insert_spaces=True)
        return types.DocumentFormattingParams(types.TextDocumentIdentifier(uri), options)

    def edits(self, text):
        self.type(text)
        return list(self.ask("textDocument/formatting", self.formatting(self.uri("q.flow"))))


@pytest.fixture
def editor(tmp_path):
    folder = tmp_path / "my queries é#1"
    folder.mkdir()
    started = Editor(folder)
    yield started
    started.quit()
