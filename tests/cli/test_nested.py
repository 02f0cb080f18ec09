"""Nested values in files: their shapes, their types as they widen, and in checkpoints."""

import json

import duckdb
import pytest
from command import read, run, write
from jobs import suspend

ORDERS = [
    {"id": 1, "user": {"name": "a", "home": {"zip": 1}}, "items": [{"sku": "p", "qty": 2}]},
    {"id": 2, "user": None, "items": []},
    {"id": 3, "user": {"name": "é\n", "home": {}}, "items": [{"qty": 1, "sku": "q", "x": None}]},
]
JOB = ["--output", "out.jsonl", "--checkpoint", "state"]


def lines_of(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def through(query, rows, *words):
    result = run(query, write("in.jsonl", lines_of(rows)), "--format=jsonl", *words)
    return list(map(json.loads, result.stdout.splitlines()))


@pytest.mark.parametrize("engine", ["jit", "interpreter"])
@pytest.mark.parametrize(
    "query",
    ["where id > 0", "sort by id", 'where length(items) < 9 and (user.name ?? "") != "z"'],
)
def test_a_row_that_passes_keeps_its_shape(query, engine):
    assert through(query, ORDERS, "--engine", engine) == ORDERS


def test_unnested_strings_are_plain_text_in_csv():
    result = run("unnest tags", write("in.jsonl", lines_of([{"id": 1, "tags": ["a", "b"]}])))
    assert result.stdout.splitlines() == ["id,tags", "1,a", "1,b"]


def test_objects_pass_to_csv_as_columns_and_arrays_as_json():
    result = run("where id < 3", write("in.jsonl", lines_of(ORDERS[:2])))
    assert result.stdout.splitlines() == [
        "id,user.name,user.home.zip,items",
        '1,a,1,"[{""sku"":""p"",""qty"":2}]"',
        "2,,,[]",
    ]
    assert result.stderr == ""


def test_each_output_has_its_own_shape():
    write("in.jsonl", lines_of(ORDERS))
    run("into all from all", "in.jsonl", "-o", "out.jsonl", "-o", "all=out.csv")
    assert list(map(json.loads, read("out.jsonl").splitlines())) == ORDERS
    assert read("out.csv").startswith("id,user.name,user.home.zip,")


def test_a_dotted_key_and_an_object_are_one_column():
    rows = [{"a": {"b": 1}}, {"a.b": 2}, {"a": {"c": 3}, "a.b": 4}]
    assert through("select a.b", rows) == [{"b": 1}, {"b": 2}, {"b": 4}]
    assert through("where true", rows) == [rows[0], {"a": {"b": 2}}, {"a": {"b": 4, "c": 3}}]
    assert through("where true", rows[1:2]) == rows[1:2]


def test_what_the_query_needs_as_text_is_its_text():
    rows = [{"o": {"k": 1}, "xs": ["a b", "c"]}]
    query = 'select n = length(o), t = f"{o}", p = split_part(xs, ",", 1)'
    assert through(query, rows) == [{"n": 8, "t": '{"k": 1}', "p": '["a b"'}]
    assert through("input t(xs: string) select xs", rows) == [{"xs": '["a b", "c"]'}]


def test_a_misspelt_field_is_an_error():
    write("in.jsonl", lines_of(ORDERS))
    assert "did you mean `qty`" in run("unnest items select items.qti", "in.jsonl", status=2).stderr
    assert "`user.name`" in run("select user.nme", "in.jsonl", status=2).stderr


def test_changing_a_field_changes_its_object():
    assert through("drop user.home, items", ORDERS[:2]) == [
        {"id": 1, "user": {"name": "a"}},
        {"id": 2, "user": None},
    ]
    rows = [{"a": {"xs": [1, 2], "b": 0}}]
    assert through("unnest a.xs", rows) == [{"a": {"xs": n, "b": 0}} for n in (1, 2)]
    assert through("let a = {c = a.b} where a.c == 0", rows) == [{"a": {"c": 0}}]


def test_objects_go_through_joins_and_unions():
    write("a.jsonl", lines_of([{"k": 1, "o": {"x": 1}}]))
    write("b.jsonl", lines_of([{"k": 1, "o": {"y": 2}}]))
    write("c.csv", "k,o.x\n2,5\n")

    def both(query, second):
        text = run(query, "-i", "a=a.jsonl", "-i", f"b={second}", "--format=jsonl").stdout
        return sorted(map(json.loads, text.splitlines()), key=str)

    joined = both("table b from a join b on k == b.k", "b.jsonl")
    assert joined == [{"k": 1, "o": {"x": 1}, "b_k": 1, "b_o": {"y": 2}}]
    assert [row["o"] for row in both("from a union b", "b.jsonl")] == [{"x": 1}, {"y": 2}]
    assert [row["o"] for row in both("from a union b", "c.csv")] == [{"x": 1}, {"x": 5}]


@pytest.mark.parametrize("engine", ["jit", "interpreter"])
@pytest.mark.parametrize(
    ("first", "late", "total"),
    [
        ([{"n": 1}], [{"n": 2, "new": True}], 20003),
        ([{"n": 1}], [{"n": 0.5}], 20001.5),
        ([], [{"n": 2}], 2),
        (None, [{"n": 2}], 2),
    ],
)
def test_a_later_shape_widens_the_column_and_its_state(first, late, total, engine):
    rows = [{"xs": first}] * 20001 + [{"xs": late}]
    query = "left unnest x = xs | window global total = sum(x.n), held = last(xs)"
    assert through(query, rows, "--engine", engine) == [{"total": total, "held": late}]


def test_a_value_that_does_not_fit_names_its_place():
    write("in.jsonl", '{"xs": [{"n": 1}, {"n": "many"}]}\n')
    said = run("input t(xs: list({n: int})) where true", "in.jsonl", status=1).stderr
    assert 'in.jsonl:1: column `xs`: [2].n is "many", which is not an int' in said
    assert "declare `input t(xs: json)`" in said


def test_nesting_past_the_limits():
    deep = json.loads("[" * 40 + "]" * 40)
    assert through("select xs, n = length(xs)", [{"xs": deep}]) == [{"xs": deep, "n": 1}]
    said = run("select x = " + "[" * 33 + "1" + "]" * 33, "in.jsonl", status=2).stderr
    assert "limit of 32 levels" in said


def test_nested_state_outlasts_a_checkpoint_and_an_upgrade():
    query = "key by items | window count 2 users = collect(user), ids = collect(id)"
    write("in.jsonl", lines_of(ORDERS))
    suspend(query, 3, "in.jsonl", *JOB)
    write("in.jsonl", lines_of(ORDERS * 2))
    run(query + " | where ids[1] > 0", "in.jsonl", *JOB, "--upgrade")
    assert list(map(json.loads, read("out.jsonl").splitlines())) == [
        {
            "items": each["items"],
            "users": each["user"] and [each["user"]] * 2,
            "ids": [each["id"]] * 2,
        }
        for each in ORDERS
    ]


def test_functions_agree_with_duckdb():
    lists = [[3, 1, None, 3], [], [2], None]
    rows = [{"a": a, "b": b, "s": s} for a in lists for b in lists[:3] for s in ("x,,y", "")]
    calls = """length(a); contains(a, 3); list_position(a, 1); list_slice(a, 2, -1); list_reverse(a)
        list_sort(a); list_reverse_sort(a); list_concat(a, b); list_append(b, 7); list_prepend(7, b)
        list_sort(list_distinct(a)); list_unique(a); list_has_any(a, b); list_has_all(a, b)
        list_sort(list_intersect(a, b)); list_sum(a); list_avg(a); list_min(a); list_max(a)
        flatten([a, b]); list_extract(a, -2); string_split(s, ','); range(5, length(b), -2)
        generate_series(length(b)); map_keys(map([s], [a])); map_values(map([s], [a])); hex(s)
        base64(encode(s)); array_to_string(string_split(s, ','), '-')"""
    each = [call.strip() for call in calls.replace("\n", ";").split(";")]
    query = "select " + ", ".join(f"c{at} = {call}" for at, call in enumerate(each))
    ours = through(query.replace("'", '"'), rows)
    theirs = duckdb.sql(f"select {', '.join(each)} from 'in.jsonl'").fetchall()
    for row, got, expected in zip(rows, ours, theirs, strict=True):
        assert dict(zip(each, got.values(), strict=True)) == dict(
            zip(each, expected, strict=True)
        ), row
