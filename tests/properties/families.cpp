#include "tests/properties/families.h"

#include <fmt/core.h>

#include "tests/properties/query_writer.h"

namespace flowjit::properties {
namespace {

using Kind = WindowChoice::Kind;
using Scenarios = std::vector<Scenario>;

struct Draft {
  Random& random;
  Timeline timeline = Timeline::pick(random);
  std::vector<Traffic> traffic{Traffic::pick(random), Traffic::pick(random), Traffic::pick(random)};
  QueryWriter writer{random, timeline};

  Stream rows() {
    Stream stream = writer.source("rows", random.percent(90));
    writer.stateless(stream);
    return stream;
  }

  Scenarios finish(const Stream& main) {
    Scenarios scenarios(traffic.size(), writer.finish(main));
    for (size_t index = 0; index < traffic.size(); ++index) {
      generate_events(scenarios[index], timeline, traffic[index], random);
    }
    return scenarios;
  }

  void any_stage(Stream& stream) {
    switch (random.between(0, 11)) {
      case 0:
        return writer.sort(stream);
      case 1:
        return writer.distinct(stream);
      case 2:
        return writer.top(stream);
      case 3:
        return writer.limit(stream);
      case 4:
        return writer.retime(stream);
      case 5:
      case 6:
        return writer.rolling(stream);
      default:
        return writer.window(stream, writer.any_window(stream));
    }
  }

  void some_stages(Stream& stream, int64_t low, int64_t high) {
    for (int64_t count = random.between(low, high); count > 0; --count) {
      any_stage(stream);
      writer.stateless(stream);
    }
  }
};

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
  draft.traffic.back().keys = random.pick({2, 300});
  Stream left = draft.writer.fork(draft.writer.source("rows"));
  const Stream sides[] = {left, draft.writer.fork(draft.writer.source("others"))};
  if (random.percent(20)) draft.any_stage(left);
  do {
    Stream right = sides[random.percent(80) ? 1 : 0];
    draft.writer.stateless(right);
    if (random.percent(20)) draft.writer.rolling(right);
    draft.writer.join_asof(left, right);
  } while (random.percent(25));
  return draft.finish(left);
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

// Long runs of one key, which the compiled engine takes in blocks.
Scenarios long_rolling(Random& random) {
  Draft draft{random, {}};
  draft.traffic = {{.rows = random.pick({3000, 9000}),
                    .rows_per_tick = 10,
                    .nulls = random.pick({0, 0, 0, 1}),
                    .non_finite = random.pick({0, 0, 1})}};
  Stream stream = draft.writer.source("rows", random.percent(30));
  const int64_t rows = random.pick({1, 2, 7, 10, 16, 64, 100, 333, 1000});
  if (random.percent(15)) stream.text += "where v != 3\n";
  stream.text += fmt::format("rolling {}", rows);
  if (random.percent(25)) stream.text += fmt::format(" min_rows {}", random.between(1, rows));
  stream.columns = {{"id", kInt}};
  for (int64_t index = 0, count = random.pick({1, 1, 2}); index < count; ++index) {
    const char* function = random.pick({"sum", "avg", "min", "max"});
    stream.text += fmt::format("{} r{} = {}({})", index == 0 ? "" : ",", index, function,
                               random.pick({"x", "x", "v"}));
    stream.columns.push_back({fmt::format("r{}", index), kFloat});
  }
  stream.text += stream.columns.size() == 2 ? "\nselect id, r0\n" : "\nselect id, r0, r1\n";
  return draft.finish(stream);
}

// The rows at a window's extreme, for which the compiled engine holds no others.
Scenarios extremes(Random& random) {
  Draft draft{random, {}};
  Stream stream = draft.writer.source("rows");
  const char* column = random.pick({"v", "x", "s"});
  stream.text += fmt::format(
      "key by {}\nwindow {} each best = {}({}), held = count()\nwhere {} == best{}\n"
      "select id, held\n",
      random.pick({"()", "k"}),
      random.pick({"tumble 20s", "tumble 20s lateness 5s", "hop 20s slide 10s", "session 3s",
                   "count 5", "count 5 slide 2", "global trigger every_rows(4)",
                   "tumble 1m trigger every(10s) fire_and_purge"}),
      random.pick({"min", "max"}), column, column, random.pick({"", " and held > 1"}));
  stream.ordered = false;
  stream.columns = {{"id", kInt}, {"held", kInt}};
  return draft.finish(stream);
}

Scenarios split_keys(Random& random) {
  Draft draft{random};
  draft.writer.is_costly = true;
  draft.traffic.back() = {
      .rows = 1200, .keys = random.pick({6, 30}), .rows_per_tick = 20, .disorder = 5, .nulls = 5};
  Stream stream = draft.rows();
  if (random.percent(40)) {
    draft.writer.rolling(stream);
  } else {
    draft.writer.window(stream, draft.writer.any_window(stream));
  }
  draft.writer.stateless(stream);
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
  static constexpr Family kFamilies[] = {{"Scalars", 15, scalars},
                                         {"Windows", 25, windows},
                                         {"Triggers", 25, triggers},
                                         {"Slices", 10, slices},
                                         {"Rolling", 15, rolling},
                                         {"Chains", 12, chains},
                                         {"SeveralStreams", 15, several_streams},
                                         {"Asof", 15, asof},
                                         {"LargeBatches", 6, large_batches},
                                         {"LongRolling", 6, long_rolling},
                                         {"Extremes", 8, extremes},
                                         {"SplitKeys", 15, split_keys},
                                         {"ManyKeys", 2, many_keys}};
  return kFamilies;
}

}  // namespace flowjit::properties
