import pytest
from harness import Job, running_broker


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
