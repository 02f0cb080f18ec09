"""A parsed query, with Python's params and imports."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from . import _capi, _nested, _threads, _values
from ._cache import Cache
from ._capi import Handle, Text, call, decode, items, lib
from ._errors import UsageError
from ._functions import Function, Functions, picklable

# A longer one may take a noticeable time to parse and check.
_SHORT_QUERY_BYTES = 10_000
_FINE_PARAM = re.compile(r"^-?\d+ns$|:\d\d[.,]\d{6}\d*[1-9]")
# What hints call the options, by flowjit_wording.
_WORDING = ("batch=True", 'params={"NAME": VALUE}', "upgrade=True", "discard=[STAGE]")


_Imports = Mapping[tuple[bytes, bytes], tuple[bytes, bytes, bool]]


def c_string(text: str) -> bytes:
    if "\0" in text:
        raise UsageError(f"{text!r} holds a null character")
    return text.encode()


def fold(name: str) -> str:
    """Equal for all names that the language takes for one in another letter case."""
    return name.upper().casefold()


def spelled(name: str) -> str:
    is_plain = all(part.isidentifier() for part in name.split("."))
    return name if is_plain else "`{}`".format(name.replace("`", "``"))


def _param_text(name: str, value: object) -> str:
    if _values.is_missing(value) and _values.sort_of(type(value)) != "float":
        raise UsageError(f"the param {name} is {value}: give it a value, or leave it out")
    if _nested.is_nested(value):
        return _nested.text_of(value).strip('"')
    if _values.sort_of(type(value)) != "duration":
        return _values.text_of(value)
    try:
        nanoseconds = _values.nanoseconds_of(value)
    except ValueError as error:
        raise UsageError(f"the param {name}: {error}") from None
    return f"{nanoseconds}ns" if nanoseconds % 1000 else f"{nanoseconds // 1000}us"


def _read_import(importer: bytes, path: bytes) -> tuple[bytes, bytes, bool]:
    """The file beside the one that imports it: its name, its text or else why not, and which."""
    name = os.path.realpath(os.path.join(os.path.dirname(importer), path))
    try:
        return name, Path(os.fsdecode(name)).read_bytes(), True
    except OSError as error:
        return name, str(error.strerror).encode(), False


class _FileImporter:
    def __init__(self, files: _Imports) -> None:
        self.files = dict(files)

    def __call__(self, _: object, importer: bytes, path: bytes, name: Any, text: Any) -> bool:
        if (file := self.files.get((importer, path))) is None:
            file = self.files[importer, path] = _read_import(importer, path)
        name[0], text[0] = Text.of(file[0]), Text.of(file[1])
        return file[2]


_parsed: Cache["Query"] = Cache(32)


def parse(
    query: str | os.PathLike[str],
    params: Mapping[str, object],
    outputs: Sequence[str],
    settings: Mapping[int, int],
    functions: Functions | None = None,
) -> "Query":
    file_name = None
    if isinstance(query, str):
        if query.endswith(".flow") and os.path.isfile(query):
            raise UsageError(f"a str is the query's text; for its file, give Path({query!r})")
        text = query.encode(errors="surrogatepass")
    elif isinstance(query, os.PathLike):
        text, file_name = Path(query).read_bytes(), os.fsencode(query)
    else:
        raise TypeError(f"the query is its text or a Path, not a {type(query).__name__}")
    written = {name: _param_text(name, value) for name, value in params.items()}
    functions = dict(functions or {})
    # A query keeps its functions alive, so no other can get their ids.
    ids = [(name, id(function)) for name, function in functions.items()]
    key = text, file_name, *map(tuple, (written.items(), outputs, settings.items(), ids))
    if (known := _parsed.get(key)) and known.has_current_imports():
        return known
    return _parsed.keep(
        key, Query(text, file_name, written, list(outputs), settings, functions, {})
    )


class Query:
    """Parsed, and checked as far as it can be without its inputs' columns. Runs may share it."""

    def __init__(
        self,
        text: bytes,
        file_name: bytes | None,
        params: Mapping[str, str],
        outputs: Sequence[str],
        settings: Mapping[int, int],
        functions: Functions,
        imports: _Imports,
    ) -> None:
        self._source = text, file_name, params
        self._outputs, self._settings = outputs, settings
        options = self.new_options()
        if file_name is not None:
            lib.flowjit_options_set_file_name(options, file_name)
        self.has_nanoseconds = False  # In a param.
        for name, written in params.items():
            lib.flowjit_options_set_param(options, c_string(name), c_string(written))
            self.has_nanoseconds |= _FINE_PARAM.search(written) is not None
        self.functions = [Function(name, function) for name, function in functions.items()]
        self.calls_python = not all(each.is_native for each in self.functions)
        for function in self.functions:
            function.add_to(options, c_string(function.name))
        self._imports = _FileImporter(imports)
        self._importer = _capi.Importer(self._imports)
        lib.flowjit_options_set_importer(options, self._importer, None)

        self.is_long = len(text) > _SHORT_QUERY_BYTES
        arguments = lib.flowjit_parse, lib.flowjit_query_free, Text.of(text), options
        self.handle: Handle = self.work(lambda: Handle.make(*arguments))
        self.work(lambda: call(lib.flowjit_check, self.handle, options))

        info = lib.flowjit_query_describe(self.handle)[0]
        inputs = items(info.inputs, info.input_count)
        self.inputs = [decode(each.name) for each in inputs]
        self.tables = {decode(each.name) for each in inputs if each.is_table}
        self.declared = [
            {fold(decode(column.name)) for column in items(each.columns, each.column_count)}
            for each in inputs
        ]
        self.mentions = {fold(decode(name)) for name in info.mentions[: info.mention_count]}
        self.mentions = self.mentions.union(*self.declared)
        self.reshapes = bool(info.reshapes_objects)
        self.passes_columns_through: bool = info.passes_columns_through

    def __reduce__(self) -> tuple[Any, ...]:
        """With the text of its imports, since those files may not be where it is loaded."""
        functions = {each.name: picklable(each) for each in self.functions}
        rest = self._outputs, self._settings, functions, self._imports.files
        return Query, (*self._source, *rest)

    def cause_of(self, message: str) -> Exception | None:
        """The exception of the user's function that an error tells of."""
        failures = [each.failures.pop() for each in self.functions if each.failures]
        return next((error for reason, error in failures if reason in message), None)

    def has_current_imports(self) -> bool:
        return all(_read_import(*place) == file for place, file in self._imports.files.items())

    def work(self, work: Any) -> Any:
        return _threads.interruptibly(work) if self.is_long else work()

    def new_options(self) -> Handle:
        options = Handle(lib.flowjit_options_new(), lib.flowjit_options_free)
        for name in self._outputs:
            lib.flowjit_options_add_output(options, c_string(name))
        for setting, value in self._settings.items():
            lib.flowjit_options_set(options, setting, value)
        for wording, text in enumerate(_WORDING):
            lib.flowjit_options_set_wording(options, wording, text.encode())
        return options

    def find_input(self, name: str | None) -> int:
        if name is None and len(self.inputs) == 1:
            return 0
        if name in self.inputs:
            return self.inputs.index(name)
        fault = "name the input" if name is None else f"there is no input {name}"
        raise UsageError(f"{fault}: the query has {', '.join(self.inputs) or 'one with no name'}")
