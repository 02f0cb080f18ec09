"""What a column of text most likely holds, for a query that orders it or needs another type."""

import re
from typing import Any

import pyarrow as pa

from . import _arrow, _values
from ._fields import NULL_WORDS
from ._frame import pc

_SAMPLE_ROWS = 1000
_INT = r"^[+-]?\d+$"
_NUMBER = r"(?i)^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity|nan)$"
_LEADING_ZERO = r"^[+-]?0\d"
_TIME = r"^\d{4}-\d\d-\d\d([T ]\d\d:\d\d.*)?$"
_BOOL = r"^(true|True|TRUE|false|False|FALSE)$"
_TIME_FORMATS = {"0000-00-00": "%Y-%m-%d"} | {
    f"0000-00-00{between}{shape}{zone}": f"%Y-%m-%d{between}{spelling}{zone}"
    for between in "T "
    for shape, spelling in [("00:00", "%H:%M"), ("00:00:00", "%H:%M:%S")]
    for zone in ("", "Z")
}


def texts_of(values: Any) -> Any:
    """As an Arrow array, without the nulls and the words that stand for null."""
    if isinstance(values, list):
        try:
            values = pa.array(values, pa.large_string())
        except _arrow.REFUSALS:
            texts = [str(value).encode(errors="replace") for value in values if value is not None]
            values = pa.array(texts, pa.large_string())
    texts = _arrow.decoded(_arrow.chunked(values)).drop_null()
    return texts.filter(pc.invert(pc.is_in(texts, pa.array(sorted(NULL_WORDS), texts.type))))


def _matching(texts: Any, pattern: str) -> Any:
    return texts.filter(pc.match_substring_regex(texts, pattern))


def _spread_sample(values: Any) -> Any:
    step = len(values) // _SAMPLE_ROWS + 1
    if isinstance(values, list):
        return values[::step]
    return [values[row].as_py() for row in range(0, len(values), step)]


def likely_type(values: Any) -> Any:
    """That of most values, the null type if there are none, or None for words."""
    # Most columns are of words, and a few rows show it.
    sample = texts_of(_spread_sample(values))
    fitting = _matching(sample, f"{_NUMBER}|{_TIME}|{_BOOL}")
    if len(sample) > 100 and 4 * len(fitting) < len(sample):
        return None
    texts = texts_of(values)
    if len(texts) == 0:
        return pa.null()
    if 2 * len(numbers := _matching(texts, _NUMBER)) >= len(texts):
        return None if len(_matching(numbers, _LEADING_ZERO)) else _number_type(numbers)
    if 2 * len(_matching(texts, _TIME)) >= len(texts):
        return pa.timestamp("us", "UTC")
    return pa.bool_() if 2 * len(_matching(texts, _BOOL)) >= len(texts) else None


def has_words(values: Any) -> bool:
    """Whether any is neither a number nor null."""
    texts = texts_of(values)
    return len(_matching(texts, _NUMBER)) < len(texts) or len(_matching(texts, _LEADING_ZERO)) > 0


def _number_type(numbers: Any) -> Any:
    ints = _matching(numbers, _INT)
    long = [abs(int(text[:400])) for text in _matching(ints, r"\d{16}").to_pylist()]
    if len(ints) == len(numbers):
        return pa.int64() if max(long, default=0) < 2**63 else pa.decimal128(38, 0)
    # Only a decimal holds fractions beside large ints, or seconds since 1970 to the nanosecond.
    is_exact = max(long, default=0) > _values.LARGEST_EXACT_FLOAT
    if is_exact or len(_matching(numbers, r"^\d{9,10}\.\d{9}$")) == len(numbers):
        scale = pc.max(pc.utf8_length(pc.replace_substring_regex(numbers, r"^[^.]*\.?", "")))
        if scale.as_py() < 18 and not len(_matching(numbers, "[a-zA-Z]")):
            return pa.decimal128(38, scale.as_py())
    return pa.float64()


def spells_a_number_twice(values: Any) -> bool:
    """As with 3.1 and 3.10, which as numbers would be one key."""
    spellings = _matching(texts_of(values), _NUMBER).unique().to_pylist()
    return len({int(text) if text.isdigit() else float(text) for text in spellings}) < len(
        spellings
    )


def spelling_of(values: Any, sort: str) -> str:
    """The format in which Python writes all these numbers or times as they are, or ""."""
    texts = _matching(texts_of(values), _TIME if sort == "time" else _NUMBER).unique().to_pylist()
    if sort == "time":
        shapes = {re.sub(r"\d", "0", text) for text in texts}
        return _TIME_FORMATS.get(shapes.pop(), "") if len(shapes) == 1 else ""
    decimals = len(texts[0].partition(".")[2]) if texts else 0
    for spelling in ["d"] if sort == "int" else [f".{decimals}f", ".15g"]:
        if all(format((int if sort == "int" else float)(text), spelling) == text for text in texts):
            return spelling
    return ""
