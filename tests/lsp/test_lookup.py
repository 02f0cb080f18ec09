"""Hover and go to definition."""

import pytest

ORDERS = "input orders(ts: time, shop: string, amount: decimal(2))\n"


@pytest.mark.parametrize(
    "text, told",
    [
        ("where am‸ount > 1", ["amount: decimal(2)"]),
        ("where AMOUNT‸ > 1", ["AMOUNT: decimal(2)"]),
        ("let ‸half = amount / 2", ["half: float"]),
        ("let amount = 1\nwhere ‸amount > 1", ["amount: int"]),
        ('let s = f"{‸ts}"', ["ts: time"]),
        ("let p = {x = [1]}\nselect p.‸x", ["p.x: list(int)"]),
        ("let `a``b` = 1\nselect `a``‸b`", ["`a``b`: int"]),
        ("window global s‸um(amount)", ["sum(x)", "compensated", "gives\n```flowjit\ndecimal(2)"]),
        ("let a = ‸substr(shop, 2)", ["substr(s, start [, length])", "count code points"]),
        ("let a = ‸array_length([1])", ["length(x)"]),
        ("rolling all e = ‸ema(amount, 5)", ["TA-Lib"]),
        ("window global trigger ‸every_rows(2) count()", ["every_rows(n)", "`n`th row"]),
        ("window ‸count 2 count()", ["count N timeout D"]),
        ("key by shop\n‸window global n = count()", ["each firing", "shop: string\nn: int"]),
        ("‸join r on 1 == r.a", ["[left] join NAME on EXPR"]),
        ("‸param n: int = 1", ["--param"]),
        ("param n: ‸time", ["An instant"]),
        ("# How many.\nparam n: int = 1\nfrom orders\nlimit ‸n", ["# How many.\nparam n: int = 1"]),
        ("# Mine.\nfn abs(x: int) = x\nlet a = ‸abs(1)", ["# Mine.\nfn abs(x: int) = x"]),
        ("from ‸orders", [ORDERS.strip()]),
        ("fn f(x) = ‸x\nlet a = f(amount)", ["x: decimal(2)"]),
        ("process { state n: int; on element { ‸n += 1 } }", ["n: int"]),
        ("process { on element { let ‸k = ts } }", ["k: time"]),
        ("process { on element { ‸emit amount } }", ["gives a row"]),
        ("trigger t() { on element { ‸set_event_timer(now) } }", ["a timer by event time"]),
        (
            "trigger t() { on element { set_event_timer(‸now) } }",
            ["now: time", "the row or the timer"],
        ),
        ("match a(true) with x = a.‸amount", ["a.amount: decimal(2)"]),
        ("where ‸amount >", ["amount: decimal(2)"]),
        ("let a = abs(\nlet b = 1\nwhere ‸b > 1", ["b: int"]),
    ],
)
def test_hover(editor, text, told):
    shown = editor.hover(ORDERS + text)
    for part in told:
        assert part in shown


def test_hover_guesses_no_type(editor):
    assert "price\n```\nIts type comes from the data" in editor.hover("where ‸price > 1")
    editor.save("t.csv", "price\n1.5\n")
    assert "price: float" in editor.hover("# data: t.csv\nwhere ‸price > 1")


@pytest.mark.parametrize("text", ["", "‸", "# a s‸um", 'where a == "s‸um"', "where a >  ‸  1"])
def test_no_hover(editor, text):
    assert editor.hover(text) is None


def test_a_comment_cannot_leave_its_code_block(editor):
    shown = editor.hover("# ```\n# [a](b)\nfn ‸f() = 1")
    assert shown == "``````flowjit\n# ```\n# [a](b)\nfn f() = 1\n``````\n"


@pytest.mark.parametrize(
    "text, line, name",
    [
        ("where ‸amount > 1", 1, "amount"),
        ("let a = 1\nlet a = (a + 1)\nlet b = 2\nselect ‸a", 3, "a"),
        ("let p = {x = 1}\nselect p.‸x", 2, "p"),
        ("window global total = sum(amount)\nwhere ‸total > 1", 2, "total"),
        ("select half = amount / 2\ninto kept\nfrom kept\nwhere ‸half > 1", 2, "half"),
        ("from orders\ninto kept\nfrom ‸kept", 3, "kept"),
        ("time ts\nsort by ts late into behind\nfrom ‸behind\ninto x", 3, "behind"),
        ("from ‸orders", 1, "orders"),
        ("limit ‸n\nparam n: int = 1", 3, "n"),
        ("param x: int = 1\nfn f(x: int) =\n  ‸x", 3, "x"),
        ("process {\n  state n: int\n  on element { emit m = ‸n }\n}", 3, "n"),
        ("process { state n: int\n  on element { let n = 1\n    emit m = ‸n } }", 3, "n"),
        ("let a = abs(1 +\nlet b = 2\nwhere ‸b >", 3, "b"),
    ],
)
def test_definition(editor, text, line, name):
    assert editor.definition(ORDERS + text) == ("q.flow", line, name)


@pytest.mark.parametrize(
    "text, place",
    [
        ("where ‸big(1)", ("lib/rules.flow", 3, "big")),
        ("where ‸big(", ("lib/rules.flow", 3, "big")),
        ("window global trigger ‸big() count()", ("lib/rules.flow", 4, "big")),
        ("window global ‸total(1)", ("lib/more.flow", 2, "total")),
        ("limit ‸most", ("lib/more.flow", 3, "most")),
        ("where ‸qty > 1", ("lib/more.flow", 4, "qty")),
        ('import "lib/mo‸re.flow"', ("lib/more.flow", 1, "")),
    ],
)
def test_definition_across_imports(editor, text, place):
    editor.save(
        "lib/rules.flow",
        'import "more.flow"\nfn unfinished(x: int) = abs(x +\n'
        "fn big(x: float) = x > 100\ntrigger big() { on element { fire } }",
    )
    editor.save(
        "lib/more.flow",
        "\naggregate total(x: int) { state n: int; result n }\n"
        "param most: int = 3\ninput rows(qty: int)",
    )
    assert editor.definition('import "lib/rules.flow"\n' + text) == place


@pytest.mark.parametrize(
    "text", ["where ‸price > 1", "let a = ‸abs(1)", "‸where true", "rolling all ‸product(1)"]
)
def test_no_definition(editor, text):
    assert editor.definition(text) is None
