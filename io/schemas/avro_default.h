#pragma once

#include <optional>
#include <string>

#include "io/schemas/avro_schema.h"
#include "io/schemas/json_document.h"

namespace flowjit::io::schemas {

// Turns the defaults of one schema into the bytes that a message would hold.
class AvroDefaults {
 public:
  // Nothing if `json` is not of that type, which registries let pass. Throws BadSchema at a limit.
  std::optional<std::string> encode(const AvroType& type, Json json);

 private:
  bool put(const AvroType& type, Json json);
  bool put_scalar(const AvroType& type, Json json);
  bool put_text(const AvroType& type, std::string_view text);
  bool put_branch(const AvroType& type, Json json);
  bool put_record(const AvroType& type, Json json);
  void spend(size_t work);

  std::string out_;
  size_t work_ = 0;  // Unions are tried by backtracking, and records repeat their fields' defaults.
};

}  // namespace flowjit::io::schemas
