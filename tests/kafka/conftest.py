import pytest
from harness import Job, running_broker


@pytest.fixture(scope="session")
def broker(tmp_path_factory):
    with running_broker(tmp_path_factory.mktemp("broker")) as broker:
        yield broker


@pytest.fixture
def start(tmp_path):
    """Starts `flowjit run -e QUERY ARGUMENT...`."""
    jobs = []

    def start(query, *arguments):
        folder = tmp_path / f"run{len(jobs)}"
        folder.mkdir()
        jobs.append(Job(folder, query, arguments))
        return jobs[-1]

    yield start
    for job in jobs:
        job.kill()
