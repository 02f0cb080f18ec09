#include "tests/properties/families.h"

#include <fmt/format.h>

#include "tests/properties/draft.h"
#include "tests/properties/fast_paths.h"
#include "tests/properties/nested.h"
#include "tests/properties/query_writer.h"
#include "tests/properties/verify_plan.h"

namespace flowjit::properties {
namespace {

using Kind = WindowChoice::Kind;

Scenarios scalars(Random& random) {
  Draft draft{random};
  Stream stream = draft.writer.source("rows", random.percent(30));
  draft.writer.scalars(stream, 3, 1);
  draft.writer.scalars(stream, 2, 2);
  draft.writer.stateless(stream);
  return draft.finish(stream);
}

Scenarios windows(Random& random) {
  Draft draft{random};
  Stream stream = draft.rows();
  draft.writer.window(stream, draft.writer.any_window(stream));
  draft.writer.stateless(stream);
  return draft.finish(stream);
}

Scenarios triggers(Random& random) {
  Draft draft{random};
  Stream stream = draft.rows();
  const Kind kind =
      random.pick({Kind::Tumble, Kind::Hop, Kind::Cumulate, Kind::Session, Kind::Global});
  draft.writer.window(stream, {.kind = kind, .trigger_chance = 100});
  return draft.finish(stream);
}

Scenarios slices(Random& random) {
  Draft draft{random};
  Stream stream = draft.rows();
  draft.writer.window(stream,
                      {.kind = random.pick({Kind::Hop, Kind::Cumulate}), .trigger_chance = 0});
  return draft.finish(stream);
}

Scenarios rolling(Random& random) {
  Draft draft{random};
  Stream stream = draft.rows();
  do {
    draft.writer.rolling(stream);
  } while (random.percent(15));
  draft.writer.stateless(stream);
  return draft.finish(stream);
}

Scenarios look_ahead(Random& random) {
  Draft draft{random};
  draft.writer.look_ahead_chance = 100;
  draft.writer.lag_chance = 60;
  Stream stream = draft.rows();
  draft.writer.rolling(stream);
  if (random.percent(40)) draft.some_stages(stream, 1, 1);
  return draft.finish(stream);
}

Scenarios chains(Random& random) {
  Draft draft{random};
  Stream stream = draft.rows();
  draft.some_stages(stream, 0, 2);
  if (random.percent(40)) {
    stream.text += "key by ()\n";
    stream = draft.writer.fork(stream);
    Stream branch = stream;
    draft.writer.stateless(branch);
    draft.some_stages(branch, 0, 1);
    draft.writer.output(branch);
  }
  draft.some_stages(stream, 1, 2);
  return draft.finish(stream);
}

Scenarios several_streams(Random& random) {
  Draft draft{random};
  for (Traffic& traffic : draft.traffic) traffic.rows = std::min<int64_t>(traffic.rows, 100);
  draft.traffic.front().come_in_bursts(160);
  Stream left = draft.writer.source("rows");
  if (random.percent(25)) {
    draft.writer.stateless(left);
    draft.writer.look_up(left);
  } else {
    const bool with_itself = random.percent(30);
    if (with_itself) left = draft.writer.fork(left);
    Stream right = with_itself ? left : draft.writer.source("others");
    for (Stream* side : {&left, &right}) {
      draft.writer.stateless(*side);
      if (random.percent(25)) draft.any_stage(*side);
    }
    random.percent(75) ? draft.writer.join(left, right) : draft.writer.unite(left, right);
  }
  draft.writer.stateless(left);
  if (random.percent(40)) draft.writer.window(left, draft.writer.any_window(left));
  return draft.finish(left);
}

// Conditions that need history, and the sides for which a join does or does not answer early.
Scenarios asof(Random& random) {
  Draft draft{random};
  Stream left = draft.left_side();
  const Stream sides[] = {left, draft.writer.fork(draft.writer.source("others"))};
  if (random.percent(20)) draft.any_stage(left);
  do {
    Stream right = sides[random.percent(80) ? 1 : 0];
    draft.writer.stateless(right);
    if (random.percent(20)) draft.writer.rolling(right);
    draft.writer.join_asof(left, right);
  } while (random.percent(25));
  if (random.percent(25)) draft.some_stages(left, 1, 1);
  return draft.finish(left);
}

Scenarios window_joins(Random& random) {
  Draft draft{random};
  Stream left = draft.left_side();
  Stream right = random.percent(20) ? left : draft.writer.source("others");
  if (random.percent(20))
    random.percent(50) ? draft.writer.rolling(left)
                       : draft.writer.window(left, draft.writer.any_window(left));
  draft.writer.stateless(right);
  if (random.percent(15)) draft.writer.rolling(right);
  draft.writer.join_window(left, right);
  if (random.percent(25)) draft.some_stages(left, 1, 1);
  return draft.finish(left);
}

// Stages that keep the input's columns, and their order.
Stream rows_for_keyed_logic(Draft& draft) {
  Stream stream = draft.rows();
  if (draft.random.percent(15)) draft.writer.rolling(stream);
  if (draft.random.percent(8)) draft.writer.retime(stream);
  if (draft.random.percent(5)) draft.writer.sort(stream);
  return stream;
}

Scenarios processes(Random& random) {
  Draft draft{random};
  Stream stream = rows_for_keyed_logic(draft);
  draft.writer.process(stream);
  if (random.percent(30)) draft.some_stages(stream, 1, 1);
  return draft.finish(stream);
}

// With no `lag`, so that many rows are behind the watermark and only some of those are late.
Scenarios order_by_key(Random& random) {
  Draft draft{random};
  draft.writer.lag_chance = 0;
  for (Traffic& traffic : draft.traffic) {
    traffic.rows = std::min<int64_t>(traffic.rows, 150);
    traffic.keys = random.pick({3, 10, 40});
    traffic.disorder = random.pick({30, 70});
  }
  Stream stream = draft.rows();
  while (random.percent(40)) draft.writer.rolling(stream);
  random.percent(30)   ? draft.writer.rolling(stream)
  : random.percent(55) ? draft.writer.process(stream)
                       : draft.writer.match(stream, false);
  return draft.finish(stream);
}

Scenarios patterns(Random& random, bool is_long) {
  Draft draft{random};
  // The interpreter goes over all the rows of all the attempts.
  for (Traffic& traffic : draft.traffic) {
    traffic.rows = is_long ? 200 : std::min<int64_t>(traffic.rows, 150);
    if (is_long) traffic.keys = random.pick({1, 2});
  }
  Stream stream = rows_for_keyed_logic(draft);
  draft.writer.match(stream, is_long);
  if (random.percent(20)) draft.some_stages(stream, 1, 1);
  return draft.finish(stream);
}

Scenarios logged_patterns(Random& random) {
  while (true) {
    Scenarios drawn = patterns(random, true);
    if (verify_plan(drawn[0]).find("rows are logged") != std::string::npos) return drawn;
  }
}

// Any stage, on batches of thousands of rows that nothing interrupts.
Scenarios large_batches(Random& random) {
  Draft draft{random};
  draft.traffic = {{.rows = 3000,
                    .keys = random.pick({3, 100, 2000}),
                    .rows_per_tick = random.pick({3, 20, 60}),
                    .disorder = random.pick({0, 0, 2, 30}),
                    .nulls = random.pick({0, 0, 10})}};
  Stream stream = draft.rows();
  draft.any_stage(stream);
  return draft.finish(stream);
}

// Enough keys that tables grow many times, and are probed with prefetching.
Scenarios many_keys(Random& random) {
  Draft draft{random, {}};
  draft.traffic = {{.rows = 50'000,
                    .keys = random.pick({20'000, 90'000}),
                    .rows_per_tick = random.pick({2000, 10'000}),
                    .disorder = random.pick({0, 5}),
                    .nulls = random.pick({0, 1})}};
  Stream stream = draft.writer.source("rows");
  const std::string stage = random.pick(
      {"window tumble 20s", "window tumble 1h", "window hop 20s slide 10s", "window session 5s",
       "window count 3 timeout 30s", "window count 2", "window count 3 timeout 9s after first",
       "window session 1s lateness 2s", "window cumulate 20s step 10s", "window global",
       "rolling all", "rolling 2", "rolling 9s"});
  stream.text += fmt::format("key by {}\n{} total = sum(v), most = max(x)\n",
                             random.pick({"k", "k", "s", "k, b"}), stage);
  stream.ordered = stage.starts_with("rolling");
  if (stream.ordered) stream.text += "key by ()\nselect id, total, most\n";
  stream.columns = {{"total", kInt}};
  return draft.finish(stream);
}

}  // namespace

std::span<const Family> families() {
  static constexpr Family kFamilies[] = {
      {"Scalars", 15, scalars},
      {"Windows", 25, windows},
      {"Triggers", 25, triggers},
      {"Slices", 10, slices},
      {"Rolling", 15, rolling},
      {"LookAhead", 12, look_ahead, "rows in a queue"},
      {"OrderByKey", 12, order_by_key},
      {"WindowJoins", 10, window_joins, "a frame of right rows"},
      {"Chains", 12, chains},
      {"SeveralStreams", 15, several_streams},
      {"Asof", 15, asof},
      {"LargeBatches", 6, large_batches},
      {"WideRows", 12, wide_rows, "takes eight rows at once"},
      {"Lanes", 18, lanes, "a frame in lanes"},
      {"RunningTotals", 12, running_totals, "takes eight rows at once"},
      {"SharedFrames", 6, shared_frames, "among the rows of an earlier stage"},
      {"OrderStatistics", 10, order_statistics},
      {"LateSlices", 15, late_slices, "slices:"},
      {"LongLists", 6, long_lists},
      {"Bars", 9, bars, "can no longer pass"},
      {"NarrowJoins", 6, narrow_joins, "each side's rows"},
      {"NestedValues", 12, nested_values},
      {"Unnests", 8, unnests},
      {"Processes", 15, processes},
      {"Patterns", 15, [](Random& random) { return patterns(random, false); }},
      {"LongEpisodes", 6, [](Random& random) { return patterns(random, true); },
       "at the cost of one"},
      {"LoggedEpisodes", 6, logged_patterns},
      {"ManyKeys", 2, many_keys},
      {"LargeState", 3, large_state, "keys are prefetched"}};
  return kFamilies;
}

}  // namespace flowjit::properties
