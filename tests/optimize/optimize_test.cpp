#include "compiler/optimize/optimize.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "compiler/optimize/verify.h"
#include "compiler/plan/print.h"
#include "tests/optimize/harness.h"

namespace flowjit::optimize {
namespace {

using plan::Plan;

Plan optimized(Plan plan) {
  run_passes(plan, {.verify = true});
  return plan;
}

std::string used_columns(const std::string& stages) {
  const Plan plan = optimized(plan_of("from a | " + stages));
  std::string used;
  for (const plan::InputColumn& column : plan.inputs[1].columns) {
    if (column.used) used += column.name;
  }
  return used;
}

void expect_same_behaviour(const std::string& query) {
  const Plan original = plan_of(query);
  const std::string expected = behaviour(original);
  EXPECT_EQ(behaviour(optimized(original)), expected) << query;
  for (const Pass& pass : passes()) {
    Plan plan = original;
    if (!pass.run(plan)) continue;
    ASSERT_EQ(find_fault(plan), std::nullopt) << pass.name << " on " << query;
    EXPECT_EQ(behaviour(plan), expected) << pass.name << " on " << query;
  }
}

constexpr bool kChanges = true;
constexpr bool kLeaves = false;

// Each query follows "from a".
void expect_pass(std::string_view name, const std::vector<std::pair<bool, std::string>>& cases) {
  const Pass& pass = *std::ranges::find(passes(), name, &Pass::name);
  for (const auto& [changes, stages] : cases) {
    const std::string query = "from b | time ts lag 1s | into other\nfrom a | " + stages;
    Plan plan = plan_of(query);
    const std::string before = plan::print(plan);
    EXPECT_EQ(pass.run(plan), changes) << stages << "\n" << plan::print(plan);
    EXPECT_TRUE(changes || plan::print(plan) == before) << stages;
    expect_same_behaviour(query);
  }
}

TEST(Optimize, FoldsConstants) {
  expect_pass("fold-constants", {{kChanges, "where true or x * x > 0"},
                                 {kChanges, "select y = f > 0 and false"},
                                 {kChanges, "select y = if 1 > 2 then x * x else 5 ?? x"},
                                 {kChanges, "select y = f + null"},
                                 {kLeaves, "select y = x * x > 0 and false"},
                                 {kLeaves, "select y = x * x + null"}});
}

TEST(Optimize, MergesAggregates) {
  expect_pass(
      "merge-aggregates",
      {{kChanges, "window count 3 y = sum(f) / count(), z = ewma(f, 0.5), n = ewma(f, 0.5)"},
       {kChanges, "rolling 3 y = previous(x), z = previous(x, 2), w = previous(x, 1)"},
       {kLeaves, "window count 3 y = sum(f), z = sum(f where x > 0)"},
       {kLeaves, "window count 3 y = ewma(f, 0.5), z = ewma(f, 0.25)"},
       {kLeaves, "window count 3 y = quantile(f, 0.5), z = quantile(f, 0.25)"}});
}

TEST(Optimize, PushesFiltersOnlyWhereTheyHideNothing) {
  expect_pass("push-filters",
              {{kChanges, "let u = upper(s) | where x > 0"},
               {kChanges, "let u = upper(s), y = x * x | where y > 1"},
               {kChanges, "sort by f | where x > 0"},
               {kChanges, "distinct k | where k > 1"},
               {kChanges, "time ts lag 1s | union other | where x > 0"},
               {kChanges, "join t on k == t.k | where x > 0 and v > 0 and x > v"},
               {kChanges, "left join t on k == t.k | where x > 0"},
               {kLeaves, "time ts lag 1s | where x > 0 | window tumble 5s count()"},
               {kLeaves, "let y = x * x | where k > 0"},
               {kLeaves, "time ts lag 1s | sort by ts | where x > 0"},
               {kLeaves, "time ts lag 1s | sort by f | where second(row_time()) > 9"},
               {kLeaves, "distinct k | where x > 0"},
               {kLeaves, "limit 5 | where x > 0"},
               {kLeaves, "left join t on k == t.k | where v is null"},
               {kLeaves, "join t on k == t.k | where x * x > 0"},
               {kLeaves, "join t on k == t.k and x * x > v | where f > 0"},
               {kLeaves, "time ts lag 1s | join other on k == other.k asof | where x > 0"}});
}

TEST(Optimize, SharesExpressions) {
  expect_pass("share-expressions",
              {{kChanges, "where int(s) > 0 | select y = int(s) + 1"},
               {kChanges, "select y = x * x, z = if k > 1 then x * x else 0"},
               {kChanges, "window count 3 y = sum(f * f), z = max(f * f)"},
               {kLeaves, "where k > 1 and int(s) > 0 | select y = if k > 2 then int(s) else 0"},
               {kLeaves, "select y = x * x + int(s) + int(s)"},
               {kLeaves, "window count 3 y = sum(int(s) where k > 1), z = max(int(s) where k > 2)"},
               {kLeaves, "let y = second(row_time()) | time ts | let z = second(row_time())"}});
}

TEST(Optimize, DropsReorders) {
  expect_pass(
      "drop-reorders",
      {{kChanges, "time ts lag 2s | rolling 3 y = sum(f) | where y > 0 | rolling 5s max(y)"},
       {kLeaves, "time ts lag 2s | rolling 3 y = sum(f)"},
       {kLeaves, "time ts lag 2s | sort by ts | time ts - f * 1s lag 1s | rolling 3 max(f)"}});
}

TEST(Optimize, PrunesColumnsButNotFailures) {
  EXPECT_EQ(used_columns("window count 3 m = max(upper(s)), y = sum(x), z = avg(f) | select z"),
            "xf");
  // An unreadable x is a bad row without the optimizer, so it must be one with it.
  EXPECT_EQ(used_columns("where true or x > 0 | select f"), "xf");
  expect_pass("prune-columns",
              {{kChanges, "rolling 3 y = max(f), z = previous(s), w = min(f) | select w"},
               {kChanges, "join t on k == t.k | let y = v > 0 | select x"},
               {kLeaves, "let y = int(s) | select x"}});
}

TEST(Optimize, ListsThePassesThatChangedThePlan) {
  const Plan original = plan_of("from a | let u = upper(s), v = -f | where x > 0 | select u");
  Plan plan = original;
  EXPECT_EQ(run_passes(plan), (std::vector<std::string_view>{"prune-columns", "push-filters"}));
  plan = original;
  EXPECT_EQ(run_passes(plan, {.skipped = {"push-filters"}}),
            std::vector<std::string_view>{"prune-columns"});
}

TEST(Optimize, FindsAFaultInABrokenPlan) {
  Plan plan = plan_of("from a | select y = x + 1");
  for (plan::InputColumn& column : plan.inputs[1].columns) column.used = false;
  EXPECT_NE(find_fault(plan), std::nullopt);
  EXPECT_THROW(run_passes(plan, {.verify = true}), std::logic_error);
}

// Every stage here takes and gives the same columns.
TEST(Optimize, KeepsTheBehaviourOfRandomPipelines) {
  const std::vector<std::string> stages{
      "where k > 0",
      "where true",
      "where x * x > 0 or f > 0",
      "where f * f < 4 and k != 2",
      "where k == 1 or int(s) > 0",
      "where not flushed()",
      "let f = f * f, s = upper(s)",
      "let x = int(s) + x * x, k = if f > 0 then int(s) % 4 else k",
      "let y = x * x + x * x, s = s ?? \"0\"",
      "key by k | rolling 3 min_rows 1 f = avg(f * f) + avg(f * f), y = max(x) | key by ()",
      "key by k | window tumble 3s ts = max(ts), x = sum(x), f = max(f * f), s = last(s)",
      "window count 2 each y = sum(x * x), f = min(f)",
      "sort by f",
      "distinct k, x",
      "top 20 by x",
      "union other",
      "into fork@ from fork@ | where f > 0 | into part@ from fork@ | where true | union part@",
      "into twice@ from twice@ | union twice@",
      "join t on k == t.k | where v > 0 and f < 2 | let x = v",
      "left join t on k == t.k and x > v | where f < 2",
      "join other on k == other.k within 0s .. 2s | let f = other.f",
      "join other on x == other.x | where other.k > 0",
  };
  std::mt19937 random(1);
  for (int round = 0; round < 400 && !HasFailure(); ++round) {
    std::string query = "from b | time ts lag 1s | into other\nfrom a | time ts lag 2s\n";
    for (char step = 'a'; step < 'e'; ++step) {
      std::string stage = stages[random() % stages.size()];
      std::ranges::replace(stage, '@', step);
      query += stage + " | select ts, k, x, f, s\n";
    }
    expect_same_behaviour(query + (round % 2 == 0 ? "select k, f" : ""));
  }
}

}  // namespace
}  // namespace flowjit::optimize
