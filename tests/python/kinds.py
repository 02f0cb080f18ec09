"""The kinds of table that flowjit takes, and the ways to run a query on one."""

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa

import flowjit

MAKERS = {
    "pandas": lambda table: table.to_pandas(),
    "nullable": lambda table: table.to_pandas().convert_dtypes(),
    "backed": lambda table: table.to_pandas(types_mapper=pd.ArrowDtype),
    "polars": pl.from_arrow,
    "pyarrow": lambda table: table,
    "duckdb": lambda table: duckdb.connect().from_arrow(table),
    "reader": lambda table: table.to_reader(max_chunksize=1),
    "dicts": lambda table: table.to_pylist(),
}


def rows_of(result):
    if isinstance(result, pd.DataFrame):
        result = pa.Table.from_pandas(result, preserve_index=False)
    if isinstance(result, pl.DataFrame):
        return result.to_dicts()
    return result if isinstance(result, list) else result.to_pylist()


def concat(parts):
    parts = [part for part in parts if len(part)] or parts[-1:]
    if isinstance(parts[0], list):
        return [row for part in parts for row in part]
    if isinstance(parts[0], pa.Table):
        return pa.concat_tables(parts)
    return (pd if isinstance(parts[0], pd.DataFrame) else pl).concat(parts)


def halves(data):
    if isinstance(data, duckdb.DuckDBPyRelation | pa.RecordBatchReader):
        return [data]
    rows = data.iloc if isinstance(data, pd.DataFrame) else data
    return [rows[: len(data) // 2], rows[len(data) // 2 :]]


def streamed(query, data, *, resumes=False, **options):
    """Pushes each table in two halves. If it `resumes`, a new stream takes over after each."""
    tables = data if isinstance(data, dict) else {None: data}
    stream, parts = flowjit.compile(query, **options), []
    for turn in range(2):
        for name, table in tables.items():
            for half in halves(table)[turn : turn + 1]:
                if resumes and turn == 1:
                    saved, stream = stream.snapshot(), flowjit.compile(query, **options)
                    stream.restore(saved)
                parts.append(stream.push(half, name))
    return concat([*parts, stream.finish()])


def resumed(query, data, **options):
    return streamed(query, data, resumes=True, **options)


def interpreted(query, data, **options):
    return flowjit.run(query, data, engine="interpreter", **options)


WAYS = [flowjit.run, interpreted, streamed, resumed]
