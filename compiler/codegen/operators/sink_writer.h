#pragma once

#include <vector>

#include "compiler/codegen/row.h"

namespace flowjit::codegen {

// Writes rows into the batch that a sink is building, which must have room for them.
class SinkWriter {
 public:
  explicit SinkWriter(const Site& site);

  void write(const Row& row) const;
  // Until then the rows do not count.
  void finish() const;

 private:
  ir::Value slot(size_t column, size_t member) const;

  Site site_;
  const plan::Sink& sink_;
  ir::Variable rows_;
  std::vector<ir::Value> values_;
  std::vector<ir::Value> valid_;
};

}  // namespace flowjit::codegen
