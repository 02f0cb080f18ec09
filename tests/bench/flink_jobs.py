"""Flink's DataStream API, through the program in flink/, and flowjit's operator inside Flink."""

from functools import cache, partial
from pathlib import Path

from measure import ROOT, Digest, Measurement, Settings, Trials, output_of
from targets import NEXMARK, PATTERNS, PROCESSES

WAYS = {
    "count_timeout": ["flink", "flink_process"],
    "in_flink_count": ["flowjit", "flink"],
    "in_flink_hop": ["flowjit", "flink"],
    **{query: ["flink"] for query in [*NEXMARK, *PATTERNS]},
    **{job: ["flink_process"] for job in PROCESSES},
}
# Where attempts overlap, Flink waits for the one that began first, and Flow takes the first to end.
OTHER_MATCHES = {"cep1/flink", "cep3/flink"}


@cache
def build() -> Path:
    target = ROOT / "build/bench-flink"
    project = Path(__file__).parent / "flink/pom.xml"
    output_of(
        ["mvn", "--batch-mode", "--quiet", "--file", project, f"-Dtarget={target}", "compile"]
    )
    return target


def measure(name: str, settings: Settings) -> Measurement:
    classes = f"{build()}/classes:{build()}/dependency/*:{ROOT}/build/flink/flowjit-flink.jar"
    java = ["java", "-Xms4g", "-Xmx4g", "-XX:+UseParallelGC", "-cp", classes, "bench.Main"]
    line = output_of([*java, name, settings.data, str(settings.repeats)])
    rows, wall, cpu, results, checksum = line.split()[-5:]
    seconds = float(cpu if settings.cpu_time else wall)
    figures = {"rows": float(rows)} if name.startswith("in_flink") else {}
    digest = None if name in OTHER_MATCHES else Digest(int(results), float(checksum))
    return Measurement(seconds, digest, figures)


def trials(job: str, settings: Settings) -> Trials:
    return {way: partial(measure, f"{job}/{way}", settings) for way in WAYS.get(job, [])}
