#pragma once

#include <vector>

#include "compiler/codegen/state/aggregation.h"
#include "compiler/codegen/state/records.h"

namespace flowjit::codegen {

// What a window or a frame comes to.
struct Summary {
  std::vector<Scalar> aggregates;
  ir::Value flushed;
};

// The site's lower::History in one key's entry.
class HistoryView {
 public:
  HistoryView(const Site& site, ir::Value entry);

  // Slides the frame to the row. Returns the row's item.
  ir::Value take(Contribution row) const;
  // The same in steps, for a frame that does not end at its last row. A test is given a row's
  // number.
  using RowTest = std::function<ir::Value(ir::Value)>;
  ir::Value append(Contribution row) const;
  void admit_while(const RowTest& test) const;
  void evict_while(const RowTest& test) const;
  // Of the rows that a frame which ends at this time no longer has.
  void evict(ir::Value time) const;
  ir::Value time_at(ir::Value number) const { return load_raw(ring_.at(number), history_.time); }

  Summary summarize() const;
  // Works out the accumulators that a restored frame lacks, from its rows.
  void rebuild() const;
  const RingView& ring() const { return ring_; }

 private:
  ir::Value admitted() const;
  Contribution stored_row(ir::Value number) const;
  void pop() const;
  void restack_if_needed() const;
  void sum_suffixes(ir::Value end, Only only) const;

  Site site_;
  ir::Function& code_;
  const lower::History& history_;
  const lower::Aggregation& aggregation_;
  ir::Value entry_;
  RingView ring_;
  ir::Value back_;
  bool is_keyed_;
};

}  // namespace flowjit::codegen
