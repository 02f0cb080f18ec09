"""Diagnostics and formatting."""

import os

import pytest
from lsprotocol import types

ORDERS = "input orders(ts: time, shop: string, amount: decimal(2))\n"


def test_they_follow_the_typing(editor):
    assert editor.problems(ORDERS + "where shop > 1") == [("shop > 1", "type-mismatch")]
    assert editor.problems(ORDERS + "where amount > 1") == []
    assert editor.problems(ORDERS + "where amount > 1 1") == [("1", "syntax")]


def test_a_warning_has_its_hint(editor):
    editor.type("window tumble 1h count()")
    [warning] = editor.diagnostics()
    assert warning.severity == types.DiagnosticSeverity.Warning
    assert "\nhint: add `time COLUMN`" in warning.message


def test_an_unfinished_line_leaves_the_errors_above_it(editor):
    assert editor.problems(ORDERS + "let a = lowr(shop)\nwhere amount > * 2\nselect b = a + c") == [
        ("*", "syntax"),
        ("lowr", "unknown-function"),
    ]


def test_an_unfinished_declaration_makes_up_no_errors(editor):
    found = editor.problems("let a = twice(1, 2)\nfn twice(x: int, *")
    assert found == [("*", "syntax")]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_places_count_utf16_units_and_any_line_end(editor, end):
    text = f'# 😀{end}let a = "😀é"{end}let b = "😀" + nope(a)'
    assert editor.problems(text) == [("nope", "unknown-function")]


def test_a_param_needs_no_value_yet(editor):
    editor.save("t.csv", "n\n1\n")
    assert editor.problems("# data: t.csv\nparam least: int\nwhere n > least") == []


def test_a_data_comment_gives_the_columns(editor):
    editor.save("data/a.csv", "id,amount\n1,2.5\n")
    editor.save("b.jsonl", '{"id": 1, "user": {"name": "ann"}}\n')
    query = "# data: a=data/a.csv\n# data: b=b.jsonl\ntable b\nfrom a\njoin b on id == b.id\n"
    assert editor.problems(query + "select amount, user.name") == []
    assert editor.problems(query + "select amout") == [("amout", "unknown-column")]


@pytest.mark.parametrize("data", ["gone.csv", "-", "kafka://localhost:1/t", "pipe", "x=t.csv", ""])
def test_data_that_cannot_be_used_is_a_warning(editor, data):
    os.mkfifo(editor.folder / "pipe")
    editor.save("t.csv", "n\n1\n")
    comment = f"# data: {data}"
    assert editor.problems(f"{comment}\nfrom t\nselect n") == [(comment, "import")]


def test_an_import_is_read_from_the_editor_while_it_is_open(editor):
    editor.save("lib/rules.flow", "fn big(x: float) = x > 100")
    assert editor.problems('import "lib/rules.flow"\nwhere big(1)') == []
    editor.type("fn large(x: float) = x > 100", "lib/rules.flow")
    assert [d.code for d in editor.diagnostics()] == ["unknown-function"]
    editor.close("lib/rules.flow")
    assert editor.diagnostics() == []
    assert editor.diagnostics("lib/rules.flow") == []


@pytest.mark.parametrize("body, marked", [("x +* 1", "*"), ("nope(x)", "nope")])
def test_an_error_in_an_import_is_shown_where_the_query_imports_it(editor, body, marked):
    editor.save("lib/a.flow", 'import "b.flow"')
    editor.save("lib/b.flow", f"\nfn f(x: int) = {body}")
    editor.type('limit 1\nimport "lib/a.flow"')
    [error] = editor.diagnostics()
    assert editor.marked(editor.uri("q.flow"), error.range) == '"lib/a.flow"'
    assert "lib/b.flow:2: " in error.message
    there = error.related_information[0].location
    assert editor.marked(there.uri, there.range) == marked


@pytest.mark.parametrize("name", ["gone.flow", "pipe", "."])
def test_an_import_that_cannot_be_read(editor, name):
    os.mkfifo(editor.folder / "pipe")
    assert editor.problems(f'import "{name}"\nwhere big(1)') == [(f'"{name}"', "import")]


def test_a_buffer_that_has_no_file(editor):
    editor.type("where nope(1)", "untitled:Untitled-1")
    assert [d.code for d in editor.diagnostics("untitled:Untitled-1")] == ["unknown-function"]


def test_text_that_the_compiler_refuses(editor):
    assert editor.problems("where a > 1\n" * 100_000) == [("", "limit")]
    assert editor.problems("where \0") == [("\0", "encoding")]
    assert [kind for _, kind in editor.problems("where " + "(" * 50_000)] == ["limit"]


@pytest.mark.parametrize(
    "text, kind",
    [("limit 1\n" * 300, "limit"), ('import "s.flow"\n', "import")],
    ids=["long", "stage"],
)
def test_a_query_that_the_checker_gives_up_on(editor, text, kind):
    editor.save("s.flow", "limit 1")
    assert [found for _, found in editor.problems(text + "where abs(1) > 0")] == [kind]
    assert "abs" in editor.offered(text + "where ‸")
    assert editor.definition(text + "where ‸abs(1) > 0") is None


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_formatting(editor, end):
    text = f"time ts|where amount>0 # 😀{end}limit   3"
    [edit] = editor.edits(text)
    assert editor.marked(editor.uri("q.flow"), edit.range) == text
    assert edit.new_text == f"time ts{end}where amount > 0  # 😀{end}limit 3{end}"
    assert editor.edits(edit.new_text) == []


def test_formatting_leaves_unfinished_text_alone(editor):
    assert editor.edits("where   amount >") == []
