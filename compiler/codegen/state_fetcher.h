#pragma once

#include <functional>

#include "compiler/codegen/row.h"

namespace flowjit::codegen {

// Prefetches what later rows will need of a stage's large table. A slot leads to a record, that
// perhaps to the next slot's, and that to its texts and rows; so each is asked for some rows
// earlier than the next. If the table changes in between, what was fetched is merely of no use.
class StateFetcher {
 public:
  using Reader = std::function<Row(ir::Value index)>;

  // Before the loop, whose rows go up to `end`.
  StateFetcher(const Site& site, Reader read, ir::Value end);

  void fetch_ahead_of(ir::Value index) const;

 private:
  // A record, or else readable memory that is as good as blank.
  struct Found {
    ir::Value exists;
    ir::Value record;
  };

  ir::Value slot_of(ir::Value row) const;
  Found record_in(ir::Value table, ir::Value slot) const;
  void fetch_record(ir::Value record) const;
  void fetch_owned(ir::Value record) const;
  template <typename Visit>
  void for_each_frame(ir::Value record, Visit visit) const;

  Site site_;
  Reader read_;
  ir::Value end_;
  const state::Layout& layout_;
  ir::Value slots_;  // Those of the rows ahead, in a ring.
};

}  // namespace flowjit::codegen
