"""--upgrade on a job that reads and writes topics."""

import shutil


def test_a_job_moves_to_other_columns_and_topics(broker, start, tmp_path):
    source, first, second = broker.topic(), broker.topic(), broker.topic()
    folder = tmp_path / "state"

    def job(query, sink, *more, folder=folder):
        state = ["--checkpoint", folder, "--checkpoint-every", "100ms"]
        return start(query, source.url, "-o", sink, *state, *more)

    def passes(running, value, topic, count):
        source.send([value])
        running.until(lambda: len(topic.rows()) >= count)
        return running

    totals = "rolling all total = sum(n) | select total"
    running = passes(job(totals, first.url), {"n": 1}, first, 1)

    # A copy that is refused does not take over.
    running.stop()
    copy = shutil.copytree(folder, tmp_path / "copy")
    running = job(totals, first.url)
    running.says("resuming")
    resized = totals.replace("all", "2")
    assert "--discard" in job(resized, second.url, "--upgrade", folder=copy).end(2).said()
    assert "lacks" in job(totals, first.url + "?key=x", "--upgrade", folder=copy).end(2).said()
    passes(running, {"n": 2}, first, 2).stop()

    tipped = totals + ", tip, at = kafka_offset"
    running = job(tipped, second.url, "--upgrade")
    running.says("waits for the next row")
    passes(running, {"n": 4, "tip": 0.5}, second, 1).kill()
    passes(job(tipped, second.url, "--upgrade"), {"n": 8, "tip": 1.5}, second, 2).stop()

    # Without its marker, the job goes by the results in both topics.
    group = "flowjit-" + (folder / "job").read_text()
    broker.admin.delete_consumer_groups([group])[group].result()
    passes(job(tipped, second.url), {"n": 16, "tip": 2}, second, 3).stop()

    source.send([{"n": 32, "tip": 0}])
    running = job(totals, "-", "--upgrade")
    running.shows("total", "63")
    running.stop()
    passes(job(totals, first.url, "--upgrade"), {"n": 64}, first, 3).stop()

    assert [row["total"] for row in first.rows()] == [1, 3, 127]
    assert [tuple(row.values()) for row in second.rows()] == [(7, 0.5, 2), (15, 1.5, 3), (31, 2, 4)]
