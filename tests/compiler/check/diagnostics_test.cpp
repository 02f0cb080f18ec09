#include <fmt/format.h>
#include <gtest/gtest.h>
#include <pthread.h>

#include <algorithm>

#include "compiler/plan/print.h"
#include "tests/compiler/check/checked.h"

namespace flowjit {
namespace {

using Kind = DiagnosticKind;

struct Case {
  Kind kind;
  const char* query;
  const char* marked;
  const char* words;  // In the message or the hint.
};

constexpr Case kCases[] = {
    {Kind::Encoding, "where k == \"\xE9\"", "\xE9", "UTF-8"},
    {Kind::Encoding, "\xFF\xFEw", "\xFF", "UTF-16"},
    {Kind::Syntax, "where v = 1", "=", "`==`"},
    {Kind::Syntax, "where k == 'a'", "'a'", "\"a\""},
    {Kind::Syntax, "where k == “a”", "“", "plain double quotes"},
    {Kind::Syntax, "where ok AND ok", "AND", "lower case"},
    {Kind::Syntax, "where ok && ok", "&", "`and`"},
    {Kind::Syntax, "where ok || ok", "ok", "`or`"},
    {Kind::Syntax, "where v <> 1", ">", "`!=`"},
    {Kind::Syntax, "where 1 < v < 3", "<", "do not chain"},
    {Kind::Syntax, "where v in [1, 2]", "[", "`x in (1, 2)`"},
    {Kind::Syntax, "select x = [v][1:2]", ":", "list_slice"},
    {Kind::Syntax, "select x = {v: 1}", ":", "{id, total = a * b}"},
    {Kind::Syntax, "select v as w", "as", "name comes first"},
    {Kind::Syntax, "param n = 5", "=", "NAME: TYPE"},
    {Kind::Syntax, "key by (k, v)", ",", "key by a, b"},
    {Kind::NeedsName, "select \"unit price\"", "\"unit price\"", "backticks"},
    {Kind::Syntax, "group by k", "group", "key by"},
    {Kind::Syntax, "selct v", "selct", "`select`"},
    {Kind::Syntax, "window global count(*)", "*", "`count()`"},
    {Kind::Syntax, "window tumbel 1m count()", "tumbel", "`tumble`"},
    {Kind::Syntax, "window tumble 5 minutes count()", "count", "`5m`"},
    {Kind::Syntax, "window tumble 1m latenes 5s count()", "5s", "`lateness`"},
    {Kind::Syntax, "select v,\nwhere ok", "ok", "read as a column"},
    {Kind::Syntax, "select a = f\"{v +}\"", "", "an expression"},
    {Kind::Syntax, "where (v > 1", "", "`)`"},
    {Kind::Syntax, "where k == \"a", "\"", "not closed"},
    {Kind::BadLiteral, "window tumble 5min count()", "5min", "`5m`"},
    {Kind::BadLiteral, "where matches(k, \"\\d\")", "\\d", "raw string"},
    {Kind::BadLiteral, "where v > 9223372036854775808", "9223372036854775808", "64-bit"},
    {Kind::BadLiteral, "where ts > \"soon\"", "\"soon\"", "not a time"},
    {Kind::Limit, "time ts window hop 1d slide 1ms count()", "1ms", "1000000 windows"},
    {Kind::Limit, "rolling 99999999999 sum(v)", "99999999999", "at most"},
    {Kind::Import, "import \"none.flow\"", "\"none.flow\"", "no such file"},
    {Kind::Import, "import \"stages.flow\"", "where true", "only declarations"},
    {Kind::Pipeline, "process { on element { } }", "process { on element { } }", "`emit ITEMS`"},
    {Kind::Misplaced, "process { on element { fire } }", "fire", "`emit` gives a row"},
    {Kind::Misplaced, "process { on element { emit a = sum(v) } }", "sum(v)", "in a `state`"},
    {Kind::Misplaced, "time ts process { state t: timer on t { emit * } }", "*",
     "only `on element`"},
    {Kind::UnknownName, "time ts process { state t: timer on t { emit a = v } }", "v",
     "only `on element`"},
    {Kind::UnknownName, "process { on due { emit a = 1 } }", "due", "`state NAME: timer`"},
    {Kind::UnknownName, "process { on element { v = 1; emit v } }", "v", "`state`"},
    {Kind::UnknownFunction, "process { on element { apend(v, 1); emit v } }", "apend", "`append`"},
    {Kind::BadConstant, "process { state xs: list(int) = [1] on element { emit xs } }", "[1]",
     "starts empty"},
    {Kind::TypeMismatch, "process { state m: map(int, int) on element { append(m, 1); emit v } }",
     "m", "`m[key] = value`"},
    {Kind::TypeMismatch, "process { on element { for i, x in [v] { emit x } } }", "x", "range("},
    {Kind::Misplaced, "match a(ok)* then b(ok) with count()", "a(ok)*", "first step"},
    {Kind::Misplaced, "match a(ok) then b(ok)+ with count()", "b(ok)+", "fixed count"},
    {Kind::Misplaced, "time ts match a(ok) then no b(ok) with count()", "no b(ok)", "`within D`"},
    {Kind::Misplaced, "match strict a(ok) then no b(ok) then c(ok) with count()", "no b(ok)",
     "`strict`"},
    {Kind::Misplaced, "match a(ok) with v", "v", "`a.v`"},
    {Kind::Misplaced, "match a(ok) then b(ok) with x = sum(a.v + b.v)", "b.v", "one step"},
    {Kind::Duplicate, "match a(ok) then a(ok) with count()", "a", "`{2}`"},
    {Kind::Limit, "select a = range(1, 2000000)", "range(1, 2000000)", "`table`"},
    {Kind::Limit, "match a(ok){2000000} with count()", "2000000", "at most"},
    {Kind::Duplicate, "select v, v", "v", "two columns"},
    {Kind::Duplicate, "time ts lag 1s lag 2s", "lag", "twice"},
    {Kind::Duplicate, "time ts key by k window tumble 1s k = count()", "k", "already"},
    {Kind::UnknownZone, "zone \"Mars/Olympus\"", "\"Mars/Olympus\"", "IANA"},
    {Kind::UnknownType, "input e(v: double) select k", "double", "`float`"},
    {Kind::UnknownColumn, "window global sum(amuont)", "amuont", "`amount`"},
    {Kind::TypeMismatch, "where bid > 1", "bid > 1", "`.price`"},
    {Kind::UnknownColumn, "let s = {price = v} select s.prise", "prise", "`price`"},
    {Kind::UnknownColumn, "drop vv", "vv", "no column"},
    {Kind::TypeMismatch, "unnest v", "v", "must be a list"},
    {Kind::NeedsName, "unnest [v]", "[v]", "name = [v]"},
    {Kind::TypeMismatch, "select x = [v, true]", "[v, true]", "cannot mix"},
    {Kind::TypeMismatch, "let xs = [{v}] select xs.v", "xs", "`unnest`"},
    {Kind::UnknownType, "param p: map(list(int), int)", "map", "scalars"},
    {Kind::AmbiguousColumn, "let Ab = 1, aB = 2 where ab > 0", "ab", "`Ab` or `aB`"},
    {Kind::AmbiguousColumn,
     "table t() from t select price = v into bid from a join bid on v == price select bid.price",
     "bid.price", "nested field"},
    {Kind::MissingColumn, "input e(amonut: int) select v", "amonut", "`amount`"},
    {Kind::UnknownFunction, "window global mean(v)", "mean", "`avg`"},
    {Kind::UnknownTrigger, "window global trigger every_row(2) count()", "every_row",
     "`every_rows`"},
    {Kind::UnknownStream, "input orders() from ordrs", "ordrs", "`orders`"},
    {Kind::UnknownName, "fn f(a: int) = a + v", "v", "pass columns"},
    {Kind::UnknownName, "trigger t() { on elemnt { fire } }", "elemnt", "element"},
    {Kind::Param, "param n: int limit n", "n", R"(set_param(options, "n", VALUE))"},
    {Kind::Arguments, "select a = pow(x)", "pow(x)", "2 arguments"},
    {Kind::Arguments, "where matches(k, \"(\")", "matches(k, \"(\")", ""},
    {Kind::TypeMismatch, "where v", "v", "a bool"},
    {Kind::TypeMismatch, "select a = k + k", "k + k", "f-string"},
    {Kind::TypeMismatch, "select a = ts + 1mo", "1mo", "no fixed length"},
    {Kind::TypeMismatch, "time ts window tumble 10 count()", "10", "unit"},
    {Kind::TypeMismatch, "window global trigger on_total(k, 1) count()", "on_total(k, 1)",
     "do not fit"},
    {Kind::NotConstant, "limit v", "v", "not a param"},
    {Kind::NotConstant,
     "trigger t(n: int) { on clear { if n > 0 { fire } } } window global trigger t(v) count()", "v",
     "only `on element`"},
    {Kind::BadConstant, "window count 0 count()", "0", "at least 1"},
    {Kind::BadConstant, "limit (9223372036854775807 + 1)", "9223372036854775807 + 1", "overflow"},
    {Kind::Misplaced, "select a = sum(v)", "sum(v)", "window global"},
    {Kind::Misplaced, "window global a = v + 1", "v", "needs an aggregate"},
    {Kind::Misplaced, "trigger t() { on merge { fire } }", "fire", "`on merge`"},
    {Kind::NeedsName, "window global sum(v * 2)", "sum(v * 2)", "name"},
    {Kind::Recursion, "fn f(a: int) = f(a)", "f", "calls itself"},
    {Kind::Recursion, "from a union b into b", "b", "from itself"},
    {Kind::Pipeline, "where ok param n: int = 1 select v", "select v", "declaration ends"},
    {Kind::Pipeline, "input a() input b() select v", "select v", "`from NAME`"},
    {Kind::Window, "time ts window hop 1m slide 2m count()", "2m", "longer"},
    {Kind::Window, "window count 2 slide 1 fire count()", "fire", "takes no"},
    {Kind::Window, "time ts window tumble 1m fill 1h trigger every(1s) count()", "fill",
     "default trigger"},
    {Kind::Merge, "time ts window session 1m e = ewma(x, 0.5)", "ewma(x, 0.5)", "on merge"},
    {Kind::Merge, "trigger t() { state n: int } time ts window session 1m trigger t() count()",
     "t()", "merge sum"},
    {Kind::Join, "table t() join t on v < t.v", "v < t.v", "equality"},
    {Kind::Union, "from a select v = k into b from a union b", "union b", "an int here"},
    {Kind::Test, "test \"t\" { expect [a, b\n1] }", "1", "1 cells"},
    {Kind::UnboundedState, "from a join b on k == b.k", "join b on k == b.k", "both sides"},
    {Kind::UnboundedState, "key by k process { state n: int on element { n = v; emit n } }",
     "process { state n: int on element { n = v; emit n } }", "`clear` a key"},
    {Kind::UnboundedState, "process { state s: list(int) on element { append(s, v); emit v } }",
     "process { state s: list(int) on element { append(s, v); emit v } }", "taken out of `s`"},
    {Kind::UnboundedState, "key by k match a(ok){2} with count()", "match a(ok){2} with count()",
     "`within D`"},
    {Kind::UnboundedState, "distinct k", "distinct k", "within"},
    {Kind::UnboundedState, "key by k window count 5 count()", "window count 5 count()", "expire"},
    {Kind::RepeatedFirings,
     "time ts window tumble 1m lateness 1m n = count() window tumble 1h sum(n)", "sum(n)",
     "fire_and_purge"},
    {Kind::NoEventTime, "window tumble 1m count()", "window tumble 1m count()", "wall clock"},
    {Kind::ShortExpiry, "time ts key by k expire 10m rolling 1h sum(v)", "rolling 1h sum(v)",
     "`expire 1h`"},
    {Kind::ShortExpiry, "time ts key by k expire 1m window count 9 timeout 2m after last count()",
     "window count 9 timeout 2m after last count()", "`expire 2m`"},
    {Kind::HiddenParam, "param V: int = 1 where V > 0", "V", "column `v`"},
    {Kind::ArrivalOrder, "time ts lag 1s window tumble 1m e = ewma(v, 0.5)", "ewma(v, 0.5)",
     "sort by"},
    {Kind::ArrivalOrder, R"(time ts lag 1s window count 3 s = string_agg(k, ""))",
     R"(string_agg(k, ""))", "time order"},
    {Kind::NothingToRank, "time ts window tumble 1h n = count() top 3 by n", "top 3 by n", "limit"},
    {Kind::Join, "from a time ts into t from t join t on k == t.k and t.v < v asof", "t.v < v",
     "asof within"},
    {Kind::Join, "from a time ts into t from t join t on k == t.k with n = count()", "count()",
     "within LO .. HI"},
    {Kind::Join, "from a time ts into t from t join t on t.v < v within 0s .. 1s with n = count()",
     "t.v < v", "right side"},
    {Kind::Misplaced, "rolling 3 centered r = rank(v)", "rank(v)", "`top`"},
    {Kind::Misplaced, "rolling all ahead sum(v)", "ahead", "window global each"},
    {Kind::Misplaced, "select n = next(v)", "next(v)", "`rolling`"},
    {Kind::BadConstant, "rolling all e = ema(v, 0)", "0", "more than 0"},
    {Kind::BadConstant, "rolling all e = ewma(v, 20)", "20", "`alpha`"},
    {Kind::UnsupportedColumn, "select a = tags is null", "tags", "it is a list"},
};

Schema schema_for(const Case& each) {
  if (each.kind == Kind::UnsupportedColumn) return {{{"tags", Type{}, "it is a list"}}};
  return sample_schema();
}

TEST(Diagnostics, EachMistakeGetsOneThatMarksItsPlaceAndHelps) {
  for (const Case& each : kCases) {
    const Checked checked(each.query, schema_for(each));
    SCOPED_TRACE(fmt::format("{}\n{}", each.query, checked.report()));
    EXPECT_EQ(checked.diagnostics.size(), 1U);
    if (checked.diagnostics.empty()) continue;
    const Diagnostic& found = checked.diagnostics[0];
    EXPECT_EQ(kind_name(found.kind), kind_name(each.kind));
    EXPECT_EQ(checked.query.sources->text(found.span), each.marked);
    EXPECT_NE((found.message + found.hint).find(each.words), std::string::npos);
    EXPECT_EQ(checked.plan.has_value(), each.kind >= Kind::UnboundedState);
  }
}

TEST(Diagnostics, RaiseNoFalseAlarms) {
  for (const char* sound :
       {"time ts key by k expire 1h rolling 1h sum(v)",
        "param v: int = 1 fn f(v: int) = v select a = f(2)",
        "time ts lag 0s window tumble 1m e = ewma(v, 0.5)",
        "time ts lag 1s sort by ts window tumble 1m e = ewma(v, 0.5)",
        "time ts lag 1s rolling 5 e = ewma(v, 0.5)",
        "time ts lag 1s window tumble 1m w = weighted_avg(v, v) window tumble 1h e = ewma(w, 0.5)",
        "time ts window tumble 1h each top 3 by v",
        "time ts key by k window tumble 1h n = count() top 3 by n"}) {
    EXPECT_EQ(Checked(sound).report(), "") << sound;
  }
}

TEST(Diagnostics, NoKindIsUntested) {
  for (int i = 0; i <= static_cast<int>(kLastDiagnosticKind); ++i) {
    const auto kind = static_cast<Kind>(i);
    EXPECT_GT(std::ranges::count(kCases, kind, &Case::kind), 0) << kind_name(kind);
  }
}

TEST(Diagnostics, ShowTheLineWhateverTheFileLooksLike) {
  EXPECT_EQ(Checked("\xEF\xBB\xBFlet 金额 = 1\r\n\twhere 金额 > amuont\r\n").report(),
            "q.flow:2:13: error: there is no column `amuont`\n"
            " 2 |  where 金额 > amuont\n"
            "   |               ^^^^^^\n"
            "hint: did you mean `amount`?\n");
}

TEST(Diagnostics, ComeAllAtOnce) {
  EXPECT_EQ(Checked("where v = 1\nselect 5min\nfn f() = {\nlimit 1").diagnostics.size(), 3U);
  EXPECT_EQ(Checked("where nope > 1 let a = k * 2, b = a + 1 select b, c").diagnostics.size(), 3U);
}

TEST(Diagnostics, NeedNoDataAndInventNone) {
  EXPECT_EQ(Checked("select a, b where c > lower(1)", std::nullopt).diagnostics.size(), 2U);
  for (const char* valid :
       {"param n: int time t window count n timeout 1d sum(z)",
        "table t(k: string, n: int) join t on k == t.k select k, t.k, t.n where n > 0"}) {
    const Checked checked(valid, std::nullopt);
    EXPECT_EQ(checked.report(), "");
    EXPECT_FALSE(checked.plan);
  }
}

std::string repeat(const std::string& text, size_t times) {
  std::string result;
  for (size_t i = 0; i < times; ++i) result += text;
  return result;
}

std::vector<std::string> nested_queries(size_t n) {
  std::string functions = "fn f0(a: int) = a";
  for (size_t i = 1; i < n; ++i) functions += fmt::format(" fn f{}(a: int) = f{}(a)", i, i - 1);
  return {
      "select a = " + repeat("(", n) + "v" + repeat(")", n),
      "select a = " + repeat("abs(", n) + "v" + repeat(")", n),
      "select a = v" + repeat(" + v", n),
      "where " + repeat("not ", n) + "ok",
      "select a = " + repeat("if ok then 1 else ", n) + "2",
      "trigger t() { on element { " + repeat("if true { ", n) + repeat("}", n) + "} }",
      "trigger t() { on element { " + repeat("if false { } else ", n) + "{ } } }",
      "process { on element { " + repeat("for x in [v] { ", n) + "emit x" + repeat("}", n) + "} }",
      repeat("where ok ", n),
      functions};
}

void* check_nesting(void* /*unused*/) {
  for (const std::string& query : nested_queries(190)) {
    const Checked checked(query);
    EXPECT_TRUE(checked.plan &&
                (checked.plan->stages.empty() || !plan::print(*checked.plan).empty()))
        << checked.report();
  }
  for (const std::string& query : nested_queries(3000)) {
    EXPECT_EQ(Checked(query).diagnostics.at(0).kind, Kind::Limit) << query.substr(0, 60);
  }
  return nullptr;
}

TEST(Limits, KeepRecursionWithinASmallStack) {
#ifdef __SANITIZE_ADDRESS__
  constexpr size_t kStack = 8 << 20;  // Its frames are several times as large.
#else
  constexpr size_t kStack = 1 << 20;
#endif
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kStack);
  pthread_t thread{};
  ASSERT_EQ(pthread_create(&thread, &attributes, check_nesting, nullptr), 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
}

TEST(Limits, RefuseWhatWouldGrowWithoutBound) {
  std::string doubling = "fn f0(a: int) = 1";
  for (int i = 1; i < 60; ++i)
    doubling += fmt::format(" fn f{0}(a: int) = f{1}(a) * f{1}(a)", i, i - 1);
  for (const std::string& query :
       {doubling, "fn f(a: int) = a + a select a = " + repeat("f(", 60) + "v" + repeat(")", 60),
        repeat(" ", 2 << 20)}) {
    EXPECT_EQ(Checked(query).diagnostics.at(0).kind, Kind::Limit);
  }
}

}  // namespace
}  // namespace flowjit
