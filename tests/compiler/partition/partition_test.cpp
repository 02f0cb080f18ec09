#include "compiler/partition/partition.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include "compiler/optimize/optimize.h"
#include "compiler/optimize/verify.h"
#include "tests/compiler/check/checked.h"

namespace flowjit::partition {
namespace {

using Lines = std::vector<std::string>;

std::vector<Part> parts_of(const std::string& query, bool keyed_inputs = false) {
  Checked checked(query);
  if (!checked.plan) throw std::runtime_error(checked.report());
  optimize::prune_columns(*checked.plan);
  return cut(*checked.plan, keyed_inputs);
}

// Such as "1(k, v) by k": the part that feeds it, the columns that cross, and the keys.
std::string describe(const PartInput& input, const std::vector<Part>& parts) {
  if (!input.part) return fmt::format("input {}", input.index);
  const std::vector<plan::Column>& sent = parts[*input.part].plan.outputs[input.index].columns;
  Lines columns;
  Lines keys;
  for (const plan::Column& column : sent) columns.push_back(column.name);
  for (const size_t key : input.keys) keys.push_back(sent[key].name);
  return fmt::format("{}({}){}{}{}", *input.part, fmt::join(columns, ", "),
                     keys.empty() ? "" : " by ", fmt::join(keys, ", "),
                     input.follows_watermark ? "" : " off the watermark");
}

Lines layout(const std::string& query, bool keyed_inputs = false) {
  const std::vector<Part> parts = parts_of(query, keyed_inputs);
  Lines lines;
  for (const Part& part : parts) {
    Lines inputs;
    for (const PartInput& input : part.inputs) inputs.push_back(describe(input, parts));
    const char* placement =
        std::array{"local", "keyed", "single"}.at(static_cast<size_t>(part.placement));
    lines.push_back(fmt::format("{}: {}", placement, fmt::join(inputs, " and ")));
  }
  return lines;
}

TEST(Partition, StagesWithoutStateStayWithTheirInput) {
  EXPECT_EQ(layout("time ts | where v > 0 | select y = v + 1"), Lines{"local: input 0"});
}

TEST(Partition, OnlyLiveColumnsAndTheTimeCrossToAKeyedPart) {
  const std::string query = "time ts | where ok | key by k | window tumble 1m n = sum(v)";
  EXPECT_EQ(layout(query), (Lines{"local: input 0", "keyed: 0(k, v, row_time) by k"}));
  EXPECT_EQ(layout(query, true), Lines{"keyed: input 0"});
}

TEST(Partition, BothSidesOfAJoinMayBringOneColumn) {
  const Part join =
      parts_of("from rows | time ts | into all\nfrom all | join all on k == all.k within 0s .. 1s")
          .back();
  EXPECT_EQ(optimize::find_fault(join.plan), std::nullopt);
  EXPECT_NE(join.plan.inputs.at(0).name, join.plan.inputs.at(1).name);
}

TEST(Partition, MoreKeysStayButOtherKeysMove) {
  const std::string first = "key by k | rolling 3 n = sum(v) | ";
  EXPECT_EQ(layout(first + "distinct k, n | select n"),
            (Lines{"local: input 0", "keyed: 0(k, v) by k"}));
  EXPECT_EQ(layout(first + "key by () | distinct n | select n"),
            (Lines{"local: input 0", "keyed: 0(k, v) by k", "keyed: 1(n) by n"}));
}

TEST(Partition, ARollingIsReorderedByItsOwnKeys) {
  EXPECT_EQ(layout("time ts lag 1s | key by k | rolling 3 n = sum(v) | select n"),
            (Lines{"local: input 0", "keyed: 0(k, v, row_time) by k"}));
}

TEST(Partition, RowsThatWaitForTheEndLeaveTheWatermark) {
  EXPECT_EQ(layout("time ts | sort by v | distinct k | select k"),
            (Lines{"local: input 0", "single: 0(k, v, row_time)",
                   "keyed: 1(k, row_time) by k off the watermark"}));
}

TEST(Partition, EachSideOfAJoinComesByItsOwnKeys) {
  EXPECT_EQ(layout("from b | time ts | select id = k, x | into r\n"
                   "from a | time ts | join r on k == id asof | select v, r.x"),
            (Lines{"local: input 0", "local: input 1",
                   "keyed: 1(k, v, row_time) by k and 0(x, id, row_time) by id"}));
}

TEST(Partition, AUnionIsALocalPartOfItsOwn) {
  EXPECT_EQ(layout("from a | union b | select v"),
            (Lines{"local: input 0", "local: input 1", "local: 0(v) and 1(v)"}));
}

TEST(Partition, TheFlushedMarkIsLostBetweenParts) {
  const std::string window = "time ts | key by k | window tumble 1m n = sum(v) | ";
  EXPECT_FALSE(parts_of(window + "where flushed() | sort by n").back().reads_lost_flush);
  EXPECT_TRUE(parts_of(window + "sort by n | where flushed()").back().reads_lost_flush);
}

}  // namespace
}  // namespace flowjit::partition
