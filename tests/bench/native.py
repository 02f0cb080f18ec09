"""flowjit and the hand-written loops, through flowjit_bench."""

import json
from functools import partial

from measure import Digest, Failure, Measurement, Settings, Trials, fastest, output_of

FIGURES = ("compile_seconds", "push_seconds", "state_bytes", "state_keys", "snapshot_bytes")


def bench(settings: Settings, *options: str) -> str:
    sizes = [f"--rows={settings.rows}", f"--data={settings.data}"]
    return output_of([settings.bin / "flowjit_bench", *sizes, *options])


def measure(name: str, settings: Settings) -> Measurement:
    options = [f"--benchmark_filter=^{name}$", f"--benchmark_repetitions={settings.repeats}"]
    report = bench(settings, *options, "--benchmark_min_time=0.05", "--benchmark_format=json")
    runs = [run for run in json.loads(report)["benchmarks"] if run["run_type"] == "iteration"]
    if runs[0].get("error_occurred"):
        raise Failure(runs[0]["error_message"])
    return fastest(
        Measurement(
            run["cpu_time" if settings.cpu_time else "real_time"] / 1000,
            Digest(int(run["results"]), run["checksum"]) if "checksum" in run else None,
            {figure: min(each[figure] for each in runs) for figure in FIGURES if figure in run},
        )
        for run in runs
    )


def trials(job: str, settings: Settings) -> Trials:
    names = bench(settings, "--benchmark_list_tests").split()
    ways = {name.split("/")[1]: name for name in names if name.startswith(f"{job}/")}
    if job == "own_trigger":
        ways["built_in"] = "count_timeout/flowjit"
    return {way: partial(measure, name, settings) for way, name in ways.items()}
