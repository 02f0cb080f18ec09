import subprocess

import pytest
from harness import FLOWJIT, Job, running_broker
from registry import Registry


@pytest.fixture(scope="session")
def broker(tmp_path_factory):
    with running_broker(tmp_path_factory.mktemp("broker")) as broker:
        yield broker


@pytest.fixture(scope="session")
def strict_broker(tmp_path_factory):
    """Another cluster, which has ACLs and forgets within a minute what Kafka keeps for a week."""
    settings = """
authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
super.users=User:ANONYMOUS
offsets.retention.minutes=1
offsets.retention.check.interval.ms=500
transactional.id.expiration.ms=10000
transaction.remove.expired.transaction.cleanup.interval.ms=500
producer.id.expiration.ms=10000
producer.id.expiration.check.interval.ms=500
"""
    with running_broker(tmp_path_factory.mktemp("strict"), settings) as broker:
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


@pytest.fixture
def registry():
    with Registry() as registry:
        yield registry
        registry.shutdown()


@pytest.fixture
def column_types():
    """Gives the columns of an input, as `flowjit explain` shows them."""

    def column_types(address):
        command = [FLOWJIT, "explain", "-e", "where true", address]
        plan = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
        columns, depth = "", 0
        for character in plan.splitlines()[2].strip():
            depth += (character in "({") - (character in ")}")
            columns += ";" if character == "," and depth == 0 else character
        return dict(column.split(": ", 1) for column in columns.split("; "))

    return column_types
