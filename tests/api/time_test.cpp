// How an instance orders its inputs and moves time, on both engines.

#include <gtest/gtest.h>

#include <random>

#include "embed/tools.h"
#include "tests/api/results.h"

namespace flowjit::testing {
namespace {

constexpr Inlet kSecond{1};
constexpr Inlet kOtherPartition{0, 1};

std::string counting(const std::string& time_options) {
  return "input rows(ts: time) time ts " + time_options +
         " | window tumble 10s count() | select window_start, count";
}

std::string both(const std::string& time_options, const std::string& rest = "") {
  return "input a(ts: time, id: int) input b(ts: time, id: int)\nfrom b time ts " + time_options +
         " into timed from a time ts " + time_options + " | union timed " + rest;
}

class Time : public ::testing::TestWithParam<bool> {
 protected:
  Program compile(const std::string& query) {
    return Program(query, Options().set(FLOWJIT_INTERPRET, GetParam()));
  }
  Instance start(const std::string& query) { return Instance(compile(query), options_); }

  Options options_ = std::move(Options().manual_clock());
};

INSTANTIATE_TEST_SUITE_P(Interpreted, Time, ::testing::Bool());

TEST_P(Time, TablesGoFirst) {
  Instance instance = start(
      "input orders(shop: int) table shops(id: int, region: string)\n"
      "from orders join shops on shop == shops.id | select region");
  EXPECT_EQ(instance.demand({0}), FLOWJIT_WAITING);
  EXPECT_EQ(instance.demand(kSecond), FLOWJIT_WANTED);
  instance.push_row(7);
  instance.push_row(kSecond, 7, "west");
  EXPECT_EQ(instance.stats().inputs[0]->held_rows, 1U);
  instance.finish(1);
  EXPECT_EQ(pull_all(instance), Lines{"west"});
  EXPECT_EQ(instance.demand({0}), FLOWJIT_WANTED);
  EXPECT_EQ(instance.demand(kSecond), FLOWJIT_FINISHED);
}

TEST_P(Time, MergingDoesNotDependOnHowPushesInterleave) {
  const Program program = compile(both("lag 0s", "| select id"));
  const std::vector<std::vector<int>> times{{1, 4, 4, 2, 9}, {4, 5, 8}, {0, 4, 7, 20}};
  const Inlet inlets[] = {{0, 0}, {0, 1}, {1, 0}};
  for (unsigned seed = 0; seed < 50; ++seed) {
    std::mt19937 random(seed);
    Instance instance(program);
    instance.set_partitions(0, 2);
    for (size_t next[3] = {}, ended = 0; ended < 3;) {
      const size_t lane = random() % 3;
      const size_t row = next[lane]++;
      if (row < times[lane].size()) {
        instance.push_row(inlets[lane], at(times[lane][row]), static_cast<int>(lane * 10 + row));
      } else if (row == times[lane].size()) {
        instance.finish(inlets[lane].input, inlets[lane].partition);
        ++ended;
      }
    }
    EXPECT_EQ(pull_all(instance),
              (Lines{"20", "0", "1", "2", "3", "10", "21", "11", "22", "12", "4", "23"}));
  }
}

TEST_P(Time, TheWatermarkIsThatOfTheSlowestPartition) {
  Instance instance = start(counting(""));
  instance.set_partitions(0, 2);
  for (const int second : {1, 12, 35}) instance.push_row(at(second));
  EXPECT_EQ(instance.demand({0, 0}), FLOWJIT_WAITING);
  instance.push_row(kOtherPartition, at(9));
  EXPECT_EQ(pull_all(instance), Lines{});
  instance.push_row(kOtherPartition, at(11));
  EXPECT_EQ(pull_all(instance), Lines{"0,2"});
  instance.finish(0, 1);
  EXPECT_EQ(pull_all(instance), Lines{"10,2"});
}

TEST_P(Time, IdleMovesTheWatermarkAtTheClocksPace) {
  Instance instance = start(counting("idle 5s"));
  instance.advance_clock(at(1000));
  instance.push_row(at(7));
  EXPECT_EQ(instance.next_deadline(), at(1005));
  instance.advance_clock(at(1005));
  EXPECT_EQ(instance.next_deadline(), at(1008));
  instance.advance_clock(at(1008) - Duration(1));
  EXPECT_EQ(pull_all(instance), Lines{});
  instance.advance_clock(at(1008));
  EXPECT_EQ(pull_all(instance), Lines{"0,1"});
  EXPECT_EQ(instance.next_deadline(), std::nullopt);
}

TEST_P(Time, IdleStopsTheWaitForAnEmptyPartition) {
  Instance instance = start(counting("idle 5s"));
  instance.set_partitions(0, 2);
  instance.advance_clock(at(1000));
  for (const int second : {1, 12}) instance.push_row(at(second));
  instance.advance_clock(at(1004));
  instance.push_row(at(13));
  EXPECT_EQ(pull_all(instance), Lines{});
  instance.advance_clock(at(1005));
  EXPECT_EQ(pull_all(instance), Lines{"0,1"});
  instance.push_row(at(20));
  EXPECT_EQ(pull_all(instance), Lines{"10,2"});
}

TEST_P(Time, IdleStopsTheWaitForAnInputThatNeverSpoke) {
  Instance instance = start(both("idle 5s", "| window tumble 10s count() | select count"));
  instance.advance_clock(at(1000));
  instance.advance_clock(at(1004));
  for (const int second : {1, 2, 12}) instance.push_row(at(second), 0);
  instance.advance_clock(at(1005));
  EXPECT_EQ(pull_all(instance), Lines{"2"});
}

TEST_P(Time, AnIdleInputKeepsUpWithOneThatHasGoneQuietOrEnded) {
  for (const bool ends : {false, true}) {
    Instance instance = start(both("idle 5s", "| window tumble 10s count() | select count"));
    instance.advance_clock(at(100'000));
    instance.push_row(kSecond, at(1), 0);
    for (const int second : {901, 902, 912}) instance.push_row(at(second), 0);
    if (ends) instance.finish(0);
    instance.advance_clock(at(100'005));
    EXPECT_EQ(pull_all(instance), (Lines{"1", "2"}));
  }
}

TEST_P(Time, AnIdleInputDoesNotFollowOneThatItNeverMeets) {
  Instance instance = start(
      "input a(ts: time) input b(ts: time) from a time ts into other\n"
      "from b time ts idle 5s | window tumble 1m count() | select count");
  instance.advance_clock(at(1000));
  instance.push_row(kSecond, at(1));
  instance.push_row(at(901));
  instance.advance_clock(at(1005));
  instance.push_row(kSecond, at(2));
  instance.finish();
  EXPECT_EQ(pull_all(instance), Lines{"2"});
}

TEST_P(Time, AnOutageIsTakenBackFromTheSilence) {
  Instance instance = start(counting("idle 5s"));
  const auto watermark_after = [&](int now, std::optional<std::pair<int, int>> silent) {
    const auto micros = [](int second) { return at(second).time_since_epoch().count(); };
    std::optional<Silence> silence;
    if (silent) silence = {micros(silent->first), micros(silent->second)};
    flowjit::embed::report_silences(instance.handle(), 0, {&silence, 1});
    instance.advance_clock(at(now));
    return Timestamp(Duration(instance.stats().inputs[0]->watermark + 1));
  };
  instance.advance_clock(at(1000));
  instance.push_row(at(0));
  EXPECT_EQ(watermark_after(1009, {{1000, 1007}}), at(2));
  EXPECT_EQ(watermark_after(1010, std::nullopt), at(2));
  // After 3 s of outage, 3 s of silence are needed again.
  EXPECT_EQ(watermark_after(1013, {{1010, 1013}}), at(2));
  EXPECT_EQ(watermark_after(1014, {{1010, 1014}}), at(3));
  // And never more than `idle`.
  EXPECT_EQ(watermark_after(2006, {{2000, 2006}}), at(4));
}

TEST_P(Time, ArrivalTimeHasADeadline) {
  Instance instance = start("input rows(x: int) window tumble 10s count() | select count");
  instance.advance_clock(at(1003));
  instance.push_row(1);
  EXPECT_EQ(instance.next_deadline(), at(1010));
  instance.advance_clock(at(1010));
  EXPECT_EQ(pull_all(instance), Lines{"1"});
}

TEST_P(Time, AQuietInputsWatermarkLetsTheOthersRowsGo) {
  Instance instance = start(both("", "| select id"));
  instance.push_row(at(5), 1);
  instance.push_row(at(15), 2);
  instance.advance_watermark(at(10), 1);
  EXPECT_EQ(pull_all(instance), Lines{"1"});
}

TEST_P(Time, TheHostCanOwnTheWatermark) {
  options_.set(FLOWJIT_HOST_WATERMARK);
  Instance instance = start(counting(""));
  for (const int second : {25, 1}) instance.push_row(at(second));
  EXPECT_EQ(pull_all(instance), Lines{});
  instance.advance_watermark(at(10));
  EXPECT_EQ(pull_all(instance), Lines{"0,1"});
  instance.advance_watermark(Timestamp::max());
  EXPECT_EQ(pull_all(instance), Lines{"20,1"});
}

TEST_P(Time, SortingIsStableAndKeepsLabels) {
  options_.set(FLOWJIT_SORT_INPUTS);
  Instance instance = start("input rows(ts: time, x: int) time ts | select y = x * 2");
  instance.push_row(at(9), INT64_MAX);
  instance.push_row(at(5), 1);
  instance.push_row(at(2), 2);
  instance.push_row(at(5), 3);
  EXPECT_FAILS(instance.finish(), FLOWJIT_BAD_DATA, "row 1 of rows");
  EXPECT_EQ(pull_all(instance), (Lines{"4", "2", "6"}));
}

TEST_P(Time, LateRowsNameTheLagThatWouldKeepThem) {
  Instance strict = start(counting(""));
  strict.push_row(at(25));
  EXPECT_FAILS(strict.push_row(at(8)), FLOWJIT_BAD_DATA, "`lag 17s`");

  Instance lenient = start(counting("lag 2s"));
  for (const int second : {25, 8, 5, 9}) lenient.push_row(at(second));
  EXPECT_STREQ(lenient.stats().late_notice,
               "3 late rows were dropped; `lag 20s` would have kept them all");
}

TEST_P(Time, ARowFarAheadIsNamedAndTheLagIsRoundedUp) {
  constexpr int kYear = 365 * 86'400;
  Instance strict = start(counting(""));
  for (const int second : {1, kYear}) strict.push_row(at(second));
  EXPECT_FAILS(strict.push_row(at(2)), FLOWJIT_BAD_DATA, "hint: row 2 of rows moved time far");

  Instance lenient = start(counting("lag 2s"));
  for (const int second : {1, 2, kYear, kYear + 7200, 3, 4}) lenient.push_row(at(second));
  const std::string notice = lenient.stats().late_notice;
  EXPECT_TRUE(notice.starts_with("2 late rows were dropped: row 3 of rows moved")) << notice;
  EXPECT_TRUE(notice.ends_with("`lag 400d` would have kept them all")) << notice;

  Instance hourly = start(counting("lag 2s"));
  for (const int second : {0, 3600, 7200, 14'400, 10'677}) hourly.push_row(at(second));
  EXPECT_STREQ(hourly.stats().late_notice, "1 late row was dropped; `lag 2h` would have kept it");
}

TEST_P(Time, ALateRowThatWouldStopTheRunIsRejectedOnce) {
  options_.set(FLOWJIT_KEEP_REJECTS);
  Instance instance = start(
      "input rows(ts: time) from rows | time ts | into timed\n"
      "from timed | window tumble 5s n = count() | select n | into short\n"
      "from timed | window tumble 10s n = count() | select n | union short");
  for (const int second : {25, 8}) instance.push_row(at(second));
  const flowjit_reject* reject = instance.pull_reject();
  ASSERT_NE(reject, nullptr);
  EXPECT_EQ(reject->label, 2);
  EXPECT_TRUE(std::string_view(reject->reason).starts_with("the row is late"));
  EXPECT_EQ(instance.pull_reject(), nullptr);
  instance.finish();
  EXPECT_EQ(pull_all(instance), (Lines{"1", "1"}));
}

TEST_P(Time, NothingAfterALimitCounts) {
  Instance instance = start("input rows(x: int) select y = x * 2 | limit 1");
  constexpr struct Row {
    int64_t x;
  } rows[] = {{1}, {INT64_MAX}};
  instance.push(Fields{Field{"x", &Row::x}}, rows);
  EXPECT_EQ(instance.demand(), FLOWJIT_SATISFIED);
  EXPECT_EQ(pull_all(instance), Lines{"2"});
}

}  // namespace
}  // namespace flowjit::testing
