"""Programs and the memory of results are used again, and nothing shows it."""

from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import flowjit


def test_one_query_takes_other_types_and_params():
    query = "param n: int = 1\nselect y = x * n"
    assert flowjit.run(query, [{"x": 2}]) == [{"y": 2}]
    assert flowjit.run(query, [{"x": 2.5}]) == [{"y": 2.5}]
    assert flowjit.run(query, [{"x": 2}], params={"n": 3}) == [{"y": 6}]
    assert flowjit.run(query, [{"x": 2}], params={"n": 4}) == [{"y": 8}]


def test_frames_of_the_same_names_take_their_own_types():
    for dtype in [pl.Int64, pl.Float64, pl.Int8, pl.Int64]:
        frame = pl.DataFrame(
            {"x": pl.Series([1, 2], dtype=dtype), "note": pl.Series([3, 4], dtype=dtype)}
        )
        result = flowjit.run("rolling all s = sum(x)", frame)
        assert result.dtypes == [dtype, dtype, pl.Float64 if dtype == pl.Float64 else pl.Int64]
        assert result["s"].to_list() == [1, 3]


@pytest.mark.parametrize(
    ("query", "columns", "expected"),
    [
        ("window global y = max(x)", [["b", "a"], ["9", "10"]], ["b", 10]),
        (
            "time x | window global y = count_distinct(x)",
            [
                pa.array([10**18 + step, 10**18 + 2 * step], pa.timestamp("ns"))
                for step in (1000, 1)
            ],
            [2, 2],
        ),
        (
            "window global y = max(x)",
            [
                pa.DictionaryArray.from_arrays([0, 1], order, ordered=True)
                for order in (["low", "high"], ["high", "low"])
            ],
            ["high", "low"],
        ),
    ],
)
def test_what_values_decide_is_decided_for_each_frame(query, columns, expected):
    for column, value in zip(columns * 2, expected * 2, strict=True):
        assert flowjit.run(query, pa.table({"x": column}))["y"].to_pylist() == [value]


def test_a_far_time_passes_after_near_ones_did():
    for year in (2024, 9000):
        frame = pl.DataFrame({"ts": [datetime(year, 1, 1)] * 2, "x": [0, 1]})
        assert flowjit.run("where x > 0", frame).equals(frame[1:])


def test_labels_and_indexes_are_each_frames_own():
    for label, index in [(1, ["a"]), (1.0, ["b"]), (1, [7]), (1, pd.Index([7], name="id"))]:
        frame = pd.DataFrame([[2, 3]], columns=["x", label], index=index)
        result = flowjit.run("rolling all s = sum(x)", frame)
        pd.testing.assert_frame_equal(result, frame.assign(s=2))
        assert type(result.columns[1]) is type(label)


def test_threads_run_one_query_on_frames_of_their_own():
    def indexes_stay(first):
        frame = pd.DataFrame({"x": [first, 1]}, index=[first, first + 1])
        results = (flowjit.run("rolling all s = sum(x)", frame) for _ in range(50))
        return all(each["s"].to_dict() == {first: first, first + 1: first + 1} for each in results)

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(indexes_stay, range(0, 80, 10)))


def test_an_edited_file_or_import_is_read_again(tmp_path):
    for factor, offset in [(2, 0), (3, 0), (3, 1)]:
        (tmp_path / "scale.flow").write_text(f"fn scaled(x: int) = x * {factor}")
        (tmp_path / "main.flow").write_text(f'import "scale.flow"\nselect y = scaled(x) + {offset}')
        assert flowjit.run(tmp_path / "main.flow", [{"x": 5}]) == [{"y": 5 * factor + offset}]


def test_runs_share_no_state():
    for _ in range(2):
        assert flowjit.run("rolling all s = sum(x) | select s", [{"x": 1}] * 2)[-1] == {"s": 2}


def test_a_result_outlives_later_runs():
    values = np.arange(600_000, dtype=float)
    kept = flowjit.run("select y = x + 1", pa.table({"x": values}))
    for factor in range(3):
        flowjit.run(f"select y = x * {factor}", pa.table({"x": values}))
    assert np.array_equal(kept["y"], values + 1)


@pytest.mark.parametrize("dtype", [pl.Int64, pl.Int8, pl.Float32, pl.String])
def test_a_joined_column_keeps_its_type(dtype):
    names = pl.DataFrame({"k": [1, 2], "v": pl.Series([7, 8]).cast(dtype)})
    rows = pl.DataFrame({"k": [2, 3, 1]})
    query = "table names\nfrom rows | left join names on k == names.k"
    result = flowjit.run(query, {"rows": rows, "names": names})
    assert result["v"].equals(pl.Series([8, None, 7]).cast(dtype), check_dtypes=True)
