#include "io/schemas/avro_derivation.h"

#include <fmt/format.h>

#include <set>

#include "base/civil.h"
#include "io/text.h"

namespace flowjit::io::schemas {
namespace {

std::string legal_name(std::string_view name) {
  std::string legal = name.empty() || is_digit(name[0]) ? "_" : "";
  for (const char c : name) legal += civil::is_letter(c) || is_digit(c) ? c : '_';
  return legal;
}

std::string unused_name(const std::string& wanted, std::set<std::string>& used) {
  std::string name = wanted;
  for (int count = 2; !used.insert(name).second; ++count)
    name = fmt::format("{}_{}", wanted, count);
  return name;
}

class AvroDeriver {
 public:
  explicit AvroDeriver(Precision precision) : unit_(precision.is_nanos() ? "nanos" : "micros") {}

  // A nested record is named after its place, so that it keeps its name when others are added.
  std::string record(const std::string& wanted, std::span<const Member> members) {
    const std::string name = unused_name(wanted, records_);
    const std::vector<std::string> names = avro_names(members);
    std::vector<std::string> fields;
    for (size_t index = 0; index < members.size(); ++index) {
      fields.push_back(fmt::format(R"({{"name":"{}","type":{},"default":null}})", names[index],
                                   nullable(name + "_" + names[index], members[index].type)));
    }
    return fmt::format(R"({{"type":"record","name":"{}","fields":[{}]}})", name,
                       joined(fields, ","));
  }

 private:
  std::string nullable(const std::string& place, Type type) {
    return type == Type{} ? "[\"null\"]" : fmt::format("[\"null\",{}]", of(place, type));
  }

  std::string of(const std::string& place, Type type) {
    switch (type.kind) {
      case TypeKind::Bool:
        return "\"boolean\"";
      case TypeKind::Int:
        return "\"long\"";
      case TypeKind::Float:
        return "\"double\"";
      case TypeKind::Bytes:
        return "\"bytes\"";
      case TypeKind::Decimal:
        return fmt::format(
            R"({{"type":"bytes","logicalType":"decimal","precision":{},"scale":{}}})",
            kDecimalDigits, type.scale);
      case TypeKind::Time:
        return fmt::format(R"({{"type":"long","logicalType":"timestamp-{}"}})", unit_);
      // Avro's own `duration` has neither a sign nor digits past the millisecond.
      case TypeKind::Duration:
        return fmt::format(R"({{"type":"long","logicalType":"duration-{}"}})", unit_);
      case TypeKind::List:
        return fmt::format(R"({{"type":"array","items":{}}})", nullable(place, type.element()));
      case TypeKind::Map:
        return fmt::format(R"({{"type":"map","values":{}}})", nullable(place, type.value()));
      case TypeKind::Struct:
        return record(place, type.members());
      case TypeKind::Null:
      case TypeKind::String:
      case TypeKind::Json:
        break;
    }
    return "\"string\"";
  }

  const char* unit_;
  // No record may have the name of a primitive type.
  std::set<std::string> records_{"null",  "boolean", "int",   "long",
                                 "float", "double",  "bytes", "string"};
};

}  // namespace

std::vector<std::string> avro_names(std::span<const Member> members) {
  std::set<std::string> used;
  for (const Member& member : members) used.insert(member.name);
  std::vector<std::string> names;
  for (const Member& member : members) {
    const std::string legal = legal_name(member.name);
    names.push_back(legal == member.name ? legal : unused_name(legal, used));
  }
  return names;
}

std::string avro_schema_for(std::string_view name, std::span<const Member> columns,
                            Precision precision) {
  return AvroDeriver(precision).record(legal_name(name), columns);
}

}  // namespace flowjit::io::schemas
