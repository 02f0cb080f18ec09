"""Completion, nearly always on text that does not parse."""

import pytest
from lsprotocol.types import CompletionItemKind as Kind

ORDERS = "input orders(ts: time, shop: string, amount: decimal(2))\n"
VALUES = Kind.Field, Kind.Variable, Kind.Constant
ALL = ["ts", "shop", "amount"]


@pytest.mark.parametrize(
    "text, names",
    [
        ("where ‸", ALL),
        ("where am‸", ALL),
        ("where ‸\nselect shop", ALL),
        ("let big = amount > 9, small = ‸\nlet later = 1", [*ALL, "big"]),
        ("select shop, twice = 2 * amount\nwhere abs(round(‸", ["shop", "twice"]),
        ("select shop | where if ‸", ["shop"]),
        ("drop ts\ndrop ‸", ["shop", "amount"]),
        ('select s = f"{‸} of {shop}"', ALL),
        ("let a = 1 +\nselect ‸", [*ALL, "a"]),
        ("wher amount > 1\nselect ‸", ALL),
        ("param least: int = 1\nfrom orders\nwhere amount > ‸", [*ALL, "least"]),
        ("param n: int = 1\nfrom orders\nlimit ‸", ["n"]),
        ("key by shop\nwindow tumble 1h total = sum(‸", ALL),
        ("key by shop\nwindow global n = count(), m = ‸", ["shop", "n"]),
        ("window tumble 1h n = count()\nsort by ‸", ["window_start", "window_end", "n"]),
        ("fn f(x: int, y: int) = x + ‸", ["x", "y"]),
        ("match a(amount > 1) then b(amount > a.‸", ALL),
        ("key by shop\nmatch a(true) then b(true) with x = ‸", ["shop", "a", "b"]),
        ("let p = {x = 1, y = {z = 2}}\nwhere p.‸", ["x", "y"]),
        ("let p = {x = 1, y = {z = 2}}\nwhere p.y.‸", ["z"]),
        ("let ps = [{x = 1}]\nwhere ps[1].‸", ["x"]),
        (
            "table shops(id: string, city: string)\nfrom orders\njoin shops on shop == shops.‸",
            ["id", "city"],
        ),
        (
            "process {\n  state n: int\n  on element {\n    let k = 1\n    if n > ‸\n  }\n}",
            ["k", "n", "now", "watermark", "clock", *ALL],
        ),
        (
            "key by shop\nprocess {\n  state due: timer\n  on due { emit ‸",
            ["due", "now", "watermark", "clock", "shop"],
        ),
        ("aggregate a(x: int) {\n  state n: int\n  on merge { n += other.‸", ["n"]),
        ('test "t" {\n  query { let own = 1 | where abs(‸ }\n}', ["own"]),
    ],
)
def test_the_names_in_scope(editor, text, names):
    assert editor.offered(ORDERS + text, *VALUES) == names


def test_columns_come_first_and_have_their_types(editor):
    items = sorted(editor.items(ORDERS + "where ‸"), key=lambda item: item.sort_text)
    assert [(i.label, i.detail) for i in items[:3]] == [
        ("ts", "time"),
        ("shop", "string"),
        ("amount", "decimal(2)"),
    ]


def test_without_a_schema_the_columns_are_those_that_the_query_reads(editor):
    items = editor.items("time ts\nwhere ‸\nlet half = price / 2")
    assert [(i.label, i.detail) for i in items if i.kind in VALUES] == [
        ("ts", None),
        ("price", None),
    ]


def test_the_columns_of_the_data(editor):
    editor.save("t.jsonl", '{"unit price": 1.5, "user": {"name": "ann", "age": 3}}\n')
    assert editor.offered("# data: t.jsonl\nwhere ‸", *VALUES) == ["`unit price`", "user"]
    assert editor.offered("# data: t.jsonl\nwhere user.‸") == ["name", "age"]


@pytest.mark.parametrize(
    "text, replaced", [("`unit p‸", "`unit p"), ("`un‸` > 1", "`un`"), ("1 + é‸x", "é")]
)
def test_the_edit_replaces_the_unfinished_word(editor, text, replaced):
    item = editor.items("input t(`unit price`: float)\nwhere " + text)[0]
    assert item.text_edit.new_text == "`unit price`"
    assert editor.marked(editor.uri("q.flow"), item.text_edit.range) == replaced


@pytest.mark.parametrize(
    "text, wanted, unwanted",
    [
        ("‸", ["from", "window", "rolling", "input", "fn"], ["sum", "tumble", "and"]),
        ("time ts\nwin‸", ["window", "select"], ["sum", "tumble"]),
        ("time ts | ‸", ["window", "select"], ["lag", "and"]),
        ("where a >\nsel‸", ["select"], []),
        ("time ts ‸", ["lag", "idle", "and"], ["slide", "sum"]),
        ("window ‸", ["tumble", "hop", "session", "count"], ["select", "sum"]),
        ("window tumble 1h ‸", ["trigger", "lateness", "each", "sum"], ["tumble"]),
        ("window tumble 1h trigger ‸", ["every", "on_time"], ["sum", "each"]),
        ("trigger mine() {}\nwindow global trigger every(1s) or ‸", ["mine"], ["abs"]),
        ("rolling 10 x = ‸", ["avg", "ema", "previous", "abs", "not"], ["select"]),
        ("where ‸", ["abs", "list_sum", "true", "if"], ["sum", "select", "every"]),
        ("where ‸\nfn mine(x: int) = x", ["mine"], []),
        ("input t(a: ‸", ["int", "decimal", "list"], ["abs", "select"]),
        ("from a\ninto kept\nfrom b\njoin ‸", ["kept"], ["abs", "select"]),
        ("join r on a == r.a asof ‸", ["forward", "nearest", "within"], ["abs"]),
        ("trigger t() { on ‸", ["element", "event_time"], ["abs"]),
        ("process { state due: timer; on ‸", ["element", "due"], ["event_time"]),
        ("process { on element { ‸", ["emit", "if", "append"], ["abs", "select"]),
    ],
)
def test_the_words_that_fit(editor, text, wanted, unwanted):
    offered = set(editor.offered(text))
    assert offered >= set(wanted)
    assert not offered & set(unwanted)


def test_an_imported_function_comes_with_its_comment(editor):
    editor.save("lib.flow", "# Over a hundred.\nfn big(x: float) = x > 100\nfn unfinished(")
    item = next(i for i in editor.items('import "lib.flow"\nwhere b‸') if i.label == "big")
    assert item.detail == "fn big(x: float) = x > 100"
    assert "# Over a hundred." in item.documentation.value


@pytest.mark.parametrize(
    "text", ["# the ‸", 'where a == "no‸"', 'where a == "no‸', "limit 1‸", "where a > 1.‸"]
)
def test_nothing_in_comments_strings_and_numbers(editor, text):
    assert editor.offered(text) == []
