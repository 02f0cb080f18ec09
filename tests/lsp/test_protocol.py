"""Whatever is typed or sent, the server answers."""

import json
import os
import random
import re
import subprocess
from pathlib import Path

import pytest
from conftest import CURSOR

EXAMPLES = sorted((Path(__file__).parents[2] / "examples").glob("*.flow"))
START = {"id": 1, "method": "initialize", "params": {"capabilities": {}}}


def framed(message):
    body = message if isinstance(message, bytes) else json.dumps(message).encode()
    return b"Content-Length: %d\r\n\r\n%s" % (len(body), body)


def serve(data):
    command = [os.environ["FLOWJIT"], "lsp", "--stdio"]
    done = subprocess.run(command, input=data, capture_output=True, timeout=60)
    bodies = re.split(rb"Content-Length: \d+\r\n\r\n", done.stdout)[1:]
    return done, [json.loads(body) for body in bodies]


def test_the_capabilities(editor):
    offered = editor.capabilities
    assert offered.hover_provider and offered.definition_provider
    assert offered.document_formatting_provider
    assert "." in offered.completion_provider.trigger_characters


@pytest.mark.parametrize("words, status", [(["shutdown", "exit"], 0), (["exit"], 1), ([], 1)])
def test_the_exit_status(words, status):
    messages = [{"method": word, "id": 2} for word in words]
    assert serve(b"".join(map(framed, [START, *messages])))[0].returncode == status


def test_wrong_messages_are_refused_and_the_server_goes_on():
    hover = {"id": 2, "method": "textDocument/hover"}
    unopened = {"textDocument": {"uri": "file:///q.flow"}, "position": {"line": 0, "character": 0}}
    messages = [
        (hover, -32002),
        (START, None),
        (b"{", -32700),
        (b"[" * 100_000 + b"]" * 100_000, -32600),
        (b'{"method": "x", "id": ' + b"[" * 100_000 + b"]" * 100_000 + b"}", -32600),
        ({"id": "a", "method": "workspace/symbol"}, -32601),
        (hover, -32602),
        ({**hover, "params": unopened}, -32602),
        ({"id": 3, "method": "shutdown"}, None),
        (hover, -32600),
    ]
    done, answers = serve(b"".join(framed(message) for message, _ in messages))
    assert [answer.get("error", {}).get("code") for answer in answers] == [c for _, c in messages]
    assert done.returncode == 0


@pytest.mark.parametrize("data", [b"hello\n", b"x" * 9000, b"Content-Length: 99999999999\r\n\r\n"])
def test_what_is_not_the_protocol(data):
    done, _ = serve(data)
    assert done.returncode == 1
    assert b"have an editor start `flowjit lsp`" in done.stderr


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_an_example_with_pieces_missing(editor, example):
    whole = example.read_text()
    chance = random.Random(example.name)
    editor.type(whole)
    assert all(d.severity == 2 for d in editor.diagnostics())
    for _ in range(int(os.environ.get("FLOWJIT_CUTS", 6))):
        at = chance.randrange(len(whole))
        text = whole[:at] + CURSOR + whole[at + chance.choice([0, 1, 5, 40, len(whole)]) :]
        for item in editor.items(text):
            assert "unfinished" not in item.label
            assert "\n" not in editor.marked(editor.uri("q.flow"), item.text_edit.range)
        assert editor.hover(text) != ""
        place = editor.definition(text)
        assert place is None or place[2] in text.replace(CURSOR, "")
