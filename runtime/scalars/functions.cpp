#include <fmt/format.h>

#include <array>

#include "runtime/scalars/binding.h"

namespace flowjit {
namespace {

using namespace scalars;

bool call_host(const Operands& in) {
  return in.call.host->call(in.scratch, in.call.zone, {in.arguments, in.count()}, in.result);
}

void bind_host(Binding& binding) {
  binding.call.can_give_null = binding.call.host->native == nullptr;
  binding.use<call_host>(/*can_fail=*/binding.call.can_give_null);
}

struct Record {
  Function function;
  std::string_view name;
  size_t fewest_arguments;
  size_t most_arguments;
  Binder* bind;
};

constexpr size_t kAny = SIZE_MAX;

constexpr auto kFunctions = std::to_array<Record>({
    {Function::Add, "+", 2, 2, bind_add},
    {Function::Subtract, "-", 2, 2, bind_subtract},
    {Function::Multiply, "*", 2, 2, bind_multiply},
    {Function::Divide, "/", 2, 2, bind_divide},
    {Function::FloorDivide, "//", 2, 2, bind_floor_divide},
    {Function::Modulo, "%", 2, 2, bind_modulo},
    {Function::Negate, "-", 1, 1, bind_negate},
    {Function::Equal, "==", 2, 2, bind_comparison},
    {Function::NotEqual, "!=", 2, 2, bind_comparison},
    {Function::Less, "<", 2, 2, bind_comparison},
    {Function::LessEqual, "<=", 2, 2, bind_comparison},
    {Function::Greater, ">", 2, 2, bind_comparison},
    {Function::GreaterEqual, ">=", 2, 2, bind_comparison},
    {Function::Not, "not", 1, 1, bind_not},
    {Function::Convert, "convert", 1, 1, bind_convert},
    {Function::Abs, "abs", 1, 1, bind_abs},
    {Function::Min, "min", 2, 2, bind_extreme},
    {Function::Max, "max", 2, 2, bind_extreme},
    {Function::Floor, "floor", 1, 1, bind_floor},
    {Function::Ceil, "ceil", 1, 1, bind_ceil},
    {Function::Round, "round", 1, 2, bind_round},
    {Function::Sqrt, "sqrt", 1, 1, bind_sqrt},
    {Function::Pow, "pow", 2, 2, bind_pow},
    {Function::Exp, "exp", 1, 1, bind_exp},
    {Function::Ln, "ln", 1, 1, bind_ln},
    {Function::Log10, "log10", 1, 1, bind_log10},
    {Function::Log2, "log2", 1, 1, bind_log2},
    {Function::Sin, "sin", 1, 1, bind_sin},
    {Function::Cos, "cos", 1, 1, bind_cos},
    {Function::Tan, "tan", 1, 1, bind_tan},
    {Function::Asin, "asin", 1, 1, bind_asin},
    {Function::Acos, "acos", 1, 1, bind_acos},
    {Function::Atan, "atan", 1, 1, bind_atan},
    {Function::Atan2, "atan2", 2, 2, bind_atan2},
    {Function::Sign, "sign", 1, 1, bind_sign},
    {Function::RoundingError, "rounding_error", 1, 1, bind_rounding_error},
    {Function::Alpha, "alpha", 1, 1, bind_alpha},
    {Function::Length, "length", 1, 1, bind_length},
    {Function::Lower, "lower", 1, 1, bind_lower},
    {Function::Upper, "upper", 1, 1, bind_upper},
    {Function::Trim, "trim", 1, 1, bind_trim},
    {Function::Substr, "substr", 2, 3, bind_substr},
    {Function::SplitPart, "split_part", 3, 3, bind_split_part},
    {Function::Contains, "contains", 2, 2, bind_contains},
    {Function::StartsWith, "starts_with", 2, 2, bind_starts_with},
    {Function::EndsWith, "ends_with", 2, 2, bind_ends_with},
    {Function::Replace, "replace", 3, 3, bind_replace},
    {Function::Matches, "matches", 2, 2, bind_matches},
    {Function::Extract, "extract", 2, 2, bind_extract},
    {Function::Concat, "concat", 0, kAny, bind_concat},
    {Function::Json, "json", 0, kAny, bind_json},
    {Function::Year, "year", 1, 1, bind_year},
    {Function::Month, "month", 1, 1, bind_month},
    {Function::Day, "day", 1, 1, bind_day},
    {Function::Hour, "hour", 1, 1, bind_hour},
    {Function::Minute, "minute", 1, 1, bind_minute},
    {Function::Second, "second", 1, 1, bind_second},
    {Function::Weekday, "weekday", 1, 1, bind_weekday},
    {Function::FloorTime, "floor", 2, 2, bind_floor_time},
    {Function::PeriodEnd, "period_end", 2, 2, bind_period_end},
    {Function::FloorMonths, "floor", 2, 2, bind_floor_time},
    {Function::PeriodEndMonths, "period_end", 2, 2, bind_period_end},
    {Function::FormatTime, "format_time", 2, 2, bind_format_time},
    {Function::ParseTime, "parse_time", 1, 2, bind_parse_time},
    {Function::FromEpoch, "from_epoch", 2, 2, bind_from_epoch},
    {Function::ToEpoch, "to_epoch", 2, 2, bind_to_epoch},
    {Function::MakeList, "list", 0, kAny, bind_make},
    {Function::MakeStruct, "struct", 0, kAny, bind_make},
    {Function::MakeObject, "object", 1, kAny, bind_make},
    {Function::MakeMap, "map", 1, 2, bind_make_map},
    {Function::Member, "member", 2, 2, bind_member},
    {Function::Element, "element", 2, 2, bind_element},
    {Function::Canonical, "canonical", 1, 1, bind_canonical},
    {Function::Size, "length", 1, 1, bind_size},
    {Function::Has, "contains", 2, 2, bind_has},
    {Function::Append, "append", 2, 2, bind_edit},
    {Function::Put, "put", 3, 3, bind_edit},
    {Function::Remove, "remove", 2, 2, bind_edit},
    {Function::Keys, "keys", 1, 1, bind_map_parts},
    {Function::Values, "values", 1, 1, bind_map_parts},
    {Function::Entries, "map_entries", 1, 1, bind_map_parts},
    {Function::Split, "split", 2, 2, bind_split},
    {Function::JoinTexts, "array_to_string", 2, 2, bind_join_texts},
    {Function::Range, "range", 3, 3, bind_range},
    {Function::Position, "list_position", 2, 2, bind_position},
    {Function::Slice, "list_slice", 3, 3, bind_slice},
    {Function::ConcatLists, "list_concat", 2, kAny, bind_concat_lists},
    {Function::Flatten, "flatten", 1, 1, bind_flatten},
    {Function::SortList, "list_sort", 2, 2, bind_sort_list},
    {Function::ReverseList, "list_reverse", 1, 1, bind_reverse_list},
    {Function::Intersect, "list_intersect", 2, 2, bind_intersect},
    {Function::ListSum, "list_sum", 1, 1, bind_list_total},
    {Function::ListAvg, "list_avg", 1, 1, bind_list_total},
    {Function::ListMin, "list_min", 1, 1, bind_list_extreme},
    {Function::ListMax, "list_max", 1, 1, bind_list_extreme},
    {Function::ListIncrease, "increase", 1, 1, bind_list_increase},
    {Function::Encode, "encode", 1, 1, bind_encoding},
    {Function::Decode, "decode", 1, 1, bind_encoding},
    {Function::Hex, "hex", 1, 1, bind_encoding},
    {Function::Unhex, "unhex", 1, 1, bind_encoding},
    {Function::FromBase64, "from_base64", 1, 1, bind_encoding},
    {Function::ParseJson, "parse_json", 1, 1, bind_encoding},
    {Function::Host, "host", 0, kAny, bind_host},
});

constexpr bool lists_every_function_in_order() {
  for (size_t i = 0; i < kFunctions.size(); ++i) {
    if (kFunctions[i].function != static_cast<Function>(i)) return false;
  }
  return kFunctions.back().function == Function::Host;
}
static_assert(lists_every_function_in_order());

const Record& record_of(Function function) { return kFunctions[static_cast<size_t>(function)]; }

}  // namespace

std::optional<std::string> bind(Call& call, std::span<const std::optional<Value>> constants) {
  const Record& record = record_of(call.function);
  const size_t count = call.arguments.size();
  if (count < record.fewest_arguments || count > record.most_arguments) {
    return fmt::format("{} does not take {} arguments", record.name, count);
  }
  call.takes_nulls = false;
  call.can_give_null = false;
  call.prepared = nullptr;
  Binding binding{call, constants};
  record.bind(binding);
  return binding.error;
}

std::string_view function_name(Function function) { return record_of(function).name; }

}  // namespace flowjit
