// Nothing here is timed: with a walk along every path, these would never end.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "flowjit/frames.h"
#include "tests/api/results.h"

namespace flowjit::testing {
namespace {

constexpr int kDiamonds = 60;

// Each `step` makes the stream s{1} from s{0}, along two paths.
std::string diamonds(const char* step) {
  std::string query = "from rows | time ts | into s0\n";
  for (int at = 0; at < kDiamonds; ++at) query += fmt::format(fmt::runtime(step), at, at + 1);
  return query +
         fmt::format("from s{} | where x > 0 | key by x | window tumble 1s n = count()", kDiamonds);
}

void expect_planned(const std::string& text) {
  const Query query(text);
  EXPECT_EQ(query.check().status(), FLOWJIT_OK);  // With the columns still unknown.
  Options options;
  options.column("ts", {FLOWJIT_TIME, 0}, "rows").column("x", {FLOWJIT_INT, 0}, "rows");
  options.column(FLOWJIT_ROW_NUMBER, {FLOWJIT_INT, 0}, "rows").set(FLOWJIT_FOLLOW_COLUMNS);
  const Program program(query, options.set(FLOWJIT_INTERPRET));
  EXPECT_NE(program.explain(FLOWJIT_PHYSICAL_PLAN).find("count()"), std::string::npos);
  Instance instance(program);
  instance.finish();
  EXPECT_EQ(pull_all(instance), Lines());
}

TEST(LargeQuery, DiamondsOfUnions) {
  expect_planned(diamonds("from s{0} | where x != {0} | union s{0} | into s{1}\n"));
}

TEST(LargeQuery, DiamondsOfJoins) {
  expect_planned(
      diamonds("from s{0} | join s{0} on x == s{0}.x asof | select ts, x = s{0}.x | into s{1}\n"));
}

TEST(LargeQuery, DiamondsOfJoinsOfUnknownColumns) {
  const Query query(diamonds("from s{0} | join s{0} on x == s{0}.x asof | into s{1}\n"));
  EXPECT_EQ(query.check().status(), FLOWJIT_OK);
}

// Its draft is optimized on the way, in the middle of a window.
TEST(LargeQuery, GoesOnAsItsCodeIsReplaced) {
  constexpr int64_t kSums = 250;
  constexpr int64_t kRows = 150'000;
  std::string query = "input rows(x: int) window count 100000 n = count()";
  Lines expected{"100000", "50000"};
  for (int64_t sum = 0; sum < kSums; ++sum) {
    query += fmt::format(", s{0} = sum(x + {0})", sum);
    expected[0] += fmt::format(",{}", 100'000 * (1 + sum));
    expected[1] += fmt::format(",{}", 50'000 * (1 + sum));
  }
  Instance instance{Program(query)};
  for (int64_t row = 0; row < kRows; ++row) instance.push_row(1);
  instance.finish();
  EXPECT_EQ(pull_all(instance), expected);
}

TEST(LargeQuery, ASelectCanRenameTheWidestInput) {
  constexpr int kColumns = 20'000;
  Options options;
  std::string query = "select ";
  for (int at = 0; at < kColumns; ++at) {
    options.column(fmt::format("c{}", at), {FLOWJIT_INT, 0});
    query += fmt::format("{}d{} = c{}", at == 0 ? "" : ", ", at, at);
  }
  EXPECT_EQ(Program(query, options.set(FLOWJIT_INTERPRET)).outputs()[0]->column_count, kColumns);
}

}  // namespace
}  // namespace flowjit::testing
