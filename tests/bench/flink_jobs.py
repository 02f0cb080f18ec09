"""Flink's DataStream API, through the program in flink/, and flowjit's operator inside Flink."""

from functools import cache, partial
from pathlib import Path

from measure import ROOT, Digest, Measurement, Settings, Trials, output_of
from targets import NEXMARK

WAYS = {"count_timeout": ["flink", "flink_process"], **{query: ["flink"] for query in NEXMARK}}
INSIDE_FLINK = {"in_flink_count": "count_timeout", "in_flink_hop": "hop"}


@cache
def build() -> Path:
    target = ROOT / "build/bench-flink"
    project = Path(__file__).parent / "flink/pom.xml"
    output_of(
        ["mvn", "--batch-mode", "--quiet", "--file", project, f"-Dtarget={target}", "compile"]
    )
    return target


def measure(name: str, settings: Settings) -> Measurement:
    classes = f"{build()}/classes:{build()}/dependency/*"
    java = ["java", "-Xms4g", "-Xmx4g", "-XX:+UseParallelGC", "-cp", classes, "bench.Main"]
    line = output_of([*java, name, settings.data, str(settings.repeats)])
    wall, cpu, results, checksum = line.split()[-4:]
    seconds = float(cpu if settings.cpu_time else wall)
    return Measurement(seconds, Digest(int(results), float(checksum)))


@cache
def lines_from_inside(job: str, settings: Settings) -> list[list[str]]:
    command = [ROOT / "hosts/flink/bench", INSIDE_FLINK[job], settings.data, str(settings.repeats)]
    return [line.split() for line in output_of(list(map(str, command))).splitlines()[-2:]]


def measure_inside(job: str, way: str, settings: Settings) -> Measurement:
    lines = {line[0]: line[1:] for line in lines_from_inside(job, settings)}
    rows, seconds, results, checksum = lines[way]
    return Measurement(float(seconds), Digest(int(results), float(checksum)), {"rows": int(rows)})


def trials(job: str, settings: Settings) -> Trials:
    if job in INSIDE_FLINK:
        return {way: partial(measure_inside, job, way, settings) for way in ("flowjit", "flink")}
    return {way: partial(measure, f"{job}/{way}", settings) for way in WAYS.get(job, [])}
