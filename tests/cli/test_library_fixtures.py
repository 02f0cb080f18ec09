"""The committed snapshots of every release still open, with the optimizer on or off."""

import re

import pytest
from forms import JOBS
from library import Run
from stages import FIXTURES

SAVED = sorted(FIXTURES.glob("*/library/*"))
SETTINGS = {".optimized": 1, ".plain": 0}


def cases():
    for saved in SAVED:
        for suffix, optimize in SETTINGS.items():
            name = f"{saved.parents[1].name}/{saved.name}-as-{suffix[1:]}"
            yield pytest.param(saved, optimize, id=name)


def test_every_form_of_state_has_a_snapshot():
    assert {path.stem for path in SAVED} == set(JOBS), "run tests/cli/forms.py"


@pytest.mark.parametrize(("saved", "optimize"), list(cases()))
def test_it_resumes(saved, optimize):
    job = JOBS[saved.stem]
    rows, count, rejects = Run(job, optimize).restore(saved.read_bytes()).finish()
    expected, _, expected_rejects = Run(job, optimize).until_stop().finish()
    assert rows and count == len(expected)
    expected = expected[count - len(rows) :]
    if re.search("window (hop|cumulate)| fill ", job.query):
        # These give the keys of a window in another order, which the language leaves open.
        rows, expected = sorted(rows, key=roughly), sorted(expected, key=roughly)
    for number, row in enumerate(rows):
        # The last bits of floats may differ between releases.
        assert row == {name: nearly(value) for name, value in expected[number].items()}, number
    assert rejects == expected_rejects


def roughly(row):
    return [f"{value:.6g}" if isinstance(value, float) else str(value) for value in row.values()]


def nearly(value):
    return pytest.approx(value, 1e-9, 1e-9, nan_ok=True) if isinstance(value, float) else value
