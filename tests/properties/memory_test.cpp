// State is freed as the watermark passes, so these run for good in flat memory.
#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <vector>

#include "flowjit/flowjit.hpp"
#include "tests/properties/sanitized.h"

namespace flowjit {
namespace {

struct Click {
  Timestamp ts;
  int64_t visitor;
};

struct Endless {
  const char* name;
  int64_t rows;
  int64_t results_per_row;
  const char* stages;
};

// Each row has a key of its own, and there are ten rows a millisecond.
constexpr Endless kEndless[] = {
    {"Sessions", 10'000'000, 1, "key by visitor window session 200ms count()"},
    {"SessionsWithTextKeys", 1'000'000, 1,
     R"(key by name = f"a visitor with a long name, {visitor}"
        window session 200ms last = last(name), count())"},
    {"Hops", 1'000'000, 2, "key by visitor window hop 200ms slide 100ms count()"},
    {"ExpiringBatches", 1'000'000, 1, "key by visitor expire 200ms window count 10 count()"},
    {"ExpiringRolling", 1'000'000, 1, "key by visitor expire 200ms rolling 10 count()"},
    {"RollingSpans", 1'000'000, 1, "key by visitor rolling 200ms count()"},
    {"RisingMedians", 1'000'000, 1, "rolling 100 median(visitor)"},
    {"Processes", 10'000'000, 1,
     R"(key by visitor
        process { state done: timer; on element { done = now + 200ms }; on done { emit at = now } })"},
    {"ProcessesThatCancel", 1'000'000, 1,
     R"(key by pair = visitor // 2
        process {
          state seen: list(string); state give_up: timer
          on element {
            emit visitor
            if give_up is not null { clear; return }
            append(seen, f"a visitor with a long name, {visitor}"); give_up = now + 1d
          }
        })"},
    {"Patterns", 10'000'000, 1,
     R"(key by visitor match came(true) then again(true) within 200ms expired into lost with count()
        into back from lost)"},
    {"EndlessEpisodes", 1'000'000, 1,
     R"(match came(true)+ then left(false) within 200ms expired into lost with count(), max(visitor)
        into done from lost)"},
    {"LoggedEpisodes", 1'000'000, 1,
     R"(match came(true)+ then left(visitor % 5 == 0) then gone(false) within 200ms
        expired into lost with median(visitor) into done from lost)"},
    {"Distinct", 1'000'000, 1, "distinct visitor within 200ms"},
    {"AsofWithin", 1'000'000, 1,
     "into timed from timed join timed on visitor == timed.visitor asof within 200ms"},
    {"AsofWithHistory", 1'000'000, 1,
     R"(into timed from timed
        left join timed on visitor % 1000 == timed.visitor % 1000 and timed.visitor < visitor
          asof within 200ms)"},
    {"AsofNearest", 1'000'000, 1,
     R"(into timed from timed
        left join timed on visitor == timed.visitor asof nearest strict within 200ms)"},
    {"WindowJoin", 1'000'000, 1,
     R"(into timed from timed
        join timed on visitor == timed.visitor within -200ms .. 200ms with count())"},
    {"LookAhead", 1'000'000, 1, "key by visitor expire 200ms rolling all later = next(ts)"},
    {"SpansAhead", 1'000'000, 1, "key by visitor rolling 200ms centered count()"},
    {"BoundedJoin", 2'000'000, 1,
     "into timed from timed left join timed on visitor == timed.visitor within -200ms .. 200ms"}};

int64_t resident_bytes() {
  int64_t size = 0;
  int64_t resident = 0;
  std::ifstream("/proc/self/statm") >> size >> resident;
  return resident * sysconf(_SC_PAGESIZE);
}

uint64_t total(Instance& instance, uint64_t flowjit_stage_stats::* figure) {
  const flowjit_stats& stats = instance.stats();
  uint64_t sum = 0;
  for (const auto* stage : std::span(stats.stages, stats.stage_count)) sum += stage->*figure;
  return sum;
}

class Memory : public testing::TestWithParam<Endless> {};

TEST_P(Memory, StaysFlat) {
  constexpr int64_t kBatch = 10'000;
  constexpr Fields kFields{Field{"ts", &Click::ts}, Field{"visitor", &Click::visitor}};
  const Endless& job = GetParam();
  const int64_t rows = kIsSanitized ? 20 * kBatch : job.rows;
  Options options;
  Instance instance(
      Program(std::string("from clicks time ts ") + job.stages, options.schema(kFields)));
  int64_t results = 0;
  instance.on_result([&](const Rows& given) { results += static_cast<int64_t>(given.size()); });

  std::vector<Click> clicks(kBatch);
  uint64_t early_state = 0;
  int64_t early_resident = 0;
  for (int64_t row = 0; row < rows;) {
    for (Click& click : clicks) {
      click = {Timestamp(Duration(row * 100)), row};
      ++row;
    }
    instance.push(kFields, clicks);
    if (row > 15 * kBatch) continue;
    // Some stages free their keys many at a time.
    early_state = std::max(early_state, total(instance, &flowjit_stage_stats::bytes));
    early_resident = resident_bytes();
  }
  EXPECT_GT(early_state, 0U);
  EXPECT_LE(total(instance, &flowjit_stage_stats::bytes), early_state * 3 / 2);
  // A sanitizer holds on to freed memory.
  if (!kIsSanitized) {
    EXPECT_LE(resident_bytes(), early_resident + (4 << 20));
  }

  instance.finish();
  EXPECT_EQ(results, rows * job.results_per_row);
  EXPECT_EQ(total(instance, &flowjit_stage_stats::keys), 0U);
  EXPECT_EQ(total(instance, &flowjit_stage_stats::timers), 0U);
}

INSTANTIATE_TEST_SUITE_P(With, Memory, testing::ValuesIn(kEndless),
                         [](const auto& each) { return std::string(each.param.name); });

}  // namespace
}  // namespace flowjit
