"""Runs flowjit and its peers on the same rows, checks that they agree, and prints the ratios."""

import argparse
import os
import runpy
import sys

os.environ["POLARS_MAX_THREADS"] = "1"  # Polars reads this once, as it is imported.

import chart
import commands
import flink_jobs
import frames
import native
import report
from measure import ROOT, Measurements, Settings, Wanted
from targets import JOBS

PAGE = ROOT / "docs/performance.md"
BEGIN, END = "<!-- begin results -->\n", "<!-- end results -->\n"

# Each group of ways that --peers can choose. flowjit's usual way always runs.
GROUPS = {
    "by_hand": ["by_hand"],
    "polars": ["polars", "polars_slices"],
    "duckdb": ["duckdb"],
    "bottleneck": ["bottleneck"],
    "flink": ["flink", "flink_process"],
    "variations": ["disordered", "nullable", "more_rows", "longer_window"],
    "operations": ["row_by_row", "save", "restore", "two_threads", "checkpoints"],
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    for option, choices in (("--jobs", list(JOBS)), ("--peers", list(GROUPS))):
        listed = f"any of: {' '.join(choices)}"
        parser.add_argument(
            option, nargs="*", choices=choices, default=choices, metavar="NAME", help=listed
        )
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--repeats", type=int, default=3, help="the fastest run counts")
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine")
    parser.add_argument("--write", action="store_true", help="update docs/performance.md and .svg")
    arguments = parser.parse_args()
    if arguments.rows < 100_000 or arguments.repeats < 1:
        parser.error("--rows must be at least 100000, and --repeats at least 1")
    if arguments.write and (set(arguments.jobs), set(arguments.peers)) != (set(JOBS), set(GROUPS)):
        parser.error("--write needs every job and peer, so that the page shows one whole run")
    return arguments


def write_data(settings: Settings) -> None:
    settings.data.mkdir(parents=True, exist_ok=True)
    native.bench(settings, f"--dump={settings.data}")
    generate = runpy.run_path(str(ROOT / "examples/nexmark/generate.py"))["generate"]
    for table, columns in generate(settings.rows, per_second=10_000, seed=1).items():
        for name in columns.keys() & {"ts", "id", "name", "seller", "auction", "bidder", "price"}:
            columns[name].tofile(settings.data / f"{table}.{name}")


def measure(jobs: list[str], wanted: Wanted, settings: Settings) -> Measurements:
    found: Measurements = {}
    # Job by job, since a machine's speed drifts.
    for job in jobs:
        print(f"{job}...", file=sys.stderr)
        for peers in (native, frames, flink_jobs, commands):
            found |= peers.measure(job, wanted, settings)
    if {"own_trigger", "count_timeout"} <= set(jobs):
        found["own_trigger", "built_in"] = found["count_timeout", "flowjit"]
    return found


def main() -> None:
    arguments = parse_arguments()
    folders = ROOT / "build/bin", ROOT / "build/bench-data"
    settings = Settings(arguments.rows, arguments.repeats, arguments.cpu_time, *folders)
    ways = {"flowjit", *(way for group in arguments.peers for way in GROUPS[group])}
    write_data(settings)
    found = measure(arguments.jobs, ways, settings)
    tables = report.markdown(found, settings)
    print(tables)
    if differences := "\n".join(report.disagreements(found)):
        raise SystemExit(f"Results differ:\n{differences}")
    print("All results agree.")
    if arguments.write:
        page = PAGE.read_text()
        results = f"{BEGIN}![Speed against each peer](performance.svg)\n\n{tables}"
        PAGE.write_text(page[: page.index(BEGIN)] + results + page[page.index(END) :])
        PAGE.with_suffix(".svg").write_text(chart.svg(report.comparisons(found)))


if __name__ == "__main__":
    main()
