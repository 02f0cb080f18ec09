#include "io/columnar/table_columns.h"

#include <fmt/format.h>

#include "embed/convert.h"
#include "io/formats/escape.h"
#include "io/text.h"

namespace flowjit::io::columnar {
namespace {

std::optional<Type> wider_nested(Type a, Type b) {
  if (a.kind != b.kind) return std::nullopt;
  if (a.kind == TypeKind::Struct) return common_struct(a, b, wider_of);
  const std::optional<Type> element = wider_of(a.element(), b.element());
  if (!element) return std::nullopt;
  return a.kind == TypeKind::List ? list_type(*element)
                                  : map_type(element->member_type(0), element->member_type(1));
}

}  // namespace

std::optional<Type> wider_of(Type a, Type b) {
  if (a == b || b == Type{}) return a;
  if (a == Type{}) return b;
  if (a.is_nested() || b.is_nested()) return wider_nested(a, b);
  if (a == kBytes || b == kBytes) return std::nullopt;
  if (a == kString || b == kString) return kString;
  return common_number(a, b);
}

std::vector<std::optional<size_t>> match_columns(std::span<const Field> fields,
                                                 std::span<const FileColumn> columns) {
  std::vector<std::string> names;
  std::vector<std::string> field_names;
  for (const FileColumn& column : columns) names.push_back(column.name);
  for (const Field& field : fields) field_names.push_back(field.column.name);
  std::vector<std::optional<size_t>> matches;
  for (const std::string& name : field_names) {
    const size_t at = matches.size();
    std::optional<size_t> found =
        at < names.size() && names[at] == name ? at : find_name(names, name);
    // In another letter case, it may be another field's.
    if (found && names[*found] != name && find_name(field_names, names[*found]) != at)
      found.reset();
    matches.push_back(found);
  }
  return matches;
}

void add_columns(std::vector<Field>& fields, std::span<const FileColumn> columns) {
  std::vector<bool> is_known(columns.size());
  const std::vector<std::optional<size_t>> matches = match_columns(fields, columns);
  for (size_t index = 0; index < matches.size(); ++index) {
    if (!matches[index]) continue;
    is_known[*matches[index]] = true;
    Type& type = fields[index].column.type;
    type = wider_of(type, columns[*matches[index]].type).value_or(type);
  }
  for (size_t at = 0; at < columns.size(); ++at) {
    if (!is_known[at]) fields.push_back({.column = {columns[at].name, columns[at].type}});
  }
}

void expect_readable(const FileColumn& column, Type type, const std::string& name,
                     const SourceSpec& spec) {
  const std::string place = fmt::format("{}: column {}", name, in_quotes(column.name));
  if (!column.unusable.empty()) {
    throw Error(
        fmt::format("{} cannot be read: {}; leave it out with `drop` or `select`, or write it with "
                    "another type",
                    place, printable(column.unusable)));
  }
  if (embed::can_convert(column.type, type)) return;
  const bool is_declared = std::ranges::any_of(spec.declared, [&](const Column& declared) {
    return fold_case(declared.name) == fold_case(column.name);
  });
  const std::string remedy =
      !is_declared ? "to read both as text, declare " + declaration(spec, column.name, kString)
      : column.type == kInt && type == kTime
          ? "leave it undeclared, and give it to `time` or `from_epoch`"
          : "declare " + declaration(spec, column.name, column.type);
  throw Error(fmt::format("{} is {}, which does not convert to the {} that {}; {}", place,
                          a_type(column.type), type_name(type),
                          is_declared ? "is declared" : "it is in the other files", remedy));
}

}  // namespace flowjit::io::columnar
