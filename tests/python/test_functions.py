"""Python functions in a query."""

import pickle
from datetime import datetime, timedelta, timezone

import numba
import pandas as pd
import polars as pl
import pytest

import flowjit


def score(amount: float, shop: str) -> float:
    return amount / len(shop)


@numba.cfunc("float64(float64, int64)")
def scaled(value, times):
    return value * times


@pytest.mark.parametrize("engine", ["jit", "interpreter"])
def test_a_function_is_typed_by_its_annotations(engine):
    rows = [{"amount": 6, "shop": "ab"}, {"amount": None, "shop": "c"}]
    query = "select s = score(amount, shop)"
    assert flowjit.run(query, rows, functions={"score": score}, engine=engine) == [
        {"s": 3.0},
        {"s": None},
    ]
    with pytest.raises(flowjit.QueryError, match="score"):
        flowjit.run("select s = score(shop, shop)", rows, functions={"score": score})


def test_each_type_passes_both_ways():
    def later(at: datetime, by: timedelta) -> datetime:
        return at + by

    def words(text: str, is_sorted: bool) -> list[str]:
        return sorted(text.split()) if is_sorted else text.split()

    def total(values: list[int]) -> "int | None":
        return sum(values) or None

    def flipped(data: bytes) -> bytes:
        return data[::-1]

    functions = {each.__name__: each for each in (later, words, total, flipped)}
    at = datetime(2024, 3, 1, tzinfo=timezone.utc)
    query = """select a = later(at, 90s), b = words("é b a", true), c = total([1, 2]),
                 d = total([0]), e = flipped(data)"""
    assert flowjit.run(query, [{"at": at, "data": b"\0\xff"}], functions=functions) == [
        {"a": at + timedelta(seconds=90), "b": ["a", "b", "é"], "c": 3, "d": None, "e": b"\xff\0"}
    ]


def test_an_exception_makes_a_bad_row_that_keeps_the_traceback():
    rows = pd.DataFrame({"amount": [1.0, 2.0, 3.0], "shop": ["a", "", "c"]})
    query, functions = "select s = score(amount, shop)", {"score": score}
    with pytest.raises(flowjit.DataError, match="ZeroDivisionError") as raised:
        flowjit.run(query, rows, functions=functions)
    assert raised.value.row == 2
    assert isinstance(raised.value.__cause__, ZeroDivisionError)

    rejects = []
    assert list(flowjit.run(query, rows, functions=functions, on_reject=rejects.append)["s"]) == [
        1,
        3,
    ]
    assert "return amount / len(shop)" in rejects[0].reason


def test_a_stream_goes_on_after_an_exception():
    stream = flowjit.compile("select s = score(amount, shop)", functions={"score": score})
    with pytest.raises(flowjit.DataError) as raised:
        stream.push({"amount": 1.0, "shop": ""})
    assert isinstance(raised.value.__cause__, ZeroDivisionError)
    assert stream.push({"amount": 1.0, "shop": "ab"}) == [{"s": 0.5}]


def test_a_result_of_another_type_is_a_bad_row():
    def wrong(x: int) -> int:
        return x / 2

    with pytest.raises(flowjit.DataError, match=r"its result 0\.5 is not of the type"):
        flowjit.run("select y = f(x)", [{"x": 1}], functions={"f": wrong})


def test_ctrl_c_in_a_function_ends_the_run():
    def interrupted(x: int) -> int:
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        flowjit.run("select y = f(x)", [{"x": 1}], functions={"f": interrupted}, on_reject=print)
    assert flowjit.run("select x", [{"x": 1}]) == [{"x": 1}]


def test_a_missing_annotation_is_named():
    with pytest.raises(flowjit.UsageError, match="in the function f, annotate its result"):
        flowjit.run("select y = f(x)", [{"x": 1}], functions={"f": lambda x: x})


def test_a_kept_program_calls_the_function_of_each_run():
    def adder(step):
        def add(x: int) -> int:
            return x + step

        return {"f": add}

    results = [flowjit.run("select y = f(x)", [{"x": 1}], functions=adder(n)) for n in range(3)]
    assert results == [[{"y": 1}], [{"y": 2}], [{"y": 3}]]


@pytest.mark.parametrize("engine", ["jit", "interpreter"])
def test_a_cfunc(engine):
    rows = pl.DataFrame({"x": [1.5, None, 2.0], "n": [2, 3, -1]})
    got = flowjit.run("select y = scaled(x, n)", rows, functions={"scaled": scaled}, engine=engine)
    assert got["y"].to_list() == [3.0, None, -2.0]


def test_a_cfunc_of_other_types_is_refused():
    narrow = numba.cfunc("float32(float32)")(lambda x: x)
    with pytest.raises(flowjit.UsageError, match="only float64, int64 and boolean"):
        flowjit.run("select y = f(x)", [{"x": 1.0}], functions={"f": narrow})


def test_functions_pickle_with_their_stream():
    query = "rolling all total = sum(scaled(score(amount, shop), 2)) | select total"
    stream = flowjit.compile(query, functions={"score": score, "scaled": scaled})
    stream.push({"amount": 1.0, "shop": "a"})
    assert pickle.loads(pickle.dumps(stream)).push({"amount": 4.0, "shop": "ab"}) == [{"total": 6}]
