"""Turns measurements into Markdown tables."""

import os
import platform
import statistics
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from measure import Measurement, Measurements, Settings
from targets import BOUNDS, EVERYDAY, JOBS, PEERS, RATIOS, SECTIONS, VARIATIONS, YARDSTICKS, Bound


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


def milliseconds(seconds: float | None) -> str:
    return number(seconds * 1000) if seconds else ""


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


def fastest_peer(found: Measurements, job: str) -> Comparison | None:
    peers = [each for each in comparisons(found) if each.job == job and each.peer not in YARDSTICKS]
    return min(peers, key=lambda each: each.ratio, default=None)


def everyday_comparisons(found: Measurements) -> list[Comparison]:
    return [each for job in EVERYDAY if (each := fastest_peer(found, job))]


def everyday_mean(found: Measurements) -> str:
    return number(statistics.geometric_mean(each.ratio for each in everyday_comparisons(found)))


def page_rows(found: Measurements) -> Iterator[list[str]]:
    for title, jobs in SECTIONS.items():
        yield [f"**{title}**", *[""] * 5]
        for job in filter(found.__contains__, jobs):
            ours, best, by_hand = (
                found[job]["flowjit"],
                fastest_peer(found, job),
                found[job].get("by_hand"),
            )
            yield [
                JOBS[job],
                milliseconds(ours.seconds),
                milliseconds(ours.figures.get("first_seconds")),
                PEERS[best.peer] if best else "",
                f"{number(best.ratio)}x" if best else "",
                f"{number(by_hand.seconds / ours.seconds)}x" if by_hand else "",
            ]


def page_table(found: Measurements) -> str:
    header = [
        "job",
        "ms",
        "first call, ms",
        "fastest peer",
        "speed against it",
        "against hand-written C++",
    ]
    return table(header, page_rows(found))


def speed_rows(found: Measurements) -> Iterator[list[str]]:
    for each in comparisons(found):
        yield [
            JOBS[each.job],
            milliseconds(each.ours.seconds),
            PEERS[each.peer],
            milliseconds(each.theirs.seconds),
            marked(f"{number(each.ratio)}x", each.is_missed),
            f"{each.target}x" if each.target else "",
        ]


def headline(found: Measurements) -> str:
    ratios = [each.ratio for each in everyday_comparisons(found)]
    return (
        f"On {len(ratios)} everyday jobs, flowjit runs at **{everyday_mean(found)}x** the speed of "
        "whichever of Polars, DuckDB and bottleneck is\n"
        f"fastest for the job. That is the geometric mean, from {number(min(ratios))}x to "
        f"{number(max(ratios))}x, with one core each.\n"
    )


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
    peers = {
        "Polars": "polars",
        "DuckDB": "duckdb",
        "bottleneck": "bottleneck",
        "numbagg": "numbagg",
    }
    return (
        f"With `--rows {settings.rows}` on {models[0] if models else platform.machine()}, "
        f"{os.cpu_count()} cores, by {'CPU' if settings.cpu_time else 'wall'} time; "
        f"{', '.join(f'{name} {version(package)}' for name, package in peers.items())}."
    )


def markdown(found: Measurements, rows: int) -> str:
    speeds = ["job", "ms", "peer", "its ms", "ratio", "target"]
    varied = [[JOBS[job], *(figure(found, job, each, rows) for each in VARIATIONS)] for job in JOBS]
    bounded = [[each.title, figure(found, job, each, rows), limit(each)] for job, each in BOUNDS]
    parts = [
        table(speeds, speed_rows(found)),
        table(
            ["job", *(f"{each.title} ({limit(each)})" for each in VARIATIONS)],
            (row for row in varied if any(row[1:])),
        ),
        table(["figure", "measured", "target"], (row for row in bounded if row[1])),
    ]
    if everyday_comparisons(found):
        parts.append(f"The everyday jobs' geometric mean is {everyday_mean(found)}x (target 2x).\n")
    return "\n".join(part for part in parts if part)
