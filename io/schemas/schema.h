#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

#include "io/schemas/outline.h"

// What the schema languages have in common. The Protobuf module shares only headers with its host.
namespace flowjit::io::schemas {

inline constexpr size_t kMaxSchemaBytes = size_t{4} << 20;
inline constexpr size_t kMaxSchemaDepth = 200;
inline constexpr size_t kMaxMessageDepth = 100;  // As libprotobuf has it.

// Each has a clause for its text. A schema that is wrong or past a limit,
struct BadSchema : std::runtime_error {
  using runtime_error::runtime_error;
};
// and a message that does not follow its schema.
struct BadMessage : std::runtime_error {
  using runtime_error::runtime_error;
};

inline BadSchema too_large() {
  return BadSchema("it is over the limit of " + std::to_string(kMaxSchemaBytes >> 20) + " MiB");
}
inline BadSchema too_many_fields() {
  return BadSchema("it has more than the limit of " + std::to_string(kMaxTypeParts) + " fields");
}

// Takes the values of a message, in order. It throws BadMessage at a limit.
class ValueWriter {
 public:
  enum class Clock { Utc, Local, Date };

  virtual ~ValueWriter() = default;

  virtual void null() = 0;
  virtual void boolean(bool value) = 0;
  virtual void integer(Int128 value) = 0;
  virtual void real(double value) = 0;
  // Of any length, in two's complement, with the highest byte first.
  virtual void decimal(std::string_view unscaled, int scale) = 0;
  virtual void text(std::string_view value) = 0;
  virtual void bytes(std::string_view value) = 0;
  // Each is `count` times `unit` nanoseconds.
  virtual void time(Int128 count, int64_t unit, Clock clock) = 0;
  virtual void duration(Int128 count, int64_t unit) = 0;
  virtual void json(std::string_view text) = 0;

  // Each value in these follows a call of item(), key() or member().
  virtual void begin_list() = 0;
  virtual void begin_object() = 0;  // A map or a record.
  virtual void item() = 0;
  virtual void key(std::string_view text) = 0;
  virtual void member(size_t slot, std::string_view name) = 0;
  virtual void end() = 0;
};

class MessageType {
 public:
  virtual ~MessageType() = default;

  virtual const Outline& outline() const = 0;
  // Takes all of `bytes`, or throws BadMessage.
  virtual void read(std::string_view bytes, ValueWriter& out) const = 0;
};

// The message types of one schema, which live as long as it does. Both calls may throw BadSchema.
class Schema {
 public:
  virtual ~Schema() = default;

  virtual bool has_one_type() const { return true; }
  // The first if `name` is empty.
  virtual const MessageType& named(const std::string& name) = 0;
  // Takes what follows the schema's id from the front of a framed message.
  virtual const MessageType& take_index(std::string_view& /*bytes*/) { return named(""); }
};

enum class Language { Avro, Protobuf, Json };

struct Reference {
  std::string name;
  std::string text;
};

struct SchemaSource {
  Language language = Language::Avro;
  std::string text;
  std::vector<Reference> references;  // Each comes after those that it needs.
  // For a file: the text of another that it names.
  std::function<std::optional<std::string>(const std::string&)> read_import;

  std::optional<std::string> import(const std::string& name) const {
    for (const Reference& reference : references) {
      if (reference.name == name) return reference.text;
    }
    return read_import ? read_import(name) : std::nullopt;
  }
};

// Gives the JSON text of the value that its argument writes.
using Render = std::string (*)(const std::function<void(ValueWriter&)>&);
// The Protobuf module's entry. The caller owns the result.
using ParseProtobuf = Schema*(const SchemaSource&, Render);

}  // namespace flowjit::io::schemas
