"""Runs flowjit and its peers on the same rows, checks that they agree, and prints the ratios."""

import argparse
import os
import runpy
import sys
import time
from collections.abc import Iterable

os.environ["POLARS_MAX_THREADS"] = "1"  # Polars reads this once, as it is imported.
os.environ["NUMBA_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"  # For numbagg and pyarrow.

import commands
import flink_jobs
import frames
import from_python
import numpy as np
import record
import report
from measure import LONG_RUN, ROOT, Failure, Measurements, Settings, Ways, fastest
from targets import JOBS, NEXMARK

import native

# Each group of ways that --peers can choose. flowjit's usual way always runs.
GROUPS = {
    "by_hand": ["by_hand", "built_in"],
    "polars": ["polars", "polars_slices", "import_polars"],
    "duckdb": ["duckdb"],
    "bottleneck": ["bottleneck"],
    "numbagg": ["numbagg"],
    "pandas": ["pandas"],
    "talib": ["talib"],
    "flink": ["flink", "flink_process"],
    "variations": ["disordered", "nullable", "more_rows", "longer_window", "wider_range"],
    "operations": [
        "row_by_row",
        "save",
        "restore",
        "two_threads",
        "checkpoints",
        "many_checkpoints",
    ],
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    for option, choices in (("--jobs", list(JOBS)), ("--peers", list(GROUPS))):
        listed = f"any of: {' '.join(choices)}"
        parser.add_argument(
            option, nargs="*", choices=choices, default=choices, metavar="NAME", help=listed
        )
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--rounds", type=int, default=3, help="in which the peers take turns")
    parser.add_argument("--repeats", type=int, default=3, help="in a turn; the fastest run counts")
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine")
    parser.add_argument("--write", action="store_true", help="update these jobs in docs/")
    arguments = parser.parse_args()
    if arguments.rows < 100_000 or min(arguments.rounds, arguments.repeats) < 1:
        parser.error("--rows must be at least 100000, and --rounds and --repeats at least 1")
    if arguments.write and set(arguments.peers) != set(GROUPS):
        parser.error("--write needs every peer, so that a job's ratios come from one run")
    return arguments


def write_data(jobs: Iterable[str], settings: Settings) -> None:
    settings.data.mkdir(parents=True, exist_ok=True)
    native.bench(settings, f"--dump={settings.data}")
    if not NEXMARK.intersection(jobs):
        return
    generate = runpy.run_path(str(ROOT / "examples/nexmark/generate.py"))["generate"]
    tables = generate(settings.rows, per_second=10_000, seed=1)
    people, auctions = tables["people"], tables["auctions"]
    as_people = {"ts": auctions["ts"], "id": auctions["seller"], "name": 0 * auctions["id"] - 1}
    order = np.argsort(np.concatenate([people["ts"], auctions["ts"]]), kind="stable")
    tables["sellers"] = {
        name: np.concatenate([people[name], column])[order] for name, column in as_people.items()
    }
    for table, columns in tables.items():
        for name in columns.keys() & {"ts", "id", "name", "seller", "auction", "bidder", "price"}:
            columns[name].tofile(settings.data / f"{table}.{name}")


def measure(job: str, wanted: set[str], settings: Settings, failures: list[str]) -> Ways:
    """A way that fails, or whose results differ from flowjit's, is reported and left out."""
    found: Ways = {}
    trials = {
        way: trial
        for peers in (from_python, native, commands, frames, flink_jobs)
        for way, trial in peers.trials(job, settings).items()
        if way in wanted
    }
    # The ways take turns, so that a slow spell of the machine does not fall on one alone.
    for _ in range(settings.rounds):
        for way, trial in list(trials.items()):
            start = time.monotonic()
            try:
                measured = trial()
                ours = found.get("flowjit", measured).digest
                if ours and measured.digest and not ours.agrees_with(measured.digest):
                    raise Failure(f"it gave {measured.digest}, but flowjit gave {ours}")
                found[way] = fastest([measured, found.get(way, measured)])
                outcome = f"{measured.seconds * 1000:.1f} ms"
                if measured.seconds > LONG_RUN:
                    del trials[way]
            except Exception as error:  # Each peer has exceptions of its own.
                failures.append(f"{job}/{way}: {error}")
                outcome = "FAILED"
                found.pop(way, None)
                del trials[way]
            print(f"{job}/{way}: {outcome} ({time.monotonic() - start:.0f} s)", file=sys.stderr)
    return found


def record_to_update(jobs: Iterable[str], settings: Settings) -> record.Record:
    conditions = report.conditions(settings)
    earlier = record.load()
    if earlier and earlier.conditions == conditions:
        return earlier
    if earlier and not earlier.jobs.keys() <= set(jobs):
        raise SystemExit(
            f"The page has: {earlier.conditions}\nThis run has: {conditions}\n"
            "One page cannot mix them: leave out --jobs to replace all of it."
        )
    return record.Record(conditions, settings.rows, {})


def main() -> None:
    arguments = parse_arguments()
    folders = ROOT / "build/bin", ROOT / "build/bench-data"
    runs = arguments.rounds, arguments.repeats
    settings = Settings(arguments.rows, *runs, arguments.cpu_time, *folders)
    wanted = {"flowjit", *(way for group in arguments.peers for way in GROUPS[group])}
    page = record_to_update(arguments.jobs, settings) if arguments.write else None
    write_data(arguments.jobs, settings)
    found: Measurements = {}
    failures: list[str] = []
    # Job by job, since a machine's speed drifts.
    for job in arguments.jobs:
        failed_before = len(failures)
        found[job] = measure(job, wanted, settings, failures)
        if page and len(failures) == failed_before:
            page.jobs[job] = found[job]
            record.save(page)
    print(f"{report.conditions(settings)}\n\n{report.markdown(found, settings.rows)}")
    if failures:
        raise SystemExit("\n\n".join(["These failed:", *failures]))
    print("All results agree.")


if __name__ == "__main__":
    main()
