#include "tests/properties/fast_paths.h"

#include <fmt/format.h>

namespace flowjit::properties {
namespace {

Traffic steady(Random& random, int64_t rows, int64_t keys) {
  return {.rows = rows,
          .keys = keys,
          .rows_per_tick = random.pick({2, 10, 40}),
          .disorder = random.pick({0, 0, 0, 3}),
          .nulls = random.pick({0, 0, 1, 30}),
          .non_finite = random.pick({0, 0, 1})};
}

std::string totalled(Random& random) {
  const char* function =
      random.pick({"sum", "avg", "min", "max", "stddev", "count", "first", "last"});
  const char* operand = random.pick({"x", "x", "v", "x * 2 + v", "if b then v else null"});
  const char* filter = random.pick({"", "", "", " where v > 2", " where b"});
  if (random.percent(15)) {
    return random.pick({"count()", "cov(x, v)", "weighted_avg(x, v + 6)", "arg_max(id, v)",
                        "avg(g)", "avg(if id % 50 == 0 then wi else v)", "any(b)"});
  }
  return fmt::format("{}({}{})", function, operand, filter);
}

// " r0 = ..., r1 = ...", which become the stream's last columns.
template <typename Write>
std::string results(Random& random, Stream& stream, Write write) {
  std::string text;
  for (int64_t count = random.pick({1, 1, 2, 3}); count > 0; --count) {
    stream.columns.push_back({fmt::format("r{}", stream.columns.size()), kFloat});
    text += fmt::format("{} {} = {}", text.empty() ? "" : ",", stream.columns.back().name,
                        write(random));
  }
  return text + "\n";
}

Scenarios select_all(Draft& draft, Stream& stream) {
  stream.text += "key by ()\nselect";
  for (const Column& column : stream.columns)
    stream.text += (&column == stream.columns.data() ? " " : ", ") + column.name;
  stream.text += "\n";
  return draft.finish(stream);
}

Stream ids_of(Draft& draft, bool with_time) {
  Stream stream = draft.writer.source("rows", with_time);
  stream.columns = {{"id", kInt}};
  return stream;
}

}  // namespace

Scenarios wide_rows(Random& random) {
  Draft draft{random, {}};
  draft.traffic = {steady(random, 700, 12), steady(random, 100, 3)};
  Stream stream = ids_of(draft, /*with_time=*/false);
  const auto number = [](Random& from) {
    return from.pick({"x * 2 - v", "v // 3 + id % 7", "x / v", "sqrt(abs(x))", "min(x, wf)", "-v",
                      "if v > 18 then wi * v else id", "if id % 97 == 0 then int(wf) else v",
                      "(v ?? k) + 1", "floor(x) + v", "ln(x) + pow(x, 2)",
                      "pow(v, x / 50) - exp(x / 100)", "100 // (v + 5)", "float(wi)"});
  };
  const auto condition = [&] {
    return random.pick({"x > 20", "v % 2 == 0 or b", "b and x < wf", "v is not null", "wi < wf",
                        R"(starts_with(s, "__"))", R"(s != "0" and v > 0)", R"(ends_with(ws, "c"))",
                        "v < 19 or wi + wi > 0", "v in (1, 2, 7)"});
  };
  if (random.percent(30)) stream.text += "time ts lag 1m\n";
  if (random.percent(50)) stream.text += fmt::format("where {}\n", condition());
  stream.text += "let" + results(random, stream, number);
  if (random.percent(30)) stream.text += fmt::format("where {}\n", condition());
  if (random.percent(30)) stream.columns.push_back({"s", kString});
  return select_all(draft, stream);
}

Scenarios running_totals(Random& random) {
  Draft draft{random, {}};
  draft.traffic = {steady(random, 600, 5), steady(random, 100, 5)};
  Stream stream = ids_of(draft, /*with_time=*/false);
  const auto running = [](Random& from) {
    return from.pick({"sum(x)", "sum(v where b)", "sum(wi)", "avg(v)", "avg(x)",
                      "count(where x > 9)", "max(wf)", "min(v) + v", "ewma(x, 0.25)", "ema(x, 20)",
                      "rsi(x, 5)", "atr(x + 1, x - v, x, 11)", "increase(v)", "skew(x)"});
  };
  if (random.percent(30)) stream.text += "time ts lag 0s\n";
  do {
    stream.text +=
        fmt::format("rolling all{}", random.pick({"", "", " min_rows 30", " closed left"}));
    stream.text += results(random, stream, running);
  } while (random.percent(15));
  if (random.percent(20)) stream.text += "where v != 3\n";
  if (random.percent(20)) stream.columns.push_back({"s", kString});
  return select_all(draft, stream);
}

Scenarios lanes(Random& random) {
  Draft draft{random, {}};
  draft.traffic = {steady(random, random.pick({500, 2500}), 5), steady(random, 200, 5)};
  Stream stream = ids_of(draft, /*with_time=*/false);
  if (random.percent(30)) stream.text += "time ts lag 0s\n";
  if (random.percent(15)) stream.text += "let risky = if id % 89 == 0 then wi * 2 else 0\n";
  if (stream.text.ends_with("else 0\n")) stream.columns.push_back({"risky", kInt});
  do {
    const int64_t rows = random.percent(70) ? random.between(1, 26) : random.pick({64, 100, 333});
    stream.text += fmt::format("rolling {}", rows);
    if (random.percent(30)) stream.text += fmt::format(" min_rows {}", random.between(1, rows));
    stream.text += results(random, stream, totalled);
  } while (random.percent(15));
  if (random.percent(20)) stream.text += "where v != 3\n";
  return select_all(draft, stream);
}

Scenarios shared_frames(Random& random) {
  Draft draft{random, {}};
  draft.traffic = {steady(random, 900, random.pick({1, 3})), steady(random, 400, 40)};
  Stream stream = ids_of(draft, /*with_time=*/true);
  stream.text += fmt::format("key by {}{}\n", random.pick({"k", "s", "k, b"}),
                             random.pick({"", "", " expire 9s"}));
  for (int64_t stages = random.between(2, 4); stages > 0; --stages) {
    stream.text += fmt::format("rolling {}{}", random.pick({"1s", "4s", "30s", "3", "17", "90"}),
                               random.pick({"", "", " closed left", " closed both"}));
    // An int's sum can fail, and then the next stage has rows of its own.
    stream.text += results(random, stream, [](Random& from) {
      const std::string aggregate = totalled(from);
      return aggregate.starts_with("sum") ? "sum(x)" : aggregate;
    });
  }
  return select_all(draft, stream);
}

Scenarios order_statistics(Random& random) {
  Draft draft{random, {}};
  draft.traffic = {steady(random, 1500, random.pick({1, 2, 60}))};
  Stream stream = ids_of(draft, /*with_time=*/true);
  const std::string frame = random.pick(
      {"rolling 5", "rolling 101", "rolling 700", "rolling 40s", "rolling all", "window tumble 2m",
       "window global trigger every_rows(1)", "window count 300 slide 7"});
  stream.text += fmt::format("key by {}\n{}", random.pick({"()", "b"}), frame);
  stream.ordered = frame.starts_with("rolling");
  if (!stream.ordered) stream.columns.clear();
  stream.text += results(random, stream, [](Random& from) {
    return from.pick({"median(x)", "quantile(x, 0.9)", "quantile(x, 0)", "median(id)", "median(v)",
                      "count_distinct(s)", "count_distinct(x)", "count_distinct(id % 400)",
                      "mode(id * 7 % 90)", "string(most_common(s, 3))", "approx_quantile(x, 0.2)"});
  });
  return select_all(draft, stream);
}

Scenarios late_slices(Random& random) {
  Draft draft{random, {}};
  Stream stream = draft.writer.source("rows");
  stream.text += fmt::format("key by {}\nwindow {}{}{}", random.pick({"()", "k", "s"}),
                             random.pick({"hop 6s slide 2s", "hop 20s slide 1s", "hop 7s slide 3s",
                                          "cumulate 12s step 3s"}),
                             random.pick({"", " lateness 1s", " lateness 9s"}),
                             random.pick({"", "", " trigger every(2s)", " trigger every(5s)"}));
  stream.columns.clear();
  stream.text += results(random, stream, [](Random& from) {
    return from.pick({"sum(v)", "max(x)", "first(id)", "count()", "median(x)", "count_distinct(s)",
                      "count_distinct(v)", "quantile(v, 0.25)", "mode(s)",
                      "approx_count_distinct(id)", "approx_quantile(x, 0.7)"});
  });
  stream.ordered = false;
  stream.columns.push_back({"window_start", kTime});
  return select_all(draft, stream);
}

Scenarios long_lists(Random& random) {
  Draft draft{random, {}};
  draft.traffic = {steady(random, 300, 40)};
  Stream stream = ids_of(draft, /*with_time=*/false);
  stream.text += "let" + results(random, stream, [](Random& from) {
                   const std::string value = from.pick({"v", "k * 2", "s", "d", "g"});
                   std::string members = from.percent(15) ? "null, " : "";
                   for (int64_t count = from.pick({16, 60}); count > 0; --count) {
                     const int64_t number = from.between(0, 60);
                     members += value == "s"
                                    ? fmt::format("\"{:_>{}}\"", number, from.pick({1, 8, 16, 40}))
                                : value == "g" ? fmt::format("{}s", number)
                                               : std::to_string(number);
                     members += count > 1 ? ", " : "";
                   }
                   return fmt::format("{} {} ({})", value, from.pick({"in", "not in"}), members);
                 });
  return select_all(draft, stream);
}

Scenarios bars(Random& random) {
  Draft draft{random, {}};
  Stream stream = draft.writer.source("rows");
  stream.ordered = false;
  if (random.percent(20)) {
    stream.text +=
        fmt::format("key by k\nwindow tumble 20s held = count()\ntop {} by held{}, k{}\n",
                    random.pick({1, 3}), random.pick({"", " desc"}), random.pick({"", " desc"}));
    stream.columns = {{"k", kInt}, {"held", kInt}};
    return select_all(draft, stream);
  }
  const std::string column = random.pick({"v", "x", "s"});
  const bool is_max = random.percent(60);
  const char* bar = column == "s" ? "best" : random.pick({"best", "best * 0.9", "best - 3"});
  stream.text += fmt::format(
      "key by {}\nwindow {} each best = {}({}), held = count()\nwhere {} {} {}{}\n",
      random.pick({"()", "k"}),
      random.pick({"tumble 20s", "tumble 20s lateness 5s", "hop 20s slide 10s", "session 3s",
                   "count 5", "count 5 slide 2", "global trigger every_rows(4)",
                   "tumble 1m trigger every(10s) fire_and_purge"}),
      is_max ? "max" : "min", column, column,
      is_max ? random.pick({"==", ">=", ">"}) : random.pick({"==", "<="}), bar,
      random.pick({"", " and held > 1"}));
  stream.columns = {{"id", kInt}, {"held", kInt}};
  return select_all(draft, stream);
}

Scenarios large_state(Random& random) {
  Draft draft{random, {}};
  const bool looks_up = random.percent(30);
  draft.traffic = {{.rows = looks_up ? 9000 : 30'000,
                    .keys = looks_up ? 25'000 : 700,
                    .rows_per_tick = 300,
                    .nulls = random.pick({0, 1})}};
  Stream stream = ids_of(draft, /*with_time=*/true);
  if (looks_up) {
    draft.writer.source("lookup", /*with_time=*/false);
    stream.text += "left join lookup on k == lookup.k\nlet other = lookup.id\n";
    stream.columns.push_back({"other", kInt});
    return select_all(draft, stream);
  }
  stream.text += fmt::format("key by {}\n", random.pick({"k", "s"}));
  for (const char* frame : {"2s", "1m", "30"}) {
    stream.text += fmt::format("rolling {}", frame) + results(random, stream, [](Random& from) {
                     return from.pick({"avg(x)", "max(v)", "stddev(x)", "previous(s, 3)"});
                   });
  }
  return select_all(draft, stream);
}

Scenarios narrow_joins(Random& random) {
  Draft draft{random, {}};
  draft.traffic = {{.rows = 500,
                    .keys = 2,
                    .rows_per_tick = 2,
                    .disorder = random.pick({0, 30}),
                    .has_bursts = random.percent(50)}};
  draft.writer.source("others");
  Stream stream = draft.writer.source("rows", /*with_time=*/false);
  const int64_t low = random.between(-3, 2);
  stream.text = fmt::format(
      "from others | time ts lag 1m | select other = id, key = k | into right\n{}time ts lag {}\n"
      "{}join right on k == right.key within {}s .. {}s\n",
      stream.text, random.pick({"30s", "2m"}), random.pick({"", "left "}), low,
      low + random.between(0, 3));
  stream.columns = {{"id", kInt}, {"other", kInt}};
  return select_all(draft, stream);
}

}  // namespace flowjit::properties
