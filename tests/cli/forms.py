"""A job for each form that state can take, run through the C API, where the optimizer can be turned
off. Run as a script, it stops each part way and adds the snapshots that checkpoints/VERSION/library
lacks. FLOWJIT_LIBRARY names the library.

Those snapshots depend on the jobs and on checkpoints/inputs: add to them, but change none."""

from library import Job, Run, version
from stages import BOTH, EVENTS, FIXTURES, KEYED, QUERIES, TIMED

SAMPLES = "input samples(ts: time, n: int, x: float, full: float, wild: float)\n"
SHOPS = "table shops(key: string, city: string)\n"
SCANS = """sum(n), avg(n), min(n), max(n), count(n), sum(x), avg(x), min(x), max(x), count(x),
  count(), sum(full), max(ts)"""
OWN = """aggregate squares(v: float) {
  state total: float = 0
  state top: float
  on element { total += v * v; top = max(top ?? v, v) }
  on merge { total += other.total; top = max(top ?? other.top, other.top ?? top) }
  result total + top
}
aggregate trail(v: string) {
  state text: string = ""
  on element { text = f"{text}{substr(v, 1, 3)}" }
  result text
}
"""
MERGING = """count(), sum(n), avg(x), sum(price), min(key), max(x), first(n), last(key),
  low = arg_min(key, n), high = arg_max(n, x), var(x), link = corr(x, n), any(ok), all(ok),
  paid = sum(price where ok), own = squares(x)"""
COLLECTING = """median(x), q = quantile(x, 0.25), count_distinct(n), keys = count_distinct(key),
  ns = string_agg(n, "+")"""
# Arguments that fold, repeat, read params or share parts, and results that nothing reads.
REWRITTEN = """a = sum(n * (2 + 3)), b = sum(n * 5), c = sum(n * scale), d = avg(n * 5),
  e = max(x * x + 1), f = min(x * x + 2), g = count(where 1 < 2), h = count(),
  i = sum(x where scale > 9), j = sum(n where ok and true), unread = max(price), k = min(twice)
select a, b, c, d, e, f, g, h, i, j, k"""
SCALED = "param scale: int = 5\n" + KEYED + "let twice = 2 * n\n"
PAIRS = """a = any(ok), b = all(ok), c = any(ok), d = max(ok), e = quantile(x, 0.1),
  f = quantile(x, 0.9), g = median(x), h = ewma(x, 0.5), i = ewma(x, 0.25), j = squares(x),
  k = squares(x), l = product(x), m = var(x), o = stddev(x), p = string_agg(n, "+"),
  q = string_agg(n, "-")"""
ALARM = """trigger alarm(wait: duration) {
  state rows: int = 0 merge sum
  state note: string merge max
  on element {
    rows += 1
    note = f"row {rows} of a window that is still open"
    set_event_timer(now + wait)
    set_processing_timer(clock + wait)
  }
  on merge { set_event_timer(window_last) }
  on event_time { if length(note) > 0 { fire } }
  on processing_time { if rows % 2 == 1 { fire } }
}
"""
FIRING = "sum(n), firing = pane(), why = fired_by()"
PAIRED = BOTH + "join q on key == q.key"

FORMS = {
    "blocks_not_full": Job(SAMPLES + "rolling 8 " + SCANS, stop=5),
    "blocks_at_an_edge": Job(SAMPLES + "rolling 8 " + SCANS, stop=32),
    "blocks_midway": Job(SAMPLES + "rolling 8 " + SCANS, stop=29),
    "blocks_min_rows_not_full": Job(SAMPLES + "rolling 8 min_rows 1 " + SCANS, stop=5),
    "blocks_min_rows_at_an_edge": Job(SAMPLES + "rolling 8 min_rows 1 " + SCANS, stop=24),
    "blocks_min_rows_midway": Job(SAMPLES + "rolling 8 min_rows 1 " + SCANS, stop=29),
    "blocks_before_any_row": Job(SAMPLES + "rolling 3 sum(full)", stop=0),
    "blocks_of_one": SAMPLES + "rolling 1 sum(x), max(n)",
    "blocks_of_floats": SAMPLES + "rolling 7 mean = avg(full) | select mean",
    "blocks_not_finite": SAMPLES + "rolling 7 min_rows 3 sum(wild), min(wild), max(wild)",
    "blocks_after_pruning": SAMPLES + "rolling 7 a = max(full), b = median(x) | select a",
    "blocks_then_a_frame": SAMPLES + "rolling 4 a = sum(full) | rolling 7 b = max(a) | select a, b",
    "frame_without_keys": SAMPLES + "rolling 7 min_rows 2 a = sum(x + 1), b = min(n) | select a, b",
    "frame_merging": OWN + KEYED + "rolling 4 min_rows 1 " + MERGING,
    "frame_merging_span": OWN + KEYED + "rolling 90s min_rows 2 " + MERGING,
    "frame_collecting": KEYED + "rolling 4 min_rows 1 sum(x), first(n), " + COLLECTING,
    "frame_collecting_span": TIMED + "rolling 1m last(n), high = arg_max(n, x), " + COLLECTING,
    "frame_recomputed": OWN + KEYED + "rolling 3 a = trail(key), b = ewma(x, 0.5), c = squares(x)",
    "frame_closed_left": OWN + KEYED + "rolling 3 min_rows 1 closed left " + MERGING,
    "frame_closed_left_span": KEYED + "rolling 1m closed left sum(x), first(n), median(n)",
    "frame_closed_neither": KEYED + "rolling 4 min_rows 1 closed neither sum(n), max(x)",
    "frame_closed_neither_span": TIMED + "rolling 40s closed neither sum(x), count_distinct(key)",
    "frame_closed_both": KEYED + "rolling 3 closed both sum(x), min(n)",
    "frame_of_counts": KEYED + "rolling 3 count()",
    "frame_of_all": OWN + KEYED + "rolling all min_rows 2 " + MERGING + ", median(x)",
    "frame_previous": KEYED
    + """rolling 2 step = x - previous(x), a = previous(key, 3), b = previous(price, 2),
  c = previous(x), unread = previous(n) | select step, a, b, c""",
    "frame_expire": TIMED + "key by key expire 45s | rolling 3 min_rows 1 sum(n), b = previous(n)",
    "frame_expire_span": TIMED + "key by key, ok expire 45s | rolling 2m sum(n)",
    "frame_rewritten": SCALED + "rolling 3 min_rows 1 " + REWRITTEN,
    "frame_pairs": OWN + KEYED + "rolling 4 min_rows 1 " + PAIRS,
    "frame_unread": KEYED + "rolling 3 sum(n) | select n",
    "frames_in_a_row": EVENTS
    + """time ts lag 30s | key by key | rolling 3 a = max(x) | where x > 9
rolling 1m b = avg(a) | key by ok | rolling 2 c = min(b) | select n, a, b, c""",
    "frames_then_sort": KEYED + "rolling 2 a = max(x) | sort by ts | select ts, a",
    "slices_merging": OWN + KEYED + "window hop 3m slide 1m " + MERGING,
    "slices_uneven": KEYED + "window hop 100s slide 30s offset 7s sum(x), first(n)",
    "slices_without_keys": TIMED + "window hop 2m slide 10s sum(n), last(x)",
    "slices_rewritten": SCALED + "window hop 3m slide 1m " + REWRITTEN,
    "slices_after_pruning": KEYED + "window hop 3m slide 1m a = sum(n), b = median(x) | select a",
    "slices_cumulate": OWN + KEYED + "window cumulate 4m step 1m " + MERGING,
    "slices_long_lag": EVENTS + "time ts lag 2m | key by key | window hop 1m slide 20s sum(n)",
    "hop_collecting": OWN + KEYED + "window hop 2m slide 1m t = trail(key), " + COLLECTING,
    "hop_lateness": KEYED + "window hop 1m slide 20s lateness 40s " + FIRING,
    "cumulate_early": KEYED + "window cumulate 4m step 2m trigger every(30s) " + FIRING,
    "tumble_rewritten": SCALED + "window tumble 2m " + REWRITTEN,
    "tumble_pairs": OWN + KEYED + "window tumble 2m " + PAIRS,
    "tumble_folded_key": TIMED + "key by k = n % (1 + 2), price, x, ok | window tumble 2m count()",
    "tumble_decimals": KEYED
    + "window tumble 2m a = sum(price * price), avg(price), count_distinct(price), max(price)",
    "tumble_durations": KEYED
    + "let d = ts - floor(ts, 1m) | window tumble 2m sum(d), avg(d), max(d)",
    "tumble_triggers": KEYED
    + "window tumble 2m trigger on_total(n, 15) or on_change(x, 40) or when(n > 10) "
    + FIRING,
    "tumble_purging": KEYED + "window tumble 2m trigger every(20s) fire_and_purge " + FIRING,
    "tumble_timers": ALARM + KEYED + "window tumble 1m trigger alarm(50s) lateness 1m " + FIRING,
    "tumble_timers_punctual": ALARM + KEYED + "window tumble 2m trigger alarm(25s) " + FIRING,
    "tumble_clock": KEYED + "window tumble 2m trigger every_clock(30s) " + FIRING,
    "tumble_arrival_time": EVENTS + "key by key | window tumble 1m sum(n)",
    "tumble_idle": EVENTS + "time ts lag 10s idle 5s | key by key | window tumble 1m sum(n)",
    "tumble_numeric_time": EVENTS
    + "let t = to_epoch(ts, 1ms) | time t lag 5s | window tumble 1m sum(n)",
    "tumble_flushed": KEYED
    + "window tumble 30s s = sum(n) | window tumble 5m sum(s) | let early = flushed()",
    "sort_flushed": KEYED
    + "window tumble 1m s = sum(n) | rolling 2 t = sum(s) | sort by s, t | let early = flushed()",
    "session_merging": OWN + KEYED + "window session 45s " + MERGING,
    "session_collecting": KEYED + "window session 45s " + COLLECTING,
    "session_folded_gap": KEYED + "window session (20s + 25s) sum(n)",
    "session_own_gap": KEYED + "window session (if ok then 50s else 15s) sum(n)",
    "session_lateness": KEYED + "window session 15s lateness 1m " + FIRING,
    "session_timers": ALARM + KEYED + "window session 45s trigger alarm(30s) " + FIRING,
    "session_each": KEYED + "window session 45s each total = sum(n) | select n, total",
    "global_timers": ALARM + KEYED + "window global trigger alarm(30s) " + FIRING,
    "count_slide_each": KEYED + "window count 4 slide 3 each total = sum(n) | select key, x, total",
    "count_slide_merging": OWN + KEYED + "window count 5 slide 2 " + MERGING,
    "count_slide_collecting": OWN + KEYED + "window count 5 slide 2 t = trail(key), " + COLLECTING,
    "each": KEYED + "window tumble 2m each",
    "each_without_columns": KEYED + "window tumble 2m each c = count() | select c",
    "each_at_the_max": KEYED + "window tumble 2m each m = max(n) | where n == m | select key, x, m",
    "each_at_the_min": TIMED
    + "window hop 4m slide 2m each m = min(n), c = count() | where m == n and x > 5",
    "sort_limit": EVENTS + "sort by n desc, x | limit 7 | select key, price",
    "top_by_key": EVENTS + "key by key | top 2 by x",
    "top_of_slices": KEYED + "window hop 2m slide 1m s = sum(n) | top 2 by s desc, key",
    "top_of_sessions": KEYED + "window session 30s lateness 20s s = sum(n) | top 1 by s desc, key",
    "pushed_above_sort": EVENTS + "sort by x | where n > 4 | select x, n",
    "pushed_above_sort_unheld": EVENTS + "sort by x | where ok | select x",
    "pushed_above_sort_limit": EVENTS + "sort by x | where ok | limit 5 | select x",
    "pushed_above_let": EVENTS + "sort by x | let y = x + 1, z = x * 2 | where y > 30 | select z",
    "pushed_above_distinct": EVENTS + "distinct key, n | where n > 4 | select key, x",
    "pushed_above_lookup_left": SHOPS
    + TIMED
    + "join shops on key == shops.key | where ok | select n, city",
    "pushed_above_lookup_right": SHOPS
    + TIMED
    + 'join shops on key == shops.key | where city != "Oslo" | select n, city',
    "pushed_above_lookup_unheld": SHOPS
    + TIMED
    + 'join shops on key == shops.key | where city != "Oslo" | select n',
    "pushed_above_join": PAIRED + " | where n > 8 and bid > 6 and n != bid | select n, bid",
    "pushed_above_join_unheld": PAIRED + " | where n > 8 and bid > 6 | select x, q_ts",
    "pushed_above_left_join": BOTH
    + "left join q on n == q.bid and key == q.key | where ok and (bid ?? 9) > 4 | select x, q_ts",
    "pushed_above_union": BOTH
    + "select ts, key, bid = n | union q | sort by ts, key | where bid > 4 | select ts",
    "join_flushed": BOTH
    + "left join q on n == q.bid within -1m .. 1m | select n, q_ts, early = flushed()",
    "held_for_a_table": Job(QUERIES["lookup"], stop=62, in_turn=True),
    "join_asof_on_converted_keys": BOTH.replace("| into q", "| let odd = float(bid % 2) | into q")
    + """let f = float(n % 5), odd = n % 2
left join q on f == q.bid and odd == q.odd asof | select n, key, q_ts""",
    "held_for_an_input": Job(QUERIES["join_asof"], stop=20, in_turn=True),
    "held_after_an_end": Job(QUERIES["join_within"], stop=70, in_turn=True),
    "held_for_sorting": Job(EVENTS + "time ts | key by key | rolling 2 sum(n)", sorts=True),
    "held_for_sorting_two": Job(QUERIES["join_asof"], stop=70, in_turn=True, sorts=True),
    "results_not_taken": Job(EVENTS + "where n > 7", pulls=False),
    "rejects": EVENTS + "let m = int(if ok then string(n) else key) | window count 4 sum(m)",
    "late_into": KEYED
    + "rolling 2 late into behind s = sum(n) | select n, s | into prompt\n"
    + "from behind | select n | union prompt | sort by n, s",
}
JOBS = {name: job if isinstance(job, Job) else Job(job) for name, job in (QUERIES | FORMS).items()}


def main():
    folder = FIXTURES / version() / "library"
    folder.mkdir(parents=True, exist_ok=True)
    for name, job in JOBS.items():
        if (folder / f"{name}.optimized").exists():
            continue
        optimized, plain = (Run(job, optimize).until_stop().snapshot() for optimize in (1, 0))
        (folder / f"{name}.optimized").write_bytes(optimized)
        if plain != optimized:
            (folder / f"{name}.plain").write_bytes(plain)


if __name__ == "__main__":
    main()
