import pytest
from flink_run import Run
from harness import running_broker

ACLS = """authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
allow.everyone.if.no.acl.found=true"""


@pytest.fixture(scope="session")
def broker(tmp_path_factory):
    with running_broker(tmp_path_factory.mktemp("broker"), ACLS) as broker:
        yield broker


@pytest.fixture
def submit(tmp_path, monkeypatch):
    """Starts `flink run flowjit-flink-job.jar QUERY ARGUMENT...` in a scratch folder."""
    monkeypatch.chdir(tmp_path)
    runs = []

    def submit(query, *arguments, **options):
        folder = tmp_path / f"run{len(runs)}"
        folder.mkdir()
        runs.append(Run(folder, query, arguments, **options))
        return runs[-1]

    yield submit
    for run in runs:
        run.kill()
