// Functions on lists, maps, JSON and bytes, under the names that DuckDB has for them.

#include <fmt/format.h>

#include "compiler/check/build.h"
#include "compiler/check/nested.h"

namespace flowjit::check {
namespace {

// One call, with a method for each function.
class NestedCall {
 public:
  NestedCall(Context& context, const syntax::Expr& call, std::vector<Typed>& arguments)
      : context_(context), call_(call), arguments_(arguments), span_(call.span) {}

  Typed length() {
    const Typed& whole = arguments_[0];
    if (whole.is(TypeKind::Struct))
      return context_.wrong_type(whole, what(0), "a string, a list or a map",
                                 "count its fields with `length(keys(x))`");
    const bool is_sized = whole.type().has_parts() || whole.is(TypeKind::Bytes);
    return apply(Function::Size, kInt, {is_sized ? whole : list(0)});
  }

  Typed contains() {
    if (arguments_[0].is(TypeKind::Json))
      return apply(Function::Has, kBool, {arguments_[0], as(1, kJson)});
    return arguments_[0].is(TypeKind::Map) ? map_contains() : search(Function::Has, kBool);
  }
  Typed map_contains() {
    const Typed whole = map(0);
    return whole.known() ? apply(Function::Has, kBool, {whole, as(1, whole.type().key())})
                         : Typed{};
  }
  Typed position() { return search(Function::Position, kInt); }

  Typed keys() {
    return map_part(Function::Keys, [](Type whole) { return whole.key(); });
  }
  Typed values() {
    return map_part(Function::Values, [](Type whole) { return whole.value(); });
  }
  Typed entries() {
    return map_part(Function::Entries, [](Type whole) { return whole.element(); });
  }

  Typed make_map() {
    const Typed first = list(0);
    const Typed second = list(1);
    if (!first.known() || !second.known()) return {};
    return map_of({first, second}, first.type().element(), second.type().element());
  }
  Typed from_entries() {
    const Typed pairs = list(0);
    if (!pairs.known()) return {};
    const Type entry = pairs.type().element();
    if (entry.kind != TypeKind::Struct || entry.members().size() != 2) {
      return context_.wrong_type(pairs, what(0), "a list of structs of a key and a value");
    }
    return map_of({pairs}, entry.member_type(0), entry.member_type(1));
  }

  Typed split() {
    return apply(Function::Split, list_type(kString), {as(0, kString), as(1, kString)});
  }
  Typed join_texts() { return apply(Function::JoinTexts, kString, {list(0), as(1, kString)}); }

  Typed range() { return counted(false); }
  Typed series() { return counted(true); }

  Typed extract() { return element_of(context_, list(0), arguments_[1], span_); }
  Typed slice() { return reshape(Function::Slice, {list(0), as(1, kInt), as(2, kInt)}); }
  Typed reverse() { return reshape(Function::ReverseList, {list(0)}); }
  Typed sort() { return sorted(false); }
  Typed reverse_sort() { return sorted(true); }

  Typed concat() { return reshape(Function::ConcatLists, lists_of_one_type(arguments_)); }
  Typed append() { return extended(0); }
  Typed prepend() { return extended(1); }
  Typed flatten() {
    Typed lists = list(0);
    if (lists.type() == list_type(kJson)) lists = convert(context_, lists, list_type(lists.type()));
    if (!lists.known()) return {};
    const Type inner = lists.type().element();
    if (inner.kind != TypeKind::List) return context_.wrong_type(lists, what(0), "a list of lists");
    return apply(Function::Flatten, inner, {lists});
  }

  Typed intersect() { return reshape(Function::Intersect, lists_of_one_type(arguments_)); }
  Typed distinct() { return distinct_of(list(0)); }
  Typed unique() { return size(distinct()); }
  Typed has_any() { return binary(context_, ">", span_, size(intersect()), int_literal(0, span_)); }
  Typed has_all() {
    return binary(context_, "==", span_, size(intersect()), size(distinct_of(list(1))));
  }

  Typed sum() { return total(Function::ListSum); }
  Typed average() { return total(Function::ListAvg); }
  Typed least() { return extreme(Function::ListMin); }
  Typed greatest() { return extreme(Function::ListMax); }

  Typed to_json() { return convert(context_, arguments_[0], kJson); }
  Typed parse_json() { return apply(Function::ParseJson, kJson, {as(0, kString)}); }
  Typed encode() { return apply(Function::Encode, kBytes, {as(0, kString)}); }
  Typed decode() { return apply(Function::Decode, kString, {bytes()}); }
  Typed hex() { return apply(Function::Hex, kString, {bytes()}); }
  Typed unhex() { return apply(Function::Unhex, kBytes, {as(0, kString)}); }
  Typed base64() { return convert(context_, bytes(), kString); }
  Typed from_base64() { return apply(Function::FromBase64, kBytes, {as(0, kString)}); }

 private:
  std::string what(size_t index) const {
    return fmt::format("argument {} of `{}`", index + 1, call_.path[0].text);
  }
  Typed as(size_t index, Type type) {
    return coerce(context_, arguments_[index], type, what(index));
  }
  Typed list(size_t index) { return as_list(context_, arguments_[index], what(index)); }
  Typed map(size_t index) { return as_map(context_, arguments_[index], what(index)); }
  Typed bytes() { return arguments_[0].is(TypeKind::String) ? encode() : as(0, kBytes); }

  Typed apply(Function function, Type result, const std::vector<Typed>& arguments) {
    return context_.allows(result, span_) ? call(context_, function, result, span_, arguments)
                                          : Typed{};
  }
  // It gives the type of its first argument.
  Typed reshape(Function function, const std::vector<Typed>& arguments) {
    return apply(function, arguments[0].type(), arguments);
  }
  Typed size(const Typed& elements) { return apply(Function::Size, kInt, {elements}); }
  Typed distinct_of(const Typed& elements) {
    return reshape(Function::Intersect, {elements, elements});
  }
  Typed sorted(bool descending) {
    return reshape(Function::SortList, {list(0), int_literal(descending ? 1 : 0, span_, kBool)});
  }

  std::vector<Typed> lists_of_one_type(std::vector<Typed> lists) {
    for (size_t i = 0; i < lists.size(); ++i) {
      if (!lists[i].is(TypeKind::List) && !lists[i].is(TypeKind::Null))
        lists[i] = as_list(context_, lists[i], what(i));
    }
    if (!unify(context_, lists, fmt::format("`{}`", call_.path[0].text), span_)) return {Typed{}};
    for (Typed& each : lists) {
      if (each.is(TypeKind::Null)) each = as_list(context_, each, "");
    }
    return lists;
  }

  // The list is argument `at`, and the new element the other.
  Typed extended(size_t at) {
    std::vector<Typed> lists = arguments_;
    lists[1 - at] = make_list(context_, span_, {arguments_[1 - at]});
    return reshape(Function::ConcatLists, lists_of_one_type(lists));
  }

  Typed search(Function function, Type result) {
    Typed elements = list(0);
    if (!elements.known()) return {};
    const Type element = elements.type().element();
    const Typed& sought = arguments_[1];
    const bool stays =
        sought.is(TypeKind::Json) || (sought.exact && element.kind == TypeKind::Decimal);
    const Type both = stays ? element : common_type(element, sought.type()).value_or(element);
    return apply(function, result, {convert(context_, elements, list_type(both)), as(1, both)});
  }

  Typed map_part(Function function, Type (*part_of)(Type)) {
    const Typed whole = map(0);
    return whole.known() ? apply(function, list_type(part_of(whole.type())), {whole}) : Typed{};
  }

  Typed map_of(const std::vector<Typed>& arguments, Type key, Type value) {
    if (!key.has_parts()) return apply(Function::MakeMap, map_type(key, value), arguments);
    return context_.error(Kind::TypeMismatch, arguments[0].span,
                          fmt::format("a map's keys must be scalars, not {}", type_name(key)),
                          "convert them with `string(x)`");
  }

  Typed counted(bool includes_end) {
    const Typed zero = int_literal(0, span_);
    const Typed step = arguments_.size() == 3 ? as(2, kInt) : int_literal(1, span_);
    Typed end = as(arguments_.size() == 1 ? 0 : 1, kInt);
    if (includes_end) {
      const std::array sign{binary(context_, "<", span_, step, zero), int_literal(-1, span_),
                            int_literal(1, span_)};
      end = binary(context_, "+", span_, end,
                   special_form(context_, plan::ExprKind::If, kInt, span_, sign));
    }
    return apply(Function::Range, list_type(kInt),
                 {arguments_.size() == 1 ? zero : as(0, kInt), end, step});
  }

  Typed total(Function function) {
    Typed terms = list(0);
    if (terms.type() == list_type(kJson)) terms = convert(context_, terms, list_type(kFloat));
    if (!terms.known()) return {};
    const Type term = terms.type().element();
    if (term != kInt && term != kFloat && term != kDuration && term.kind != TypeKind::Decimal) {
      return context_.wrong_type(terms, what(0), "a list of numbers or durations");
    }
    return apply(function, function == Function::ListAvg && term != kDuration ? kFloat : term,
                 {terms});
  }

  Typed extreme(Function function) {
    const Typed elements = list(0);
    return elements.known() ? apply(function, elements.type().element(), {elements}) : Typed{};
  }

  Context& context_;
  const syntax::Expr& call_;
  std::vector<Typed>& arguments_;
  Span span_;
};

struct NestedFunction {
  std::array<std::string_view, 4> names;
  size_t least;
  size_t most;
  Typed (NestedCall::*build)();
};

constexpr auto kNestedFunctions = std::to_array<NestedFunction>({
    {{"length", "array_length", "cardinality", "octet_length"}, 1, 1, &NestedCall::length},
    {{"contains", "list_contains", "array_contains", "list_has"}, 2, 2, &NestedCall::contains},
    {{"map_contains"}, 2, 2, &NestedCall::map_contains},
    {{"list_position", "array_position", "list_indexof"}, 2, 2, &NestedCall::position},
    {{"keys", "map_keys", "json_keys"}, 1, 1, &NestedCall::keys},
    {{"values", "map_values"}, 1, 1, &NestedCall::values},
    {{"map_entries"}, 1, 1, &NestedCall::entries},
    {{"map"}, 2, 2, &NestedCall::make_map},
    {{"map_from_entries"}, 1, 1, &NestedCall::from_entries},
    {{"split", "string_split", "str_split", "string_to_array"}, 2, 2, &NestedCall::split},
    {{"array_to_string"}, 2, 2, &NestedCall::join_texts},
    {{"range"}, 1, 3, &NestedCall::range},
    {{"generate_series"}, 1, 3, &NestedCall::series},
    {{"list_extract", "list_element", "array_extract"}, 2, 2, &NestedCall::extract},
    {{"list_slice", "array_slice"}, 3, 3, &NestedCall::slice},
    {{"list_reverse", "array_reverse"}, 1, 1, &NestedCall::reverse},
    {{"list_sort", "array_sort"}, 1, 1, &NestedCall::sort},
    {{"list_reverse_sort", "array_reverse_sort"}, 1, 1, &NestedCall::reverse_sort},
    {{"list_concat", "array_concat", "list_cat"}, 2, SIZE_MAX, &NestedCall::concat},
    {{"list_append", "array_append"}, 2, 2, &NestedCall::append},
    {{"list_prepend", "array_prepend"}, 2, 2, &NestedCall::prepend},
    {{"flatten"}, 1, 1, &NestedCall::flatten},
    {{"list_intersect", "array_intersect"}, 2, 2, &NestedCall::intersect},
    {{"list_distinct", "array_distinct"}, 1, 1, &NestedCall::distinct},
    {{"list_unique", "array_unique"}, 1, 1, &NestedCall::unique},
    {{"list_has_any", "array_has_any"}, 2, 2, &NestedCall::has_any},
    {{"list_has_all", "array_has_all"}, 2, 2, &NestedCall::has_all},
    {{"list_sum"}, 1, 1, &NestedCall::sum},
    {{"list_avg"}, 1, 1, &NestedCall::average},
    {{"list_min"}, 1, 1, &NestedCall::least},
    {{"list_max"}, 1, 1, &NestedCall::greatest},
    {{"to_json"}, 1, 1, &NestedCall::to_json},
    {{"parse_json"}, 1, 1, &NestedCall::parse_json},
    {{"encode"}, 1, 1, &NestedCall::encode},
    {{"decode"}, 1, 1, &NestedCall::decode},
    {{"hex"}, 1, 1, &NestedCall::hex},
    {{"unhex"}, 1, 1, &NestedCall::unhex},
    {{"base64", "to_base64"}, 1, 1, &NestedCall::base64},
    {{"from_base64"}, 1, 1, &NestedCall::from_base64},
});

const NestedFunction* find_nested_function(std::string_view name) {
  const auto* found = std::ranges::find_if(kNestedFunctions, [&](const NestedFunction& each) {
    return std::ranges::count(each.names, name) > 0;
  });
  return found != kNestedFunctions.end() ? found : nullptr;
}

}  // namespace

std::optional<Typed> call_nested(Context& context, const syntax::Expr& call,
                                 std::vector<Typed>& arguments) {
  const std::string& name = call.path[0].text;
  const NestedFunction* function = find_nested_function(name);
  // These two take text as well.
  const bool is_on_text = (name == "length" || name == "contains") &&
                          (arguments.empty() || arguments[0].type().kind < TypeKind::Bytes);
  if (function == nullptr || is_on_text) return std::nullopt;
  if (!has_arguments(context, call, function->least, function->most)) return Typed{};
  return (NestedCall(context, call, arguments).*function->build)();
}

bool is_nested_function(std::string_view name) { return find_nested_function(name) != nullptr; }

std::vector<std::string> nested_function_names() {
  std::vector<std::string> names;
  for (const NestedFunction& function : kNestedFunctions) {
    for (const std::string_view name : function.names) {
      if (!name.empty()) names.emplace_back(name);
    }
  }
  return names;
}

}  // namespace flowjit::check
