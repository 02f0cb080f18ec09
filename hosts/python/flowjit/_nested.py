"""Lists, dicts and bytes, between Python's values and Arrow's."""

import json
from base64 import b64encode
from collections.abc import Callable, Mapping
from typing import Any

import pyarrow as pa

from . import _arrow, _values

SORTS = ("bytes", "json", "list", "map", "struct")
# Stands for `json` among the types of inputs, since not every pyarrow has a type for that.
JSON = pa.struct([])
JSON_MARKS = {"ARROW:extension:name": "arrow.json", "ARROW:extension:metadata": ""}
# With more keys than this, dicts are taken to be keyed by data.
_MOST_MEMBERS = 256


def is_nested(value: object) -> bool:
    return isinstance(value, Mapping | list | tuple | bytes) or getattr(value, "ndim", 0) > 0


def sort_of_type(kind: Any) -> str | None:
    types = pa.types
    if types.is_struct(kind):
        return "json" if kind == JSON else "struct"
    if "binary" in str(kind).partition("<")[0].partition("[")[0]:
        return "bytes"
    if types.is_map(kind):
        return "map"
    return "list" if types.is_nested(kind) and "list" in str(kind).partition("<")[0] else None


def array_of(values: list[Any]) -> Any:
    """None if no type of Arrow's gives them all back."""
    if len({_sort_of(value) for value in values if value is not None}) > 1:
        return None
    try:
        array = pa.array(values)
    except _arrow.REFUSALS:
        return None
    return array if _is_regular(array.type) else None


def _sort_of(value: object) -> str:
    if isinstance(value, Mapping | bytes):
        return "bytes" if isinstance(value, bytes) else "struct"
    return "list" if is_nested(value) else "scalar"


def _is_regular(kind: Any) -> bool:
    if pa.types.is_struct(kind) and not 0 < kind.num_fields <= _MOST_MEMBERS:
        return False
    return all(_is_regular(kind.field(at).type) for at in range(kind.num_fields))


def type_of(values: list[Any]) -> Any:
    array = array_of(values)
    return JSON if array is None else array.type


def wider_type(had: Any, shown: Any) -> Any:
    """The narrowest that holds the values of both."""
    if had == shown or pa.types.is_null(shown):
        return had
    if JSON in (had, shown):
        return JSON
    try:
        both = [pa.schema([("", kind)]) for kind in (had, shown)]
        return pa.unify_schemas(both, promote_options="permissive").field(0).type
    except _arrow.REFUSALS:
        return JSON


def text_of(value: Any) -> str:
    """As JSON. It raises ValueError for what has no such form."""
    try:
        return json.dumps(value, default=_plain, ensure_ascii=False, separators=(",", ":"))
    except (TypeError, RecursionError) as error:
        raise ValueError(error) from None


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, bytes):
        return b64encode(value).decode()
    if _values.is_missing(value):
        return None
    sort = _values.sort_of(type(value))
    if sort in ("bool", "int", "float") or is_nested(value):
        return value.tolist()
    if sort == "other":
        raise TypeError(f"a {type(value).__name__} is no JSON")
    return _values.text_of(value)


def to_python(array: Any) -> list[Any]:
    """With maps as dicts, and JSON parsed."""
    values: list[Any] = array.to_pylist()
    convert = _converter(array.type)
    return values if convert is None else [_unless_none(convert, value) for value in values]


def _unless_none(convert: Callable[[Any], Any] | None, value: Any) -> Any:
    return value if convert is None or value is None else convert(value)


def _converter(kind: Any) -> Callable[[Any], Any] | None:
    if getattr(kind, "extension_name", "") == "arrow.json":
        return json.loads
    sort = sort_of_type(kind)
    if sort == "map":
        inner = _converter(kind.item_type)
        return lambda pairs: {key: _unless_none(inner, value) for key, value in pairs}
    if sort == "list" and (inner := _converter(kind.value_type)) is not None:
        return lambda elements: [_unless_none(inner, each) for each in elements]
    members = {each.name: _converter(each.type) for each in kind} if sort == "struct" else {}
    if not any(members.values()):
        return None
    return lambda whole: {name: _unless_none(members[name], each) for name, each in whole.items()}
