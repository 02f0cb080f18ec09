"""The recorded results, from which docs/performance.md and the README's figures and chart come."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

import chart
import report
from measure import ROOT, Measurement, Measurements

RECORD = Path(__file__).parent / "recorded.json"
PAGE = ROOT / "docs/performance.md"


@dataclass
class Record:
    conditions: str
    rows: int
    jobs: Measurements


def load() -> Record | None:
    if not RECORD.exists():
        return None
    saved = json.loads(RECORD.read_text())
    jobs = {
        job: {way: Measurement(**measured) for way, measured in ways.items()}
        for job, ways in saved["jobs"].items()
    }
    return Record(saved["conditions"], saved["rows"], jobs)


def save(record: Record) -> None:
    saved = asdict(record)
    for ways in saved["jobs"].values():
        for measured in ways.values():
            del measured["digest"]
    RECORD.write_text(json.dumps(saved, indent=1, sort_keys=True) + "\n")
    replace_block(PAGE, "results", f"{record.conditions}\n\n{report.page_table(record.jobs)}")
    if compared := report.everyday_comparisons(record.jobs):
        PAGE.with_suffix(".svg").write_text(chart.svg(compared))
        replace_block(ROOT / "README.md", "headline", report.headline(record.jobs))


def replace_block(page: Path, name: str, text: str) -> None:
    begin, end = f"<!-- begin {name} -->\n", f"<!-- end {name} -->\n"
    old = page.read_text()
    page.write_text(old[: old.index(begin)] + begin + text + old[old.index(end) :])
