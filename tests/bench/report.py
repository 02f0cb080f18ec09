"""Turns measurements into Markdown tables."""

import os
import platform
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from measure import Measurement, Measurements, Settings
from targets import BOUNDS, HEADLINE, JOBS, PEERS, RATIOS, VARIATIONS, Bound


@dataclass(frozen=True)
class Comparison:
    job: str
    peer: str
    ours: Measurement
    theirs: Measurement
    target: float | None

    @property
    def ratio(self) -> float:
        return self.theirs.seconds / self.ours.seconds

    @property
    def is_missed(self) -> bool:
        return self.target is not None and self.ratio < self.target


def number(value: float) -> str:
    return f"{value:.{0 if value >= 100 else 1 if value >= 10 else 2}f}"


def rate(measured: Measurement, rows: int) -> str:
    return number(measured.figures.get("rows", rows) / measured.seconds / 1e6)


def comparisons(found: Measurements) -> list[Comparison]:
    return [
        Comparison(job, peer, found[job]["flowjit"], found[job][peer], RATIOS.get((job, peer)))
        for job in JOBS
        for peer in PEERS
        if {"flowjit", peer} <= found.get(job, {}).keys()
    ]


def table(header: list[str], rows: Iterable[list[str]]) -> str:
    lines = [f"| {' | '.join(row)} |\n" for row in rows]
    return f"| {' | '.join(header)} |\n{'|---' * len(header)}|\n{''.join(lines)}" if lines else ""


def marked(text: str, is_missed: bool) -> str:
    return f"**{text}, missed**" if is_missed else text


def speed_rows(found: Measurements, rows: int) -> Iterator[list[str]]:
    compared = comparisons(found)
    for job, title in JOBS.items():
        ours = found.get(job, {}).get("flowjit")
        if ours is None or job == "start_up":
            continue
        compiling = ours.figures.get("compile_seconds")
        start = [
            title,
            rate(ours, rows),
            f"{compiling * 1000:.0f}" if compiling else "",
        ]
        peers = [each for each in compared if each.job == job]
        if not peers:
            yield [*start, "", "", "", ""]
        for each in peers:
            yield [
                *(start if each is peers[0] else ["", "", ""]),
                PEERS[each.peer],
                rate(each.theirs, rows),
                marked(f"{number(each.ratio)}x", each.is_missed),
                f"{each.target}x" if each.target else "",
            ]


def headline(found: Measurements, rows: int) -> str:
    def row(job: str) -> list[str]:
        peers = [each for each in comparisons(found) if each.job == job]
        ratios = ", ".join(f"{number(each.ratio)}x {PEERS[each.peer]}" for each in peers[:2])
        return [JOBS[job], rate(found[job]["flowjit"], rows), ratios]

    return table(["job", "M rows/s", "speed"], (row(job) for job in HEADLINE if job in found))


def figure(found: Measurements, job: str, bound: Bound, rows: int) -> str:
    ways = found.get(job, {})
    if not {"flowjit", bound.way} <= ways.keys():
        return ""
    value = bound.figure(ways[bound.way], ways["flowjit"], rows)
    return marked(number(value) + bound.unit, not bound.holds(value))


def limit(bound: Bound) -> str:
    if bound.limit is None:
        return ""
    return f"at {'least' if bound.is_least else 'most'} {bound.limit}{bound.unit}"


def conditions(settings: Settings) -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    models = [line.split(":")[1].strip() for line in lines if line.startswith("model name")]
    peers = {"Polars": "polars", "DuckDB": "duckdb", "bottleneck": "bottleneck"}
    return (
        f"{settings.rows:,} rows on {models[0] if models else platform.machine()}, "
        f"{os.cpu_count()} cores, by {'CPU' if settings.cpu_time else 'wall'} time; "
        f"{', '.join(f'{name} {version(package)}' for name, package in peers.items())}."
    )


def markdown(found: Measurements, rows: int) -> str:
    speeds = ["job", "M rows/s", "compile, ms", "peer", "its M rows/s", "ratio", "target"]
    varied = [[JOBS[job], *(figure(found, job, each, rows) for each in VARIATIONS)] for job in JOBS]
    bounded = [[each.title, figure(found, job, each, rows), limit(each)] for job, each in BOUNDS]
    parts = [
        table(speeds, speed_rows(found, rows)),
        table(
            ["job", *(f"{each.title} ({limit(each)})" for each in VARIATIONS)],
            (row for row in varied if any(row[1:])),
        ),
        table(["figure", "measured", "target"], (row for row in bounded if row[1])),
    ]
    return "\n".join(part for part in parts if part)
