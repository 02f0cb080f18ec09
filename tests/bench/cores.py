"""Runs the everyday jobs on all cores: beside the peers, and against flowjit on one thread."""

import argparse
import os
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import calls
import everyday
import numpy as np
import other_data
import polars as pl
import record
import series
from calls import Call
from measure import LONG_RUN, ROOT, Failure
from report import marked, milliseconds, number, table
from tables import Tables
from targets import PEERS

import flowjit

MANY_THREADS = 8
COSTLY = 20e-9  # Seconds for a row. A cheaper job need not gain from threads.
KEYS = {"sym", "card", "user", "page"}
JOBS = everyday.JOBS | other_data.JOBS | series.JOBS


@dataclass(frozen=True)
class Times:
    wall: float
    cpu: float
    callers_cpu: float


def timed(work: Callable[[], Any]) -> Times:
    clocks = time.perf_counter, time.process_time, time.thread_time
    starts = [clock() for clock in clocks]
    result = work()
    times = Times(*(clock() - start for clock, start in zip(clocks, starts, strict=True)))
    del result
    return times


def in_turns(ways: dict[str, Callable[[], Any]], rounds: int) -> dict[str, Times]:
    """Each way's fastest run. A short job has more rounds, since it is noisier."""
    runs: dict[str, list[Times]] = {way: [] for way in ways}
    began, turn = time.monotonic(), 0
    while turn < rounds or time.monotonic() - began < 1:
        for way, work in ways.items():
            if not runs[way] or runs[way][0].wall < LONG_RUN:
                runs[way].append(timed(work))
        turn += 1
    return {way: min(each, key=lambda times: times.wall) for way, each in runs.items()}


def with_hot_key(call: Call) -> Call | None:
    """One key gets 60% of the rows."""
    keys = [name for name in sorted(KEYS) if f"key by {name}" in call.query]
    if not keys or not isinstance(call.data, pl.DataFrame):
        return None
    is_hot = pl.Series(np.random.default_rng(0).random(call.data.height) < 0.6)
    key = pl.col(keys[0])
    return replace(
        call, data=call.data.with_columns(pl.when(is_hot).then(key.first()).otherwise(key))
    )


def on_threads(call: Call, threads: int | None) -> Callable[[], Any]:
    return partial(flowjit.run, call.query, call.data, threads=threads)


def check_bytes(call: Call) -> None:
    alone = on_threads(call, 1)()
    # Later runs are likelier to share their work, as their code is compiled by then.
    for threads in (None, None, MANY_THREADS):
        if not on_threads(call, threads)().equals(alone):
            raise Failure(f"{threads or 'all'} threads do not give what one does: {call.query}")


def measure(call: Call, rounds: int) -> tuple[float, list[str]]:
    """The speed against the fastest peer, and the job's line of the table."""
    check_bytes(call)
    for peer in call.peers.values():
        calls.compare(call, peer())
    ours = {"one": 1, "all": None, "many": MANY_THREADS}
    found = in_turns(
        {way: on_threads(call, n) for way, n in ours.items()} | dict(call.peers), rounds
    )
    one, many = found["one"], found["many"]
    fastest = min(call.peers, key=lambda peer: found[peer].wall)
    ratio, gain = found[fastest].wall / found["all"].wall, one.wall / found["all"].wall
    frames = call.data.values() if isinstance(call.data, dict) else [call.data]
    rows = sum(map(len, frames))
    is_costly = one.wall / rows > COSTLY and rows > 100_000
    cells = [
        milliseconds(found["all"].wall),
        marked(f"{number(ratio)}x {PEERS[fastest]}", ratio < 1),
        number(one.wall / rows * 1e9),
        marked(f"{number(gain)}x", gain < (1.6 if is_costly else 0.95)),
        "",
        "",
        "",
    ]
    if hot := with_hot_key(call):
        skewed = in_turns({"one": on_threads(hot, 1), "all": on_threads(hot, None)}, rounds)
        gain = skewed["one"].wall / skewed["all"].wall
        cells[4] = marked(f"{number(gain)}x", gain < 0.95)
    if is_costly:
        # What the caller's thread does beyond a helper's share, no other can take over.
        helper = (many.cpu - many.callers_cpu) / (MANY_THREADS - 1)
        serial, total = max(many.callers_cpu - helper, 0) / many.cpu, many.cpu / one.cpu
        cells[5:] = marked(f"{serial:.0%}", serial > 0.1), marked(f"{number(total)}x", total > 1.4)
    return ratio, cells


def main() -> None:
    names = {job.__name__: job for job in JOBS}
    parser = argparse.ArgumentParser(prog="./dev bench cores", description=__doc__)
    parser.add_argument("--jobs", nargs="*", choices=names, metavar="NAME", help=" ".join(names))
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--rounds", type=int, default=6, help="in which the ways take turns")
    parser.add_argument(
        "--write", action="store_true", help="update docs/performance.md and the README"
    )
    arguments = parser.parse_args()
    if arguments.write and arguments.jobs:
        parser.error("--write needs every job, so that the table comes from one run")
    tables, lines, ratios = Tables(arguments.rows), [], []
    for job in [names[name] for name in arguments.jobs] if arguments.jobs else everyday.JOBS:
        ratio, cells = measure(job(tables), arguments.rounds)
        ratios.append(ratio)
        lines.append([JOBS[job], *cells])
        print(job.__name__, *cells, sep=" | ", flush=True)
    header = [
        "job",
        "ms",
        "against the fastest peer",
        "ns a row on one thread",
        "against one thread",
        "the same with a hot key",
        f"serial share at {MANY_THREADS} threads",
        f"CPU time at {MANY_THREADS} threads",
    ]
    headline = (
        f"With {len(os.sched_getaffinity(0))} cores each, the geometric mean against the fastest peers is "
        f"**{number(statistics.geometric_mean(ratios))}x**."
    )
    text = f"{headline}\n\n{table(header, lines)}"
    print(f"\n{text}")
    if arguments.write:
        record.replace_block(record.PAGE, "cores", text)
        record.replace_block(ROOT / "README.md", "cores", headline + "\n")


if __name__ == "__main__":
    main()
