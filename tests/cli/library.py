"""Runs a job on checkpoints/inputs through the C API, with calls that every release has."""

import ctypes
import functools
import itertools
import os
from ctypes import POINTER, byref, c_bool, c_char_p, c_int64, c_size_t, c_void_p
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.csv
from command import ROOT
from stages import FIXTURES

OPTIMIZE, KEEP_REJECTS, SORT_INPUTS = 1, 2, 3
ALL = c_size_t(-1)
# The clock starts where the rows' times do, and keeps roughly their pace.
START, TICK = 1_709_542_800_000_000, 7_000_000
TYPES = {"ts": pa.timestamp("us", "UTC"), "price": pa.decimal128(38, 2), "wild": pa.float64()}
ArrowStruct = c_int64 * 10


class Text(ctypes.Structure):
    _fields_ = [("data", c_void_p), ("size", c_size_t)]

    @staticmethod
    def of(data):
        return Text(ctypes.cast(data, c_void_p), len(data))


class Error(ctypes.Structure):
    _fields_ = [("status", ctypes.c_int), ("text", c_char_p)]


class Stats(ctypes.Structure):
    _fields_ = [("others", c_int64 * 7), ("output_rows", POINTER(POINTER(c_int64)))]


lib = ctypes.CDLL(os.environ.get("FLOWJIT_LIBRARY", str(ROOT / "build/lib/libflowjit.so")))
lib.flowjit_version.restype = c_char_p
lib.flowjit_options_new.restype = c_void_p
lib.flowjit_get_stats.restype = POINTER(Stats)
lib.flowjit_pull.restype = c_bool
lib.flowjit_pull_reject.restype = POINTER(c_int64 * 2)


def call(name, *arguments):
    error = POINTER(Error)()
    status = getattr(lib, "flowjit_" + name)(*arguments, byref(error))
    assert status == 0, error[0].text.decode()


def version():
    return lib.flowjit_version().decode()


@functools.cache
def table(name):
    options = pyarrow.csv.ConvertOptions(
        column_types=TYPES, null_values=[""], strings_can_be_null=True
    )
    return pyarrow.csv.read_csv(FIXTURES / f"inputs/{name}.csv", convert_options=options)


@dataclass(frozen=True)
class Job:
    query: str
    stop: int = 30  # In rows of all inputs.
    in_turn: bool = False  # Each input is pushed whole, the last declared first.
    sorts: bool = False
    pulls: bool = True  # Otherwise the snapshot holds the results so far.

    def inputs(self):
        names = [
            name for name in ["events", "quotes", "shops", "samples"] if f" {name}(" in self.query
        ]
        return sorted(names, key=lambda name: self.query.index(f" {name}("))

    def rows(self):
        """The input and number of each row, in the order that they are pushed."""

        def turn(row):
            name, number = row
            if self.in_turn:
                return -self.inputs().index(name)
            return -1 if name == "shops" else number / len(table(name))

        rows = [(name, number) for name in self.inputs() for number in range(len(table(name)))]
        return sorted(rows, key=turn)


@functools.cache
def compiled(query, optimize, sorts):
    options, parsed, program = c_void_p(lib.flowjit_options_new()), c_void_p(), c_void_p()
    for setting, value in [(OPTIMIZE, optimize), (KEEP_REJECTS, 1), (SORT_INPUTS, sorts)]:
        lib.flowjit_options_set(options, setting, c_int64(value))
    text = query.encode()
    call("parse", Text.of(text), options, byref(parsed))
    call("compile", parsed, options, byref(program))
    return program, options


class Run:
    def __init__(self, job, optimize):
        self.job, self.pushed, self.instance = job, 0, c_void_p()
        self.program, options = compiled(job.query, optimize, job.sorts)
        call("start", self.program, options, byref(self.instance))

    def push(self, end):
        """Up to four rows at a time. The stop is always between batches."""
        rows = list(enumerate(self.job.rows()))[self.pushed : end]
        for (name, _), group in itertools.groupby(rows, lambda row: (row[1][0], row[0] // 4)):
            (step, (_, first)), *rest = group
            index = c_size_t(self.job.inputs().index(name))
            schema, array = ArrowStruct(), ArrowStruct()
            batch = table(name).slice(first, 1 + len(rest)).to_batches()[0]
            addresses = ctypes.addressof(array), ctypes.addressof(schema)
            batch._export_to_c(*addresses)
            call("advance_clock", self.instance, c_int64(START + step * TICK))
            call("push", self.instance, index, c_size_t(0), schema, array, None)
            pa.RecordBatch._import_from_c(*addresses)  # Releases them.
            if first + len(batch) == len(table(name)):
                call("finish", self.instance, index, ALL)
        self.pushed = end

    def until_stop(self):
        self.push(self.job.stop)
        return self

    def snapshot(self):
        if self.job.pulls:
            self.pull()
        text = Text()
        call("snapshot", self.instance, byref(text))
        return ctypes.string_at(text.data, text.size)

    def restore(self, snapshot):
        call("restore", self.instance, Text.of(snapshot))
        self.pushed = self.job.stop
        return self

    def pull(self):
        schema, array, rows = ArrowStruct(), ArrowStruct(), []
        call("output_schema", self.program, c_size_t(0), schema)
        columns = pa.Schema._import_from_c(ctypes.addressof(schema))
        while lib.flowjit_pull(self.instance, c_size_t(0), array):
            rows += pa.RecordBatch._import_from_c(ctypes.addressof(array), columns).to_pylist()
        return rows

    def finish(self):
        """Gives the results not yet taken, the count of all results, and the rejects' labels."""
        self.push(None)
        rows, labels = self.pull(), []
        count = lib.flowjit_get_stats(self.instance)[0].output_rows[0][0]
        while reject := lib.flowjit_pull_reject(self.instance):
            labels.append(reject[0][1])
        lib.flowjit_instance_free(self.instance)
        return rows, count, labels
