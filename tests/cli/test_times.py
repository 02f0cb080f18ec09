"""Times as files spell them: formats, zones, epoch numbers and nanoseconds."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from command import read, run, write

BERLIN = 'zone "Europe/Berlin" '
TICKS = "t\n2024-01-02T10:00:00.000000101Z\n2024-01-02T10:00:00.000000901Z\n"
ENGINES = pytest.mark.parametrize("engine", ["jit", "interpreter"])


def rows(query, text, *words, **options):
    return run(query, write("in.csv", text), *words, **options).stdout.splitlines()[1:]


def refusal(query, text, *words, status=1):
    return run(query, write("in.csv", text), *words, status=status).stderr


def in_october(*clocks):
    return "t\n" + "".join(f"2024-10-27 {clock}\n" for clock in clocks)


def offsets(lines):
    return "".join(line[-4] for line in lines)


def test_a_given_format_is_the_only_reading():
    day_first = ["--time-format", "%d/%m/%Y"]
    assert rows("time t", "t\n01/02/2024\n", *day_first) == ["2024-02-01T00:00:00Z"]
    for other in ["01/13/2024", "2024-02-01", "1700000000"]:
        assert "in.csv:3" in refusal("time t", f"t\n01/02/2024\n{other}\n", *day_first)
    stamps = "t\n2022061422\n2022061499\n"
    assert "2022061499" in refusal("time t", stamps, "--time-format", "%Y%m%d%H")
    assert "%Q" in refusal("time t", stamps, "--time-format", "%Q", status=2)


def test_zone_abbreviations():
    mail = 't\n"Mon, 01 Jul 2024 12:00:00 EDT"\n2024-07-01 12:00 CEST\n'
    assert rows("select t", mail) == ["2024-07-01T16:00:00Z", "2024-07-01T10:00:00Z"]
    india = "t\n2024-07-01 12:00 IST\n"
    assert "in.csv:2" in refusal("time t", india)
    assert rows("select t", india) == ["2024-07-01 12:00 IST"]
    assert rows('zone "Asia/Kolkata" time t', india) == ["2024-07-01T12:00:00+05:30"]


@pytest.mark.parametrize("declared", ["", "input d(t: time) "])
def test_hour_stamps_are_not_taken_for_epoch_seconds(declared):
    message = refusal(declared + "time t", "t\n2022061422\n2022061500\n")
    assert "--time-format" in message and "from_epoch" in message
    assert len(rows(declared + "time t", "t\n2022061422\n2022061599\n")) == 2


@ENGINES
@pytest.mark.parametrize("query", ["time t", "input d(t: time) time t", "input d(t: float) time t"])
@pytest.mark.parametrize("other", ["1599955200", "1600041600000000"])
def test_an_epoch_number_in_another_unit_is_a_bad_row(query, other, engine):
    message = refusal(query, f"t\n1600041600000\n{other}\n", "--engine", engine)
    assert "in.csv:3" in message and "milliseconds" in message


@pytest.mark.parametrize(
    "clocks, passes",
    [
        (["01:30", "02:00", "02:30", "02:00", "02:30", "03:00"], "222111"),
        (["01:00", "02:00", "02:00", "03:00"], "2211"),
        (["01:00", "01:00", "02:00", "02:00", "02:45", "02:10", "02:10"], "2222211"),
        (["02:00", "02:20", "02:05", "02:50", "02:01"], "22221"),
        (["01:00", "02:00", "02:00", "03:00"] * 2, "2211" * 2),
    ],
)
def test_the_order_of_rows_settles_the_hour_that_is_shown_twice(clocks, passes):
    done = run(BERLIN + "select t", write("in.csv", in_october(*clocks)))
    assert (offsets(done.stdout.split()[1:]), done.stderr) == (passes, "")


def test_the_repeated_hour_is_followed_across_chunks_and_restarts():
    seconds = [f"02:{s // 600:02}:{s // 10 % 60:02}.{s % 10}" for s in range(36_000)]
    clocks = seconds + seconds[:20_000] + ["oops"] + seconds[20_000:]
    query = BERLIN + "time t | window tumble 1h n = count() | select n"
    words = [query, write("in.csv", in_october(*clocks)), "--checkpoint", "state", "-o", "out.csv"]
    run(*words, "--checkpoint-every", "1us", status=1)
    run(*words, "--rejects", "bad.csv")
    assert read("out.csv") == "n\n36000\n36000\n"


@ENGINES
@pytest.mark.parametrize("query", ["select t", "select u = parse_time(t)"])
def test_local_times_in_doubt_are_counted(query, engine):
    write("in.csv", in_october("01:00", "02:10", "02:20", "04:00") + "2024-03-31 02:30\n")
    done = run(BERLIN + query, "in.csv", "--engine", engine)
    assert offsets(done.stdout.split()[1:]) == "22212"
    assert "2 local times lie in an hour that the clocks of Europe/Berlin show twice" in done.stderr
    assert "1 local time lies in an hour that the clocks of Europe/Berlin skip" in done.stderr


def test_slim_zone_files_give_the_same_hours():
    source = Path("/usr/share/zoneinfo/tzdata.zi")
    zic = shutil.which("zic", path=os.environ["PATH"] + ":/usr/sbin")
    subprocess.run([zic, "-b", "slim", "-d", "slim", source], check=True, capture_output=True)
    times = "t\n" + "".join(f"{y}-{m}-01T12:00Z\n" for y in range(1990, 2050) for m in ("01", "07"))
    slim = os.environ | {"TZDIR": str(Path("slim").resolve())}
    for zone in ["Europe/Berlin", "America/New_York", "Australia/Sydney", "America/Santiago"]:
        query = f'zone "{zone}" select t'
        assert rows(query, times, env=slim) == rows(query, times)
    assert rows(BERLIN + "select h = hour(t)", "t\n2024-07-01T12:00Z\n", env=slim) == ["14"]


@ENGINES
@pytest.mark.parametrize(
    "declared, values",
    [
        ("", ["1704189600000000101", "1704189600000000901"]),
        ("input d(t: time)", ["1704189600.000000101", "1704189600.000000901"]),
        ("input d(t: decimal(9))", ["1704189600.000000101", "1704189600.000000901"]),
        ("", ["02.01.2024 10:00:00.000000101", "02.01.2024 10:00:00.000000901"]),
    ],
)
def test_finer_digits_make_a_query_count_in_nanoseconds(declared, values, engine):
    query = declared + " time t | select at = row_time()"
    assert rows(query, "t\n" + "\n".join(values), "--engine", engine) == TICKS.split()[1:]


def test_only_times_that_are_read_count():
    text = "t,id,x\n2024-01-02T10:00:00.000000101Z,1704189600000000101,1704189600.1234567\n"
    assert rows("time x | select id, step = tick", text) == ["1704189600000000101,0.000001"]
    assert rows("time t | select step = tick", text) == ["0.000000001"]


@pytest.mark.parametrize("value", ["2024-01-02T10:00:00.000000101Z", "1704189600000000101"])
def test_finer_digits_past_the_sample_widen_to_nanoseconds(value):
    text = "t\n" + (value.replace("101", "000") + "\n") * 30_000 + value + "\n"
    query = "time t | window global n = count_distinct(row_time())"
    assert rows(query, text) == ["2"]
    assert rows("precision ns " + query, text) == ["2"]
    assert rows("precision us " + query, text) == ["1"]


def test_the_unit_ns_needs_nanoseconds():
    query = "param step: duration = 5ns | select u = t + step"
    assert rows(query, TICKS)[0] == "2024-01-02T10:00:00.000000106Z"
    assert "precision ns" in refusal(query, "t\n2024-01-02\n", status=2)


def test_a_job_in_nanoseconds_resumes():
    write("in.csv", TICKS + "oops\n")
    words = ["time t | window tumble 500ns count()", "in.csv", "--checkpoint", "state"]
    run(*words, "-o", "out.csv", status=1)
    run(*words, "-o", "out.csv", "--rejects", "bad.csv")
    assert read("out.csv").split()[2].startswith("2024-01-02T10:00:00.000000500Z,")


def test_a_stopped_job_takes_the_remedy_precision_us():
    """Its open window is from before the years that nanoseconds count."""
    write("in.csv", "t\n" + "1600-01-02T10:00:00Z\n" * 30_000 + TICKS[2:])
    query = "time t | window tumble 1d n = count() | select n"
    words = ["in.csv", "--checkpoint", "state", "-o", "out.csv"]
    message = run(query, *words, status=1).stderr
    assert "in.csv:30002" in message and "`precision us`" in message and "1678" in message
    assert "precision ns" in run("precision ns " + query, *words, status=2).stderr
    run("precision us " + query, *words)
    assert read("out.csv") == "n\n30000\n2\n"
