#pragma once

#include <utility>

#include "flowjit/flowjit.h"

namespace flowjit::job {

// Releases a schema that was exported into it.
struct OwnedSchema {
  explicit OwnedSchema(const ArrowSchema& exported = {}) : schema(exported) {}
  OwnedSchema(OwnedSchema&& other) noexcept : schema(std::exchange(other.schema, {})) {}
  OwnedSchema& operator=(OwnedSchema&&) = delete;
  ~OwnedSchema() {
    if (schema.release != nullptr) schema.release(&schema);
  }

  ArrowSchema schema;
};

}  // namespace flowjit::job
