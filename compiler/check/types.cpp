// Types as a query writes them.

#include <fmt/format.h>

#include <set>

#include "base/unicode.h"
#include "base/value_text.h"
#include "compiler/check/context.h"
#include "compiler/syntax/text.h"

namespace flowjit::check {
namespace {

std::string type_hint(std::string_view name) {
  constexpr auto kOthers =
      std::to_array<std::pair<std::string_view, std::string_view>>({{"integer", "int"},
                                                                    {"long", "int"},
                                                                    {"bigint", "int"},
                                                                    {"int64", "int"},
                                                                    {"double", "float"},
                                                                    {"real", "float"},
                                                                    {"number", "float"},
                                                                    {"float64", "float"},
                                                                    {"text", "string"},
                                                                    {"str", "string"},
                                                                    {"varchar", "string"},
                                                                    {"boolean", "bool"},
                                                                    {"timestamp", "time"},
                                                                    {"datetime", "time"},
                                                                    {"date", "time"},
                                                                    {"interval", "duration"},
                                                                    {"numeric", "decimal(2)"},
                                                                    {"array", "list(int)"},
                                                                    {"struct", "{name: string}"},
                                                                    {"dict", "map(string, int)"},
                                                                    {"blob", "bytes"},
                                                                    {"binary", "bytes"}});
  for (auto [other, ours] : kOthers) {
    if (other == fold_case(name)) return fmt::format("write `{}`", ours);
  }
  return "the types are bool, int, float, decimal(s), string, time, duration, bytes, json, "
         "list(T), map(K, V) and {name: T}";
}

std::optional<Type> refuse_type(Context& context, Span span, std::string message,
                                std::string hint = "") {
  context.error(Kind::UnknownType, span, std::move(message), std::move(hint));
  return std::nullopt;
}

std::optional<Type> scalar_type(Context& context, const syntax::TypeName& type) {
  const syntax::Name& name = type.name;
  if (name.text == "decimal") {
    auto scale = parse_int(type.number.text);
    if (scale && *scale <= kDecimalDigits) return decimal_type(static_cast<int>(*scale));
    return refuse_type(context, name.span, "`decimal` takes its number of decimals, from 0 to 38",
                       "write `decimal(2)` for money");
  }
  for (Type plain : {kBool, kInt, kFloat, kString, kTime, kDuration, kBytes, kJson}) {
    if (name.text != type_name(plain)) continue;
    if (type.number.text.empty() && type.parts.empty()) return plain;
    return refuse_type(context, type.parts.empty() ? type.number.span : type.parts[0].name.span,
                       fmt::format("`{}` takes no size", name.text));
  }
  return refuse_type(context, name.span, fmt::format("there is no type `{}`", name.text),
                     type_hint(name.text));
}

std::optional<Type> nested_type(Context& context, const syntax::TypeName& type,
                                std::vector<Member> parts) {
  const syntax::Name& name = type.name;
  if (name.text == "list") {
    if (parts.size() == 1) return list_type(parts[0].type);
    return refuse_type(context, name.span, "`list` takes the type of its elements",
                       "write `list(int)`");
  }
  if (name.text == "map") {
    if (parts.size() == 2 && !parts[0].type.has_parts())
      return map_type(parts[0].type, parts[1].type);
    return refuse_type(context, name.span,
                       "`map` takes the types of its keys, which are scalars, and of its values",
                       "write `map(string, int)`");
  }
  std::set<std::string> names;
  for (const syntax::TypeName& part : type.parts) {
    if (names.insert(part.label.text).second) continue;
    return refuse_type(context, part.label.span,
                       fmt::format("`{}` is declared twice", part.label.text));
  }
  return struct_type(std::move(parts));
}

}  // namespace

std::optional<Type> Context::resolve(const syntax::TypeName& type, const TypeOf& type_of) {
  const std::string& name = type.name.text;
  if (name == "typeof" && type_of) return type_of(type);
  if (name != "list" && name != "map" && name != "{") return scalar_type(*this, type);
  std::vector<Member> parts;
  for (const syntax::TypeName& part : type.parts) {
    const std::optional<Type> resolved = resolve(part, type_of);
    if (!resolved) return std::nullopt;
    parts.push_back({part.label.text, *resolved});
  }
  const std::optional<Type> nested = nested_type(*this, type, std::move(parts));
  return nested && allows(*nested, type.name.span) ? nested : std::nullopt;
}

bool Context::allows(Type type, Span span) {
  const std::optional<std::string> fault = fault_of_type(type);
  if (fault) error(Kind::Limit, span, *fault, "`json` holds a value of any shape");
  return !fault;
}

}  // namespace flowjit::check
