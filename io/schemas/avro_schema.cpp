#include "io/schemas/avro_schema.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "base/precision.h"
#include "io/formats/escape.h"
#include "io/schemas/avro_default.h"
#include "io/schemas/json_document.h"

namespace flowjit::io::schemas {
namespace {

class AvroParser {
 public:
  explicit AvroParser(std::deque<AvroType>& types) : types_(types) {}

  const AvroType* parse(std::string_view text) {
    const JsonDocument document(text);
    const AvroType* root = type(document.root(), "");
    // Only now are recursive types whole.
    AvroDefaults encoder;
    for (const auto& [field, json] : std::exchange(defaults_, {})) {
      field->fallback = encoder.encode(*field->type, json);
    }
    return root;
  }

 private:
  using Kind = AvroType::Kind;
  using Meaning = AvroType::Meaning;

  struct Logical {
    std::string_view name;
    Kind kind;
    Meaning meaning;
    int64_t unit;
  };

  static constexpr int64_t kMilli = 1'000'000;
  static constexpr auto kLogicals = std::to_array<Logical>({
      {"date", Kind::Int, Meaning::Date, kNanos.day()},
      {"time-millis", Kind::Int, Meaning::Span, kMilli},
      {"time-micros", Kind::Long, Meaning::Span, 1000},
      {"duration-micros", Kind::Long, Meaning::Span, 1000},
      {"duration-nanos", Kind::Long, Meaning::Span, 1},
      {"timestamp-millis", Kind::Long, Meaning::Timestamp, kMilli},
      {"timestamp-micros", Kind::Long, Meaning::Timestamp, 1000},
      {"timestamp-nanos", Kind::Long, Meaning::Timestamp, 1},
      {"local-timestamp-millis", Kind::Long, Meaning::LocalTimestamp, kMilli},
      {"local-timestamp-micros", Kind::Long, Meaning::LocalTimestamp, 1000},
      {"local-timestamp-nanos", Kind::Long, Meaning::LocalTimestamp, 1},
      {"decimal", Kind::Bytes, Meaning::Decimal, 0},
      {"decimal", Kind::Fixed, Meaning::Decimal, 0},
      {"uuid", Kind::Fixed, Meaning::Uuid, 0},
      {"duration", Kind::Fixed, Meaning::Interval, kMilli},
  });
  // In the order of the kinds.
  static constexpr auto kKindNames =
      std::to_array<std::string_view>({"null", "boolean", "int", "long", "float", "double", "bytes",
                                       "string", "array", "map", "", "fixed", "enum", "record"});

  static std::string last_name(std::string_view name) {
    return std::string(name.substr(name.rfind('.') + 1));
  }

  static std::string full_name(const std::string& name, const std::string& space) {
    return space.empty() || name.find('.') != std::string::npos ? name : space + "." + name;
  }

  static std::vector<std::string> texts(Json json, std::string_view name) {
    std::vector<std::string> found;
    for (const Json item : items_of(member_of(json, name))) {
      const auto text = as<std::string_view>(item);
      if (!text) throw BadSchema(fmt::format("its \"{}\" are not all strings", name));
      found.emplace_back(*text);
    }
    return found;
  }

  static Json required(Json json, std::string_view name, std::string_view owner) {
    if (const std::optional<Json> member = member_of(json, name)) return *member;
    throw BadSchema(fmt::format("{} lacks \"{}\"", in_quotes(owner), name));
  }

  // As Avro demands, one that is unknown or wrong leaves the plain type.
  static void add_meaning(AvroType& type, Json json) {
    const std::string name = text_of(json, "logicalType");
    const auto* logical = std::ranges::find_if(kLogicals, [&](const Logical& each) {
      return each.name == name && each.kind == type.kind;
    });
    if (logical == kLogicals.end()) return;
    if (logical->meaning == Meaning::Uuid && type.size != 16) return;
    if (logical->meaning == Meaning::Interval && type.size != 12) return;
    if (logical->meaning == Meaning::Decimal) {
      const int64_t precision = member_of<int64_t>(json, "precision").value_or(0);
      const int64_t scale = member_of<int64_t>(json, "scale").value_or(0);
      if (precision < 1 || precision > INT32_MAX || scale < 0 || scale > precision) return;
      type.precision = static_cast<int>(precision);
      type.scale = static_cast<int>(scale);
    }
    type.label = name;
    type.meaning = logical->meaning;
    type.unit = logical->unit;
  }

  const AvroType* type(Json json, const std::string& space) {
    if (json.is_array()) return union_of(json, space);
    const std::optional<Json> inner = member_of(json, "type");
    if (inner && !inner->is_string()) return type(*inner, space);
    std::string name(as<std::string_view>(inner.value_or(json)).value_or(""));
    if (name.empty())
      throw BadSchema(fmt::format("{} is no type", in_quotes(simdjson::minify(json))));
    if (inner && name == "error") name = "record";
    const auto kind = static_cast<Kind>(std::ranges::find(kKindNames, name) - kKindNames.begin());
    if (kind > (inner ? Kind::Record : Kind::String)) return defined(name, space);
    AvroType& made = types_.emplace_back(AvroType{.kind = kind, .label = name});
    if (kind == Kind::Array) made.parts = {type(required(json, "items", name), space)};
    if (kind == Kind::Map) made.parts = {type(required(json, "values", name), space)};
    if (kind >= Kind::Fixed) define(made, json, space);
    add_meaning(made, json);
    return &made;
  }

  const AvroType* defined(const std::string& name, const std::string& space) const {
    for (const std::string& each : {full_name(name, space), name}) {
      if (const auto found = by_name_.find(each); found != by_name_.end()) return found->second;
    }
    throw BadSchema(
        fmt::format("the type {} is not one of Avro's, and is not defined", in_quotes(name)));
  }

  const AvroType* union_of(Json json, const std::string& space) {
    AvroType& made = types_.emplace_back(AvroType{.kind = Kind::Union, .label = "union"});
    std::set<const AvroType*> seen;
    for (const Json branch : items_of(json)) {
      made.parts.push_back(type(branch, space));
      if (made.parts.back()->kind == Kind::Union) throw BadSchema("a union holds a union");
      if (!seen.insert(made.parts.back()).second) throw BadSchema("a union holds a type twice");
    }
    return &made;
  }

  void define(AvroType& made, Json json, const std::string& outer_space) {
    if (text_of(json, "name").empty()) throw BadSchema(fmt::format("a {} has no name", made.label));
    const std::string name = full_name(
        text_of(json, "name"),
        std::string(member_of<std::string_view>(json, "namespace").value_or(outer_space)));
    by_name_[name] = &made;
    made.label = last_name(name);
    for (const std::string& alias : texts(json, "aliases"))
      made.aliases.push_back(last_name(alias));
    if (made.kind == Kind::Enum) {
      required(json, "symbols", name);
      made.symbols = texts(json, "symbols");
    } else if (made.kind == Kind::Fixed) {
      const std::optional<uint64_t> size = member_of<uint64_t>(json, "size");
      if (!size) throw BadSchema(fmt::format("{} lacks \"size\"", in_quotes(name)));
      made.size = *size;
    } else {
      const size_t dot = name.rfind('.');
      add_fields(made, required(json, "fields", name),
                 name.substr(0, dot == std::string::npos ? 0 : dot));
    }
  }

  void add_fields(AvroType& record, Json fields, const std::string& space) {
    const std::vector<Json> items = items_of(fields);
    record.fields.resize(items.size());
    std::set<std::string> names;
    for (size_t index = 0; index < items.size(); ++index) {
      const Json json = items[index];
      AvroField& field = record.fields[index];
      field.name = text_of(json, "name");
      if (field.name.empty() || !names.insert(field.name).second) {
        throw BadSchema(fmt::format("field {} of {} has no name of its own", index + 1,
                                    in_quotes(record.label)));
      }
      field.type = type(required(json, "type", field.name), space);
      field.aliases = texts(json, "aliases");
      if (const auto given = member_of(json, "default")) defaults_.emplace_back(&field, *given);
    }
  }

  std::deque<AvroType>& types_;
  std::map<std::string, const AvroType*> by_name_;
  std::vector<std::pair<AvroField*, Json>> defaults_;
};

}  // namespace

bool AvroType::is_union_of_records() const {
  const auto count = [&](Kind wanted) {
    return std::ranges::count(parts, wanted, &AvroType::kind);
  };
  return kind == Kind::Union && count(Kind::Record) > 1 &&
         count(Kind::Record) + count(Kind::Null) == std::ssize(parts);
}

AvroSchema::AvroSchema(const SchemaSource& source) {
  AvroParser parser(types_);
  for (const Reference& reference : source.references) parser.parse(reference.text);
  root_ = parser.parse(source.text);
}

}  // namespace flowjit::io::schemas
