#include "io/inference/field.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "base/civil.h"
#include "io/formats/escape.h"
#include "io/text.h"

namespace flowjit::io {
namespace {

bool is_plain_name(std::string_view name) {
  for (const char* word : {"and", "or", "not", "in", "is", "null", "true", "false", "if", "else"}) {
    if (name == word) return false;
  }
  char previous = '.';
  for (const char c : name) {
    const bool letter = c == '_' || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
    if (!letter && (previous == '.' || (c != '.' && !is_digit(c)))) return false;
    previous = c;
  }
  return previous != '.';
}

// A scalar type is saved by name, and a nested one as this and then as snapshots have it.
constexpr std::string_view kNested = "nested";

void save_type(Type type, PositionWriter& out) {
  out.text(type.is_nested() ? std::string(kNested) : type_name(type));
  if (type.is_nested()) write_type(out, type);
}

Type load_type(PositionReader& in) {
  const std::string name = in.text();
  if (name == kNested) return in.type();
  for (const Type type : {kBool, kInt, kFloat, kString, kTime, kDuration, kBytes, kJson}) {
    if (name == type_name(type)) return type;
  }
  for (int scale = 0; scale <= kDecimalDigits; ++scale) {
    if (name == type_name(decimal_type(scale))) return decimal_type(scale);
  }
  return {};
}

}  // namespace

bool passes_new_columns(std::span<const Field> fields, const SourceSpec& spec) {
  const auto object_of = [](const std::string& name) {
    return fold_case(name.substr(0, name.find('.')));
  };
  std::unordered_set<std::string> known;  // With all their fields.
  std::unordered_set<std::string> used_objects;
  for (const std::string& name : spec.mentioned) known.insert(fold_case(name));
  for (const Field& field : fields) {
    if (!field.use.used) continue;
    known.insert(fold_case(field.column.name));
    used_objects.insert(object_of(field.column.name));
  }
  return std::ranges::all_of(fields, [&](const Field& field) {
    const std::string name = fold_case(field.column.name);
    return known.contains(name) || known.contains(object_of(name)) || used_objects.contains(name);
  });
}

void save_fields(const std::vector<Field>& fields, PositionWriter& out) {
  out.number(static_cast<int64_t>(fields.size()));
  for (const Field& field : fields) {
    const Column& column = field.column;
    // With the type that the query has given it, so that a resumed run need not guess again.
    const Type given = field.use.batch_type();
    out.text(column.name);
    save_type(given != Type{} ? given : column.type, out);
    // Once it is saved, a nested type is no longer a guess.
    save_type(column.type.has_parts() ? Type{} : column.likely.value_or(Type{}), out);
    out.number(field.declared).number(field.padded);
    out.number(field.numbers.point).number(field.numbers.comma);
    out.number(field.numbers.lone_point).number(field.numbers.lone_comma);
    out.number(static_cast<int64_t>(field.date_order));
    out.number(column.finer_than_micros).number(field.epoch_unit).number(field.omissible);
    out.number(field.is_blank).number(field.is_as_written).number(field.has_vast_ints);
  }
}

std::vector<Field> load_fields(PositionReader& in) {
  std::vector<Field> fields(in.count());
  for (Field& field : fields) {
    field.column = {.name = in.text(), .type = load_type(in)};
    if (const Type likely = load_type(in); likely != Type{}) field.column.likely = likely;
    field.declared = in.flag();
    field.padded = in.flag();
    field.numbers = {in.flag(), in.flag(), in.character(), in.character()};
    field.date_order = static_cast<DateOrder>(in.number(std::size(kDateOrders)));
    field.is_as_written = false;
    if (in.version() == 1) continue;
    field.column.finer_than_micros = in.flag();
    field.epoch_unit = in.number(kNanos.second());
    field.omissible = in.flag();
    if (in.version() == 2) continue;
    field.is_blank = in.flag();
    field.is_as_written = in.flag();
    field.has_vast_ints = in.flag();
  }
  return fields;
}

std::vector<Field> revise_fields(std::vector<Field> saved, std::vector<Field> found,
                                 std::span<const Column> declared) {
  if (saved.empty()) return found;
  std::vector<std::string> names;
  for (Field& field : saved) {
    names.push_back(field.column.name);
    field.column.guessed = !std::exchange(field.declared, false);
  }
  for (Field& field : found) {
    const std::optional<size_t> index = find_name(names, field.column.name);
    if (!index) {
      saved.push_back(std::move(field));
    } else if (saved[*index].column.type == Type{}) {
      field.column.name = names[*index];
      saved[*index] = std::move(field);
    }
  }
  for (const Column& column : declared) {
    const std::optional<size_t> index = find_name(names, column.name);
    if (!index) continue;
    saved[*index].column.type = column.type;
    saved[*index].column.guessed = false;
    saved[*index].declared = true;
  }
  return saved;
}

std::string declaration(const SourceSpec& spec, const std::string& name, Type type) {
  std::string columns;
  const auto add = [&](const std::string& column, Type its_type) {
    const char* tick = is_plain_name(column) ? "" : "`";
    columns += fmt::format("{0}{1}{2}{1}: {3}", columns.empty() ? "" : ", ", tick,
                           printable(column), type_name(its_type));
  };
  for (const Column& column : spec.declared) {
    if (fold_case(column.name) != fold_case(name)) add(column.name, column.type);
  }
  add(name, type);
  return fmt::format("`input {}({})`", spec.name.empty() ? "data" : spec.name, columns);
}

std::string_view time_format_of(const std::string& column, const SourceSpec& spec) {
  const bool is_ours = (column == "kafka_time" && is_kafka(spec.addresses.front())) ||
                       std::ranges::count(spec.iso_columns, column) > 0;
  return is_ours ? std::string_view() : spec.options.time_format;
}

std::string null_option(std::string_view text) {
  constexpr size_t kLongestMarker = 24;
  if (text.size() > kLongestMarker || std::ranges::any_of(text, is_digit) ||
      printable(text) != text)
    return "";
  if (std::ranges::all_of(text, civil::is_letter)) return fmt::format("--null {}", text);
  const char quote = text.find('\'') == std::string_view::npos ? '\'' : '"';
  return fmt::format("--null={0}{1}{0}", quote, text);
}

}  // namespace flowjit::io
