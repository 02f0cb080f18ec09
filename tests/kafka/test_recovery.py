"""Which checkpoint folder may go on, after copies, quiet weeks and takeovers."""

import re
import shutil
import time
from pathlib import Path

import pytest
from harness import WINDOWS, at, until


class Copier:
    """A job that copies numbers from one topic to another."""

    def __init__(self, broker, start, folder):
        self.broker, self.launch, self.folder = broker, start, folder
        self.source, self.sink, self.sent = broker.topic(), broker.topic(2), 0

    def start(self, *more, folder=None, every="100ms"):
        state = ["--checkpoint", folder or self.folder, "--checkpoint-every", every]
        return self.launch("select n", self.source.url, "-o", self.sink.url, *state, *more)

    def send(self):
        self.source.send([{"n": self.sent}])
        self.sent += 1

    def numbers(self):
        return sorted(row["n"] for row in self.sink.rows() if "n" in row)

    def passes_one(self, job):
        self.send()
        job.until(lambda: len(self.numbers()) >= self.sent)
        assert self.numbers() == list(range(self.sent))
        return job

    def copy(self):
        return shutil.copytree(self.folder, self.folder.with_name(self.folder.name + "-copy"))

    def group(self):
        return "flowjit-" + (self.folder / "job").read_text()

    def lose_marker(self):
        self.broker.admin.delete_consumer_groups([self.group()])[self.group()].result()

    def undo_last_rename(self):
        """As if the run had died between its last commit and the rename."""
        last = max(self.folder.glob("checkpoint-*"))
        last.rename(last.with_suffix(".pending"))


@pytest.fixture
def copier(broker, start, tmp_path):
    return Copier(broker, start, tmp_path / "state")


def test_an_outdated_copy_leaves_the_healthy_job_alone(copier):
    copier.passes_one(copier.start()).stop()
    outdated = copier.copy()
    healthy = copier.passes_one(copier.start())
    assert "Kafka has the results up to" in copier.start(folder=outdated).end(1).said()
    copier.passes_one(healthy).stop()


def test_so_does_a_copy_with_another_query(copier, start):
    healthy = copier.passes_one(copier.start())
    until(lambda: not list(copier.folder.glob("*.pending")))
    command = [copier.source.url, "-o", copier.sink.url, "--checkpoint", copier.copy()]
    assert "a different query" in start("select m = n", *command).end(2).said()
    copier.passes_one(healthy).stop()


def test_a_quiet_week(strict_broker, start, tmp_path):
    running = Copier(strict_broker, start, tmp_path / "running")
    job = running.passes_one(running.start())
    stopped = Copier(strict_broker, start, tmp_path / "stopped")
    stopped.passes_one(stopped.start()).stop()
    outdated = stopped.copy()
    stopped.passes_one(stopped.start()).stop()

    until(lambda: time.sleep(1) or not strict_broker.group_offsets(stopped.group()), patience=120)
    assert strict_broker.group_offsets(running.group())
    running.passes_one(job).stop()
    assert "Kafka has the results up to" in stopped.start(folder=outdated).end(1).said()
    stopped.passes_one(stopped.start()).stop()


def test_without_the_marker_the_results_tell_whether_a_commit_went_through(copier):
    copier.passes_one(copier.start()).kill()
    copier.undo_last_rename()
    copier.sink.send([{"from": "another writer"}])
    copier.lose_marker()
    copier.passes_one(copier.start()).stop()


def test_without_the_marker_a_crash_leaves_nothing_behind(copier):
    copier.passes_one(copier.start()).stop()
    job = copier.start(every="5m")
    copier.send()
    job.until(lambda: len(copier.sink.messages("read_uncommitted")) == 2)
    job.kill()
    copier.lose_marker()
    copier.passes_one(copier.start()).stop()


def test_without_the_marker_or_the_results_only_the_latest_folder_goes_on(copier):
    copier.passes_one(copier.start()).stop()
    outdated = copier.copy()
    copier.passes_one(copier.start()).stop()
    copier.sink.trim()
    copier.lose_marker()
    assert "retention has deleted" in copier.start(folder=outdated).end(1).said()
    copier.send()
    job = copier.start()
    job.until(lambda: copier.numbers() == [2])
    job.stop()

    copier.sink.send([{"from": "another writer"}] * 2)
    copier.sink.trim()
    copier.lose_marker()
    assert "give --trust-checkpoint once" in copier.start().end(1).said()
    copier.send()
    copier.start("--trust-checkpoint").until(lambda: copier.numbers() == [3])


def test_an_output_on_another_cluster_is_refused(copier, strict_broker):
    copier.passes_one(copier.start()).stop()
    copier.sink = strict_broker.topic(name=copier.sink.name + "-twin")
    copier.sink.url = copier.sink.url.removesuffix("-twin")
    assert "on another cluster" in copier.start().end(1).said()


def test_checkpoints_come_before_the_transaction_times_out(copier, tmp_path):
    (tmp_path / "settings").write_text("transaction.timeout.ms=4000")
    job = copier.passes_one(copier.start("--kafka-config", tmp_path / "settings", every="1h"))
    assert "checkpoints are taken every 2" in job.stop().said()


def test_a_standby_takes_over(copier):
    first = copier.passes_one(copier.start("--standby"))
    assert "--standby" in copier.start().end(1).said()
    second, third = copier.start("--standby"), copier.start("--standby")
    third.says("standing by")
    third.stop()
    second.says("standing by")
    copier.passes_one(first).kill()
    said = copier.passes_one(second).stop().said()
    assert all(
        re.match(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ note: ", line) for line in said.splitlines()
    )
    assert re.search(rf"resuming from \S+, after 2 rows: .* {copier.source.name} at offset 2", said)


def test_a_checkpoint_of_the_first_release_resumes(broker, start, tmp_path):
    """That release read two rows of each partition, and gave the first window."""
    source, sink = broker.topic(2, name="released-in"), broker.topic(name="released-out")
    source.send(at(1, 11, 13, 21), partition=0)
    source.send(at(2, 12, 22), partition=1)
    state = shutil.copytree(Path(__file__).parent / "checkpoints/0.1.0", tmp_path / "state")
    job = start(f"time ts | {WINDOWS}", source.url, "-o", sink.url, "--checkpoint", state)
    job.until(sink.rows)
    job.stop()
    assert sink.rows() == [{"second": 10, "n": 3}]
