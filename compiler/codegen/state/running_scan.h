#pragma once

#include <vector>

#include "compiler/codegen/state/aggregation.h"

namespace flowjit::codegen {

// Adds a row to the totals of a `rolling all`, and gives its aggregates.
std::vector<Scalar> take_running(const Site& site, ir::Value totals, const Contribution& row);

// A `rolling all` without a key, in a wide loop. Only its totals go lane by lane, in registers.
class RunningScan {
 public:
  // It leaves for `stop` if the stage has had no row yet.
  RunningScan(const Site& site, ir::Label stop);

  // The aggregates of each lane. Anything rare, such as a null, leaves for `redo`, with the totals
  // as they were.
  std::vector<Scalar> take(const Contribution& rows, ir::Label redo) const;
  void commit() const { copy_totals(site_, committed_, working_); }
  void store() const { copy_totals(site_, stored_, committed_); }

 private:
  Site site_;
  ir::Value stored_;
  ir::Value committed_;
  ir::Value working_;
};

}  // namespace flowjit::codegen
