#include "embed/arrow_schema.h"

#include <fmt/format.h>

#include <array>
#include <charconv>
#include <cstring>
#include <set>

#include "base/value_text.h"
#include "embed/failure.h"
#include "include/flowjit/frames.h"
#include "runtime/columns/arrow_export.h"
#include "runtime/columns/arrow_metadata.h"

namespace flowjit::embed {
namespace {

constexpr size_t kMaxDepth = 64;
constexpr int64_t kSecond = 1'000'000'000;
constexpr int kMaxNegativeScale = 18;

struct NamedFormat {
  std::string_view name;
  Format format;
};

constexpr std::array kFormats = std::to_array<NamedFormat>({
    {"l", {Storage::Signed, 8, kInt}},
    {"g", {Storage::Real, 8, kFloat}},
    {"U", {Storage::Offsets, 8, kString}},
    {"u", {Storage::Offsets, 4, kString}},
    {"vu", {Storage::Views, 16, kString}},
    {"Z", {Storage::Offsets, 8, kBytes}},
    {"z", {Storage::Offsets, 4, kBytes}},
    {"vz", {Storage::Views, 16, kBytes}},
    // Their parts give them a type.
    {"+l", {Storage::List, 4}},
    {"+L", {Storage::List, 8}},
    {"+m", {Storage::List, 4}},
    {"+vl", {Storage::ListViews, 4}},
    {"+vL", {Storage::ListViews, 8}},
    {"+s", {Storage::Members}},
    {"n", {}},
    {"b", {Storage::Bits, 0, kBool}},
    {"c", {Storage::Signed, 1, kInt}},
    {"s", {Storage::Signed, 2, kInt}},
    {"i", {Storage::Signed, 4, kInt}},
    {"C", {Storage::Unsigned, 1, kInt}},
    {"S", {Storage::Unsigned, 2, kInt}},
    {"I", {Storage::Unsigned, 4, kInt}},
    {"L", {Storage::Unsigned, 8, kInt}},
    {"e", {Storage::Real, 2, kFloat}},
    {"f", {Storage::Real, 4, kFloat}},
    {"tss:", {Storage::Signed, 8, kTime, kSecond}},
    {"tsm:", {Storage::Signed, 8, kTime, 1'000'000}},
    {"tsu:", {Storage::Signed, 8, kTime, 1000}},
    {"tsn:", {Storage::Signed, 8, kTime, 1}},
    {"tdD", {Storage::Signed, 4, kTime, 86'400 * kSecond}},
    {"tdm", {Storage::Signed, 8, kTime, 1'000'000}},
    {"tDs", {Storage::Signed, 8, kDuration, kSecond}},
    {"tDm", {Storage::Signed, 8, kDuration, 1'000'000}},
    {"tDu", {Storage::Signed, 8, kDuration, 1000}},
    {"tDn", {Storage::Signed, 8, kDuration, 1}},
    // A time of day is the duration since midnight.
    {"tts", {Storage::Signed, 4, kDuration, kSecond}},
    {"ttm", {Storage::Signed, 4, kDuration, 1'000'000}},
    {"ttu", {Storage::Signed, 8, kDuration, 1000}},
    {"ttn", {Storage::Signed, 8, kDuration, 1}},
    {"tin", {Storage::Interval, 16, kDuration}},
});

// "PRECISION,SCALE[,BITS]"
std::optional<Format> decimal_format(std::string_view text) {
  std::array numbers{0, 0, 128};
  const char* next = text.begin();
  for (int& number : numbers) {
    next = std::from_chars(next, text.end(), number).ptr;
    if (next == text.end()) break;
    if (*next++ != ',') return std::nullopt;
  }
  const auto [precision, scale, bits] = numbers;
  if (bits != 32 && bits != 64 && bits != 128 && bits != 256) return std::nullopt;
  if (precision <= 0 || scale > kDecimalDigits || scale < -kMaxNegativeScale) return std::nullopt;
  Format format{Storage::Signed, bits / 8, decimal_type(std::max(scale, 0))};
  for (int digit = scale; digit < 0; ++digit) format.multiplier *= 10;
  return format;
}

std::optional<Format> parse_format(std::string_view text) {
  if (text.starts_with("d:")) return decimal_format(text.substr(2));
  if (text.starts_with("w:") || text.starts_with("+w:")) {
    const int64_t size = parse_int(text.substr(text.find(':') + 1)).value_or(-1);
    if (size < 0 || size > INT32_MAX) return std::nullopt;
    return text[0] == 'w' ? Format{Storage::Fixed, static_cast<int>(size), kBytes}
                          : Format{Storage::FixedList, static_cast<int>(size)};
  }
  const std::string_view name = text.starts_with("ts") ? text.substr(0, 4) : text;
  for (const NamedFormat& known : kFormats) {
    if (known.name != name) continue;
    Format format = known.format;
    format.is_local = format.type == kTime && name == text;
    return format;
  }
  return std::nullopt;
}

std::string describe_format(std::string_view text) {
  if (text == "+r") return "it is run-end encoded";
  if (text.starts_with("+u")) return "it holds unions";
  return fmt::format("flowjit has no type for Arrow's format \"{}\"", text);
}

std::string_view format_of(const ArrowSchema* schema) {
  require(schema != nullptr && schema->format != nullptr,
          "an Arrow schema, or its format, is null");
  return schema->format;
}

// An extension's storage seldom means what its values do: a period of pandas is stored as an int.
void read_extension(std::string_view name, ArrowColumn& column) {
  if (name == "arrow.bool8" && column.format.storage == Storage::Signed) {
    column.format.type = kBool;
  } else if (name == kJsonExtension && column.format.type == kString) {
    column.format.type = kJson;
  } else if (name != "arrow.uuid" || column.format.type != kBytes) {
    column.unusable = fmt::format("flowjit has no type for the Arrow extension {}", name);
  }
}

void read_formats(const ArrowSchema& field, ArrowColumn& column, size_t depth = 0);

// Gives why it has no type, if it has none.
std::string read_parts(const ArrowSchema& field, ArrowColumn& column, size_t depth) {
  const bool is_struct = column.format.storage == Storage::Members;
  require(is_struct ? field.n_children == 0 || (field.n_children > 0 && field.children != nullptr)
                    : field.n_children == 1 && field.children != nullptr,
          "an Arrow schema lacks children");
  if (depth > 2 * kMaxNesting)
    return fmt::format("it nests deeper than the limit of {} levels", kMaxNesting);
  std::vector<Member> members;
  std::set<std::string> names;
  for (const ArrowSchema* child : std::span(field.children, field.n_children)) {
    format_of(child);
    ArrowColumn& part =
        column.parts.emplace_back(ArrowColumn{child->name != nullptr ? child->name : ""});
    read_formats(*child, part, depth + 1);
    if (!part.unusable.empty()) return part.unusable;
    if (!names.insert(part.name).second)
      return fmt::format("it has two fields named \"{}\"", part.name);
    column.finer_than_micros |= part.finer_than_micros;
    members.push_back({part.name, part.format.type});
  }
  Type& type = column.format.type;
  if (format_of(&field) == "+m") {
    const Type entry = members[0].type;
    require(entry.kind == TypeKind::Struct && entry.members().size() == 2,
            "an Arrow map has no keys and values");
    if (entry.member_type(0).has_parts()) return "it is a map whose keys are not scalars";
    type = map_type(entry.member_type(0), entry.member_type(1));
  } else {
    type = is_struct ? struct_type(std::move(members)) : list_type(members[0].type);
  }
  const std::optional<std::string> fault = fault_of_type(type);
  if (fault) type = {};
  return fault.value_or("");
}

void read_formats(const ArrowSchema& field, ArrowColumn& column, size_t depth) {
  const ArrowSchema* values = &field;
  if (field.dictionary != nullptr) {
    column.dictionary_index = parse_format(field.format);
    require(column.dictionary_index && column.dictionary_index->type == kInt,
            "an Arrow dictionary's indexes are not integers");
    values = field.dictionary;
  }
  const std::optional<Format> format = parse_format(format_of(values));
  column.format = format.value_or(Format{});
  column.finer_than_micros = find_metadata(field, FLOWJIT_NANOSECONDS).has_value();
  column.is_sound = packed_type(field).has_value();
  column.is_parsed = find_metadata(field, FLOWJIT_PARSE).has_value();
  const auto extension = find_metadata(*values, kExtensionKey);
  if (const auto reason = find_metadata(field, FLOWJIT_UNUSABLE)) {
    column.unusable = reason->empty() ? "it is marked unusable" : *reason;
  } else if (extension && (format || *extension != "arrow.json")) {
    read_extension(*extension, column);
  } else if (!format) {
    column.unusable = describe_format(values->format);
  } else if (values->dictionary != nullptr) {
    column.unusable = "it is a dictionary of dictionaries";
  } else if (const std::optional<Type> packed = packed_type(field)) {
    column.format.type = *packed;
  } else if (format->storage >= Storage::List && format->storage <= Storage::Members) {
    column.unusable = read_parts(*values, column, depth);
  }
}

void add_fields(const ArrowSchema& parent, const std::string& prefix, std::vector<int64_t>& path,
                std::vector<ArrowColumn>& columns) {
  require(path.size() < kMaxDepth, "an Arrow schema nests more than 64 deep");
  require(parent.n_children <= 0 || parent.children != nullptr, "an Arrow schema lacks children");
  for (int64_t index = 0; index < parent.n_children; ++index) {
    const ArrowSchema* field = parent.children[index];
    const bool is_struct = format_of(field) == "+s";
    const std::string name = prefix + (field->name != nullptr ? field->name : "");
    path.push_back(index);
    ArrowColumn& column = columns.emplace_back(ArrowColumn{name, path});
    read_formats(*field, column);
    column.is_optional = is_struct && !find_metadata(*field, FLOWJIT_WHOLE);
    if (column.is_optional) add_fields(*field, name + ".", path, columns);
    path.pop_back();
  }
}

}  // namespace

std::vector<ArrowColumn> flatten(const ArrowSchema* schema) {
  require(schema != nullptr, "the Arrow schema is null");
  require(schema->release != nullptr, "the Arrow schema has been released");
  require(format_of(schema) == "+s", "the Arrow schema is not a struct of columns");
  std::vector<ArrowColumn> columns;
  std::vector<int64_t> path;
  add_fields(*schema, "", path, columns);
  return columns;
}

ArrowColumn whole_column(const ArrowSchema& schema, int64_t index) {
  ArrowColumn column{schema.children[index]->name, {index}};
  read_formats(*schema.children[index], column);
  return column;
}

Schema import_schema(const ArrowSchema* schema) {
  Schema imported;
  for (ArrowColumn& column : flatten(schema)) {
    imported.columns.push_back({std::move(column.name), column.format.type,
                                std::move(column.unusable), column.finer_than_micros,
                                column.is_optional});
  }
  imported.open = find_metadata(*schema, FLOWJIT_OPEN).has_value();
  return imported;
}

}  // namespace flowjit::embed
