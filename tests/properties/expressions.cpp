#include "tests/properties/expressions.h"

#include <fmt/format.h>

namespace flowjit::properties {
namespace {

using Nature = Column::Nature;

constexpr Type kDecimal = decimal_type(2);
constexpr Type kSame{};

// In a pattern, `$` and a letter stand for an operand: Bool, Int, Float, Decimal, String, Time,
// dUration, or X for the one type that the pattern is used with. After a capital it depends on the
// row, and after a small letter it may be a literal.
struct Form {
  Type type;
  const char* pattern;
};

// clang-format off
constexpr Form kTameForms[] = {
    {kSame, "if $B then $X else $x"}, {kSame, "$X ?? $x"}, {kSame, "if $B then $X else null"},
    {kBool, "$I < $i"}, {kBool, "$I == $i"}, {kBool, "$F >= $f"}, {kBool, "$F != $f"},
    {kBool, "$D <= $d"}, {kBool, "$D > $I"}, {kBool, "$S == $s"}, {kBool, "$S < $s"},
    {kBool, "$T > $T"}, {kBool, "$U >= $u"}, {kBool, "$I < $F"}, {kBool, "$B == $b"},
    {kBool, "$B and $b"}, {kBool, "$B or $b"}, {kBool, "not $B"}, {kBool, "$I is null"},
    {kBool, "$S is not null"}, {kBool, "$I in (1, 2, $i)"}, {kBool, "$S not in (\"0\", $s)"},
    {kBool, "contains($S, $s)"}, {kBool, "starts_with($S, $s)"}, {kBool, "ends_with($S, $s)"},
    {kBool, "matches($S, r\"^_*[02]\")"},
    {kInt, "$I + $i"}, {kInt, "$I - $i"}, {kInt, "$I // $i"}, {kInt, "$I % $i"}, {kInt, "-$I"},
    {kInt, "abs($I)"}, {kInt, "min($I, $i)"}, {kInt, "max($I, $i)"}, {kInt, "length($S)"},
    {kInt, "hour($T)"}, {kInt, "weekday($T)"}, {kInt, "twice($I)"},
    {kFloat, "$F + $f"}, {kFloat, "$F - $I"}, {kFloat, "$I / $i"}, {kFloat, "abs($F)"},
    {kFloat, "-$F"}, {kFloat, "float($D)"}, {kFloat, "max($F, $f)"}, {kFloat, "floor($F)"},
    {kDecimal, "$D + $d"}, {kDecimal, "$D - $I"}, {kDecimal, "$D * 3"}, {kDecimal, "abs($D)"},
    {kString, "upper($S)"}, {kString, "string($I)"}, {kString, "substr($S, 2, 9)"},
    {kTime, "floor($T, 1h)"}, {kTime, "$T + $u"}, {kTime, "max($T, $T)"},
    {kDuration, "$U + $u"}, {kDuration, "$U * 2"}};

constexpr Form kWildForms[] = {
    {kInt, "$I * $i"}, {kInt, "$I + $I"}, {kInt, "int($F)"}, {kInt, "int($D)"}, {kInt, "int($S)"},
    {kInt, "year($T)"}, {kInt, "month($T)"}, {kInt, "day($T)"}, {kInt, "minute($T)"},
    {kInt, "second($T)"}, {kInt, "to_epoch($T, 1ms)"}, {kInt, "$I // $I"}, {kInt, "$I % $I"},
    {kFloat, "$F * $f"}, {kFloat, "$F / $f"}, {kFloat, "$F // $f"}, {kFloat, "$F % $f"},
    {kFloat, "$D / $d"}, {kFloat, "$U / $u"}, {kFloat, "sqrt($F)"}, {kFloat, "pow($F, $f)"},
    {kFloat, "exp($F)"}, {kFloat, "ln($F)"}, {kFloat, "log10($F)"}, {kFloat, "ceil($F)"},
    {kFloat, "log2($F)"}, {kFloat, "sin($F)"}, {kFloat, "acos($F)"}, {kFloat, "atan2($F, $f)"},
    {kFloat, "sign($F)"}, {kInt, "sign($I)"}, {kInt, "sign($D)"}, {kBool, "is_nan($F)"},
    {kFloat, "round($F)"}, {kFloat, "round($F, 2)"}, {kFloat, "min($F, $f)"},
    {kFloat, "float($I)"}, {kFloat, "float($S)"}, {kFloat, "$D / $i"}, {kFloat, "$I / $D"},
    {kBool, "$D < $F"}, {kBool, "float($D) >= $D"},
    {kBool, "$I == $F"}, {kBool, "$F <= $I"}, {kBool, "$I < float($I)"}, {kBool, "$I in ($F, $i)"},
    {kString, "extract($S, r\"^(\\C\\C)\")"},
    {kDecimal, "$D * $d"}, {kDecimal, "$D * $I"}, {kDecimal, "-$D"}, {kDecimal, "$D % $d"},
    {kDecimal, "round($D, 1)"}, {kDecimal, "floor($D)"}, {kDecimal, "ceil($D)"},
    {kDecimal, "min($D, $d)"}, {kDecimal, "decimal($F, 3)"}, {kDecimal, "decimal($D, 1)"},
    {kDecimal, "decimal($I, 2)"}, {kDecimal, "decimal($S, 2)"},
    {kString, "lower($S)"}, {kString, "trim($S)"}, {kString, "substr($S, $i, $i)"},
    {kString, "split_part($S, \",\", 2)"}, {kString, "replace($S, \"_\", $s)"},
    {kString, "extract($S, r\"(\\d+)\")"}, {kString, "string($F)"}, {kString, "string($D)"},
    {kString, "string($T)"}, {kString, "string($B)"}, {kString, "json(a = $S, b = $F, c = $T)"},
    {kString, "tagged($S, $I)"}, {kString, "format_time($T, \"%Y-%m-%d %H\")"},
    {kTime, "$T + $U"}, {kTime, "$T - $u"}, {kTime, "floor($T, 1d)"}, {kTime, "floor($T, 1w)"},
    {kTime, "floor($T, 1mo)"}, {kTime, "period_end($T, 7s)"}, {kTime, "from_epoch($I, 1s)"},
    {kTime, "from_epoch($F, 1ms)"}, {kTime, "parse_time($S, \"%Y-%m-%d\")"},
    {kDuration, "$T - $T"}, {kDuration, "$U - $u"}, {kDuration, "$U * $i"}, {kDuration, "$U * $f"},
    {kDuration, "$U / $i"}, {kDuration, "-$U"}};

struct AggregateForm {
  Type type;
  const char* pattern;  // Without its closing bracket, so that a filter can follow.
  enum : uint8_t { AnyOrder, ByArrival, NoMerge } needs = AnyOrder;
  bool takes_wild = false;
};

constexpr AggregateForm kAggregateForms[] = {
    {kInt, "count("}, {kInt, "count("}, {kInt, "sum($I"}, {kFloat, "sum($F"},
    {kInt, "count($X", AggregateForm::AnyOrder, true},
    {kInt, "count_distinct($X", AggregateForm::AnyOrder, true},
    {kInt, "sum($I", AggregateForm::AnyOrder, true},
    {kDecimal, "sum($D", AggregateForm::AnyOrder, true}, {kDuration, "sum($U"},
    {kFloat, "avg($I"}, {kFloat, "avg($F"}, {kFloat, "avg($D"},
    {kDuration, "avg($U", AggregateForm::AnyOrder, true},
    {kSame, "min($X", AggregateForm::AnyOrder, true},
    {kSame, "max($X", AggregateForm::AnyOrder, true}, {kFloat, "min($F"}, {kInt, "max($I"},
    {kSame, "first($X", AggregateForm::ByArrival, true},
    {kSame, "last($X", AggregateForm::ByArrival, true},
    {kSame, "arg_min($X, $I", AggregateForm::ByArrival, true},
    {kSame, "arg_max($X, $F", AggregateForm::ByArrival, true},
    {kInt, "arg_max($I, $S", AggregateForm::ByArrival, true},
    {kFloat, "var($F"}, {kFloat, "stddev($F"}, {kFloat, "stddev($I"}, {kFloat, "median($F"},
    {kFloat, "quantile($F, 0.9"}, {kFloat, "quantile($I, 0.25"}, {kFloat, "quantile($F, 1"},
    {kFloat, "cov($F, $I"}, {kFloat, "corr($F, $I"}, {kBool, "any($B"}, {kBool, "all($B"},
    {kFloat, "stddev($I + 1700000000000000000"}, {kFloat, "cov($I - 1700000000000000000, $F"},
    {kFloat, "var($D + 10000000000000"}, {kFloat, "corr($D + 1e20, $I"}, {kFloat, "median($D"},
    {kFloat, "avg($D + 1e15"},
    {kString, "string_agg($S, \"|\"", AggregateForm::ByArrival, true},
    {kFloat, "weighted_avg($F, abs($I) + 1"}, {kFloat, "product(if $B then 1.01 else -0.99"},
    {kFloat, "var_pop($F"}, {kFloat, "stddev_pop($I"}, {kFloat, "slope($F, $I"}, {kFloat, "skew($I"},
    {kFloat, "kurtosis($I"}, {kFloat, "decayed_avg($F, 3h"}, {kFloat, "approx_quantile($F, 0.3"},
    {kSame, "mode($X", AggregateForm::AnyOrder, true},
    {kInt, "approx_count_distinct($X", AggregateForm::AnyOrder, true},
    {kInt, "increase($I", AggregateForm::ByArrival}, {kFloat, "increase($F", AggregateForm::ByArrival},
    {kFloat, "ema($F, 3", AggregateForm::NoMerge}, {kFloat, "rsi($I, 2", AggregateForm::NoMerge},
    {kInt, "squares($I"}, {kInt, "spread($I"}, {kString, "longest($S"},
    {kFloat, "ewma($F, if $B then 0.5 else 1", AggregateForm::NoMerge},
    {kFloat, "ewma($F, 0.25", AggregateForm::NoMerge}, {kInt, "digest($I", AggregateForm::NoMerge}};
// clang-format on

Type operand_type(char letter, Type same) {
  constexpr Type kTypes[] = {kBool, kInt, kFloat, kDecimal, kString, kTime, kDuration};
  const size_t index = std::string_view("bifdstu").find(static_cast<char>(letter | ' '));
  return index == std::string_view::npos ? same : kTypes[index];
}

}  // namespace

std::string_view Expressions::declarations() {
  return R"(fn twice(n: int) = n * 2
fn tagged(text: string, n: int) = f"{text}/{n}"
aggregate squares(n: int) {
  state total: int = 0
  on element { total += n * n }
  on merge { total += other.total }
  result total
}
aggregate longest(text: string) {
  state best: string = ""
  on element { if length(text) > length(best) or length(text) == length(best) and text > best { best = text } }
  on merge { if length(other.best) > length(best) or length(other.best) == length(best) and other.best > best { best = other.best } }
  result upper(best)
}
aggregate digest(n: int) {
  state hash: int = 7
  on element { let mixed = hash * 31 + n; hash = mixed % 1000003 }
  result hash
}
aggregate spread(n: int) {
  state seen: map(int, int)
  state sizes: list(int)
  on element { seen[n % 4] = (seen[n % 4] ?? 0) + 1; append(sizes, abs(n)) }
  on merge {
    for key, times in other.seen { seen[key] = (seen[key] ?? 0) + times }
    for size in other.sizes { append(sizes, size) }
  }
  result list_max(values(seen)) * length(seen) + list_max(sizes)
}
)";
}

Type Expressions::any_type() {
  return random_.pick(
      {kBool, kInt, kInt, kFloat, kFloat, kDecimal, kString, kString, kTime, kDuration});
}

Term Expressions::scalar(Type type, int depth, bool wild) {
  return {write(type, depth, wild), type, wild ? Nature::Wild : Nature::Tame};
}

std::string Expressions::write(Type type, int depth, bool wild) {
  if (depth == 0 || random_.percent(25)) return column(type, wild);
  for (;;) {
    const Form form =
        wild && random_.percent(50) ? random_.pick(kWildForms) : random_.pick(kTameForms);
    if (form.type.kind != type.kind && form.type != kSame) continue;
    return "(" + expand(form.pattern, type, depth - 1, wild) + ")";
  }
}

std::string Expressions::expand(std::string_view pattern, Type same, int depth, bool wild) {
  std::string text;
  for (size_t index = 0; index < pattern.size(); ++index) {
    if (pattern[index] != '$') {
      text += pattern[index];
      continue;
    }
    const char letter = pattern[++index];
    const Type type = operand_type(letter, same);
    text += letter >= 'a' && random_.percent(55) ? literal(type, wild) : write(type, depth, wild);
  }
  return text;
}

std::string Expressions::column(Type type, bool wild) {
  std::vector<std::string> names;
  for (const Column& each : columns_) {
    const bool usable = each.nature == Nature::Tame || (wild && each.nature == Nature::Wild);
    if (usable && each.type.kind == type.kind) names.push_back(each.name);
  }
  if (!names.empty()) return random_.pick(names);
  if (type == kTime) return "row_time()";
  const std::string number = type == kInt ? "(to_epoch(row_time(), 1us) % 7)" : column(kInt, false);
  if (type == kBool) return fmt::format("({} % 2 == 0)", number);
  if (type == kDuration) return fmt::format("(1s * {})", number);
  if (type.kind == TypeKind::Decimal) return fmt::format("decimal({}, 2)", number);
  return type == kInt ? number : fmt::format("{}({})", type_name(type), number);
}

std::string Expressions::literal(Type type, bool wild) {
  switch (type.kind) {
    case TypeKind::Bool:
      return random_.pick({"true", "false"});
    case TypeKind::Int:
      if (wild && random_.percent(20)) return random_.pick({"9223372036854775807", "4294967296"});
      return random_.pick({"0", "1", "2", "3", "8", "(-1)", "(-4)"});
    case TypeKind::Float:
      return random_.pick({"0.0", "0.1", "2.0", "(-1.5)", "1e1"});
    case TypeKind::Decimal:
      return random_.pick({"0.00", "0.25", "(-1.5)", "3"});
    case TypeKind::String:
      return random_.pick({"\"\"", "\"0\"", "\"_\"", "\"_______3\"", "\"é\""});
    case TypeKind::Duration:
      return random_.pick({"0s", "1us", "2s", "1h"});
    default:
      return column(type, wild);
  }
}

Term Expressions::aggregate(const AggregateLimits& limits) {
  for (;;) {
    const AggregateForm form = random_.pick(kAggregateForms);
    if (limits.any_order && form.needs != AggregateForm::AnyOrder) continue;
    if (limits.mergeable && form.needs == AggregateForm::NoMerge) continue;
    const Type same = any_type();
    if (same == kBool && std::string_view(form.pattern).starts_with("m")) continue;
    const bool wild = limits.wild && form.takes_wild;
    std::string text = expand(form.pattern, same, random_.percent(30) ? 1 : 0, wild);
    if (random_.percent(20)) text += " where " + write(kBool, 1, wild);
    const Type type = form.type == kSame ? same : form.type;
    const Nature exact = wild || text.starts_with("squares") || text.starts_with("digest")
                             ? Nature::Wild
                             : Nature::Tame;
    return {text + ")", type, type == kFloat ? Nature::Inexact : exact};
  }
}

}  // namespace flowjit::properties
