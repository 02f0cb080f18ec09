#include <gtest/gtest.h>

#include "tests/api/results.h"

namespace flowjit::testing {
namespace {

using std::chrono::nanoseconds;

constexpr NanoTimestamp kTick{nanoseconds(1'700'000'000'000'000'101)};
constexpr flowjit_value kFineValue{{FLOWJIT_TIME_NS, 0}, {1'700'000'000'000'000'101}};

Options by_hand() { return std::move(Options().manual_clock()); }

TEST(Precision, OwnCallsStayInMicroseconds) {
  const Program program(
      "precision ns | input d(ts: time) | time ts idle 1s | window tumble 1us count()");
  Instance instance(program, by_hand());
  instance.advance_clock(Timestamp(Duration(5)));
  instance.push_row(kTick);
  const flowjit_input_stats& stats = *instance.stats().inputs[0];
  EXPECT_EQ(stats.greatest_time, 1'700'000'000'000'000);
  EXPECT_EQ(stats.greatest_time_ns, 1'700'000'000'000'000'101);
  EXPECT_EQ(flowjit_next_deadline(instance.handle()), 1'000'005);
  EXPECT_EQ(flowjit_next_deadline_ns(instance.handle()), 1'000'005'000);
  instance.advance_watermark_ns(kTick + nanoseconds(897));
  EXPECT_FALSE(instance.pull());
  instance.advance_watermark(Timestamp(Duration(1'700'000'000'000'001)));
  EXPECT_EQ(instance.pull()->get<Timestamp>(0, "window_end"),
            Timestamp(Duration(1'700'000'000'000'001)));
}

TEST(Precision, AValueThatWouldLoseDigitsIsABadRowUnlessAsked) {
  const auto pushed = [](const std::string& precision) {
    Instance instance(Program(precision + " input d(ts: time) | select ts"));
    instance.push_row(kFineValue);
    return instance.pull()->get<NanoTimestamp>(0, "ts");
  };
  EXPECT_EQ(pushed("precision ns"), kTick);
  EXPECT_EQ(pushed("precision us"), kTick - nanoseconds(101));
  EXPECT_THROW(pushed(""), Error);
}

TEST(Precision, AColumnOfNanosecondsSetsItAndASnapshotKeepsIt) {
  const std::string query = "time ts | window global last = max(ts)";
  Instance first(Program(query, Options().column("ts", kFineValue.type)));
  first.push_row(kTick);
  const std::string snapshot = first.snapshot();
  Instance second(Program(query, Options().schemas_from_snapshot(snapshot)));
  second.restore(snapshot);
  second.finish();
  const std::optional<Rows> rows = second.pull();
  EXPECT_EQ(rows->get<NanoTimestamp>(0, "last"), kTick);
  EXPECT_THROW(rows->get<Timestamp>(0, "last"), std::invalid_argument);
  Instance coarse(Program(query, Options().column("ts", {FLOWJIT_TIME, 0})));
  EXPECT_THROW(coarse.restore(snapshot), Error);
}

TEST(Precision, FunctionsGetTheUnitThatTheyTake) {
  Options options;
  options.function("later", [](NanoTimestamp time) { return time + nanoseconds(1); })
      .function("twice", [](Duration span) { return 2 * span; });
  Instance instance(
      Program("precision ns | input d(ts: time) | select t = later(ts) + twice(1us)", options));
  instance.push_row(kTick);
  EXPECT_EQ(instance.pull()->get<NanoTimestamp>(0, "t"), kTick + nanoseconds(2001));
}

TEST(LocalTimes, TheSecondPassOutlastsASnapshot) {
  const Program program(
      R"(zone "Europe/Berlin" input d(ts: time) | select minute = to_epoch(ts, 1m) % 1440)");
  Instance first(program);
  first.push_row("2024-10-27 02:45");
  EXPECT_NE(std::string(first.stats().time_notice), "");
  first.push_row("2024-10-27 02:00");
  Instance second(program);
  second.restore(first.snapshot());
  second.push_row("2024-10-27 02:15");
  EXPECT_EQ(pull_all(second), (Lines{"45", "60", "75"}));
  EXPECT_STREQ(second.stats().time_notice, "");
}

}  // namespace
}  // namespace flowjit::testing
