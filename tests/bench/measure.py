"""What every peer reports, and how it is timed."""

import math
import shlex
import subprocess
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import polars as pl

ROOT = Path(__file__).parents[2]
T = TypeVar("T")
LONG_RUN = 3  # Seconds. A longer run is not repeated.


class Failure(Exception):
    """A job could not be measured, or its results differ."""


@dataclass(frozen=True)
class Settings:
    rows: int
    rounds: int
    repeats: int
    cpu_time: bool
    bin: Path
    data: Path


@dataclass(frozen=True)
class Digest:
    """Stands for a job's results, whatever their order; digest.h says how."""

    rows: int
    checksum: float

    def agrees_with(self, other: "Digest") -> bool:
        return self.rows == other.rows and math.isclose(self.checksum, other.checksum, rel_tol=1e-9)


@dataclass(frozen=True)
class Measurement:
    seconds: float
    digest: Digest | None = None
    figures: dict[str, float] = field(default_factory=dict)


# A job's, by way: a peer's name, or a variation of flowjit's.
Ways = dict[str, Measurement]
# By job.
Measurements = dict[str, Ways]
# For each way that a module has to run a job, what measures it.
Trials = dict[str, Callable[[], Measurement]]


def digest_of(results: pl.DataFrame) -> Digest:
    measure = pl.sum_horizontal(pl.col("^(total|n)$").cast(pl.Float64).fill_nan(0))
    weight = pl.col("key") % 7 + 1 if "key" in results.columns else pl.lit(1)
    return Digest(len(results), results.select((weight * measure**2).sum()).item())


def fastest(measurements: Iterable[Measurement]) -> Measurement:
    return min(measurements, key=lambda each: each.seconds)


def best_time(work: Callable[[], T], settings: Settings) -> tuple[float, T]:
    clock = time.process_time if settings.cpu_time else time.perf_counter
    times: list[float] = []
    while True:
        start = clock()
        result = work()
        times.append(clock() - start)
        if len(times) == settings.repeats or times[-1] > LONG_RUN:
            return min(times), result
        del result


def output_of(command: Sequence[str | Path]) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        printed = (done.stdout + done.stderr)[-2000:]
        raise Failure(f"{shlex.join(map(str, command))} ended with {done.returncode}\n{printed}")
    return done.stdout
