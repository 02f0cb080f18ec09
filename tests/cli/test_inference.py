"""A guess about a type never changes an answer silently."""

import pytest
from command import flowjit, run, write

SAMPLE = 20_000


def rows(query, text, *words, name="in.csv", **options):
    return run(query, write(name, text), *words, **options).stdout.splitlines()[1:]


def refusal(query, text, *words, status, name="in.csv"):
    return run(query, write(name, text), *words, status=status).stderr


ORDERINGS = {
    "window global m = max(w)": ["100.25"],
    "sort by w desc | limit 1 | select i": ["3"],
    "top 1 by w desc | select i": ["3"],
    "window global a = arg_min(i, w)": ["1"],
    "let v = w | where v < max(w, 50) | select i": ["1", "4"],
    "key by i | window global l = last(w) | window global m = min(l)": ["9.5"],
    "rolling all p = previous(w) | window global m = max(p)": ["100.25"],
    "aggregate best(x) { state b: typeof(x) on element { if b is null or x > b { b = x } } "
    "result b } window global m = best(w)": ["100.25"],
}


@pytest.mark.parametrize("query", ORDERINGS)
def test_a_column_is_ordered_as_what_most_of_its_values_are(query):
    text = "i,w\n1,9.5\n2,{}\n3,100.25\n4,20\n"
    assert rows(query, text.format("n/a")) == ORDERINGS[query]
    assert rows(query, text.format("broken"), "--null", "broken") == ORDERINGS[query]
    assert rows(query, text.format("broken"), "--rejects", "bad.csv") == ORDERINGS[query]
    message = refusal(query, text.format("broken"), status=1)
    assert "in.csv:3" in message and "--null broken" in message


def test_many_words_do_not_hide_that_most_values_are_numbers():
    text = "w\n" + "pending\n" * 60 + "".join(f"{n}\n" for n in range(200))
    assert rows("window global max(w)", text, "--rejects", "bad.csv") == ["199"]


def test_times_and_quoted_numbers_are_ordered_as_such():
    dates = "d\n31.01.2024\n01.12.2024\nsoon\n"
    assert rows("window global max(d)", dates, "--null", "soon") == ["2024-12-01T00:00:00Z"]
    assert "soon" in refusal("window global max(d)", dates, status=1)
    quoted = '{"a":"9","b":"10"}\n'
    assert rows("select less = a < b", quoted, name="in.jsonl") == ["true"]
    assert "--date-order" in refusal("sort by d", "d\n01/02/2024\n03/01/2024\n", status=1)


def test_codes_with_a_few_letters_pass_without_a_note():
    done = run("where true", write("in.csv", "invoice\n536378\nC536379\n536380\n"))
    assert (done.stdout.split()[2], done.stderr) == ("C536379", "")


def test_amounts_are_not_ordered_as_text():
    text = "w\n$9.50\n$100.25\n"
    remedy = 'float(replace(x, "$", ""))'
    assert remedy in refusal("window global max(w)", text, status=1)
    assert rows(f"let x = w | window global m = max({remedy})", text) == ["100.25"]


def test_words_codes_and_declared_strings_are_ordered_as_text():
    assert rows("sort by w", "w\nb\n10\na\n") == ["10", "a", "b"]
    assert rows("sort by w", "w\n9\n007\n10\n") == ["007", "10", "9"]
    assert rows("input d(w: string) | sort by w", "w\n9\n10\n") == ["10", "9"]


@pytest.mark.parametrize(
    "query, text",
    [
        ('where w != "n/a" | window global max(w)', "w\n9.5\nn/a\n100.25\n"),
        ("key by w | window global count() | sort by w", "w\n3.1\n3.10\n10.5\n"),
        ("sort by w", "w\n9007199254740993\n1.5\n"),
    ],
)
def test_a_column_that_stays_text_is_not_ordered_on_a_guess(query, text):
    message = refusal(query, text, status=2)
    assert "(w: float)" in message and "(w: string)" in message
    assert rows("input data(w: string) | " + query, text)


@pytest.mark.parametrize("values, most", [(["9.5", "100.25"], "100.25"), (["b", "a"], "b")])
def test_a_column_that_starts_empty_is_typed_by_its_first_values(values, most):
    text = "i,w\n" + "1,\n" * (2 * SAMPLE) + "".join(f"1,{value}\n" for value in values)
    assert rows("window global max(w)", text) == [most]
    assert run("window global max(w)", stdin=text).stdout.split()[1] == most


@pytest.mark.parametrize("marker", ["n/a", "#N/A", "None", "\\N", "-", "NA", "NULL"])
def test_markers_are_null_outside_strings(marker):
    text = f"n,t,s\n1,2024-01-01,a\n{marker},{marker},{marker}\n"
    assert rows("window global count(n), count(t), count(s)", text) == ["1,1,2"]
    quoted = marker.replace("\\", "\\\\")
    assert rows(f'where n != "{quoted}" | select x = int(n) + 1', text) == ["2"]


def test_a_marker_may_look_like_a_value():
    text = "x\n1.5\n-999\nNaN\n"
    assert rows("window global avg(x)", text, "--null=-999", "--null", "NaN") == ["1.5"]


def test_a_nan_that_an_aggregate_reads_is_named_once():
    write("in.csv", "x\n1.5\nNaN\nNaN\n")
    assert run("window global s = sum(x * 2)", "in.csv").stderr.count("--null NaN") == 1
    assert run("select x", "in.csv").stderr == ""


@pytest.mark.parametrize("value", ["4071E999", "9007199254740993", "1e-999"])
def test_values_that_a_float_would_alter_pass_as_they_are(value):
    assert rows("where true", f"id\n1.50\n{value}\n") == ["1.50", value]
    late = "id\n" + "1.5\n" * SAMPLE + value + "\n"
    assert rows("where true", late)[-2:] == ["1.5", value]
    assert f"in.csv:{SAMPLE + 2}" in refusal("where true", late.replace("1.5", "1.50"), status=1)


def test_two_spellings_of_a_key_stay_apart():
    counting = "key by v | window global count() | sort by count"
    assert rows(counting, "v\n3.1\n3.10\n3.1\n") == ["3.10,1", "3.1,2"]
    assert rows("select v", "v\n3.1\n3.10\n") == ["3.1", "3.1"]
    assert rows("where v > 1 | " + counting, "v\n3.1\n3.10\n") == ["3.1,2"]
    assert rows('where v == "3.10"', "v\n3.1\n3.10\n") == ["3.10"]
    assert len(rows("where v == n", "v,n\n1.0,1\n1,1\n")) == 2
    late = "v\n" + "3.1\n" * SAMPLE + "3.10\n"
    assert rows(counting, late) == ["3.10,1", f"3.1,{SAMPLE}"]
    assert "(v: string)" in refusal(counting, late.replace("3.1\n", "2.50\n", 1), status=1)


def test_both_sides_of_a_join_stay_text_together():
    write("names.csv", "v,name\n3.1,old\n3.10,new\n")
    query = "table names() from a | join names on v == names.v | select name"
    assert rows(query, "v\n3.1\n", "--input", "names=names.csv") == ["old"]


def test_a_column_that_feeds_parse_time_keeps_its_text():
    text = "d,t,n\n24.03.2021,10:58,20220614\n"
    query = 'select a = parse_time(f"{d} {t}", "%d.%m.%Y %H:%M"), b = parse_time(n, "%Y%m%d")'
    assert rows(query, text) == ["2021-03-24T10:58:00Z,2022-06-14T00:00:00Z"]


def test_only_an_empty_last_column_may_be_left_off():
    assert rows("select n", "n,note\n1,\n2\n") == ["1", "2"]
    assert "in.csv:2" in refusal("select n", "n,note\n1\n2,x\n", status=1)


def test_several_files_have_the_columns_of_all():
    write("a.csv", "x,Y\n" + "1,2\n" * (2 * SAMPLE))
    write("b.csv", "z;y\n0,5;3\n")
    done = run("window global sum(x), sum(y), sum(z)", "a.csv", "b.csv")
    assert done.stdout.split()[1] == f"{2 * SAMPLE},{4 * SAMPLE + 3},0.5"
    assert 'b.csv has no column "x"' in done.stderr
    write("a.jsonl", '{"x":1}\n' * (2 * SAMPLE))
    write("b.jsonl", '{"x":1,"z":7}\n')
    assert run("window global sum(z)", "a.jsonl", "b.jsonl").stdout.split()[1] == "7"


def test_a_resumed_job_keeps_its_types():
    query = ["window global max(w)", "in.jsonl", "--checkpoint", "state", "-o", "out.csv"]
    write("in.jsonl", '{"w":"9.5"}\n{"w":"10.25"}\n{"w":"oops"}\n')
    run(*query, status=1)
    run(*query, "--rejects", "bad.csv")
    assert open("out.csv").read() == "max_w\n10.25\n"


def test_check_and_test_follow_the_same_rules():
    write("in.csv", "w\n3.1\n3.10\n")
    flowjit("check", "-e", "distinct w | sort by w", "in.csv", status=2)
    test = 'test "t" { given [\nw\n9.5\nn/a\n100.25\n] end expect [\nmax_w\n100.25\n] }'
    flowjit("test", write("q.flow", "window global max(w)\n" + test))
