#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "io/schemas/schema.h"

// Debian's libavro drops logical types, aliases and defaults when it parses a schema.
namespace flowjit::io::schemas {

struct AvroType;

struct AvroField {
  std::string name;
  const AvroType* type = nullptr;
  std::vector<std::string> aliases;
  std::optional<std::string> fallback;  // Its default, as a message would hold it.
};

struct AvroType {
  enum class Kind {
    Null,
    Boolean,
    Int,
    Long,
    Float,
    Double,
    Bytes,
    String,
    Array,
    Map,
    Union,
    Fixed,
    Enum,
    Record,
  };
  // Interval is Avro's `duration`, and Span any other length of time.
  enum class Meaning { Plain, Decimal, Uuid, Timestamp, LocalTimestamp, Date, Span, Interval };

  Kind kind = Kind::Null;
  Meaning meaning = Meaning::Plain;
  std::string label;  // For messages: "long", "timestamp-millis", or its name without a namespace.
  int64_t unit = 0;   // Of times, in nanoseconds.
  int precision = 0;
  int scale = 0;
  size_t size = 0;  // Of a fixed.
  std::vector<std::string> aliases;
  std::vector<std::string> symbols;
  std::vector<const AvroType*> parts;  // A union's branches, or the one of an array or map.
  std::vector<AvroField> fields;

  // Such a union is read as a struct, with a member for each.
  bool is_union_of_records() const;
};

class AvroSchema {
 public:
  // Throws BadSchema.
  explicit AvroSchema(const SchemaSource& source);
  AvroSchema(const AvroSchema&) = delete;
  AvroSchema& operator=(const AvroSchema&) = delete;

  const AvroType& root() const { return *root_; }

 private:
  std::deque<AvroType> types_;
  const AvroType* root_;
};

}  // namespace flowjit::io::schemas
