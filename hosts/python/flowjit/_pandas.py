"""pandas' frames. A column is a Series with the default index."""

import math
import sys
from collections.abc import Hashable, Sequence
from typing import Any

import pyarrow as pa

from . import _arrow, _values
from ._frame import Column, Frame, Kind, is_of, pc


def _pandas() -> Any:
    return sys.modules["pandas"]


def _series(values: Any, dtype: Any = None) -> Any:
    return _pandas().Series(values, dtype=values.dtype if dtype is None else dtype, copy=False)


def _is_numpy(dtype: Any) -> bool:
    return is_of("numpy", "dtype", dtype)


def _nullable(dtype: Any) -> Any:
    """As floats, which is numpy's way with nulls, large ints would change."""
    if not _is_numpy(dtype) or dtype.kind not in "iub":
        return dtype
    return _pandas().array(sys.modules["numpy"].empty(0, dtype)).dtype


def _objects(values: list[Any]) -> Any:
    return _series(sys.modules["numpy"].fromiter(values, object, len(values)))


def _readable_categories(categories: Any) -> Any:
    """The bins of `cut`, and whatever else has no Flow type, are their labels."""
    if is_of("pandas", "PeriodIndex", categories):
        return pa.array(categories.to_timestamp())
    try:
        if not is_of("pandas", "IntervalIndex", categories):
            array = _arrow.chunked(pa.array(categories)).combine_chunks()
            if array.type.num_fields == 0 and not isinstance(array.type, pa.BaseExtensionType):
                return array
    except _arrow.REFUSALS:
        pass
    return pa.array([str(category) for category in categories], pa.string())


def numpy_rows(rows: Any) -> Any:
    """With -1 for null."""
    return _arrow.chunked(rows.fill_null(-1) if rows.null_count else rows).to_numpy()


class Pandas(Kind):
    def __init__(self, labels: Any = None) -> None:
        self._labels = labels  # Of the columns that came in.

    def readable(self, data: Any) -> Any:
        dtype = data.dtype
        if is_of("pandas", "CategoricalDtype", dtype):
            codes = data.array.codes
            indices = pa.array(codes, mask=codes < 0)
            dictionary = _readable_categories(dtype.categories)
            return _arrow.chunked(
                pa.DictionaryArray.from_arrays(indices, dictionary, ordered=bool(dtype.ordered))
            )
        if is_of("pandas", "PeriodDtype", dtype):
            data = data.array.to_timestamp()
        elif is_of("pandas", "SparseDtype", dtype):
            data = data.array.to_dense()
        try:
            if dtype == "O" and _pandas().api.types.infer_dtype(data) != "string":
                return self.to_list(data)
            # numpy finds that there is no NaN in an eighth of the time that pyarrow takes.
            is_whole = _is_numpy(dtype) and dtype.kind == "f" and not _has_nan(data.to_numpy())
            array = _arrow.chunked(pa.array(data, from_pandas=not is_whole))
        except _arrow.REFUSALS:
            return self.to_list(_series(data))
        array = _arrow.readable(pa.field("", array.type), array)
        return array if _is_numpy(dtype) else without_nan(array)

    def to_arrow(self, data: Any) -> Any:
        try:
            if data.dtype == "O" or is_of("pandas", "PeriodDtype", data.dtype):
                return None
            if is_of("pandas", "CategoricalDtype", data.dtype):
                return self.readable(data)
            return _arrow.chunked(pa.array(data, from_pandas=True))
        except _arrow.REFUSALS:
            return None

    def from_arrow(self, array: Any, like: Any = None) -> Any:
        try:
            if like is not None:
                return self._as_dtype(array, like.dtype)
        except _arrow.REFUSALS:
            pass
        if not array.null_count or not (
            pa.types.is_integer(array.type) or array.type == pa.bool_()
        ):
            # pyarrow lends a lone chunk's memory, which cannot be written to.
            return array.to_pandas().copy() if array.num_chunks == 1 else array.to_pandas()
        dtype = _nullable(sys.modules["numpy"].dtype(array.type.to_pandas_dtype()))
        return array.to_pandas(types_mapper=lambda _: dtype)

    def _as_dtype(self, array: Any, dtype: Any) -> Any:
        if is_of("pandas", "CategoricalDtype", dtype):
            values, categories = _arrow.decoded(array), _readable_categories(dtype.categories)
            codes = pc.index_in(values, categories.cast(values.type))
            if codes.null_count > array.null_count:
                raise ValueError("the categories have changed")
            return _series(_pandas().Categorical.from_codes(numpy_rows(codes), dtype=dtype))
        if is_of("pandas", "ArrowDtype", dtype):
            field = pa.field("", dtype.pyarrow_dtype)
            return _series(_pandas().arrays.ArrowExtensionArray(_arrow.as_field(array, field)))
        if dtype == "O":
            return _objects(array.to_pylist())
        series = self.from_arrow(array)
        if is_of("pandas", "PeriodDtype", dtype):
            return _series(series.array.to_period(dtype.freq))
        if series.dtype == dtype or series.dtype.kind != dtype.kind:
            return series
        return series.astype(_nullable(dtype) if array.null_count else dtype)

    def to_list(self, data: Any) -> list[Any]:
        return _values.without_missing(data.tolist())

    def from_list(self, values: list[Any], like: Any = None) -> Any:
        objects = _objects(values)
        if like is None:
            if _values.are_of_one_plain_type(values):
                try:
                    return self.from_arrow(_arrow.chunked(pa.array(values)))
                except _arrow.REFUSALS:
                    pass
            return objects.infer_objects() if len(_values.types_of(values)) == 1 else objects
        dtype = _nullable(like.dtype) if type(None) in set(map(type, values)) else like.dtype
        try:
            if is_of("pandas", "ArrowDtype", dtype):
                empty = pa.schema([("", dtype.pyarrow_dtype)]).empty_table()
                array = _arrow.ARROW.from_list(values, empty).column(0)
                return _series(_pandas().arrays.ArrowExtensionArray(array))
            if dtype == "O" or self.to_list(typed := objects.astype(dtype)) == values:
                return objects if dtype == "O" else typed
        except _arrow.REFUSALS:
            pass
        return self.from_list(values)

    def head(self, data: Any, length: int) -> Any:
        return data if length == len(data) else data.iloc[:length]

    def empty(self, data: Any) -> Any:
        return _series([], data.dtype)

    def is_like(self, data: Any, like: Any) -> bool:
        return data.dtype is like.dtype or (_is_numpy(like.dtype) and data.dtype == like.dtype)

    def take(self, data: Any, rows: Any) -> Any:
        if is_of("pandas", "ArrowDtype", data.dtype):
            array = _arrow.ARROW.take(pa.table({"": pa.array(data.array)}), rows).column(0)
            return _series(_pandas().arrays.ArrowExtensionArray(array))
        if not rows.null_count:
            values = data.to_numpy() if _is_numpy(data.dtype) else data.array
            return _series(values.take(numpy_rows(rows)))
        if data.dtype == "O":
            return _objects([*data.tolist(), None]).take(numpy_rows(rows)).reset_index(drop=True)
        values = data.astype(_nullable(data.dtype)).array.take(numpy_rows(rows), allow_fill=True)
        return _pandas().Series(values, copy=False)

    def concat(self, parts: Sequence[Any]) -> Any:
        dtypes = {_nullable(part.dtype) for part in parts if len(part)}
        if len(dtypes) > 1 and not all(dtype.kind in "iuf" for dtype in dtypes):
            return self.from_list([value for part in parts for value in self.to_list(part)])
        return _pandas().concat([part for part in parts if len(part)] or parts, ignore_index=True)

    def assemble(self, columns: Sequence[Column], length: int, index: Any) -> Any:
        data = {at: column.data for at, column in enumerate(columns)}
        frame = _pandas().DataFrame(data, None if data else default_index(length), copy=False)
        frame.columns = self._column_index([column.label for column in columns])
        if index is not None:
            frame.index = index_of(index).view()
        return frame

    def _column_index(self, labels: list[Hashable]) -> Any:
        given = self._labels
        if given is not None and labels == list(given):
            return given.view()
        if given is None or given.nlevels == 1:
            name = None if given is None else given.name
            return _pandas().Index(labels, name=name, tupleize_cols=False)
        padding = ("",) * (given.nlevels - 1)
        paths = [label if isinstance(label, tuple) else (label, *padding) for label in labels]
        return _pandas().MultiIndex.from_tuples(paths, names=given.names)


PANDAS = Pandas()


def _has_nan(values: Any) -> bool:
    return math.isnan(values.min(initial=0))


def without_nan(array: Any) -> Any:
    if isinstance(array, list) or not pa.types.is_floating(_arrow.value_type(array.type)):
        return array
    values = _arrow.decoded(array)
    is_nan = pc.is_nan(values)
    return pc.if_else(is_nan, None, values) if pc.any(is_nan).as_py() else array


def open_frame(frame: Any) -> Frame:
    labels, index, frame = frame.columns, frame.index, frame.copy(deep=False)
    frame.columns, frame.index = default_index(len(labels)), default_index(len(index))
    # Without copy-on-write, a result would share its values with the frame.
    is_shared = (
        _pandas().__version__ < "3" and _pandas().get_option("mode.copy_on_write") is not True
    )

    def fetch(at: int) -> Any:
        return frame[at].copy() if is_shared else frame[at]

    return Frame(Pandas(labels), list(labels), fetch, len(index), index)


def index_of(labels: Any, like: Any = None) -> Any:
    """An index of these labels, with the names and types of `like` if they fit."""
    if not isinstance(labels, list):
        return labels
    if like is not None and like.nlevels > 1:
        paths = [(None,) * like.nlevels if label is None else label for label in labels]
        if all(isinstance(path, tuple) and len(path) == like.nlevels for path in paths):
            levels, codes = [], []
            for at, level in enumerate(like.levels):
                places, values = _objects([path[at] for path in paths]).factorize()
                levels.append(index_of(list(values), level))
                codes.append(places)
            return _pandas().MultiIndex(levels, codes, names=like.names)
    is_flat = like is not None and like.nlevels == 1
    series = PANDAS.from_list(_values.without_missing(labels), like if is_flat else None)
    name = like.name if is_flat else None
    return _pandas().Index(series.array, dtype=series.dtype, name=name, tupleize_cols=False)


def take_labels(index: Any, rows: Any) -> Any:
    positions = numpy_rows(rows)
    if is_of("pandas", "RangeIndex", index) and (index.start, index.step) == (0, 1):
        return _pandas().Index(positions, name=index.name, copy=False)
    return index.take(positions)


def default_index(length: int) -> Any:
    return _pandas().RangeIndex(length)


def level_types(index: Any) -> list[str]:
    """The dtypes of an index's levels, if the engine can carry them all; or else none."""
    types = []
    for level in [] if index is None else getattr(index, "levels", [index]):
        is_numpy = _is_numpy(level.dtype) and level.dtype.kind in "ifmM"
        is_zoned = is_of("pandas", "DatetimeTZDtype", level.dtype)
        is_text = str(level.dtype) in ("str", "object") and level.inferred_type == "string"
        if not (is_numpy or is_zoned or is_text):
            return []
        types.append(str(level.dtype))
    return types


def carrier_type(dtype: str) -> Any:
    if dtype in ("str", "object"):
        return pa.large_string()
    return pa.float64() if dtype.startswith("float") else pa.int64()


def carried_levels(index: Any, dtypes: list[str]) -> list[Any] | None:
    """As arrays of `carrier_type`, if the index is of these types."""
    if level_types(index) != dtypes:
        return None
    levels = [index.get_level_values(at) for at in range(index.nlevels)]
    try:
        return (
            [
                pa.array(
                    level.asi8 if level.dtype.kind in "mM" else level,
                    carrier_type(dtype),
                    from_pandas=dtype in ("str", "object"),
                )
                for level, dtype in zip(levels, dtypes, strict=True)
            ]
            if [str(level.dtype) for level in levels] == dtypes
            else None
        )
    except _arrow.REFUSALS:
        return None


def index_of_carried(arrays: Sequence[Any], dtypes: list[str], like: Any) -> Any:
    """The reverse of `carried_levels`."""
    levels = []
    for at, (array, dtype) in enumerate(zip(arrays, dtypes, strict=True)):
        if pa.types.is_large_string(array.type):
            levels.append(_series(array.to_pandas(), dtype))
            continue
        values, (kind, has_zone, _) = array.fill_null(0).to_numpy(), dtype.partition(",")
        level = _series(values.astype(kind + "]" if has_zone else kind))
        if has_zone:
            is_alike = like is not None and level_types(like) == dtypes
            known = like.get_level_values(at).dtype if is_alike else dtype
            level = level.dt.tz_localize("UTC").dt.tz_convert(
                _pandas().api.types.pandas_dtype(known).tz
            )
        levels.append(level)
    is_alike = like is not None and like.nlevels == len(levels)
    return index_of_levels(levels, like.names if is_alike else [None] * len(levels))


def index_of_levels(levels: Sequence[Any], names: Sequence[Hashable]) -> Any:
    if len(levels) > 1:
        return _pandas().MultiIndex.from_arrays(levels, names=names)
    return _pandas().Index(levels[0], dtype=levels[0].dtype).rename(names[0])
