#include <gtest/gtest.h>

#include "compiler/plan/print.h"
#include "tests/compiler/check/checked.h"

namespace flowjit {
namespace {

using Pairs = std::vector<std::pair<std::string, std::string>>;

TEST(Expressions, HaveTheirTypesPrecedenceAndConversions) {
  for (const auto& [written, expected] : Pairs{
           {"1 + 2 * 3 - -7 // 2", "int 11"},
           {"v / 2", "float float(v) / 2.0"},
           {"amount * 1.19", "decimal(4) amount * 1.19"},
           {"amount * (1 + 0.190)", "decimal(5) amount * 1.190"},
           {"amount + 1e-3", "decimal(3) decimal(amount, 3) + 0.001"},
           {"amount + x", "float float(amount) + x"},
           {"2 * 1h + ts", "time ts + 2h"},
           {"ts - \"2024-01-01\"", "duration ts - \"2024-01-01T00:00:00Z\""},
           {"not v ?? 0 + 1 > 2 or ok and ok", "bool not v ?? 1 > 2 or ok and ok"},
           {"1 + if ok then 1 else 2 + v", "int 1 + (if ok then 1 else 2 + v)"},
           {"v not in (1, 2)", "bool not (v == 1 or v == 2)"},
           {"if ok then null else 2.5", "float if ok then null else 2.5"},
           {"null or true", "bool true"},
           {"null and true", "bool null"},
           {"-9223372036854775808", "int -9223372036854775808"},
           {R"(f"{{{1_000 + 1}}} \u00e9\ud83d\ude00")", "string \"{1001} é😀\""},
           {R"(r"\d")", R"(string "\\d")"},
           {"floor(\"2024-02-10\", 1mo)", "time \"2024-02-01T00:00:00Z\""},
           {"twice(`v`)", "int 2 * v"},
       }) {
    const Checked checked("import \"lib.flow\" select a = " + written);
    ASSERT_TRUE(checked.plan) << checked.report();
    const auto& value =
        *std::get<plan::Compute>(checked.plan->stages[1].operation).definitions[0].value;
    EXPECT_EQ(type_name(value.type) + " " + plan::print(value, *checked.plan), expected);
  }
}

TEST(Outputs, HaveTheirNamesAndTypes) {
  for (const auto& [query, expected] : Pairs{
           {"select V, bid.price", "V: int, price: int"},
           {"select k, v let k = 1, w = k", "k: int, v: int, w: int"},
           {"select v = k, k = v, w = k", "v: string, k: int, w: string"},
           {"key by k let k = 1 select v window global sum(v), count()",
            "k: string, sum_v: int, count: int"},
           {"select v window count 2 each v = avg(v), fire = count()", "v: float, fire: int"},
           {"select where = v, select = v where where > select select where", "where: int"},
           {"select v window tumble 1s each limit 1",
            "v: int, window_start: time, window_end: time"},
           {"select rank = k, v top 1 by v", "v: int, rank: int"},
           {"table t() from t select k, x into u from a select K, v join u on k == u.k",
            "K: string, v: int, u_k: string, x: float"},
           {"from a select v = x, ok into u from a select k, v union u",
            "k: string, v: float, ok: bool"},
           {"from later select v from a into later", "v: int"},
           {"window global m = median(ts - ts)", "m: duration"},
           {"trigger every_rows() { } fn sum(a) = a window count 2 n = count() select n = sum(n)",
            "n: int"},
       }) {
    EXPECT_EQ(Checked(query).columns(), expected) << query;
  }
}

TEST(Schemas, SpellColumnsAsTheQueryDoes) {
  const Schema shouted{{{"ID", kInt}, {"Amount", kFloat}, {"Note", kString}}};
  EXPECT_EQ(Checked("input e(id: string) let amount = amount * 2", shouted).columns(),
            "id: string, amount: float, Note: string");
}

TEST(Schemas, GiveBlankColumnsTheTypesTheirUsesNeed) {
  const std::string query = "time t where b let c = v select t, age = t - born, s = c * 2, k";
  const std::string expected = "t: time, age: duration, s: float, k: string";
  EXPECT_EQ(Checked(query, Schema{{{"t"}, {"born"}, {"b"}, {"v"}, {"k"}}}).columns(), expected);
  EXPECT_EQ(Checked(query, Schema{.open = true}).columns(), expected);
}

std::string stages(const std::string& query) {
  const Checked checked(query);
  if (!checked.plan) return checked.report();
  std::string text;
  for (const auto& stage : checked.plan->stages)
    text += plan::summarize(stage, *checked.plan) + "; ";
  return text;
}

TEST(Stages, FollowFromTimeAndLateness) {
  EXPECT_EQ(stages("rolling 2 sum(v)"), "input; rolling 2 min_rows 2; output; ");
  EXPECT_EQ(stages("time ts lag 0s key by k rolling 1m sum(v)"),
            "input; time ts lag 0s; reorder by time, late rows dropped; rolling 1m min_rows 1 by "
            "k; output; ");
  EXPECT_EQ(stages("time ts sort by ts late into l"),
            "input; time ts; reorder by time, late rows diverted; output; ");
  EXPECT_EQ(stages("time ts sort by ts desc"), "input; time ts; sort by ts desc; output; ");
  EXPECT_EQ(stages("from a limit 1 into unwanted from a where ok"), "input a; where ok; output; ");
}

TEST(Inputs, AreKnownBeforeTheData) {
  const Checked checked("table t(k: string) from b where ok time ts join t on k == t.k select t_v");
  ASSERT_TRUE(checked.plan) << checked.report();
  EXPECT_TRUE(checked.query.inputs.at(0).is_table);
  EXPECT_EQ(checked.query.inputs.at(1).name, "b");
  EXPECT_EQ(checked.query.mentioned_columns,
            (std::vector<std::string>{"k", "ok", "t.k", "t_v", "ts", "v"}));
  EXPECT_FALSE(checked.query.passes_columns_through);

  std::string used;
  for (const auto& input : checked.plan->inputs) {
    for (const auto& column : input.columns)
      used += column.used ? input.name + "." + column.name + " " : "";
    EXPECT_EQ(input.time_stage.has_value(), input.name == "b");
  }
  EXPECT_EQ(used, "t.k t.v b.ts b.k b.ok ");
}

TEST(Params, TakeTextOfTheirType) {
  const std::string text =
      "param d: duration = 1h # size\nwindow  tumble d|limit 1 test \"t\" { end expect nothing }";
  EXPECT_EQ(canonical_form(parse_query({"q", text, {{"d", "3mo"}}})),
            (std::vector<std::string>{"param d: duration = 3mo", "window tumble d", "limit 1"}));
  EXPECT_EQ(parse_query({"q", text, {{"d", "soon"}}}).diagnostics.at(0).kind,
            DiagnosticKind::Param);
  EXPECT_EQ(parse_query({"q", text, {{"e", "1s"}}}).diagnostics.at(0).kind, DiagnosticKind::Param);
}

}  // namespace
}  // namespace flowjit
