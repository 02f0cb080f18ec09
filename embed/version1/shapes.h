#pragma once

#include <string>
#include <vector>

#include "compiler/plan/plan.h"
#include "runtime/snapshot/contents.h"

namespace flowjit::embed::version1 {

// Each field's one id is its old name.
snapshot::Shape read_shape(ByteReader& in);

// An accumulator that the release kept, and all the ways that the query wrote its operands.
struct Total {
  std::string name;  // Of its first field, without the operands.
  const plan::Aggregate* aggregate = nullptr;
  size_t operands = 0;
  snapshot::Texts labels;
};

// What the release made of a stage's aggregates. Old names spell optimized expressions, so they are
// known by their order instead: the second `sum(...)` is of the second operands that need a sum.
class Totals {
 public:
  Totals(const plan::Operation& operation, bool is_optimized, bool in_blocks);

  const std::vector<Total>& all() const { return totals_; }
  // Gives the fields today's ids. False if there are more or fewer than it should have.
  bool rename(snapshot::Shape& shape) const;

 private:
  std::vector<Total> totals_;
  std::vector<Total> operands_;
  std::vector<Total> previous_;
};

snapshot::Texts ids_of(const std::string& name, const snapshot::Texts& labels);

}  // namespace flowjit::embed::version1
