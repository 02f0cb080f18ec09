// When an `asof` join answers, and that the order of pushes does not show in what it answers.

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "tests/api/results.h"

namespace flowjit::testing {
namespace {

std::string priced(const std::string& quote_stages) {
  return "input trades(ts: time, k: int) input quotes(ts: time, k: int, bid: int)\n"
         "from quotes | time ts " +
         quote_stages +
         " | into q\n"
         "from trades | time ts lag 1s | left join q on k == q.k asof | select ts, bid";
}

class Asof : public ::testing::TestWithParam<bool> {
 protected:
  Program compile(const std::string& query) {
    return Program(query, Options().set(FLOWJIT_INTERPRET, GetParam()));
  }
};

INSTANTIATE_TEST_SUITE_P(Interpreted, Asof, ::testing::Bool());

// Late rows make the answer depend on when it is given, so this shows that moment to be fixed.
TEST_P(Asof, AnswersDoNotDependOnHowPushesInterleave) {
  const Program program = compile(priced("lag 2s"));
  const Inlet inlets[] = {{0, 0}, {1, 0}, {1, 1}};
  for (unsigned seed = 0; seed < 20; ++seed) {
    std::mt19937 random(seed);
    const size_t lanes = 2 + seed % 2;
    std::vector<std::vector<int>> times(lanes);
    std::vector<size_t> turns;
    for (int row = 0; row < 90; ++row) {
      turns.push_back(random() % lanes);
      times[turns.back()].push_back(10 + row - static_cast<int>(random() % 8));
    }
    Lines first;
    for (int shuffle = 0; shuffle < 8; ++shuffle) {
      Instance instance(program);
      instance.set_partitions(1, lanes - 1);
      std::vector<size_t> next(lanes);
      for (const size_t lane : turns) {
        const int time = times[lane][next[lane]++];
        lane == 0 ? instance.push_row(at(time), time % 3)
                  : instance.push_row(inlets[lane], at(time), time % 3, time);
      }
      instance.finish();
      const Lines lines = pull_all(instance);
      if (shuffle == 0) first = lines;
      ASSERT_FALSE(lines.empty());
      EXPECT_EQ(lines, first) << "seed " << seed;
      std::ranges::shuffle(turns, random);
    }
  }
}

TEST_P(Asof, ItWaitsForEveryPartitionAndMovesNoWatermark) {
  Instance instance(compile(priced("")));
  instance.set_partitions(1, 2);
  instance.push_row(Inlet{1, 0}, at(0), 1, 100);
  instance.push_row(Inlet{1, 0}, at(9), 1, 109);
  for (const int second : {1, 5, 7}) instance.push_row(at(second), 1);
  EXPECT_EQ(pull_all(instance), Lines{});
  instance.push_row(Inlet{1, 1}, at(8), 1, 108);
  EXPECT_EQ(pull_all(instance), (Lines{"1,100", "5,100"}));
  EXPECT_LT(instance.stats().inputs[1]->watermark, at(0).time_since_epoch().count());
}

TEST_P(Asof, ItDoesNotGoByARowThatMayBeRejected) {
  Options options;
  Instance instance(compile(priced("| let bid = bid * 2")), options.set(FLOWJIT_KEEP_REJECTS));
  instance.push_row(Inlet{1}, at(0), 1, 1);
  instance.push_row(Inlet{1}, at(9), 1, INT64_MAX);
  instance.push_row(Inlet{1}, at(3), 1, 3);
  for (const int second : {5, 7}) instance.push_row(at(second), 1);
  instance.finish();
  EXPECT_EQ(pull_all(instance), (Lines{"5,6", "7,6"}));
}

}  // namespace
}  // namespace flowjit::testing
