"""Opens whatever a user gives as frames, and finds their columns by the names in a query."""

from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any

import pyarrow as pa

from . import _arrow, _pandas, _polars, _rows
from ._errors import UsageError
from ._frame import Column, Frame, is_of

# Types are chosen from at least so many rows, if there are as many.
_SAMPLE_ROWS = 1000
_PART_ROWS = 1 << 16


def is_table(data: object) -> bool:
    return (
        is_of("pandas", "DataFrame", data)
        or is_of("pandas", "Series", data)
        or is_of("polars", "LazyFrame", data)
        or hasattr(data, "__arrow_c_stream__")
        or _is_rows(data)
    )


def is_relation(data: object) -> bool:
    """DuckDB's. Its stream of rows ends early, with no error, at its connection's next query."""
    return is_of("duckdb", "DuckDBPyRelation", data)


def open_whole(data: Any) -> Frame:
    if isinstance(data, Mapping):
        return _rows.open_rows([data])
    if _is_rows(data):
        return _rows.open_rows(data)
    if is_of("pandas", "Series", data) or is_of("polars", "Series", data):
        data = data.to_frame("value" if data.name in (None, "") else data.name)
    if is_of("polars", "LazyFrame", data):
        data = data.collect()
    if is_of("pandas", "DataFrame", data):
        return _pandas.open_frame(data)
    if is_of("polars", "DataFrame", data):
        return _polars.open_frame(data)
    if isinstance(data, pa.RecordBatch):
        return _arrow.open_table(pa.Table.from_batches([data]), gives_batch=True)
    if isinstance(data, pa.Table):
        return _arrow.open_table(data)
    return _open_read(data, _reader_of(data).read_all())


def detached(data: Any) -> Any:
    """So that rows which are kept for later do not change with the user's dicts."""
    if isinstance(data, Mapping):
        return dict(data)
    return list(map(dict, data)) if _is_rows(data) else data


def open_in_parts(data: Any) -> tuple[Frame, Iterator[Frame] | None]:
    """The first part, and the others if there are any."""
    if not _is_stream(data):
        return open_whole(data), None
    parts = (_open_read(data, table) for table in _parts_of(_reader_of(data)))
    first, second = next(parts), next(parts, None)
    return first, None if second is None else chain([second], parts)


def _parts_of(reader: Any) -> Iterator[Any]:
    """At least one. Each costs some time, but a `limit` should not have to wait for many rows."""
    batches, rows, wanted = [], 0, _SAMPLE_ROWS
    for batch in reader:
        batches.append(batch)
        if (rows := rows + batch.num_rows) >= wanted:
            yield pa.Table.from_batches(batches, reader.schema)
            batches, rows, wanted = [], 0, min(2 * wanted, _PART_ROWS)
    if rows or wanted == _SAMPLE_ROWS:
        yield pa.Table.from_batches(batches, reader.schema)


def fields_in(column: Column) -> Iterator[Column]:
    """Those of a struct, or of the dicts among its values, labelled by their paths."""
    values = column.readable
    if isinstance(values, list):
        objects = [value if isinstance(value, Mapping) else {} for value in values]
        frame = _rows.open_rows(objects)
        fields = [frame.column(at) for at in range(len(frame.labels))]
    elif isinstance(values, pa.ChunkedArray) and pa.types.is_struct(values.type):
        fields = list(_arrow.fields_of(values))
    else:
        return
    for field in fields:
        field.label = f"{column.label}.{field.label}"
        if isinstance(column.kind, _pandas.Pandas) and not isinstance(field.readable, Exception):
            field.readable = _pandas.without_nan(field.readable)
        yield field


def find(frame: Frame, name: str, nth: int = 0) -> Column | None:
    """A column, or a nested field. A key that a dict lacks is null."""
    if (name, nth) not in frame.found:
        frame.found[name, nth] = _find(frame, name, nth)
    return frame.found[name, nth]


def _find(frame: Frame, name: str, nth: int) -> Column | None:
    found = [column] if (column := frame.find(name, nth)) else []
    if "." in name and (not found or frame.kind is _rows.ROWS):
        roots = (frame.find(root) for root in frame.positions if name.startswith(root + "."))
        found += [field for root in roots if root for field in _nested(root, name)]
    if frame.kind is not _rows.ROWS or len(found) == 1:
        return found[0] if found else None
    # Some rows may have {"a.b": 1} and others {"a": {"b": 1}}.
    rows = zip([None] * frame.length, *(each.data for each in found), strict=True)
    merged = [next((value for value in row if value is not None), None) for row in rows]
    return Column(name, _rows.ROWS, merged)


def _nested(column: Column, name: str) -> Iterator[Column]:
    for field in fields_in(column):
        if field.label == name:
            yield field
        elif name.startswith(f"{field.label}."):
            yield from _nested(field, name)


def _is_rows(data: object) -> bool:
    return isinstance(data, list) and all(
        issubclass(kind, Mapping) for kind in set(map(type, data))
    )


def _is_stream(data: object) -> bool:
    is_frame = any(
        is_of(module, name, data)
        for module in ("pandas", "polars")
        for name in ("DataFrame", "Series")
    )
    is_whole = is_frame or isinstance(data, pa.Table | pa.RecordBatch)
    return not is_whole and hasattr(data, "__arrow_c_stream__")


def _reader_of(data: Any) -> Any:
    if not hasattr(data, "__arrow_c_stream__"):
        raise TypeError(
            f"flowjit cannot read a {type(data).__name__}: give it a pandas, Polars or pyarrow "
            "table, an object with __arrow_c_stream__, or rows as dicts"
        )
    try:
        return pa.RecordBatchReader.from_stream(data)
    except pa.ArrowInvalid as error:
        raise UsageError(f"the {type(data).__name__} cannot be read as a table: {error}") from None


def _open_read(source: Any, table: Any) -> Frame:
    frame = _arrow.open_table(table)
    for at, field in enumerate(table.schema if is_relation(source) else []):
        if pa.types.is_dictionary(field.type):
            frame.column(at).readable = _arrow.as_ordered(table.column(at))
    return frame
