"""Takes users' tables and rows to Arrow, and results back to the kind that they came in."""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import pyarrow as pa

from ._capi import UNUSABLE
from ._errors import UsageError

Row = Mapping[str, Any]


@dataclass
class Source:
    schema: Any
    batches: Iterable[Any]
    convert_back: Callable[[Any], Any]  # Takes a pyarrow table.
    is_rows: bool = False  # Then a column that it lacks is null.


def is_table(data: object) -> bool:
    return (
        _is_of("pandas", "DataFrame", data)
        or _is_of("pandas", "Series", data)
        or _is_of("polars", "LazyFrame", data)
        or hasattr(data, "__arrow_c_stream__")
        or _is_rows(data)
    )


def to_rows(table: Any) -> Any:
    return table.to_pylist()


def open_source(data: Any, *, alone: bool) -> Source:
    """`alone` says that the query has no other input."""
    if isinstance(data, Mapping):
        return _from_rows([data])
    if _is_rows(data):
        return _from_rows(data)
    if _is_of("pandas", "Series", data) or _is_of("polars", "Series", data):
        data = data.to_frame("value" if data.name in (None, "") else data.name)
    if _is_of("polars", "LazyFrame", data):
        data = data.collect()
    if _is_of("pandas", "DataFrame", data):
        return _from_pandas(data, alone)
    if isinstance(data, pa.RecordBatch):
        return Source(data.schema, [data], _to_batch)
    if is_polars := _is_of("polars", "DataFrame", data):
        data = _without_polars_types(data)
    if not hasattr(data, "__arrow_c_stream__"):
        raise TypeError(
            f"flowjit cannot read a {type(data).__name__}: give it a pandas, Polars or pyarrow "
            "table, an object with __arrow_c_stream__, or rows as dicts"
        )
    try:
        reader = pa.RecordBatchReader.from_stream(data)
    except pa.ArrowInvalid as error:
        raise UsageError(f"the {type(data).__name__} cannot be read as a table: {error}") from None
    return Source(reader.schema, reader, _to_polars if is_polars else _same)


def zones_of(fields: Any, prefix: str = "") -> dict[str, str | None]:
    """The zone of each column of times: None for dates, and for timestamps without one."""
    zones: dict[str, str | None] = {}
    for field in fields:
        kind = field.type.value_type if pa.types.is_dictionary(field.type) else field.type
        if pa.types.is_struct(kind):
            zones |= zones_of(kind, f"{prefix}{field.name}.")
        elif pa.types.is_timestamp(kind) or pa.types.is_date(kind):
            zones[prefix + field.name] = getattr(kind, "tz", None)
    return zones


def with_zones(table: Any, zones: Mapping[str, str | None]) -> Any:
    """Shows the result's times as the inputs' are shown. They come in the query's zone."""
    if not zones:
        return table
    for index, field in enumerate(table.schema):
        if not pa.types.is_timestamp(field.type):
            continue
        zone = zones.get(field.name, field.type.tz if any(zones.values()) else None)
        if field.type.tz == "UTC":
            column = table[index].cast(pa.timestamp("us", zone))
        elif zone is None:
            column = import_module("pyarrow.compute").local_timestamp(table[index])
        else:
            continue
        table = table.set_column(index, field.name, column)
    return table


def with_columns(batch: Any, names: Iterable[str | None]) -> Any:
    present = set(batch.schema.names)
    for name in names:
        if name is not None and name not in present:
            batch = batch.append_column(name, pa.nulls(batch.num_rows))
    return batch


def _is_of(module: str, name: str, data: object) -> bool:
    # An object cannot be of a library that nobody has imported.
    return module in sys.modules and isinstance(data, getattr(sys.modules[module], name))


def _is_rows(data: object) -> bool:
    return isinstance(data, list) and all(isinstance(row, Mapping) for row in data)


def _same(table: Any) -> Any:
    return table


def _to_polars(table: Any) -> Any:
    return sys.modules["polars"].from_arrow(table, rechunk=False)


def _to_batch(table: Any) -> Any:
    columns = [column.combine_chunks() for column in table.columns]
    return pa.RecordBatch.from_arrays(columns, schema=table.schema)


def _fields_of(row: Row, prefix: str = "") -> Iterator[tuple[str, Any]]:
    pandas = sys.modules.get("pandas")
    for name, value in row.items():
        if isinstance(value, Mapping):
            yield from _fields_of(value, f"{prefix}{name}.")
        else:
            is_missing = pandas is not None and (value is pandas.NA or value is pandas.NaT)
            yield f"{prefix}{name}", None if is_missing else value


def _table_of(columns: Iterable[tuple[str, Any]], rows: int, *, nan_is_null: bool) -> Any:
    """A table of named sequences. One that Arrow refuses matters only if the query reads it."""
    fields, arrays = [], []
    for name, values in columns:
        try:
            array, metadata = pa.array(values, from_pandas=nan_is_null), None
        except (pa.ArrowException, OverflowError, UnicodeError) as error:
            array, metadata = pa.nulls(rows), {UNUSABLE: str(error)}
        fields.append(pa.field(name, array.type, metadata=metadata))
        arrays.append(array)
    if not arrays:  # Only this way does a table with no columns keep its rows.
        return pa.table({"": pa.nulls(rows)}).select([])
    return pa.Table.from_arrays(arrays, schema=pa.schema(fields))


def _from_rows(rows: list[Row]) -> Source:
    flat = [dict(_fields_of(row)) for row in rows]
    names = dict.fromkeys(name for row in flat for name in row)
    columns = ((name, [row.get(name) for row in flat]) for name in names)
    table = _table_of(columns, len(rows), nan_is_null=False)
    return Source(table.schema, table.to_batches(), to_rows, is_rows=True)


def _without_polars_types(frame: Any) -> Any:
    """Arrow has no 128-bit integers, so they become decimals, as DuckDB's do."""
    wide = [name for name, kind in frame.schema.items() if str(kind) in ("Int128", "UInt128")]
    polars = sys.modules["polars"]
    try:
        return frame.cast(dict.fromkeys(wide, polars.Decimal(38, 0))) if wide else frame
    except polars.exceptions.PolarsError as error:
        raise UsageError(f"an integer has more than 38 digits: {error}") from None


def _index_columns(frame: Any, alone: bool) -> dict[str, int]:
    """The levels of the index that travel as columns, by their names there."""
    index = frame.index
    if index.names == [None] and index.equals(sys.modules["pandas"].RangeIndex(len(index))):
        return {}
    columns = {}
    for level, name in enumerate(index.names):
        stand_in = "index" if index.nlevels == 1 else f"level_{level}"
        column = stand_in if name is None else str(name)
        if (name is not None or alone) and column not in frame.columns:
            columns[column] = level
    return columns


def _without_pandas_types(values: Any) -> Any:
    """Replaces those that Arrow refuses, or would give another meaning."""
    kind = values.dtype
    if _is_of("pandas", "PeriodDtype", kind):
        return values.array.to_timestamp()
    if _is_of("pandas", "SparseDtype", kind):
        return values.array.to_dense()
    if _is_of("pandas", "CategoricalDtype", kind):
        if _is_of("pandas", "IntervalIndex", kind.categories):  # The bins of `cut`.
            return values.array.rename_categories(str)
        if _is_of("pandas", "PeriodIndex", kind.categories):
            return values.array.rename_categories(kind.categories.to_timestamp())
    return values


def _from_pandas(frame: Any, alone: bool) -> Source:
    levels = _index_columns(frame, alone)
    index_names = [frame.index.names[level] for level in levels.values()]
    named = [(name, frame.index.get_level_values(level)) for name, level in levels.items()]
    named += frame.items()
    columns = ((str(name), _without_pandas_types(values)) for name, values in named)
    table = _table_of(columns, len(frame), nan_is_null=True)

    def convert_back(result: Any) -> Any:
        converted = _to_pandas(result)
        if not levels or any(name not in converted.columns for name in levels):
            return converted
        if len(levels) == frame.index.nlevels and all(
            _is_unchanged(table[name], result[name]) for name in levels
        ):
            # The index itself has what the column lost: nanoseconds, categories, a frequency.
            return converted.drop(columns=list(levels)).set_axis(frame.index)
        return converted.set_index(list(levels)).rename_axis(index_names)

    return Source(table.schema, table.to_batches(), convert_back)


def _is_unchanged(given: Any, result: Any) -> bool:
    try:
        is_time = pa.types.is_timestamp(given.type) and pa.types.is_timestamp(result.type)
        return bool(given.cast(result.type, safe=not is_time).equals(result))
    except pa.ArrowException:
        return False


def _to_pandas(table: Any) -> Any:
    pandas = sys.modules["pandas"]
    # As floats, which is pyarrow's way with nulls, large ints would change.
    nullable = {pa.int64(): pandas.Int64Dtype(), pa.bool_(): pandas.BooleanDtype()}
    columns = {
        at: column.to_pandas(types_mapper=nullable.get if column.null_count else None)
        for at, column in enumerate(table.columns)
    }
    frame = pandas.DataFrame(columns, copy=False)
    frame.columns = table.column_names
    return frame
