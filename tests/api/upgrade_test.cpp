#include <fmt/format.h>
#include <gtest/gtest.h>

#include "tests/api/results.h"

namespace flowjit::testing {
namespace {

constexpr const char* kRows = "input e(ts: time, k: string, n: int, m: int)\nfrom e | ";
constexpr const char* kKeyed = "time ts | key by k | ";

// Row i is at i seconds and has n = i and m = 100 i. A job is upgraded after some of them.
struct Job {
  explicit Job(const std::string& query, Options options = {})
      : program(kRows + query, options), instance(program) {}

  void push(int from, int to) {
    for (int row = from; row < to; ++row) instance.push_row(at(row), "a", row, 100 * row);
  }
  Lines finish() {
    instance.finish();
    return pull_all(instance);
  }

  Program program;
  Instance instance;
};

struct Upgraded {
  Lines rows;  // After the upgrade.
  std::string report;
};

Upgraded upgrade(const std::string& before, const std::string& after, int stop, int end,
                 const std::vector<uint32_t>& discard = {}) {
  Job old(before);
  old.push(0, stop);
  pull_all(old.instance);
  Job job(after);
  const std::string report =
      job.instance.restore(old.instance.snapshot(), Options().upgrade(discard));
  // What an upgrade leaves unknown must stay so across restarts.
  for (int row = stop; row < end; ++row) {
    job.push(row, row + 1);
    const std::string snapshot = job.instance.snapshot();
    job.instance = Instance(job.program);
    job.instance.restore(snapshot);
  }
  return {job.finish(), report};
}

Upgraded keyed(const std::string& before, const std::string& after, int stop, int end) {
  return upgrade(kKeyed + before, kKeyed + after, stop, end);
}

bool says(const Upgraded& upgraded, const char* words) {
  return upgraded.report.find(words) != std::string::npos;
}

TEST(Upgrade, KeepsOpenWindowsAndAppliesEditsFromThenOn) {
  const Upgraded done =
      keyed("window tumble 4s s = sum(n) | where s > 100 | select s",
            "where n != 7 | window tumble 4s s = sum(n) | where s > 1 | select s", 6, 12);
  EXPECT_EQ(done.rows, (Lines{"15", "38"}));
  EXPECT_EQ(done.report, "keeps stage 2, `window tumble 4s by k`\n  keeps `sum(n)`\n");
}

TEST(Upgrade, ACountWindowTakesItsNewSize) {
  EXPECT_EQ(
      keyed("window count 10 s = sum(n) | select s", "window count 4 s = sum(n) | select s", 2, 8)
          .rows,
      (Lines{"6", "22"}));
}

TEST(Upgrade, AnAddedAggregateIsWorkedOutFromTotalsOrElseNull) {
  const Upgraded done =
      keyed("window tumble 4s s = sum(n), f = first(n) | select s, f",
            "window tumble 4s a = avg(n), c = count(n), x = max(n) | select a, c, x", 2, 8);
  EXPECT_EQ(done.rows, (Lines{"1.500000,4,", "5.500000,4,7"}));
  EXPECT_TRUE(says(done, "adds `avg(n)`, worked out from what is stored")) << done.report;
  EXPECT_TRUE(says(done, "adds `max(n)`, which is null wherever earlier rows count"));
  EXPECT_TRUE(says(done, "drops `first(n)`"));
}

TEST(Upgrade, AWindowThatWasJustPurgedLacksNothing) {
  EXPECT_EQ(
      keyed("window count 2 s = sum(n) | select s", "window count 2 x = max(m) | select x", 2, 4)
          .rows,
      Lines{"300"});
}

TEST(Upgrade, AnAddedAggregateIsNullUntilEarlierRowsHaveLeft) {
  const auto added = [](const std::string& stage, int stop, int end) {
    return keyed(stage + " s = sum(n) | select s", stage + " s = sum(n), x = sum(m) | select s, x",
                 stop, end)
        .rows;
  };
  EXPECT_EQ(added("rolling 3", 4, 8), (Lines{"9,", "12,", "15,1500", "18,1800"}));
  EXPECT_EQ(added("rolling 3s closed left", 4, 9),
            (Lines{"6,", "9,", "12,", "15,1500", "18,1800"}));
  EXPECT_EQ(added("rolling all", 2, 4), (Lines{"3,", "6,"}));
  EXPECT_EQ(added("window count 3 slide 1", 4, 7), (Lines{"9,", "12,", "15,1500"}));
  EXPECT_EQ(added("window hop 4s slide 2s", 5, 10), (Lines{"14,", "22,", "30,3000", "17,1700"}));
  EXPECT_EQ(added("window session 5s", 2, 4), Lines{"6,"});
  EXPECT_EQ(upgrade("rolling 3 s = sum(n) | select s",
                    "rolling 3 s = sum(n), x = max(m) | select s, x", 4, 7)
                .rows,
            (Lines{"9,", "12,", "15,600"}));
  EXPECT_EQ(keyed("rolling 2 p = previous(n) | select p",
                  "rolling 2 p = previous(n), s = sum(n) | select p, s", 3, 6)
                .rows,
            (Lines{"2,", "3,7", "4,9"}));
}

TEST(Upgrade, RowsThatWaitWithoutTheNewColumnCountAsEarlierOnes) {
  const std::string head = "time ts lag 2s | key by k | rolling 2s s = sum(n)";
  const Upgraded done = upgrade(head + " | select s", head + ", x = sum(m) | select s, x", 5, 8);
  EXPECT_EQ(done.rows, (Lines{"5,", "7,", "9,", "11,1100", "13,1300"}));
  EXPECT_TRUE(says(done, "adds the column `m`, which is null in the rows that it holds"))
      << done.report;
}

TEST(Upgrade, AnAddedAggregateIsWorkedOutFromStoredRows) {
  EXPECT_EQ(keyed("rolling 3 d = count_distinct(n) | select d",
                  "rolling 3 s = sum(n), q = median(n), t = string_agg(n, \"+\"), c = count() | "
                  "select s, q, t, c",
                  4, 6)
                .rows,
            (Lines{"9,3.000000,2+3+4,3", "12,4.000000,3+4+5,3"}));
  for (const std::string stage : {"window tumble 2s each", "window count 2 slide 2 each"}) {
    EXPECT_EQ(
        keyed(stage + " | select n", stage + " s = sum(n), x = max(m) | select n, s, x", 3, 4).rows,
        (Lines{"2,5,", "3,5,"}))
        << stage;
  }
}

TEST(Upgrade, SlicesBecomeWindowsAndBack) {
  const std::string sliced = "window hop 4s slide 2s s = sum(n) | select s";
  const std::string collecting =
      "window hop 4s slide 2s s = sum(n), d = count_distinct(n) | select s, d";
  EXPECT_EQ(keyed(sliced, collecting, 5, 8).rows, (Lines{"14,", "22,", "13,2"}));
  EXPECT_EQ(keyed(collecting, sliced, 5, 8).rows, (Lines{"14", "22", "13"}));
}

TEST(Upgrade, TriggersAndTheirVariablesGoByName) {
  const auto query = [](const char* state, const char* triggers) {
    return fmt::format(
        "{}window global trigger {} s = sum(n) | select s\n"
        "trigger third() {{ {} on element {{ seen += 1; if seen == 3 {{ fire }} }} }}",
        kKeyed, triggers, state);
  };
  const Upgraded done =
      upgrade(query("state old: int; state seen: int = 0", "every(5s) or third()"),
              query("state seen: int = 0; state fresh: int", "third() or every(5s)"), 2, 6);
  EXPECT_EQ(done.rows, (Lines{"3", "10", "15"}));
  EXPECT_TRUE(says(done, "adds `third.fresh`, which starts empty")) << done.report;
  EXPECT_TRUE(says(done, "drops `third.old`"));
}

TEST(Upgrade, ExpiryCanBeAdded) {
  Job old("time ts | key by k | rolling all s = sum(n) | select s");
  old.push(0, 3);
  pull_all(old.instance);
  Job job("time ts | key by k expire 5s | rolling all s = sum(n) | select s");
  job.instance.restore(old.instance.snapshot(), Options().upgrade());
  job.push(4, 5);
  job.push(20, 21);
  EXPECT_EQ(job.finish(), (Lines{"7", "20"}));
}

TEST(Upgrade, AMoreLenientLagReopensNoWindow) {
  Job old("time ts | window tumble 2s s = sum(n) | select s");
  old.push(0, 5);
  pull_all(old.instance);
  Job job("time ts lag 1m | window tumble 2s s = sum(n) | select s");
  job.instance.restore(old.instance.snapshot(), Options().upgrade());
  job.push(7, 8);
  job.push(3, 6);
  EXPECT_EQ(job.finish(), (Lines{"13", "7"}));
  EXPECT_EQ(job.instance.stats().dropped_late_rows, 1U);
}

TEST(Upgrade, AnAddedStageStartsEmpty) {
  const Upgraded done =
      keyed("window tumble 2s s = sum(n) | select s",
            "window tumble 2s s = sum(n) | rolling all t = sum(s) | select s, t", 3, 6);
  EXPECT_EQ(done.rows, (Lines{"5,5", "9,14"}));
  EXPECT_TRUE(says(done, "adds `rolling all`, which starts empty")) << done.report;
}

TEST(Upgrade, AChangedStageMustBeDiscarded) {
  const std::string before = "time ts | key by k | window tumble 4s s = sum(n) | select s";
  for (const auto& [after, words] : std::vector<std::pair<std::string, const char*>>{
           {"time ts | key by k | window tumble 8s s = sum(n)", "is now `window tumble 8s by k`"},
           {"time ts | key by m | window tumble 4s s = sum(n)", "is now `window tumble 4s by m`"},
           {"time ts | key by k | window session 4s s = sum(n)", "is now `window session 4s by k`"},
           {"time ts | select n", "is gone"},
           {"time ts | key by k | window tumble 4s s = sum(n) | key by k | window tumble 4s t = "
            "sum(s)",
            "more than one way"},
           {"time ts | let k = length(k) | key by k | window tumble 4s s = sum(n)",
            "was string, and int cannot"}}) {
    EXPECT_FAILS(upgrade(before, after, 2, 4), FLOWJIT_BAD_SNAPSHOT, words);
    EXPECT_NE(failure_of([&] { upgrade(before, after, 2, 4); }).find("discard(options, "),
              std::string::npos)
        << after;
    EXPECT_TRUE(says(upgrade(before, after, 2, 4, {2}), "drops stage 2, `window tumble 4s by k`"))
        << after;
  }
  EXPECT_FAILS(upgrade(before, before, 2, 4, {7}), FLOWJIT_BAD_SNAPSHOT, "no stage 7");
}

TEST(Upgrade, RowsThatWereLeftOutCannotBeAskedFor) {
  const std::string each = "window tumble 4s each top = max(n) | ";
  EXPECT_EQ(
      keyed(each + "where n == top | select n", each + "where n == top and n > 0 | select n", 2, 4)
          .rows,
      Lines{"3"});
  EXPECT_FAILS(keyed(each + "where n == top | select n", each + "where n < top | select n", 2, 4),
               FLOWJIT_BAD_SNAPSHOT, "has not kept the rows that are not at `max(n)`");
  EXPECT_EQ(upgrade("sort by m desc | where n > 1 | select n",
                    "sort by m desc | where n < 2 | select n", 3, 4)
                .rows,
            (Lines{"1", "0"}));
}

TEST(Upgrade, ATableIsReadAgainOnlyIfItMustBe) {
  const auto program = [](const char* stages) {
    return Program(fmt::format(
        "input e(k: int)\ntable t(k: int, a: int, b: int)\nfrom e | join t on k == t.k | {}",
        stages));
  };
  const Program before = program("where a > 100 | select a");
  Instance old(before);
  old.push_row(Inlet{1}, 1, 10, 20);
  old.finish(1);

  Instance kept(program("select a"));
  EXPECT_EQ(kept.restore(old.snapshot(), Options().upgrade()).find("reads the table"),
            std::string::npos);
  kept.push_row(1);
  EXPECT_EQ(pull_all(kept), Lines{"10"});

  Instance reading(program("select a, b"));
  EXPECT_NE(reading.restore(old.snapshot(), Options().upgrade()).find("reads the table t"),
            std::string::npos);
  reading.push_row(1);
  reading.push_row(Inlet{1}, 1, 10, 20);
  reading.finish(1);
  EXPECT_EQ(pull_all(reading), Lines{"10,20"});
}

TEST(Upgrade, WithoutItARefusalSaysWhetherItWouldWork) {
  Job old("window count 5 sum(n)");
  old.push(0, 2);
  EXPECT_FAILS(Job("window count 6 sum(n)").instance.restore(old.instance.snapshot()),
               FLOWJIT_BAD_SNAPSHOT, "FLOWJIT_UPGRADE would work");
  EXPECT_FAILS(Job("rolling 5 sum(n)").instance.restore(old.instance.snapshot()),
               FLOWJIT_BAD_SNAPSHOT, "FLOWJIT_UPGRADE alone would not work");
}

}  // namespace
}  // namespace flowjit::testing
