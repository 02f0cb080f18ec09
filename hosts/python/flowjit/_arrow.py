"""pyarrow's tables. A column is a table of one, so that it keeps its field."""

import json
from collections.abc import Iterator, Sequence
from importlib import import_module
from typing import Any
from uuid import UUID

import pyarrow as pa

from ._errors import UsageError
from ._frame import Column, Frame, Kind, Unreadable, pc

REFUSALS = (pa.ArrowException, OverflowError, UnicodeError, TypeError, ValueError)


def is_text(kind: Any) -> bool:
    return str(kind) in ("string", "large_string", "string_view")


def value_type(kind: Any) -> Any:
    return kind.value_type if pa.types.is_dictionary(kind) else kind


def chunked(array: Any) -> Any:
    return array if isinstance(array, pa.ChunkedArray) else pa.chunked_array([array])


def decoded(array: Any) -> Any:
    """As pyarrow's functions take it: with no dictionary, and no views."""
    if pa.types.is_dictionary(array.type):
        parts = [decoded(chunk.dictionary).take(chunk.indices) for chunk in chunked(array).chunks]
        return pa.chunked_array(parts or [decoded(pa.array([], array.type.value_type))])
    return array.cast(pa.large_string()) if str(array.type) == "string_view" else array


def table_of(fields: Sequence[Any], arrays: Sequence[Any], length: int) -> Any:
    if not arrays:  # Only this way does a table with no columns keep its rows.
        return pa.table({"": pa.nulls(length)}).select([])
    return pa.Table.from_arrays(arrays, schema=pa.schema(fields))


def _extension_of(field: Any) -> str | None:
    """Its name, also if nothing has registered it."""
    if isinstance(field.type, pa.BaseExtensionType):
        return str(field.type.extension_name)
    return (field.metadata or {}).get(b"ARROW:extension:name", b"").decode() or None


def _storage_of(array: Any) -> Any:
    if not isinstance(array.type, pa.BaseExtensionType):
        return array
    return pa.chunked_array([chunk.storage for chunk in array.chunks], array.type.storage_type)


def _period_dtype(field: Any) -> Any:
    if isinstance(field.type, pa.BaseExtensionType):
        return field.type.to_pandas_dtype()
    try:
        pandas = import_module("pandas")
    except ImportError:
        raise Unreadable("it holds periods, which need pandas") from None
    return pandas.PeriodDtype(json.loads(field.metadata[b"ARROW:extension:metadata"])["freq"])


def readable(field: Any, array: Any) -> Any:
    extension, array = _extension_of(field), _storage_of(array)
    if extension == "arrow.bool8":
        return pc.not_equal(array, 0)
    if extension == "arrow.uuid":
        return [None if value is None else UUID(bytes=value) for value in array.to_pylist()]
    if extension == "pandas.period":
        dtype, ordinals = _period_dtype(field), array.fill_null(-(2**63)).to_numpy()
        periods = import_module("pandas").arrays.PeriodArray(ordinals, dtype=dtype)
        return chunked(pa.array(periods.to_timestamp()))
    if extension not in (None, "arrow.json", "pandas.interval"):
        raise Unreadable(f"flowjit has no type for the Arrow extension {extension}")
    if pa.types.is_run_end_encoded(array.type):
        return pc.run_end_decode(array)
    return array


def as_field(array: Any, field: Any) -> Any:
    """The reverse of `readable`."""
    if pa.types.is_null(field.type) and array.null_count == len(array):
        return chunked(pa.nulls(len(array)))
    if _extension_of(field) == "pandas.period":
        periods = array.to_pandas().array.to_period(_period_dtype(field).freq)
        array = pa.chunked_array([pa.array(periods.asi8, mask=periods.isna())])
    if isinstance(field.type, pa.BaseExtensionType):
        stored = chunked(array.cast(field.type.storage_type))
        return pa.chunked_array(list(map(field.type.wrap_array, stored.chunks)), field.type)
    if pa.types.is_run_end_encoded(field.type):
        return pc.run_end_encode(array, run_end_type=field.type.run_end_type)
    return array if array.type == field.type else array.cast(field.type)


def _single(array: Any, field: Any = None) -> Any:
    field = pa.field("", array.type) if field is None else field
    return table_of([field.with_nullable(field.nullable or array.null_count > 0)], [array], 0)


def _take(array: Any, rows: Any) -> Any:
    try:
        return array.take(rows)
    except pa.ArrowNotImplementedError:
        pass
    if pa.types.is_run_end_encoded(array.type):
        return as_field(pc.run_end_decode(array).take(rows), pa.field("", array.type))
    if str(array.type) == "string_view":
        return decoded(array).take(rows).cast(array.type)
    whole, null = array.combine_chunks(), pa.nulls(1, array.type)
    parts = [null if row is None else whole.slice(row, 1) for row in rows.to_pylist()]
    return pa.chunked_array([pa.concat_arrays(parts or [null[:0]])])


class Arrow(Kind):
    def __init__(self, *, gives_batch: bool = False, schema: Any = None) -> None:
        self._gives_batch, self._schema = gives_batch, schema

    def readable(self, data: Any) -> Any:
        return readable(data.field(0), data.column(0))

    def to_arrow(self, data: Any) -> Any:
        return data.column(0)

    def from_arrow(self, array: Any, like: Any = None) -> Any:
        try:
            if like is not None:
                return _single(as_field(array, like.field(0)), like.field(0))
        except REFUSALS:
            pass
        return _single(array)

    def to_list(self, data: Any) -> list[Any]:
        return list(data.column(0).to_pylist())

    def from_list(self, values: list[Any], like: Any = None) -> Any:
        if like is not None:
            field = like.field(0)
            is_extension = isinstance(field.type, pa.BaseExtensionType)
            kind = field.type.storage_type if is_extension else field.type
            stored = [value.bytes if isinstance(value, UUID) else value for value in values]
            try:
                array = pa.array(stored, kind)
                # pyarrow would cut 2.5 down to an int.
                if not pa.types.is_integer(kind) or array.to_pylist() == values:
                    return _single(field.type.wrap_array(array) if is_extension else array, field)
            except REFUSALS:
                pass
        try:
            return _single(pa.array(values))
        except REFUSALS as error:
            raise UsageError(
                f"a column of the results does not fit an Arrow type: {error}"
            ) from None

    def head(self, data: Any, length: int) -> Any:
        return data.slice(0, length)

    def empty(self, data: Any) -> Any:
        return pa.Table.from_batches([], data.schema)

    def take(self, data: Any, rows: Any) -> Any:
        return _single(_take(data.column(0), rows), data.field(0))

    def concat(self, parts: Sequence[Any]) -> Any:
        tables = [_single(part.column(0), part.field(0).with_name("")) for part in parts]
        kinds = [table.field(0).type for table in tables]
        if (text := next(filter(is_text, kinds), None)) is not None:  # Numbers may have widened.
            for at, kind in enumerate(kinds):
                if pa.types.is_integer(kind) or pa.types.is_floating(kind):
                    tables[at] = _single(tables[at].column(0).cast(text))
        try:
            return pa.concat_tables(tables, promote_options="permissive")
        except REFUSALS:
            return self.from_list([value for part in parts for value in self.to_list(part)])

    def assemble(self, columns: Sequence[Column], length: int, index: Any) -> Any:
        fields = [column.data.field(0).with_name(str(column.label)) for column in columns]
        table = table_of(fields, [column.data.column(0) for column in columns], length)
        if self._schema is not None and table.schema.equals(self._schema):
            table = table.replace_schema_metadata(self._schema.metadata)
        if not self._gives_batch:
            return table
        batches = table.combine_chunks().to_batches()
        return batches[0] if batches else pa.RecordBatch.from_pylist([], table.schema)


ARROW = Arrow()


def open_table(table: Any, *, gives_batch: bool = False) -> Frame:
    kind = Arrow(gives_batch=gives_batch, schema=table.schema)
    return Frame(kind, table.column_names, lambda at: table.select([at]), table.num_rows)


def fields_of(struct: Any) -> Iterator[Column]:
    for field, array in zip(struct.type, struct.flatten(), strict=True):
        yield Column(field.name, ARROW, _single(array, field))


def as_ordered(array: Any) -> Any:
    """An enum's dictionary is in its order, though not every library says so."""
    kind = pa.dictionary(array.type.index_type, array.type.value_type, ordered=True)
    chunks = [
        pa.DictionaryArray.from_arrays(chunk.indices, chunk.dictionary, ordered=True)
        for chunk in array.chunks
    ]
    return pa.chunked_array(chunks, kind)
