"""flowjit and the hand-written loops, through flowjit_bench."""

import json

from measure import Digest, Measurement, Measurements, Settings, Wanted, fastest, output_of

FIGURES = ("compile_seconds", "push_seconds", "state_bytes", "state_keys", "snapshot_bytes")


def bench(settings: Settings, *options: str) -> str:
    sizes = [f"--rows={settings.rows}", f"--data={settings.data}"]
    return output_of([settings.bin / "flowjit_bench", *sizes, *options])


def list_ways(settings: Settings) -> list[tuple[str, str]]:
    names = bench(settings, "--benchmark_list_tests").split()
    return [(name.split("/")[0], name.split("/")[1]) for name in names]


def run_benchmarks(names: list[str], repeats: int, settings: Settings) -> Measurements:
    options = [f"--benchmark_filter=^({'|'.join(names)})$", f"--benchmark_repetitions={repeats}"]
    report = bench(settings, *options, "--benchmark_min_time=0.05", "--benchmark_format=json")
    found: Measurements = {}
    for run in json.loads(report)["benchmarks"]:
        if run.get("error_occurred"):
            raise SystemExit(f"{run['name']} failed:\n{run['error_message']}")
        if run["run_type"] != "iteration":
            continue
        job, way = run["name"].split("/")
        measured = Measurement(
            run["cpu_time" if settings.cpu_time else "real_time"] / 1000,
            Digest(int(run["results"]), run["checksum"]) if "checksum" in run else None,
            {name: run[name] for name in FIGURES if name in run},
        )
        found[job, way] = fastest([measured, found.get((job, way), measured)])
    return found


def measure(job: str, wanted: Wanted, settings: Settings) -> Measurements:
    names = [f"{job}/{way}" for each, way in list_ways(settings) if each == job and way in wanted]
    return run_benchmarks(names, settings.repeats, settings) if names else {}
