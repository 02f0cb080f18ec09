"""Programs and the memory of results are used again, and nothing shows it."""

import numpy as np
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
