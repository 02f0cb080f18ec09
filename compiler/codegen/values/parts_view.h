#pragma once

#include "compiler/codegen/values/scalar.h"

namespace flowjit::codegen {

// Reads a nested value as runtime/nested/parts.h does. A null has no parts.
class PartsView {
 public:
  explicit PartsView(const Scalar& whole);

  ir::Value size() const { return size_; }
  // Null unless `index` is below the size, as an unsigned number.
  Scalar at(ir::Value index, Type type) const;

 private:
  ir::Value data_;
  ir::Value size_;
  ir::Value ends_;
};

}  // namespace flowjit::codegen
