"""Flink's DataStream API, through the program in flink/."""

from functools import cache
from pathlib import Path

from measure import ROOT, Digest, Measurement, Measurements, Settings, Wanted, output_of

WAYS = {
    "count_timeout": ["flink", "flink_process"],
    "q5": ["flink"],
    "q7": ["flink"],
    "q8": ["flink"],
    "q11": ["flink"],
}


@cache
def build() -> Path:
    target = ROOT / "build/bench-flink"
    project = Path(__file__).parent / "flink/pom.xml"
    output_of(
        ["mvn", "--batch-mode", "--quiet", "--file", project, f"-Dtarget={target}", "compile"]
    )
    return target


def measure(job: str, wanted: Wanted, settings: Settings) -> Measurements:
    found: Measurements = {}
    for way in WAYS.get(job, []):
        if way in wanted:
            classes = f"{build()}/classes:{build()}/dependency/*"
            java = ["java", "-Xms4g", "-Xmx4g", "-XX:+UseParallelGC", "-cp", classes, "bench.Main"]
            line = output_of([*java, f"{job}/{way}", settings.data, str(settings.repeats)])
            seconds, rows, checksum = line.split()[-3:]
            found[job, way] = Measurement(float(seconds), Digest(int(rows), float(checksum)))
    return found
