"""A job for each kind of stage. Run as a script, it stops each half way and keeps its checkpoint in
checkpoints/VERSION, for all later releases to resume.

Those checkpoints depend on the queries and on checkpoints/inputs: add to them, but change none."""

import os
import shutil
import tempfile
from pathlib import Path

from command import Live, flowjit, wait_until

FIXTURES = Path(__file__).resolve().parent / "checkpoints"
EVENTS = "input events(ts: time, key: string, n: int, x: float, price: decimal(2), ok: bool)\n"
TIMED = EVENTS + "from events | time ts lag 10s\n"
KEYED = TIMED + "key by key\n"
BOTH = (
    "input quotes(ts: time, key: string, bid: int)\nfrom quotes | time ts lag 5s | into q\n" + TIMED
)
# Floats are rounded, since their last bits may differ between releases.
AGGREGATES = """rows = count(), ns = count(n), sum(n), xs = round(sum(x), 6), sum(price),
  mean = round(avg(n), 6), min(n), max(key), first(price), last(ts), low = arg_min(key, n),
  high = arg_max(n, x), spread = round(stddev(x), 6), link = round(corr(x, n), 6),
  middle = round(median(x), 6), count_distinct(n), any(ok), all(ok), keys = string_agg(key, "+"),
  paid = sum(price where ok), weighted = round(weighted_avg(x, n), 6)"""
OWN_TRIGGER = """trigger pause(gap: duration) {
  state due: time
  state seen: int = 0
  on element {
    seen += 1
    cancel_event_timer(due)
    due = now + gap
    set_event_timer(due)
    set_processing_timer(clock + 36500d)
    if seen % 5 == 0 { fire }
  }
  on event_time { fire_and_purge }
}
"""

QUERIES = {
    "stateless": EVENTS + "where n > 2 | let twice = 2 * n | select key, twice",
    "tumble": KEYED + "window tumble 5m " + AGGREGATES,
    "tumble_without_keys": 'zone "Asia/Kolkata"\n' + TIMED + "window tumble 1h offset 30m sum(n)",
    "tumble_lateness": KEYED + "window tumble 20s lateness 1m sum(n), firing = pane()",
    "tumble_fill": KEYED + "window tumble 30s fill 2m count()",
    "hop": KEYED + "window hop 3m slide 1m sum(n), max(price), count_distinct(n)",
    "hop_with_a_trigger": KEYED + "window hop 4m slide 2m trigger every_rows(3) sum(n)",
    "cumulate": KEYED + "window cumulate 10m step 2m sum(n), min(price)",
    "session": KEYED + "window session 40s trigger every(1m) sum(n), median(n), firing = pane()",
    "global": TIMED + "key by key, ok expire 1m | window global level = round(ewma(x, 0.5), 6)",
    "count": KEYED + "window count 4 sum(n)",
    "count_timeout": KEYED + "window count 4 timeout 2m sum(n), why = fired_by()",
    "count_after_first": KEYED + "window count 4 timeout 1m after first each batch = first(n)",
    "count_after_last": KEYED + "window count 6 timeout 40s after last sum(n)",
    "count_slide": KEYED + "window count 5 slide 2 sum(n), max(n)",
    "own_trigger": OWN_TRIGGER + KEYED + "window global trigger pause(40s) sum(n)",
    "rolling_rows": KEYED + "rolling 4 sum(n), max(price), before = previous(n, 2)",
    "rolling_span": KEYED + "rolling 2m sum(n), min(price), median(n)",
    "rolling_all": EVENTS + "key by key | rolling all sum(n), count_distinct(n)",
    "sort_by_time": TIMED + "sort by ts | select ts, n",
    "sort": EVENTS + "sort by n desc, key | select key, n",
    "distinct": EVENTS + "distinct key, ok | select key, n",
    "distinct_within": TIMED + "distinct key within 1m | select key, n",
    "top": EVENTS + "top 5 by n desc with ties",
    "top_of_windows": KEYED + "window tumble 2m lateness 30s sum(n) | top 2 by sum_n desc, key",
    "limit": EVENTS + "limit 40 | select n",
    "lookup": "table shops(key: string)\n" + TIMED + "left join shops on key == shops.key",
    "join": BOTH + "join q on key == q.key and n == q.bid | select key, n, q_ts",
    "join_within": BOTH + "left join q on key == q.key within -1m .. 30s | select n, bid",
    "join_asof": BOTH + "join q on key == q.key asof | select n, bid",
    "join_asof_with_a_condition": BOTH
    + "left join q on key == q.key and q.ts < ts and ts - q.ts < 1m and ok asof | select n, bid",
    "join_on_a_float": BOTH + "join q on x == q.bid within -1h .. 1h | select n, q_ts",
    # The first release gave other values, so rows from before its checkpoint are left out.
    "rolling_filtered": KEYED
    + """rolling 4 a = sum(second(ts) where ok), b = median(second(ts) where ok)
where ts > "2024-03-04 09:03:10" | select a, b""",
    "rolling_spread": KEYED
    + "rolling 2m s = round(stddev(n), 6), median(n), r = round(cov(price, x), 6)"
    + " | select ts, s, r",
    "hop_spread": KEYED + "window hop 3m slide 1m s = round(var(price), 6), count(n)",
    "exact_numbers": KEYED
    + """window tumble 5m parts = round(sum(price / 3), 6), more = count(where n > x),
  level = round(ewma(x, if ok then 0.5 else 1), 6)""",
    "union": BOTH + "select ts, key, bid = n | union q | window tumble 2m sum(bid)",
}


def input_options(query):
    names = [name for name in ["events", "quotes", "shops"] if f" {name}(" in query]
    return [f"--input={name}={name}.csv" for name in names]


def checkpoint_options(query):
    return [*input_options(query), "--output", "output.csv", "--checkpoint", "state"]


def stop_half_way(query):
    for name in [option.split("=")[2] for option in input_options(query)]:
        lines = (FIXTURES / "inputs" / name).read_text().splitlines(keepends=True)
        kept = lines if name == "shops.csv" else lines[: len(lines) // 2]
        Path(name).write_text("".join(kept))
    with Live(query, *checkpoint_options(query), "--follow") as live:
        wait_until(lambda: list(Path("state").glob("*1")) or live.process.poll() is not None)
        live.stop()


def main():
    folder = FIXTURES / flowjit("--version").stdout.split()[1]
    folder.mkdir(exist_ok=True)
    for name, query in QUERIES.items():
        with tempfile.TemporaryDirectory() as scratch:
            os.chdir(scratch)
            stop_half_way(query)
            shutil.copy(max(Path("state").iterdir()), folder / f"{name}.checkpoint")
            shutil.copy("output.csv", folder / f"{name}.csv")
    print(f"wrote {len(QUERIES)} checkpoints to {folder}")


if __name__ == "__main__":
    main()
