// Threads against one thread. With no interpreter to agree with, a query may depend on the order of
// windows that fire together, its floats may cancel, and a run may end in an error at any row.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include "tests/properties/draft.h"
#include "tests/properties/families.h"
#include "tests/properties/property.h"
#include "tests/properties/run.h"
#include "tests/properties/sanitized.h"
#include "tests/properties/verify_plan.h"

namespace flowjit::properties {
namespace {

Draft busy_draft(Random& random) {
  Draft draft{random};
  draft.writer.is_for_one_engine = true;
  draft.writer.lag_chance = 80;
  draft.writer.look_ahead_chance = 2;
  draft.traffic.resize(2);
  for (Traffic& traffic : draft.traffic) {
    traffic.rows = random.pick({150, 500});
    traffic.keys = random.pick({3, 12, 60});
    traffic.has_wide_floats = true;
  }
  draft.traffic[0].come_in_bursts(400);
  return draft;
}

void add_stages(Draft& draft, Stream& stream, int64_t low, int64_t high) {
  for (int64_t count = draft.random.between(low, high); count > 0; --count) {
    stream.ordered = true;
    draft.any_stage(stream);
    draft.writer.stateless(stream);
  }
}

Scenarios stages_in_a_row(Random& random) {
  Draft draft = busy_draft(random);
  Stream stream = draft.rows();
  add_stages(draft, stream, 2, 3);
  return draft.finish(stream);
}

Scenarios forks(Random& random) {
  Draft draft = busy_draft(random);
  Stream stream = draft.rows();
  add_stages(draft, stream, 0, 1);
  const bool shares_a_key =
      random.percent(40) && stream.columns.size() > 2 && stream.columns[2].name == "k";
  stream.text += "key by ()\n";
  stream = draft.writer.fork(stream);
  const auto branch_off = [&] {
    Stream branch = stream;
    if (!shares_a_key) {
      add_stages(draft, branch, 0, 1);
      return branch;
    }
    branch.text +=
        fmt::format("key by k\nwindow {} {} total = sum(x)\n", random.pick({"tumble", "session"}),
                    draft.timeline.duration(random.between(1, 6)));
    branch.columns = {{"total", kFloat}};
    return branch;
  };
  do {
    draft.writer.output(branch_off());
  } while (random.percent(30));
  return draft.finish(branch_off());
}

Scenarios joins(Random& random) {
  Draft draft = busy_draft(random);
  for (Traffic& traffic : draft.traffic) traffic.rows = std::min<int64_t>(traffic.rows, 200);
  Stream left = draft.writer.source("rows");
  Stream right = draft.writer.source("others");
  for (Stream* side : {&left, &right}) {
    add_stages(draft, *side, 0, random.percent(30) ? 1 : 0);
    side->ordered = true;
  }
  const int64_t kind = random.between(0, 9);
  if (kind < 4) {
    kind < 2 ? draft.writer.join_asof(left, right) : draft.writer.join_window(left, right);
  } else {
    kind < 9 ? draft.writer.join(left, right) : draft.writer.unite(left, right);
  }
  add_stages(draft, left, 0, 1);
  return draft.finish(left);
}

Scenarios self_joins(Random& random) {
  Draft draft = busy_draft(random);
  for (Traffic& traffic : draft.traffic) traffic.rows = std::min<int64_t>(traffic.rows, 200);
  Stream stream = draft.writer.fork(draft.writer.source("rows"));
  stream.text += "where b\ninto marked\n\n" + stream.text;
  const std::string reach = draft.timeline.duration(random.between(0, 4));
  stream.text += fmt::format(
      "{}join marked on k == marked.k {}\nselect ts, k, x, other = marked.id\n",
      random.pick({"", "left "}),
      random.pick<std::string>({"asof", "asof within " + reach, "within 0s .. " + reach}));
  stream.columns = {{"ts", kTime}, {"k", kInt}, {"x", kFloat}, {"other", kInt}};
  stream.has_origin = false;
  return draft.finish(stream);
}

Scenarios frames_without_a_key(Random& random) {
  Draft draft = busy_draft(random);
  draft.traffic[0] = {
      .rows = 3000, .rows_per_tick = 3, .nulls = random.pick({0, 5}), .has_wide_floats = true};
  const bool has_time = random.percent(50);
  Stream stream = draft.writer.source("rows", /*with_time=*/false);
  if (has_time) stream.text += "time ts\n";
  for (int64_t count = random.pick({1, 1, 2}); count > 0; --count) {
    const std::string size = has_time && random.percent(20) ? draft.timeline.duration(7)
                                                            : random.pick({"3", "12", "20", "33"});
    stream.text += fmt::format(
        "rolling {0}{1} a{2} = {3}, b{2} = {4}\n", size,
        random.pick({"", "", " closed left", " closed both"}), count,
        random.pick({"sum(x)", "stddev(x)", "max(x)", "corr(x, v)"}),
        random.pick({"avg(x)", "median(x)", "previous(x, 5)", "count_distinct(v)", "min(v)"}));
    stream.columns.push_back({fmt::format("a{}", count), kFloat});
  }
  draft.writer.stateless(stream);
  if (random.percent(60)) {
    stream.text += "select id, a1, b1\n";
    stream.columns = {{"a1", kFloat}};
  }
  return draft.finish(stream);
}

constexpr const char* kExchanged = "threads: rows are exchanged";
constexpr Family kThreadFamilies[] = {
    {"StagesInARow", 12, stages_in_a_row, kExchanged},
    {"Forks", 10, forks, kExchanged},
    {"Joins", 10, joins, kExchanged},
    {"SelfJoins", 4, self_joins, kExchanged},
    {"FramesWithoutAKey", 12, frames_without_a_key, "threads: each takes a range"}};

void check_threads(std::span<const Scenario> scenarios, Random& random, uint64_t seed) {
  const Program program =
      compile(scenarios[0], random.pick({Engine::Unoptimized, Engine::Optimized, Engine::Fixed}));
  for (const Scenario& scenario : scenarios) {
    const Feeding feeding{.keeps_rejects = random.percent(70),
                          .partitions = random.pick<size_t>({1, 1, 3})};
    const Property property = [&](const Scenario& each) {
      return difference_on_threads(program, each, run(program, each, feeding), seed, feeding);
    };
    if (violation(property, scenario).empty()) continue;
    ADD_FAILURE() << "FLOWJIT_SEED=" << seed << ", in " << feeding.partitions << " partitions, "
                  << least_violation(property, scenario);
    return;
  }
}

class Threads : public testing::TestWithParam<Family> {};

TEST_P(Threads, GiveTheBytesOfOne) {
  const Family& family = GetParam();
  const int64_t first = setting("FLOWJIT_SEED", 1);
  const int64_t cases = setting(
      "FLOWJIT_CASES", kIsSanitized ? (family.default_cases + 2) / 3 : family.default_cases);
  int64_t on_the_path = 0;
  for (int64_t seed = first; seed < first + cases; ++seed) {
    Random random(Random(seed).next());
    const std::vector<Scenario> scenarios = family.generate(random);
    try {
      on_the_path += verify_plan(scenarios[0]).find(family.path) != std::string::npos ? 1 : 0;
    } catch (const std::logic_error&) {
      continue;  // The writer makes a query that the checker refuses now and then.
    }
    check_threads(scenarios, random, seed);
  }
  if (cases >= 10) {
    EXPECT_GE(on_the_path, cases / 3);
  }
}

INSTANTIATE_TEST_SUITE_P(On, Threads, testing::ValuesIn(kThreadFamilies),
                         [](const auto& each) { return std::string(each.param.name); });

}  // namespace
}  // namespace flowjit::properties
