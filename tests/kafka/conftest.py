import signal

import pytest
from harness import Broker, Job


@pytest.fixture(scope="session")
def broker(tmp_path_factory):
    broker = Broker(tmp_path_factory.mktemp("broker"))
    try:
        broker.start()
        yield broker
    finally:
        broker.stop(signal.SIGKILL)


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
